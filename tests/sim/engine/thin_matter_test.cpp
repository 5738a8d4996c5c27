// Air and lung, where slow electrons travel for centimetres, under photons, electrons and protons.

#include <cmath>

#include "sim/physics/electron/element_data.h"
#include "sim/physics/proton/kinematics.h"
#include "sim/physics/proton/stopping.h"
#include "sim/transport/step_policy.h"
#include "tests/sim/engine/problems.h"

namespace voxdose {
namespace {

using enum ParticleType;

constexpr PhysicsSettings kFine{
    .electron_cutoff_mev = 0.01, .delta_threshold_mev = 0.01, .photon_cutoff_mev = {}, .step_scale = 0.25};
/// What is enough for 2 mm voxels of water alone.
constexpr PhysicsSettings kCoarse{
    .electron_cutoff_mev = 0.15, .delta_threshold_mev = 0.2, .photon_cutoff_mev = {}};

Measured ratio_of(const Measured& top, const Measured& bottom) {
  const double ratio = top.mean / bottom.mean;
  return {ratio, ratio * std::hypot(top.error / top.mean, bottom.error / bottom.mean)};
}

TEST(ThinMatter, LowersTheLimitsInTheVoxelsThatTouchItAndNoOthers) {
  // One material, so that only densities tell the voxels apart.
  Problem problem{make_phantom({9, 9, 9}, {0.2, 0.2, 0.2}, {"water"}, [](int, int, int) { return 0; }),
                  {beam(kPhoton, 6, 1)},
                  {}};
  problem.phantom.density_g_cm3[(2 * 9 + 2) * 9 + 2] = 0.001f;
  problem.phantom.density_g_cm3.back() = 0.26f;
  const MediaMap map = map_media(problem.phantom);
  const std::vector<ElectronMedium> media =
      StepPolicy(problem, PhantomSurvey(problem.phantom)).media(problem.phantom, map.keys);
  for (int voxel = 0; voxel < 9 * 9 * 9; ++voxel) {
    const auto touches = [voxel](int at) {
      return std::max({std::abs(voxel % 9 - at), std::abs(voxel / 9 % 9 - at), std::abs(voxel / 81 - at)}) <=
             1;
    };
    // ESTAR's ranges in water: 95 keV goes a quarter of the way through the lung's voxel.
    const double expected_mev = touches(2) ? 0.01 : (touches(8) ? 0.095 : 0.2);
    ASSERT_NEAR(media[map.of_voxel[voxel]].delta_threshold_mev / expected_mev, 1, 0.05) << voxel;
  }
}

class ThinMatter : public OnDevice {
 protected:
  /// The dose on the axis of a 1 cm field, in the first centimetre of thin water behind 1 cm of water. By
  /// reciprocity that is a pencil beam's energy within the field.
  static Measured behind_water(const Source& pencil, float density_g_cm3, const PhysicsSettings& physics,
                               const RunOptions& run) {
    constexpr std::size_t kRow = 21;
    constexpr std::size_t kWall = 5 * kRow * kRow;
    Problem problem{
        make_phantom({kRow, kRow, 15}, {0.2, 0.2, 0.2}, {"water"}, [](int, int, int) { return 0; }),
        {pencil},
        physics};
    std::ranges::fill(std::span(problem.phantom.density_g_cm3).subspan(kWall), density_g_cm3);
    return energy_in(run_batches(problem, run, 16), [](std::size_t voxel) {
      return voxel >= kWall && voxel < 2 * kWall && voxel % kRow - 8 < 5 && voxel / kRow % kRow - 8 < 5;
    });
  }

  static void expect_the_fine_dose(const Source& pencil, float density_g_cm3, const RunOptions& run) {
    const Measured fine = behind_water(pencil, density_g_cm3, kFine, run);
    const Measured usual = ratio_of(behind_water(pencil, density_g_cm3, {}, run), fine);
    EXPECT_NEAR(usual.mean, 1, 0.005 + 3 * usual.error);
    EXPECT_LT(usual.error, 0.007);
    if (density_g_cm3 > 0.01f) return;
    // The test can fail.
    EXPECT_GT(ratio_of(behind_water(pencil, density_g_cm3, kCoarse, run), fine).mean, 1.04);
  }
};
RUN_ON_BOTH_DEVICES(ThinMatter);

TEST_P(ThinMatter, GetsTheDoseOfFineSettingsUnderPhotonsSlow) {
  expect_the_fine_dose(beam(kPhoton, 2, 0), 0.0012f, options(3e5, false, 100));
  expect_the_fine_dose(beam(kPhoton, 2, 0), 0.05f, options(2e5, false, 100));
}

TEST_P(ThinMatter, GetsTheDoseOfFineSettingsUnderElectronsSlow) {
  expect_the_fine_dose(beam(kElectron, 20, 0), 0.0012f, options(2e4, true, 100));
}

TEST_P(ThinMatter, KeepsOnlyTheSlowestElectronsOfAProtonInANarrowColumn) {
  // In 2 mm of air an electron of 10 keV about reaches the side, and one of 25 keV leaves nearly all it has.
  const Problem problem{make_phantom({1, 1, 10}, {0.2, 0.2, 0.2}, {"air"}, [](int, int, int) { return 0; }),
                        {beam(kProton, 200, 0)},
                        {}};
  const Material& air = problem.phantom.materials[0];
  const ProtonMotion proton(200);
  const auto restricted_mev = [&](double cut_mev) {
    const double share = cut_mev / proton.max_transfer_mev();
    const double above =
        proton.xi_mev_cm2() * electrons_per_gram(air) * (-std::log(share) - proton.beta2 * (1 - share));
    return (ProtonStopping(air).electronic_mev_cm2_g(200) - above) * 2 * air.density_g_cm3;
  };
  const Measured found =
      energy_in(run_batches(problem, options(5e4, true, 100), 10), [](auto) { return true; });
  EXPECT_GT(found.mean, restricted_mev(0.01) - 3 * found.error);
  EXPECT_LT(found.mean, restricted_mev(0.025) + 3 * found.error);
  EXPECT_LT(found.mean, 0.85 * restricted_mev(proton.max_transfer_mev()));
}

TEST_P(ThinMatter, GetsTheDoseOfItsWallsUnderABroadProtonBeamSlow) {
  // The walls send as many electrons as the gap loses. The protons slow down too little in a layer to matter.
  Problem problem{make_phantom({1, 1, 30}, {200, 200, 0.2}, {"water"}, [](int, int, int) { return 0; }),
                  {beam(kProton, 200, 0)},
                  {}};
  std::ranges::fill(std::span(problem.phantom.density_g_cm3).subspan(10, 10), 0.05f);
  const std::vector<Sums> batches = run_batches(problem, options(2e4, true, 100), 16);
  const auto dose = [&](std::size_t first, std::size_t count) {
    const Measured energy = energy_in(batches, [&](std::size_t z) { return z - first < count; });
    const double mass = static_cast<double>(count) * problem.phantom.density_g_cm3[first];
    return Measured{energy.mean / mass, energy.error / mass};
  };
  for (const Measured& layers : {dose(8, 1), dose(10, 3), dose(13, 7), dose(20, 1)}) {
    const Measured ratio = ratio_of(layers, dose(9, 1));
    EXPECT_NEAR(ratio.mean, 1, 0.01 + 3 * ratio.error);
    EXPECT_LT(ratio.error, 0.01);
  }
}

}  // namespace
}  // namespace voxdose

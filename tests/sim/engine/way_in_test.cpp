// What happens to particles before the grid: filters, and the matter outside.

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <vector>

#include "sim/physics/matter/library.h"
#include "sim/setup/sources/air_kerma.h"
#include "tests/sim/engine/problems.h"

namespace voxdose {
namespace {

using enum ParticleType;

PhysicsSettings physics(bool electron_transport) {
  PhysicsSettings settings;
  settings.electron_transport = electron_transport;
  return settings;
}

Phantom chamber(std::array<int, 3> shape, Point voxel_cm) {
  return make_phantom(shape, voxel_cm, {"air"}, [](int, int, int) { return 0; });
}

class WayIn : public OnDevice {};
RUN_ON_BOTH_DEVICES(WayIn);

TEST_P(WayIn, ABowtieAttenuatesByItsThicknessAtEachAngle) {
  // Three columns of thin air at 100 cm, behind 2, 0 and 1 cm of aluminium.
  Problem problem{chamber({3, 1, 1}, {10, 1, 1}), {divergent_beam(0.06, {31, 1.2}, 100)}, physics(false)};
  Source& source = problem.sources[0];
  source.placement.position_cm[2] = -100;
  const Sums open = simulate(problem, options(2e6, false, 100));
  source.beam().bowtie = {find_built_in_material("Al").value(),
                          {{-0.2, -0.0498, -0.0497, 0.0497, 0.0498, 0.2}, {2, 2, 0, 0, 1, 1}}};
  const Sums filtered = simulate(problem, options(2e6, false, 100));
  constexpr double kAluminiumPerCm = 0.2778 * 2.699;  // NIST XCOM at 60 keV.
  for (const auto& [voxel, thickness_cm] : {std::pair{0, 2}, {1, 0}, {2, 1}}) {
    EXPECT_LT(filtered.standard_error_mev(voxel), 0.01 * filtered.mean_mev(voxel));
    EXPECT_NEAR(filtered.mean_mev(voxel) / open.mean_mev(voxel), std::exp(-kAluminiumPerCm * thickness_cm),
                0.005 + 4 * filtered.standard_error_mev(voxel) / open.mean_mev(voxel));
  }
}

TEST_P(WayIn, AirKermaByQuadratureIsThatOfTransport) {
  Problem problem{chamber({1, 1, 1}, {1, 1, 1}), {divergent_beam(0.06, {8, 2}, 50)}, physics(false)};
  Source& source = problem.sources[0];
  source.radiations[0].spectrum.bins = {{0.02, 0.05, 2}, {0.05, 0.1, 1}};
  source.placement.position_cm = {2, -1.7, -49.5};
  source.beam().bowtie = {find_built_in_material("Al").value(), {{-0.1, 0, 0.1}, {0.6, 0.1, 0.4}}};
  source.placement.rotation = {
      .axis = {0, 1, 0}, .center_cm = {2, 0, 0.5}, .feed_cm_per_turn = 1.3, .output = {{0, 3}, {1, 2}}};
  double quadrature_gy = 0;
  for (const double y : {-0.375, -0.125, 0.125, 0.375})
    quadrature_gy += air_kerma_gy(source, {}, {0, y, 0.5}) / 4;
  const Sums sums = simulate(problem, options(5e6, false, 100));
  EXPECT_LT(sums.standard_error_mev(0), 0.01 * sums.mean_mev(0));
  const double gy_per_mev = 1.602176634e-10 / problem.phantom.density_g_cm3[0];
  EXPECT_NEAR(sums.mean_mev(0) * gy_per_mev, quadrature_gy,
              0.002 * quadrature_gy + 4 * sums.standard_error_mev(0) * gy_per_mev);
}

struct Approach {
  ParticleType particle;
  double energy_mev;
  bool electron_transport;
  double voxel_cm;
  double histories;
};

/// 100 cm of air, as voxels or as what lies outside, before four layers of water under a beam of 4 cm.
Problem behind_air(const Approach& approach, bool as_voxels) {
  const int air_layers = as_voxels ? static_cast<int>(std::round(100 / approach.voxel_cm)) : 0;
  Problem problem{make_phantom({25, 25, air_layers + 4}, {6, 6, approach.voxel_cm}, {"water", "air"},
                               [&](int, int, int z) { return z < air_layers ? 1 : 0; }),
                  {beam(approach.particle, approach.energy_mev, 4)},
                  physics(approach.electron_transport)};
  problem.sources[0].placement.position_cm[2] = as_voxels ? 0 : -100;
  if (!as_voxels) problem.outside = problem.phantom.materials[1];
  return problem;
}

TEST_P(WayIn, MatterOutsideActsAsVoxelsOfItWouldSlow) {
  for (const Approach& approach :
       {Approach{kPhoton, 0.03, false, 0.5, 2e5}, Approach{kPhoton, 2, true, 0.1, 4e5},
        Approach{kElectron, 6, true, 0.8, 2e4}}) {
    const RunOptions run = options(approach.histories, false, 100);
    const Sums outside = simulate(behind_air(approach, false), run);
    const Sums voxels = simulate(behind_air(approach, true), run);
    Problem vacuum = behind_air(approach, false);
    vacuum.outside = {};
    const Sums without = simulate(vacuum, run);
    double largest_effect = 0;
    for (std::size_t voxel = 12 * 25 + 12; voxel < outside.low.size(); voxel += std::size_t{25} * 25) {
      for (const std::size_t here : {voxel, voxel + 1}) {  // In the beam, and beside it.
        const std::size_t there = here + voxels.low.size() - outside.low.size();
        const double error = std::hypot(outside.standard_error_mev(here), voxels.standard_error_mev(there));
        EXPECT_NEAR(outside.mean_mev(here), voxels.mean_mev(there),
                    4 * error + 0.005 * outside.mean_mev(voxel))
            << approach.energy_mev << " MeV, voxel " << here;
        largest_effect =
            std::max(largest_effect, std::abs(without.mean_mev(here) - voxels.mean_mev(there)) / error);
      }
    }
    EXPECT_GT(largest_effect, 8) << approach.energy_mev << " MeV";  // The test can fail.
  }
}

TEST_P(WayIn, ACollimatorOnTheSurfacePassesWhatAnEndlessBeamWouldBringThere) {
  // By reciprocity, an endless beam leaves in one voxel what a narrow one leaves in the voxel's whole layer.
  for (const Approach& approach :
       {Approach{kElectron, 6, true, 0.02, 2e4}, Approach{kPhoton, 2, true, 0.01, 1e6}}) {
    Problem problem{
        make_phantom({3, 3, 1}, {4.2, 4.2, approach.voxel_cm}, {"water"}, [](int, int, int) { return 0; }),
        {beam(approach.particle, approach.energy_mev, 4)},
        physics(true)};
    problem.outside = find_built_in_material("air").value();
    Source& source = problem.sources[0];
    source.placement.position_cm[2] = -100;
    const RunOptions run = options(approach.histories, true, 100);
    const Sums uncut = simulate(problem, run);
    Problem wide = problem;
    wide.phantom =
        make_phantom({1, 1, 1}, {1000, 1000, approach.voxel_cm}, {"water"}, [](int, int, int) { return 0; });
    const Sums layer = simulate(wide, run);
    source.beam().collimator_distance_cm = 100;
    source.beam().is_cut_at_collimator = true;
    const Sums cut = simulate(problem, run);

    const double error = std::hypot(cut.standard_error_mev(4), layer.standard_error_mev(0));
    EXPECT_LT(error, 0.03 * layer.mean_mev(0));
    EXPECT_NEAR(cut.mean_mev(4), layer.mean_mev(0), 4 * error + 0.02 * layer.mean_mev(0));
    EXPECT_LT(cut.mean_mev(3), 0.005 * cut.mean_mev(4));
    EXPECT_LT(uncut.mean_mev(4), 0.5 * layer.mean_mev(0));  // The test can fail.
  }
}

TEST_P(WayIn, ACollimatorShapesAnElectronFieldAsALeadBlockDoesSlow) {
  // A long slit 6 cm wide, 95 cm from the source and 5 cm above the water. The lead is 0.5 cm thick.
  constexpr int kAcross = 40;
  const auto slit = [](double width_cm, int layers,
                       const std::function<int(int x, int y, int z)>& material_at) {
    Problem problem{make_phantom({kAcross, 3, layers}, {0.5, 12, 0.5}, {"water", "air", "lead"}, material_at),
                    {divergent_beam(6, {width_cm, 32}, 95)},
                    physics(true)};
    problem.sources[0].radiations[0].particle = kElectron;
    problem.sources[0].placement.position_cm[2] = 0.5 * (layers - 1) - 100;
    problem.outside = problem.phantom.materials[1];
    return problem;
  };
  // In the middle of the water, for one electron per steradian.
  const auto profile = [](const Problem& problem, double histories) {
    const Sums sums = simulate(problem, options(histories, true, 100));
    const double steradians = field_size(problem.sources[0]);
    std::vector<Measured> doses;
    for (std::size_t voxel = sums.low.size() - std::size_t{2} * kAcross; doses.size() < kAcross; ++voxel)
      doses.push_back({steradians * sums.mean_mev(voxel), steradians * sums.standard_error_mev(voxel)});
    return doses;
  };
  const auto lead = profile(slit(28, 12,
                                 [](int x, int, int z) {
                                   if (z == 0) return std::abs(x - 19.5) < 6 ? 1 : 2;
                                   return z == 11 ? 0 : 1;
                                 }),
                            2e5);
  Problem problem = slit(6, 1, [](int, int, int) { return 0; });
  const auto uncut = profile(problem, 2e4);
  problem.sources[0].beam().collimator_distance_cm = 95;
  problem.sources[0].beam().is_cut_at_collimator = true;
  const auto cut = profile(problem, 6e4);

  const double centre = lead[kAcross / 2].mean;
  for (int x = 0; x < kAcross; ++x) {
    // Real lead also radiates, and scatters from its edge.
    EXPECT_NEAR(cut[x].mean, lead[x].mean, 0.04 * centre + 4 * std::hypot(cut[x].error, lead[x].error)) << x;
  }
  EXPECT_LT(uncut[kAcross / 2].mean, 0.7 * centre);  // The test can fail.
}

}  // namespace
}  // namespace voxdose

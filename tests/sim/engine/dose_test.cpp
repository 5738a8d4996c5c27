// Doses against formulas, and the default mode against the analog one.

#include <cmath>
#include <vector>

#include "sim/physics/photon/tables.h"
#include "tests/sim/engine/problems.h"

namespace voxdose {
namespace {

using enum ParticleType;

class Dose : public OnDevice {};
RUN_ON_BOTH_DEVICES(Dose);

/// In a column too thin to hold any scatter, a layer takes mu_tr / mu of the energy of the photons that
/// collide in it.
void expect_exponential_attenuation(const Problem& problem, const RunOptions& run) {
  const Phantom& phantom = problem.phantom;
  const auto energy_mev = static_cast<float>(problem.sources[0].radiations[0].spectrum.bins[0].low_mev);
  const PhotonTables tables(phantom.materials, energy_mev);
  TableMemory host;
  const PhotonTablesView view = tables.view(host);
  const uint32_t interval = view.interval(energy_mev);
  const Sums sums = simulate(problem, run);
  double arriving = 1;
  for (std::size_t layer = 0; layer < phantom.material.size(); ++layer) {
    const double attenuation = view.total(phantom.material[layer], interval).at(energy_mev);
    const double kerma = view.kerma(phantom.material[layer], interval).mev_cm2_g.at(energy_mev);
    const double colliding =
        -arriving * std::expm1(-attenuation * phantom.density_g_cm3[layer] * phantom.grid.voxel_cm[2]);
    const double expected = attenuation > 0 ? colliding * kerma / attenuation : 0;
    EXPECT_NEAR(sums.mean_mev(layer), expected, 4.5 * sums.standard_error_mev(layer) + 1e-3 * expected)
        << layer;
    EXPECT_LE(sums.standard_error_mev(layer), 0.2 * expected) << layer;
    arriving -= colliding;
  }
}

Problem thin_column() {
  Problem problem;
  problem.phantom =
      make_phantom({1, 1, 40}, {1e-6, 1e-6, 0.25}, {"water", "vacuum", "lung", "titanium", "bone"},
                   [](int /*x*/, int /*y*/, int z) { return z == 21 ? 3 : z / 10 + (z >= 30 ? 1 : 0); });
  problem.sources = {beam(kPhoton, 0.06, 0)};
  problem.physics.electron_transport = false;
  return problem;
}

TEST_P(Dose, FallsExponentiallyThroughLayersAndMetal) {
  for (const bool analog : {true, false})
    expect_exponential_attenuation(thin_column(), options(1e6, analog, 300));
}

TEST_P(Dose, InADiagonalChannelIsTheSameBetweenWallsOfLeadAndOfVacuum) {
  // Zones cannot follow the walls, and what is scattered leaves so thin a sheet.
  static constexpr int kSide = 600;
  const auto deposited = [&](const char* wall, bool analog) {
    Problem problem{make_phantom({kSide, 1, kSide}, {0.01, 0.004, 0.01}, {"water", wall},
                                 [](int x, int, int z) { return std::abs(x - z) <= 1 ? 0 : 1; }),
                    {beam(kPhoton, 0.016, 0)},
                    {}};
    problem.physics.electron_transport = false;
    problem.sources[0].placement.position_cm = {-3.997, 0, -1};
    problem.sources[0].placement.direction = {std::sqrt(0.5), 0, std::sqrt(0.5)};
    const std::vector<Sums> batches = run_batches(problem, options(500, analog, 300), 16);
    return energy_in(batches,
                     [](std::size_t voxel) { return voxel % (kSide + 1) == 0 && voxel / kSide > 50; });
  };
  for (const bool analog : {true, false}) {
    const Measured expected = deposited("vacuum", analog);
    const Measured found = deposited("lead", analog);
    EXPECT_GT(expected.mean, 0.003);
    EXPECT_NEAR(found.mean, expected.mean,
                4 * std::hypot(found.error, expected.error) + 0.003 * expected.mean);
  }
}

TEST_P(Dose, InAirAloneIsPreciseAfterFewHistories) {
  // One photon in 440 collides. NIST's mass energy-absorption coefficient of air is 0.03041 cm^2/g.
  Problem problem{make_phantom({4, 4, 10}, {1, 1, 1}, {"air"}, [](int, int, int) { return 0; }),
                  {beam(kPhoton, 0.06, 2)},
                  {}};
  problem.physics.electron_transport = false;
  const Measured found = energy_in(run_batches(problem, options(100, false), 16), [](auto) { return true; });
  EXPECT_NEAR(found.mean / (0.06 * 0.03041 * 0.001205 * 10), 1, 0.015);
  EXPECT_LT(found.error / found.mean, 0.005);
}

TEST_P(Dose, DoesNotDependOnWhereThePhantomAndSourceAre) {
  Problem problem = thin_column();
  problem.phantom.grid.corner_cm[2] = 150;
  problem.phantom.grid.corner_cm[0] += 150;
  problem.sources[0].placement.position_cm = {150, 0, -50};
  expect_exponential_attenuation(problem, options(3e5, false, 100));
}

TEST_P(Dose, OfAPencilAlongVoxelEdgesIsAllThere) {
  // The beam runs along the edge that four voxels share, and then down the middle of one.
  Problem problem = layered_problem(kElectron, 4, true, 0.5);
  problem.sources[0].beam().field_cm = {0, 0};
  const auto deposited = [&] {
    return energy_in(run_batches(problem, options(1000, true, 100), 20), [](auto) { return true; });
  };
  const Measured on_edge = deposited();
  problem.sources[0].placement.position_cm = {0.01, 0.01, -1};
  const Measured inside = deposited();
  EXPECT_NEAR(on_edge.mean, inside.mean, 4 * std::hypot(on_edge.error, inside.error));
}

/// The energy that electrons leave in a 36 cm row of gold, which they enter at one end.
Measured energy_in_gold(Problem problem, bool from_far_end, const RunOptions& run) {
  problem.phantom = make_phantom({1, 1, 180}, {0.2, 0.2, 0.2}, {"gold"}, [](int, int, int) { return 0; });
  problem.sources[0].placement.position_cm[2] = from_far_end ? 40 : -4;
  problem.sources[0].placement.direction[2] = from_far_end ? -1 : 1;
  return energy_in(run_batches(problem, run, 20), [](auto) { return true; });
}

TEST_P(Dose, OfSlowElectronsInMetalIsTheSameAtBothEndsOfTheGrid) {
  const Problem problem{{}, {beam(kElectron, 0.02, 0)}, {}};
  const Measured near = energy_in_gold(problem, false, options(500, true, 100));
  const Measured far = energy_in_gold(problem, true, options(500, true, 100));
  EXPECT_NEAR(far.mean, near.mean, 4 * std::hypot(near.error, far.error));
  // Gold sends back about half of the electrons, with most of their energy.
  EXPECT_NEAR(near.mean / 0.02, 0.6, 0.07);
}

TEST_P(Dose, DoesNotChangeWithARareHardLine) {
  Problem problem{{}, {beam(kElectron, 0.1, 0)}, {}};
  const Measured alone = energy_in_gold(problem, false, options(300, true, 100));
  problem.sources[0].radiations[0].spectrum.bins.push_back({6, 6, 1e-9});
  const Measured with_line = energy_in_gold(problem, false, options(300, true, 100));
  EXPECT_NEAR(with_line.mean, alone.mean, 4 * std::hypot(alone.error, with_line.error));
}

TEST_P(Dose, BehindATungstenFoilIsGeant4sSlow) {
  // Geant4 11.4.2 (option 4, 10 keV, 150,000 electrons) for 15 MeV through 1 cm of water and 1 mm of
  // tungsten: 5.948 MeV stay in the next 6.9 cm of water. A point nucleus gives 0.8% less.
  const Problem problem{make_phantom({1, 1, 80}, {40, 40, 0.1}, {"water", "tungsten"},
                                     [](int, int, int z) { return z == 10 ? 1 : 0; }),
                        {beam(kElectron, 15, 0)},
                        {}};
  const Measured behind =
      energy_in(run_batches(problem, options(2e4, true, 30), 16), [](std::size_t z) { return z > 10; });
  EXPECT_NEAR(behind.mean / 5.948, 1, 0.004 + 2 * behind.error / behind.mean);
}

TEST_P(Dose, IsTheSameWithVarianceReductionSlow) {
  struct Case {
    double energy_mev;
    bool electron_transport;
    double voxel_cm;
  };
  for (const Case& b : {Case{0.05, false, 1}, Case{10, false, 3}, Case{0.09, true, 0.2}, Case{10, true, 1}}) {
    Problem problem = layered_problem(kPhoton, b.energy_mev, b.electron_transport, b.voxel_cm);
    problem.sources[0].beam().field_cm = {4 * b.voxel_cm, 4 * b.voxel_cm};
    const std::vector<Sums> analog = run_batches(problem, options(1e5, true, 300), 20);
    const std::vector<Sums> reduced = run_batches(problem, options(2e4, false, 300), 20, Between::kSeeds);
    for (std::size_t region = 0; region < 16; ++region) {
      const auto holds = [&](std::size_t voxel) {
        const bool in_field = (voxel % 8 - 2) < 4 && (voxel / 8 % 8 - 2) < 4;
        return voxel / 64 == region / 2 && in_field == (region % 2 == 0);
      };
      const Measured expected = energy_in(analog, holds);
      const Measured found = energy_in(reduced, holds);
      EXPECT_NEAR(found.mean, expected.mean,
                  4.5 * std::hypot(found.error, expected.error) + 1e-3 * expected.mean)
          << b.energy_mev << " MeV, layer " << region / 2 << (region % 2 == 0 ? " in" : " outside")
          << " the field";
    }
  }
}

TEST_P(Dose, OfLocalElectronsIsThatOfFollowedOnesSlow) {
  // A twentieth of the cut-offs turns the local deposit off at these sizes.
  Problem problem = layered_problem(kPhoton, 0.1, true, 0.2);
  const std::vector<Sums> local = run_batches(problem, options(1e5, false, 300), 20);
  problem.physics.cutoff_scale = 0.05;
  const std::vector<Sums> followed = run_batches(problem, options(1e5, false, 300), 20, Between::kSeeds);
  for (std::size_t layer = 0; layer < 8; ++layer) {
    const auto holds = [&](std::size_t voxel) { return voxel / 64 == layer; };
    const Measured expected = energy_in(followed, holds);
    const Measured found = energy_in(local, holds);
    EXPECT_NEAR(found.mean, expected.mean,
                4 * std::hypot(found.error, expected.error) + 0.005 * expected.mean)
        << layer;
  }
}

}  // namespace
}  // namespace voxdose

// Histories of copies in lock step: no bias in any matter, and an exact uncertainty.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <string>
#include <vector>

#include "sim/transport/model.h"
#include "tests/sim/engine/problems.h"

#ifdef VOXDOSE_HAS_CUDA
#include "sim/backend/gpu/launcher.h"
#endif

namespace voxdose {
namespace {

using enum ParticleType;

constexpr int kSide = 24;
constexpr std::size_t kVoxels = std::size_t{kSide} * kSide * kSide;

/// Gold, bone and air side by side in water, so that the copies of one history are in all four. Each material
/// is a region, and so are the water beside the gold and the water outside the widest beam.
Problem unlike_columns(double energy_mev, double field_cm, double voxel_cm = 0.25) {
  const auto material_at = [](int x, int y, int z) {
    if (z < 8 || z >= 14) return 0;
    if (x < kSide / 2) return y < kSide / 2 ? (z == 10 ? 1 : 0) : 2;
    return y < kSide / 2 ? 3 : 0;
  };
  Problem problem{make_phantom({kSide, kSide, kSide}, {voxel_cm, voxel_cm, voxel_cm},
                               {"water", "gold", "bone", "air"}, material_at),
                  {beam(kPhoton, energy_mev, field_cm)}};
  const std::vector<std::uint8_t>& material = problem.phantom.material;
  for (std::size_t index = 0; index < 4; ++index) {
    problem.regions.push_back(region_where(problem.phantom.materials[index].name, kVoxels,
                                           [&](std::size_t voxel) { return material[voxel] == index; }));
  }
  constexpr std::size_t kLayer = std::size_t{kSide} * kSide;
  problem.regions.push_back(region_where("before gold", kVoxels, [&](std::size_t voxel) {
    return voxel + kLayer < kVoxels && material[voxel + kLayer] == 1;
  }));
  problem.regions.push_back(
      region_where("outside", kVoxels, [](std::size_t voxel) { return voxel % kSide < 2; }));
  return problem;
}

Measured region_of(const Sums& sums, std::size_t region) {
  const RegionSums& own = sums.regions.at(region);
  return {sums.mev_per_history(own.sum), sums.standard_error_mev(own.sum, own.square)};
}

TEST(SamplingPlan, FollowsFromTheProblemAlone) {
  const auto sampling_of = [](const Problem& problem) { return Model(problem).mode(false).sampling; };
  EXPECT_EQ(sampling_of(layered_problem(kPhoton, 6, true, 0.2)), Sampling::kLockStep);
  EXPECT_EQ(sampling_of(scanner_problem(true)), Sampling::kLockStep);
  EXPECT_EQ(sampling_of(layered_problem(kPhoton, 6, false, 0.2)), Sampling::kPoints);
  EXPECT_EQ(sampling_of(layered_problem(kPhoton, 0.08, true, 0.2)), Sampling::kPoints);
  // The same photons' electrons leave voxels of 50 um, but few photons collide in eight of those.
  Problem fine = layered_problem(kPhoton, 0.08, true, 0.005);
  EXPECT_EQ(sampling_of(fine), Sampling::kPoints);
  fine.phantom = make_phantom({8, 8, 400}, {0.005, 0.005, 0.005}, {"water"}, [](int, int, int) { return 0; });
  EXPECT_EQ(sampling_of(fine), Sampling::kLockStep);
  EXPECT_EQ(sampling_of(layered_problem(kElectron, 6, true, 0.2)), Sampling::kAnalog);
  EXPECT_EQ(Model(layered_problem(kPhoton, 6, true, 0.2)).mode(true).sampling, Sampling::kAnalog);

  // A rare hard line, as Pd-103 has, leaves a soft source its track-length estimator.
  Problem seed = layered_problem(kPhoton, 0.02, true, 0.2);
  seed.sources[0].radiations[0].spectrum.bins.push_back({0.5, 0.5, 1e-4});
  EXPECT_EQ(sampling_of(seed), Sampling::kPoints);
  // So does a hard source, until it has a good part of the energy.
  seed.sources.push_back(beam(kPhoton, 2, 1));
  EXPECT_EQ(sampling_of(seed), Sampling::kLockStep);
  seed.sources.back().weight = 1e-4;
  EXPECT_EQ(sampling_of(seed), Sampling::kPoints);
}

class LockStep : public OnDevice {};
RUN_ON_BOTH_DEVICES(LockStep);

TEST_P(LockStep, EqualsAnalogBesideGoldBoneAndAirSlow) {
  for (const double energy_mev : {0.7, 6.0}) {
    for (const double field_cm : {0.5, 4.0}) {
      const Problem problem = unlike_columns(energy_mev, field_cm);
      const Sums analog = simulate(problem, options(1.5e6, true, 300));
      const Sums copies = simulate(problem, options(6e4, false, 300));
      for (std::size_t region = 0; region < problem.regions.size(); ++region) {
        const Measured want = region_of(analog, region);
        const Measured got = region_of(copies, region);
        const double error = std::hypot(want.error, got.error);
        std::printf("%3.1f MeV %3.1f cm %-12s default / analog = %.4f +- %.4f\n", energy_mev, field_cm,
                    problem.regions[region].name.c_str(), got.mean / want.mean, error / want.mean);
        EXPECT_NEAR(got.mean, want.mean, 0.003 * want.mean + 3.5 * error) << problem.regions[region].name;
      }
    }
  }
}

/// In the fine voxels a history is too long for a GPU's table in shared memory, and for its first log.
TEST_P(LockStep, SquaresOfVoxelsAndRegionsAreThoseOfWholeHistories) {
  for (const double voxel_cm : {0.5, 0.04}) {
    const Problem problem = unlike_columns(18, kSide * voxel_cm, voxel_cm);
    RunOptions one = options(1, false);
    one.threads = 1;
    const std::vector<Sums> singles = run_batches(problem, one, 60);
    const Sums whole = simulate(problem, options(60, false));
    const auto squares = [&](auto total_of) {
      Uint128 all = 0;
      for (const Sums& single : singles) all += total_of(single) * total_of(single);
      return all;
    };
    for (std::size_t voxel = 0; voxel < kVoxels; ++voxel)
      ASSERT_TRUE(whole.square(voxel) == squares([&](const Sums& sums) { return sums.sum(voxel); })) << voxel;
    for (std::size_t region = 0; region < problem.regions.size(); ++region)
      EXPECT_TRUE(whole.regions[region].square ==
                  squares([&](const Sums& sums) { return sums.regions[region].sum; }));
    EXPECT_TRUE(whole.regions[0].square > 0);
  }
}

TEST_P(LockStep, RegionsScatterAsTheirUncertaintySaysSlow) {
  const Problem problem = unlike_columns(3, 4);
  const std::vector<Sums> runs = run_batches(problem, options(150, false, 10), 600, Between::kSeeds);
  const auto count = static_cast<double>(runs.size());
  for (const std::size_t region : {0, 1, 2, 4}) {
    double sum = 0;
    double square = 0;
    double stated = 0;
    for (const Sums& run : runs) {
      const Measured own = region_of(run, region);
      sum += own.mean;
      square += own.mean * own.mean;
      stated += own.error * own.error / count;
    }
    const double ratio = std::sqrt((square - sum * sum / count) / (count - 1) / stated);
    std::printf("%-12s scatter / stated = %.3f\n", problem.regions[region].name.c_str(), ratio);
    EXPECT_NEAR(ratio, 1, 3.5 / std::sqrt(2 * count));
  }
}

/// The richest showers that the limits allow: a full pool would throw.
TEST_P(LockStep, PoolsHoldShowersInLead) {
  Problem problem = shower_problem();
  problem.sources = {beam(kPhoton, 50, 0.5)};
  problem.physics.delta_threshold_mev = 0.001;
  const Sums sums = simulate(problem, options(4, false, 500));
  EXPECT_NEAR(sums.mev_per_history(sums.deposited() + sums.escaped), 50, 1.5);
}

/// Each of the many collisions on the way leaves an electron to wait.
TEST_P(LockStep, PoolsHoldWhatDenseMatterBeforeTheGridMakes) {
  Problem problem = layered_problem(kPhoton, 20, true, 1);
  problem.outside = problem.phantom.materials[2];
  problem.sources[0].placement.position_cm = {0, 0, -30};
  const Sums sums = simulate(problem, options(2000, false, 50));
  EXPECT_GT(sums.mev_per_history(sums.deposited()), 0.1);
  EXPECT_NEAR(sums.mev_per_history(sums.deposited() + sums.escaped), 20, 0.3);
}

#ifdef VOXDOSE_HAS_CUDA
TEST(LaunchShape, FitsTheSharedMemoryOfEachGpu) {
  constexpr InStepNeeds kNeeds{.most_warps = 28, .most_table_slots = 512};
  constexpr std::uint32_t kStaticBytes = 12 << 10;
  const auto shape_in = [&](std::uint32_t kilobytes) {
    const LaunchShape shape = shape_in_step(kNeeds, (kilobytes << 10) - kStaticBytes);
    EXPECT_LE(shape.dynamic_bytes + kStaticBytes, kilobytes << 10);
    EXPECT_GE(shape.table_slots, kLeastTableSlots);
    return shape;
  };
  EXPECT_EQ(shape_in(228).table_slots, 512U);
  EXPECT_GE(shape_in(100).warps_per_block, 26U);
  EXPECT_GE(shape_in(64).warps_per_block, 16U);
}
#endif

}  // namespace
}  // namespace voxdose

// The batch loop, and what it asks of a back end.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <optional>
#include <vector>

#include "sim/backend/backend.h"
#include "sim/result/run_record.h"
#include "sim/run/run.h"
#include "sim/tally/precision_scan.h"
#include "sim/transport/model.h"
#include "tests/sim/engine/problems.h"

namespace voxdose {
namespace {

/// Its second region holds every voxel.
Problem problem_with_regions() {
  Problem problem = layered_problem(ParticleType::kPhoton, 0.08, false, 2);
  const std::size_t voxels = problem.phantom.grid.voxel_count();
  problem.regions = {region_where("thirds", voxels, [](std::size_t voxel) { return voxel % 3 == 0; }),
                     region_where("all", voxels, [](std::size_t) { return true; })};
  return problem;
}

bool same_bits(const Sums& one, const Sums& other) {
  const auto same = [](const RegionSums& a, const RegionSums& b) {
    return a.sum == b.sum && a.square == b.square;
  };
  return one.low == other.low && one.high == other.high && one.emitted == other.emitted &&
         one.escaped == other.escaped && one.histories == other.histories &&
         std::ranges::equal(one.regions, other.regions, same) && one.deposited() > 0;
}

void add_to(Sums& sums, const Sums& more) {
  for (std::size_t voxel = 0; voxel < sums.low.size(); ++voxel)
    sums.set(voxel, sums.sum(voxel) + more.sum(voxel), sums.square(voxel) + more.square(voxel));
  for (std::size_t i = 0; i < sums.regions.size(); ++i) sums.regions[i] += more.regions[i];
  sums.emitted += more.emitted;
  sums.escaped += more.escaped;
  sums.histories += more.histories;
}

auto scan_of(Backend& backend) {
  return [&backend](const PrecisionQuery& query) { return backend.scan(query); };
}

class Loop : public OnDevice {};
RUN_ON_BOTH_DEVICES(Loop);

TEST_P(Loop, EachCheckpointIsTheRunOfItsHistories) {
  const Problem problem = problem_with_regions();
  for (const bool uncertainty : {true, false}) {
    RunOptions whole = options(5000, false, 4000);
    whole.uncertainty = uncertainty;
    std::vector<Sums> saved;
    const Checkpoints checkpoints{
        .save = [&](const Sums& sums, const RunState& /*state*/) { saved.push_back(sums); }, .seconds = 0};
    LoneRun run(problem, whole);
    EXPECT_EQ(run.loop.finish({}, {}, checkpoints).histories, whole.histories);
    ASSERT_FALSE(saved.empty());
    saved.push_back(run.loop.sums());
    for (const Sums& sums : saved) {
      whole.histories = sums.histories;
      EXPECT_TRUE(same_bits(sums, simulate(problem, whole))) << sums.histories;
    }
  }
}

TEST_P(Loop, GoesOnFromSumsThatAreAboutToCarry) {
  const Problem problem = problem_with_regions();
  for (const bool uncertainty : {true, false}) {
    RunOptions more = options(2000, false, 10);
    more.uncertainty = uncertainty;
    Sums expected = simulate(problem, more);
    Sums earlier = expected;
    const auto near_carry = [](std::size_t i) { return (Uint128{i % 5 + 1} << 63) - 1; };
    for (std::size_t voxel = 0; voxel < earlier.low.size(); ++voxel)
      earlier.set(voxel, near_carry(voxel), uncertainty ? near_carry(voxel + 1) : 0);
    earlier.regions = {{near_carry(0), near_carry(3)}, {near_carry(3), near_carry(0)}};
    add_to(expected, earlier);

    LoneRun run(problem, more);
    run.loop.continue_from([&](Sums& sums) { add_to(sums, earlier); }, 0);
    run.loop.finish();
    if (!uncertainty) expected.regions = run.loop.sums().regions;  // They are then the sums of their voxels.
    EXPECT_TRUE(same_bits(run.loop.sums(), expected));
  }
}

TEST_P(Loop, MeasuresTheVoxelsAboveHalfOfARobustPeak) {
  Problem problem = problem_with_regions();
  problem.phantom =
      make_phantom({70, 3, 2}, {1, 1, 1}, {"water", "air", "bone"}, [](int x, int /*y*/, int /*z*/) {
        return x == 0 ? 1 : x == 1 ? 2 : 0;
      });
  problem.regions.clear();
  const Model model(problem);
  const auto backend = make_backend(GetParam());
  backend->start(model, options(0, false));
  // A voxel that k of the N histories gave one amount has a relative variance of (N/k - 1)/(N - 1).
  constexpr std::uint64_t kHistories = std::uint64_t{1} << 36;
  Sums& sums = backend->fetch_sums();
  const auto score = [&](std::size_t voxel, std::uint64_t hits, int amount_bits) {
    sums.set(voxel, Uint128{hits} << amount_bits, Uint128{hits} << 2 * amount_bits);
  };
  score(0, 1'000'000, 50);    // Air.
  score(1, 6400, 51);         // Bone, with 0.64 of the peak's energy and under half of its dose.
  score(40, 10'000, 51);      // The peak.
  score(139, 1600, 53);       // 0.64 of it.
  score(300, 4, 64 - 2);      // 0.82 of it, and noisy.
  score(301, 1'000'000, 43);  // 0.39 of it.
  backend->store_sums();
  const float least_density = least_judged_density(problem.phantom.density_g_cm3);
  Precision precision = voxel_precision(scan_of(*backend), kHistories, least_density);
  EXPECT_EQ(precision.voxels, 3U);
  EXPECT_NEAR(*precision.relative, std::sqrt((1 / 10'000. + 1 / 1600. + 1 / 4.) / 3), 1e-9);

  backend->fetch_sums();
  score(300, 8, 62);  // Now the hottest, but a fluke: the threshold stays.
  backend->store_sums();
  precision = voxel_precision(scan_of(*backend), kHistories, least_density);
  EXPECT_NEAR(*precision.relative, std::sqrt((1 / 10'000. + 1 / 1600. + 1 / 8.) / 3), 1e-9);
}

TEST_P(Loop, StopsJustUnderATargetAsTheHostJudgesIt) {
  const Problem problem = problem_with_regions();
  const Model model(problem);
  for (const Target& target : {Target{0.05, std::nullopt}, Target{0.01, 0}}) {
    LoneRun run(problem, options(1e12, false));
    const RunState state = run.loop.finish({.target = target, .max_seconds = std::nullopt});
    EXPECT_EQ(state.reason, StopReason::kTarget);
    EXPECT_LE(*state.precision->relative, target.uncertainty);
    EXPECT_GT(*state.precision->relative, 0.8 * target.uncertainty);

    const auto host = make_cpu_backend();
    host->start(model, {});
    add_to(host->fetch_sums(), run.loop.sums());
    const float least_density = least_judged_density(problem.phantom.density_g_cm3);
    const Precision again = target.region ? region_precision(run.loop.sums().regions[0], state.histories)
                                          : voxel_precision(scan_of(*host), state.histories, least_density);
    EXPECT_EQ(again.relative, state.precision->relative);
  }
}

TEST(Tests, AreFewAndEndWithinElevenPercentOfTheTarget) {
  for (int step = 0; step < 200; ++step) {
    const double needed = 2000 * std::pow(1.13, step);
    const Target target{0.01, 0};
    int tests = 1;
    Precision precision{.histories = first_test(target, 1), .relative = std::nullopt};
    for (;; ++tests, precision.histories = next_test(target, precision)) {
      ASSERT_LT(precision.histories >> std::countr_zero(precision.histories), 8U);
      precision.relative = 0.01 * std::sqrt(needed / static_cast<double>(precision.histories));
      if (precision.relative <= 0.01) break;
    }
    EXPECT_GT(*precision.relative, 0.0089) << needed;
    EXPECT_LE(tests, 5 + std::log2(needed / 1024) / 4) << needed;
  }
}

TEST(Batches, AreDividedInProportionWithNothingLost) {
  using Counts = std::vector<std::uint64_t>;
  EXPECT_EQ(divide_batch(Counts{10, 30}, 1000), (Counts{10, 30}));
  EXPECT_EQ(divide_batch(Counts{100, 0, 300}, 41), (Counts{10, 0, 31}));
  const Counts many = divide_batch(Counts(4096, Backend::kMaxBatch), 1'000'000'000'001);
  EXPECT_EQ(std::reduce(many.begin(), many.end()), 1'000'000'000'001U);
}

TEST(Ranges, OverlapAcrossSeedsOnlyInAPhaseSpace) {
  const std::vector<HistoryRange> ranges = {{1, 50, 50}, {2, 90, 30}, {1, 0, 50}};
  EXPECT_FALSE(find_overlap(ranges, false));
  EXPECT_EQ(find_overlap(ranges, true)->shared, (HistoryRange{2, 90, 10}));
  EXPECT_EQ(joined(ranges), (std::vector<HistoryRange>{{1, 0, 100}, {2, 90, 30}}));
}

}  // namespace
}  // namespace voxdose

#include <gtest/gtest.h>

#include <cmath>
#include <string>
#include <unordered_map>
#include <vector>

#include "sim/backend/backend.h"
#include "sim/backend/cpu/tally.h"
#include "tests/synthetic/synthetic.h"

namespace voxdose {
namespace {

struct Case {
  std::string name;
  Synthetic work;
  uint32_t histories;
};

std::ostream& operator<<(std::ostream& out, const Case& c) { return out << c.name; }

Sums empty_sums(std::size_t voxels) {
  Sums sums;
  sums.low.resize(voxels);
  sums.high.resize(voxels);
  return sums;
}

template <class Visit>
void for_each_deposit(const Synthetic& work, uint64_t history, Visit visit) {
  const Synthetic::Course course = work.course(history);
  for (uint32_t step = 0; step < course.deposits; ++step) visit(work.deposit(course, step));
}

/// The regions of a voxel, by its number modulo 7: one of all but every seventh, and three that overlap it.
const std::vector<uint32_t>& regions_of(uint32_t voxel) {
  static const std::vector<std::vector<uint32_t>> stripes{{}, {0}, {0, 1}, {0, 1, 2}, {0, 3}, {0}, {0, 2, 3}};
  return stripes[voxel % 7];
}

constexpr std::size_t kStripedRegions = 4;

std::vector<Region> striped_regions(uint32_t voxels) {
  std::vector<Region> regions(kStripedRegions);
  for (uint32_t voxel = 0; voxel < voxels; ++voxel) {
    for (const uint32_t region : regions_of(voxel)) regions[region].mask.add(voxel, 1);
  }
  return regions;
}

/// The voxels' sums, then the regions'.
struct Truth {
  std::vector<Uint128> sums, squares;

  explicit Truth(const Case& c) : sums(c.work.voxels + kStripedRegions), squares(sums.size()) {
    for (uint64_t history = 0; history < c.histories; ++history) {
      std::unordered_map<uint32_t, uint64_t> totals;
      for_each_deposit(c.work, history, [&](KeyAmount deposit) {
        totals[deposit.key] += deposit.amount;
        for (const uint32_t region : regions_of(deposit.key)) {
          totals[c.work.voxels + region] += deposit.amount;
        }
      });
      for (const auto& [bin, total] : totals) {
        sums[bin] += total;
        squares[bin] += Uint128{total} * total;
      }
    }
  }

  [[nodiscard]] std::size_t wrong_bins(const Sums& found) const {
    const std::size_t voxels = found.low.size();
    std::size_t wrong = 0;
    for (std::size_t bin = 0; bin < voxels + found.regions.size(); ++bin) {
      const RegionSums got =
          bin < voxels ? RegionSums{found.sum(bin), found.square(bin)} : found.regions[bin - voxels];
      wrong += got.sum != sums[bin] || (found.has_squares && got.square != squares[bin]) ? 1 : 0;
    }
    return wrong;
  }
};

class Tally : public testing::TestWithParam<Case> {};

TEST_P(Tally, IsExactOnTheCpu) {
  const Case& c = GetParam();
  Sums sums = empty_sums(c.work.voxels);
  const std::vector<Region> regions = striped_regions(c.work.voxels);
  const RegionTables tables(regions, c.work.voxels);
  TableMemory host;
  sums.regions.resize(regions.size());
  const RegionsView view = tables.view(host);
  constexpr int kThreads = 3;
#pragma omp parallel num_threads(kThreads)
  {
    CpuTally tally(sums, view, kThreads);
    HistoryDeposits deposits;
#pragma omp for
    for (uint64_t history = 0; history < c.histories; ++history) {
      for_each_deposit(c.work, history, [&](KeyAmount each) { tally.add(deposits, each.key, each.amount); });
      tally.score(deposits);
    }
    tally.flush();
  }
  EXPECT_EQ(Truth(c).wrong_bins(sums), 0U);
}

TEST_P(Tally, IsExactOnTheGpu) {
  const GpuSearch search = find_gpu();
  if (!search.gpu) GTEST_SKIP() << "no GPU: " << search.why_none;
#ifdef VOXDOSE_HAS_CUDA
  const Case& c = GetParam();
  const std::vector<Region> regions = striped_regions(c.work.voxels);
  const std::vector<Region> none;
  const Truth truth(c);
  const auto run = [&](SyntheticTally tally, int threads, const std::vector<Region>& scored) {
    const SyntheticRun result =
        run_synthetic_on_gpu(c.work, tally, c.histories, threads, 2, RegionTables(scored, c.work.voxels));
    EXPECT_EQ(truth.wrong_bins(result.sums), 0U) << threads << " threads";
    EXPECT_EQ(result.sums.regions.size(), scored.size());
    return result.replayed;
  };
  run(SyntheticTally::kDoseOnly, 2048, none);
  if (c.work.amount_bits < 32) run(SyntheticTally::kEager, 2048, none);
  run(SyntheticTally::kLogged, 96, none);
  run(SyntheticTally::kLogged, 2048, regions);
  EXPECT_EQ(run(SyntheticTally::kLogged, 2048, none) > 0, c.work.max_deposits > 128);
#endif
}

INSTANTIATE_TEST_SUITE_P(
    Histories, Tally,
    testing::Values(
        Case{"OneVoxelWithCarries", {Pattern::kRandom, 3, 1, 0, 4, 30}, 20'000},
        Case{"FewVoxels", {Pattern::kRandom, 5000, 8, 0, 12, 27}, 20'000},
        Case{"HundredVoxels", {Pattern::kRandom, 5000, 100, 50, 500, 26}, 1000},
        Case{"Colliding", {Pattern::kColliding, 50'000, 6000, 1, 300, 24}, 400},
        Case{"MixedLengths", {Pattern::kRandom, 50'000, 2000, 0, 3000, 24}, 200},
        Case{"AllTooLongForTheFirstLog", {Pattern::kRandom, 500, 40, 130, 130, 20}, 140'000},
        Case{"HundredThousandVoxels", {Pattern::kRandom, 300'000, 150'000, 200'000, 200'000, 24}, 4},
        Case{"TotalsPast32Bits", {Pattern::kRandom, 40, 5, 1, 600, 32}, 400}),
    testing::PrintToStringParamName());

TEST(TallyTruth, RejectsSquaringEachDeposit) {
  const Case c{"", {Pattern::kRandom, 50, 8, 0, 12, 27}, 2000};
  Sums sums = empty_sums(c.work.voxels);
  SumWriter writer(sums, SumWriter::Second::kSquare);
  for (uint64_t history = 0; history < c.histories; ++history) {
    for_each_deposit(c.work, history, [&](KeyAmount deposit) { writer.add(deposit.key, deposit.amount); });
  }
  writer.flush();
  EXPECT_EQ(Truth(c).wrong_bins(sums), c.work.voxels);
}

TEST(SumWriter, CarriesASumPast64Bits) {
  Sums sums = empty_sums(1);
  SumWriter writer(sums, SumWriter::Second::kGiven);
  for (int batch = 0; batch < 5; ++batch) {
    writer.add(0, uint64_t{1} << 62);
    writer.flush();
  }
  EXPECT_TRUE(sums.sum(0) == Uint128{5} << 62);
}

TEST(Sums, GiveTheStandardErrorOfTheMean) {
  Sums sums = empty_sums(1);  // Four histories leave 0, 2, 2 and 8 quanta: mean 3, sample variance 12.
  sums.low[0] = {.sum = 12, .square = 72};
  sums.histories = 4;
  sums.quantum_mev = 0.5;
  EXPECT_DOUBLE_EQ(sums.mean_mev(0), 1.5);
  EXPECT_DOUBLE_EQ(sums.standard_error_mev(0), 0.5 * std::sqrt(12.0 / 4));
}

}  // namespace
}  // namespace voxdose

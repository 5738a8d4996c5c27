#pragma once

#include <vector>

#include "sim/backend/cpu/column_writer.h"
#include "sim/backend/cpu/history_deposits.h"
#include "sim/backend/cpu/sum_writer.h"
#include "sim/tally/region_tables.h"
#include "sim/tally/sums.h"

namespace voxdose {

/// One thread's sums for the regions, from each history's totals in the voxels.
class RegionTally {
 public:
  RegionTally(Sums& sums, const RegionsView& regions)
      : shared_(&sums), regions_(regions), totals_(regions.count), own_(regions.count) {
    touched_.reserve(regions.count);
  }

  [[nodiscard]] bool is_empty() const { return regions_.count == 0; }

  /// Starts to fetch the voxel's group.
  void expect(uint32_t voxel) const {
    if (!is_empty()) __builtin_prefetch(regions_.group_of_voxel + voxel);
  }

  /// A history's voxels come in runs of one group, and each run goes to its regions as one amount.
  void add(uint32_t voxel, uint64_t total) {
    if (is_empty()) return;
    if (const uint32_t group = regions_.group(voxel); group != group_) {
      end_run();
      group_ = group;
    }
    in_run_ += total;
  }

  /// Calls `also(region, total)` for each region that the history touched.
  template <class Also>
  void end_history(Also also) {
    end_run();
    for (const uint32_t region : touched_) {
      also(region, totals_[region]);
      own_[region].sum += totals_[region];
      own_[region].square += Uint128{totals_[region]} * totals_[region];
      totals_[region] = 0;
    }
    touched_.clear();
  }

  void flush() {
#pragma omp critical(region_sums)
    for (uint32_t region = 0; region < regions_.count; ++region) {
      shared_->regions[region].sum += own_[region].sum;
      shared_->regions[region].square += own_[region].square;
      own_[region] = {};
    }
  }

 private:
  void end_run() {
    if (in_run_ == 0) return;
    regions_.for_each_region(group_, [&](uint32_t region) {
      if (totals_[region] == 0) touched_.push_back(region);
      totals_[region] += in_run_;
    });
    in_run_ = 0;
  }

  Sums* shared_;
  RegionsView regions_;
  std::vector<uint64_t> totals_;  ///< For the current history.
  std::vector<uint32_t> touched_;
  std::vector<RegionSums> own_;
  uint32_t group_ = 0;
  uint64_t in_run_ = 0;
};

/// One thread's tally. With squares, it sums a history's deposits for each voxel, and scores each total and
/// its square. For the dose alone, every deposit goes straight to the sums.
class CpuTally {
 public:
  CpuTally(Sums& sums, const RegionsView& regions, int threads = 1, ColumnWriter* columns = nullptr)
      : has_squares_(sums.has_squares),
        writer_(sums, has_squares_ ? SumWriter::Second::kSquare : SumWriter::Second::kGiven, threads),
        let_(sums.let, SumWriter::Second::kGiven, threads),
        regions_(sums, regions),
        columns_(columns) {}

  void add(HistoryDeposits& history, uint32_t voxel, uint32_t quanta) {
    writer_.expect(voxel);
    regions_.expect(voxel);
    history.add(voxel, quanta);
  }

  /// The sums of LET need no squares, so only a matrix needs the history's total.
  void add_let(HistoryDeposits& history, uint32_t voxel, uint32_t quanta, uint32_t weighted) {
    let_.add(voxel, quanta, weighted);
    if (has_squares_ && columns_ != nullptr && weighted != 0) history.add(kFirstLetRow + voxel, weighted);
  }

  /// Scores a history that has ended, and empties it. No deposit is zero.
  void score(HistoryDeposits& history, uint32_t column = 0) {
    const auto to_sums = [&](uint32_t voxel, uint64_t amount) { writer_.add(voxel, amount); };
    if (!has_squares_) {
      history.drain(to_sums);
    } else if (columns_ == nullptr && regions_.is_empty()) {
      history.drain_totals(totals_, to_sums);
    } else {
      score_with_regions_and_matrix(history, column);
    }
  }

  void flush() {
    writer_.flush();
    let_.flush();
    regions_.flush();
  }

 private:
  void score_with_regions_and_matrix(HistoryDeposits& history, uint32_t column) {
    if (columns_ != nullptr) columns_->begin_history(column);
    history.drain_totals(totals_, [&](uint32_t voxel, uint64_t total) {
      if (voxel >= kFirstLetRow) {
        columns_->add_let(voxel, total);
        return;
      }
      writer_.add(voxel, total);
      regions_.add(voxel, total);
      if (columns_ != nullptr) columns_->add_voxel(voxel, total);
    });
    regions_.end_history([&](uint32_t region, uint64_t total) {
      if (columns_ != nullptr) columns_->add_region(region, total);
    });
  }

  bool has_squares_;
  Totals totals_;
  SumWriter writer_;
  SumWriter let_;
  RegionTally regions_;
  ColumnWriter* columns_;
};

}  // namespace voxdose

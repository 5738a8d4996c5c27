#pragma once

#include "hashing/level_table.h"
#include "sim/backend/gpu/tally.cuh"
#include "sim/geometry/voxels_view.h"

namespace voxdose {

/// The exact tally for long histories that stay on one lane and mostly move one way, as a proton's do. Their
/// totals must stay below 2^31.
///
/// A deposit a that the lane's LevelTable takes is its voxel's first, and is added and squared at once. The
/// few others go to a GpuExactTally, which squares their total b when the history has ended. Only then is the
/// table read, for the 2ab of (a + b)^2, so that no step waits for it.
///
/// With `kRegions`, each run of deposits in one group of regions goes to that other tally too, as one deposit
/// in each of the regions' bins.
template <bool kRegions>
class GpuLevelTally : public GpuTally {
  using Spill = GpuExactTally<256, Logged::kSpill>;

 public:
  static constexpr Scoring kScoring = kRegions ? Scoring::kRegions : Scoring::kVoxels;
  using Shared = Spill::Shared;

  __device__ GpuLevelTally(const Launch& launch, Shared& warp) : GpuTally(launch), spill_(launch, warp) {}

  /// Gives the lane its table, before the first deposit. The slots of a warp's tables lie end to end.
  __device__ void lend(LevelTable table) { table_ = table; }
  __device__ void take_up(Log log) { spill_.take_up(log); }

  /// Call it at most once in the `work` of each `send_during`.
  __device__ void add(uint32_t voxel, int level, uint32_t quanta) {
    add_to_regions(voxel, quanta);
    if (!table_.note(voxel, level, quanta)) {
      spill_.add(voxel, quanta);
    } else if (!launch_.is_replay()) {
      held_ = {voxel, quanta};
    }
  }

  /// For a deposit whose turn may differ in a replay, and which the table must therefore not take.
  __device__ void add(uint32_t voxel, uint32_t quanta) {
    add_to_regions(voxel, quanta);
    spill_.add(voxel, quanta);
  }

  /// The whole warp calls it, to send the deposits of the call before. The memory answers during `work`.
  template <class Work>
  __device__ __forceinline__ void send_during(Work work) {
    const SentDeposit sent(launch_.sums, held_);
    held_.quanta = 0;
    work();
    sent.settle(launch_.sums);
  }

  /// `heading` gave the levels of this lane's history.
  __device__ void end_histories(bool ended, uint32_t offset, Heading heading, VoxelOrder bins) {
    if (ended) table_.flush();
    if (kRegions && ended) end_run(0);
    CrossTerms cross_terms{launch_.sums, table_, heading, bins, launch_.voxels};
    spill_.end_histories(ended, offset, &cross_terms);
    if (ended) table_.clear();
  }

  /// The whole warp calls it.
  __device__ void close() {
    send_during([] {});
  }

 private:
  /// See LogMerger::score.
  struct CrossTerms {
    DeviceSums sums;
    LevelTable table;  ///< The table and the heading are this lane's.
    Heading heading;
    VoxelOrder bins;
    uint32_t voxels;  ///< The bins beyond these are of regions.

    __device__ void add(bool has_total, uint32_t owner, uint32_t voxel, uint64_t total) const {
      const auto owners = [owner](int own) {
        return static_cast<int>(value_in(owner, static_cast<uint32_t>(own)));
      };
      const std::ptrdiff_t lanes_apart = static_cast<int>(owner - lane_index());
      const LevelTable owners_table{table.pairs + lanes_apart * (table.capacity / 2), table.capacity,
                                    value_in(owner, table.used), owners(table.first_level)};
      const Heading owners_heading{owners(heading.x), owners(heading.y), owners(heading.z)};
      if (!has_total || (kRegions && voxel >= voxels)) return;
      const uint64_t term = 2 * total * owners_table.noted(voxel, owners_heading.level(bins.cell(voxel)));
      const uint32_t word = 2 * voxel + 1;
      if (term != 0 && atomic_add(sums.low + word, term) > ~term) atomic_add(sums.high + word, 1);
    }
  };

  __device__ void add_to_regions(uint32_t voxel, uint32_t quanta) {
    if (!kRegions || launch_.regions.count == 0) return;
    if (const uint32_t group = launch_.regions.group(voxel); group != run_.key) end_run(group);
    run_.amount += quanta;
  }

  /// Group 0 is in no region.
  __device__ void end_run(uint32_t next_group) {
    if (run_.key != 0) {
      launch_.regions.for_each_region(
          run_.key, [&](uint32_t region) { spill_.add(first_region_bin(launch_) + region, run_.amount); });
    }
    run_ = {next_group, 0};
  }

  LevelTable table_;
  Spill spill_;
  KeyAmount run_{0, 0};  ///< The group of the latest deposits, and their total.
  Score held_{0, 0};
};

}  // namespace voxdose

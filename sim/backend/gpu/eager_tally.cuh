#pragma once

#include "hashing/small_table.h"
#include "sim/backend/gpu/tally.cuh"

namespace voxdose {

/// The exact tally for histories that stay on one lane and touch few voxels, whose totals stay below 2^32.
///
/// A history's voxels go to the thread's own table of 2^kBits slots in shared memory. As
/// (a + b)^2 = a^2 + b (2a + b), each deposit adds its share of the square at once, and nothing is left to
/// flush. The voxels that the table refuses go to a GpuExactTally. If that asks for a replay, the table
/// refuses the same voxels again, and scores nothing. It scores no regions.
template <int kBits, int kProbes>
class GpuEagerTally : public GpuTally {
  using Spill = GpuExactTally<64, Logged::kSpill>;

 public:
  static constexpr Scoring kScoring = Scoring::kVoxels;

  struct Shared {
    typename Spill::Shared spill;
    array<KeyAmount, (kWarpSize << kBits)> slots;
  };

  __device__ GpuEagerTally(const Launch& launch, Shared& warp)
      : GpuTally(launch), table_(warp.slots.data() + lane_index()), spill_(launch, warp.spill) {}

  __device__ void take_up(Log log) { spill_.take_up(log); }

  __device__ void add(uint32_t voxel, uint32_t quanta) {
    const auto added = table_.add(voxel, quanta);
    if (!added.accepted) {
      spill_.add(voxel, quanta);
    } else if (launch_.replays == nullptr) {
      // Whether the square carried is asked only at the next deposit, when the answer has long arrived.
      settle_carry();
      uint64_t* words = launch_.sums.low + 2 * std::size_t{voxel};
      voxel_ = voxel;
      square_share_ = quanta * (2 * uint64_t{added.earlier} + quanta);
      atomic_add(words, quanta);
      before_ = atomic_add(words + 1, square_share_);
    }
  }

  __device__ void end_histories(bool ended, uint32_t offset) {
    if (ended) table_.clear();
    if (lanes_where(ended && spill_.log_length() != 0) != 0) spill_.end_histories(ended, offset);
  }

  __device__ void close() { settle_carry(); }

 private:
  __device__ void settle_carry() {
    if (before_ + square_share_ < square_share_)
      atomic_add(launch_.sums.high + 2 * std::size_t{voxel_} + 1, 1);
  }

  SmallTable<kBits, kProbes, kWarpSize> table_;
  Spill spill_;
  uint32_t voxel_ = 0;
  uint64_t square_share_ = 0;
  uint64_t before_ = 0;
};

}  // namespace voxdose

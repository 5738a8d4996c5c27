#pragma once

#include "sim/backend/gpu/warp.cuh"

namespace voxdose {

/// Each warp sorts its `kHistories` into `kQueues` queues, and turn by turn the block chooses one to serve.
/// Its warps then run the same code at the same time, and share the instructions that they fetch.
/// The whole block calls every member.
template <uint32_t kQueues, uint32_t kHistories>
class BlockQueues {
  /// The queues' lengths share one word, with room to add up those of a block.
  static constexpr uint32_t kLengthBits = 12;
  static_assert(kQueues * kLengthBits <= 64 && kHistories <= 256 &&
                kHistories * kWarpsPerBlock < 1U << kLengthBits);

 public:
  struct Shared {
    /// Turns alternate between the two rows, so that one barrier a turn is enough.
    array<array<uint64_t, kWarpsPerBlock>, 2> lengths;
    array<array<array<uint8_t, kHistories>, kQueues>, kWarpsPerBlock> waiting;
  };

  struct Turn {
    bool all_done;
    uint32_t queue;
    bool has_history;  ///< For this lane.
    uint32_t history;
  };

  /// All histories start in queue 0.
  __device__ explicit BlockQueues(Shared& block) : block_(block) {
    for (uint32_t history = lane_index(); history < kHistories; history += kWarpSize) {
      waiting(0, history) = static_cast<uint8_t>(history);
    }
  }

  /// Takes up to one history a lane from the queue that is longest over the block, times its weight.
  __device__ Turn take(const array<uint32_t, kQueues>& weights) {
    row_ ^= 1;
    if (lane_index() == 0) block_.lengths[row_][threadIdx.x / kWarpSize] = lengths_;
    __syncthreads();
    uint64_t totals = 0;
#pragma unroll
    for (int warp = 0; warp < kWarpsPerBlock; ++warp) totals += block_.lengths[row_][warp];
    uint32_t best = 0;
#pragma unroll
    for (uint32_t queue = 0; queue < kQueues; ++queue)
      best = max(best, length(totals, queue) * weights[queue] << 3 | queue);

    const uint32_t queue = best & 7;
    const uint32_t taken = min(length(lengths_, queue), kWarpSize);
    lengths_ -= uint64_t{taken} << kLengthBits * queue;
    const bool has_history = lane_index() < taken;
    return {totals == 0, queue, has_history,
            has_history ? waiting(queue, length(lengths_, queue) + lane_index()) : 0U};
  }

  /// Queues the history of each lane where `has_history` holds.
  __device__ void put(bool has_history, uint32_t history, uint32_t own_queue) {
    const uint32_t end = length(lengths_, own_queue);
    uint32_t fellows = 0;
#pragma unroll
    for (uint32_t queue = 0; queue < kQueues; ++queue) {
      const uint32_t joining = lanes_where(has_history && own_queue == queue);
      if (own_queue == queue) fellows = joining;
      lengths_ += uint64_t{count_of(joining)} << kLengthBits * queue;
    }
    __syncwarp();
    if (has_history) waiting(own_queue, end + rank_among(fellows)) = static_cast<uint8_t>(history);
  }

 private:
  __device__ static uint32_t length(uint64_t lengths, uint32_t queue) {
    return static_cast<uint32_t>(lengths >> kLengthBits * queue) & ((1U << kLengthBits) - 1);
  }

  __device__ uint8_t& waiting(uint32_t queue, uint32_t place) {
    return block_.waiting[threadIdx.x / kWarpSize][queue][place];
  }

  Shared& block_;
  uint64_t lengths_ = kHistories;
  uint32_t row_ = 0;
};

}  // namespace voxdose

#pragma once

#include "sim/backend/gpu/block_pools.cuh"
#include "sim/backend/gpu/kernels.h"
#include "sim/backend/gpu/lock_step.cuh"
#include "sim/backend/gpu/warp.cuh"

namespace voxdose {

/// What the warps of a block share. It starts zeroed.
template <class Tally>
struct BlockInStep {
  BlockPools::Shared pools;
  typename Tally::Shared tally;
  array<uint32_t, kMostSlotsInBlock>
      histories;  ///< For each slot, one more than its history's offset, or 0 if it is free.
  uint32_t next_to_open, next_to_close;  ///< Warps take turns at the slots.
  uint32_t has_idle_warp;
};

/// A warp as the group of lanes that `run_in_step` needs. Each lane has one of these.
///
/// The code of all steps is too much for a multiprocessor's instruction cache, but that of photons, of
/// charged particles or of the tally fits. So a multiprocessor has one block, whose warps do those three
/// things together.
template <class Mode, class Tally>
class WarpGroup : public PooledHistory<Mode, BlockPools, Tally> {
  using One = PooledHistory<Mode, BlockPools, Tally>;
  using One::pools_;
  using One::tally_;

 public:
  using One::particle;
  using One::rng;

  __device__ WarpGroup(const Launch& launch, const TransportWork& work, BlockPools& pools, Tally& tally,
                       Ledger& ledger, BlockInStep<Tally>& block)
      : One(work.model, work.seed, pools, tally, ledger), launch_(launch), block_(block) {}

  __device__ static bool any(bool condition) { return AnyLane{}(condition); }
  __device__ static uint32_t count(bool condition) { return count_of(lanes_where(condition)); }

  template <class Step>
  __device__ __forceinline__ void together(bool takes_part, Step step) {
    if (takes_part) step(static_cast<One&>(*this));
    __syncwarp();
  }

  [[nodiscard]] __device__ uint32_t waiting(Pool pool) const { return pools_.size(pool); }

  __device__ void fill(Pool pool) {
    pools_.pop(pool, particle.action == Action::kNone,
               [&](const Waiting<Particle>& next, uint32_t its_slot, uint32_t copy) {
                 take_up(its_slot, copy, next.stream);
                 particle = next.particle;
               });
  }

  __device__ void park(Pool pool, bool leaves) {
    if (!leaves) return;
    if (!pools_.push(pool, {rng.position, particle}, One::slot, rng.copy)) One::report_overflow();
    particle.action = Action::kNone;
  }

  __device__ bool start_copies() {
    if (feed_.is_spent()) return false;
    uint32_t slot = 0;
    do {
      if (!take_slot(block_.next_to_open, slot)) return false;
    } while (block_.histories[slot] != 0);
    uint32_t offset = 0;
    if (!feed_.take_one(launch_, offset)) return false;
    __syncwarp();
    block_.histories[slot] = offset + 1;
    take_up(slot, lane_index(), 0);
    return true;
  }

  __device__ void turn_to(Pool pool) {
    pools_.serves_photons = pool == Pool::kPhotons;
    particle = {};  // So that nothing of the last one need stay in registers.
    if (pool == Pool::kPhotons) return;
    if (threadIdx.x == 0) block_.next_to_close = block_.has_idle_warp = 0;
    __syncthreads();
  }

  /// Once one warp waits for new histories, the others do not keep it waiting.
  [[nodiscard]] __device__ bool is_called_away() const {
    return any(static_cast<const volatile uint32_t&>(block_.has_idle_warp) != 0);
  }

  __device__ bool close_histories() {
    One::release_deposit();
    if (!feed_.is_spent()) block_.has_idle_warp = 1;
    __syncthreads();
    if (threadIdx.x == 0) {
      block_.next_to_open = 0;
      block_.pools.common_size = max(block_.pools.common_size, 0);
    }
    bool has_work = !feed_.is_spent();
    for (uint32_t slot = 0; take_slot(block_.next_to_close, slot);) {
      const uint32_t history = block_.histories[slot];
      if (block_.pools.of_slot[slot] != 0) {
        has_work = true;
      } else if (history != 0) {
        tally_.take_up({slot, 0});
        tally_.end_histories(lane_index() == 0, history - 1);
        __syncwarp();
        block_.histories[slot] = 0;
      }
    }
    return __syncthreads_or(static_cast<int>(has_work)) != 0;
  }

 private:
  /// Gives this warp the next slot of the block, unless all have been given.
  __device__ bool take_slot(uint32_t& next, uint32_t& slot) const {
    slot = value_in(0, lane_index() == 0 ? atomicAdd(&next, 1) : 0);
    return slot < launch_.space.logs_per_warp * warps_in_block();
  }

  __device__ void take_up(uint32_t slot, uint32_t copy, uint64_t stream) {
    One::release_deposit();
    tally_.take_up({slot, 0});
    One::slot = slot;
    rng = {rng.seed, launch_.first_history + (block_.histories[slot] - 1), stream, copy};
  }

  const Launch& launch_;
  BlockInStep<Tally>& block_;
  HistoryFeed feed_;
};

/// Runs histories of kCopies copies. Dynamic shared memory holds the warps' tables, and then the lanes'
/// ledgers.
template <class Mode, class Tally, int kWarps>
__global__ void __launch_bounds__(kWarps* kWarpSize, 1)
    transport_in_step(const __grid_constant__ Launch launch, const __grid_constant__ TransportWork work) {
  static_assert(kCopies == kWarpSize && kWarps <= kMostWarpsInStep);
  __shared__ BlockInStep<Tally> block;
  for (uint32_t word = threadIdx.x; word < sizeof block / 4; word += blockDim.x)
    reinterpret_cast<uint32_t*>(&block)[word] = 0;
  __syncthreads();
  Ledger& ledger =
      reinterpret_cast<Ledger*>(dynamic_shared() + warps_in_block() * launch.table_slots)[threadIdx.x] = {};
  BlockPools pools(work.stacks, block.pools);
  Tally tally(launch, block.tally);
  WarpGroup<Mode, Tally> group(launch, work, pools, tally, ledger, block);
  run_in_step(group);
  report_ledger(launch, ledger);
}

/// A row of the table of kernels.
template <class Mode, class Tally, int kMostWarps>
struct InStep {
  /// Larger tables spare few histories the longer way, and take their room from the cache.
  static constexpr uint32_t kMostTableSlots = 512;

  static TransportKernel kernel() {
    return {{.function = reinterpret_cast<const void*>(transport_in_step<Mode, Tally, kMostWarps>),
             .scoring = Tally::kScoring,
             .histories_per_warp = kMaxSlots,
             .blocks_per_processor = 1,
             .in_step = InStepNeeds{kMostWarps, Tally::kScoring == Scoring::kDose ? 0 : kMostTableSlots}},
            Mode::flags(),
            kFeaturesOf<Mode>};
  }
};

}  // namespace voxdose

#pragma once

#include "sim/backend/gpu/kernels.h"
#include "sim/backend/gpu/warp.cuh"
#include "sim/transport/pool_sizes.h"
#include "sim/transport/pooled_history.h"

namespace voxdose {

/// In lock step, particles wait in one of two pools, whatever their history. Each is a stack.
enum class Pool : uint8_t {
  kPhotons,  ///< Also emitters, and all particles outside the grid.
  kCharged,
};

/// The pools of one warp in lock step, and the records of its block's copies.
///
/// A warp keeps its photons, and the charged particles that it has begun. Those that photons make go to a
/// stack of the whole block, so that all its warps run out of them at the same time. That stack only grows
/// while the block serves photons, and only shrinks while it serves charged particles, so a counter is all
/// that guards it.
class BlockPools {
  using Entry = Waiting<Particle>;
  static constexpr uint32_t kOwnCapacity = kPhotonCapacity;
  static constexpr uint32_t kCommonCapacity = kChargedCapacity - kOwnCapacity;  ///< For each warp.

 public:
  /// It starts zeroed.
  struct Shared {
    int common_size;  ///< Warps that find too few take it below zero.
    array<array<uint32_t, 2>, kMostWarpsInStep> own_sizes;
    array<uint32_t, kMostSlotsInBlock> of_slot;  ///< How many waiting particles belong to each history.
  };

  bool serves_photons = true;

  __device__ BlockPools(const StackMemory& memory, Shared& block)
      : entries_(static_cast<Entry*>(memory.entries) +
                 std::size_t{blockIdx.x} * warps_in_block() * memory.stride),
        block_(block) {}

  /// Any of the lanes may call it. The upper bytes of the entry's action hold its copy and its slot.
  __device__ bool push(Pool pool, Entry waiting, uint32_t slot, uint32_t copy) {
    const bool is_common = pool == Pool::kCharged && serves_photons;
    uint32_t* const size = is_common ? reinterpret_cast<uint32_t*>(&block_.common_size) : &own_size(pool);
    const uint32_t index = atomicAdd(size, 1);
    if (index >= (is_common ? kCommonCapacity * warps_in_block() : kOwnCapacity)) [[unlikely]] {
      atomicSub(size, 1);
      return false;
    }
    atomicAdd(&block_.of_slot[slot], 1);
    waiting.particle.action = as<Action>(as<uint32_t>(waiting.particle.action) | copy << 8 | slot << 16);
    store_uncached(entries_ + (index + (is_common ? 0 : first_own(pool))), waiting);
    return true;
  }

  /// The same, for the pool that the particle's action asks for.
  __device__ bool push(const Entry& waiting, uint32_t slot, uint32_t copy) {
    const Action action = waiting.particle.action;
    const bool is_charged = phase_of(action) == Phase::kCharged || action == Action::kHardEvent ||
                            action == Action::kAnnihilateAtRest;
    return push(is_charged ? Pool::kCharged : Pool::kPhotons, waiting, slot, copy);
  }

  [[nodiscard]] __device__ Entry* record(uint32_t slot, uint32_t copy) const {
    return entries_ + ((kPhotonCapacity + kChargedCapacity) * warps_in_block() + slot * kCopies + copy);
  }

  // The whole warp calls the rest.

  /// While it serves photons: the warp's own, or its share of the block's charged particles.
  [[nodiscard]] __device__ uint32_t size(Pool pool) const {
    __syncwarp();
    if (pool == Pool::kPhotons) return own_size(pool);
    return value_in(0, static_cast<uint32_t>(static_cast<float>(block_.common_size) /
                                             static_cast<float>(warps_in_block())));
  }

  /// Calls `take(entry, slot, copy)` in those of the lanes that want an entry for which there is one.
  template <class Take>
  __device__ void pop(Pool pool, bool wants, Take take) {
    const uint32_t wanting = lanes_where(wants);
    const uint32_t rank = rank_among(wanting);
    __syncwarp();
    const uint32_t before = own_size(pool);
    __syncwarp();
    const uint32_t from_own = min(before, count_of(wanting));
    own_size(pool) = before - from_own;
    auto index = static_cast<int>(rank < from_own ? first_own(pool) + before - 1 - rank : UINT32_MAX);
    if (pool == Pool::kCharged && from_own < count_of(wanting)) {
      const int top = lane_index() == 0
                          ? atomicSub(&block_.common_size, static_cast<int>(count_of(wanting) - from_own))
                          : 0;
      const auto common = static_cast<int>(value_in(0, top) - 1 - (rank - from_own));
      if (rank >= from_own) index = common;
    }
    if (wants && index >= 0) {
      Entry waiting = load_uncached(entries_ + index);
      const auto tagged = as<uint32_t>(waiting.particle.action);
      waiting.particle.action = as<Action>(tagged & 0xFF);
      atomicSub(&block_.of_slot[tagged >> 16], 1);
      take(waiting, tagged >> 16, tagged >> 8 & 0xFF);
    }
    __syncwarp();
  }

 private:
  [[nodiscard]] __device__ uint32_t& own_size(Pool pool) const {
    return block_.own_sizes[threadIdx.x / kWarpSize][as<uint32_t>(pool)];
  }
  [[nodiscard]] __device__ static uint32_t first_own(Pool pool) {
    return kCommonCapacity * warps_in_block() +
           (threadIdx.x / kWarpSize * 2 + as<uint32_t>(pool)) * kOwnCapacity;
  }

  Entry* entries_;
  Shared& block_;
};

}  // namespace voxdose

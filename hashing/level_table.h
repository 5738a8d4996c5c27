#pragma once

#include "hashing/key_hash.h"

namespace voxdose {

/// One thread's table of the first amount for each key. Each key has a level, and levels mostly come in
/// rising order, as the voxels along a proton's track do.
///
/// A key on a new highest level cannot have been seen, so it takes that level's slot with no search, and the
/// slots never need clearing. The table refuses all other amounts, for the caller to keep elsewhere. A key
/// that it has refused never gets a slot.
struct LevelTable {
  /// A GPU's tables outgrow its caches, where a store costs the same for two slots as for one.
  struct alignas(16) SlotPair {
    KeyAmount even, odd;
  };

  SlotPair* pairs = nullptr;  ///< They need no initial value.
  uint32_t capacity = 0;      ///< In slots, and so even.
  uint32_t used = 0;
  int first_level = 0;
  KeyAmount last{};

  HOST_DEVICE void clear() { used = 0; }

  /// Stores the amount, or returns false if it refuses. Until the table is cleared, a key must always come
  /// with the same level.
  [[nodiscard]] HOST_DEVICE bool note(uint32_t key, int level, uint32_t amount) {
    if (used == 0) first_level = level;
    const auto slot = static_cast<uint32_t>(level - first_level);
    if (slot < used || slot >= capacity) return false;
    NO_UNROLL
    while (used < slot) append({});
    append({key, amount});
    return true;
  }

  /// Stores a slot that still waits for its partner.
  HOST_DEVICE void flush() const {
    if (used % 2 != 0) store_uncached(pairs + used / 2, SlotPair{last, {}});
  }

  /// After `flush`: the amount that it took for the key, or 0.
  [[nodiscard]] HOST_DEVICE uint32_t noted(uint32_t key, int level) const {
    const auto slot = static_cast<uint32_t>(level - first_level);
    if (slot >= used) return 0;
    const SlotPair pair = load_uncached(pairs + slot / 2);
    const KeyAmount held = slot % 2 == 0 ? pair.even : pair.odd;
    return held.key == key ? held.amount : 0;
  }

 private:
  HOST_DEVICE void append(KeyAmount next) {
    if (used % 2 != 0) store_uncached(pairs + used / 2, SlotPair{last, next});
    last = next;
    ++used;
  }
};

}  // namespace voxdose

#pragma once

// Histories with no physics, for testing and timing the tallies alone.

#include <cstdint>

#include "hashing/key_hash.h"
#include "sim/core/random.h"
#include "sim/tally/region_tables.h"
#include "sim/tally/sums.h"

namespace voxdose {

enum class Pattern : std::uint8_t {
  kRandom,     ///< Any of the history's `spread` neighbouring voxels.
  kColliding,  ///< The same, but only keys that hash to the first slots of every table.
  kTrack,      ///< Along z through a 180^3 grid, column by column. One deposit in eight goes three back.
};

struct Synthetic {
  Pattern pattern = Pattern::kRandom;
  uint32_t voxels = 0;
  uint32_t spread = 0;
  uint32_t min_deposits = 0;
  uint32_t max_deposits = 0;
  int amount_bits = 0;  ///< Amounts lie in [1, 2^bits).

  /// What a history draws once.
  struct Course {
    uint32_t origin, salt, deposits;
  };

  [[nodiscard]] HOST_DEVICE Course course(uint64_t history) const {
    const RandomWords words = Rng{.seed = 1, .history = history}.words();
    return {words.a % voxels, words.b, min_deposits + words.c % (max_deposits - min_deposits + 1)};
  }

  [[nodiscard]] HOST_DEVICE KeyAmount deposit(const Course& course, uint32_t step) const {
    uint32_t mixed = (course.salt + step) * 0x2C1B3C6D;
    mixed = (mixed ^ mixed >> 15) * 0x297A2D39;
    mixed ^= mixed >> 15;
    const uint32_t amount = mixed * 0x85EBCA6B >> (32 - amount_bits) | 1;
    if (pattern == Pattern::kTrack) {
      const uint32_t along = step % 8 == 7 ? step - 3 : step;
      const uint32_t column = course.origin % 2500 + along / 180;
      return {((course.salt % 90 + along) % 180 * 180 + 65 + column / 50) * 180 + 65 + column % 50, amount};
    }
    uint32_t voxel = (course.origin + mixed % spread) % voxels;
    while (pattern == Pattern::kColliding && hash_key(voxel, 64) != 0) voxel = (voxel + 1) % voxels;
    return {voxel, amount};
  }
};

enum class SyntheticTally : std::uint8_t {
  kDoseOnly,
  kLogged,
  kEager,
  kNaive,  ///< A table of 1024 slots in each thread's local memory, for at most 768 voxels a history.
};

struct SyntheticRun {
  Sums sums;
  double seconds = 0;
  std::uint64_t replayed = 0;
};

/// Runs histories 0 to count - 1 as `batches` equal launches, and times the last.
SyntheticRun run_synthetic_on_gpu(const Synthetic& work, SyntheticTally tally, std::uint32_t count,
                                  int threads, int batches, const RegionTables& regions);

}  // namespace voxdose

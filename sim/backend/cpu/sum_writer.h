#pragma once

#include <array>
#include <memory>

#include "hashing/key_hash.h"
#include "sim/tally/sums.h"

namespace voxdose {

/// One thread's buffer in front of the shared sums. The sums' cache lines are dealt among shards, each with a
/// lock, and a shard's entries are added all at once. Unlike atomic additions, their cache misses overlap.
class SumWriter {
 public:
  /// What is added to a voxel's second sum.
  enum class Second : uint8_t { kSquare, kGiven };

  /// All the writers of the same sums must be told the same number of threads.
  SumWriter(VoxelSums& sums, Second second, int threads = 1);

  /// For squares, `amount` is all that one history left in the voxel.
  void add(uint32_t voxel, uint64_t amount, uint32_t given = 0) {
    const uint32_t shard = hash_key(voxel / kVoxelsInLine, shards_);
    uint32_t& size = sizes_[shard];
    (*entries_)[shard][size++] = {voxel, given, amount};
    if (size >= kEnough) [[unlikely]]
      write_back(shard, size == kCapacity);
  }

  /// Starts to fetch the voxel's sums.
  void expect(uint32_t voxel) const { __builtin_prefetch(low_ + voxel, 0, 2); }

  void flush();

 private:
  static constexpr uint32_t kVoxelsInLine = 64 / sizeof(SumWords);
  static constexpr uint32_t kMostShards = 256;
  static constexpr uint32_t kEnough = 96;
  static constexpr uint32_t kCapacity = 132;

  struct Entry {
    uint32_t voxel;
    uint32_t given;
    uint64_t amount;
  };
  using Entries = std::array<std::array<Entry, kCapacity>, kMostShards>;

  /// Unless it `must`, it leaves a shard that another thread holds for later.
  void write_back(uint32_t shard, bool must);

  SumWords* low_;
  SumWords* high_;
  Second second_;
  uint32_t shards_;
  std::array<uint32_t, kMostShards> sizes_{};
  std::unique_ptr<Entries> entries_;
};

}  // namespace voxdose

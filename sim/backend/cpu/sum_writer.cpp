#include "sim/backend/cpu/sum_writer.h"

#include <algorithm>
#include <mutex>
#include <span>

namespace voxdose {
namespace {

struct alignas(64) ShardLock {
  std::mutex mutex;
};

/// Leaves the upper word alone if it can, so that its page of zeros costs no memory.
void add_wide(uint64_t& low, uint64_t& high, Uint128 amount) {
  const Uint128 sum = amount + low;
  low = static_cast<uint64_t>(sum);
  if (sum >> 64 != 0) [[unlikely]]
    high += static_cast<uint64_t>(sum >> 64);
}

}  // namespace

SumWriter::SumWriter(VoxelSums& sums, Second second, int threads)
    : low_(sums.low.data()),
      high_(sums.high.data()),
      second_(second),
      shards_(std::min<uint32_t>(2 * threads - 1, kMostShards)),
      entries_(std::make_unique_for_overwrite<Entries>()) {}

void SumWriter::flush() {
  for (const bool must : {false, true}) {
    for (uint32_t shard = 0; shard < shards_; ++shard) {
      if (sizes_[shard] != 0) write_back(shard, must);
    }
  }
}

void SumWriter::write_back(uint32_t shard, bool must) {
  static std::array<ShardLock, kMostShards> locks;
  const std::span entries = std::span((*entries_)[shard]).first(sizes_[shard]);
  SumWords* const low = low_;
  SumWords* const high = high_;
  for (const Entry& entry : entries) __builtin_prefetch(low + entry.voxel, 1);

  std::unique_lock lock(locks[shard].mutex, std::try_to_lock);
  if (!lock && !must) return;
  if (!lock) lock.lock();
  for (const auto [voxel, given, amount] : entries) {
    add_wide(low[voxel].sum, high[voxel].sum, amount);
    add_wide(low[voxel].square, high[voxel].square,
             second_ == Second::kSquare ? Uint128{amount} * amount : given);
  }
  sizes_[shard] = 0;
}

}  // namespace voxdose

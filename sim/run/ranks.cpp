#include "sim/run/ranks.h"

#include <algorithm>
#include <bit>

namespace voxdose {
namespace {

struct alignas(16) EntryWords {
  Uint128 lower, upper;
};

/// Every rank calls it. The others add zeros, so that the sum at the root is a copy.
void move_entries(Ranks& ranks, int sender, std::size_t count, ColumnSums& column) {
  std::vector<Uint128> words(2 * count);
  if (ranks.rank() == sender) {
    std::memcpy(words.data(), column.entries.data(), count * sizeof(MatrixEntry));
    column.entries = std::vector<MatrixEntry>();
  }
  ranks.add_to_root(words);
  if (!ranks.is_root()) return;
  std::vector<MatrixEntry> entries(count);
  for (std::size_t i = 0; i < count; ++i)
    entries[i] = std::bit_cast<MatrixEntry>(EntryWords{words[2 * i], words[2 * i + 1]});
  column.add(entries);
}

constexpr std::size_t kBlockVoxels = std::size_t{1} << 14;  // 512 kB, which stays in a core's cache.

/// Returns the totals on the root, and zeros elsewhere.
void move_to_root(Ranks& ranks, std::vector<Uint128>& values) {
  ranks.add_to_root(values);
  if (!ranks.is_root()) std::ranges::fill(values, 0);
}

/// Whether any rank but the root has scored in each block.
std::vector<std::uint8_t> blocks_to_send(Ranks& ranks, const VoxelSums& sums) {
  const std::size_t voxels = sums.low.size();
  std::vector<std::uint8_t> wanted((voxels + kBlockVoxels - 1) / kBlockVoxels);
  for (std::size_t block = 0; block < wanted.size() && !ranks.is_root(); ++block) {
    const std::size_t end = std::min(voxels, (block + 1) * kBlockVoxels);
    for (std::size_t voxel = block * kBlockVoxels; voxel < end && wanted[block] == 0; ++voxel)
      wanted[block] = sums.sum(voxel) != 0 ? 1 : 0;
  }
  std::vector<std::uint8_t> all(wanted.size() * static_cast<std::size_t>(ranks.count()));
  ranks.share_bytes(wanted.data(), all.data(), wanted.size());
  for (std::size_t i = 0; i < all.size(); ++i) wanted[i % wanted.size()] |= all[i];
  return wanted;
}

void pool_voxels(Ranks& ranks, VoxelSums& sums) {
  const std::vector<std::uint8_t> wanted = blocks_to_send(ranks, sums);
  std::vector<Uint128> values;
  for (std::size_t block = 0; block < wanted.size(); ++block) {
    if (wanted[block] == 0) continue;
    const std::size_t first = block * kBlockVoxels;
    const std::size_t count = std::min(kBlockVoxels, sums.low.size() - first);
    values.resize(2 * count);
    for (std::size_t i = 0; i < count; ++i) {
      values[2 * i] = sums.sum(first + i);
      values[2 * i + 1] = sums.square(first + i);
    }
    move_to_root(ranks, values);
    for (std::size_t i = 0; i < count; ++i) sums.set(first + i, values[2 * i], values[2 * i + 1]);
  }
}

void pool_totals(Ranks& ranks, Sums& sums) {
  std::vector<Uint128*> totals = {&sums.emitted, &sums.escaped};
  for (RegionSums& region : sums.regions) totals.insert(totals.end(), {&region.sum, &region.square});
  std::vector<Uint128> values(totals.size());
  for (std::size_t i = 0; i < totals.size(); ++i) values[i] = *totals[i];
  move_to_root(ranks, values);
  for (std::size_t i = 0; i < totals.size(); ++i) *totals[i] = values[i];
}

void pool_columns(Ranks& ranks, std::span<ColumnSums> columns) {
  if (columns.empty()) return;
  std::vector<Uint128> totals;
  std::vector<std::size_t> sizes;
  for (const ColumnSums& column : columns) {
    totals.insert(totals.end(), {column.histories, column.dropped});
    sizes.push_back(column.entries.size());
  }
  ranks.add_to_root(totals);
  std::vector<std::size_t> all_sizes(sizes.size() * ranks.count());
  ranks.share_bytes(sizes.data(), all_sizes.data(), sizes.size() * sizeof(std::size_t));

  for (std::size_t i = 0; i < columns.size(); ++i) {
    columns[i].histories = ranks.is_root() ? static_cast<std::uint64_t>(totals[2 * i]) : 0;
    columns[i].dropped = ranks.is_root() ? totals[2 * i + 1] : 0;
    for (int sender = 1; sender < ranks.count(); ++sender) {
      if (const std::size_t count = all_sizes[sender * columns.size() + i]; count != 0)
        move_entries(ranks, sender, count, columns[i]);
    }
  }
}

}  // namespace

void Ranks::together(const std::function<void()>& step) {
  std::exception_ptr failure;
  try {
    step();
  } catch (const std::exception&) {
    if (count() == 1) throw;
    failure = std::current_exception();
  }
  const std::vector<int> failed = share(failure ? 1 : 0);
  const auto first = static_cast<int>(std::ranges::find(failed, 1) - failed.begin());
  if (first != count()) throw FailedTogether(first, failure);
}

void Ranks::pool(Sums& sums) {
  pool_voxels(*this, sums);
  if (sums.has_let()) pool_voxels(*this, sums.let);
  pool_totals(*this, sums);
  pool_columns(*this, sums.columns);
}

}  // namespace voxdose

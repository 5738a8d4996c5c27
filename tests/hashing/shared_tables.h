#pragma once

// The same work on a HostTable and on a DeviceTable.

#include <span>
#include <string>
#include <vector>

#include "hashing/host_table.h"

namespace voxdose {

using Total = TableEntry<uint64_t>;

inline constexpr uint64_t kManyKeys = 10'000'000;

struct TableRun {
  uint64_t size = 0;
  uint64_t capacity = 0;
  std::vector<Lookup<uint64_t>> answers;  ///< To the queries.
  std::vector<Total> sorted;
  uint64_t size_after_taking = 0;
};

struct KeepOdd {
  bool only_odd;

  HOST_DEVICE bool operator()(const Total& entry, uint64_t /*slot*/) const {
    return !only_odd || entry.value % 2 == 1;
  }
};

/// Empty if there is a GPU to test on.
std::string why_no_gpu();

/// Copies `start` to the GPU, adds the amounts, answers the queries and takes the entries.
TableRun run_on_gpu(const HostTable<uint64_t>& start, std::span<const Total> amounts,
                    std::span<const uint64_t> queries, KeepOdd keep);

}  // namespace voxdose

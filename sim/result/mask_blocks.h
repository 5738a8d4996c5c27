#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "sim/core/parallel.h"
#include "sim/problem/problem.h"

namespace voxdose {

/// So many voxels of a region are worth a task, if each needs its dose.
inline constexpr std::size_t kVoxelsPerTask = 1 << 13;

/// Returns what `of_block(part, before)` gives for consecutive parts of a mask, on all threads. `before` is
/// the number of voxels in the earlier parts.
template <class OfBlock>
auto map_blocks(const Mask& mask, OfBlock of_block) {
  std::vector<Mask> parts;
  for (auto [first, count] : mask.runs()) {
    while (count > 0) {
      if (parts.empty() || parts.back().voxel_count() == kVoxelsPerTask) parts.emplace_back();
      const std::size_t taken = std::min<std::size_t>(count, kVoxelsPerTask - parts.back().voxel_count());
      parts.back().add(first, taken);
      first += taken;
      count -= taken;
    }
  }
  return map_tasks(parts.size(), [&](std::size_t i) { return of_block(parts[i], i * kVoxelsPerTask); });
}

}  // namespace voxdose

#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "sim/tally/moments.h"

namespace voxdose {

/// One column of an influence matrix, as integers. Those of separate runs add exactly.
struct ColumnSums {
  uint64_t histories = 0;
  __uint128_t dropped = 0;           ///< The quanta of the entries that a threshold has removed.
  std::vector<MatrixEntry> entries;  ///< In order of key.

  /// Adds entries, which must be sorted by key.
  void add(std::span<const MatrixEntry> more);
  /// The entries of the voxels, and those of the regions.
  [[nodiscard]] std::span<const MatrixEntry> voxel_entries(std::size_t voxels) const;
  [[nodiscard]] std::span<const MatrixEntry> region_entries(std::size_t voxels) const;

  friend bool operator==(const ColumnSums&, const ColumnSums&) = default;
};

/// Adds entries, which must be sorted by key, to their columns.
void add_entries(std::span<ColumnSums> columns, std::span<const MatrixEntry> entries);

std::size_t count_entries(std::span<const ColumnSums> columns);

}  // namespace voxdose

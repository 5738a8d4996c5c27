#pragma once

#include <cstdint>
#include <span>

#include "sim/influence/column_sums.h"

namespace voxdose {

/// How a matrix with no threshold will grow, judged by its columns so far.
struct EntryForecast {
  /// For columns of so many rows, once the run has so many histories in all.
  EntryForecast(std::span<const ColumnSums> columns, std::uint64_t rows, double histories);

  double likely = 0;            ///< From far ahead this is mostly too low.
  double least = 0;             ///< With a margin that widens with the distance.
  double most_per_history = 0;  ///< Each further history adds fewer than those before it.
};

}  // namespace voxdose

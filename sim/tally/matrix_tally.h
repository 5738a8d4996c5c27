#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>

#include "sim/tally/column_sums.h"
#include "sim/tally/threshold.h"

namespace voxdose {

/// Thrown when a matrix outgrows RunOptions::max_matrix_entries, or is forecast to.
class MatrixTooLarge : public std::runtime_error {
 public:
  explicit MatrixTooLarge(double entry_count)
      : std::runtime_error("the influence matrix is too large"), entries(entry_count) {}

  double entries;
};

/// Thrown if a run is interrupted and its matrix has a threshold.
class MatrixInterrupted : public std::runtime_error {
 public:
  MatrixInterrupted()
      : std::runtime_error(
            "the run was interrupted, and a matrix with a threshold can be saved only whole.") {}
};

/// A back end's part in an influence matrix. Its table of (column, row) sums moves into the columns of the
/// back end's Sums when these are fetched, when a group ends, and when it can grow no more.
class MatrixTally {
 public:
  MatrixTally() = default;
  MatrixTally(const MatrixTally&) = delete;
  MatrixTally& operator=(const MatrixTally&) = delete;
  virtual ~MatrixTally() = default;

  /// The most entries that the table may come to hold.
  [[nodiscard]] virtual std::uint64_t room() const = 0;
  /// The number of entries that have moved from the table to the columns.
  [[nodiscard]] virtual std::uint64_t stored_entries() const = 0;

  /// From now on, the back end runs only the histories that draw these columns. At first it runs all. The
  /// table must be empty.
  virtual void begin_group(ColumnRange columns, std::uint64_t expected_entries) = 0;
  /// Cuts the group's columns at the threshold, which makes them final. Returns how many entries they had.
  virtual std::uint64_t end_group() = 0;

  /// Empties the table into the columns, with no cut.
  virtual void drain() = 0;
  /// The columns are complete only after `drain`.
  [[nodiscard]] virtual std::span<const ColumnSums> columns() const = 0;
  /// For when the table has refused amounts: grows it, or else drains it.
  virtual void make_room() = 0;
};

}  // namespace voxdose

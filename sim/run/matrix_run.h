#pragma once

#include <cstdint>
#include <span>

#include "sim/backend/backend.h"
#include "sim/run/ranks.h"
#include "sim/run/settings.h"
#include "sim/tally/columns.h"
#include "sim/tally/matrix_tally.h"

namespace voxdose {

// What a run with an influence matrix needs beyond the batch loop.

/// Runs all columns of a matrix with a threshold. A column can be cut only once all its histories are in, so
/// this goes through the histories once for each group of columns, and runs those that drew the group. The
/// ranks divide the columns. Throws MatrixInterrupted, or MatrixTooLarge on the rank that finds it so.
void run_by_columns(Backend& backend, const Columns& columns, const RunOptions& options, Ranks& ranks,
                    const RunHooks& hooks);

/// How a matrix with no threshold will grow, judged by its columns so far.
struct EntryForecast {
  /// For columns of so many rows, once the run has so many histories in all.
  EntryForecast(std::span<const ColumnSums> columns, std::uint64_t rows, double histories);

  double likely = 0;            ///< From far ahead this is mostly too low.
  double least = 0;             ///< With a margin that widens with the distance.
  double most_per_history = 0;  ///< Each further history adds fewer than those before it.
};

/// Refuses a matrix without a threshold as soon as its growth shows that it will not fit.
class MatrixWatch {
 public:
  /// `foreseen` is a low estimate of the histories that the run will reach. Throws MatrixTooLarge.
  void check(MatrixTally& matrix, const Columns& columns, std::uint64_t max_entries, std::uint64_t histories,
             double foreseen);

 private:
  std::uint64_t last_histories_ = 0;  ///< The count at the last forecast.
  double most_per_history_ = 0;
};

/// Bounds a matrix by the memory and the disk.
class MatrixBudget {
 public:
  /// `spare_bytes` is the host's memory that the rest of the run leaves. Sets the options' limits.
  MatrixBudget(const Problem& problem, std::size_t spare_bytes, std::size_t disk_bytes, RunOptions& options);

  /// Throws the FieldError that says what to do.
  [[noreturn]] void refuse(const MatrixTooLarge& error) const;

 private:
  bool has_threshold_;
  std::size_t memory_bytes_;
  std::size_t disk_bytes_;
};

}  // namespace voxdose

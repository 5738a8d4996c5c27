#pragma once

#include <vector>

#include "sim/simulation.h"

namespace voxdose {

class Model;

/// How a matrix grows with its histories, before any threshold.
class EntryForecast {
 public:
  /// Runs the first histories of a few columns on the CPU: no more than the options have, which is at
  /// least 1.
  EntryForecast(const Model& model, const RunOptions& options);

  [[nodiscard]] double entries_after(double histories) const;

 private:
  struct Sample {
    double draws;  ///< The histories of all columns that it looked through.
    double share;  ///< Of those, the column's own.
    double entries;
    double exponent;  ///< Of the entries against the histories, at the end.
  };

  static Sample sample_column(const Model& model, const RunOptions& options, std::uint32_t number);

  double rows_;
  std::vector<Sample> samples_;
};

/// Whether the model has a matrix with no threshold, which would pass the options' limit if it were full.
bool may_outgrow_limit(const Model& model, const RunOptions& options);

}  // namespace voxdose

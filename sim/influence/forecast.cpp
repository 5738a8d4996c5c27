#include "sim/influence/forecast.h"

#include <algorithm>
#include <cmath>

namespace voxdose {

EntryForecast::EntryForecast(std::span<const ColumnSums> columns, std::uint64_t rows, double histories) {
  const auto is_of_one_history = [](const MatrixEntry& entry) {
    return entry.value == Moments::of(entry.value.sum);
  };
  double so_far = 0;
  double singles = 0;
  for (const ColumnSums& column : columns) {
    so_far += static_cast<double>(column.histories);
    singles += static_cast<double>(std::ranges::count_if(column.entries, is_of_one_history));
  }
  const auto entries = static_cast<double>(count_entries(columns));
  constexpr double kUnseen = 100;  // Where hits are rare, the first histories may have had none.
  most_per_history = (entries + kUnseen) / std::max(so_far, 1.0);
  if (entries == 0) return;

  // By Good and Turing's rule, the share of single hits is the power of the histories by which the entries
  // now grow. It falls with each doubling.
  constexpr double kSlowing = 0.93;
  const double doublings = std::log2(histories / so_far);
  const double growth =
      std::exp2(singles / entries * kSlowing * (1 - std::pow(kSlowing, doublings)) / (1 - kSlowing));
  for (const ColumnSums& column : columns)
    likely += std::min(growth * static_cast<double>(column.entries.size()), static_cast<double>(rows));

  constexpr double kMarginPerDoubling = 1.1;
  constexpr double kWidestMargin = 1.5;
  least = likely / std::min(std::pow(kMarginPerDoubling, doublings), kWidestMargin);
}

}  // namespace voxdose

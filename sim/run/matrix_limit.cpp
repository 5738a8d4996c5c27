// Refuses a run whose matrix will not fit, as soon as its growth and the stop rules show that.

#include <algorithm>

#include "sim/backend.h"
#include "sim/influence/columns.h"
#include "sim/influence/forecast.h"
#include "sim/influence/matrix_tally.h"
#include "sim/run/run.h"
#include "sim/transport/model.h"

namespace voxdose {

/// The count that the run will reach, on the low side.
double Run::foreseen_histories(const StopRules& rules, std::uint64_t end) const {
  auto foreseen = static_cast<double>(end);
  if (rules.target)
    foreseen = std::min(foreseen, state_.precision ? surely_needed(*rules.target, *state_.precision) : 0);
  if (rules.max_seconds) {
    constexpr double kLeastPace = 0.5;  // A table slows down as it grows.
    const double rate = static_cast<double>(next_history_ - options_.first_history) / state_.elapsed_seconds;
    const double more = kLeastPace * rate * (*rules.max_seconds - state_.elapsed_seconds);
    foreseen = std::min(foreseen, static_cast<double>(state_.histories) + more);
  }
  return foreseen;
}

/// The root's own histories are a fair sample, so it needs no word with the other ranks.
void Run::require_matrix_to_fit(const StopRules& rules, std::uint64_t end) {
  MatrixTally* matrix = backend_->matrix();
  if (!ranks_->is_root() || matrix == nullptr || state_.histories / 2 < last_forecast_.histories) return;
  const Columns& columns = *model_->columns();
  if (columns.count() * columns.row_count() <= options_.max_matrix_entries) return;
  const double foreseen = foreseen_histories(rules, end);
  if (foreseen <= static_cast<double>(state_.histories)) return;
  // Emptying the table takes time, which is spared once the matrix is sure to fit.
  const auto limit = static_cast<double>(options_.max_matrix_entries);
  if (last_forecast_.histories > 0 && foreseen * last_forecast_.most_per_history <= limit) return;

  matrix->drain();
  const EntryForecast forecast(matrix->columns(), columns.row_count(), foreseen);
  if (forecast.least > limit) throw MatrixTooLarge(forecast.likely);
  last_forecast_ = {.histories = state_.histories, .most_per_history = forecast.most_per_history};
}

}  // namespace voxdose

// Refuses a run whose matrix will not fit, as soon as the stop rules show how far it will go.

#include <algorithm>

#include "sim/influence/matrix_tally.h"
#include "sim/run/run.h"

namespace voxdose {

void Run::require_matrix_to_fit(const StopRules& rules) {
  const std::uint64_t done = next_history_ - options_.first_history;
  if (!ranks_->is_root() || done == options_.histories || !may_outgrow_limit(*model_, options_)) return;
  const std::uint64_t end = state_.histories + (options_.histories - done);
  if (!forecast_) {
    RunOptions whole = options_;
    whole.histories = end;
    forecast_.emplace(*model_, whole);
  }

  const auto so_far = static_cast<double>(state_.histories);
  auto foreseen = static_cast<double>(end);
  if (rules.target)
    foreseen = std::min(foreseen, state_.precision ? surely_needed(*rules.target, *state_.precision) : 0);
  if (rules.max_seconds) {
    constexpr double kLeastPace = 0.5;  // A table slows down as it grows.
    const double more =
        done == 0 ? 0 : static_cast<double>(done) * (*rules.max_seconds / state_.elapsed_seconds - 1);
    foreseen = std::min(foreseen, so_far + kLeastPace * more);
  }
  // Once a run is half done, it is not ended on a guess.
  if (foreseen <= (done == 0 ? so_far : 2 * so_far)) return;
  const double entries = forecast_->entries_after(foreseen);
  if (entries > static_cast<double>(options_.max_matrix_entries)) throw MatrixTooLarge(entries);
}

}  // namespace voxdose

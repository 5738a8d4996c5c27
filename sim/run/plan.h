#pragma once

#include <cstdint>
#include <optional>

#include "sim/problem/problem.h"
#include "sim/result/run_record.h"
#include "sim/run/settings.h"
#include "sim/tally/precision.h"

namespace voxdose {

// Which histories a run covers, and when it stops.

struct Target {
  double uncertainty = 0;             ///< Relative.
  std::optional<std::size_t> region;  ///< Without one, the voxels above half of the peak are judged.
};

/// What ends a run, beside the last of its histories.
struct StopRules {
  std::optional<Target> target;
  std::optional<double> max_seconds;  ///< From the first history on, checks and checkpoints included.
  bool has_ceiling = true;            ///< False if the number of histories only stands for "no limit".
};

/// The target and the time limit. Throws FieldError if the settings are out of range or do not fit the
/// problem, whose voxels need not exist yet.
StopRules stop_rules(const Problem& problem, const RunSettings& settings, bool resumes = false);

/// The histories that are left to run.
struct HistoryPlan {
  HistoryRange range;
  std::uint64_t next_test = 0;  ///< See Run::continue_from.
  bool has_ceiling = true;
  bool ends_with_phase_space = false;
};

/// Throws InputError.
HistoryPlan plan_histories(const Problem& problem, const RunSettings& settings,
                           const RunContext& context = {});

// A target is tested only at history counts of the form (4, 5, 6 or 7) x 2^k, so a run stops at most 11%
// under it. Counts that the last test shows to be far too low are passed over. Only the sums decide which.

std::uint64_t first_test(const Target& target, std::size_t grid_voxels);
/// Returns the count at which to test again, after a test in which the target was not met.
std::uint64_t next_test(const Target& target, const Precision& last);

/// Forecasts the histories that the target needs, by the law of 1/sqrt(N). Nothing if nothing has scored.
std::optional<double> histories_needed(const Target& target, const Precision& precision);
/// Returns a safe lower bound on that forecast, or 0 if nothing has scored.
double surely_needed(const Target& target, const Precision& precision);

}  // namespace voxdose

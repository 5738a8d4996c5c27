#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "sim/run/precision.h"

namespace voxdose {

struct Target {
  double uncertainty = 0;             ///< Relative.
  std::optional<std::size_t> region;  ///< Else the voxels above half of the peak.
};

/// What ends a run, beside the last of its histories.
struct StopRules {
  std::optional<Target> target;
  std::optional<double> max_seconds;  ///< From the first history on, checks and checkpoints included.
  bool has_ceiling = true;            ///< False if the number of histories only stands for "no limit".
};

enum class StopReason : std::uint8_t {
  kCheckpoint,  ///< It had not stopped.
  kHistories,
  kTarget,
  kMaxSeconds,
  kInterrupted,
  kPhaseSpaceEnd,
  kNoDose,  ///< Nothing scored where the target is judged, and nothing else would have ended the run.
  kMerged,
};

/// As the result file has it.
std::string_view name_of(StopReason reason);
std::optional<StopReason> stop_reason_named(std::string_view name);

// A target is tested only at history counts of the form (4, 5, 6 or 7) x 2^k, so a run stops at most 11%
// under it. Counts that the last test shows to be far too low are passed over. Only the sums decide which.

std::uint64_t first_test(const Target& target, std::size_t grid_voxels);
/// After a test that failed.
std::uint64_t next_test(const Target& target, const Precision& last);

/// By the law of 1/sqrt(N), if anything has scored.
std::optional<double> histories_needed(const Target& target, const Precision& precision);
/// Fewer than that by a safe margin, or 0 if nothing has scored.
double surely_needed(const Target& target, const Precision& precision);

}  // namespace voxdose

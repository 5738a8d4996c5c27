#include "sim/run/stop_rules.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

namespace voxdose {
namespace {

constexpr std::array<std::string_view, 8> kReasonNames = {"checkpoint",  "histories",   "target_uncertainty",
                                                          "max_seconds", "interrupted", "phase_space_end",
                                                          "no_dose",     "merged"};

/// With fewer, a variance says little.
constexpr std::uint64_t kLeastTested = 1024;

/// The least count of the tested form that is at least `histories`.
std::uint64_t round_up_to_test(std::uint64_t histories) {
  histories = std::max(histories, kLeastTested);
  const std::uint64_t step = std::bit_floor(histories) / 4;
  const std::uint64_t rounded = ((histories - 1) / step + 1) * step;
  return rounded == 0 ? std::numeric_limits<std::uint64_t>::max() : rounded;
}

}  // namespace

std::string_view name_of(StopReason reason) { return kReasonNames.at(static_cast<std::size_t>(reason)); }

std::optional<StopReason> stop_reason_named(std::string_view name) {
  const auto* const found = std::ranges::find(kReasonNames, name);
  if (found == kReasonNames.end()) return std::nullopt;
  return static_cast<StopReason>(found - kReasonNames.begin());
}

std::uint64_t first_test(const Target& target, std::size_t grid_voxels) {
  // Fewer histories than this would take less time than a pass over the voxels.
  return round_up_to_test(target.region ? 0 : grid_voxels / 256);
}

std::uint64_t next_test(const Target& target, const Precision& last) {
  const auto done = static_cast<double>(last.histories);
  double aim = 4 * done;
  if (const auto needed = histories_needed(target, last)) {
    // The further off, the less a forecast is trusted. Each falls short, so as not to pass over a count that
    // would do: a run that was extended to its target then ends where an unbroken one does.
    aim = *needed > 4 * done ? std::min(*needed / 2, 16 * done) : 0.8 * *needed;
  }
  return round_up_to_test(std::max(static_cast<std::uint64_t>(std::min(aim, 0x1p63)), last.histories + 1));
}

std::optional<double> histories_needed(const Target& target, const Precision& precision) {
  if (!precision.relative) return std::nullopt;
  const double ratio = *precision.relative / target.uncertainty;
  return static_cast<double>(precision.histories) * ratio * ratio;
}

double surely_needed(const Target& target, const Precision& precision) {
  // The uncertainty is one over the root of the hits, and that root may be 2 higher than it seems.
  const double margin = 1 + 2 * precision.relative.value_or(0);
  return histories_needed(target, precision).value_or(0) / (margin * margin);
}

}  // namespace voxdose

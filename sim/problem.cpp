#include "sim/problem.h"

#include <algorithm>

#include "sim/source/phase_space.h"
#include "sim/source/spectrum.h"

namespace voxdose {

bool has_protons(const Problem& problem) {
  return !problem.sources.empty() && emits_protons(problem.sources[0]);
}

std::optional<std::uint64_t> history_limit(std::span<const Source> sources) {
  std::optional<std::uint64_t> limit;
  for (const Source& source : sources) {
    if (!source.phase_space) continue;
    const std::uint64_t primaries = source.phase_space->summary().primaries;
    limit = std::min(limit.value_or(primaries), primaries);
  }
  return limit;
}

}  // namespace voxdose

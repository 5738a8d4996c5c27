#include "sim/problem/problem.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "sim/core/input_error.h"
#include "sim/core/text.h"

namespace voxdose {

double mass_g(const Mask& mask, const Phantom& phantom) {
  double density_sum = 0;
  mask.for_each_voxel([&](std::size_t voxel) { density_sum += phantom.density_g_cm3[voxel]; });
  return density_sum * phantom.grid.voxel_volume_cm3();
}

std::size_t find_region(std::string_view name, std::span<const std::string> names, const std::string& field) {
  if (names.empty()) throw FieldError(field, R"(there are no regions. Add "regions" to the configuration.)");
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<std::size_t>(found - names.begin());
  const auto nearest = nearest_word(name, std::vector<std::string_view>(names.begin(), names.end()));
  throw FieldError(field, "there is no region {}.{} There are: {}.", in_quotes(name),
                   nearest ? fmt::format(" Did you mean {}?", in_quotes(*nearest)) : "",
                   fmt::join(names, ", "));
}

bool has_protons(const Problem& problem) {
  return !problem.sources.empty() && problem.sources[0].emits(ParticleType::kProton);
}

std::optional<std::uint64_t> history_limit(const Problem& problem) {
  std::optional<std::uint64_t> limit;
  for (const Source& source : problem.sources) {
    if (!source.phase_space()) continue;
    const std::uint64_t primaries = source.phase_space()->summary().primaries;
    limit = std::min(limit.value_or(primaries), primaries);
  }
  return limit;
}

}  // namespace voxdose

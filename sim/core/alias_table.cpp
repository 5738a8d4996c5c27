#include "sim/core/alias_table.h"

#include <cmath>
#include <numeric>

namespace voxdose {

// Vose's method: each column that is less than full is topped up from one that is more than full.
std::vector<AliasColumn> make_alias_table(std::span<const double> weights) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  std::vector<AliasColumn> columns;
  std::vector<double> fill;
  std::vector<uint32_t> light;
  std::vector<uint32_t> heavy;
  columns.reserve(weights.size());
  fill.reserve(weights.size());
  for (uint32_t index = 0; index < weights.size(); ++index) {
    columns.push_back({0, index});
    fill.push_back(weights[index] / total * static_cast<double>(weights.size()));
    (fill.back() < 1 ? light : heavy).push_back(index);
  }
  while (!light.empty() && !heavy.empty()) {
    const uint32_t taker = light.back();
    const uint32_t giver = heavy.back();
    light.pop_back();
    columns[taker] = {static_cast<uint32_t>(std::ldexp(fill[taker], 32)), giver};
    fill[giver] = (fill[giver] - 1) + fill[taker];
    if (fill[giver] < 1) {
      heavy.pop_back();
      light.push_back(giver);
    }
  }
  return columns;
}

}  // namespace voxdose

#include "sim/tally/precision.h"

#include <algorithm>
#include <cmath>

namespace voxdose {

float least_judged_density(std::span<const float> density_g_cm3) {
  // A share of water's density, so air is out and lung is in, however much of either there is and beside any
  // metal. In a phantom that has nothing as dense as water, it is a share of the densest voxel's.
  constexpr float kNearEmptyShare = 0.02F;
  float densest = 0;
  for (const float density : density_g_cm3) {
    if (density >= 1) return kNearEmptyShare;
    densest = std::max(densest, density);
  }
  return kNearEmptyShare * densest;
}

Precision voxel_precision(const std::function<PrecisionTotals(const PrecisionQuery&)>& scan,
                          std::uint64_t histories, float least_density_g_cm3) {
  Precision precision{.histories = histories, .relative = std::nullopt};
  const auto count = static_cast<double>(histories);
  PrecisionQuery query{1 / count, least_density_g_cm3, 0};
  query.least_dose = scan(query).peak() / 2;
  if (query.least_dose == 0 || histories < 2) return precision;

  const PrecisionTotals totals = scan(query);
  const double variances = std::ldexp(static_cast<double>(totals.variance_high), PrecisionTotals::kLimbBits) +
                           static_cast<double>(totals.variance_low);
  precision.voxels = totals.voxels;
  precision.relative =
      std::sqrt(variances * 0x1p-62 / static_cast<double>(totals.voxels) * count / (count - 1));
  precision.energy_share =
      totals.all_energy > 0 ? static_cast<double>(totals.energy) / static_cast<double>(totals.all_energy) : 1;
  return precision;
}

Precision region_precision(const RegionSums& sums, std::uint64_t histories) {
  Precision precision{.histories = histories, .relative = std::nullopt};
  if (sums.sum == 0 || histories < 2) return precision;
  Sums units;
  units.quantum_mev = 1;
  units.histories = histories;
  precision.relative = units.standard_error_mev(sums.sum, sums.square) / units.mev_per_history(sums.sum);
  return precision;
}

bool rests_on_few_voxels(const Precision& precision, std::size_t grid_voxels) {
  // An implant has a few such voxels for each seed, but they hold little of the energy.
  constexpr std::size_t kFewVoxels = 100;
  constexpr double kLittleEnergy = 0.05;
  const bool is_speck = precision.voxels > 0 && 100 * precision.voxels < grid_voxels;
  return is_speck && (precision.voxels < kFewVoxels || precision.energy_share < kLittleEnergy);
}

}  // namespace voxdose

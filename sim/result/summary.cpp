#include "sim/result/summary.h"

#include <algorithm>
#include <cmath>

#include "sim/core/parallel.h"
#include "sim/result/mask_blocks.h"
#include "sim/tally/precision.h"
#include "sim/tally/precision_scan.h"

namespace voxdose {
namespace {

/// By chance, none of a million voxels is this many standard errors high.
constexpr double kThinSigmas = 5;

/// See find_maximum.
struct Hottest {
  std::optional<std::size_t> voxel;
  double dose = 0;

  void add(std::size_t at, double own, const VoxelDoses& doses) {
    if (own > dose && doses.matter.is_thin(at))
      own = doses.uncertainty ? own - kThinSigmas * doses.uncertainty(at) : 0;
    if (own > dose) *this = {at, own};
  }
  void operator+=(const Hottest& other) {
    if (other.dose > dose) *this = other;
  }
};

std::optional<std::size_t> maximum_of_grid(const DoseGrid& grid, std::span<const float> density_g_cm3) {
  const VoxelDoses doses = voxel_doses(grid, density_g_cm3);
  const auto add = [&](Hottest& hottest, std::size_t voxel) { hottest.add(voxel, grid.dose[voxel], doses); };
  return add_up<Hottest>(grid.dose.size(), add).voxel;
}

struct VoxelTotals {
  std::size_t count = 0;
  double squares = 0;
  PeakFinder peaks;

  void operator+=(const VoxelTotals& other) {
    count += other.count;
    squares += other.squares;
    peaks.add(other.peaks);
  }
};

}  // namespace

void PeakFinder::add(const Estimate& estimate) {
  if (estimate.dose > highest_.dose) highest_ = estimate;
  if (const double bound = estimate.dose - kPeakSigmas * estimate.uncertainty; bound > lower_bound_) {
    lower_bound_ = bound;
    surest_ = estimate;
  }
}

void PeakFinder::add(const PeakFinder& other) {
  add(other.highest_);
  add(other.surest_);
}

Matter::Matter(std::span<const float> density_g_cm3)
    : density_g_cm3_(density_g_cm3), least_density_g_cm3_(least_judged_density(density_g_cm3)) {}

void MaterialSums::operator+=(const MaterialSums& other) {
  for (std::size_t i = 0; i < voxels.size(); ++i) {
    voxels[i] += other.voxels[i];
    densities[i] += other.densities[i];
    squared_densities[i] += other.squared_densities[i];
  }
}

MaterialSums sum_by_material(std::span<const std::uint8_t> material, std::span<const float> density_g_cm3) {
  return add_up<MaterialSums>(material.size(), [=](MaterialSums& sums, std::size_t voxel) {
    const double density = density_g_cm3[voxel];
    ++sums.voxels[material[voxel]];
    sums.densities[material[voxel]] += density;
    sums.squared_densities[material[voxel]] += density * density;
  });
}

VoxelDoses voxel_doses(const DoseGrid& grid, std::span<const float> density_g_cm3) {
  VoxelDoses doses{
      [&grid](std::size_t voxel) { return grid.dose[voxel]; }, {}, Matter(density_g_cm3), grid.known};
  if (!grid.uncertainty.empty())
    doses.uncertainty = [&grid](std::size_t voxel) { return grid.uncertainty[voxel]; };
  return doses;
}

std::optional<std::size_t> find_maximum(const Mask& mask, const VoxelDoses& doses) {
  const auto search = [&](const Mask& part, std::size_t /*before*/) {
    Hottest hottest;
    part.for_each_voxel([&](std::size_t voxel) { hottest.add(voxel, doses.dose(voxel), doses); });
    return hottest;
  };
  return sum_of_all(map_blocks(mask, search)).voxel;
}

std::size_t remove_noise_in_air(DoseGrid& grid, std::span<const float> density_g_cm3) {
  const auto hottest = maximum_of_grid(grid, density_g_cm3);
  if (!hottest) return 0;
  const double maximum = grid.dose[*hottest];
  std::size_t count = 0;
  for (std::size_t voxel = 0; voxel < grid.dose.size(); ++voxel) {
    if (grid.dose[voxel] <= maximum) continue;
    ++count;
    grid.dose[voxel] = std::min(median_around(grid.axes, grid.dose, voxel), maximum);
    if (!grid.uncertainty.empty())
      grid.uncertainty[voxel] = median_around(grid.axes, grid.uncertainty, voxel);
  }
  return count;
}

DoseSummary summarise(const DoseGrid& grid, std::span<const float> density_g_cm3) {
  const double least_density = least_judged_density(density_g_cm3);
  const auto scored = add_up<VoxelTotals>(grid.dose.size(), [&](VoxelTotals& totals, std::size_t voxel) {
    if (grid.dose[voxel] > 0) ++totals.count;
    if (density_g_cm3[voxel] >= least_density) totals.peaks.add(grid.at(voxel));
  });
  const double peak = scored.peaks.peak().dose;
  const auto high = add_up<VoxelTotals>(grid.dose.size(), [&](VoxelTotals& totals, std::size_t voxel) {
    const auto [dose, uncertainty] = grid.at(voxel);
    if (dose <= peak / 2 || density_g_cm3[voxel] < least_density) return;
    ++totals.count;
    totals.squares += (uncertainty / dose) * (uncertainty / dose);
  });
  DoseSummary summary{
      maximum_of_grid(grid, density_g_cm3), scored.count, peak, least_density, high.count, {}};
  if (high.count > 0 && !grid.uncertainty.empty())
    summary.relative_uncertainty = std::sqrt(high.squares / static_cast<double>(high.count));
  return summary;
}

}  // namespace voxdose

#include "sim/result/summary.h"

#include <algorithm>
#include <cmath>

#include "sim/tally/precision.h"
#include "sim/tally/precision_scan.h"

namespace voxdose {
namespace {

/// By chance, none of a million voxels is this many standard errors high.
constexpr double kThinSigmas = 5;

std::optional<std::size_t> maximum_of_grid(const DoseGrid& grid, std::span<const float> density_g_cm3) {
  Mask all;
  all.add(0, grid.dose.size());
  return find_maximum(all, voxel_doses(grid, density_g_cm3));
}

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

VoxelDoses voxel_doses(const DoseGrid& grid, std::span<const float> density_g_cm3) {
  VoxelDoses doses{
      [&grid](std::size_t voxel) { return grid.dose[voxel]; }, {}, Matter(density_g_cm3), grid.known};
  if (!grid.uncertainty.empty())
    doses.uncertainty = [&grid](std::size_t voxel) { return grid.uncertainty[voxel]; };
  return doses;
}

std::optional<std::size_t> find_maximum(const Mask& mask, const VoxelDoses& doses) {
  std::optional<std::size_t> hottest;
  double highest = 0;
  mask.for_each_voxel([&](std::size_t voxel) {
    double dose = doses.dose(voxel);
    if (dose > highest && doses.matter.is_thin(voxel))
      dose = doses.uncertainty ? dose - kThinSigmas * doses.uncertainty(voxel) : 0;
    if (dose <= highest) return;
    highest = dose;
    hottest = voxel;
  });
  return hottest;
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
  DoseSummary summary;
  PeakFinder finder;
  for (std::size_t voxel = 0; voxel < grid.dose.size(); ++voxel) {
    if (grid.dose[voxel] > 0) ++summary.scored_voxels;
    if (density_g_cm3[voxel] >= least_density) finder.add(grid.at(voxel));
  }

  summary.maximum_voxel = maximum_of_grid(grid, density_g_cm3);
  summary.peak = finder.peak().dose;
  summary.least_density_g_cm3 = least_density;

  const double half_peak = finder.peak().dose / 2;
  double squares = 0;
  for (std::size_t voxel = 0; voxel < grid.dose.size(); ++voxel) {
    const auto [dose, uncertainty] = grid.at(voxel);
    if (dose <= half_peak || density_g_cm3[voxel] < least_density) continue;
    ++summary.high_dose_voxels;
    squares += (uncertainty / dose) * (uncertainty / dose);
  }
  if (summary.high_dose_voxels > 0 && !grid.uncertainty.empty()) {
    summary.relative_uncertainty = std::sqrt(squares / static_cast<double>(summary.high_dose_voxels));
  }
  return summary;
}

}  // namespace voxdose

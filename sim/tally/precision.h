#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "sim/tally/precision_scan.h"
#include "sim/tally/sums.h"

namespace voxdose {

/// The uncertainty that a run had reached after some histories.
struct Precision {
  std::uint64_t histories = 0;
  std::optional<double> relative;  ///< None if nothing has scored.
  std::size_t voxels = 0;          ///< The number of voxels that it was judged on; 0 for a region.
  double energy_share = 0;         ///< Those voxels' share of all the energy deposited.
};

/// Returns the density below which voxels, such as the air about a patient, do not count in the uncertainty.
float least_judged_density(std::span<const float> density_g_cm3);

/// The rms relative uncertainty of the voxels above half of a robust peak. `scan` is a back end's, so
/// the sums stay on the device.
Precision voxel_precision(const std::function<PrecisionTotals(const PrecisionQuery&)>& scan,
                          std::uint64_t histories, float least_density_g_cm3);

Precision region_precision(const RegionSums& sums, std::uint64_t histories);

/// Whether the voxels judged say little about the rest, as beside a point source.
bool rests_on_few_voxels(const Precision& precision, std::size_t grid_voxels);

}  // namespace voxdose

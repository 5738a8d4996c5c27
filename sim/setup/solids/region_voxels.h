#pragma once

// The whole voxels that stand for a solid, as the tally of a region needs them.

#include <optional>

#include "sim/problem/source.h"
#include "sim/setup/solids/coverage.h"

namespace voxdose {

struct RegionVoxels {
  Mask mask;
  double in_grid_cm3 = 0;   ///< The solid's true volume within the grid.
  double inside_share = 1;  ///< The share of the mask's volume that lies in the solid.
};

/// Takes the voxels whose centres are inside, if they have the solid's volume within 1% and its centroid
/// within a tenth of a voxel. Otherwise it takes the number of voxels that is nearest to the volume, and at
/// least one: on each side of the solid its due number, and there those that it fills the most.
/// `in_grid_cm3` may give the volume more exactly than the coverage does.
RegionVoxels choose_voxels(const Coverage& coverage, const Grid& grid,
                           std::optional<double> in_grid_cm3 = std::nullopt);

/// Whether the voxels whose centres lie in a solid are so many, and so near to its volume, that its coverage
/// need not be found.
bool centres_suffice(const Mask& centres, double solid_cm3, const Grid& grid);

/// A source that fills a region's voxels evenly. The mask may not be empty.
Volume volume_of(const Mask& mask, const Grid& grid);

}  // namespace voxdose

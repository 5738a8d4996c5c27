#pragma once

// From solids to the whole voxels of regions, and the refusal of those that the grid does not suit.

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/setup/phantom/phantom_plan.h"
#include "sim/setup/regions/regions.h"
#include "sim/setup/solids/contour_stack.h"
#include "sim/setup/solids/image.h"
#include "sim/setup/solids/region_voxels.h"

namespace voxdose {

struct FoundRegion {
  RegionVoxels voxels;
  double own_cm3 = 0;  ///< The solid's own volume, regardless of the grid.
};

/// The regions that share a fault, for one message about them all.
struct Culprits {
  std::string where;
  std::vector<std::string> names;
  std::size_t count = 0;

  void add(const RegionEntry& entry, std::string_view detail);
  [[nodiscard]] std::string listed() const;
};

FoundRegion find_shape(const Shape& shape, const Grid& grid);
FoundRegion find_contours(const ContourStack& stack, const Grid& grid);
/// Sets those of `found` that have labels in the image. A few passes serve them all.
void find_labels(const Image& image, const std::multimap<float, std::size_t>& regions_of_label,
                 const Grid& grid, std::span<FoundRegion> found);

/// Throws InputError if a region has no voxel or no mass. Unless it is allowed, it also refuses those that
/// the grid cuts off, and those that its voxels are too coarse for.
void check_regions(std::span<const RegionEntry> entries, std::span<const FoundRegion> found,
                   const PhantomPlan& plan, const Phantom& phantom, Notes& notes);

/// If a volume source has the shape of a region, it is made to fill that region's voxels. Otherwise part of
/// it would lie in voxels that the region does not have, and the region's dose would be low.
/// Returns whether there is such a region.
bool fill_region_of_same_shape(Source& source, std::span<const Shape> regions, const Grid& grid);

}  // namespace voxdose

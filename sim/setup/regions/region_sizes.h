#pragma once

// The refusal of regions that the grid does not suit.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/setup/phantom/phantom_plan.h"
#include "sim/setup/regions/regions.h"
#include "sim/setup/solids/region_voxels.h"

namespace voxdose {

struct FoundRegion {
  RegionVoxels voxels;
  double own_cm3 = 0;  ///< The solid's own volume, regardless of the grid.
};

/// Such as "a, b and 3 more".
std::string list_of(std::vector<std::string> words, std::size_t most);

/// The regions that share a fault, for one message about them all.
struct Culprits {
  std::string where;
  std::vector<std::string> names;

  void add(const RegionEntry& entry, std::string_view detail);
  [[nodiscard]] std::string listed() const;
};

/// Throws InputError if a region has no voxel or no mass. Unless it is allowed, it also refuses those that
/// the grid cuts off, and those that its voxels are too coarse for.
void check_regions(std::span<const RegionEntry> entries, std::span<const FoundRegion> found,
                   const PhantomPlan& plan, const Phantom& phantom, Notes& notes);

}  // namespace voxdose

#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "sim/problem/problem.h"
#include "sim/setup/phantom/phantom_plan.h"
#include "sim/setup/solids/contour_stack.h"
#include "sim/setup/solids/image.h"
#include "sim/setup/solids/shape.h"

namespace voxdose {

/// The voxels of an image that have one of these labels or, if there are none, that are not 0.
struct ImageSelection {
  std::string name;  ///< The image's name. An image is read once for all regions that name it.
  std::function<Segmentation()> open;
  std::vector<float> labels{};
  std::optional<std::string> segment{};  ///< In place of labels, where the file names its segments.
};

/// A region before its voxels are known.
struct RegionEntry {
  std::string name;
  std::variant<Shape, ImageSelection, ContourStack> source;
  std::string where = "/regions";  ///< What messages call it.
  /// It came with a whole structure set. What would refuse a region that the user named then gives a note.
  bool is_unasked = false;
  bool is_of_patient = false;  ///< A structure that is no bolus, support or fixation.
};

/// Returns the shapes of the regions that are given as shapes.
std::vector<Shape> shapes_of(const std::vector<RegionEntry>& regions);

/// Reads the solid of each entry, all of which must be image selections. Each image is read once.
std::vector<SharedSolid> solids_of_masks(const std::vector<RegionEntry>& entries, Notes& notes);

/// Finds each region's true shape, and the whole voxels that stand for it in transport. Each image is read
/// once, and one is in memory at a time. Volume sources are fitted to the regions that they fill. An unasked
/// region with no mass in the grid is left out. Throws InputError as `check_regions` and `HotRegions` do.
std::vector<Region> build_regions(const std::vector<RegionEntry>& entries, const PhantomPlan& plan,
                                  const Phantom& phantom, bool is_on_scoring_grid, std::span<Source> sources,
                                  Notes& notes);

}  // namespace voxdose

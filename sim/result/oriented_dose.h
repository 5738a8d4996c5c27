#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <string_view>
#include <vector>

#include "sim/result/dose_grid.h"

namespace voxdose {

/// One axis of a dose as a file stores it.
struct StoredAxis {
  Point direction{};  ///< A unit vector.
  /// The distances of the voxels' centres from the origin, along the direction.
  std::vector<double> offsets_cm;
  double lone_width_cm = 0;  ///< The width of the voxel, if there is only one.
};

/// Reorders a dose whose axes lie along the world's in any order and sense, and resamples an oblique one; the
/// corners of its new grid are then not known. `value_at` takes an index in the file's order, with the first
/// axis fastest. Throws InputError if the axes do not span space, the offsets neither rise nor fall, or a
/// value is not finite or far below 0.
DoseGrid in_world_order(const Point& origin_cm, const std::array<StoredAxis, 3>& stored,
                        const std::function<double(std::size_t)>& value_at, std::string_view where);

/// Offsets from 0 in equal steps.
std::vector<double> even_offsets(std::size_t count, double step_cm);

}  // namespace voxdose

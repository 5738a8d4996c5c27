#pragma once

#include "sim/result/dose_grid.h"

namespace voxdose {

inline constexpr double kMaxGamma = 3;  // The search ends here.
inline constexpr double kGammaAccuracy = 0.005;

/// The gamma index of one reference point: the least value, over all positions r in the evaluated grid, of
///
///     sqrt(|r - point|^2 / distance^2 + (D(r) - dose)^2 / tolerance^2),
///
/// where D is trilinear between voxel centres. The search is continuous, not on a lattice, which would step
/// over the match in a steep gradient. The result is at most kGammaAccuracy too high, and at most kMaxGamma.
double gamma_index(const DoseGrid& evaluated, const Point& point_cm, double dose, double tolerance,
                   double distance_cm);

}  // namespace voxdose

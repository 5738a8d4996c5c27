#include "sim/physics/photon/inversion.h"

#include <algorithm>
#include <cmath>

#include "sim/core/point.h"

namespace voxdose {

double TabulatedDensity::quantile(double share) const {
  if (share <= 0) return points_.front().x;
  if (share >= 1) return points_.back().x;
  const double area = share * points_.back().area;
  const auto high = std::ranges::lower_bound(points_, area, {}, &Point::area);
  const Point& low = *(high - 1);
  const double slope = (high->density - low.density) / (high->x - low.x);
  const double rest = area - low.area;
  const double density_there = std::sqrt(std::max(0.0, low.density * low.density + 2 * slope * rest));
  return std::min(low.x + 2 * rest / (low.density + density_there), high->x);
}

}  // namespace voxdose

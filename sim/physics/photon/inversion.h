#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "sim/physics/photon/quantile_table.h"

namespace voxdose {

/// A probability density of any normalisation, linear between points of increasing x.
class TabulatedDensity {
 public:
  void clear() { points_.clear(); }

  void add(double x, double density) {
    const double area = points_.empty() ? 0
                                        : points_.back().area +
                                              (x - points_.back().x) * (density + points_.back().density) / 2;
    points_.push_back({x, density, area});
  }

  /// The x below which the given share of the probability lies. Shares 0 and 1 give the end points.
  [[nodiscard]] double quantile(double share) const {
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

 private:
  struct Point {
    double x, density, area;
  };
  std::vector<Point> points_;
};

/// Fills `steps` from a function of the knot's index, which runs from 0 to steps.size().
template <class Knot>
void fill_steps(std::span<QuantileStep> steps, Knot knot) {
  auto start = static_cast<float>(knot(0));
  for (uint32_t index = 0; index < steps.size(); ++index) {
    const auto end = static_cast<float>(knot(index + 1));
    steps[index] = {start, end - start};
    start = end;
  }
}

}  // namespace voxdose

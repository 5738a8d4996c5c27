#pragma once

// Positions and directions in the world, in double precision, for setting a problem up.

#include <array>
#include <cmath>

namespace voxdose {

using Point = std::array<double, 3>;

namespace points {

inline Point plus(const Point& a, const Point& b) { return {a[0] + b[0], a[1] + b[1], a[2] + b[2]}; }
inline Point minus(const Point& a, const Point& b) { return {a[0] - b[0], a[1] - b[1], a[2] - b[2]}; }
inline Point scaled(const Point& a, double factor) { return {a[0] * factor, a[1] * factor, a[2] * factor}; }
inline double dot(const Point& a, const Point& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
inline double length(const Point& a) { return std::sqrt(dot(a, a)); }
inline Point cross(const Point& a, const Point& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

/// Returns the unit vector. It divides by the length, so that a vector along an axis comes out exactly.
inline Point unit(const Point& a) {
  const double size = length(a);
  return {a[0] / size, a[1] / size, a[2] / size};
}

/// Rotates a vector right-handedly about an axis of length 1. Quarter turns come out exactly.
inline Point turned(const Point& a, const Point& axis, double turns) {
  const double angle = 8 * std::atan(1.0) * turns;
  const bool is_quarter = 4 * turns == std::round(4 * turns);
  const double cos = is_quarter ? std::round(std::cos(angle)) : std::cos(angle);
  const double sin = is_quarter ? std::round(std::sin(angle)) : std::sin(angle);
  return plus(plus(scaled(a, cos), scaled(cross(axis, a), sin)), scaled(axis, dot(axis, a) * (1 - cos)));
}

}  // namespace points
}  // namespace voxdose

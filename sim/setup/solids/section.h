#pragma once

// What the contours of one slice enclose. It is found line by line: each line runs "along" the plane, at one
// position "across" it.

#include <array>
#include <cstddef>
#include <vector>

namespace voxdose {

/// The positions, rising, at which a line alternately enters and leaves an area.
using Crossings = std::vector<double>;

/// A point is inside if a ray from it crosses an odd number of edges, so a keyhole may wind either way.
class Polygon {
 public:
  using Corner = std::array<double, 2>;  ///< Along and across, in cm.

  explicit Polygon(std::vector<Corner> corners);

  [[nodiscard]] Crossings crossings_at(double across_cm) const;
  /// Whether it lies within a larger polygon, but for the rounding of their corners.
  [[nodiscard]] bool is_within(const Polygon& outer) const;
  [[nodiscard]] double area_cm2() const { return area_cm2_; }
  [[nodiscard]] const std::vector<Corner>& corners() const { return corners_; }

 private:
  [[nodiscard]] std::size_t band_at(double across_cm) const;

  std::vector<Corner> corners_;
  Corner low_{};
  Corner high_{};
  /// For each of some equal bands across the polygon, the first corners of the edges that reach into it.
  std::vector<std::vector<std::size_t>> bands_;
  double perimeter_cm_ = 0;
  double area_cm2_ = 0;
};

/// A polygon within another is a hole, and one within a hole is an island. Polygons that cross or coincide
/// are joined.
class Section {
 public:
  /// With `is_xor`, a point is instead inside if an odd number of the polygons hold it.
  Section(std::vector<Polygon> polygons, bool is_xor);

  [[nodiscard]] Crossings crossings_at(double across_cm) const;
  /// Accurate to about 0.1%.
  [[nodiscard]] double area_cm2() const;
  [[nodiscard]] const std::vector<Polygon>& polygons() const { return polygons_; }

 private:
  /// Indices into the polygons.
  struct Part {
    std::size_t outline = 0;
    std::vector<std::size_t> holes{};
  };

  std::vector<Polygon> polygons_;
  std::vector<Part> parts_;
  bool is_xor_;
};

}  // namespace voxdose

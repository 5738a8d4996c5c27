#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "sim/core/grid.h"
#include "sim/core/point.h"

namespace voxdose {

/// Where an image's voxels lie. Unlike a Grid's, its axes may be flipped, permuted, oblique or sheared, and
/// its voxels unequal. Coordinates u stand for origin_cm + u[0] step_cm[0] + u[1] step_cm[1] + u[2]
/// step_cm[2].
struct Lattice {
  std::array<int, 3> shape{};  ///< The first index varies fastest.
  Point origin_cm{};
  std::array<Point, 3> step_cm{};
  /// For an axis of unequal voxels, the rising coordinates of their faces. Empty if voxel i is centred on
  /// coordinate i, so that the origin is the centre of the first voxel.
  std::array<std::vector<double>, 3> faces{};

  [[nodiscard]] std::size_t voxel_count() const {
    return static_cast<std::size_t>(shape[0]) * static_cast<std::size_t>(shape[1]) *
           static_cast<std::size_t>(shape[2]);
  }
  /// The lower face of a voxel; `index` may be one past the last.
  [[nodiscard]] double face(std::size_t axis, int index) const {
    return faces[axis].empty() ? index - 0.5 : faces[axis][static_cast<std::size_t>(index)];
  }
  /// The voxel that holds a coordinate: -1 below the first, and shape[axis] above the last.
  [[nodiscard]] int index_at(std::size_t axis, double coordinate) const;
  [[nodiscard]] Point position_cm(const Point& coordinates) const;
  /// The volume that the three steps span; negative if they are left-handed.
  [[nodiscard]] double determinant_cm3() const;
};

Lattice lattice_of(const Grid& grid);

/// Finds voxels by position. Borrows the lattice.
class VoxelFinder {
 public:
  explicit VoxelFinder(const Lattice& lattice);

  [[nodiscard]] Point coordinates(const Point& position_cm) const;
  /// Returns an index into the image's values, or nothing outside the image.
  [[nodiscard]] std::optional<std::size_t> voxel_at(const Point& position_cm) const;

 private:
  const Lattice* lattice_;
  std::array<Point, 3> inverse_{};
};

/// A lattice's steps as three one-dimensional maps, by Gaussian elimination. With (u, v, t) its coordinates
/// along the axes nearest to x, y and z, and positions counted from its origin:
///
///   x = xu u + xv v + xt t,   y = yx x + yv v + yt t,   z = zx x + zy y + zt t.
struct Shears {
  std::array<std::size_t, 3> axis{};  ///< The lattice's axes of u, v and t.
  double xu = 0, xv = 0, xt = 0;
  double yx = 0, yv = 0, yt = 0;
  double zx = 0, zy = 0, zt = 0;

  /// Whether the lattice's axes lie along the world's.
  [[nodiscard]] bool is_aligned() const {
    return xv == 0 && xt == 0 && yx == 0 && yt == 0 && zx == 0 && zy == 0;
  }
};

Shears shears_of(const Lattice& lattice);

/// Removes irregularities that come only from the rounding of a file's numbers: a slant, or a difference
/// between voxels, that moves none by more than a fiftieth of its size.
Lattice tidied(Lattice lattice);

}  // namespace voxdose

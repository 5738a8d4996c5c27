#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <utility>
#include <vector>

#include "sim/core/lattice.h"

namespace voxdose {

/// How far apart in an image's values its neighbours along the axes nearest to x, y and z are.
inline std::array<std::size_t, 3> strides_of(const Lattice& lattice, const Shears& shears) {
  const auto columns = static_cast<std::size_t>(lattice.shape[0]);
  const std::array<std::size_t, 3> own = {1, columns, columns * static_cast<std::size_t>(lattice.shape[1])};
  return {own[shears.axis[0]], own[shears.axis[1]], own[shears.axis[2]]};
}

/// Which voxels of an image fall in each voxel of a grid. Borrows the lattice.
class Overlaps {
 public:
  Overlaps(const Lattice& lattice, const Grid& grid)
      : lattice_(&lattice),
        grid_(grid),
        shears_(shears_of(lattice)),
        strides_(strides_of(lattice, shears_)),
        widths_{grid.voxel_cm[0] / std::abs(shears_.xu), grid.voxel_cm[1] / std::abs(shears_.yv),
                grid.voxel_cm[2] / std::abs(shears_.zt)} {
    if (!shears_.is_aligned()) return;
    const Point steps = {shears_.xu, shears_.yv, shears_.zt};
    for (std::size_t i = 0; i < 3; ++i) {
      for (int index = 0; index < grid.shape[i]; ++index) {
        std::vector<Part>& parts = parts_[i].emplace_back();
        along(i, centre(i, index) / steps[i], [&](std::size_t own, double /*middle*/, double share) {
          parts.push_back({own * strides_[i], share});
        });
      }
    }
    for (int column = 0; column < grid.shape[0]; ++column) {
      for (const Part& part : parts_[0][column]) row_parts_.emplace_back(column, part);
    }
  }

  /// Calls take(index into the image, its share of the grid's voxel). Each of the three nested loops shares
  /// out one coordinate with the other two held at voxel centres, so that the shares of any voxel of the
  /// image sum to its volume over the grid.
  template <class Take>
  void visit(int column, int row, int slice, Take take) const {
    if (!parts_[0].empty()) {
      for (const Part& z : parts_[2][slice]) {
        for (const Part& y : parts_[1][row]) {
          for (const Part& x : parts_[0][column])
            take(x.offset + y.offset + z.offset, z.share * y.share * x.share);
        }
      }
      return;
    }
    const Shears& s = shears_;
    const double x = centre(0, column);
    const double y = centre(1, row);
    const double z = centre(2, slice);
    along(2, (z - s.zx * x - s.zy * y) / s.zt, [&](std::size_t k, double t, double t_share) {
      along(1, (y - s.yx * x - s.yt * t) / s.yv, [&](std::size_t j, double v, double v_share) {
        along(0, (x - s.xv * v - s.xt * t) / s.xu, [&](std::size_t i, double /*u*/, double u_share) {
          take(i * strides_[0] + j * strides_[1] + k * strides_[2], t_share * v_share * u_share);
        });
      });
    });
  }

  /// Calls take(column, index into the image, share) for a row of the grid. Each column has its calls in the
  /// order of `visit`, but the image is read row by row, which is several times as fast.
  template <class Take>
  void visit_row(int row, int slice, Take take) const {
    if (parts_[0].empty()) {
      for (int column = 0; column < grid_.shape[0]; ++column)
        visit(column, row, slice, [&](std::size_t from, double share) { take(column, from, share); });
      return;
    }
    for (const Part& z : parts_[2][slice]) {
      for (const Part& y : parts_[1][row]) {
        const std::size_t offset = y.offset + z.offset;
        const double share = z.share * y.share;
        for (const auto& [column, x] : row_parts_) take(column, x.offset + offset, share * x.share);
      }
    }
  }

 private:
  struct Part {
    std::size_t offset;
    double share;
  };

  [[nodiscard]] double centre(std::size_t i, int index) const {
    return grid_.corner_cm[i] - lattice_->origin_cm[i] + (index + 0.5) * grid_.voxel_cm[i];
  }

  /// Calls take(index, its centre, its share) for the image's voxels that one of the grid's spans.
  template <class Take>
  void along(std::size_t world_axis, double middle, Take take) const {
    const std::size_t axis = shears_.axis[world_axis];
    const double width = widths_[world_axis];
    const double low = middle - width / 2;
    const double high = middle + width / 2;
    for (int i = std::max(0, lattice_->index_at(axis, low)); i < lattice_->shape[axis]; ++i) {
      const double from = lattice_->face(axis, i);
      if (from >= high) break;
      const double to = lattice_->face(axis, i + 1);
      take(static_cast<std::size_t>(i), (from + to) / 2, (std::min(to, high) - std::max(from, low)) / width);
    }
  }

  const Lattice* lattice_;
  Grid grid_;
  Shears shears_;
  std::array<std::size_t, 3> strides_;
  Point widths_;  // The size of a grid voxel, in the image's coordinates.
  /// For each layer of the grid along each axis, the image's layers in it. Empty unless the two are aligned.
  std::array<std::vector<std::vector<Part>>, 3> parts_;
  std::vector<std::pair<int, Part>> row_parts_;  ///< All those along x, each with its column.
};

}  // namespace voxdose

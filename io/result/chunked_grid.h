#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "io/result/hdf5.h"
#include "sim/core/grid.h"

namespace voxdose::hdf5 {

// Private to io/result.

/// Fills a stretch along x, given its first voxel's index. Several threads call it at once.
template <class T>
using RowSource = std::function<void(std::size_t, std::span<T>)>;

/// Writes a dataset indexed [z, y, x], a few chunks at a time, so that no second copy of the grid is held.
/// Chunks of nothing but `fill` are left out, and those that will shrink a lot are compressed, in parallel.
template <class T>
H5::DataSet write_grid(const H5::Group& group, const char* name, const Grid& grid, T fill,
                       const RowSource<T>& source);

/// Returns a dataset's shape as z, y, x. Throws H5::Exception unless it has three axes.
std::array<hsize_t, 3> shape_of(const H5::DataSet& dataset);
bool has_shape(const H5::DataSet& dataset, const Grid& grid);

/// Hands a grid to `sink` stretch by stretch, on this thread, and holds one chunk at a time.
void read_words(const H5::DataSet& dataset, const Grid& grid, const RowSource<std::uint64_t>& sink);

/// Writes grids with their units and axes.
class GridWriter {
 public:
  GridWriter(const H5::Group& root, const Grid& grid)
      : grid_(grid),
        axes_{write_axis(root, grid, 2, "z"), write_axis(root, grid, 1, "y"),
              write_axis(root, grid, 0, "x")} {}

  template <class T>
  H5::DataSet write_rows(const H5::Group& group, const char* name, const char* units, T fill,
                         const RowSource<T>& source) const {
    H5::DataSet dataset = write_grid<T>(group, name, grid_, fill, source);
    write_text(dataset, "units", units);
    for (unsigned i = 0; i < 3; ++i) attach_scale(dataset, axes_[i], i);
    return dataset;
  }

  template <class T, class ValueAt>
  H5::DataSet write(const H5::Group& group, const char* name, const char* units, T fill,
                    ValueAt value_at) const {
    return write_rows<T>(group, name, units, fill, [&](std::size_t first, std::span<T> row) {
      for (std::size_t i = 0; i < row.size(); ++i) row[i] = value_at(first + i);
    });
  }

 private:
  static H5::DataSet write_axis(const H5::Group& root, const Grid& grid, std::size_t axis, const char* name) {
    std::vector<double> centres(static_cast<std::size_t>(grid.shape[axis]));
    for (std::size_t i = 0; i < centres.size(); ++i) {
      centres[i] = grid.corner_cm[axis] + (static_cast<double>(i) + 0.5) * grid.voxel_cm[axis];
    }
    return write_scale(root, name, centres, "cm");
  }

  Grid grid_;
  std::array<H5::DataSet, 3> axes_;
};

}  // namespace voxdose::hdf5

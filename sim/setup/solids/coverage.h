#pragma once

// The share of each voxel of a grid that lies in a solid.

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "sim/core/lattice.h"
#include "sim/setup/solids/shape.h"

namespace voxdose {

struct CutVoxel {
  std::uint32_t voxel = 0;
  float share = 0;
  bool holds_centre = false;  ///< The voxel's centre lies in the solid.
};

struct Coverage {
  Mask whole;
  std::vector<CutVoxel> cut;  ///< In rising order.

  /// Voxels must come in rising order.
  void add(const CutVoxel& voxel);
  [[nodiscard]] double share_of(std::size_t voxel) const;
  /// The solid's volume within the grid, in voxels.
  [[nodiscard]] double voxels() const;
};

bool holds(const Mask& mask, std::size_t voxel);
std::array<int, 3> indices_of(std::size_t voxel, const Grid& grid);

Coverage coverage_of(const Shape& shape, const Grid& grid);

/// Gives the voxels of any grid whose centres lie in a solid.
using CentresInside = std::function<Mask(const Grid&)>;

/// Samples each voxel within the solid's bounds at 3^3 to 15^3 points: the fewer the voxels, the more.
Coverage sampled_coverage(const CentresInside& centres_inside, const BoxShape& bounds, const Grid& grid);

/// The volume of the voxels of an image that have each label.
std::map<float, double> label_volumes_cm3(const Lattice& lattice, std::span<const float> labels);

/// Returns the coverage of `count` solids, each made of the image's voxels that have one of its labels. The
/// shares are those of `resample`.
std::vector<Coverage> coverage_of_labels(const Lattice& lattice, std::span<const float> labels,
                                         const std::multimap<float, std::size_t>& solids_of_label,
                                         std::size_t count, const Grid& grid);

}  // namespace voxdose

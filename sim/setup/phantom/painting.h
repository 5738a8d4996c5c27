#pragma once

// Shapes painted over a phantom's voxels.

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "sim/core/constants.h"
#include "sim/problem/problem.h"
#include "sim/setup/solids/shape.h"

namespace voxdose {

struct FilledShape {
  Shape shape;
  std::uint8_t material = 0;
  double density_g_cm3 = 0;
};

/// Whether the shape is painted in the whole voxels of a region, if a region has the same shape.
inline bool follows_its_region(const FilledShape& filled) {
  return filled.density_g_cm3 < kDensestGasGCm3 || !is_slab(filled.shape);
}

/// The step in density that makes a wall: steel against water, but not bone or aluminium against air.
inline constexpr double kLeastWallStepGCm3 = 4;

/// The axis of the world that all sources point along, if there is one.
std::optional<std::size_t> common_axis(std::span<const Source> sources);

/// Paints the shapes in order. Each voxel gets the mass that they put in it, and a blend of their materials.
///
/// A region is made of whole voxels, so a blend at its surface would give it the dose of the matter around.
/// A shape is therefore painted in the whole voxels of a region of the same shape, and so is a cavity of gas
/// where any region lies in it. Slabs of denser matter are not, since they must keep their thickness.
///
/// Metal walls along `beam_axis`, the sources' `common_axis`, take whole columns of voxels; see `Walls`.
///
/// Returns the number of voxels whose blends found no room among the materials.
std::size_t paint(std::span<const FilledShape> shapes, std::span<const Shape> regions,
                  std::optional<std::size_t> beam_axis, Phantom& phantom);

/// Throws InputError, naming `where`, if the shape has no volume or lies outside the grid.
void check_shape(const Shape& shape, const Grid& grid, std::string_view where);

}  // namespace voxdose

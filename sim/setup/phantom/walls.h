#pragma once

// The walls of metal blocks and of their openings, where they run along the beams.
//
// A column of voxels that is one fifth lead stops as much of a beam as one of solid lead may. So blends along
// a wall would narrow an opening, and widen a block, by up to a voxel on each side.

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "sim/problem/problem.h"
#include "sim/problem/source.h"
#include "sim/setup/solids/layers.h"

namespace voxdose {

/// The step in density that makes a wall: steel against water, but not bone or aluminium against air.
inline constexpr double kLeastWallStepGCm3 = 4;

/// The axis of the world that all sources point along, if there is one.
std::optional<std::size_t> common_axis(std::span<const Source> sources);

/// Fills each column of voxels that a wall cuts with the matter on one line through that column. The lines
/// are chosen to keep the wall's mass, and so the area of an opening.
class Walls {
 public:
  using Painter = decltype(LayerVisitor::shared);

  /// Borrows the shapes, their densities and the phantom that lies under them.
  Walls(std::span<const Shape> shapes, std::span<const double> densities_g_cm3, const Phantom& base,
        std::size_t axis);

  /// Whether a wall cuts the voxel, which is then kept for `paint`.
  bool take(std::size_t voxel, std::span<const LayerShare> shares);

  /// Hands each voxel that was kept to the painter, with its new shares.
  void paint(const Painter& painter);

 private:
  struct CutVoxel {
    std::size_t index = 0;
    BoxShape box;
    std::vector<std::uint32_t> layers;  ///< In the order of painting, without the base.
    double density_g_cm3 = 0;           ///< The mean density of its true contents.
  };
  using Column = std::vector<CutVoxel>;

  [[nodiscard]] double density_g_cm3(std::uint32_t layer, std::size_t voxel) const;
  [[nodiscard]] bool is_wide(const Shape& shape) const;
  [[nodiscard]] bool has_wall_in(const Shape& shape, BoxShape box) const;
  void find_shares(const CutVoxel& voxel, int line);
  /// Takes the mass error of earlier columns, as a sum of densities, and returns the error after this one.
  double paint_column(const Column& column, double owed_g_cm3, const Painter& painter);

  std::span<const Shape> shapes_;
  std::span<const double> densities_g_cm3_;
  const Phantom* base_;
  std::size_t axis_;
  std::array<std::size_t, 2> across_;
  std::map<std::pair<int, int>, Column> columns_;
  std::vector<LayerChord> stretches_;
  std::vector<LayerShare> shares_;
};

}  // namespace voxdose

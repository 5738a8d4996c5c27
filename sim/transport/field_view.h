#pragma once

#include "sim/core/float_grid.h"
#include "sim/geometry/voxels_view.h"

namespace voxdose {

/// The momentum of a unit charge that circles with a radius of 1 cm in 1 T, in MeV/c.
inline constexpr double kMevPerTeslaCm = 2.99792458;

template <class F>
struct alignas(4 * sizeof(F)) FieldNodeOf {
  Vec3Of<F> mev_per_cm;
};
using FieldNode = FieldNodeOf<float>;

/// A magnetic field as transport reads it: times kMevPerTeslaCm, so that a path's curvature is the field over
/// the momentum. Borrowed from a Model.
struct FieldView {
  Vec3 uniform;
  const FieldNode* nodes;       ///< Null without a map.
  Vec3 origin;                  ///< The grid's corner, in the map's indices.
  Vec3 x_step, y_step, z_step;  ///< One voxel of the grid, likewise.
  Vec3 last;                    ///< The map's highest indices.
  VoxelOrder order;
  const float* kink_spacings_cm;  ///< [medium]: see bending.h.

  /// `within` is from the corner of `cell`.
  template <class F>
  [[nodiscard]] HOST_DEVICE Vec3Of<F> at(CellOf<F> cell, Vec3Of<F> within) const {
    if (nodes == nullptr) return uniform.in_lanes<F>();
    const Vec3Of<F> place = cell.box().low + within;
    const Vec3Of<F> free = origin + place.x * x_step.in_lanes<F>() + place.y * y_step.in_lanes<F>() +
                           place.z * z_step.in_lanes<F>();
    const auto held = [&](Vec3Of<F> index) {
      return Vec3Of<F>{clamped(index.x, 0, last.x), clamped(index.y, 0, last.y), clamped(index.z, 0, last.z)};
    };
    const Vec3Of<F> low = cell_at(held(free)).box().low;
    const Vec3Of<F> part = held(free) - low;
    Vec3Of<F> sum = {0, 0, 0};
    NO_UNROLL
    for (int corner = 0; corner < 8; ++corner) {
      const Vec3 up{as<float>(corner & 1), as<float>(corner >> 1 & 1), as<float>(corner >> 2)};
      const F share = fabsf((part.x + (up.x - 1)) * (part.y + (up.y - 1)) * (part.z + (up.z - 1)));
      sum = sum + share * read_only(nodes, order.index(cell_at(held(low + up)))).mev_per_cm;
    }
    return sum;
  }
};

}  // namespace voxdose

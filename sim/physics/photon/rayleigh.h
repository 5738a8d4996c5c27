#pragma once

#include "sim/core/random.h"
#include "sim/physics/photon/tables_view.h"

namespace voxdose {

/// Twice as fine as the CoarseGrid, because the form factor's features sweep through the angles with energy.
using RayleighGrid = FloatGrid<-10, 6, 3>;

/// The forward peak of Rayleigh scattering narrows as 1/E^2. With t = 1 - cos(theta) and this factor g, the
/// tables hold r = (2 - t) / (2 - t + g t), which spans [0, 1] and whose quantiles hardly move with energy.
template <Real F>
HOST_DEVICE F rayleigh_narrowing(F energy_mev) {
  constexpr float kOnsetMev = 0.008f;
  return 1 + energy_mev * energy_mev * (1 / (kOnsetMev * kOnsetMev));
}

/// Draws 1 - cos(theta) from (1 + cos^2 theta) F^2(x), where F^2 is summed over the material's atoms.
/// Anomalous scattering and interference between atoms are left out of the angle. Uses u.a, u.b and u.c.
template <Real F>
HOST_DEVICE F sample_rayleigh(const PhotonTablesView& tables, Like<F, uint32_t> material, F energy_mev,
                              UniformsOf<F> u) {
  // The table is indexed by the cube root of the chance of a wider angle, which resolves the thin tail.
  // The largest of three uniform numbers has just that law.
  const F cube_root = greater(u.a, greater(u.b, u.c));
  const F r =
      lesser(tables.rayleigh_angles.quantile(material, RayleighGrid::locate(energy_mev), cube_root), 1);
  return 2 * (1 - r) / (1 - r + rayleigh_narrowing(energy_mev) * r);
}

}  // namespace voxdose

#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "sim/problem/problem.h"

namespace voxdose {

/// Whole voxels from `low` up to, but not including, `high`.
struct Zone {
  std::array<int, 3> low{};
  std::array<int, 3> high{};
  std::vector<float> max_densities_g_cm3{};  ///< As `max_densities` gives them; `cut_into_zones` sets it.
};

inline constexpr std::size_t kMaxZones = 1024;

/// Cuts the grid into boxes for delta tracking, each with a majorant of its own, so that a metal filling or a
/// stretch of air slows only the photons in it. A cut is made where it saves more fictitious collisions than
/// it adds crossings (after Yue et al., ACM Trans. Graph. 29, 177, 2010). The cuts affect only the speed.
///
/// `attenuation_cm2_g` holds each material's mass attenuation coefficient at a typical energy.
std::vector<Zone> cut_into_zones(const Phantom& phantom, std::span<const float> attenuation_cm2_g);

/// Each material's highest density in the zone; 0 if it is not there.
std::vector<float> max_densities(const Phantom& phantom, const Zone& zone);

/// Calls `visit(first_voxel, y, z)` for each of the zone's rows along x.
template <class Visit>
void for_each_row(const Grid& grid, const Zone& zone, Visit visit) {
  for (int z = zone.low[2]; z < zone.high[2]; ++z) {
    for (int y = zone.low[1]; y < zone.high[1]; ++y) {
      visit((static_cast<std::size_t>(z) * grid.shape[1] + y) * grid.shape[0] + zone.low[0], y, z);
    }
  }
}

}  // namespace voxdose

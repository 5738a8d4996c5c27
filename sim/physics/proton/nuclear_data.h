#pragma once

#include <cstddef>
#include <vector>

#include "sim/physics/proton/tables_view.h"

namespace voxdose {

/// The kCollisionNodes energies, in MeV, between which cross sections are linear. The first is the threshold.
const std::vector<float>& collision_energies_mev();

struct NuclearChannel {
  double cross_section_cm2 = 0;
  Collision collision{};
};

/// The ways in which a proton can hit one element at one of those energies: one for hydrogen, else two. An
/// element that has no data of its own gets those of the nearest, scaled to its size.
std::vector<NuclearChannel> nuclear_channels(int z, std::size_t node);

}  // namespace voxdose

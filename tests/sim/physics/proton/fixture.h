#pragma once

#include <string_view>

#include "sim/physics/matter/library.h"
#include "sim/physics/proton/tables.h"

namespace voxdose {

inline Material built_in(std::string_view name) { return find_built_in_material(name).value(); }

inline Material water_of(double mean_excitation_ev) {
  Material water = built_in("water");
  water.mean_excitation_ev = mean_excitation_ev;
  return water;
}

/// One material's tables, with their view on the host.
struct HostProtonTables {
  explicit HostProtonTables(const Material& material) : owner({&material, 1}), view(owner.view(memory)) {}

  [[nodiscard]] ProtonSlowing at(double energy_mev) const {
    return view.slowing(0, static_cast<float>(energy_mev));
  }

  TableMemory memory;
  ProtonTables owner;
  ProtonTablesView view;
};

}  // namespace voxdose

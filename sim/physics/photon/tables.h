#pragma once

#include <memory>
#include <span>
#include <vector>

#include "sim/core/table_memory.h"
#include "sim/physics/matter/material.h"
#include "sim/physics/photon/tables_view.h"

namespace voxdose {

/// Owns the photon tables of a problem's materials.
class PhotonTables {
 public:
  /// The tables serve from 2^-10 MeV to just above `max_energy_mev`. Throws std::invalid_argument unless that
  /// lies between 2^-10 and 64 MeV.
  PhotonTables(std::span<const Material> materials, double max_energy_mev);

  [[nodiscard]] PhotonTablesView view(TableMemory& memory) const;

  /// The ends of the intervals, in increasing order: one more than there are intervals.
  [[nodiscard]] const std::vector<float>& nodes_mev() const;

 private:
  struct Arrays;
  std::shared_ptr<const Arrays> arrays_;
};

}  // namespace voxdose

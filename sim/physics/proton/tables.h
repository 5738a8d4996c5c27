#pragma once

#include <span>
#include <vector>

#include "sim/core/table_memory.h"
#include "sim/physics/matter/material.h"
#include "sim/physics/proton/tables_view.h"

namespace voxdose {

/// All that proton transport looks up. Vacuum gets the tables of water.
class ProtonTables {
 public:
  explicit ProtonTables(std::span<const Material> materials);

  [[nodiscard]] ProtonTablesView view(TableMemory& memory) const;

 private:
  void add_collisions(const Material& material);

  std::vector<ProtonInterval> intervals_;
  std::vector<CollisionNode> collision_nodes_;
  std::vector<Collision> collisions_;
  std::vector<AliasColumn> collision_choices_;
  std::vector<WaterNode> water_;
};

}  // namespace voxdose

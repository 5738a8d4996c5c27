#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "sim/physics/matter/material.h"

namespace voxdose {

/// The short names, then the NIST compounds, then the elements.
const std::vector<Material>& built_in_materials();

/// Ignores letter case, and takes spaces, hyphens and underscores alike. Elements go by symbol too.
std::optional<Material> find_built_in_material(std::string_view name);

/// For names that the program itself holds. Throws std::logic_error if there is no such material.
Material built_in_material(std::string_view name);

}  // namespace voxdose

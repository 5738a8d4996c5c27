#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "sim/physics/matter/material.h"

namespace voxdose {

/// Returns the common materials with short names, then the NIST compounds, then the elements.
const std::vector<Material>& built_in_materials();

/// Ignores letter case, and takes spaces, hyphens and underscores alike. It takes an element's symbol too.
std::optional<Material> find_built_in_material(std::string_view name);

/// For names in the code, not for a user's input. Throws std::logic_error if there is no such material.
Material built_in_material(std::string_view name);

}  // namespace voxdose

#pragma once

#include <vector>

#include "sim/setup/solids/solid.h"

namespace voxdose {

/// All that lies in any of the parts, which may overlap. There must be at least one.
SharedSolid union_of(std::vector<SharedSolid> parts);

}  // namespace voxdose

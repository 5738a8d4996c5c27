#pragma once

#include <cstddef>
#include <filesystem>
#include <vector>

#include "sim/setup/solids/slices.h"

namespace voxdose {

/// Reads a DICOM RT Structure Set. Throws InputError.
std::vector<Structure> read_structure_set(const std::filesystem::path& path);

}  // namespace voxdose

#pragma once

// EGSnrc's voxel phantoms. These throw InputError.

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "sim/setup/phantom/resample.h"

namespace voxdose {

struct Egsphant {
  std::vector<std::string> media;
  /// Material 0 is vacuum, and material n is media[n - 1]. A density of 0 means the medium's nominal one.
  MatterImage voxels;
};

/// The file may be gzipped.
Egsphant read_egsphant(const std::filesystem::path& path);
Egsphant parse_egsphant(std::string_view text, const std::string& file_name);

}  // namespace voxdose

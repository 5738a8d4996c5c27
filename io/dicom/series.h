#pragma once

#include <filesystem>
#include <string>

#include "sim/setup/solids/image.h"

namespace voxdose {

/// Which series of a DICOM folder to take. Exactly one must fit.
struct SeriesChoice {
  std::string modality{};  ///< Such as "CT" or "PT or NM"; empty for any.
  std::string series{};    ///< Its number, description or UID; empty for any.
};

/// `path` is a folder of slices or a multi-frame file. Throws InputError.
ImageFile open_dicom(const std::filesystem::path& path, const SeriesChoice& choice);

}  // namespace voxdose

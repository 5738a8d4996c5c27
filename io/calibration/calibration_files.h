#pragma once

#include <string>
#include <string_view>

#include "sim/setup/phantom/calibration.h"

namespace voxdose {

// Calibrations in the files of other programs. These throw InputError.

inline constexpr std::size_t kMaxCalibrationBytes = 4'000'000;

/// A TOPAS parameter file for the Schneider converter.
Calibration parse_topas_calibration(std::string_view text, const std::string& file_name);

/// GATE's two tables.
Calibration parse_gate_calibration(std::string_view densities, const std::string& density_file_name,
                                   std::string_view materials, const std::string& material_file_name);

/// An element by its symbol or its name, in any letter case.
int read_element(std::string_view name, std::string_view where);

}  // namespace voxdose

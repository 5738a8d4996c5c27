#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/result/dose_grid.h"

namespace voxdose {

/// A measured depth dose or profile.
struct Scan {
  std::optional<std::size_t> axis{};   ///< If the position column is named x, y or z.
  bool is_depth = false;               ///< Positions count from the surface, not from the origin.
  std::vector<ProfilePoint> points{};  ///< In Gy, if the file gives cGy or mGy.
  bool is_relative = false;            ///< The doses are percentages or a detector's readings.
  /// Where a water tank's file puts the scan's 0: crossplane and inplane from the beam's axis, and the depth.
  std::optional<Point> in_tank_cm{};
  bool is_along_axis = true;  ///< False for a diagonal scan.
};

/// Reads a table with a position column that names its unit, a dose column and perhaps an uncertainty column;
/// or a water tank's file. If that has several scans, `number` chooses one, from 1. These throw InputError.
Scan read_scan(const std::filesystem::path& path, std::optional<std::size_t> number = std::nullopt);
Scan parse_scan(std::string_view text, const std::string& file_name,
                std::optional<std::size_t> number = std::nullopt);

/// The scans of PTW's .mcc, IBA's RFA300 or Eclipse's W2CAD; none if the text is in another format.
std::vector<Scan> parse_tank_scans(std::string_view text, const std::string& file_name);

/// CSV that parse_scan reads.
std::string format_profile(std::span<const ProfilePoint> profile, std::size_t axis, bool with_uncertainty,
                           std::string_view unit = "Gy_per_history");

}  // namespace voxdose

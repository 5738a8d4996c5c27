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

/// What a tank's file says of the beam and the detector. Pairs are crossplane, then inplane.
struct TankSetup {
  std::optional<std::array<double, 2>> field_cm{};
  std::array<double, 2> field_centre_cm{};
  /// The header defines a field at the water's surface, so `field_cm` may be there or at the isocentre.
  bool may_be_at_surface = false;
  std::optional<double> ssd_cm{};
  std::optional<double> energy_mv{};
  std::optional<bool> is_unflattened{};
  double collimator_deg = 0;
  double detector_radius_cm = 0;
  /// What it is of, such as "a wedged field", unless that is an open rectangle of photons down on water.
  std::string_view oddity{};
};

/// A measured depth dose or profile.
struct Scan {
  std::optional<std::size_t> axis{};   ///< If the position column is named x, y or z.
  bool is_depth = false;               ///< Positions count from the surface, not from the origin.
  std::vector<ProfilePoint> points{};  ///< In Gy, if the file gives cGy or mGy.
  bool is_relative = false;            ///< The doses are percentages or a detector's readings.
  bool is_in_gray = false;  ///< The column names a unit of dose, and not one per history or per MU.
  /// Where a water tank's file puts the scan's 0: crossplane and inplane from the beam's axis, and the depth.
  /// As you face the gantry these rise to the right, towards you and downwards, which is right-handed.
  std::optional<Point> in_tank_cm{};
  bool is_along_axis = true;
  bool is_diagonal = false;  ///< Its positions are then along the field's diagonal.
  TankSetup setup{};
};

/// Reads a table with a position column that names its unit, a dose column and perhaps an uncertainty column;
/// or a water tank's file. If that has several scans, `number` chooses one, from 1. These throw InputError.
Scan read_scan(const std::filesystem::path& path, std::optional<std::size_t> number = std::nullopt);
Scan parse_scan(std::string_view text, const std::string& file_name,
                std::optional<std::size_t> number = std::nullopt);

/// All scans of such a file. If the user has stated the unit of a table's positions, its header may omit it.
std::vector<Scan> read_scans(const std::filesystem::path& path, std::optional<double> unit_cm = std::nullopt);

/// The scans of PTW's .mcc, IBA's RFA300, W2CAD or Eclipse's export; none if the text is in another format.
std::vector<Scan> parse_tank_scans(std::string_view text, const std::string& file_name);

/// Such as "along x at 10 cm (10 x 10 cm, SSD 90 cm)", for a scan from a tank's file.
std::string describe_scan(const Scan& scan);

/// CSV that parse_scan reads.
std::string format_profile(std::span<const ProfilePoint> profile, std::size_t axis, bool with_uncertainty,
                           std::string_view unit = "Gy_per_history");

}  // namespace voxdose

#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/problem/source.h"

namespace voxdose {

inline constexpr std::size_t kMaxSpots = 100'000;  // In one source, as a table has no more rows.
inline constexpr std::size_t kMaxSpotTableBytes = 64'000'000;

/// One number of a spot: a column of a table, or a key of a spot in a configuration.
struct SpotField {
  std::string_view name;
  double least, most;  ///< In the name's unit.
  double scale;        ///< The factor to the Spot's unit.
  double& (*place)(Spot&);

  /// Throws InputError, naming `where`, if the value is out of range.
  void set(Spot& spot, double value, const std::string& where) const;
};

std::span<const SpotField> spot_fields();

/// Reads a table with a row for each spot, and columns named as `spot_fields`, in any letter case and with
/// the unit in brackets or not. Units may differ, as mm does from cm. `defaults` fills the other fields.
/// Throws InputError.
std::vector<Spot> parse_spot_table(std::string_view text, const std::string& file_name, const Spot& defaults);

}  // namespace voxdose

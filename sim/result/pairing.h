#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>

#include "sim/result/dose_grid.h"
#include "sim/result/summary.h"

namespace voxdose {

/// The two doses at one of the reference's points.
struct DosePair {
  Point position_cm{};
  std::optional<Sample> evaluated;  ///< None outside the evaluated grid.
  Estimate reference;
  bool is_air = false;  ///< At least one phantom is known, and all that are known have air here.
};

/// The reference's points, worked out on demand. It borrows what it was made from.
struct Pairing {
  std::size_t count = 0;
  /// Returns the pair at an index, or nothing where the reference's dose is not known.
  std::function<std::optional<DosePair>(std::size_t)> at;
  /// Whether a high dose at this point may be noise in air, for all that the uncertainties can tell.
  std::function<bool(std::size_t)> may_be_fluke;
  bool evaluated_has_uncertainty = false;
  bool reference_has_uncertainty = false;
};

/// The evaluated dose is averaged over each reference voxel where it is the finer, and interpolated
/// elsewhere.
Pairing pair_with_grid(const DoseGrid& evaluated, const DoseGrid& reference,
                       const Matter& evaluated_matter = Matter(), const Matter& reference_matter = Matter());

/// The scan's uncertainty counts as known unless it is 0 throughout.
Pairing pair_with_scan(const DoseGrid& evaluated, std::span<const ProfilePoint> scan, const ScanLine& line,
                       const Matter& evaluated_matter = Matter());

}  // namespace voxdose

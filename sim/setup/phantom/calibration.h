#pragma once

// The conversion of Hounsfield units to density and material.

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/physics/matter/material.h"
#include "sim/problem/source.h"

namespace voxdose {

inline constexpr double kMaxHu = 100'000;

/// Density against CT number: linear between its points, and constant beyond them.
class DensityCurve {
 public:
  /// Throws InputError unless the CT numbers rise and the density is possible. A density of 0, which tables
  /// often give for -1000 HU, is taken as air's.
  void add(double hu, double density_g_cm3, std::string_view where);

  [[nodiscard]] double density_g_cm3(double hu) const { return value_at(points_, hu); }
  [[nodiscard]] const std::vector<double>& hu() const { return points_.x; }

 private:
  Curve points_;
};

/// Each material applies from its CT number up to the next one's. The first also applies below its own.
struct MaterialBands {
  std::vector<double> from_hu;
  std::vector<Material> materials;

  /// Throws InputError unless the CT numbers rise.
  void add(double hu, Material material, std::string_view where);
  [[nodiscard]] std::size_t index_at(double hu) const;
};

struct Calibration {
  DensityCurve curve;
  MaterialBands bands;
};

/// Schneider, Bortfeld and Schlegel, Phys. Med. Biol. 45, 459 (2000), for 120 kVp.
Calibration schneider_calibration();

/// Makes a material from atomic numbers and their mass fractions or percentages. The density tells a gas from
/// a solid, for Bragg's rule.
Material mixture_of(std::string name, std::span<const int> elements, std::span<const double> shares,
                    double density_g_cm3, std::string_view where);

}  // namespace voxdose

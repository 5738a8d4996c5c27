#pragma once

#include <vector>

#include "sim/physics/matter/material.h"

namespace voxdose {

/// An electron's slowing down under the total stopping power, up to 64 MeV. It is cheap to build, for
/// choosing cut-offs before there are tables. Vacuum counts as water.
class RangeCurve {
 public:
  explicit RangeCurve(const Material& material);

  /// The range in the continuous-slowing-down approximation.
  [[nodiscard]] double range_g_cm2(double energy_mev) const;
  /// The inverse of `range_g_cm2`.
  [[nodiscard]] double energy_mev(double range_g_cm2) const;
  /// The share of its energy that an electron radiates before it stops.
  [[nodiscard]] double radiative_yield(double energy_mev) const;

 private:
  std::vector<double> log_energy_;
  std::vector<double> log_range_;
  std::vector<double> log_yield_;
};

}  // namespace voxdose

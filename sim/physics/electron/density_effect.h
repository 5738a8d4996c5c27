#pragma once

#include <vector>

#include "sim/physics/matter/material.h"

namespace voxdose {

/// Sternheimer's density effect, solved from the material's oscillators as in ICRU Report 37. Only a pure
/// element can be a conductor.
class DensityEffect {
 public:
  explicit DensityEffect(const Material& material);

  [[nodiscard]] double delta(double energy_mev) const;

 private:
  /// Frequencies are in units of the plasma frequency.
  struct Oscillator {
    double strength = 0;
    double bare2 = 0;     ///< The squared frequency; 0 for conduction electrons.
    double shifted2 = 0;  ///< The same with the Lorentz term.
  };

  /// Scales the binding energies by the one factor that gives the material's mean excitation energy.
  void match_mean_excitation(double log_excitation2);

  std::vector<Oscillator> oscillators_;
};

}  // namespace voxdose

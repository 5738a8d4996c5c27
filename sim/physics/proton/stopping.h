#pragma once

#include "sim/physics/electron/density_effect.h"
#include "sim/physics/matter/material.h"

namespace voxdose {

/// A material's electronic stopping power for protons.
///
/// From 2 MeV up it is Bethe's formula with Sternheimer's density effect, and with the shell correction that
/// Barkas and Berger fitted to measurements, which takes in the Barkas and Bloch terms. Below, it turns
/// smoothly into Lindhard and Scharff's law, in proportion to the speed.
class ProtonStopping {
 public:
  /// The material may not be vacuum.
  explicit ProtonStopping(const Material& material);

  [[nodiscard]] double electronic_mev_cm2_g(double energy_mev) const;

 private:
  [[nodiscard]] double stopping_number(double energy_mev) const;
  [[nodiscard]] double per_stopping_number(double energy_mev) const;

  DensityEffect density_effect_;
  double electrons_per_gram_;
  double excitation_mev_;
  double mean_i2_ = 0;  ///< The atoms' I^2 and I^3 in eV, summed for each electron.
  double mean_i3_ = 0;
  double slow_per_root_mev_ = 0;
  double join_mev_ = 2;
  double logarithm_scale_mev_ = 0;  ///< Makes the two parts meet at the join.
};

}  // namespace voxdose

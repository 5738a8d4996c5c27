#pragma once

#include <vector>

#include "sim/physics/matter/material.h"

namespace voxdose {

/// A proton's Coulomb scattering per unit of mass thickness. Angles are squared, in rad^2.
///
/// Collisions with a squared angle over y come at the rate strength / (y (1 + y / ceiling)): Rutherford's
/// law, ended by the size of the nucleus. Those over a cut are hard, and the rest are summed up as soft.
template <class F>
struct CoulombRatesOf {
  F strength_cm2_g;  ///< Moliere's characteristic angle.
  F soft_cm2_g;      ///< The mean square of the soft collisions, those with electrons included.
  F ceiling;
};
using CoulombRates = CoulombRatesOf<float>;

/// Coulomb scattering in one material, with Moliere's screening. Angles are taken as small.
class ProtonCoulomb {
 public:
  /// The material may not be vacuum.
  explicit ProtonCoulomb(const Material& material);

  /// Returns the rates for the angular cut that leaves one hard collision in `hard_spacing_g_cm2`.
  [[nodiscard]] CoulombRates rates(double energy_mev, double hard_spacing_g_cm2) const;

  /// The energy that goes to recoiling atoms: the nuclear stopping power.
  [[nodiscard]] double recoil_mev_cm2_g(double energy_mev) const;

 private:
  /// Momentum transfers are squared, in (MeV/c)^2.
  struct Atom {
    double z, per_gram, mass_mev;
    double screening_transfer;  ///< In the first Born approximation.
    double ceiling_transfer;

    [[nodiscard]] double screening(double beta2) const;
  };

  std::vector<Atom> atoms_;
};

}  // namespace voxdose

#pragma once

#include <span>

#include "sim/physics/electron/element_data.h"
#include "sim/physics/matter/material.h"

namespace voxdose {

/// Integrals of the bremsstrahlung spectrum on either side of a photon threshold.
struct RadiativeLoss {
  double soft_mev_cm2_g = 0;
  double hard_mev_cm2_g = 0;
  double hard_cross_section_cm2_g = 0;
};

/// A material's bremsstrahlung, from the tables of Seltzer and Berger (1986). A positron's is an electron's
/// times the factor of Kim, Pratt, Seltzer and Berger (1986), which does not depend on the photon's energy.
class RadiativeModel {
 public:
  RadiativeModel(const Material& material, bool positron);

  /// `threshold_mev` must be positive. At or above the energy, it makes the whole loss soft.
  [[nodiscard]] RadiativeLoss loss(double energy_mev, double threshold_mev) const;
  [[nodiscard]] double stopping_mev_cm2_g(double energy_mev) const;

  /// Fills one medium's part of ElectronTablesView::spectra.
  void tabulate(std::span<LinearPiece> spectra) const;

 private:
  SpectrumRows rows_;  ///< beta^2 k dsigma/dk in cm^2/g.
};

}  // namespace voxdose

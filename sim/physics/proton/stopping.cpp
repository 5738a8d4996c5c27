#include "sim/physics/proton/stopping.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "sim/physics/electron/element_data.h"
#include "sim/physics/matter/elements.h"
#include "sim/physics/proton/kinematics.h"

namespace voxdose {
namespace {

/// Lindhard and Scharff's stopping cross section at 1 MeV, from which it goes as the root of the energy.
double slow_mev_cm2(int z) {
  constexpr double kAtBohrSpeed = 8 * std::numbers::pi * kElectronMassMev * kElectronRadiusCm *
                                  kElectronRadiusCm / (kFineStructure * kFineStructure);
  return kAtBohrSpeed * z / std::pow(1 + std::cbrt(z * z), 1.5) * std::sqrt(2 / kProtonMassMev) /
         kFineStructure;
}

}  // namespace

ProtonStopping::ProtonStopping(const Material& material)
    : density_effect_(material),
      electrons_per_gram_(electrons_per_gram(material)),
      excitation_mev_(1e-6 * material.mean_excitation_ev) {
  // The elements' mean excitation energies are scaled alike, so that Bragg's rule gives the material's.
  double log_bragg = 0;
  for (const ElementShare& share : material.elements) {
    log_bragg += share.z * atoms_per_gram(share) * std::log(element(share.z).mean_excitation_ev);
  }
  const double scale = material.mean_excitation_ev / std::exp(log_bragg / electrons_per_gram_);
  for (const ElementShare& share : material.elements) {
    // The fit ends with the heaviest elements.
    const double excitation_ev = std::min(scale * element(share.z).mean_excitation_ev, 1000.);
    mean_i2_ += atoms_per_gram(share) / electrons_per_gram_ * std::pow(excitation_ev, 2);
    mean_i3_ += atoms_per_gram(share) / electrons_per_gram_ * std::pow(excitation_ev, 3);
    slow_per_root_mev_ += atoms_per_gram(share) * slow_mev_cm2(share.z);
  }

  // Heavy elements bind most of their electrons too tightly for Bethe's formula at 2 MeV.
  constexpr double kLeastStoppingNumber = 1.8;
  while (stopping_number(join_mev_) < kLeastStoppingNumber) join_mev_ *= 1.1;
  const double bethe = per_stopping_number(join_mev_) * stopping_number(join_mev_);
  const double slow = slow_per_root_mev_ * std::sqrt(join_mev_);
  const double fast = bethe / std::sqrt(1 - std::pow(bethe / slow, 2));
  logarithm_scale_mev_ = join_mev_ / std::expm1(fast / per_stopping_number(join_mev_));
}

double ProtonStopping::per_stopping_number(double energy_mev) const {
  return 2 * ProtonMotion(energy_mev).xi_mev_cm2() * electrons_per_gram_;
}

double ProtonStopping::stopping_number(double energy_mev) const {
  const ProtonMotion proton(energy_mev);
  // The fit holds down to beta gamma = 0.13, or 8 MeV, which is near the correction's broad maximum.
  const double x = 1 / std::max(proton.eta2, 0.13 * 0.13);
  const double shell = x * (0.422377 + x * (0.0304043 - x * 0.00038106)) * 1e-6 * mean_i2_ +
                       x * (3.858019 + x * (-0.1667989 + x * 0.00157955)) * 1e-9 * mean_i3_;
  const double delta = density_effect_.delta(energy_mev * kElectronMassMev / kProtonMassMev);
  return std::log(std::sqrt(2 * kElectronMassMev * proton.eta2 * proton.max_transfer_mev()) /
                  excitation_mev_) -
         proton.beta2 - delta / 2 - shell;
}

double ProtonStopping::electronic_mev_cm2_g(double energy_mev) const {
  if (energy_mev >= join_mev_) return per_stopping_number(energy_mev) * stopping_number(energy_mev);
  const double fast = per_stopping_number(energy_mev) * std::log1p(energy_mev / logarithm_scale_mev_);
  const double slow = slow_per_root_mev_ * std::sqrt(energy_mev);
  return fast * slow / std::hypot(fast, slow);
}

}  // namespace voxdose

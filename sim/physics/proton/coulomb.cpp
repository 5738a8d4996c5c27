#include "sim/physics/proton/coulomb.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "sim/physics/electron/element_data.h"
#include "sim/physics/matter/elements.h"
#include "sim/physics/proton/kinematics.h"

namespace voxdose {
namespace {

/// For one unit charge a cm^2, squared momentum transfers Q have the density (this) / Q^2.
double rutherford_mev2_cm2(const ProtonMotion& proton) { return 2 * kElectronMassMev * proton.xi_mev_cm2(); }

/// The integral of x / (x + screening)^2 from 0 to `ratio` times the screening.
double screened_logarithm(double ratio) { return std::log1p(ratio) - ratio / (1 + ratio); }

}  // namespace

ProtonCoulomb::ProtonCoulomb(const Material& material) {
  constexpr double kHbarCMevFm = 1e13 * kElectronMassMev * kElectronRadiusCm / kFineStructure;
  for (const ElementShare& share : material.elements) {
    const double weight = element(share.z).atomic_weight;
    const double thomas_fermi_mev = kFineStructure * kElectronMassMev * std::cbrt(share.z) / 0.885;
    const double rms_radius_fm = 0.82 * std::cbrt(weight) + 0.58;
    // This ceiling gives the mean square angle of the form factor exp(-Q r^2 / 3).
    const double ceiling = std::exp(-1 - std::numbers::egamma) * 3 * std::pow(kHbarCMevFm / rms_radius_fm, 2);
    atoms_.push_back({.z = static_cast<double>(share.z),
                      .per_gram = atoms_per_gram(share),
                      .mass_mev = weight * kMassUnitMev,
                      .screening_transfer = 1.13 * thomas_fermi_mev * thomas_fermi_mev,
                      .ceiling_transfer = ceiling});
  }
}

double ProtonCoulomb::Atom::screening(double beta2) const {
  return screening_transfer * (1 + 3.34 * std::pow(z * kFineStructure, 2) / beta2);
}

CoulombRates ProtonCoulomb::rates(double energy_mev, double hard_spacing_g_cm2) const {
  const ProtonMotion proton(energy_mev);
  const double unit = rutherford_mev2_cm2(proton);
  double strength = 0;
  double log_ceiling = 0;
  for (const Atom& atom : atoms_) {
    const double own = unit * atom.per_gram * atom.z * atom.z;
    strength += own;
    log_ceiling += own * std::log(atom.ceiling_transfer);
  }
  const double cut = strength * hard_spacing_g_cm2;
  // An electron cannot turn a proton by more than the ratio of their masses, so all its collisions are soft.
  const double electron_end = 2 * kElectronMassMev * proton.max_transfer_mev() / std::numbers::e;
  double soft = 0;
  for (const Atom& atom : atoms_) {
    soft += unit * atom.per_gram * atom.z *
            (atom.z * screened_logarithm(cut / atom.screening(proton.beta2)) +
             screened_logarithm(electron_end / atom.screening_transfer));
  }
  const auto angle = [&](double transfer) { return static_cast<float>(transfer / proton.momentum2_mev2); };
  return {angle(strength), angle(soft), angle(std::exp(log_ceiling / strength))};
}

double ProtonCoulomb::recoil_mev_cm2_g(double energy_mev) const {
  const ProtonMotion proton(energy_mev);
  double total = 0;
  for (const Atom& atom : atoms_) {
    const double head_on = 4 * proton.momentum2_mev2 / std::pow(1 + kProtonMassMev / atom.mass_mev, 2);
    const double end = std::min(head_on, std::numbers::e * atom.ceiling_transfer);
    total += atom.per_gram * atom.z * atom.z / (2 * atom.mass_mev) *
             screened_logarithm(end / atom.screening(proton.beta2));
  }
  return total * rutherford_mev2_cm2(proton);
}

}  // namespace voxdose

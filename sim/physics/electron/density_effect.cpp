#include "sim/physics/electron/density_effect.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "sim/core/constants.h"
#include "sim/physics/electron/element_data.h"
#include "sim/physics/electron/kinematics.h"

namespace voxdose {
namespace {

constexpr int kMaxNewtonSteps = 60;

double plasma_energy_ev(double electrons_per_cm3) {
  constexpr double kHbarCEvCm = 1e6 * kElectronMassMev * kElectronRadiusCm / kFineStructure;
  return kHbarCEvCm * std::sqrt(4 * std::numbers::pi * electrons_per_cm3 * kElectronRadiusCm);
}

}  // namespace

DensityEffect::DensityEffect(const Material& material) {
  const double electrons = electrons_per_gram(material);
  const double plasma_ev = plasma_energy_ev(electrons * material.density_g_cm3);
  for (const ElementShare& share : material.elements) {
    if (share.mass_fraction == 0) continue;
    for (const BoundShell& shell : atomic_shells(share.z)) {
      const bool free = shell.conducts && material.elements.size() == 1;
      const double strength = shell.electrons * atoms_per_gram(share) / electrons;
      const double bare2 = free ? 0 : std::pow(shell.binding_ev / plasma_ev, 2);
      oscillators_.push_back({strength, bare2, bare2 + (free ? 1 : 2. / 3) * strength});
    }
  }
  match_mean_excitation(2 * std::log(material.mean_excitation_ev / plasma_ev));
}

void DensityEffect::match_mean_excitation(double log_excitation2) {
  // The sum is convex in the factor's logarithm. An I too low for the density has no root: hence the floor.
  constexpr double kLowestLogFactor = -20;
  double log_factor = 0;
  for (int step = 0; step < kMaxNewtonSteps; ++step) {
    const double factor = std::exp(log_factor);
    double excess = -log_excitation2;
    double slope = 0;
    for (const Oscillator& oscillator : oscillators_) {
      const double shifted2 = oscillator.shifted2 + (factor - 1) * oscillator.bare2;
      excess += oscillator.strength * std::log(shifted2);
      slope += oscillator.strength * factor * oscillator.bare2 / shifted2;
    }
    if (std::abs(excess) < 1e-9 || slope == 0) break;
    log_factor = std::max(log_factor - excess / slope, kLowestLogFactor);
  }
  const double factor = std::exp(log_factor);
  for (Oscillator& oscillator : oscillators_) {
    oscillator.shifted2 += (factor - 1) * oscillator.bare2;
    oscillator.bare2 *= factor;
  }
}

double DensityEffect::delta(double energy_mev) const {
  // The root of sum f / (bare2 + x) = 1 / momentum2. The sum's reciprocal is concave and nearly straight,
  // so Newton's method on it climbs to the root from below.
  const Kinematics particle(energy_mev);
  double x = 1e-12;
  for (int step = 0; step < kMaxNewtonSteps; ++step) {
    double sum = 0;
    double fall = 0;
    for (const Oscillator& oscillator : oscillators_) {
      const double inverse = 1 / (oscillator.bare2 + x);
      sum += oscillator.strength * inverse;
      fall += oscillator.strength * inverse * inverse;
    }
    const double excess = sum * particle.momentum2 - 1;
    if (step == 0 && excess <= 0) return 0;  // An insulator below its threshold.
    if (excess < 1e-6) break;
    x += excess * sum / fall;
  }
  double delta = -x * (1 - particle.beta2);
  for (const Oscillator& oscillator : oscillators_) {
    delta += oscillator.strength * std::log(1 + x / oscillator.shifted2);
  }
  return std::max(delta, 0.);
}

}  // namespace voxdose

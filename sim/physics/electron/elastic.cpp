#include "sim/physics/electron/elastic.h"

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "sim/core/constants.h"
#include "sim/physics/electron/element_data.h"
#include "sim/physics/electron/kinematics.h"

namespace voxdose {
namespace {

double moliere_screening(int z, const Kinematics& particle) {
  constexpr double kThomasFermiRadius = 0.88534;
  const double angle = kFineStructure * std::cbrt(z) / (2 * kThomasFermiRadius);
  const double coupling = kFineStructure * z;
  return angle * angle / particle.momentum2 * (1.13 + 3.76 * coupling * coupling / particle.beta2);
}

/// The integrals of s^(m/2) / (s + eta)^2 over [0, 1], for m from 0 to 7.
std::array<double, 8> half_power_moments(double eta) {
  const double root = std::sqrt(eta);
  const double arc = std::atan(1 / root);
  std::array<double, 8> single{std::log1p(1 / eta), 2 - 2 * root * arc};  // With one power of s + eta.
  std::array<double, 8> moments{1 / (eta * (1 + eta)), arc / root - 1 / (1 + eta)};
  for (std::size_t m = 2; m < moments.size(); ++m) {
    single[m] = 2 / static_cast<double>(m) - eta * single[m - 2];
    moments[m] = single[m - 2] - eta * moments[m - 2];
  }
  return moments;
}

}  // namespace

AtomScattering atom_scattering(int z, bool positron, double energy_mev, double hard_transport_cm2) {
  const Kinematics particle(energy_mev);
  const ElasticCorrection correction = elastic_correction(z, positron, std::sqrt(particle.momentum2));
  const double screening = correction.screening_ratio * moliere_screening(z, particle);
  const std::array<double, 8> moments = half_power_moments(screening);
  double total = 0;
  double transport = 0;
  for (std::size_t power = 0; power < correction.mott.size(); ++power) {
    total += correction.mott[power] * moments[power];
    transport += 2 * correction.mott[power] * moments[power + 2];
  }
  const double unit_strength = kCollisionAreaCm2 / (2 * particle.beta2 * particle.momentum2);
  const double xi = std::max(1 - hard_transport_cm2 / (unit_strength * transport), 0.);
  const double strength = unit_strength * z * (z + xi);
  return {.strength_cm2 = strength,
          .screening = screening,
          .mott = correction.mott,
          .total_cm2 = strength * total,
          .transport_cm2 = strength * transport};
}

void SingleScattering::add(const AtomScattering& atom, double atoms_per_gram) {
  constexpr std::size_t kElementsOfTissue = 12;
  if (terms_.empty()) terms_.reserve(kElementsOfTissue);
  terms_.push_back({atom, atoms_per_gram * atom.strength_cm2});
  strength_cm2_g_ += atoms_per_gram * atom.strength_cm2;
  total_cm2_g_ += atoms_per_gram * atom.total_cm2;
  transport_cm2_g_ += atoms_per_gram * atom.transport_cm2;
}

double SingleScattering::density_cm2_g(double s) const {
  const double sin_half_angle = std::sqrt(s);
  double sum = 0;
  for (const auto& [atom, strength] : terms_) {
    sum += strength * atom.mott_factor(sin_half_angle) / ((s + atom.screening) * (s + atom.screening));
  }
  return sum;
}

}  // namespace voxdose

#include "sim/physics/electron/inelastic.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "sim/core/constants.h"
#include "sim/physics/electron/element_data.h"
#include "sim/physics/electron/kinematics.h"

namespace voxdose {
namespace {

/// The cross section in e = W/T, over that of Rutherford's 1/e^2.
double relative_cross_section(const Kinematics& particle, double e, bool positron) {
  const double tau = particle.tau;
  if (!positron) {
    const double a = tau * tau / ((tau + 1) * (tau + 1));
    const double r = e / (1 - e);
    return 1 + r * (r - 1 + a) + a * e * e;
  }
  const double y = 1 / (tau + 2);
  const double xe = tau * y * e;
  return 1 - particle.beta2 * e * (2 - y * y - xe * (3 + y * y) + xe * xe * (1 + tau * y - xe));
}

/// The integral of `integrand(e)` over ln(e), by Simpson's rule. Its nodes crowd towards the upper end, the
/// only place where the cross sections depart from Rutherford's.
template <class Integrand>
double integrate_over_log(double low, double high, Integrand integrand) {
  constexpr int kSteps = 64;
  if (low >= high) return 0;
  const double span = std::log(high / low);
  double sum = 0;
  for (int step = 1; step <= kSteps; ++step) {
    const double t = static_cast<double>(step) / kSteps;
    const int weight = step == kSteps ? 1 : 2 + 2 * (step % 2);
    sum += weight * 2 * t * integrand(high * std::exp(-span * t * t));
  }
  return sum * span / (3 * kSteps);
}

}  // namespace

HardCollisions hard_collisions(double energy_mev, double threshold_mev, bool positron) {
  const Kinematics particle(energy_mev);
  const double lowest = threshold_mev / energy_mev;
  const double highest = positron ? 1 : 0.5;
  if (lowest >= highest) return {};
  const auto law = [&](double e) { return relative_cross_section(particle, e, positron); };
  const auto one_minus_cos = [&](double e) {
    const double sin2 = 2 * e / (particle.tau * (1 - e) + 2);
    return sin2 / (1 + std::sqrt(1 - sin2));
  };
  const double scale = kCollisionAreaCm2 / (particle.beta2 * particle.tau);
  const double beyond_rutherford =
      integrate_over_log(lowest, highest, [&](double e) { return (law(e) - 1) / e; });
  return {.cross_section_cm2 = scale * (1 / lowest - 1 / highest + beyond_rutherford),
          .loss_mev_cm2 = scale * energy_mev * integrate_over_log(lowest, highest, law),
          .transport_cm2 = scale * integrate_over_log(
                                       lowest, 0.5, [&](double e) { return law(e) * one_minus_cos(e) / e; })};
}

SoftCollisions soft_collisions(double energy_mev, double threshold_mev, bool positron) {
  constexpr int kSteps = 8;  // Of the midpoint rule: the integrands are nearly constant, and nearly linear.
  const Kinematics particle(energy_mev);
  const double step = std::min(threshold_mev / energy_mev, positron ? 1 : 0.5) / kSteps;
  const double scale = kCollisionAreaCm2 / (particle.beta2 * particle.tau) * energy_mev * energy_mev * step;
  SoftCollisions sums;
  for (int i = 0; i < kSteps; ++i) {
    const double e = (i + 0.5) * step;
    const double square = scale * relative_cross_section(particle, e, positron);
    sums.square_mev2_cm2 += square;
    sums.cube_mev3_cm2 += square * e * energy_mev;
  }
  return sums;
}

double annihilation_cross_section_cm2(double energy_mev) {
  const Kinematics particle(energy_mev);
  const double gamma = particle.tau + 1;
  const double momentum = std::sqrt(particle.momentum2);
  return kCollisionAreaCm2 / (2 * (gamma + 1)) *
         ((gamma * gamma + 4 * gamma + 1) / particle.momentum2 * std::log(gamma + momentum) -
          (gamma + 3) / momentum);
}

CollisionStopping::CollisionStopping(const Material& material)
    : electrons_per_gram_(electrons_per_gram(material)),
      mean_excitation_mev_(1e-6 * material.mean_excitation_ev),
      density_effect_(material) {}

double CollisionStopping::mev_cm2_g(double energy_mev, bool positron) const {
  // Bethe's logarithm fails as T nears I. Rao-Sahib and Wittry (1974) go on as 1 / sqrt(T) from 6.338 I,
  // where that law is tangent to it.
  const double joint_mev = std::max(energy_mev, 6.338 * mean_excitation_mev_);
  return bethe_mev_cm2_g(joint_mev, positron) * std::sqrt(joint_mev / energy_mev);
}

double CollisionStopping::bethe_mev_cm2_g(double energy_mev, bool positron) const {
  constexpr double kLn2 = std::numbers::ln2;
  const Kinematics particle(energy_mev);
  const double tau = particle.tau;
  const double y = 1 / (tau + 2);
  const double close = positron ? 2 * kLn2 - particle.beta2 / 12 * (23 + y * (14 + y * (10 + 4 * y)))
                                : (1 - particle.beta2) * (1 + tau * tau / 8 - (2 * tau + 1) * kLn2);
  const double ratio = energy_mev / mean_excitation_mev_;
  return kCollisionAreaCm2 * kElectronMassMev * electrons_per_gram_ / particle.beta2 *
         (std::log(ratio * ratio * (1 + tau / 2)) + close - density_effect_.delta(energy_mev));
}

}  // namespace voxdose

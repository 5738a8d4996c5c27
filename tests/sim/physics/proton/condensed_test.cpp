// Straggling and multiple scattering, summed over a slab at a fixed energy.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "sim/core/vector.h"
#include "sim/physics/proton/knock_on.h"
#include "sim/physics/proton/scattering.h"
#include "sim/physics/proton/straggling.h"
#include "tests/sim/physics/proton/fixture.h"
#include "tests/support/histogram.h"

namespace voxdose {
namespace {

constexpr int kSamples = 40'000;
constexpr float kEnergyMev = 150;

double quantile(const std::vector<double>& sorted, double share) {
  return sorted[static_cast<std::size_t>(share * static_cast<double>(sorted.size()))];
}

/// In rising order.
std::vector<double> losses_mev(float thickness_g_cm2, int steps, int samples = kSamples) {
  const ProtonSlowing here = HostProtonTables(water_of(75)).at(kEnergyMev);
  const float step = thickness_g_cm2 / static_cast<float>(steps);
  Rng rng{.seed = 3};
  std::vector<double> losses(samples);
  for (double& loss : losses) {
    for (int i = 0; i < steps; ++i) {
      const RandomWords w = rng.words();
      loss += sample_energy_loss(here.stopping_mev_cm2_g * step, here.interval.xi * step / kEnergyMev,
                                 effective_max_transfer_mev(kEnergyMev), w.d, bell_from(w.b, w.c));
    }
  }
  std::ranges::sort(losses);
  return losses;
}

/// Bohr's variance with its relativistic factor, in water.
double bohr_mev2(double thickness_g_cm2) {
  const double beta2 = ProtonMotion(kEnergyMev).beta2;
  return 0.1569 * 0.55508 * thickness_g_cm2 * (1 - beta2 / 2) / (1 - beta2);
}

TEST(ProtonKnockOns, FollowBhabhasLawForAHeavyParticleAndConserveMomentum) {
  constexpr int kSteps = 2'000'000;
  constexpr float kThresholdMev = 0.01f;
  constexpr float kXiMev = 0.008f;
  const ProtonMotion proton(kEnergyMev);
  const double most_mev = proton.max_transfer_mev();
  const ProtonKnockOns law(kEnergyMev, kThresholdMev);
  Rng rng{.seed = 9};
  Histogram transfers({.bins = 60, .low = kThresholdMev, .high = most_mev});
  double mean_mev = 0;
  for (int step = 0; step < kSteps; ++step) {
    const RandomWords words = rng.words();
    const float mev = law.sample_mev(kXiMev, words.a, uniform_from(words.b));
    if (mev > 0) transfers.add(mev);
    mean_mev += mev / double{kSteps};
  }
  const auto density = [&](double beta2) {
    return [=](double w) { return (1 - beta2 * w / most_mev) / (w * w); };
  };
  EXPECT_GT(chi_square_p_value_of_density(transfers, density(proton.beta2)), 1e-4);
  EXPECT_LT(chi_square_p_value_of_density(transfers, density(0)), 1e-9);
  EXPECT_NEAR(mean_mev / law.mean_loss_mev(kXiMev), 1, 0.004);

  for (const double mev : {0.02, 0.3}) {
    const double forward =
        mev * (kEnergyMev + kProtonMassMev + kElectronMassMev) / std::sqrt(proton.momentum2_mev2);
    const double cosine = forward / std::sqrt(mev * (mev + 2 * kElectronMassMev));
    EXPECT_NEAR(1 - law.one_minus_cos(static_cast<float>(mev)), cosine, 1e-5);
  }
}

TEST(ProtonStraggling, KeepsTheMeanAndBohrsVarianceInStepsOfAnyLength) {
  for (const int steps : {1, 5, 40, 100}) {
    double sum = 0;
    double square = 0;
    for (const double loss : losses_mev(0.4f, steps)) {
      sum += loss / kSamples;
      square += loss * loss / kSamples;
    }
    EXPECT_NEAR(sum / (0.4 * 5.445), 1, 0.003) << steps;
    EXPECT_NEAR((square - sum * sum) / bohr_mev2(0.4), 1, 0.05) << steps;
  }
}

TEST(ProtonStraggling, AThinStepHasLandausTailAndNeverGains) {
  constexpr int kMany = 1'000'000;
  constexpr float kAirVoxel = 2e-4f;
  const std::vector<double> losses = losses_mev(kAirVoxel, 1, kMany);
  EXPECT_GE(losses.front(), 0);
  const double xi_mev = 0.1535 * 0.55508 * kAirVoxel / ProtonMotion(kEnergyMev).beta2;
  const auto hard = static_cast<double>(losses.end() - std::ranges::lower_bound(losses, 0.03));
  EXPECT_NEAR(hard / kMany / (xi_mev * (1 / 0.03 - 1 / 0.35)), 1, 0.1);
  EXPECT_NEAR(std::accumulate(losses.begin(), losses.end(), 0.) / kMany / (kAirVoxel * 5.445), 1, 0.015);
}

/// Squared polar angles, in rising order.
std::vector<double> angles2(const Material& material, float thickness_g_cm2, int steps) {
  const ProtonSlowing here = HostProtonTables(material).at(kEnergyMev);
  const float step = thickness_g_cm2 / static_cast<float>(steps);
  Rng rng{.seed = 4};
  std::vector<double> squares(kSamples);
  for (double& square : squares) {
    Vec3 direction{0, 0, 1};
    for (int i = 0; i < steps; ++i) {
      const RandomWords w = rng.words();
      const CoulombRates rates = here.coulomb(kEnergyMev);
      const float mean =
          step * rates.soft_cm2_g +
          sample_hard_square_angle(rates, step, step / (kProtonStepShare * here.range_g_cm2), w.c);
      direction = deflected(direction, sample_gaussian_deflection(mean, w.a), uniform_from(w.b));
    }
    square = direction.x * direction.x + direction.y * direction.y;
  }
  std::ranges::sort(squares);
  return squares;
}

/// Moliere's theory for one element, in the form of Lynch and Dahl.
struct Moliere {
  Moliere(double z, double weight, double thickness_g_cm2) {
    const ProtonMotion proton(kEnergyMev);
    characteristic2 = 0.157 * z * z / weight * thickness_g_cm2 / (proton.momentum2_mev2 * proton.beta2);
    const double screening2 = 2.007e-5 * std::cbrt(z * z) *
                              (1 + 3.34 * std::pow(z * kFineStructure, 2) / proton.beta2) /
                              proton.momentum2_mev2;
    for (int i = 0; i < 20; ++i) b = std::log(b * characteristic2 / (1.167 * screening2));
    // Collisions with electrons, which end at the ratio of the masses, count about half as much as with Z
    // + 1.
    b *= 1 + 0.5 / z;
  }

  /// The share within a squared angle: the Hankel transform of Bethe's exp(-y^2 / 4 (b - ln(y^2 / 4))).
  [[nodiscard]] double share_within(double angle2) const {
    const double reduced = std::sqrt(angle2 / (characteristic2 * b));
    double share = 0;
    for (int i = 0; i < 1000; ++i) {
      const double u = (i + 0.5) * 0.01;
      share += 0.01 * reduced * std::cyl_bessel_j(1, reduced * u) *
               std::exp(-u * u / 4 * (1 - std::log(u * u / 4) / b));
    }
    return share;
  }

  double characteristic2 = 0;
  double b = 10;
};

TEST(ProtonScattering, FollowsMolieresLawInStepsOfAnyLength) {
  struct Slab {
    Material material;
    double weight;
    float thickness_g_cm2;
  };
  for (const Slab& slab :
       {Slab{{"", 2, {{6, 1}}, 81}, 12.011, 2}, Slab{{"", 2.7, {{13, 1}}, 166}, 26.98, 0.5f},
        Slab{{"", 11, {{82, 1}}, 823}, 207.2, 2}}) {
    const Moliere law(slab.material.elements[0].z, slab.weight, slab.thickness_g_cm2);
    for (const int steps : {1, 4, 16}) {
      const std::vector<double> squares = angles2(slab.material, slab.thickness_g_cm2, steps);
      SCOPED_TRACE(testing::Message() << "Z = " << slab.material.elements[0].z << ", " << steps << " steps");
      // An angle 3% off moves the median by 0.02. The theory's nucleus is a point, which lead's is far from.
      EXPECT_NEAR(law.share_within(quantile(squares, 0.5)), 0.5, 0.025);
      if (slab.weight > 200) continue;
      EXPECT_NEAR(law.share_within(quantile(squares, 0.9)), 0.9, 0.02);
      EXPECT_NEAR(law.share_within(quantile(squares, 0.99)), 0.99, 0.005);
    }
  }
}

TEST(ProtonScattering, HasHighlandsWidthInWater) {
  const double radiation_lengths = 1 / 36.08;
  const ProtonMotion proton(kEnergyMev);
  const double highland = 14.1 / std::sqrt(proton.momentum2_mev2 * proton.beta2) *
                          std::sqrt(radiation_lengths) * (1 + std::log10(radiation_lengths) / 9);
  const double median2 = quantile(angles2(water_of(75), 1, 5), 0.5);
  EXPECT_NEAR(std::sqrt(median2 / (2 * std::numbers::ln2)) / highland, 1, 0.05);
}

}  // namespace
}  // namespace voxdose

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <utility>

#include "sim/core/constants.h"
#include "sim/physics/electron/annihilation.h"
#include "sim/physics/electron/bremsstrahlung.h"
#include "sim/physics/electron/element_data.h"
#include "sim/physics/electron/inelastic.h"
#include "sim/physics/electron/kinematics.h"
#include "sim/physics/electron/knock_on.h"
#include "sim/physics/electron/radiative.h"
#include "tests/sim/physics/electron/fixture.h"
#include "tests/support/histogram.h"

namespace voxdose {
namespace {

using Law = std::function<double(double)>;

constexpr int kSamples = 400'000;
constexpr double kMass = kElectronMassMev;

/// Samples of a value in [low, high] must follow the first density and not the second.
void expect_law(const std::function<double(Rng&)>& draw, double low, double high, const Law& right,
                const Law& wrong) {
  Rng rng{.seed = 11};
  Histogram logs({.bins = 40, .low = std::log(low) - 1e-6, .high = std::log(high) + 1e-6});
  for (int i = 0; i < kSamples; ++i) logs.add(std::log(draw(rng)));
  const auto p_value = [&](const Law& law) {
    return chi_square_p_value_of_density(logs, [&](double x) { return std::exp(x) * law(std::exp(x)); });
  };
  EXPECT_EQ(logs.outside(), 0U);
  EXPECT_GT(p_value(right), 1e-4);
  EXPECT_LT(p_value(wrong), 1e-9);
}

double integral(const Law& law, double low, double high) {
  constexpr int kSteps = 20'000;
  const double step = std::log(high / low) / kSteps;
  double sum = 0;
  for (int i = 0; i < kSteps; ++i) {
    const double x = low * std::exp(step * (i + 0.5));
    sum += step * x * law(x);
  }
  return sum;
}

/// dsigma/dW in cm^2/MeV, in the form of ICRU Report 37.
Law moller(double t) {
  return [t](double w) {
    const double total = t + kMass;
    return kCollisionAreaCm2 * kMass / Kinematics(t).beta2 *
           (1 / (w * w) + 1 / ((t - w) * (t - w)) + 1 / (total * total) -
            kMass * (2 * t + kMass) / (total * total * w * (t - w)));
  };
}

/// dsigma/dW in cm^2/MeV, in the form of the PENELOPE manual.
Law bhabha(double t) {
  return [t](double w) {
    const double g = 1 + t / kMass;
    const double a = std::pow((g - 1) / g, 2);
    const double p = (g + 1) * (g + 1);
    const double e = w / t;
    return kCollisionAreaCm2 * kMass / (Kinematics(t).beta2 * w * w) *
           (1 - a * (2 * p - 1) / (g * g - 1) * e + a * (3 * p + 1) / p * e * e -
            a * 2 * g * (g - 1) / p * e * e * e + a * (g - 1) * (g - 1) / p * e * e * e * e);
  };
}

TEST(KnockOn, EnergiesFollowMollerAndBhabha) {
  const Law rutherford = [](double w) { return 1 / (w * w); };
  for (const auto& pair : {std::pair{0.05f, 0.005f}, {1.f, 0.1f}, {20.f, 1.f}}) {
    const float energy = pair.first;
    const float threshold = pair.second;
    SCOPED_TRACE(energy);
    expect_law([&](Rng& rng) { return sample_moller(energy, threshold, rng); }, threshold, energy / 2,
               moller(energy), rutherford);
    expect_law([&](Rng& rng) { return sample_bhabha(energy, threshold, rng); }, threshold, energy,
               bhabha(energy), rutherford);
  }
}

TEST(KnockOn, RatesAndLossesIntegrateTheLaws) {
  for (const bool positron : {false, true}) {
    for (const double energy : {0.003, 0.3, 50.}) {
      const Law law = positron ? bhabha(energy) : moller(energy);
      const double most = positron ? energy : energy / 2;
      const HardCollisions hard = hard_collisions(energy, 0.001, positron);
      EXPECT_NEAR(hard.cross_section_cm2 / integral(law, 0.001, most), 1, 1e-4);
      EXPECT_NEAR(hard.loss_mev_cm2 / integral([&](double w) { return w * law(w); }, 0.001, most), 1, 1e-4);
      const auto deflected = [&](double w) {
        return law(w) * knock_on_one_minus_cos(static_cast<float>(energy), static_cast<float>(energy - w));
      };
      EXPECT_NEAR(hard.transport_cm2 / integral(deflected, 0.001, energy / 2), 1, 1e-3);
    }
  }
}

TEST(KnockOn, AnglesConserveMomentum) {
  const auto along = [](float energy, float outgoing) {
    return std::sqrt(Kinematics(outgoing).momentum2) * (1 - knock_on_one_minus_cos(energy, outgoing));
  };
  for (const float energy : {0.004f, 1.f, 50.f}) {
    for (const float share : {1e-4f, 0.1f, 0.5f, 1.f}) {
      const double sum = along(energy, share * energy) + along(energy, energy - share * energy);
      EXPECT_NEAR(sum / std::sqrt(Kinematics(energy).momentum2), 1, 1e-6);
    }
  }
  EXPECT_NEAR(knock_on_one_minus_cos(48, 48 - 0x1p-10f) / (kMass * 0x1p-10 / (48 * (48 + 2 * kMass))), 1,
              1e-4);
}

TEST(HardEvents, GiveNothingBelowTheirThresholds) {
  const HostTables tables({named("water")});
  Rng rng;
  EXPECT_EQ(sample_moller(0.1f, 0.05f, rng), 0);
  EXPECT_EQ(sample_bhabha(0.05f, 0.05f, rng), 0);
  EXPECT_EQ(sample_bremsstrahlung(tables.view, 0, 0.01f, rng), 0);
}

TEST(Bremsstrahlung, EnergiesFollowSeltzerAndBerger) {
  const HostTables tables({named("tungsten")});
  const auto law_at = [](float energy) -> Law {
    const SpectrumRow& row = scaled_bremsstrahlung(74)[ElectronShapeGrid::locate(energy).index];
    return [&row, energy](double k) {
      const double place = kSpectrumCells * (1 - std::sqrt(1 - k / energy));
      const auto cell = static_cast<std::size_t>(place);
      return std::lerp(row[cell], row[cell + 1], place - std::floor(place)) / k;
    };
  };
  for (const float energy : {0.125f, 24.f}) {
    expect_law([&](Rng& rng) { return sample_bremsstrahlung(tables.view, 0, energy, rng); }, 0.01, energy,
               law_at(energy), [](double k) { return 1 / k; });
  }
}

TEST(Bremsstrahlung, SoftAndHardLossesAddUpToTheStoppingPower) {
  const std::vector materials{named("bone"), named("lead")};
  TestSettings settings;
  settings.tables.photon_threshold_mev = 0.1;
  const HostTables with(materials, settings);
  settings.tables.radiation = false;
  const HostTables without(materials, settings);
  Rng rng{.seed = 5};
  for (uint32_t medium = 0; medium < 4; ++medium) {
    const RadiativeModel model(materials[medium / 2], medium % 2 == 1);
    for (const float energy : {0.31f, 2.45f, 41.f}) {
      constexpr int kPhotons = 1'000'000;  // The mean is good to 0.15%.
      double sum = 0;
      for (int i = 0; i < kPhotons; ++i) sum += sample_bremsstrahlung(with.view, medium, energy, rng);
      const double hard =
          with.view.hard_rates(medium, ElectronGrid::locate(energy)).bremsstrahlung * sum / kPhotons;
      const double soft = with.at(medium, energy, &ElectronNode::stopping_mev_cm2_g) -
                          without.at(medium, energy, &ElectronNode::stopping_mev_cm2_g);
      EXPECT_NEAR((hard + soft) / model.stopping_mev_cm2_g(energy), 1, 0.005) << medium << ' ' << energy;
    }
  }
}

TEST(Bremsstrahlung, AnglesFollowABoostedDipole) {
  for (const float energy : {0.05f, 50.f}) {
    const double beta = std::sqrt(Kinematics(energy).beta2);
    Rng rng{.seed = 3};
    Histogram at_rest({.bins = 40, .low = -1, .high = 1});
    for (int i = 0; i < kSamples; ++i) {
      const double cosine = 1. - sample_bremsstrahlung_angle(energy, rng);
      at_rest.add((cosine - beta) / (1 - beta * cosine));
    }
    EXPECT_GT(chi_square_p_value_of_density(at_rest, [](double mu) { return 1 + mu * mu; }), 1e-4);
    EXPECT_LT(chi_square_p_value_of_density(at_rest, [](double) { return 1.; }), 1e-9);
  }
}

TEST(Annihilation, EnergiesAndCrossSectionFollowHeitler) {
  for (const float energy : {0.1f, 2.f, 50.f}) {
    SCOPED_TRACE(energy);
    const double tau = energy / kMass;
    const auto term = [&](double k) { return (tau + 2 + 2 * (tau + 1) / (tau + 2) - 1 / k) / k - 1; };
    const Law heitler = [&](double k) { return term(k) + term(tau + 2 - k); };
    const double least = 1 / (1 + std::sqrt(tau / (tau + 2)));
    const auto softer = [&](Rng& rng) {
      const Annihilation pair = sample_annihilation(energy, rng);
      return std::min(pair.first_mev, pair.second_mev) / kMass;
    };
    expect_law(softer, least * (1 - 1e-5), tau / 2 + 1, heitler, [](double k) { return 1 / k; });
    const double total = kCollisionAreaCm2 / (2 * tau * (tau + 2)) * integral(heitler, least, tau / 2 + 1);
    EXPECT_NEAR(annihilation_cross_section_cm2(energy) / total, 1, 1e-5);
  }
}

TEST(Annihilation, ConservesEnergyAndMomentum) {
  Rng rng{.seed = 2};
  for (const float energy : {0.001f, 1.f, 50.f}) {
    const double total = energy + 2 * kMass;
    for (int i = 0; i < 1000; ++i) {
      const auto [first, second, first_turn, second_turn] = sample_annihilation(energy, rng);
      ASSERT_NEAR(first + second, total, 1e-6 * total);
      ASSERT_NEAR(first * (1 - first_turn) + second * (1 - second_turn), std::sqrt(energy * total),
                  2e-5 * total);
      ASSERT_NEAR(first * std::sqrt(first_turn * (2 - first_turn)),
                  second * std::sqrt(second_turn * (2 - second_turn)), 3e-3 * total);
    }
  }
}

}  // namespace
}  // namespace voxdose

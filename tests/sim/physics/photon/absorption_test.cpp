#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "sim/physics/photon/pair.h"
#include "sim/physics/photon/photoelectric.h"
#include "tests/sim/physics/photon/fixture.h"
#include "tests/support/histogram.h"

namespace voxdose {
namespace {

constexpr int kSamples = 400'000;

double speed(double kinetic_mev) { return std::sqrt(1 - std::pow(1 + kinetic_mev / kElectronMassMev, -2)); }

TEST(Photoelectric, ShellsFollowTheirPartialCrossSections) {
  const Bench bench{"water", "Mercuric Iodide"};
  const std::vector<Atom> atoms = atoms_of(bench.materials[1]);
  for (const float energy_mev : {0.0135f, 0.04f, 0.1f}) {
    // The first bin holds the shells that cannot fluoresce. The others go by binding energy.
    std::vector<float> bindings_mev{0};
    std::vector<double> weights{0};
    std::vector<double> unweighted{0};
    for (const auto& [per_gram, data] : atoms) {
      weights[0] += per_gram * data.photoelectric.at(energy_mev);
      unweighted[0] += data.photoelectric.at(energy_mev);
      for (std::size_t i = 0; i < data.radiant_shells.size(); ++i) {
        bindings_mev.push_back(static_cast<float>(data.shells[i].binding_mev));
        unweighted.push_back(data.radiant_shells[i].photoelectric.at(energy_mev));
        weights.push_back(per_gram * unweighted.back());
        weights[0] -= weights.back();
        unweighted[0] -= unweighted.back();
      }
    }
    Rng rng{.seed = 5};
    const uint32_t interval = bench.view.interval(energy_mev);
    std::vector<uint64_t> counts(weights.size());
    for (int i = 0; i < kSamples; ++i) {
      const PhotoEvent event = sample_photoelectric(bench.view, 1, interval, energy_mev, rng.uniforms().a);
      const float binding_mev = bench.view.vacancies[event.vacancy].binding_mev;
      ASSERT_EQ(event.electron_mev, energy_mev - binding_mev);
      ++counts.at(std::ranges::find(bindings_mev, binding_mev) - bindings_mev.begin());
    }
    EXPECT_GT(chi_square_p_value(counts, weights), kAccepted);
    EXPECT_LT(chi_square_p_value(counts, unweighted), kRejected);
    EXPECT_EQ(sample_photoelectric(bench.view, 0, interval, energy_mev, uniform_from(0)).vacancy, 0U);
  }
}

TEST(Photoelectric, AnglesFollowSautersLaw) {
  for (const float electron_mev : {0.001f, 0.1f, 2.f, 50.f}) {
    const double beta = speed(electron_mev);
    const double gamma = 1 + electron_mev / kElectronMassMev;
    Rng rng{.seed = 6};
    Histogram angles({.bins = 50, .low = std::log(1e-2 * (1 - beta)), .high = std::log(2)});
    for (int i = 0; i < kSamples; ++i) angles.add(std::log(sample_photoelectron_angle(electron_mev, rng)));
    const auto p_value = [&](double spin) {
      return chi_square_p_value_of_density(angles, [&](double y) {
        const double cosine = 1 - std::exp(y);
        const double lag = 1 - beta * cosine;
        return std::exp(y) * (1 - cosine * cosine) / std::pow(lag, 4) * (1 + spin * lag);
      });
    };
    EXPECT_GT(p_value(gamma * (gamma - 1) * (gamma - 2) / 2), kAccepted) << electron_mev;
    if (electron_mev > 1) {
      EXPECT_LT(p_value(0), kRejected);
    }
  }
  Rng rng;
  EXPECT_TRUE(std::isfinite(sample_photoelectron_angle(0.f, rng)));
}

/// The mean number of photons in a window of energy that follow a vacancy.
double photons_between(const Bench& bench, uint32_t vacancy, float low_mev, float high_mev) {
  Rng rng{.seed = 7};
  int count = 0;
  for (int i = 0; i < kSamples; ++i) {
    const auto [first_mev, second_mev] = sample_fluorescence(bench.view, vacancy, rng.words());
    for (const float mev : {first_mev, second_mev})
      count += static_cast<int>(mev > low_mev && mev < high_mev);
  }
  return 1.0 * count / kSamples;
}

TEST(Relaxation, YieldsAgreeWithAnotherEvaluation) {
  // The yields are those of xraylib 4.0, which are independent of EADL's calculated ones and differ from them
  // by up to 15%. Vacancies 1 to 4 are K to L3.
  const Bench lead{"Pb"};
  const double l3_yield = 0.360;
  const double l2_yield = 0.373 + 0.118 * l3_yield;
  EXPECT_NEAR(photons_between(lead, 1, 0.07f, 0.09f), 0.963, 0.01);
  EXPECT_NEAR(photons_between(lead, 4, 0.008f, 0.016f), l3_yield, 0.03);
  EXPECT_NEAR(photons_between(lead, 3, 0.008f, 0.016f), l2_yield, 0.04);
  // A K vacancy leaves about 0.3 L2 and 0.5 L3 vacancies.
  EXPECT_NEAR(photons_between(lead, 1, 0.008f, 0.016f), 0.3 * l2_yield + 0.5 * l3_yield, 0.03);
  EXPECT_NEAR(photons_between(Bench{"I"}, 1, 0.028f, 0.034f), 0.882, 0.01);
  EXPECT_NEAR(photons_between(Bench{"Ca"}, 1, 0.003f, 0.0041f), 0.169, 0.025);
}

TEST(Relaxation, LinesFollowTheirProbabilities) {
  const Bench lead{"Pb"};
  const PhotonElement data = read_photon_element(82);
  const auto weights_of = [&](std::size_t shell) {
    std::vector<double> weights(32);  // Bins of 0.5 keV.
    for (const ShellDecay& decay : data.radiant_shells[shell].decays) {
      weights.at(static_cast<std::size_t>(decay.photon_mev * 2000)) += decay.probability;
    }
    return weights;
  };
  Rng rng{.seed = 8};
  std::vector<uint64_t> counts(32);
  for (int i = 0; i < kSamples; ++i) {
    ++counts.at(static_cast<std::size_t>(sample_fluorescence(lead.view, 3, rng.words()).first_mev * 2000));
  }
  EXPECT_GT(chi_square_p_value(counts, weights_of(2)), kAccepted);
  EXPECT_LT(chi_square_p_value(counts, weights_of(1)), kRejected);
}

TEST(Relaxation, NoCascadeOfAnyElementExceedsItsBindingEnergy) {
  for (int z = 1; z <= kMaxAtomicNumber; ++z) {
    const PhotonElement data = read_photon_element(z);
    const auto hardest_mev = [&](int vacancy) {
      if (vacancy == 0) return 0.0;
      return std::ranges::max(data.radiant_shells.at(vacancy - 1).decays, {}, &ShellDecay::photon_mev)
          .photon_mev;
    };
    for (std::size_t shell = 0; shell < data.radiant_shells.size(); ++shell) {
      EXPECT_EQ(data.shells[shell].binding_mev, data.radiant_shells[shell].photoelectric.x.front());
      double total = 0;
      for (const auto& [probability, photon_mev, vacancies] : data.radiant_shells[shell].decays) {
        total += probability;
        EXPECT_TRUE(photon_mev == 0 || (photon_mev > kMinEnergyMev && vacancies[1] == 0)) << z;
        EXPECT_LT(photon_mev + hardest_mev(vacancies[0]) + hardest_mev(vacancies[1]),
                  data.shells[shell].binding_mev)
            << z;
      }
      EXPECT_NEAR(total, 1, 1e-4) << z;
    }
  }
}

/// Bethe-Heitler in the form of Butcher and Messel, whose Thomas-Fermi screening functions share nothing with
/// the tables'. `epsilon` is one particle's total energy over the photon's.
double butcher_messel(int z, double energy_mev, double epsilon, double coulomb_correction) {
  const double delta = 136 / std::cbrt(z) * kElectronMassMev / energy_mev / (epsilon * (1 - epsilon));
  const double far = 21.12 - 4.184 * std::log(delta + 0.952);
  const double offset = 4 * (std::log(z) / 3 + coulomb_correction);
  const double phi_1 = (delta > 1 ? far : 20.867 - 3.242 * delta + 0.625 * delta * delta) - offset;
  const double phi_2 = (delta > 1 ? far : 20.209 - 1.930 * delta - 0.086 * delta * delta) - offset;
  return (1 - 2 * epsilon * (1 - epsilon)) * phi_1 + 2 * epsilon * (1 - epsilon) * phi_2 / 3;
}

TEST(Pair, SharesFollowBetheHeitlerAtHighEnergy) {
  const Bench bench{"O", "Pb"};
  const float energy_mev = 45;
  for (uint32_t material = 0; material < 2; ++material) {
    const int z = bench.materials[material].elements[0].z;
    Rng rng{.seed = 9};
    // Neither form holds where one particle is slow.
    Histogram shares({.bins = 20, .low = 0.1, .high = 0.9});
    for (int i = 0; i < kSamples; ++i) {
      shares.add((sample_pair(bench.view, material, energy_mev, rng).positron_mev + kElectronMassMev) /
                 energy_mev);
    }
    const double coulomb = z == 8 ? 0.0041 : 0.3316;
    const auto law_at = [&](double law_mev) {
      return [=](double epsilon) { return butcher_messel(z, law_mev, epsilon, coulomb); };
    };
    EXPECT_GT(chi_square_p_value_of_density(shares, law_at(energy_mev)), kAccepted) << z;
    EXPECT_LT(chi_square_p_value_of_density(shares, law_at(1e4)), kRejected) << z;
  }
}

TEST(Pair, EnergyIsConservedAndSharedWidelyDownToTheThreshold) {
  const Bench bench{"water", "Pb"};
  for (uint32_t material = 0; material < 2; ++material) {
    for (const float energy_mev : {kPairThresholdMev, 1.1f, 2.f, 3.f, 6.f, 50.f}) {
      const float kinetic_mev = energy_mev - kPairThresholdMev;
      Rng rng{.seed = 10};
      int lopsided = 0;
      for (int i = 0; i < 20'000; ++i) {
        const auto [electron_mev, positron_mev] = sample_pair(bench.view, material, energy_mev, rng);
        ASSERT_TRUE(electron_mev >= 0 && positron_mev >= 0);
        ASSERT_FLOAT_EQ(electron_mev + positron_mev, kinetic_mev);
        lopsided += static_cast<int>(electron_mev < 0.25f * kinetic_mev);
      }
      // A flat law gives 0.25. The high-energy formula alone would leave none so uneven at 3 MeV in lead.
      if (kinetic_mev > 0) {
        EXPECT_NEAR(lopsided / 20'000.0, 0.21, 0.05) << energy_mev;
      }
    }
  }
}

TEST(Pair, AnglesFollowTheLeadingTerm) {
  for (const float kinetic_mev : {0.01f, 1.f, 49.f}) {
    Rng rng{.seed = 11};
    const double beta = speed(kinetic_mev);
    Histogram angles({.bins = 50, .low = std::log(1e-2 * (1 - beta)), .high = std::log(2)});
    for (int i = 0; i < kSamples; ++i) angles.add(std::log(sample_pair_angle(kinetic_mev, rng.uniforms().a)));
    const auto law = [&](int power) {
      return [=](double y) { return std::exp(y) / std::pow(1 - beta * (1 - std::exp(y)), power); };
    };
    EXPECT_GT(chi_square_p_value_of_density(angles, law(2)), kAccepted);
    EXPECT_LT(chi_square_p_value_of_density(angles, law(3)), kRejected);
  }
  EXPECT_EQ(sample_pair_angle(0, 0.25f), 0.5f);
}

}  // namespace
}  // namespace voxdose

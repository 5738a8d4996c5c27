#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "sim/physics/photon/compton.h"
#include "sim/physics/photon/rayleigh.h"
#include "tests/sim/physics/photon/fixture.h"
#include "tests/support/histogram.h"

namespace voxdose {
namespace {

constexpr int kSamples = 400'000;

/// x = sin(theta/2)/lambda in 1/angstrom, for t = 1 - cos(theta).
double momentum_transfer(double energy_mev, double t) { return energy_mev / 0.01239842 * std::sqrt(t / 2); }

double thomson(double t) { return 1 + (1 - t) * (1 - t); }

double klein_nishina(double energy_mev, double t) {
  const double kept = 1 / (1 + energy_mev / kElectronMassMev * t);
  return kept * kept * (kept + 1 / kept - t * (2 - t));
}

double form_factor_squared(const std::vector<Atom>& atoms, double x) {
  double sum = 0;
  for (const Atom& atom : atoms) sum += atom.per_gram * std::pow(atom.data.form_factor.at(x), 2);
  return sum;
}

double scattering_function(const std::vector<Atom>& atoms, double x) {
  double sum = 0;
  for (const Atom& atom : atoms) sum += atom.per_gram * atom.data.scattering_function.at(x);
  return sum;
}

/// The test of a histogram of ln(t) against a density in t.
template <class Density>
double log_p_value(const Histogram& histogram, Density density) {
  return chi_square_p_value_of_density(histogram,
                                       [&](double y) { return std::exp(y) * density(std::exp(y)); });
}

TEST(ScatteringData, HydrogenFollowsItsWaveFunction) {
  const PhotonElement hydrogen = read_photon_element(1);
  for (const double x : {0.03, 0.1, 0.3, 1.0}) {
    const double form_factor = std::pow(1 + std::pow(2 * 3.14159265 * 0.529177 * x, 2), -2);
    EXPECT_NEAR(hydrogen.form_factor.at(x) / form_factor, 1, 0.005);
    EXPECT_NEAR(hydrogen.scattering_function.at(x) / (1 - form_factor * form_factor), 1, 0.005);
  }
  for (const double p : {0.0, 0.5, 2.0}) {
    EXPECT_NEAR(hydrogen.shells[0].profile.at(p) * 3 * 3.14159265 / 8 * std::pow(1 + p * p, 3), 1, 0.005);
  }
}

TEST(Rayleigh, AnglesFollowThomsonTimesTheFormFactor) {
  const Bench bench{"water", "bone", "Pb"};
  for (uint32_t material = 0; material < 3; ++material) {
    const std::vector<Atom> atoms = atoms_of(bench.materials[material]);
    for (const float energy_mev : {0.0022f, 0.0175f, 0.06f, 0.42f, 9.f}) {
      SCOPED_TRACE(bench.materials[material].name + " at " + std::to_string(energy_mev));
      Rng rng{.seed = 1, .history = material};
      Histogram angles(
          {.bins = 40, .low = std::log(2e-7 / std::pow(0.01 + energy_mev, 2)), .high = std::log(2)});
      for (int i = 0; i < kSamples; ++i) {
        angles.add(std::log(sample_rayleigh(bench.view, material, energy_mev, rng.uniforms())));
      }
      const auto square = [&](double t) {
        return form_factor_squared(atoms, momentum_transfer(energy_mev, t));
      };
      EXPECT_GT(log_p_value(angles, [&](double t) { return thomson(t) * square(t); }), kAccepted);
      EXPECT_LT(log_p_value(angles, thomson), kRejected);
      if (energy_mev < 0.1f) {
        EXPECT_LT(log_p_value(angles, square), kRejected);
      }
    }
  }
}

TEST(Compton, AnglesFollowKleinNishinaTimesTheScatteringFunction) {
  const Bench bench{"water", "bone", "Pb"};
  for (uint32_t material = 0; material < 3; ++material) {
    const std::vector<Atom> atoms = atoms_of(bench.materials[material]);
    for (const float energy_mev : {0.0175f, 0.06f, 0.42f, 6.f, 45.f}) {
      SCOPED_TRACE(bench.materials[material].name + " at " + std::to_string(energy_mev));
      // Bins equal in ln(E/E') suit every energy.
      const double kappa = energy_mev / kElectronMassMev;
      Rng rng{.seed = 2, .history = material};
      Histogram angles({.bins = 30, .low = 0, .high = std::log1p(2 * kappa)});
      for (int i = 0; i < kSamples; ++i) {
        const ComptonEvent event = sample_compton(bench.view, material, energy_mev, rng.words(), rng);
        angles.add(std::log1p(kappa * event.one_minus_cos));
      }
      const auto p_value = [&](double law_mev, bool bound) {
        return chi_square_p_value_of_density(angles, [&](double y) {
          const double t = std::expm1(y) / kappa;
          const double binding = bound ? scattering_function(atoms, momentum_transfer(energy_mev, t)) : 1;
          return std::exp(y) * klein_nishina(law_mev, t) * binding;
        });
      };
      EXPECT_GT(p_value(energy_mev, true), kAccepted);
      EXPECT_LT(p_value(0, true), kRejected);
      if (energy_mev < 0.1f) {
        EXPECT_LT(p_value(energy_mev, false), kRejected);
      }
    }
  }
}

/// The impulse approximation at one angle, from the textbook relations and the raw profiles.
struct ImpulseLaw {
  double energy_mev, t;
  std::vector<Atom> atoms;

  [[nodiscard]] double transfer(double photon_mev) const {
    return std::sqrt(std::pow(energy_mev - photon_mev, 2) + 2 * energy_mev * photon_mev * t);
  }

  /// In units of mc.
  [[nodiscard]] double p_z(double photon_mev) const {
    return (energy_mev * photon_mev * t / kElectronMassMev - (energy_mev - photon_mev)) /
           transfer(photon_mev);
  }

  [[nodiscard]] double line_mev() const { return energy_mev / (1 + energy_mev / kElectronMassMev * t); }

  static double profile_at(const PhotonCurve& profile, double p) {
    const auto high = static_cast<std::size_t>(std::ranges::upper_bound(profile.x, p) - profile.x.begin());
    if (high == profile.x.size()) return 0;
    const double fraction = (p - profile.x[high - 1]) / (profile.x[high] - profile.x[high - 1]);
    return std::exp(std::lerp(std::log(profile.y[high - 1]), std::log(profile.y[high]), fraction));
  }

  static double area(const PhotonCurve& profile) {
    double sum = 0;
    for (std::size_t i = 1; i < profile.x.size(); ++i) {
      const double mean = (profile.y[i] - profile.y[i - 1]) / std::log(profile.y[i] / profile.y[i - 1]);
      sum += (profile.x[i] - profile.x[i - 1]) * (std::isfinite(mean) ? mean : profile.y[i]);
    }
    return sum;
  }

  [[nodiscard]] double density(double photon_mev, bool skewed, bool bound) const {
    const double p = p_z(photon_mev);
    double sum = 0;
    for (const Atom& atom : atoms) {
      for (const AtomicShell& shell : atom.data.shells) {
        if (bound && energy_mev - photon_mev < shell.binding_mev) continue;
        sum += atom.per_gram * shell.electrons * profile_at(shell.profile, std::abs(p) / kFineStructure) /
               area(shell.profile);
      }
    }
    const double q = transfer(line_mev());
    const double slope = q / energy_mev * (1 + line_mev() * (line_mev() - energy_mev * (1 - t)) / (q * q));
    const double factor = skewed ? 1 + slope * std::clamp(p, -0.2, 0.2) : 1;
    return sum * factor * (p_z(photon_mev * (1 + 1e-6)) - p) / photon_mev;
  }
};

TEST(Compton, EnergiesAtOneAngleFollowTheImpulseApproximation) {
  const Bench bench{"bone", "Pb"};
  for (uint32_t material = 0; material < 2; ++material) {
    SCOPED_TRACE(bench.materials[material].name);
    const float energy_mev = material == 0 ? 0.04f : 0.15f;
    Rng rng{.seed = 3};
    const auto draw = [&] {
      RandomWords w = rng.words();
      w.a = 0xA0000000;  // Fixes the angle.
      return sample_compton(bench.view, material, energy_mev, w, rng);
    };
    const ImpulseLaw law{energy_mev, draw().one_minus_cos, atoms_of(bench.materials[material])};
    Histogram energies({.bins = 40, .low = 0.8 * law.line_mev(), .high = energy_mev});
    for (int i = 0; i < kSamples; ++i) energies.add(draw().photon_mev);
    const auto p_value = [&](bool skewed, bool bound) {
      return chi_square_p_value_of_density(energies,
                                           [&](double mev) { return law.density(mev, skewed, bound); });
    };
    EXPECT_GT(p_value(true, true), kAccepted);
    EXPECT_LT(p_value(false, true), kRejected);
    EXPECT_LT(p_value(true, false), kRejected);
  }
}

TEST(Scattering, ExtremeRandomNumbersGivePhysicalEvents) {
  const Bench bench{"H", "water", "Fm"};
  const PhotonTablesView& view = bench.view;
  Rng rng{.seed = 4};
  const float top_mev = std::nextafter(bench.tables.nodes_mev().back(), 0.f);
  for (uint32_t material = 0; material < 3; ++material) {
    for (const float energy_mev : {0x1p-10f, 0.0013f, 0.03f, 0.2f, 1.f, 50.f, top_mev}) {
      for (uint32_t i = 0; i < 20'000; ++i) {
        RandomWords w = rng.words();
        const auto pushed = [](uint32_t word, uint32_t way) { return way == 0 ? 0 : way == 1 ? ~0U : word; };
        w = {pushed(w.a, i % 3), pushed(w.b, i / 3 % 3), pushed(w.c, i / 9 % 3), 0};

        const ComptonEvent event = sample_compton(view, material, energy_mev, w, rng);
        ASSERT_TRUE(event.one_minus_cos >= 0 && event.one_minus_cos <= 2) << event.one_minus_cos;
        ASSERT_TRUE(event.photon_mev > 0 && event.photon_mev <= energy_mev && event.electron_mev >= 0);
        const float binding_mev = energy_mev - event.photon_mev - event.electron_mev;
        ASSERT_GE(binding_mev, view.vacancies[event.vacancy].binding_mev - 2e-7f * energy_mev);

        const float t = sample_rayleigh(view, material, energy_mev,
                                        {uniform_from(w.a), uniform_from(w.b), uniform_from(w.c), 0});
        ASSERT_TRUE(t >= 0 && t <= 2) << t;
      }
    }
  }
}

}  // namespace
}  // namespace voxdose

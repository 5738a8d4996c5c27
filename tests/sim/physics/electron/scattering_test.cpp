#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <random>
#include <vector>

#include "sim/core/constants.h"
#include "sim/physics/electron/elastic.h"
#include "sim/physics/electron/element_data.h"
#include "sim/physics/electron/hinge_table.h"
#include "sim/physics/electron/inelastic.h"
#include "sim/physics/electron/multiple_scattering.h"
#include "tests/sim/physics/electron/fixture.h"
#include "tests/support/histogram.h"

namespace voxdose {
namespace {

double mott(int z, bool positron, double beta, double sin_half_angle) {
  return AtomScattering{.mott = elastic_correction(z, positron, beta / std::sqrt(1 - beta * beta)).mott}
      .mott_factor(sin_half_angle);
}

TEST(Mott, MatchesAnIndependentFitAtRightAngles) {
  // Geant4's fit to the Mott series, for electrons of 1 MeV.
  EXPECT_NEAR(mott(13, false, 0.941, std::sqrt(0.5)), 0.628, 0.003);
  // ELSEPA's cross section over Rutherford's.
  EXPECT_NEAR(mott(74, false, 0.941, std::sqrt(0.5)), 1.656, 0.01);
}

TEST(Mott, TendsToMcKinleyAndFeshbachAtLowZ) {
  for (const bool positron : {false, true}) {
    for (const double beta : {0.42, 0.99}) {
      for (const double y : {0.1, 0.5, 0.9}) {
        const double second_order = std::numbers::pi * 3 * kFineStructure * beta * y * (1 - y);
        EXPECT_NEAR(mott(3, positron, beta, y), 1 - beta * beta * y * y + (positron ? -1 : 1) * second_order,
                    0.003);
      }
    }
  }
}

TEST(SingleScattering, TransportCrossSectionsMatchElsepa) {
  // From ELSEPA (Salvat, Jablonski and Powell, 2005), for free Dirac-Fock atoms with point nuclei, which
  // serve up to 1 MeV.
  struct Row {
    int z;
    bool positron;
    std::array<double, 3> cm2;
    double tolerance;
  };
  constexpr std::array kEnergiesMev{0.01, 0.1, 1.};
  for (const Row& row : {Row{1, false, {2.245e-21, 3.394e-23, 8.075e-25}, 0.012},
                         Row{8, false, {1.112e-19, 1.814e-21, 4.517e-23}, 0.01},
                         Row{8, true, {9.986e-20, 1.752e-21, 4.359e-23}, 0.01},
                         Row{13, false, {2.690e-19, 4.580e-21, 1.159e-22}, 0.012},
                         Row{20, false, {5.840e-19, 1.065e-20, 2.733e-22}, 0.012},
                         Row{82, false, {4.769e-18, 1.543e-19, 4.961e-21}, 0.01},
                         Row{82, true, {2.436e-18, 1.025e-19, 3.201e-21}, 0.02}}) {
    for (std::size_t i = 0; i < kEnergiesMev.size(); ++i) {
      const double no_electrons = std::numeric_limits<double>::infinity();
      const AtomScattering atom = atom_scattering(row.z, row.positron, kEnergiesMev[i], no_electrons);
      EXPECT_NEAR(atom.transport_cm2 / row.cm2[i], 1, row.tolerance) << row.z << ' ' << kEnergiesMev[i];
    }
  }
}

TEST(SingleScattering, FastElectronsSeeTheSizeOfTheNucleus) {
  // From the tables that Geant4 (G4EMLOW 8.8) made with ELSEPA, for nuclei with a Fermi distribution.
  struct Row {
    int z;
    bool positron;
    double energy_mev, transport_cm2;
  };
  const double no_electrons = std::numeric_limits<double>::infinity();
  for (const Row& row : {Row{8, false, 15.849, 4.507e-25}, Row{8, false, 46.416, 6.154e-26},
                         Row{20, false, 15.849, 2.751e-24}, Row{20, false, 46.416, 3.719e-25},
                         Row{74, false, 15.849, 3.807e-23}, Row{74, false, 46.416, 4.782e-24},
                         Row{82, false, 15.849, 4.687e-23}, Row{82, false, 46.416, 5.834e-24},
                         Row{82, true, 15.849, 3.664e-23}, Row{82, true, 46.416, 5.203e-24}}) {
    const AtomScattering atom = atom_scattering(row.z, row.positron, row.energy_mev, no_electrons);
    EXPECT_NEAR(atom.transport_cm2 / row.transport_cm2, 1, 0.01) << row.z << ' ' << row.energy_mev;
  }
  // At a right angle, where a point nucleus gives half as much again.
  SingleScattering tungsten;
  tungsten.add(atom_scattering(74, false, 15.849, no_electrons), 1);
  EXPECT_NEAR(tungsten.density_cm2_g(0.5) / (4 * std::numbers::pi) / 4.731e-25, 1, 0.03);
}

TEST(SingleScattering, SoftAndHardDeflectionsAddUpAtAnyThreshold) {
  const double whole = atom_scattering(8, false, 5, 0).transport_cm2;
  for (const double threshold : {0.001, 0.2}) {
    const double hard = hard_collisions(5, threshold, false).transport_cm2;
    EXPECT_NEAR((atom_scattering(8, false, 5, hard).transport_cm2 + 8 * hard) / whole, 1, 1e-9);
  }
}

SingleScattering law_of(const Material& material, bool positron, double energy_mev) {
  const double hard = hard_collisions(energy_mev, TestSettings{}.delta_threshold_mev, positron).transport_cm2;
  SingleScattering law;
  for (const ElementShare& share : material.elements) {
    law.add(atom_scattering(share.z, positron, energy_mev, hard), atoms_per_gram(share));
  }
  return law;
}

/// Tables whose hinges are all `k` transport mean free paths apart.
HostTables tables_for(const std::vector<Material>& materials, double k) {
  TestSettings settings;
  settings.hinge_spacing_g_cm2 = [k](const StepScales& scales) { return k * scales.transport_mfp_g_cm2; };
  return HostTables(materials, settings);
}

/// The sampler's exact mean of `function(1 - cos)`, by quadrature over its two random words.
template <class Function>
double hinge_mean(const HostTables& tables, uint32_t medium, float energy_mev, Function function) {
  const double upper_share = ElectronShapeGrid::locate(energy_mev).fraction;
  double sum = 0;
  for (int octave = 0; octave < 32; ++octave) {
    const int steps = 1 << std::min(octave, 6);
    const double width = std::ldexp(1. / steps, octave);
    for (int step = 0; step < steps; ++step) {
      const auto word = static_cast<uint32_t>(width * (steps + step + 0.5));
      sum += width * std::lerp(function(sample_hinge(tables.view, medium, energy_mev, word, ~0U)),
                               function(sample_hinge(tables.view, medium, energy_mev, word, 0)), upper_share);
    }
  }
  return std::ldexp(sum, -32);
}

TEST(Hinge, TheMeanDeflectionIsExactAtEveryEnergy) {
  const std::vector materials{named("water"), named("lead")};
  const auto check = [&](const HostTables& tables) {
    for (uint32_t medium = 0; medium < 4; ++medium) {
      for (int step = 0; step < 100; ++step) {
        const auto energy = static_cast<float>(0.001 * std::exp(0.109 * step));
        const double k = tables.at(medium, energy, &ElectronNode::hinge_spacing_g_cm2) *
                         law_of(materials[medium / 2], medium % 2 == 1, energy).transport_cm2_g();
        const double mean = hinge_mean(tables, medium, energy, [](double x) { return x; });
        ASSERT_NEAR(mean * (2 + k) / (2 * k), 1, 0.002) << medium << ' ' << energy << ' ' << k;
      }
    }
  };
  check(HostTables(materials));
  for (const double k : {1e-6, 1e-3, 1.2, 5.}) check(tables_for(materials, k));
}

/// The integral of 1 - P_l over the single-scattering law.
double legendre_cross_section(const SingleScattering& law, unsigned order) {
  constexpr double kStep = 0.005;
  double sum = 0;
  for (int step = 0; step < 6000; ++step) {
    const double s = std::exp(-kStep * (step + 0.5));
    sum += kStep * s * law.density_cm2_g(s) * (1 - std::legendre(order, 1 - 2 * s));
  }
  return sum;
}

TEST(Hinge, LegendreMomentsAreGoudsmitAndSaundersons) {
  const std::vector materials{named("bone"), named("gold")};
  for (const double k : {1e-4, 3e-3, 0.1, 1.2}) {
    const HostTables tables = tables_for(materials, k);
    for (uint32_t medium = 0; medium < 4; ++medium) {
      const SingleScattering law = law_of(materials[medium / 2], medium % 2 == 1, 19);
      const double path = hinge_path_g_cm2(k / law.transport_cm2_g(), law.transport_cm2_g());
      // With few collisions, the shape changes fast with their number, and interpolates less well.
      const double tolerance = path * law.total_cm2_g() < 20 ? 0.015 : 0.005;
      for (const unsigned order : {2U, 2 + static_cast<unsigned>(1.5 / std::sqrt(k))}) {
        const double deficit =
            hinge_mean(tables, medium, 19, [&](double x) { return 1 - std::legendre(order, 1 - x); });
        EXPECT_NEAR(deficit / -std::expm1(-path * legendre_cross_section(law, order)), 1, tolerance)
            << medium << ' ' << k << ' ' << order;
      }
    }
  }
}

/// Follows every collision along a path, by thinning a Rutherford law that lies above the true one.
class CollisionByCollision {
 public:
  CollisionByCollision(const SingleScattering& law, double path_g_cm2)
      : law_(law), eta_(law.mean_screening()) {
    for (int step = 0; step < 3000; ++step)
      ceiling_ = std::max(ceiling_, 1.001 * ratio(std::exp(-0.01 * step)));
    proposals_ = std::poisson_distribution<int>(path_g_cm2 * ceiling_ / (eta_ * (1 + eta_)));
  }

  double one_minus_cos() {
    double x = 0;
    for (int left = proposals_(counts_); left > 0; --left) {
      const RandomWords words = rng_.words();
      const double u = std::ldexp(words.a + 0.5, -32);
      const double s = eta_ * u / (1 + eta_ - u);
      if (uniform_from(words.b) * ceiling_ > ratio(s)) continue;
      const double sines = std::sqrt(std::max(x * (2 - x) * 4 * s * (1 - s), 0.));
      x += 2 * s * (1 - x) + sines * unit_circle(uniform_from(words.c)).cos;
    }
    return x;
  }

 private:
  [[nodiscard]] double ratio(double s) const { return law_.density_cm2_g(s) * (s + eta_) * (s + eta_); }

  SingleScattering law_;
  double eta_;
  double ceiling_ = 0;
  Rng rng_{.seed = 17};
  std::mt19937 counts_{17};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::poisson_distribution<int> proposals_;
};

/// Pearson's test of simulated deflections against the sampler, in bins that reach far into the tail.
double agreement(const std::vector<double>& simulated, const HostTables& tables, uint32_t medium,
                 float energy_mev) {
  std::vector<double> edges;
  for (const double tail : {0.9, 0.8, 0.65, 0.5, 0.35, 0.2, 0.1, 0.05, 0.02, 0.01, 3e-3, 1e-3, 3e-4}) {
    const double edge =
        sample_hinge(tables.view, medium, energy_mev, static_cast<uint32_t>(std::ldexp(tail, 32)), 0);
    if (edge > 0) edges.push_back(edge);
  }
  const auto bin = [&](double x) {
    return static_cast<std::size_t>(std::ranges::upper_bound(edges, x) - edges.begin());
  };
  std::vector<std::uint64_t> counts(edges.size() + 1);
  for (const double x : simulated) ++counts[bin(x)];
  std::vector<double> weights(counts.size());
  for (uint32_t i = 0; i < 1U << 19; ++i) {
    ++weights[bin(sample_hinge(tables.view, medium, energy_mev, i << 13, i * 0x9E3779B9U))];
  }
  return chi_square_p_value(counts, weights);
}

TEST(Hinge, MatchesCollisionByCollisionSimulation) {
  struct Case {
    const char* material;
    uint32_t medium;
    float energy_mev;
    double collisions;
  };
  for (const Case& test : {Case{"water", 0, 0.0023f, 2}, Case{"water", 0, 0.11f, 20},
                           Case{"air", 0, 43.f, 20}, Case{"water", 1, 5.f, 3}, Case{"lead", 0, 0.055f, 6},
                           Case{"lead", 0, 1.1f, 12}, Case{"lead", 1, 0.3f, 40}}) {
    SCOPED_TRACE(testing::Message() << test.material << " at " << test.energy_mev << " MeV");
    const Material material = named(test.material);
    const SingleScattering law = law_of(material, test.medium == 1, test.energy_mev);
    const double k = test.collisions * law.transport_cm2_g() / law.total_cm2_g();
    CollisionByCollision walk(law, std::log((2 + k) / (2 - k)) / law.transport_cm2_g());
    std::vector<double> simulated(100'000);
    for (double& x : simulated) x = walk.one_minus_cos();
    const auto p_value = [&](double collisions) {
      TestSettings settings;
      settings.hinge_spacing_g_cm2 = [=](const StepScales& scales) {
        return collisions * scales.elastic_mfp_g_cm2;
      };
      return agreement(simulated, HostTables({material}, settings), test.medium, test.energy_mev);
    };
    EXPECT_GT(p_value(test.collisions), 1e-4);
    EXPECT_LT(p_value(1.08 * test.collisions), 1e-9);
  }
}

}  // namespace
}  // namespace voxdose

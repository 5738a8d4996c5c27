#include "sim/physics/spectra/anode_electrons.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "sim/core/constants.h"
#include "sim/core/parallel.h"
#include "sim/physics/electron/elastic.h"
#include "sim/physics/electron/element_data.h"
#include "sim/physics/electron/inelastic.h"
#include "sim/physics/electron/radiative.h"

namespace voxdose {
namespace {

constexpr std::size_t kGroups = 120;
/// Under 1% of the electrons get deeper in molybdenum, and fewer in heavier elements.
constexpr double kDeepestInRanges = 0.6;

using Electrons = std::array<ByLayer, kOrdinates>;
using Moments = std::array<double, kOrdinates + 1>;

Moments legendre_at(double x) {
  Moments p{1, x};
  for (std::size_t l = 2; l < p.size(); ++l) {
    const auto n = static_cast<double>(l);
    p[l] = ((2 * n - 1) * x * p[l - 1] - (n - 1) * p[l - 2]) / n;
  }
  return p;
}

std::array<Ordinate, kOrdinates> gauss_ordinates() {
  std::array<Ordinate, kOrdinates> nodes;
  for (std::size_t i = 0; i < kOrdinates; ++i) {
    double x = std::cos(std::numbers::pi * (static_cast<double>(i) + 0.75) / (kOrdinates + 0.5));
    double slope = 0;
    for (int round = 0; round < 6; ++round) {
      const Moments p = legendre_at(x);
      slope = kOrdinates * (x * p[kOrdinates] - p[kOrdinates - 1]) / (x * x - 1);
      x -= p[kOrdinates] / slope;
    }
    nodes[i] = {x, 1 / ((1 - x * x) * slope * slope)};
  }
  return nodes;
}

void add_scaled(ByLayer& sum, double factor, const ByLayer& part) {
  const auto scale = static_cast<float>(factor);
#pragma omp simd
  for (std::size_t layer = 0; layer < kAnodeLayers; ++layer) sum[layer] += scale * part[layer];
}

/// The mean of each Legendre polynomial of the deflection, after a path of so many atoms per cm^2.
Moments deflection_moments(const AtomScattering& atom, double atoms_per_cm2) {
  constexpr int kSteps = 96;  // Even in the logarithm of s + screening, where s is sin^2(theta / 2).
  const double step = std::log1p(1 / atom.screening) / kSteps;
  Moments turns{};
  for (int i = 0; i < kSteps; ++i) {
    const double s = atom.screening * std::expm1((i + 0.5) * step);
    const double collisions =
        atoms_per_cm2 * atom.strength_cm2 * atom.mott_factor(std::sqrt(s)) * step / (s + atom.screening);
    const Moments p = legendre_at(1 - 2 * s);
    for (std::size_t l = 0; l < turns.size(); ++l) turns[l] += collisions * (1 - p[l]);
  }
  for (double& each : turns) each = std::exp(-each);
  return turns;
}

/// For each direction, the shares of the electrons in each that are turned into it.
using Scattering = std::array<std::array<double, kOrdinates>, kOrdinates>;

Scattering scattering_of(const Moments& moments) {
  std::array<Moments, kOrdinates> p{};
  for (std::size_t i = 0; i < kOrdinates; ++i) p[i] = legendre_at(ordinates()[i].cosine);
  Scattering shares{};
  for (std::size_t to = 0; to < kOrdinates; ++to) {
    for (std::size_t from = 0; from < kOrdinates; ++from) {
      double density = 0;
      for (std::size_t l = 0; l < kOrdinates; ++l)
        density += static_cast<double>(2 * l + 1) * moments[l] * p[to][l] * p[from][l];
      shares[to][from] = ordinates()[to].weight * density;
    }
  }
  return shares;
}

Electrons scattered(const Electrons& before, const Scattering& shares) {
  Electrons after{};
  for (std::size_t to = 0; to < kOrdinates; ++to) {
    for (std::size_t from = 0; from < kOrdinates; ++from)
      add_scaled(after[to], shares[to][from], before[from]);
  }
  return after;
}

/// Moves the electrons along their directions, by a path that is given in layers.
Electrons streamed(const Electrons& before, double path) {
  constexpr int kLayers = kAnodeLayers;
  constexpr float kFewest = 1e-20f;  // Numbers that underflow would be slow.
  Electrons after{};
  for (std::size_t i = 0; i < kOrdinates; ++i) {
    const double shift = path * ordinates()[i].cosine;
    const int whole = static_cast<int>(std::floor(shift));
    const auto farther = static_cast<float>(shift - whole);
    for (int layer = 0; layer < kLayers; ++layer) {
      const float number = before[i][layer];
      if (std::abs(number) < kFewest) continue;
      const int to = layer + whole;
      if (to >= 0) after[i][std::min(to, kLayers - 1)] += (1 - farther) * number;
      if (to >= -1) after[i][std::min(to + 1, kLayers - 1)] += farther * number;
    }
  }
  return after;
}

/// How the electrons of a group lose energy.
struct GroupLosses {
  double path = 0;
  /// For each group, how many enter it from one electron of this: after a collision, or set in motion by one.
  std::array<double, kGroups> entering{};
};

GroupLosses losses_of(const Material& element, std::size_t group, double energy_mev, double step_mev,
                      double stopping_mev_cm2_g) {
  const double electrons_per_g = electrons_per_gram(element);
  const auto above = [&](std::size_t steps) {
    const double transfer_mev = (static_cast<double>(steps) - 0.5) * step_mev;
    return electrons_per_g * hard_collisions(energy_mev, transfer_mev, false).cross_section_cm2;
  };
  GroupLosses losses;
  double all_cm2_g = 0;
  auto steps = std::max<std::size_t>(2, std::lround(1e-6 * element.mean_excitation_ev / step_mev) + 1);
  for (double harder_cm2_g = above(steps); harder_cm2_g > 0; ++steps) {
    const double next_cm2_g = above(steps + 1);
    const double cm2_g = harder_cm2_g - next_cm2_g;
    const double transfer_mev = static_cast<double>(steps) * step_mev;
    harder_cm2_g = next_cm2_g;
    all_cm2_g += cm2_g;
    stopping_mev_cm2_g -= cm2_g * transfer_mev;
    if (group + 1 + steps < kGroups) losses.entering[group + 1 + steps] += cm2_g;
    if (const double below = (energy_mev - transfer_mev) / step_mev + 0.5; below >= 1) {
      const std::size_t knock_on = group + std::lround(below);
      if (knock_on < kGroups) losses.entering[knock_on] += cm2_g;
    }
  }
  losses.path = step_mev / stopping_mev_cm2_g;
  for (double& each : losses.entering) each *= losses.path;
  if (group + 1 < kGroups) losses.entering[group + 1] += 1 - all_cm2_g * losses.path;
  return losses;
}

}  // namespace

const std::array<Ordinate, kOrdinates>& ordinates() {
  static const std::array<Ordinate, kOrdinates> nodes = gauss_ordinates();
  return nodes;
}

AnodeElectrons slow_down_in_anode(const Material& element, double start_mev) {
  const CollisionStopping collisions(element);
  const RadiativeModel radiation(element, false);
  AnodeElectrons anode{(start_mev - kMinEnergyMev) / kGroups, 0, std::vector<ElectronGroup>(kGroups)};
  std::array<double, kGroups> stopping_mev_cm2_g{};
  for (std::size_t i = 0; i < kGroups; ++i) {
    const double energy = start_mev - (static_cast<double>(i) + 0.5) * anode.step_mev;
    anode.groups[i].energy_mev = energy;
    stopping_mev_cm2_g[i] = collisions.mev_cm2_g(energy, false) + radiation.stopping_mev_cm2_g(energy);
    anode.layer_thickness += kDeepestInRanges / kAnodeLayers * anode.step_mev / stopping_mev_cm2_g[i];
  }

  const std::vector<GroupLosses> all_losses = map_tasks(kGroups, [&](std::size_t i) {
    return losses_of(element, i, anode.groups[i].energy_mev, anode.step_mev, stopping_mev_cm2_g[i]);
  });
  const std::vector<Scattering> half_ways = map_tasks(kGroups, [&](std::size_t i) {
    const ElementShare& atom = element.elements.front();
    return scattering_of(deflection_moments(atom_scattering(atom.z, false, anode.groups[i].energy_mev, 0),
                                            atoms_per_gram(atom) * all_losses[i].path / 2));
  });

  // Until its turn comes, a group holds the electrons that enter it. Afterwards it holds them halfway
  // through.
  anode.groups.front().electrons.front().front() = 1;
  for (std::size_t i = 0; i < kGroups; ++i) {
    ElectronGroup& group = anode.groups[i];
    const GroupLosses& losses = all_losses[i];
    const Scattering& half_way = half_ways[i];
    group.path = losses.path;
    const double half_in_layers = group.path / 2 / anode.layer_thickness;
    // The incident electrons start on the face, which is half a layer before the first one's middle.
    group.electrons = scattered(
        streamed(group.electrons, i == 0 ? std::max(0.0, half_in_layers - 0.5) : half_in_layers), half_way);
    const Electrons leaving = streamed(scattered(group.electrons, half_way), half_in_layers);
    for (std::size_t later = i + 1; later < kGroups; ++later) {
      if (losses.entering[later] == 0) continue;
      for (std::size_t j = 0; j < kOrdinates; ++j)
        add_scaled(anode.groups[later].electrons[j], losses.entering[later], leaving[j]);
    }
  }
  return anode;
}

}  // namespace voxdose

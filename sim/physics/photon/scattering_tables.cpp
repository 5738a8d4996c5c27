#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "sim/core/constants.h"
#include "sim/core/host_memory.h"
#include "sim/core/parallel.h"
#include "sim/physics/photon/inversion.h"
#include "sim/physics/photon/pair.h"
#include "sim/physics/photon/rayleigh.h"
#include "sim/physics/photon/table_parts.h"

namespace voxdose {
namespace {

/// x = sin(theta/2)/lambda in 1/angstrom, up to backscatter at the end of the CoarseGrid.
using MomentumGrid = FloatGrid<-7, 13, 5>;
constexpr double kMevAngstrom = 0.01239841984;  // h c

using PerElement = std::vector<std::vector<double>>;

template <class Function>
PerElement on_momentum_grid(const Composition& composition, Function function) {
  return map_tasks(composition.elements.size(), [&](std::size_t element) {
    std::vector<double> row(MomentumGrid::kNodes);
    for (uint32_t i = 0; i < MomentumGrid::kNodes; ++i)
      row[i] = function(composition.elements[element], MomentumGrid::node(i));
    return row;
  });
}

/// Calls visit(1 - cos(theta), factor) from the smallest angle on the grid up to backscatter.
template <class Visit>
void for_each_angle(double energy_mev, std::span<const double> factors, Visit visit) {
  const auto back_x = static_cast<float>(energy_mev / kMevAngstrom);
  const GridPoint back = MomentumGrid::locate(back_x);
  const double per_x_squared = 2 / std::pow(back_x, 2);
  for (uint32_t i = 0; MomentumGrid::node(i) < back_x; ++i) {
    const double x = MomentumGrid::node(i);
    visit(x * x * per_x_squared, factors[i]);
  }
  visit(2, std::lerp(factors[back.index], factors[back.index + 1], back.fraction));
}

/// Calls fill(the mixture's sum of `per_element`, node, an empty density, steps) for each node of each
/// material but vacuum.
template <class Fill>
std::vector<QuantileStep> build_table(const Composition& composition, const PerElement& per_element,
                                      uint32_t node_count, Fill fill) {
  std::vector<QuantileStep> steps =
      large_vector<QuantileStep>(composition.mixtures.size() * node_count * kQuantileSteps);
  run_tasks(composition.mixtures.size(), [&](std::size_t material) {
    if (composition.mixtures[material].empty()) return;
    const std::vector<double> mixed = mix(composition.mixtures[material], per_element);
    TabulatedDensity density;
    for (uint32_t node = 0; node < node_count; ++node) {
      density.clear();
      fill(mixed, node, density,
           std::span(steps).subspan((material * node_count + node) * kQuantileSteps, kQuantileSteps));
    }
  });
  return steps;
}

/// The Coulomb correction of Davies, Bethe and Maximon, for a = alpha Z.
double coulomb_correction(double a) {
  const double a2 = a * a;
  return a2 * (1 / (1 + a2) + 0.202059 + a2 * (-0.03693 + a2 * (0.00835 - a2 * 0.00201)));
}

/// The term of Baro et al. (Radiat. Phys. Chem. 44, 531) that extends the high-energy formula to the
/// threshold.
double low_energy_correction(double a, double kappa) {
  const double s = std::sqrt(2 / kappa);
  return s * ((-1.774 - 12.10 * a + 11.18 * a * a) +
              s * ((8.523 + 73.26 * a - 44.41 * a * a) +
                   s * (-(13.52 + 121.1 * a - 96.41 * a * a) + s * (8.946 + 62.05 * a - 63.41 * a * a))));
}

/// Bethe-Heitler with Schiff's exponential screening, up to a constant. `epsilon` is one particle's total
/// energy over the photon's, which is `kappa` electron masses.
double bethe_heitler(int z, double kappa, double epsilon) {
  const double radius = 111 / std::cbrt(z);  // In units of hbar / mc.
  const double b = radius / (2 * kappa * epsilon * (1 - epsilon));
  const double arc = b * std::atan(1 / b);
  const double tail = b * b * (4 - 4 * arc - 3 * std::log1p(1 / (b * b)));
  const double a = kFineStructure * z;
  const double common = 4 * (std::log(radius) - coulomb_correction(a)) + low_energy_correction(a, kappa) -
                        2 * std::log1p(b * b);
  const double phi_1 = std::max(0.0, common + 7.0 / 3 - 6 * arc - tail);
  const double phi_2 = std::max(0.0, common + 11.0 / 6 - 3 * arc + tail / 2);
  return z * z * (2 * std::pow(0.5 - epsilon, 2) * phi_1 + phi_2);
}

void fill_equally_likely(std::span<QuantileStep> steps, const TabulatedDensity& density) {
  fill_steps(steps, [&](uint32_t knot) { return density.quantile(1.0 * knot / kQuantileSteps); });
}

}  // namespace

std::vector<QuantileStep> build_rayleigh_angles(const Composition& composition, uint32_t node_count) {
  const PerElement squares = on_momentum_grid(composition, [](const PhotonElement& element, double x) {
    return std::pow(element.form_factor.at(x), 2);
  });
  const auto fill = [&](std::span<const double> mixed, uint32_t node, TabulatedDensity& density,
                        std::span<QuantileStep> steps) {
    density.add(0, 2 * mixed.front());
    for_each_angle(RayleighGrid::node(node), mixed,
                   [&](double t, double square) { density.add(t, (2 - t * (2 - t)) * square); });
    const double narrowing = rayleigh_narrowing(RayleighGrid::node(node));
    fill_steps(steps, [&](uint32_t knot) {
      const double cube_root = 1.0 * knot / kQuantileSteps;
      const double t = density.quantile(1 - cube_root * cube_root * cube_root);
      return (2 - t) / (2 - t + narrowing * t);
    });
  };
  return build_table(composition, squares, node_count, fill);
}

std::vector<QuantileStep> build_compton_angles(const Composition& composition, uint32_t node_count) {
  const PerElement functions = on_momentum_grid(
      composition, [](const PhotonElement& element, double x) { return element.scattering_function.at(x); });
  const auto fill = [&](std::span<const double> mixed, uint32_t node, TabulatedDensity& density,
                        std::span<QuantileStep> steps) {
    const double kappa = CoarseGrid::node(node) / kElectronMassMev;
    density.add(0, 0);
    // Klein-Nishina per unit of energy transfer is E/E' + E'/E - sin^2(theta).
    for_each_angle(CoarseGrid::node(node), mixed, [&](double t, double scattering_function) {
      const double ratio = 1 + kappa * t;
      const double kept = 1 / ratio;
      density.add(t * kept * (0.5 + kappa), (ratio + kept - t * (2 - t)) * scattering_function);
    });
    fill_equally_likely(steps, density);
  };
  return build_table(composition, functions, node_count, fill);
}

std::vector<QuantileStep> build_pair_shares(const Composition& composition, uint32_t node_count) {
  constexpr uint32_t kPoints = 65;
  // The points crowd towards the slow end, where the law changes fastest.
  const auto share_at = [](uint32_t point) { return 0.5 * std::pow(point / (kPoints - 1.0), 2); };
  const PerElement laws = map_tasks(composition.elements.size(), [&](std::size_t index) {
    const PhotonElement& element = composition.elements[index];
    std::vector<double> law;
    for (uint32_t node = 0; node < node_count; ++node) {
      const double kappa = CoarseGrid::node(kFirstPairNode + node) / kElectronMassMev;
      for (uint32_t point = 0; point < kPoints; ++point) {
        // The first node lies below the threshold, where the law tends to a flat one.
        law.push_back(
            kappa < 2 ? 1 : bethe_heitler(element.z, kappa, (1 + share_at(point) * (kappa - 2)) / kappa));
      }
    }
    return law;
  });
  const auto fill = [&](std::span<const double> mixed, uint32_t node, TabulatedDensity& density,
                        std::span<QuantileStep> steps) {
    for (uint32_t point = 0; point < kPoints; ++point)
      density.add(share_at(point), mixed[node * kPoints + point]);
    fill_equally_likely(steps, density);
  };
  return build_table(composition, laws, node_count, fill);
}

}  // namespace voxdose

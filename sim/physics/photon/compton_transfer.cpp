#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "sim/core/parallel.h"
#include "sim/physics/photon/compton.h"
#include "sim/physics/photon/table_parts.h"

namespace voxdose {
namespace {

constexpr std::size_t kAngles = 25;
constexpr std::size_t kMomenta = 32;

/// The points crowd towards small angles, where binding matters most. The first stays clear of zero.
ComptonLine line_at(float energy_mev, std::size_t angle) {
  const float root = std::max(static_cast<float>(angle) / (kAngles - 1), 1e-4f);
  return ComptonLine::at(energy_mev, root * root);
}

/// A midpoint rule for a shell's |p_z|, in the cube root of the chance of a larger one.
struct MomentumRule {
  std::array<float, kMomenta> size{}, weight{};

  MomentumRule(const QuantileStep* profiles, uint32_t shell) {
    const auto chance = [](double position) { return static_cast<float>(std::pow(position / kMomenta, 3)); };
    for (std::size_t i = 0; i < kMomenta; ++i) {
      const auto position = static_cast<double>(i);
      weight[i] = chance(position + 1) - chance(position);
      size[i] = profile_momentum(profiles, shell, (chance(position + 1) + chance(position)) / 2);
    }
  }
};

/// The result of one try at one angle.
struct Try {
  float success = 0;  ///< The chance that the electron is freed.
  float excess = 0;   ///< The mean of the transfer less the Compton line's, over E; failures count as 0.
};

Try average_try(const ComptonLine& line, const MomentumRule& rule, float binding) {
  const float skew = line.skew();
  // Summed afterwards, so that the compiler can vectorise the loop.
  std::array<float, kMomenta> success{};
  std::array<float, kMomenta> excess{};
  for (std::size_t i = 0; i < kMomenta; ++i) {
    const float tilt = ComptonLine::excess(skew, rule.size[i]);
    const ComptonLine::Doppler doppler = line.doppler(rule.size[i]);
    const float toward = doppler.centre - doppler.spread;
    const float away = doppler.centre + doppler.spread;
    const float toward_weight = rule.weight[i] * (1 + tilt) * (toward > binding ? 0.5f : 0);
    const float away_weight = rule.weight[i] * (1 - tilt) * (away > binding ? 0.5f : 0);
    success[i] = toward_weight + away_weight;
    excess[i] = toward_weight * (toward - line.given) + away_weight * (away - line.given);
  }
  return {std::reduce(success.begin(), success.end()), std::reduce(excess.begin(), excess.end())};
}

/// Per element, node and angle, the parts of a Try summed over the atom's electrons, net of fluorescence.
struct AtomTries {
  std::vector<std::vector<double>> success, excess;

  AtomTries(const Composition& composition, uint32_t node_count, const QuantileStep* profiles)
      : success(composition.elements.size(), std::vector<double>(node_count * kAngles)), excess(success) {
    run_tasks(composition.elements.size(), [&](std::size_t index) {
      const PhotonElement& element = composition.elements[index];
      for (std::size_t shell = 0; shell < element.shells.size(); ++shell) {
        const MomentumRule rule(profiles, composition.shell_numbers[index][shell]);
        const double fluorescence_mev = element.mean_fluorescence_mev(shell);
        const double electrons = element.shells[shell].electrons;
        for (std::size_t i = 0; i < node_count * kAngles; ++i) {
          const float energy_mev = CoarseGrid::node(i / kAngles);
          const Try mean = average_try(line_at(energy_mev, i % kAngles), rule,
                                       static_cast<float>(element.shells[shell].binding_mev) / energy_mev);
          success[index][i] += electrons * mean.success;
          excess[index][i] += electrons * (mean.excess - mean.success * fluorescence_mev / energy_mev);
        }
      }
    });
  }
};

/// The mean number of tries that the sampler makes.
double expected_tries(double success) {
  double tries = 0;
  for (int i = 0; i < kComptonTries; ++i) tries = 1 + (1 - success) * tries;
  return tries;
}

double largest_transfer(double energy_mev) { return energy_mev / (energy_mev + kElectronMassMev / 2); }

}  // namespace

ComptonTransfer::ComptonTransfer(const Composition& composition, const QuantileTable& angles,
                                 const QuantileStep* profiles)
    : node_count_(angles.node_count), nodes_(composition.mixtures.size() * node_count_) {
  const AtomTries atoms(composition, node_count_, profiles);
  run_tasks(composition.mixtures.size(), [&](std::size_t index) {
    const auto material = static_cast<uint32_t>(index);
    const Mixture& mixture = composition.mixtures[material];
    if (mixture.empty()) return;
    double electrons = 0;
    for (const auto& [element, weight] : mixture) electrons += weight * composition.elements[element].z;
    const std::vector<double> success = mix(mixture, atoms.success);
    std::vector<double> excess = mix(mixture, atoms.excess);
    for (std::size_t i = 0; i < excess.size(); ++i)
      excess[i] *= expected_tries(success[i] / electrons) / electrons;

    for (uint32_t node = 0; node < node_count_; ++node) {
      double reach_sum = 0;
      double excess_sum = 0;
      for (uint32_t step = 0; step < kQuantileSteps; ++step) {
        const double reach = angles.step(material, node, step).at(0.5f);
        const double position = std::sqrt(reach) * (kAngles - 1);
        const auto angle = std::min(static_cast<std::size_t>(position), kAngles - 2);
        const double* const pair = &excess[node * kAngles + angle];
        reach_sum += reach;
        excess_sum += pair[0] + (pair[1] - pair[0]) * (position - static_cast<double>(angle));
      }
      nodes_[material * node_count_ + node] = {
          reach_sum / kQuantileSteps,
          1 + excess_sum / (reach_sum * largest_transfer(CoarseGrid::node(node)))};
    }
  });
}

double ComptonTransfer::mean_mev(std::size_t material, float energy_mev) const {
  const GridPoint point = CoarseGrid::locate(energy_mev);
  const Node& low = nodes_[material * node_count_ + point.index];
  const Node& high = nodes_[material * node_count_ + std::min(point.index + 1, node_count_ - 1)];
  return energy_mev * largest_transfer(energy_mev) * std::lerp(low.reach, high.reach, point.fraction) *
         std::lerp(low.bound_factor, high.bound_factor, point.fraction);
}

}  // namespace voxdose

#include "sim/physics/electron/tables.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <stdexcept>

#include "sim/core/constants.h"
#include "sim/core/host_memory.h"
#include "sim/core/parallel.h"
#include "sim/physics/electron/elastic.h"
#include "sim/physics/electron/element_data.h"
#include "sim/physics/electron/hinge_table.h"
#include "sim/physics/electron/inelastic.h"
#include "sim/physics/electron/radiative.h"

namespace voxdose {
namespace {

constexpr uint32_t kNodes = ElectronGrid::kNodes;

/// What all media with one threshold share, for one charge, at each node of ElectronGrid.
struct SharedPhysics {
  SharedPhysics(double threshold_mev, double max_energy_mev, bool is_positron, const std::set<int>& elements)
      : positron(is_positron), hard(kNodes), soft(kNodes) {
    constexpr std::size_t kNodesPerTask = 32;
    const auto collide = [&](std::size_t first, std::size_t end) {
      for (auto node = static_cast<uint32_t>(first); node < end; ++node) {
        hard[node] = hard_collisions(ElectronGrid::node(node), threshold_mev, positron);
        soft[node] = soft_collisions(ElectronGrid::node(node), threshold_mev, positron);
      }
    };
    run_blocks(kNodes, collide, kNodesPerTask);
    while (scattering_nodes < kNodes && ElectronGrid::node(scattering_nodes - 1) <= max_energy_mev) {
      scattering_nodes += kIntervalsPerShape;
    }
    for (const int z : elements) atoms[z];
    run_tasks(atoms.size(), [&](std::size_t index) {
      auto& [z, rows] = *std::next(atoms.begin(), static_cast<std::ptrdiff_t>(index));
      rows.reserve(scattering_nodes);
      for (uint32_t node = 0; node < scattering_nodes; ++node)
        rows.push_back(atom_scattering(z, positron, ElectronGrid::node(node), hard[node].transport_cm2));
    });
  }

  bool positron;
  uint32_t scattering_nodes = 1;  ///< Up to the first shape above the highest energy.
  std::vector<HardCollisions> hard;
  std::vector<SoftCollisions> soft;
  std::map<int, std::vector<AtomScattering>> atoms;
};

/// Lumps of one size, at random places along the path, with the variance and the skewness of soft collisions.
struct Lumps {
  double size_mev = 0;
  double stopping_mev_cm2_g = 0;
};

/// Only hinges give lumps, so those fade out in the octave above the cut-off.
Lumps lumps_at(double energy_mev, double cutoff_mev, const SoftCollisions& soft, double electrons_per_g,
               double soft_mev_cm2_g) {
  constexpr double kLargestShare = 0.25;  // Binds only where binding energies near the threshold.
  const double size_mev = soft.cube_mev3_cm2 / soft.square_mev2_cm2;
  const double stopping =
      std::min(electrons_per_g * soft.square_mev2_cm2 / size_mev, kLargestShare * soft_mev_cm2_g);
  return {size_mev, stopping * std::clamp(energy_mev / cutoff_mev - 1, 0.0, 1.0)};
}

/// Fills the range, the stopping power and the hard rates. Returns the lumps at each node.
std::vector<Lumps> tabulate_losses(const Material& material, double cutoff_mev, const SharedPhysics& shared,
                                   const RadiativeModel& radiation, const ElectronTableSettings& settings,
                                   std::span<ElectronNode> nodes, std::span<HardRates> rates) {
  const CollisionStopping collisions(material);
  const double electrons = electrons_per_gram(material);
  std::vector<Lumps> lumps(kNodes);
  double range = 0;
  for (uint32_t node = 0; node < kNodes; ++node) {
    const double energy = ElectronGrid::node(node);
    const HardCollisions& hard = shared.hard[node];
    const RadiativeLoss radiated =
        settings.radiation ? radiation.loss(energy, settings.photon_threshold_mev) : RadiativeLoss{};
    // The floor binds only where I nears the threshold, and the split into soft and hard has no meaning.
    const double total = collisions.mev_cm2_g(energy, shared.positron);
    const double soft = std::max(total - electrons * hard.loss_mev_cm2, 0.05 * total);
    lumps[node] = lumps_at(energy, cutoff_mev, shared.soft[node], electrons, soft);
    const double stopping = soft - lumps[node].stopping_mev_cm2_g + radiated.soft_mev_cm2_g;
    range += node == 0 ? end_range_g_cm2(energy, stopping)
                       : 2 * (energy - ElectronGrid::node(node - 1)) /
                             (stopping + nodes[node - 1].stopping_mev_cm2_g);
    nodes[node].range_g_cm2 = static_cast<float>(range);
    nodes[node].stopping_mev_cm2_g = static_cast<float>(stopping);

    const double annihilation =
        shared.positron && settings.radiation ? annihilation_cross_section_cm2(energy) : 0;
    rates[node] = {.knock_on = static_cast<float>(electrons * hard.cross_section_cm2),
                   .bremsstrahlung = static_cast<float>(radiated.hard_cross_section_cm2_g),
                   .annihilation = static_cast<float>(electrons * annihilation)};
  }
  return lumps;
}

/// Returns the range, interpolated as transport does it.
double range_g_cm2(std::span<const ElectronNode> nodes, double energy_mev) {
  const GridPoint point =
      ElectronGrid::locate(greater(static_cast<float>(energy_mev), ElectronGrid::node(0)));
  return interpolate(nodes[point.index].range_g_cm2, nodes[point.index + 1].range_g_cm2, point.fraction);
}

/// A hinge gives at most one lump. Larger by the mean that is due, it keeps the variance of many.
void tabulate_lumps(std::span<const Lumps> lumps, std::span<const ElectronNode> nodes,
                    std::span<HingeInterval> hinges) {
  constexpr double kLargestShare = 0.35;  // With a step after it, the bound on hard events must still hold.
  for (uint32_t interval = 0; interval < hinges.size(); ++interval) {
    const auto middle = [&](auto at) { return (at(interval) + at(interval + 1)) / 2; };
    const double energy_mev = middle(ElectronGrid::node);
    const double mean_mev = middle(
        [&](uint32_t node) { return lumps[node].stopping_mev_cm2_g * nodes[node].hinge_spacing_g_cm2; });
    const double size_mev = std::min(middle([&](uint32_t node) { return lumps[node].size_mev; }) + mean_mev,
                                     kLargestShare * energy_mev);
    hinges[interval].lump_chance = static_cast<float>(mean_mev / size_mev);
    hinges[interval].lump_g_cm2 =
        static_cast<float>(range_g_cm2(nodes, energy_mev) - range_g_cm2(nodes, energy_mev - size_mev));
  }
}

void tabulate_bounds(std::span<const HardRates> rates, std::span<ElectronNode> nodes) {
  constexpr uint32_t kTwoOctaves = 2 << (23 - ElectronGrid::kShift);
  constexpr float kRoundingMargin = 1.00001f;
  std::array<float, kNodes> totals{};
  for (uint32_t node = 0; node < kNodes; ++node) {
    totals[node] = rates[node].knock_on + rates[node].bremsstrahlung + rates[node].annihilation;
  }
  for (uint32_t node = 0; node < kNodes; ++node) {
    const uint32_t first = node - std::min(node, kTwoOctaves);
    const uint32_t end = std::min(node + 2, kNodes);
    nodes[node].hard_bound_cm2_g =
        kRoundingMargin * *std::max_element(totals.begin() + first, totals.begin() + end);
  }
}

void tabulate_inverse_range(std::span<const ElectronNode> nodes, std::span<LinearPiece> chords) {
  constexpr double kTopMev = 63.99;  // Rounding must not take a result off the grid.
  double low_range = 0;
  double low_mev = 0;
  uint32_t above = 1;
  for (uint32_t interval = 0; interval < chords.size(); ++interval) {
    const double range = ElectronRangeGrid::node(interval + 1);
    while (above < kNodes - 1 && nodes[above].range_g_cm2 < range) ++above;
    const double start = nodes[above - 1].range_g_cm2;
    const double fraction = (range - start) / (nodes[above].range_g_cm2 - start);
    const double start_mev = ElectronGrid::node(above - 1);
    const double energy =
        fraction < 0 ? start_mev * std::pow(range / start, 2. / 3)
                     : std::min(start_mev + fraction * (ElectronGrid::node(above) - start_mev), kTopMev);
    const double slope = (energy - low_mev) / (range - low_range);
    chords[interval] = {static_cast<float>(low_mev - slope * low_range), static_cast<float>(slope)};
    low_range = range;
    low_mev = energy;
  }
}

/// Asks the policy for the hinge spacings, and fills the distributions that go with them.
void tabulate_scattering(const Material& material, const SharedPhysics& shared,
                         const std::function<double(const StepScales&)>& policy,
                         std::span<ElectronNode> nodes, std::span<HingeInterval> hinges,
                         std::span<LinearPiece> shapes) {
  const auto law_at_node = [&](uint32_t node) {
    SingleScattering law;
    for (const ElementShare& share : material.elements)
      law.add(shared.atoms.at(share.z)[node], atoms_per_gram(share));
    return law;
  };
  std::vector<HingeSpan> spans;
  for (uint32_t node = 0; node < shared.scattering_nodes; ++node) {
    const SingleScattering law = law_at_node(node);
    const StepScales scales{.energy_mev = ElectronGrid::node(node),
                            .range_g_cm2 = nodes[node].range_g_cm2,
                            .transport_mfp_g_cm2 = 1 / law.transport_cm2_g(),
                            .elastic_mfp_g_cm2 = 1 / law.total_cm2_g()};
    const double spacing = std::min(policy(scales), kMaxHingeSpacing * scales.transport_mfp_g_cm2);
    spans.push_back({.spacing_g_cm2 = spacing, .transport_cm2_g = law.transport_cm2_g()});
  }
  for (std::size_t node = 0; node < kNodes; ++node) {
    nodes[node].hinge_spacing_g_cm2 =
        static_cast<float>(spans[std::min(node, spans.size() - 1)].spacing_g_cm2);
  }
  tabulate_hinges(spans, law_at_node, hinges, shapes);
}

}  // namespace

ElectronTables::ElectronTables(std::span<const ElectronMedium> media, const ElectronTableSettings& settings)
    : photon_threshold_mev_(static_cast<float>(settings.photon_threshold_mev)),
      step_nodes_(large_vector<ElectronNode>(2 * media.size() * kNodes)),
      rates_(large_vector<HardRates>(2 * media.size() * kNodes)),
      inverse_range_(large_vector<LinearPiece>(2 * media.size() * ElectronRangeGrid::kIntervals)),
      hinges_(large_vector<HingeInterval>(2 * media.size() * ElectronGrid::kIntervals)),
      hinge_shapes_(large_vector<LinearPiece>(2 * media.size() * ElectronShapeGrid::kNodes *
                                              HingeTailGrid::kIntervals)),
      spectra_(large_vector<LinearPiece>(2 * media.size() * ElectronShapeGrid::kNodes * kSpectrumCells)),
      limits_(2 * media.size()) {
  if (!(settings.max_energy_mev < ElectronGrid::node(ElectronGrid::kIntervals))) {
    throw std::invalid_argument("The electron tables end at 64 MeV.");
  }
  const std::size_t charges = settings.positrons ? 2 : 1;
  std::map<double, std::set<int>> elements_by_threshold;
  for (const ElectronMedium& medium : media) {
    const double threshold_mev = medium.delta_threshold_mev;
    if (!(std::min(threshold_mev, settings.photon_threshold_mev) >= ElectronGrid::node(0))) {
      throw std::invalid_argument("The electron tables need production thresholds of at least 1 keV.");
    }
    std::set<int>& elements = elements_by_threshold[threshold_mev];
    for (const ElementShare& share : matter_or_water(medium.material).elements) elements.insert(share.z);
  }
  // By threshold, and then by charge.
  const auto all_shared = map_tasks(elements_by_threshold.size() * charges, [&](std::size_t i) {
    const auto& [threshold_mev, elements] =
        *std::next(elements_by_threshold.begin(), static_cast<std::ptrdiff_t>(i / charges));
    return std::make_optional<SharedPhysics>(threshold_mev, settings.max_energy_mev, i % charges == 1,
                                             elements);
  });

  const std::size_t count = limits_.size();
  run_tasks(count, [&](std::size_t index) {
    if (index % 2 >= charges) return;
    const auto part = [&](auto& table) {
      return std::span(table).subspan(index * (table.size() / count), table.size() / count);
    };
    const ElectronMedium& medium = media[index / 2];
    const Material& material = matter_or_water(medium.material);
    const auto threshold =
        std::distance(elements_by_threshold.begin(), elements_by_threshold.find(medium.delta_threshold_mev));
    const SharedPhysics& shared = *all_shared[threshold * charges + index % 2];
    // Past the tables' first octave, so that no hinge falls below them.
    const double cutoff_mev =
        std::max(std::min(medium.cutoff_mev, settings.max_energy_mev), 2 * kMinEnergyMev);
    const std::span<ElectronNode> nodes = part(step_nodes_);
    const RadiativeModel radiation(material, shared.positron);
    radiation.tabulate(part(spectra_));
    const std::vector<Lumps> lumps =
        tabulate_losses(material, cutoff_mev, shared, radiation, settings, nodes, part(rates_));
    tabulate_bounds(part(rates_), nodes);
    tabulate_inverse_range(nodes, part(inverse_range_));
    tabulate_scattering(material, shared, medium.hinge_spacing_g_cm2, nodes, part(hinges_),
                        part(hinge_shapes_));
    tabulate_lumps(lumps, nodes, part(hinges_));
    limits_[index] = {static_cast<float>(range_g_cm2(nodes, cutoff_mev)),
                      static_cast<float>(medium.delta_threshold_mev)};
  });
}

ElectronTablesView ElectronTables::view(TableMemory& memory) const {
  return {.step_nodes = memory.place(step_nodes_),
          .rates = memory.place(rates_),
          .inverse_range = memory.place(inverse_range_),
          .hinges = memory.place(hinges_),
          .hinge_shapes = memory.place(hinge_shapes_),
          .spectra = memory.place(spectra_),
          .limits = memory.place(limits_),
          .photon_threshold_mev = photon_threshold_mev_};
}

}  // namespace voxdose

#include "sim/physics/proton/tables.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string_view>

#include "sim/core/host_memory.h"
#include "sim/core/parallel.h"
#include "sim/physics/electron/element_data.h"
#include "sim/physics/matter/data_reader.h"
#include "sim/physics/matter/elements.h"
#include "sim/physics/proton/kinematics.h"
#include "sim/physics/proton/stopping.h"
#include "sim/physics/proton/straggling.h"

namespace voxdose {

namespace embedded {
std::string_view protons();
}

namespace {

constexpr double kBarnCm2 = 1e-24;
constexpr float kThresholdMev = 4;

struct Target {
  int z = 0;
  std::vector<std::vector<double>> rows;  ///< For each node.
};

struct NuclearData {
  /// The kCollisionNodes energies between which cross sections are linear. The first is the threshold.
  std::vector<float> energies_mev;
  std::vector<Target> elastic;
  std::vector<Target> nonelastic;
};

std::vector<Target> parse_targets(DataReader& reader, std::size_t energies, std::size_t columns) {
  std::vector<Target> targets(static_cast<std::size_t>(reader.integer()));
  for (Target& target : targets) {
    target.z = reader.integer();
    for (std::size_t i = 0; i < energies; ++i) target.rows.push_back(reader.numbers(columns));
    // The data's first and last rows serve the threshold and the top of the energy range too.
    target.rows.insert(target.rows.begin(), target.rows.front());
    target.rows.push_back(target.rows.back());
  }
  return targets;
}

NuclearData parse() {
  DataReader reader(embedded::protons());
  const auto energies = static_cast<std::size_t>(reader.integer());
  if (energies + 2 != kCollisionNodes) throw std::logic_error("data/protons.txt has the wrong energies");
  NuclearData data;
  data.energies_mev.push_back(kThresholdMev);
  for (const double energy : reader.numbers(energies))
    data.energies_mev.push_back(static_cast<float>(energy));
  data.energies_mev.push_back(static_cast<float>(kMaxProtonEnergyMev));
  data.elastic = parse_targets(reader, energies, 2);
  data.nonelastic = parse_targets(reader, energies, 7);
  return data;
}

const NuclearData& nuclear_data() {
  static const NuclearData data = parse();
  return data;
}

/// Nearest in mass, which also matches the excess of neutrons: titanium reacts as iron does, and not as
/// calcium, which emits more protons.
const Target& nearest(const std::vector<Target>& targets, int z) {
  return *std::ranges::min_element(targets, {}, [z](const Target& target) {
    return std::abs(std::log(element(target.z).atomic_weight / element(z).atomic_weight));
  });
}

/// Charagi and Gupta's fit to the measured proton-proton cross section.
double hydrogen_cm2(double energy_mev) {
  const double beta2 = ProtonMotion(energy_mev).beta2;
  return 1e-3 * kBarnCm2 * (13.73 - 15.04 / std::sqrt(beta2) + 8.76 / beta2 + 68.67 * beta2 * beta2);
}

struct NuclearChannel {
  double cross_section_cm2 = 0;
  Collision collision{};
};

NuclearChannel elastic_channel(int z, std::size_t node) {
  const Target& target = nearest(nuclear_data().elastic, z);
  const double size = element(z).atomic_weight / element(target.z).atomic_weight;
  const double mass_mev = element(z).atomic_weight * kMassUnitMev;
  const double transfer_mev = target.rows[node][1] / std::cbrt(size);
  return {kBarnCm2 * target.rows[node][0] * size,
          {.kind = CollisionKind::kElastic,
           .target_mev = static_cast<float>(mass_mev),
           .recoil_scale_mev = static_cast<float>(transfer_mev * transfer_mev / (2 * mass_mev))}};
}

NuclearChannel nonelastic_channel(int z, std::size_t node) {
  const Target& target = nearest(nuclear_data().nonelastic, z);
  const double size = element(z).atomic_weight / element(target.z).atomic_weight;
  const auto column = [&](std::size_t index) { return static_cast<float>(target.rows[node][index]); };
  return {kBarnCm2 * column(0) * std::cbrt(size * size),
          {.kind = CollisionKind::kNonelastic,
           .reaction = {column(1), column(2), column(3), column(4), column(5), column(6)}}};
}

/// The ways in which a proton can hit one element at a node: one for hydrogen, else two. An
/// element that has no data of its own gets those of the nearest, scaled to its size.
std::vector<NuclearChannel> nuclear_channels(int z, std::size_t node) {
  if (z > 1) return {elastic_channel(z, node), nonelastic_channel(z, node)};
  return {{hydrogen_cm2(nuclear_data().energies_mev[node]), {.kind = CollisionKind::kHydrogen}}};
}

/// Linear between the nodes, and level beyond them.
double total_cm2_g(std::span<const CollisionNode> nodes, double energy_mev) {
  const auto high = std::ranges::lower_bound(nodes, energy_mev, {}, &CollisionNode::energy_mev);
  if (high == nodes.begin()) return 0;
  const CollisionNode& low = high[-1];
  if (high == nodes.end()) return low.total_cm2_g;
  const double fraction = (energy_mev - low.energy_mev) / (high->energy_mev - low.energy_mev);
  return low.total_cm2_g + fraction * (high->total_cm2_g - low.total_cm2_g);
}

std::vector<WaterNode> water_nodes() {
  const Material vacuum;
  const ProtonStopping water(matter_or_water(vacuum));
  std::vector<WaterNode> nodes;
  double integral = 0;
  double last_mev = 0;
  double last_stopping = 0;
  for (uint32_t index = 0; index < ProtonGrid::kNodes; ++index) {
    const double energy_mev = ProtonGrid::node(index);
    const double stopping = water.electronic_mev_cm2_g(energy_mev);
    if (index > 0) integral += (energy_mev - last_mev) * (stopping + last_stopping) / 2;
    nodes.push_back({static_cast<float>(stopping), static_cast<float>(integral)});
    last_mev = energy_mev;
    last_stopping = stopping;
  }
  return nodes;
}

std::vector<ProtonInterval> intervals_of(const Material& material,
                                         std::span<const CollisionNode> collisions) {
  const ProtonStopping electrons(material);
  const ProtonCoulomb atoms(material);
  const double electrons_per_g = electrons_per_gram(material);
  const auto stopping = [&](double mev) {
    return electrons.electronic_mev_cm2_g(mev) + atoms.recoil_mev_cm2_g(mev);
  };
  std::vector<ProtonInterval> intervals;
  double low = stopping(ProtonGrid::node(0));
  double range_g_cm2 = 2 * ProtonGrid::node(0) / low;
  for (uint32_t index = 0; index < ProtonGrid::kIntervals; ++index) {
    const double width_mev = ProtonGrid::node(index + 1) - ProtonGrid::node(index);
    const double mev = ProtonGrid::node(index) + width_mev / 2;
    const double high = stopping(ProtonGrid::node(index + 1));
    const double middle = (low + high) / 2;
    const double middle_range_g_cm2 = range_g_cm2 + width_mev / (low + middle);
    const CoulombRates rates = atoms.rates(mev, kProtonStepShare * middle_range_g_cm2);
    const double xi = std::min(ProtonMotion(mev).xi_mev_cm2() * electrons_per_g, middle / kLeastLossPerXi);
    const auto narrow = [](double value) { return static_cast<float>(value); };
    intervals.push_back({.stopping_mev_cm2_g = narrow(low),
                         .stopping_rise = narrow(high - low),
                         .range_exponent = narrow(middle_range_g_cm2 * middle / mev),
                         .collisions_cm2_g = narrow(total_cm2_g(collisions, mev)),
                         .xi = narrow(xi * mev),
                         .coulomb = {narrow(rates.strength_cm2_g * mev * mev),
                                     narrow(rates.soft_cm2_g * mev * mev), narrow(rates.ceiling * mev)}});
    range_g_cm2 += width_mev / middle;
    low = high;
  }
  return intervals;
}

}  // namespace

ProtonTables::ProtonTables(std::span<const Material> materials) : water_(water_nodes()) {
  for (const Material& material : materials) add_collisions(matter_or_water(material));
  intervals_ = large_join<ProtonInterval>(map_tasks(materials.size(), [&](std::size_t i) {
    return intervals_of(matter_or_water(materials[i]),
                        std::span(collision_nodes_).subspan(i * kCollisionNodes, kCollisionNodes));
  }));
}

void ProtonTables::add_collisions(const Material& material) {
  for (std::size_t node = 0; node < kCollisionNodes; ++node) {
    const auto first = static_cast<uint32_t>(collisions_.size());
    std::vector<double> rates_cm2_g;
    double total = 0;
    for (const ElementShare& share : material.elements) {
      for (const NuclearChannel& channel : nuclear_channels(share.z, node)) {
        collisions_.push_back(channel.collision);
        total += rates_cm2_g.emplace_back(atoms_per_gram(share) * channel.cross_section_cm2);
      }
    }
    const std::vector<AliasColumn> choices = make_alias_table(rates_cm2_g);
    collision_choices_.insert(collision_choices_.end(), choices.begin(), choices.end());
    collision_nodes_.push_back({nuclear_data().energies_mev[node], node == 0 ? 0 : static_cast<float>(total),
                                first, static_cast<uint32_t>(choices.size())});
  }
}

ProtonTablesView ProtonTables::view(TableMemory& memory) const {
  return {memory.place(intervals_), memory.place(collision_nodes_), memory.place(collisions_),
          memory.place(collision_choices_), memory.place(water_)};
}

}  // namespace voxdose

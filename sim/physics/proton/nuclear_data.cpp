#include "sim/physics/proton/nuclear_data.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string_view>

#include "sim/physics/matter/data_reader.h"
#include "sim/physics/matter/elements.h"
#include "sim/physics/proton/kinematics.h"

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

const Target& nearest(const std::vector<Target>& targets, int z) {
  return *std::ranges::min_element(targets, {}, [z](const Target& target) {
    return std::abs(std::log(static_cast<double>(target.z) / z));
  });
}

/// Charagi and Gupta's fit to the measured proton-proton cross section.
double hydrogen_cm2(double energy_mev) {
  const double beta2 = ProtonMotion(energy_mev).beta2;
  return 1e-3 * kBarnCm2 * (13.73 - 15.04 / std::sqrt(beta2) + 8.76 / beta2 + 68.67 * beta2 * beta2);
}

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

}  // namespace

const std::vector<float>& collision_energies_mev() { return nuclear_data().energies_mev; }

std::vector<NuclearChannel> nuclear_channels(int z, std::size_t node) {
  if (z > 1) return {elastic_channel(z, node), nonelastic_channel(z, node)};
  return {{hydrogen_cm2(collision_energies_mev()[node]), {.kind = CollisionKind::kHydrogen}}};
}

}  // namespace voxdose

#include "sim/physics/photon/tables.h"

#include <algorithm>
#include <stdexcept>

#include "sim/physics/photon/pair.h"
#include "sim/physics/photon/rayleigh.h"
#include "sim/physics/photon/table_parts.h"

namespace voxdose {

struct PhotonTables::Arrays {
  Arrays(const Composition& composition, float max_energy_mev)
      : material_count(composition.mixtures.size()),
        node_count(CoarseGrid::locate(max_energy_mev).index + 2),
        pair_node_count(node_count - std::min(node_count, kFirstPairNode)),
        rayleigh_node_count(RayleighGrid::locate(max_energy_mev).index + 2),
        rayleigh_angles(build_rayleigh_angles(composition, rayleigh_node_count)),
        compton_angles(build_compton_angles(composition, node_count)),
        pair_shares(build_pair_shares(composition, pair_node_count)),
        shells(composition),
        coefficients(
            composition, max_energy_mev,
            ComptonTransfer(composition, {compton_angles.data(), node_count}, shells.profiles.data())) {}

  uint32_t material_count, node_count, pair_node_count, rayleigh_node_count;
  std::vector<QuantileStep> rayleigh_angles, compton_angles, pair_shares;
  ShellTables shells;
  CoefficientTables coefficients;
};

PhotonTables::PhotonTables(std::span<const Material> materials, double max_energy_mev) {
  const auto top_mev = static_cast<float>(max_energy_mev);
  const bool served = top_mev >= CoarseGrid::node(0) && top_mev < CoarseGrid::node(CoarseGrid::kIntervals);
  if (!served) throw std::invalid_argument("the photon tables serve energies from 2^-10 MeV to below 64 MeV");
  arrays_ = std::make_shared<const Arrays>(Composition(materials), top_mev);
}

PhotonTablesView PhotonTables::view(TableMemory& memory) const {
  const CoefficientTables& coefficients = arrays_->coefficients;
  const ShellTables& shells = arrays_->shells;
  return {.interval_count = static_cast<uint32_t>(coefficients.nodes_mev.size() - 1),
          .material_count = arrays_->material_count,
          .nodes_mev = memory.place(coefficients.nodes_mev),
          .cells = memory.place(coefficients.cells),
          .channel_rows = memory.place(coefficients.channels),
          .kerma_rows = memory.place(coefficients.kerma),
          .photo_rows = memory.place(coefficients.photo_rows),
          .photo_shells = memory.place(coefficients.photo_shells),
          .rayleigh_angles = {memory.place(arrays_->rayleigh_angles), arrays_->rayleigh_node_count},
          .compton_angles = {memory.place(arrays_->compton_angles), arrays_->node_count},
          .pair_shares = {memory.place(arrays_->pair_shares), arrays_->pair_node_count},
          .radiant_shell_count = shells.radiant_count,
          .shell_columns = shells.columns,
          .shell_choices = memory.place(shells.choices),
          .profiles = memory.place(shells.profiles),
          .vacancies = memory.place(shells.vacancies),
          .decays = memory.place(shells.decays)};
}

const std::vector<float>& PhotonTables::nodes_mev() const { return arrays_->coefficients.nodes_mev; }

}  // namespace voxdose

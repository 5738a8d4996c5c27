#pragma once

#include <vector>

#include "sim/physics/photon/composition.h"
#include "sim/physics/photon/compton_transfer.h"
#include "sim/physics/photon/tables_view.h"

namespace voxdose {

/// The fine energy grid and all that is tabulated on it. PhotonTablesView describes the layout.
struct CoefficientTables {
  CoefficientTables(const Composition& composition, float max_energy_mev, const ComptonTransfer& transfer);

  std::vector<float> nodes_mev;
  std::vector<EnergyCell> cells;
  std::vector<PhotonChannels> channels;
  std::vector<PhotonKerma> kerma;
  std::vector<PhotoRow> photo_rows;
  std::vector<PhotoShell> photo_shells;
};

// Each gives the steps of a QuantileTable with `node_count` nodes, in the variable that its sampler
// describes.

std::vector<QuantileStep> build_rayleigh_angles(const Composition& composition, uint32_t node_count);

std::vector<QuantileStep> build_compton_angles(const Composition& composition, uint32_t node_count);

/// The slower particle's share of the kinetic energy. The nodes start at kFirstPairNode.
std::vector<QuantileStep> build_pair_shares(const Composition& composition, uint32_t node_count);

/// What the samplers know of single shells. PhotonTablesView describes the layout.
struct ShellTables {
  explicit ShellTables(const Composition& composition);

  uint32_t radiant_count = 0;
  uint32_t columns = 0;
  std::vector<ShellChoice> choices;
  std::vector<QuantileStep> profiles;
  std::vector<Vacancy> vacancies;
  std::vector<Decay> decays;
};

}  // namespace voxdose

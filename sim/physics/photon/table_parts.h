#pragma once

#include <cstddef>
#include <vector>

#include "sim/physics/photon/composition.h"
#include "sim/physics/photon/quantile_table.h"
#include "sim/physics/photon/tables_view.h"

namespace voxdose {

/// The mean energy that sample_compton and the fluorescence after it give to anything but photons. It is a
/// quadrature over the sampler's own tables and formulae, so that kerma agrees with the sampled deposits.
class ComptonTransfer {
 public:
  /// The tables must be in host memory.
  ComptonTransfer(const Composition& composition, const QuantileTable& angles, const QuantileStep* profiles);

  [[nodiscard]] double mean_mev(std::size_t material, float energy_mev) const;

 private:
  /// Split so that each part is nearly linear between energy nodes.
  struct Node {
    double reach = 0;         ///< The mean of the tabulated variable.
    double bound_factor = 0;  ///< The mean transfer over that to free electrons at the same angles.
  };

  uint32_t node_count_;
  std::vector<Node> nodes_;
};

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

#pragma once

#include <cstddef>
#include <vector>

#include "sim/physics/photon/composition.h"
#include "sim/physics/photon/quantile_table.h"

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

}  // namespace voxdose

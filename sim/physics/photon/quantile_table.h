#pragma once

#include "sim/core/float_grid.h"

namespace voxdose {

/// The photon energies (MeV) at which the laws of Compton angles and pair energies are tabulated.
using CoarseGrid = FloatGrid<-10, 6, 2>;

inline constexpr uint32_t kQuantileBits = 7;
inline constexpr uint32_t kQuantileSteps = 1 << kQuantileBits;

/// The stretch of an inverse cumulative distribution between two quantiles, so that one load serves a draw.
struct alignas(8) QuantileStep {
  float start, width;

  [[nodiscard]] HOST_DEVICE float at(float fraction) const { return start + fraction * width; }
};

/// One inverse cumulative distribution for each material and energy node.
struct QuantileTable {
  const QuantileStep* steps = nullptr;
  uint32_t node_count = 0;

  [[nodiscard]] HOST_DEVICE QuantileStep step(uint32_t material, uint32_t node, uint32_t index) const {
    return read_only(steps + ((material * node_count + node) * kQuantileSteps + index));
  }

  /// The quantile at `probability` in [0, 1), interpolated between two energy nodes.
  [[nodiscard]] HOST_DEVICE float quantile(uint32_t material, GridPoint energy, float probability) const {
    const float position = probability * kQuantileSteps;
    const auto index = static_cast<uint32_t>(position);
    const float fraction = position - static_cast<float>(index);
    return interpolate(step(material, energy.index, index).at(fraction),
                       step(material, energy.index + 1, index).at(fraction), energy.fraction);
  }
};

}  // namespace voxdose

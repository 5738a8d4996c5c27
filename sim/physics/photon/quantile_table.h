#pragma once

#include "sim/core/float_grid.h"

namespace voxdose {

/// The photon energies (MeV) at which the laws of Compton angles and pair energies are tabulated.
using CoarseGrid = FloatGrid<-10, 6, 2>;

inline constexpr uint32_t kQuantileBits = 7;
inline constexpr uint32_t kQuantileSteps = 1 << kQuantileBits;

/// The stretch of an inverse cumulative distribution between two quantiles, so that one load serves a draw.
template <class F>
struct alignas(2 * sizeof(F)) QuantileStepOf {
  F start, width;

  [[nodiscard]] HOST_DEVICE F at(F fraction) const { return start + fraction * width; }
};
using QuantileStep = QuantileStepOf<float>;

/// One inverse cumulative distribution for each material and energy node.
struct QuantileTable {
  const QuantileStep* steps = nullptr;
  uint32_t node_count = 0;

  template <class Word>
  [[nodiscard]] HOST_DEVICE auto step(Like<Word, uint32_t> material, Word node,
                                      Like<Word, uint32_t> index) const {
    return read_only(steps, (material * node_count + node) * kQuantileSteps + index);
  }

  /// The quantile at `probability` in [0, 1), interpolated between two energy nodes.
  template <class F>
  [[nodiscard]] HOST_DEVICE F quantile(Like<F, uint32_t> material, GridPointOf<F> energy,
                                       Like<F, float> probability) const {
    const F position = probability * kQuantileSteps;
    const auto index = as<uint32_t>(position);
    const F fraction = position - as<float>(index);
    return interpolate(step(material, energy.index, index).at(fraction),
                       step(material, energy.index + 1, index).at(fraction), energy.fraction);
  }
};

}  // namespace voxdose

#pragma once

#include <type_traits>

#include "sim/core/float_grid.h"
#include "sim/core/lanes.h"

namespace voxdose {

/// Kinetic energy, from just under 1 keV to 64 MeV.
using ElectronGrid = FloatGrid<-10, 6, 5>;
/// The same span at two nodes an octave, for the shapes of distributions, which change slowly.
using ElectronShapeGrid = FloatGrid<-10, 6, 1>;
/// Residual range in g/cm^2.
using ElectronRangeGrid = FloatGrid<-24, 8, 5>;
/// The probability of a wider deflection. Being logarithmic, it resolves the single-scattering tail.
using HingeTailGrid = FloatGrid<-24, 0, 3>;

/// A bremsstrahlung spectrum is linear in k/T between the nodes 1 - (1 - j/kSpectrumCells)^2, which crowd
/// towards the tip.
inline constexpr uint32_t kSpectrumCells = 32;

/// A straight line that stands for a function on one interval of a grid.
template <class F>
struct alignas(2 * sizeof(F)) LinearPieceOf {
  F intercept, slope;

  [[nodiscard]] HOST_DEVICE F at(F x) const { return intercept + slope * x; }
};
using LinearPiece = LinearPieceOf<float>;

/// What a step needs at one node of ElectronGrid.
template <class F>
struct alignas(4 * sizeof(F)) ElectronNodeOf {
  F range_g_cm2;          ///< The integral of dT over `stopping_mev_cm2_g`, from 0.
  F stopping_mev_cm2_g;   ///< Soft collisions, less their lumps, and soft bremsstrahlung.
  F hinge_spacing_g_cm2;  ///< The path between hinges that `sample_hinge` assumes.
  F hard_bound_cm2_g;     ///< Bounds the sum of the hard rates from node(i) / 4 to node(i + 1).
};
using ElectronNode = ElectronNodeOf<float>;

/// Cross sections in cm^2/g of the events that are simulated one by one.
template <class F>
struct alignas(4 * sizeof(F)) HardRatesOf {
  F knock_on, bremsstrahlung, annihilation;
};
using HardRates = HardRatesOf<float>;

/// What a hinge needs on one interval of ElectronGrid.
template <class F>
struct alignas(4 * sizeof(F)) HingeIntervalOf {
  LinearPieceOf<F> width;  ///< The deflection's width against energy. See `sample_hinge`.
  F lump_chance;           ///< See `sample_lump_g_cm2`.
  F lump_g_cm2;
};
using HingeInterval = HingeIntervalOf<float>;

template <class F>
struct alignas(2 * sizeof(F)) MediumLimitsOf {
  F cutoff_range_g_cm2;   ///< With less range left, a particle goes straight.
  F delta_threshold_mev;  ///< Moller and Bhabha collisions are hard above it.
};
using MediumLimits = MediumLimitsOf<float>;

/// Borrowed from an ElectronTables. `medium` is twice the index of an ElectronMedium for electrons, and one
/// more for positrons. Each array holds the media one after another.
struct ElectronTablesView {
  const ElectronNode* step_nodes;    ///< [ElectronGrid node]
  const HardRates* rates;            ///< [ElectronGrid node]
  const LinearPiece* inverse_range;  ///< [ElectronRangeGrid interval]: energy against range.
  const HingeInterval* hinges;       ///< [ElectronGrid interval]
  const LinearPiece* hinge_shapes;   ///< [ElectronShapeGrid node][HingeTailGrid interval]
  const LinearPiece* spectra;        ///< [ElectronShapeGrid node][cell]: k dsigma/dk over its maximum.
  const MediumLimits* limits;
  float photon_threshold_mev;

  template <class Word>
  [[nodiscard]] HOST_DEVICE auto node(Word medium, Word index) const {
    return read_only(step_nodes, medium * ElectronGrid::kNodes + index);
  }

  template <class F>
  [[nodiscard]] HOST_DEVICE HingeIntervalOf<F> hinge(Like<F, uint32_t> medium, F energy_mev) const {
    return read_only(hinges, medium * ElectronGrid::kIntervals + ElectronGrid::locate(energy_mev).index);
  }

  /// The inverse of the linearly interpolated range. It is 0 at or below zero range, and stays on the grid.
  template <class F>
  [[nodiscard]] HOST_DEVICE F energy_at_range(Like<F, uint32_t> medium, F range_g_cm2) const {
    using Ranges = ElectronRangeGrid;
    const F range = clamped(range_g_cm2, 0, Ranges::node(Ranges::kIntervals - 1));
    const auto interval = Ranges::locate(greater(range, Ranges::node(0))).index;
    return read_only(inverse_range, medium * Ranges::kIntervals + interval).at(range);
  }

  template <class F>
  [[nodiscard]] HOST_DEVICE HardRatesOf<F> hard_rates(Like<F, uint32_t> medium, GridPointOf<F> energy) const {
    const auto entry = medium * ElectronGrid::kNodes + energy.index;
    const HardRatesOf<F> low = read_only(rates, entry);
    const HardRatesOf<F> high = read_only(rates + 1, entry);
    return {interpolate(low.knock_on, high.knock_on, energy.fraction),
            interpolate(low.bremsstrahlung, high.bremsstrahlung, energy.fraction),
            interpolate(low.annihilation, high.annihilation, energy.fraction)};
  }
};
static_assert(std::is_trivially_copyable_v<ElectronTablesView>);

}  // namespace voxdose

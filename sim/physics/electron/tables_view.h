#pragma once

#include <type_traits>

#include "hashing/portability.h"
#include "sim/core/float_grid.h"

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
struct alignas(8) LinearPiece {
  float intercept, slope;

  [[nodiscard]] HOST_DEVICE float at(float x) const { return intercept + slope * x; }
};

/// What a step needs at one node of ElectronGrid.
struct alignas(16) ElectronNode {
  float range_g_cm2;          ///< The integral of dT over `stopping_mev_cm2_g`, from 0.
  float stopping_mev_cm2_g;   ///< Soft collisions, less their lumps, and soft bremsstrahlung.
  float hinge_spacing_g_cm2;  ///< The path between hinges that `sample_hinge` assumes.
  float hard_bound_cm2_g;     ///< Bounds the sum of the hard rates from node(i) / 4 to node(i + 1).
};

/// Cross sections in cm^2/g of the events that are simulated one by one.
struct alignas(16) HardRates {
  float knock_on, bremsstrahlung, annihilation;
};

/// What a hinge needs on one interval of ElectronGrid.
struct alignas(16) HingeInterval {
  LinearPiece width;  ///< The deflection's width against energy. See `sample_hinge`.
  float lump_chance;  ///< See `sample_lump_g_cm2`.
  float lump_g_cm2;
};

struct alignas(8) MediumLimits {
  float cutoff_range_g_cm2;   ///< With less range left, a particle goes straight.
  float delta_threshold_mev;  ///< Moller and Bhabha collisions are hard above it.
};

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

  /// ElectronGrid::kNodes entries.
  [[nodiscard]] HOST_DEVICE const ElectronNode* nodes(uint32_t medium) const {
    return step_nodes + static_cast<std::size_t>(medium * ElectronGrid::kNodes);
  }

  [[nodiscard]] HOST_DEVICE HingeInterval hinge(uint32_t medium, float energy_mev) const {
    return read_only(hinges + (medium * ElectronGrid::kIntervals + ElectronGrid::locate(energy_mev).index));
  }

  /// The inverse of the linearly interpolated range. It is 0 at or below zero range, and stays on the grid.
  [[nodiscard]] HOST_DEVICE float energy_at_range(uint32_t medium, float range_g_cm2) const {
    using Ranges = ElectronRangeGrid;
    const float range = clamped(range_g_cm2, 0, Ranges::node(Ranges::kIntervals - 1));
    const uint32_t interval = Ranges::locate(greater(range, Ranges::node(0))).index;
    return read_only(inverse_range + (medium * Ranges::kIntervals + interval)).at(range);
  }

  [[nodiscard]] HOST_DEVICE HardRates hard_rates(uint32_t medium, GridPoint energy) const {
    const HardRates* entry = rates + (medium * ElectronGrid::kNodes + energy.index);
    const HardRates low = read_only(entry);
    const HardRates high = read_only(entry + 1);
    return {interpolate(low.knock_on, high.knock_on, energy.fraction),
            interpolate(low.bremsstrahlung, high.bremsstrahlung, energy.fraction),
            interpolate(low.annihilation, high.annihilation, energy.fraction)};
  }
};
static_assert(std::is_trivially_copyable_v<ElectronTablesView>);

}  // namespace voxdose

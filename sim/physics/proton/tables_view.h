#pragma once

#include "sim/core/alias_table.h"
#include "sim/core/float_grid.h"
#include "sim/physics/proton/coulomb.h"
#include "sim/physics/proton/reaction.h"

namespace voxdose {

/// From 1 keV to 512 MeV.
using ProtonGrid = FloatGrid<-10, 9, 5>;

/// A step takes at most this share of the range, and holds about one hard Coulomb collision if it does.
inline constexpr float kProtonStepShare = 1.f / 8;

/// One material between two nodes of ProtonGrid. All but the stopping power are taken at the middle, with
/// the powers of the energy E that make them nearly constant.
template <class F>
struct alignas(4 * sizeof(F)) ProtonIntervalOf {
  F stopping_mev_cm2_g;       ///< Electronic and nuclear, at the lower node.
  F stopping_rise;            ///< Its increase up to the upper node.
  F range_exponent;           ///< Range times stopping power, over E.
  F collisions_cm2_g;         ///< The cross section of all nuclear collisions.
  F xi;                       ///< Landau's xi for 1 g/cm^2, times E.
  CoulombRatesOf<F> coulomb;  ///< Times E^2, E^2 and E.
};
using ProtonInterval = ProtonIntervalOf<float>;

/// The tables' values for a proton at one energy.
template <class F>
struct ProtonSlowingOf {
  ProtonIntervalOf<F> interval;
  F energy_mev;
  F stopping_mev_cm2_g;
  F range_g_cm2;
  F growth_cm2_g;  ///< Of the stopping power along the path, relative.

  /// The mean loss over a thickness less than the range. Near here, the energy is nearly a power of the
  /// range.
  [[nodiscard]] HOST_DEVICE F mean_loss_mev(F thickness_g_cm2) const {
    const F share = thickness_g_cm2 / range_g_cm2;
    const F exponent = interval.range_exponent;
    // A series keeps its digits in a thin step, and has the true slope where relativity bends that law.
    const F by_series = stopping_mev_cm2_g * thickness_g_cm2 *
                        (1 + growth_cm2_g * thickness_g_cm2 * (0.5f + (2 - exponent) * share * (1.f / 6)));
    const MaskOf<F> is_long = share > 1.01f * kProtonStepShare;
    if (!any_lane(is_long)) return by_series;
    return choose(is_long, energy_mev * (1 - expf(exponent * natural_log(greater(1 - share, 1e-9f)))),
                  by_series);
  }

  /// Returns the scattering rates at an energy within one step of this one.
  [[nodiscard]] HOST_DEVICE CoulombRatesOf<F> coulomb(F near_mev) const {
    const F per_mev = 1 / near_mev;
    const CoulombRatesOf<F>& scaled = interval.coulomb;
    return {scaled.strength_cm2_g * per_mev * per_mev, scaled.soft_cm2_g * per_mev * per_mev,
            scaled.ceiling * per_mev};
  }
};
using ProtonSlowing = ProtonSlowingOf<float>;

enum class CollisionKind : uint32_t { kHydrogen, kElastic, kNonelastic };  // NOLINT(performance-enum-size)

/// One channel of nuclear collision, for one element at one energy.
struct Collision {
  CollisionKind kind = CollisionKind::kHydrogen;
  float target_mev = 0;  ///< Elastic: the nucleus's mass, and the scale of its recoil's energy.
  float recoil_scale_mev = 0;
  ReactionLaw reaction{};
};

inline constexpr uint32_t kCollisionNodes = 15;

/// One material's collisions at one energy.
struct alignas(16) CollisionNode {
  float energy_mev;
  float total_cm2_g;
  uint32_t first, count;  ///< In `collisions` and `collision_choices`.
};

/// Water's electronic stopping power S at a node of ProtonGrid, and the integral of S dE up to there.
template <class F>
struct alignas(2 * sizeof(F)) WaterNodeOf {
  F stopping_mev_cm2_g;
  F integral;
};
using WaterNode = WaterNodeOf<float>;

/// Borrowed from a ProtonTables.
struct ProtonTablesView {
  const ProtonInterval* intervals;       ///< [material][interval]
  const CollisionNode* collision_nodes;  ///< [material][node]
  const Collision* collisions;
  const AliasColumn* collision_choices;
  const WaterNode* water;

  /// `energy_mev` must lie on ProtonGrid.
  template <Real F>
  [[nodiscard]] HOST_DEVICE ProtonSlowingOf<F> slowing(Like<F, uint32_t> material, F energy_mev) const {
    const GridPointOf<F> point = ProtonGrid::locate(energy_mev);
    const ProtonIntervalOf<F> interval =
        read_only(intervals, material * ProtonGrid::kIntervals + point.index);
    const F stopping = interval.stopping_mev_cm2_g + point.fraction * interval.stopping_rise;
    return {interval, energy_mev, stopping, interval.range_exponent * energy_mev / stopping,
            -interval.stopping_rise * ProtonGrid::inverse_width(point.index)};
  }

  /// Draws one of the two nodes about the energy by its part in the cross section, and then one of its
  /// collisions. That interpolates the laws themselves, and not their parameters.
  [[nodiscard]] HOST_DEVICE Collision sample_collision(uint32_t material, float energy_mev, float uniform,
                                                       uint32_t word) const {
    const CollisionNode* node = collision_nodes + static_cast<std::size_t>(material * kCollisionNodes);
    const CollisionNode* const last = node + (kCollisionNodes - 2);
    while (node != last && read_only(node + 1).energy_mev < energy_mev) ++node;
    const CollisionNode low = read_only(node);
    const CollisionNode high = read_only(node + 1);
    const float low_part = low.total_cm2_g * (high.energy_mev - energy_mev);
    const float high_part = high.total_cm2_g * (energy_mev - low.energy_mev);
    const uint32_t first = uniform * (low_part + high_part) < low_part ? low.first : high.first;
    return read_only(collisions + (first + sample_alias(collision_choices + first, low.count, word)));
  }

  /// The mean of water's electronic stopping power over a loss of energy.
  template <Real F>
  [[nodiscard]] HOST_DEVICE F mean_water_stopping(F energy_mev, F loss_mev) const {
    // The difference of two integrals loses its digits over a small loss, where the middle serves as well.
    const MaskOf<F> is_large = loss_mev > 0.25f * energy_mev;
    const auto in_middle = [&] { return water_at(energy_mev - 0.5f * loss_mev).stopping_mev_cm2_g; };
    if (!any_lane(is_large)) return in_middle();
    const F integral = water_at(energy_mev).integral - water_at(energy_mev - loss_mev).integral;
    return choose(is_large, integral / loss_mev, in_middle());
  }

 private:
  template <class F>
  [[nodiscard]] HOST_DEVICE WaterNodeOf<F> water_at(F energy_mev) const {
    const GridPointOf<F> point = ProtonGrid::locate(greater(energy_mev, ProtonGrid::node(0)));
    const WaterNodeOf<F> low = read_only(water, point.index);
    const WaterNodeOf<F> high = read_only(water + 1, point.index);
    return {interpolate(low.stopping_mev_cm2_g, high.stopping_mev_cm2_g, point.fraction),
            interpolate(low.integral, high.integral, point.fraction)};
  }
};

}  // namespace voxdose

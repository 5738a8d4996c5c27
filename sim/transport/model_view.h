#pragma once

#include <type_traits>

#include "sim/geometry/voxels_view.h"
#include "sim/physics/electron/tables_view.h"
#include "sim/physics/photon/tables_view.h"
#include "sim/physics/proton/tables_view.h"
#include "sim/source/general_view.h"
#include "sim/tally/score_map.h"

namespace voxdose {

/// The parts of transport that a run needs.
struct ModeFlags {
  bool electrons = false;  ///< With protons, these are their knock-on electrons.
  bool reduce_variance = false;
  /// Any source that is not plain (see SourcesView), or matter outside the grid.
  bool general_sources = false;
  bool protons = false;

  friend bool operator==(const ModeFlags&, const ModeFlags&) = default;
};

/// The same flags as a type. Transport is compiled once for each, with the other parts left out, which saves
/// registers.
template <bool kWithElectrons, bool kWithReduction, bool kWithGeneralSources, bool kWithProtons = false>
struct Mode {
  static constexpr bool kElectrons = kWithElectrons;
  static constexpr bool kReduceVariance = kWithReduction;
  static constexpr bool kGeneralSources = kWithGeneralSources;
  static constexpr bool kProtons = kWithProtons;

  static constexpr ModeFlags flags() { return {kElectrons, kReduceVariance, kGeneralSources, kProtons}; }
};

template <bool kReduced, bool kGeneral>
using KermaMode = Mode<false, kReduced, kGeneral>;
template <bool kReduced, bool kGeneral>
using CoupledMode = Mode<true, kReduced, kGeneral>;
template <bool kKnockOns>
using ProtonMode = Mode<kKnockOns, false, false, true>;

struct alignas(16) ZoneBox {
  Box box;
};

/// The conditions under which secondary electrons may deposit locally, for one photon energy and material.
struct alignas(8) LocalLimit {
  float min_density_g_cm3;  ///< From this density up, their mean range is negligible in a voxel.
  float reach_g_cm2;        ///< The longest range of any of them.
};

/// Variance reduction: how many points sample a photon's track in each mean free path.
struct PointDensity {
  float primary, scattered;
  /// A soft photon deposits little at each point, so it gets a share of them in proportion to its energy.
  float per_mev, least_share;
};

struct OutsideMatter {
  uint32_t material;
  uint32_t medium;      ///< The index of its ElectronMedium.
  float density_g_cm3;  ///< 0 for vacuum, which has no tables.
};

/// Everything that a history reads. Borrowed from a Model.
struct ModelView {
  VoxelsView voxels;
  GeneralSourcesView sources;
  PhotonTablesView photons;
  ElectronTablesView electrons;
  const ZoneBox* zone_boxes;
  const Linear* majorants;         ///< [zone][photon interval], in 1/cm.
  const LocalLimit* local_limits;  ///< [material][photon interval]
  float local_below_mev;           ///< No photon above it meets a LocalLimit.
  float photon_cutoff_mev;
  ScoreMap scores;
  PointDensity points;
  uint32_t stack_capacity;
  OutsideMatter outside;
  uint32_t first_filter_material;
  ProtonTablesView protons;
  /// [medium]: protons' knock-on electrons are followed from this energy up, in a phantom with thin matter.
  const float* knock_on_thresholds_mev;
};
static_assert(std::is_trivially_copyable_v<ModelView>);

}  // namespace voxdose

#pragma once

#include <type_traits>

#include "sim/core/random.h"
#include "sim/geometry/voxels_view.h"
#include "sim/physics/electron/tables_view.h"
#include "sim/physics/photon/tables_view.h"
#include "sim/physics/proton/tables_view.h"
#include "sim/source/general_view.h"
#include "sim/tally/score_map.h"
#include "sim/transport/field_view.h"

namespace voxdose {

/// How a history samples the dose. See docs/methods/transport.md.
enum class Sampling : uint8_t {
  kAnalog,
  kPoints,    ///< A photon scores at points along its track. That suits photons whose electrons stay in their
              ///< voxel.
  kLockStep,  ///< The history is kCopies copies of one shower, which run in lock step.
};

/// The parts of transport that a run needs.
struct ModeFlags {
  bool electrons = false;  ///< With protons, these are their knock-on electrons.
  Sampling sampling = Sampling::kAnalog;
  /// Any source that is not plain (see SourcesView), or matter outside the grid.
  bool general_sources = false;
  bool protons = false;
  bool magnetic = false;

  friend bool operator==(const ModeFlags&, const ModeFlags&) = default;
};

/// The same flags as a type. Transport is compiled once for each, with the other parts left out, which saves
/// registers.
template <bool kWithElectrons, Sampling kSampling, bool kWithGeneralSources, bool kWithProtons = false>
struct Mode {
  static constexpr bool kElectrons = kWithElectrons;
  static constexpr bool kScoresPoints = kSampling == Sampling::kPoints;
  static constexpr bool kInStep = kSampling == Sampling::kLockStep;
  static constexpr bool kGeneralSources = kWithGeneralSources;
  static constexpr bool kProtons = kWithProtons;
  static constexpr bool kMagnetic = false;
  /// Whether it serves `dose_to`. Only with the extras does it ask the model for that.
  static constexpr bool kMayConvert = true;
  /// Whether it asks for a scoring grid, linacs, beamlines and halos.
  static constexpr bool kHasExtras = true;
  /// Whether photons may start in a sealed source, or meet one.
  static constexpr bool kHasCapsules = kWithGeneralSources;
  /// The weight of one copy of a source's particle.
  static constexpr float kCopyWeight = kInStep ? 1.f / kCopies : 1;

  static constexpr ModeFlags flags() { return {kElectrons, kSampling, kGeneralSources, kProtons}; }
};

/// The same mode for runs with no sealed source.
template <class Base>
struct Unsealed : Base {
  static constexpr bool kHasCapsules = false;
};

/// The same mode for runs with no extras either. Merely asking costs a GPU up to 14%, in registers.
template <class Base>
struct Lean : Unsealed<Base> {
  static constexpr bool kMayConvert = false;
  static constexpr bool kHasExtras = false;
};

/// The same for runs with `dose_to` alone, and for no others.
template <class Base>
struct Converting : Lean<Base> {
  static constexpr bool kMayConvert = true;
};

/// The same mode in a magnetic field.
template <class Base>
struct InField : Base {
  static constexpr bool kMagnetic = true;

  static constexpr ModeFlags flags() {
    ModeFlags all = Base::flags();
    all.magnetic = true;
    return all;
  }
};

template <Sampling kSampling, bool kGeneral>
using KermaMode = Mode<false, kSampling, kGeneral>;
template <Sampling kSampling, bool kGeneral>
using CoupledMode = Mode<true, kSampling, kGeneral>;
template <bool kKnockOns>
using ProtonMode = Mode<kKnockOns, Sampling::kAnalog, false, true>;

template <class F>
struct alignas(4 * sizeof(F)) ZoneBoxOf {
  BoxOf<F> box;
};
using ZoneBox = ZoneBoxOf<float>;

/// The conditions under which secondary electrons may deposit locally, for one photon energy and material.
template <class F>
struct alignas(2 * sizeof(F)) LocalLimitOf {
  F min_density_g_cm3;  ///< From this density up, their mean range is negligible in a voxel.
  F reach_g_cm2;        ///< The longest range of any of them.
};
using LocalLimit = LocalLimitOf<float>;

/// The settings of Sampling::kLockStep.
struct CopyRules {
  /// What each copy adds to the random word of a primary photon's flight, to collide deeper than the one
  /// before.
  uint32_t flight_step = 0;
  /// Russian roulette raises a secondary photon's weight until its weight times its energy is `weighted_mev`.
  /// An energy below `least_mev` counts as that.
  float weighted_mev = 0;
  float least_mev = 1;
};

/// One round of Russian roulette raises no weight by more than this factor.
inline constexpr float kMostGain = 16;

struct OutsideMatter {
  uint32_t material;
  uint32_t medium;      ///< The index of its ElectronMedium.
  float density_g_cm3;  ///< 0 for vacuum, which has no tables.
};

/// The energies at which ratios of stopping powers are tabulated.
using RatioGrid = FloatGrid<-10, 9, 2>;

/// What converts deposits to the dose to another material. See conversion.h.
struct ConversionView {
  bool is_on = false;
  bool by_absorption = false;                    ///< Photons and their electrons take the ratio of kermas.
  uint32_t photon_material = 0;                  ///< The material's number in the photon tables.
  const LinearPiece* electron_ratios = nullptr;  ///< [medium and charge][RatioGrid interval]
  const LinearPiece* proton_ratios = nullptr;    ///< [material][RatioGrid interval]
};

/// Everything that a history reads. Borrowed from a Model.
struct ModelView {
  VoxelsView voxels;
  GeneralSourcesView sources;
  PhotonTablesView photons;
  ElectronTablesView electrons;
  const ZoneBox* zone_boxes;
  const Linear* majorants;         ///< [zone][photon interval], in 1/cm.
  float most_majorant;             ///< Above it a photon goes voxel by voxel.
  float point_share;               ///< Of a mean free path, between scoring points.
  const LocalLimit* local_limits;  ///< [material][photon interval]
  float local_below_mev;           ///< No photon above it meets a LocalLimit.
  float photon_cutoff_mev;
  ScoreMap scores;
  CopyRules copies;
  uint32_t stack_capacity;
  OutsideMatter outside;
  /// Where SourceTables::materials starts in the photon or proton tables and, with beamlines, among the
  /// media.
  uint32_t first_source_material, first_source_medium;
  ProtonTablesView protons;
  /// [medium]: protons' knock-on electrons are followed from this energy up, in a phantom with thin matter.
  const float* knock_on_thresholds_mev;
  ConversionView conversion;
  VoxelsView scored_voxels;  ///< Those of the scoring grid, for the test of a target uncertainty.
  FieldView field;
};
static_assert(std::is_trivially_copyable_v<ModelView>);

}  // namespace voxdose

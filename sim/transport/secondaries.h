#pragma once

#include "sim/core/float_grid.h"
#include "sim/core/random.h"
#include "sim/geometry/voxels_view.h"
#include "sim/physics/electron/tables_view.h"
#include "sim/source/particle.h"
#include "sim/source/sources_view.h"
#include "sim/transport/conversion.h"

namespace voxdose {

/// Where an event took place, for making its products.
template <class F>
struct VertexOf {
  CellOf<F> cell;
  Vec3Of<F> within;  ///< From the cell's corner.
  FillingOf<F> filling;
  F weight;
};
using Vertex = VertexOf<float>;

/// Makes a vertex from a position that is measured from the grid's corner, as a photon's is.
template <class F>
HOST_DEVICE VertexOf<F> vertex_at(const VoxelsView& voxels, Vec3Of<F> position, F weight) {
  const CellOf<F> cell = cell_at(position);
  return {cell, position - cell.box().low, voxels.filling(cell), weight};
}

/// Returns the place of a charged particle's energy in the tables, or their first node if it is below them.
template <class F>
HOST_DEVICE GridPointOf<F> locate_charged(F energy_mev) {
  return ElectronGrid::locate(greater(energy_mev, ElectronGrid::node(0)));
}

/// Whether a charged particle is sure to stop in its voxel with no hard event on the way. Ending it on the
/// spot then changes no score.
template <class F>
HOST_DEVICE MaskOf<F> is_confined(const VoxelsView& voxels, const ParticleOf<F>& charged, F density,
                                  F range_g_cm2, F hard_bound_cm2_g) {
  const F to_face_cm = lesser(least(charged.position * voxels.voxel_cm),
                              least((Vec3{1, 1, 1} - charged.position) * voxels.voxel_cm));
  return range_g_cm2 < to_face_cm * density && range_g_cm2 * hard_bound_cm2_g < charged.to_hard_event;
}

template <class F>
HOST_DEVICE ParticleOf<F> new_photon(const VoxelsView& voxels, const VertexOf<F>& at, Like<F, Kind> kind,
                                     Vec3Of<F> direction, Like<F, float> energy_mev) {
  const BoxOf<F> voxel = at.cell.box();
  ParticleOf<F> photon{.position = voxel.nearest_inside(voxel.low + at.within),
                       .direction = direction,
                       .energy_mev = energy_mev,
                       .weight = at.weight,
                       .kind = kind,
                       .action = Action::kFly};
  photon.set_zone(voxels.zone(at.cell));
  return photon;
}

/// Russian roulette for a secondary photon, in lock step. A soft photon adds little to the dose for its cost,
/// so few go on, with more weight. Copies that share `uniform` end together.
template <class Mode, class F>
HOST_DEVICE void play_roulette(const CopyRules& rules, ParticleOf<F>& photon, F uniform) {
  if constexpr (Mode::kInStep) {
    const F wanted =
        lesser(rules.weighted_mev / greater(photon.energy_mev, rules.least_mev), kMostGain * photon.weight);
    photon.action = choose(uniform * wanted < photon.weight, photon.action, Like<F, Action>{Action::kNone});
    photon.weight = greater(photon.weight, wanted);
  }
}

/// A new particle's first hinge is at a random part of a spacing, so hinges are uniform along its path.
/// Uses `words.a` and `words.b`.
template <class F>
HOST_DEVICE ParticleOf<F> new_charged(const VertexOf<F>& at, Like<F, Kind> kind, Vec3Of<F> direction,
                                      F energy_mev, RandomWordsOf<Like<F, uint32_t>> words) {
  ParticleOf<F> charged{.position = at.within,
                        .direction = direction,
                        .energy_mev = energy_mev,
                        .weight = at.weight,
                        .to_hinge = uniform_from(words.a),
                        .to_hard_event = exponential_from(words.b),
                        .kind = kind,
                        .action = Action::kSlowDown};
  charged.set_cell(at.cell);
  return charged;
}

/// `is_confined` for a new electron, by the tables' node above its energy.
template <class F>
HOST_DEVICE MaskOf<F> is_born_confined(const ModelView& model, const ParticleOf<F>& electron) {
  const FillingOf<F> matter = model.voxels.matter(electron.cell());
  const auto medium = medium_of(matter.medium(), Kind::kElectron);
  const ElectronNodeOf<F> above = model.electrons.node(medium, locate_charged(electron.energy_mev).index + 1);
  return is_confined(model.voxels, electron, matter.density_g_cm3(), above.range_g_cm2,
                     above.hard_bound_cm2_g);
}

/// Sets an electron in motion, unless it is confined or has no energy. Returns the energy that stays at the
/// vertex.
template <class History, class F>
HOST_DEVICE F emit_electron(History& h, const VertexOf<F>& at, Like<F, Kind> kind, Vec3Of<F> direction,
                            F energy_mev, RandomWordsOf<Like<F, uint32_t>> words) {
  ParticleOf<F> electron = new_charged(at, kind, direction, energy_mev, words);
  const MaskOf<F> stays = energy_mev == 0 || is_born_confined(h.model, electron);
  electron.action = choose(stays, Like<F, Action>{Action::kNone}, electron.action);
  h.emit(electron);
  return choose(stays, energy_mev, 0);
}

/// Turns the running particle into the two photons of a positron that annihilates at rest.
template <class History>
HOST_DEVICE void annihilate_at_rest(History& h, const Vertex& at) {
  const Uniforms u = h.rng.uniforms();
  const Vec3 direction = isotropic_direction(u.a, u.b);
  h.particle = new_photon(h.model.voxels, at, Kind::kRadiatedPhoton, direction, kElectronMassMevF);
  Particle twin = h.particle;
  twin.direction = -direction;
  h.emit(twin);
}

/// Makes the running particle one from outside, at the place where it enters the grid. False if it misses.
template <class History, class F = typename History::Float>
HOST_DEVICE MaskOf<F> enter_grid(History& h, EmissionOf<F> primary, float weight) {
  const VoxelsView& voxels = h.model.voxels;
  const MaskOf<F> enters =
      enter_box(voxels.bounds(), primary.position, primary.direction * voxels.voxels_per_cm);
  const Vec3Of<F> inside = choose(enters, primary.position, Vec3Of<F>{});
  if (History::Mode::kElectrons && primary.kind != Kind::kPrimaryPhoton) {
    VertexOf<F> at = vertex_at(voxels, inside, F{weight});
    // The last float inside the grid stands for its surface, which a place within the voxel can come nearer
    // to.
    const auto refined = [](F position, float extent, F within) {
      return choose(position == just_below(extent), just_below(1.f), within);
    };
    at.within = {refined(primary.position.x, voxels.extent.x, at.within.x),
                 refined(primary.position.y, voxels.extent.y, at.within.y),
                 refined(primary.position.z, voxels.extent.z, at.within.z)};
    h.particle = new_charged(at, primary.kind, primary.direction, primary.energy_mev, h.rng.words());
  } else {
    h.particle = {.position = primary.position,
                  .direction = primary.direction,
                  .energy_mev = primary.energy_mev,
                  .weight = weight,
                  .action = Action::kFly};
    h.particle.set_zone(voxels.zone(cell_at(inside)));
  }
  return enters;
}

}  // namespace voxdose

#pragma once

#include "sim/core/float_grid.h"
#include "sim/core/random.h"
#include "sim/geometry/voxels_view.h"
#include "sim/physics/electron/tables_view.h"
#include "sim/source/particle.h"
#include "sim/source/sources_view.h"

namespace voxdose {

/// Where an event took place, for making its products.
struct Vertex {
  Cell cell;
  Vec3 within;  ///< From the cell's corner.
  Filling filling;
  float weight;
};

/// Makes a vertex from a position that is measured from the grid's corner, as a photon's is.
HOST_DEVICE Vertex vertex_at(const VoxelsView& voxels, Vec3 position, float weight) {
  const Cell cell = cell_at(position);
  return {cell, position - cell.box().low, voxels.filling(cell), weight};
}

/// Returns the place in the electron tables of the ElectronMedium with this index, for one charge.
HOST_DEVICE uint32_t medium_of(uint32_t index, Kind kind) {
  return 2 * index + (kind == Kind::kPositron ? 1 : 0);
}

/// Returns the place of a charged particle's energy in the tables, or their first node if it is below them.
HOST_DEVICE GridPoint locate_charged(float energy_mev) {
  return ElectronGrid::locate(greater(energy_mev, ElectronGrid::node(0)));
}

/// Whether a charged particle is sure to stop in its voxel with no hard event on the way. Ending it on the
/// spot then changes no score.
HOST_DEVICE bool is_confined(const VoxelsView& voxels, const Particle& charged, float density,
                             float range_g_cm2, float hard_bound_cm2_g) {
  const float to_face_cm = lesser(least(charged.position * voxels.voxel_cm),
                                  least((Vec3{1, 1, 1} - charged.position) * voxels.voxel_cm));
  return range_g_cm2 < to_face_cm * density && range_g_cm2 * hard_bound_cm2_g < charged.to_hard_event;
}

HOST_DEVICE Particle new_photon(const VoxelsView& voxels, const Vertex& at, Kind kind, Vec3 direction,
                                float energy_mev) {
  const Box voxel = at.cell.box();
  Particle photon{.position = voxel.nearest_inside(voxel.low + at.within),
                  .direction = direction,
                  .energy_mev = energy_mev,
                  .weight = at.weight,
                  .kind = kind,
                  .action = Action::kFly};
  photon.set_zone(voxels.zone(at.cell));
  return photon;
}

/// A new particle's first hinge is at a random part of a spacing, so hinges are uniform along its path.
HOST_DEVICE Particle new_charged(const Vertex& at, Kind kind, Vec3 direction, float energy_mev, Rng& rng) {
  const RandomWords words = rng.words();
  Particle charged{.position = at.within,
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
template <class Model>
HOST_DEVICE bool is_born_confined(const Model& model, const Particle& electron, float density) {
  const uint32_t medium = medium_of(model.voxels.medium(electron.cell()), Kind::kElectron);
  const ElectronNode above =
      read_only(model.electrons.nodes(medium) + locate_charged(electron.energy_mev).index + 1);
  return is_confined(model.voxels, electron, density, above.range_g_cm2, above.hard_bound_cm2_g);
}

/// Sets an electron in motion, unless it is confined. Returns the energy that stays at the vertex.
template <class History>
HOST_DEVICE float emit_electron(History& h, const Vertex& at, Vec3 direction, float energy_mev) {
  const Particle electron = new_charged(at, Kind::kElectron, direction, energy_mev, h.rng);
  if (is_born_confined(h.model, electron, at.filling.density_g_cm3())) return energy_mev;
  h.emit(electron);
  return 0;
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
template <class History>
HOST_DEVICE bool enter_grid(History& h, Emission primary, float weight) {
  const VoxelsView& voxels = h.model.voxels;
  const bool enters = enter_box(voxels.bounds(), primary.position, primary.direction * voxels.voxels_per_cm);
  if (History::Mode::kElectrons && primary.kind != Kind::kPrimaryPhoton) {
    Vertex at = vertex_at(voxels, enters ? primary.position : Vec3{}, weight);
    // The last float inside the grid stands for its surface, which a place within the voxel can come nearer
    // to.
    const auto refined = [](float position, float extent, float within) {
      return position == just_below(extent) ? just_below(1) : within;
    };
    at.within = {refined(primary.position.x, voxels.extent.x, at.within.x),
                 refined(primary.position.y, voxels.extent.y, at.within.y),
                 refined(primary.position.z, voxels.extent.z, at.within.z)};
    h.particle = new_charged(at, primary.kind, primary.direction, primary.energy_mev, h.rng);
  } else {
    h.particle = {.position = primary.position,
                  .direction = primary.direction,
                  .energy_mev = primary.energy_mev,
                  .weight = weight,
                  .action = Action::kFly};
    h.particle.set_zone(enters ? voxels.zone(cell_at(primary.position)) : 0);
  }
  return enters;
}

}  // namespace voxdose

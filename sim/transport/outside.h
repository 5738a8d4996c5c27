#pragma once

// Transport from a source to the grid, through vacuum, one material or a beamline. Photons scatter and set
// electrons in motion; charged particles slow down, scatter, knock electrons on and radiate. Nothing is
// scored, so all that stays outside counts as escaped. Fluorescence and annihilation are not followed,
// and nor is a particle that has passed the grid. A particle that has a collimator ahead goes there first,
// and only then meets the grid.

#include "sim/transport/aperture.h"
#include "sim/transport/charged_event.h"
#include "sim/transport/charged_step.h"
#include "sim/transport/photon_collision.h"
#include "sim/transport/secondaries.h"

namespace voxdose {

/// A particle outside the grid. Its position is from the grid's corner, whatever its kind.
HOST_DEVICE Particle new_outside(const Emission& emission, float weight, Rng& rng) {
  Particle particle{.position = emission.position,
                    .direction = emission.direction,
                    .energy_mev = emission.energy_mev,
                    .weight = weight,
                    .kind = emission.kind,
                    .action = Action::kOffGrid};
  if (emission.kind != Kind::kPrimaryPhoton) {
    const RandomWords words = rng.words();
    particle.to_hinge = uniform_from(words.a);
    particle.to_hard_event = exponential_from(words.b);
  }
  return particle;
}

HOST_DEVICE float length_cm(const VoxelsView& voxels, Vec3 in_voxels) {
  const Vec3 in_cm = in_voxels * voxels.voxel_cm;
  return sqrtf(dot(in_cm, in_cm));
}

/// Returns how far a particle has to go to enter the grid or, if it misses, to pass the grid's centre.
HOST_DEVICE float way_left_cm(const VoxelsView& voxels, Vec3 position, Vec3 direction) {
  Vec3 entry = position;
  if (enter_box(voxels.bounds(), entry, direction * voxels.voxels_per_cm))
    return length_cm(voxels, entry - position);
  return greater(0, dot((0.5f * voxels.extent - position) * voxels.voxel_cm, direction));
}

/// Returns a secondary that starts where the running particle is.
template <class History>
HOST_DEVICE Particle product_outside(History& h, Kind kind, Vec3 direction, float energy_mev) {
  Particle product =
      new_outside({h.particle.position, direction, energy_mev, kind}, h.particle.weight, h.rng);
  product.set_aperture_mark(h.particle.aperture_mark());
  if (History::Mode::kHasExtras) product.set_layer_mark(h.particle.layer_mark());
  return product;
}

template <class History>
HOST_DEVICE void emit_outside(History& h, Kind kind, Vec3 direction, float energy_mev) {
  h.emit(product_outside(h, kind, direction, energy_mev));
}

/// Turns the running photon into a positron, and emits the electron.
template <class History>
HOST_DEVICE void produce_pair_outside(History& h, uint32_t material) {
  Particle& p = h.particle;
  const Uniforms u = h.rng.uniforms();
  const PairEvent pair = sample_pair(h.model.photons, material, p.energy_mev, h.rng);
  const Vec3 incoming = p.direction;
  p = product_outside(h, Kind::kPositron, deflected(incoming, sample_pair_angle(pair.positron_mev, u.a), u.c),
                      pair.positron_mev);
  emit_outside(h, Kind::kElectron,
               deflected(incoming, sample_pair_angle(pair.electron_mev, u.b), opposite_turn(u.c)),
               pair.electron_mev);
}

/// Returns whether the photon has gone all the way with no collision.
template <class History>
HOST_DEVICE bool fly_outside(History& h, const OutsideMatter& matter, float way_cm) {
  const ModelView& model = h.model;
  Particle& photon = h.particle;
  const uint32_t material = matter.material;
  const uint32_t interval = model.photons.interval(photon.energy_mev);
  const float per_g_cm2 = model.photons.total(material, interval).at(photon.energy_mev);
  const RandomWords flight = h.rng.words();
  const float to_collision_cm = exponential_from(flight.a) / (per_g_cm2 * matter.density_g_cm3);
  if (to_collision_cm >= way_cm) return true;

  photon.position = photon.position + (to_collision_cm * photon.direction) * model.voxels.voxels_per_cm;
  photon.action =
      collision_in(model, material, 1.f, interval, photon.energy_mev, uniform_from(flight.b) * per_g_cm2);
  if (History::Mode::kElectrons && photon.action == Action::kPair) {
    produce_pair_outside(h, material);
    return false;
  }
  if (photon.action == Action::kPair || photon.action == Action::kFly) {
    h.escape();
    return false;
  }
  const Particle before = photon;
  const RandomWords words = h.rng.words();
  const ComptonEvent event = sample_collision(model.photons, photon.action, material, photon.energy_mev,
                                              History::Mode::kElectrons, words, h.rng);
  const Vec3 outgoing = deflected(before.direction, event.one_minus_cos, uniform_from(words.d));
  const float photon_mev = event.photon_mev >= model.photon_cutoff_mev ? event.photon_mev : 0;
  const float electron_mev = History::Mode::kElectrons ? event.electron_mev : 0;
  h.lose(greater(0, before.energy_mev - photon_mev - electron_mev));
  photon.direction = outgoing;
  photon.energy_mev = photon_mev;
  photon.action = photon_mev > 0 ? Action::kOffGrid : Action::kNone;
  if (electron_mev > 0)
    emit_outside(h, Kind::kElectron, electron_direction(before, event.photon_mev, outgoing), electron_mev);
  return false;
}

template <class History>
HOST_DEVICE void hard_event_outside(History& h, uint32_t medium, float bound_cm2_g) {
  const ElectronTablesView& tables = h.model.electrons;
  Particle& p = h.particle;
  const float before_mev = p.energy_mev;
  const HardRates rates = tables.hard_rates(medium, locate_charged(before_mev));
  const RandomWords words = h.rng.words();
  const float pick = uniform_from(words.a) * bound_cm2_g;
  const float turn = uniform_from(words.c);
  p.to_hard_event = exponential_from(words.b);
  if (pick < rates.knock_on) {
    const float delta_mev = sample_knock_on_mev(h, medium, before_mev, true);
    if (delta_mev == 0) return;
    const Vec3 direction =
        deflected(p.direction, knock_on_one_minus_cos(before_mev, delta_mev), opposite_turn(turn));
    p.energy_mev -= delta_mev;
    p.direction = deflected(p.direction, knock_on_one_minus_cos(before_mev, p.energy_mev), turn);
    emit_outside(h, Kind::kElectron, direction, delta_mev);
  } else if (pick < rates.knock_on + rates.bremsstrahlung) {
    const float photon_mev = sample_bremsstrahlung(tables, medium, before_mev, h.rng);
    if (photon_mev == 0) return;
    const Vec3 direction = deflected(p.direction, sample_bremsstrahlung_angle(before_mev, h.rng), turn);
    p.energy_mev -= photon_mev;
    emit_outside(h, Kind::kPrimaryPhoton, direction, photon_mev);
  } else if (pick < rates.knock_on + rates.bremsstrahlung + rates.annihilation) {
    h.escape();
  }
}

/// The step of `slow_down`, with the end of the way in place of a voxel's face. Returns whether it got there.
/// The particle ends early if it cannot cross `gap_cm` of this matter.
template <class History>
HOST_DEVICE bool slow_down_outside(History& h, const OutsideMatter& matter, float way_cm, float gap_cm) {
  const ModelView& model = h.model;
  Particle& p = h.particle;
  const float density = matter.density_g_cm3;
  const uint32_t medium = medium_of(matter.medium, p.kind);
  const SlowingDown here = slowing_down(model.electrons, medium, p.energy_mev);
  const float to_hard = p.to_hard_event / greater(here.hard_bound_cm2_g, 1e-20f);
  const float next_hinge = here.thickness_of(p.to_hinge);
  const bool will_hinge = next_hinge < here.range_g_cm2 - model.electrons.limits[medium].cutoff_range_g_cm2;
  const float to_event = lesser(to_hard, will_hinge ? next_hinge : kFar);
  const float thickness = lesser(way_cm * density, to_event);
  const float loss_mev = greater(thickness, gap_cm * density) < here.range_g_cm2
                             ? continuous_loss_mev(model.electrons, medium, here, p.energy_mev, thickness)
                             : p.energy_mev;
  if (loss_mev >= p.energy_mev) {
    h.escape();
    return false;
  }
  h.lose(loss_mev);
  p.energy_mev -= loss_mev;
  if (will_hinge) p.to_hinge = greater(0, p.to_hinge - here.spacings_in(thickness));
  p.to_hard_event = greater(0, p.to_hard_event - thickness * here.hard_bound_cm2_g);
  if (thickness < to_event) return true;

  p.position = p.position + (thickness / density * p.direction) * model.voxels.voxels_per_cm;
  if (to_event == to_hard) {
    hard_event_outside(h, medium, here.hard_bound_cm2_g);
  } else {
    const float lump = take_hinge(h, medium, p, true);
    if (lump > 0) {
      const float lump_mev = continuous_loss_mev(
          model.electrons, medium, slowing_down(model.electrons, medium, p.energy_mev), p.energy_mev, lump);
      h.lose(lump_mev);
      p.energy_mev -= lump_mev;
    }
  }
  return false;
}

/// What lies straight ahead of a particle outside the grid, unless its collimator does.
struct WayIn {
  OutsideMatter matter;
  bool ends_at_grid = true;
  LayerWay in_layer{};  ///< If it does not.
};

template <class History>
HOST_DEVICE WayIn way_in(const History& h) {
  const ModelView& model = h.model;
  const Particle& p = h.particle;
  if (!History::Mode::kHasExtras || p.layer_mark() == 0) return {model.outside};
  const PlaceInLayer place = model.sources.beamlines.place(p.layer_mark(), p.position);
  const auto [material, density_g_cm3] = place.matter();
  return {{model.first_source_material + material, model.first_source_medium + material, density_g_cm3},
          place.is_last(),
          place.way(p.direction)};
}

/// Takes a particle to its next event outside the grid, or through its collimator, or to the next layer of
/// its beamline, or into the grid, or past it.
template <class History>
HOST_DEVICE void approach_grid(History& h) {
  const VoxelsView& voxels = h.model.voxels;
  Particle& p = h.particle;
  const WayIn ahead = way_in(h);
  const bool is_in_matter = ahead.matter.density_g_cm3 > 0;
  const bool has_aperture_ahead = p.aperture_mark() != 0;
  Aperture aperture{};
  float way_cm = ahead.in_layer.length_cm;
  if (has_aperture_ahead) {
    aperture = Aperture::from_record(h.record_in(p.aperture_mark() - 1));
    way_cm = aperture.way_cm(voxels, p);
  } else if (is_in_matter && ahead.ends_at_grid) {
    way_cm = way_left_cm(voxels, p.position, p.direction);
  }
  if (way_cm == kFar) return h.escape();
  if (is_in_matter && way_cm > 0) {
    if (p.kind == Kind::kPrimaryPhoton) {
      if (!fly_outside(h, ahead.matter, way_cm)) return;
    } else if constexpr (History::Mode::kElectrons) {
      const float gap_cm =
          ahead.ends_at_grid ? length_cm(voxels, voxels.bounds().nearest_inside(p.position) - p.position) : 0;
      if (!slow_down_outside(h, ahead.matter, way_cm, gap_cm)) return;
    }
  }
  const uint32_t layer_mark = p.layer_mark();
  if (has_aperture_ahead) {
    p = new_outside(aperture.passed_by(voxels, p, way_cm, h.rng.uniforms().a), p.weight, h.rng);
    if (History::Mode::kHasExtras) p.set_layer_mark(layer_mark);
  } else if (!ahead.ends_at_grid) {
    p.position = p.position + (way_cm * p.direction) * voxels.voxels_per_cm;
    p.set_layer_mark(layer_mark + ahead.in_layer.layer_step);
  } else if (!enter_grid(h, {p.position, p.direction, p.energy_mev, p.kind}, p.weight)) {
    h.escape();
  }
}

}  // namespace voxdose

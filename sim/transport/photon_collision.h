#pragma once

#include "sim/physics/photon/compton.h"
#include "sim/physics/photon/pair.h"
#include "sim/physics/photon/photoelectric.h"
#include "sim/physics/photon/rayleigh.h"
#include "sim/transport/photon_flight.h"
#include "sim/transport/secondaries.h"

namespace voxdose {

/// Which of a collision's products count. With variance reduction a photon's own collision gives only the
/// photons, and the points along its track give the rest.
struct Share {
  bool photons;
  bool charged;
};

template <class Mode>
HOST_DEVICE Share share_of(Kind kind) {
  const bool is_site = Mode::kReduceVariance && Mode::kElectrons && kind == Kind::kCollisionSite;
  return {!is_site, !scores_along_track<Mode>(kind)};
}

template <class History>
HOST_DEVICE void produce_pair(History& h) {
  const Vertex at = vertex_at(h.model.voxels, h.particle.position, h.weight());
  const Share share = share_of<typename History::Mode>(h.particle.kind);
  const Uniforms u = h.rng.uniforms();
  const Particle photon = h.particle;
  h.particle.action = Action::kNone;
  if constexpr (History::Mode::kElectrons) {
    if (!share.charged) return;
    const PairEvent pair = sample_pair(h.model.photons, at.filling.material(), photon.energy_mev, h.rng);
    const auto product = [&](Kind kind, float energy_mev, float angle_uniform, float turn) {
      const Vec3 direction = deflected(photon.direction, sample_pair_angle(energy_mev, angle_uniform), turn);
      return new_charged(at, kind, direction, energy_mev, h.rng);
    };
    h.particle = product(Kind::kPositron, pair.positron_mev, u.a, u.c);
    h.emit(product(Kind::kElectron, pair.electron_mev, u.b, opposite_turn(u.c)));
  } else {
    if (share.charged) h.deposit(at.cell, greater(0, photon.energy_mev - 2 * kElectronMassMevF), u.a);
    annihilate_at_rest(h, at);
  }
}

/// Samples a photon's scattering or absorption. For absorption the angle is the electron's.
template <class History>
HOST_DEVICE ComptonEvent sample_collision(History& h, uint32_t material, RandomWords words,
                                          bool follow_electron) {
  const PhotonTablesView& tables = h.model.photons;
  const float energy_mev = h.particle.energy_mev;
  if (h.particle.action == Action::kCompton)
    return sample_compton(tables, material, energy_mev, words, h.rng);
  if (h.particle.action == Action::kRayleigh) {
    const Uniforms u{uniform_from(words.a), uniform_from(words.b), uniform_from(words.c), 0};
    return {energy_mev, sample_rayleigh(tables, material, energy_mev, u), 0, 0};
  }
  const PhotoEvent photo =
      sample_photoelectric(tables, material, tables.interval(energy_mev), energy_mev, uniform_from(words.a));
  return {0, follow_electron ? sample_photoelectron_angle(photo.electron_mev, h.rng) : 0, photo.electron_mev,
          photo.vacancy};
}

/// Returns the secondary electron's direction. `outgoing` is the direction that `sample_collision` gave. A
/// Compton electron takes the momentum transfer instead; the small term gives it a direction if there is
/// none.
HOST_DEVICE Vec3 electron_direction(const Particle& before, float photon_mev, Vec3 outgoing) {
  const Vec3 transfer = before.energy_mev * before.direction - photon_mev * outgoing + Vec3{0, 0, 1e-12f};
  return before.action == Action::kCompton ? normalized(transfer) : outgoing;
}

/// Emits the fluorescence photons that are at or above the cut-off.
template <class History>
HOST_DEVICE void fluoresce(History& h, const Vertex& at, Kind kind, Fluorescence lines) {
  NO_UNROLL
  for (int line = 0; line < 2; ++line) {
    const float energy_mev = line == 0 ? lines.first_mev : lines.second_mev;
    if (energy_mev < h.model.photon_cutoff_mev) break;
    const Uniforms u = h.rng.uniforms();
    h.emit_in_order(new_photon(h.model.voxels, at, kind, isotropic_direction(u.a, u.b), energy_mev));
  }
}

/// Whether the running photon's collision must set its electron in motion. A collision site always does,
/// since sites are made only where electrons must be followed.
template <class History>
HOST_DEVICE bool follows_electron(const History& h, const Vertex& at, Share share) {
  if (!History::Mode::kElectrons || !share.charged) return false;
  const float energy_mev = h.particle.energy_mev;
  return !share.photons || energy_mev >= h.model.local_below_mev ||
         !deposits_locally<typename History::Mode>(h.model, h.particle.position, at.filling,
                                                   h.model.photons.interval(energy_mev), energy_mev);
}

/// Carries out the scattering or absorption that a flight chose.
template <class History>
HOST_DEVICE void collide(History& h) {
  using Mode = typename History::Mode;
  const ModelView& model = h.model;
  const Particle before = h.particle;
  Vertex at = vertex_at(h.model.voxels, h.particle.position, h.weight());
  const Share share = share_of<Mode>(before.kind);
  const bool follow_electron = follows_electron(h, at, share);
  const RandomWords words = h.rng.words();
  const ComptonEvent event = sample_collision(h, at.filling.material(), words, follow_electron);
  const Vec3 outgoing = deflected(before.direction, event.one_minus_cos, uniform_from(words.d));
  const Fluorescence lines =
      event.vacancy != 0 ? sample_fluorescence(model.photons, event.vacancy, h.rng.words()) : Fluorescence{};

  const Kind photon_kind = before.kind == Kind::kPrimaryPhoton ? Kind::kScatteredPhoton : before.kind;
  h.particle.direction = outgoing;
  h.particle.energy_mev = event.photon_mev;
  h.particle.kind = photon_kind;
  h.particle.action =
      share.photons && event.photon_mev >= model.photon_cutoff_mev ? Action::kFly : Action::kNone;

  // The local deposit: photons below the cut-off, and all that goes neither to photons nor to a followed
  // electron.
  const auto if_absorbed = [&](float mev) { return mev < model.photon_cutoff_mev ? mev : 0; };
  const float electron_mev = follow_electron ? event.electron_mev : 0;
  float local_mev = 0;
  if (share.photons)
    local_mev = if_absorbed(event.photon_mev) + if_absorbed(lines.first_mev) + if_absorbed(lines.second_mev);
  if (share.charged)
    local_mev += before.energy_mev - event.photon_mev - electron_mev - lines.first_mev - lines.second_mev;

  const Vec3 electron_heading = electron_direction(before, event.photon_mev, outgoing);
  const float rounding = uniform_from(words.d << 23 | words.d >> 9);
  for (uint32_t points = share.photons ? 1 : before.site_points();;) {
    float deposit_mev = local_mev;
    if constexpr (Mode::kElectrons) {
      if (electron_mev > 0) deposit_mev += emit_electron(h, at, electron_heading, electron_mev);
    }
    if (deposit_mev > 0) h.deposit(at.cell, at.weight * deposit_mev, rounding);
    points &= points - 1;
    if (points == 0) break;
    const float distance_cm = static_cast<float>(lowest_bit(points)) * before.site_spacing_cm();
    at = vertex_at(model.voxels,
                   model.voxels.bounds().nearest_inside(before.position + distance_cm * before.direction *
                                                                              model.voxels.voxels_per_cm),
                   at.weight);
  }
  if (share.photons && lines.first_mev > 0) fluoresce(h, at, photon_kind, lines);
}

}  // namespace voxdose

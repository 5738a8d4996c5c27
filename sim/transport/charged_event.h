#pragma once

#include "sim/physics/electron/annihilation.h"
#include "sim/physics/electron/bremsstrahlung.h"
#include "sim/physics/electron/knock_on.h"
#include "sim/source/particle.h"
#include "sim/transport/secondaries.h"

namespace voxdose {

template <class History>
HOST_DEVICE void knock_on(History& h, const Vertex& at, uint32_t medium, float turn, float rounding) {
  using Mode = typename History::Mode;
  Particle& p = h.particle;
  const float threshold_mev = read_only(h.model.electrons.limits + medium).delta_threshold_mev;
  const float before_mev = p.energy_mev;
  const float delta_mev = p.kind == Kind::kPositron ? sample_bhabha(before_mev, threshold_mev, h.rng)
                                                    : sample_moller(before_mev, threshold_mev, h.rng);
  if (delta_mev == 0) return;
  const Vec3 direction =
      deflected(p.direction, knock_on_one_minus_cos(before_mev, delta_mev), opposite_turn(turn));
  p.energy_mev -= delta_mev;
  p.direction = deflected(p.direction, knock_on_one_minus_cos(before_mev, p.energy_mev), turn);
  const Kind kind = Mode::kHasExtras && p.kind != Kind::kPositron ? p.kind : Kind::kElectron;
  const float local_mev = emit_electron(h, at, kind, direction, delta_mev, h.rng.words());
  if (local_mev == 0) return;
  const float factor = charged_factor<Mode>(h.model, at.cell, medium, kind, local_mev, 1.f);
  h.deposit(at.cell, at.weight * factor * local_mev, rounding);
}

/// Emits bremsstrahlung. The particle keeps its direction: multiple scattering includes that deflection.
template <class History>
HOST_DEVICE void radiate(History& h, const Vertex& at, uint32_t medium, float turn, float chance) {
  Particle& p = h.particle;
  const float photon_mev = sample_bremsstrahlung(h.model.electrons, medium, p.energy_mev, h.rng);
  if (photon_mev == 0) return;
  const Vec3 direction = deflected(p.direction, sample_bremsstrahlung_angle(p.energy_mev, h.rng), turn);
  p.energy_mev -= photon_mev;
  Particle photon = new_photon(h.model.voxels, at, Kind::kRadiatedPhoton, direction, photon_mev);
  play_roulette<typename History::Mode>(h.model.copies, photon, chance);
  h.emit(photon);
}

template <class History>
HOST_DEVICE void annihilate_in_flight(History& h, const Vertex& at, float turn) {
  const Vec3 incoming = h.particle.direction;
  const Annihilation photons = sample_annihilation(h.particle.energy_mev, h.rng);
  h.particle = new_photon(h.model.voxels, at, Kind::kRadiatedPhoton,
                          deflected(incoming, photons.first_one_minus_cos, turn), photons.first_mev);
  Particle second = h.particle;
  second.direction = deflected(incoming, photons.second_one_minus_cos, opposite_turn(turn));
  second.energy_mev = photons.second_mev;
  h.emit(second);
}

/// Annihilates a positron at rest, or samples a possible hard event. The path to that event was drawn from a
/// bound on the cross section, so the rates at the energy that is left decide whether anything happens.
template <class History>
HOST_DEVICE void charged_event(History& h) {
  Particle& p = h.particle;
  const Vertex at{p.cell(), p.position, {}, h.weight()};
  if (p.action == Action::kAnnihilateAtRest) return annihilate_at_rest(h, at);

  const uint32_t medium = medium_of(h.model.voxels.matter(at.cell).medium(), p.kind);
  const HardRates rates = h.model.electrons.hard_rates(medium, locate_charged(p.energy_mev));
  const RandomWords words = h.rng.words();
  const float pick = uniform_from(words.a) * p.to_hard_event;
  const float turn = uniform_from(words.c);
  p.to_hard_event = exponential_from(words.b);
  p.action = Action::kSlowDown;
  if (pick < rates.knock_on) {
    knock_on(h, at, medium, turn, uniform_from(words.d));
  } else if (pick < rates.knock_on + rates.bremsstrahlung) {
    radiate(h, at, medium, turn, uniform_from(words.d));
  } else if (pick < rates.knock_on + rates.bremsstrahlung + rates.annihilation) {
    annihilate_in_flight(h, at, turn);
  }
}

}  // namespace voxdose

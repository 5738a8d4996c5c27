#pragma once

#include "sim/physics/electron/annihilation.h"
#include "sim/physics/electron/bremsstrahlung.h"
#include "sim/physics/electron/knock_on.h"
#include "sim/source/particle.h"
#include "sim/transport/secondaries.h"

namespace voxdose {

/// Draws the energy that the particle gives an electron, or 0. Only single particles may be positrons.
template <class History, class F>
HOST_DEVICE F sample_knock_on_mev(History& h, Like<F, uint32_t> medium, F energy_mev, MaskOf<F> is_wanted) {
  const F threshold_mev = read_only(h.model.electrons.limits, medium).delta_threshold_mev;
  if constexpr (std::is_same_v<F, float>) {
    if (h.particle.kind == Kind::kPositron) return sample_bhabha(energy_mev, threshold_mev, h.rng);
  }
  return sample_moller(energy_mev, threshold_mev, h.rng, is_wanted);
}

template <class History, class F>
HOST_DEVICE void knock_on(History& h, const VertexOf<F>& at, Like<F, uint32_t> medium, F turn, F rounding,
                          MaskOf<F> is_chosen) {
  using Mode = typename History::Mode;
  using Kinds = Like<F, Kind>;
  ParticleOf<F>& p = h.particle;
  const F before_mev = p.energy_mev;
  const F delta_mev = sample_knock_on_mev(h, medium, before_mev, is_chosen);
  const MaskOf<F> happens = delta_mev != 0;
  if (!any_lane(happens)) return;
  const Vec3Of<F> direction =
      deflected(p.direction, knock_on_one_minus_cos(before_mev, delta_mev), opposite_turn(turn));
  p.energy_mev = before_mev - delta_mev;
  p.direction = choose(
      happens, deflected(p.direction, knock_on_one_minus_cos(before_mev, p.energy_mev), turn), p.direction);
  const Kinds kind = choose(Mode::kHasExtras && p.kind != Kind::kPositron, p.kind, Kinds{Kind::kElectron});
  const F local_mev = emit_electron(h, at, kind, direction, delta_mev, h.rng.words(happens));
  if (!any_lane(local_mev != 0)) return;
  const F factor = charged_factor<Mode>(h.model, at.cell, medium, kind, local_mev, F{1.f});
  h.deposit(at.cell, at.weight * factor * local_mev, rounding);
}

/// Emits bremsstrahlung. The particle keeps its direction: multiple scattering includes that deflection.
template <class History, class F>
HOST_DEVICE void radiate(History& h, const VertexOf<F>& at, Like<F, uint32_t> medium, F turn, F chance,
                         MaskOf<F> is_chosen) {
  ParticleOf<F>& p = h.particle;
  const F photon_mev = sample_bremsstrahlung(h.model.electrons, medium, p.energy_mev, h.rng, is_chosen);
  const MaskOf<F> happens = photon_mev != 0;
  if (!any_lane(happens)) return;
  const Vec3Of<F> direction =
      deflected(p.direction, sample_bremsstrahlung_angle(p.energy_mev, h.rng, happens), turn);
  p.energy_mev = p.energy_mev - photon_mev;
  ParticleOf<F> photon = new_photon(h.model.voxels, at, Kind::kRadiatedPhoton, direction, photon_mev);
  photon.action = choose(happens, photon.action, Like<F, Action>{Action::kNone});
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

/// Samples a possible hard event. The path to it was drawn from a bound on the cross section, so the rates at
/// the energy that is left decide whether anything happens. Only single particles may be positrons.
template <class History>
HOST_DEVICE void hard_event(History& h) {
  using F = typename History::Float;
  ParticleOf<F>& p = h.particle;
  const VertexOf<F> at{p.cell(), p.position, {}, h.weight()};
  const auto medium = medium_of(h.model.voxels.matter(at.cell).medium(), p.kind);
  const HardRatesOf<F> rates = h.model.electrons.hard_rates(medium, locate_charged(p.energy_mev));
  const auto words = h.rng.words();
  const F pick = uniform_from(words.a) * p.to_hard_event;
  const F turn = uniform_from(words.c);
  p.to_hard_event = exponential_from(words.b);
  p.action = Action::kSlowDown;
  const MaskOf<F> knocks_on = pick < rates.knock_on;
  const MaskOf<F> radiates = !knocks_on && pick < rates.knock_on + rates.bremsstrahlung;
  if (any_lane(knocks_on)) knock_on(h, at, medium, turn, uniform_from(words.d), knocks_on);
  if (any_lane(radiates)) radiate(h, at, medium, turn, uniform_from(words.d), radiates);
  if constexpr (std::is_same_v<F, float>) {
    if (!knocks_on && !radiates && pick < rates.knock_on + rates.bremsstrahlung + rates.annihilation)
      annihilate_in_flight(h, at, turn);
  }
}

/// The step of a charged particle in Phase::kRare.
template <class History>
HOST_DEVICE void charged_event(History& h) {
  const Particle& p = h.particle;
  if (p.action != Action::kAnnihilateAtRest) return hard_event(h);
  annihilate_at_rest(h, {p.cell(), p.position, {}, h.weight()});
}

}  // namespace voxdose

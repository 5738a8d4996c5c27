#pragma once

#include "sim/physics/proton/kinematics.h"
#include "sim/physics/proton/scattering.h"
#include "sim/physics/proton/straggling.h"
#include "sim/transport/knock_on_track.h"
#include "sim/transport/proton_collision.h"
#include "sim/transport/proton_places.h"

namespace voxdose {

// A proton's step ends at a face, at a nuclear collision or after an eighth of its range. The laws of
// scattering and straggling add up along the path, so where the steps end has no bearing on the dose.

/// A step may always be this long: the last half millimetre of water takes just one.
inline constexpr float kLeastProtonStepGCm2 = 0.05f;

/// A step in a magnetic field turns a proton by no more than this, in radians.
inline constexpr float kMostProtonTurn = 0.02f;

template <class F>
HOST_DEVICE F proton_momentum_mev(const ProtonOf<F>& p, F energy_mev) {
  return p.nucleons() * momentum_mev(energy_mev, kProtonMassMevF);
}

/// Turns a proton by the field, for the second half of its last step and the first half of its next. That is
/// at most `ahead_cm`, and at most what this returns.
template <class History, class F>
HOST_DEVICE F bend_proton(History& h, F ahead_cm) {
  ProtonOf<F>& p = h.particle;
  const Vec3Of<F> field = h.model.field.at(p.cell(), p.position);
  const F momentum = proton_momentum_mev(p, p.energy_mev);
  // The least field keeps the steps short where a map's begins.
  const F longest_cm = kMostProtonTurn * momentum / greater(sqrtf(dot(field, field)), 1.f);
  const F cm_per_mev = greater(0, h.path.owed_cm_per_mev + 0.5f * lesser(ahead_cm, longest_cm) / momentum);
  h.path.owed_cm_per_mev = h.path.owed_cm_per_mev - cm_per_mev;
  p.direction = bent(p.direction, cm_per_mev * field);
  return longest_cm;
}

/// `place` is a ProtonInVoxel or a ProtonInLayer.
template <class History, class Place>
HOST_DEVICE void step_in(History& h, Place place) {
  using F = typename History::Float;
  using Actions = Like<F, ProtonAction>;
  const ModelView& model = h.model;
  ProtonOf<F>& p = h.particle;
  const F per_nucleon = choose(p.is_deuteron(), F{0.5f}, F{1.f});
  // In a field, a thickness of vacuum must still measure the path.
  const F density =
      (Place::kIsInField ? greater(place.density_g_cm3(), 1e-20f) : place.density_g_cm3()) * per_nucleon;
  const ProtonSlowingOf<F> here =
      model.protons.slowing(place.material(), greater(p.energy_mev, ProtonGrid::node(0)));
  const auto words = h.rng.words();
  F longest = greater(kProtonStepShare * here.range_g_cm2, kLeastProtonStepGCm2);
  F collisions_cm2_g = here.interval.collisions_cm2_g;
  if constexpr (Place::kHasLongSteps) {
    // The cross section grows as the proton slows, so it is taken half-way.
    const F half_g_cm2 = 0.5f * lesser(longest, place.path_ahead().length_cm() * density);
    const F half_way_mev =
        greater(here.energy_mev - half_g_cm2 * here.stopping_mev_cm2_g, ProtonGrid::node(0));
    collisions_cm2_g = model.protons.slowing(place.material(), half_way_mev).interval.collisions_cm2_g;
  }
  const F to_collision = p.to_collision / greater(collisions_cm2_g, 1e-7f);
  [[maybe_unused]] F threshold_mev = kFar;
  if constexpr (Place::kFollowsKnockOns) {
    threshold_mev = place.knock_on_threshold_mev();
    // Short enough for one knock-on electron, though xi grows along the step.
    longest = choose(!p.is_deuteron() && ProtonKnockOnsOf<F>(here.energy_mev, threshold_mev).are_possible(),
                     lesser(longest, 0.9f * threshold_mev * here.energy_mev / here.interval.xi), longest);
  }
  if constexpr (Place::kIsInField) {
    h.path.steps_in_vacuum =
        choose(density < kNearVacuumGCm3, h.path.steps_in_vacuum + 1, h.path.steps_in_vacuum);
    const F ahead_g_cm2 = lesser(lesser(to_collision, longest), here.range_g_cm2);
    longest = lesser(longest,
                     density * bend_proton(h, lesser(ahead_g_cm2 / density, place.path_ahead().length_cm())));
  }
  const F limit = lesser(to_collision, longest);

  // The multiple-scattering deflection stands for the second half of the last step and the first half of this
  // one. That is the trapezoidal rule, so the beam's width is right to second order in the step.
  const F expected = lesser(lesser(limit, here.range_g_cm2), place.path_ahead().length_cm() * density);
  const F advanced = 0.5f * expected * per_nucleon;
  const F per_spacing = 1 / (kProtonStepShare * here.range_g_cm2);
  const CoulombRatesOf<F> first_rates = here.coulomb(here.energy_mev);
  // In a short step, it does not matter that all hard collisions are taken at its end.
  const F hard_advanced = Place::kHasLongSteps ? advanced : 0;
  if constexpr (Place::kHasLongSteps)
    h.path.owed_angle2 += sample_hard_square_angle(first_rates, advanced, advanced * per_spacing, ~words.c);
  const F angle2 = greater(0, h.path.owed_angle2 + advanced * first_rates.soft_cm2_g);
  p.direction = deflected(p.direction, sample_gaussian_deflection(angle2, words.a), uniform_from(words.b));

  const auto path = place.path_ahead();
  const F to_face = path.length_cm() * density;
  const F thickness = lesser(to_face, limit);
  F loss_mev = p.energy_mev;
  F electron_mev = 0;
  MaskOf<F> follows_electron = false;
  // Below the tables, a proton stops in the first matter that it meets.
  const MaskOf<F> goes_on =
      thickness < here.range_g_cm2 && (p.energy_mev >= ProtonGrid::node(0) || place.density_g_cm3() == 0);
  if (any_lane(goes_on)) {
    const F mean_mev = here.mean_loss_mev(thickness);
    const F middle_mev = here.energy_mev - 0.5f * mean_mev;
    if constexpr (Place::kIsInField)
      h.path.owed_cm_per_mev += thickness / density / proton_momentum_mev(p, middle_mev);
    // A deuteron's two nucleons share what one collision does.
    const F shared = thickness * per_nucleon;
    const CoulombRatesOf<F> rates = here.coulomb(middle_mev);
    const F rest = greater(0, shared - hard_advanced);
    h.path.owed_angle2 += shared * rates.soft_cm2_g +
                          sample_hard_square_angle(rates, rest, rest * per_spacing, words.c) - angle2;
    const F xi_mev = here.interval.xi * shared / middle_mev;
    F soft_mev = mean_mev;
    F max_transfer_mev = effective_max_transfer_mev(middle_mev);
    if constexpr (Place::kFollowsKnockOns) {
      const ProtonKnockOnsOf<F> knock_ons(middle_mev, threshold_mev);
      const MaskOf<F> may_knock = goes_on && !p.is_deuteron() && xi_mev > 0 && knock_ons.are_possible();
      if (any_lane(may_knock)) {
        electron_mev = choose(may_knock,
                              knock_ons.sample_mev(xi_mev, (words.a ^ words.d) * 0x9E3779B1,
                                                   uniform_from((words.c ^ words.d) * 0x85EBCA6B)),
                              0);
        follows_electron = start_knock_on(h, knock_ons, electron_mev, path, thickness / density);
        const F hard_mev = knock_ons.mean_loss_mev(xi_mev);
        soft_mev = choose(may_knock, soft_mev - hard_mev, soft_mev);
        // One collision at most has less variance than any number, by the square of its mean.
        max_transfer_mev =
            choose(may_knock, knock_ons.soft_transfer_mev() + hard_mev * hard_mev / xi_mev, max_transfer_mev);
      }
    }
    const F drawn_mev =
        sample_energy_loss(soft_mev, xi_mev, max_transfer_mev, words.d, bell_from(words.b, words.c));
    loss_mev = choose(goes_on, clamped(drawn_mev, 0, p.energy_mev - electron_mev), loss_mev);
  }
  place.absorb(loss_mev + electron_mev, choose(follows_electron, electron_mev, 0),
               uniform_from((words.a ^ words.b) * 0x9E3779B1));
  p.energy_mev -= loss_mev + electron_mev;
  const MaskOf<F> stops = p.energy_mev <= 0;
  h.action = choose(stops, Actions{ProtonAction::kNone}, h.action);
  if (every_lane(stops)) return;

  p.to_collision = greater(0, p.to_collision - thickness * collisions_cm2_g);
  const MaskOf<F> crosses = to_face <= limit && !stops;
  if (any_lane(crosses)) place.finish(path, crosses);
  if (const MaskOf<F> stays = !crosses && !stops; any_lane(stays)) {
    p.position = choose(stays, path.at(thickness / density), p.position);
    h.action = choose(stays && to_collision <= longest, Actions{ProtonAction::kCollide}, h.action);
  }
  if constexpr (Place::kIsInField)
    h.escape(h.path.steps_in_vacuum > kMostStepsInVacuum && h.action != ProtonAction::kNone);
}

template <class History>
HOST_DEVICE void proton_step(History& h) {
  if constexpr (History::Mode::kHasExtras) {
    if (h.particle.is_outside()) return step_in(h, ProtonInLayer(h));
  }
  step_in(h, ProtonInVoxel(h));
}

/// Starts a history with its proton in its beamline, or else where it enters the grid. Every source gives
/// one, of weight 1.
template <class Mode, class Tally>
HOST_DEVICE void begin_history(ProtonHistory<Mode, Tally>& h, uint64_t number) {
  const ModelView& model = h.model;
  h.rng.history = number;
  h.rng.position = 0;
  EmissionCursor cursor{.entry = model.sources.entry_count, .item = 0, .origin = {}};
  Primary primary{};
  model.sources.template next<false>(cursor, h.rng, primary);
  Emission& ray = primary.emission;
  if (model.sources.spots != nullptr) {
    const bool is_in_halo = Mode::kHasExtras && model.sources.halo_shares != nullptr &&
                            h.rng.uniforms().a < model.sources.halo_shares[cursor.entry];
    const SpotBeam spot = read_only((is_in_halo ? model.sources.halos : model.sources.spots) + cursor.entry);
    if (spot.energy_mev > 0)
      spot.spread(model.sources.drawn, model.sources.drawn.entries[cursor.entry], h.rng, ray);
  }

  h.particle = {.position = ray.position,
                .direction = ray.direction,
                .energy_mev = ray.energy_mev,
                .to_collision = exponential_from(h.rng.words().a)};
  h.heading = Heading::of(ray.direction);
  h.count_emitted();
  h.start();
  const uint32_t mark = Mode::kHasExtras ? model.sources.layer_mark(cursor) : 0;
  if (mark != 0) return h.particle.set_outside(mark, 0);
  enter_grid_as_proton(h);
}

}  // namespace voxdose

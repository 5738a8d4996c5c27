#pragma once

#include "sim/physics/photon/compton.h"
#include "sim/physics/photon/pair.h"
#include "sim/physics/photon/photoelectric.h"
#include "sim/physics/photon/rayleigh.h"
#include "sim/transport/photon_flight.h"
#include "sim/transport/secondaries.h"

namespace voxdose {

/// Which of a collision's products count. Where a photon scores at points, its own collision gives only the
/// photons, and the points along its track give the rest.
template <class Mask>
struct Share {
  Mask photons;
  Mask charged;
};

template <class Mode, class Kinds>
HOST_DEVICE Share<MaskOf<Kinds>> share_of(Kinds kind) {
  if constexpr (Mode::kScoresPoints && Mode::kElectrons)
    return {kind != Kind::kCollisionSite, !scores_along_track<Mode>(kind)};
  else
    return {true, !scores_along_track<Mode>(kind)};
}

template <class History>
HOST_DEVICE void produce_pair(History& h) {
  const Vertex at = vertex_at(h.model.voxels, h.particle.position, h.weight());
  const auto share = share_of<typename History::Mode>(h.particle.kind);
  const Uniforms u = h.rng.uniforms();
  const Particle photon = h.particle;
  h.particle.action = Action::kNone;
  if constexpr (History::Mode::kElectrons) {
    if (!share.charged) return;
    const PairEvent pair = sample_pair(h.model.photons, at.filling.material(), photon.energy_mev, h.rng);
    const auto product = [&](Kind kind, float energy_mev, float angle_uniform, float turn) {
      const Vec3 direction = deflected(photon.direction, sample_pair_angle(energy_mev, angle_uniform), turn);
      return new_charged(at, kind, direction, energy_mev, h.rng.words());
    };
    h.particle = product(Kind::kPositron, pair.positron_mev, u.a, u.c);
    h.emit(product(Kind::kElectron, pair.electron_mev, u.b, opposite_turn(u.c)));
  } else {
    if (share.charged) {
      const float pair_mev = greater(0, photon.energy_mev - 2 * kElectronMassMevF);
      const float factor =
          local_factor<typename History::Mode>(h.model, at.cell, at.filling, photon.energy_mev, pair_mev);
      h.deposit(at.cell, factor * pair_mev, u.a);
    }
    annihilate_at_rest(h, at);
  }
}

/// Samples a photon's scattering or absorption. For absorption the angle is the electron's.
template <class F, class Stream>
HOST_DEVICE ComptonEventOf<F> sample_collision(const PhotonTablesView& tables, Like<F, Action> action,
                                               Like<F, uint32_t> material, F energy_mev,
                                               MaskOf<F> follow_electron,
                                               RandomWordsOf<Like<F, uint32_t>> words, Stream& rng) {
  using Event = ComptonEventOf<F>;
  Event event{};
  if (const MaskOf<F> is_compton = action == Action::kCompton; any_lane(is_compton)) {
    event = sample_compton(tables, material, energy_mev, words, rng, is_compton);
    if (every_lane(is_compton)) return event;
  }
  if (const MaskOf<F> is_rayleigh = action == Action::kRayleigh; any_lane(is_rayleigh)) {
    const F angle = sample_rayleigh(tables, material, energy_mev, uniforms_from(words));
    event = choose(is_rayleigh, Event{energy_mev, angle, 0, 0}, event);
  }
  const MaskOf<F> is_absorbed = action != Action::kCompton && action != Action::kRayleigh;
  if (!any_lane(is_absorbed)) return event;
  const PhotoEventOf<F> photo = sample_photoelectric(tables, material, tables.interval(energy_mev),
                                                     energy_mev, uniform_from(words.a), is_absorbed);
  const MaskOf<F> needs_angle = is_absorbed && follow_electron;
  const F angle =
      any_lane(needs_angle) ? sample_photoelectron_angle(photo.electron_mev, rng, needs_angle) : 0;
  return choose(is_absorbed, Event{0, angle, photo.electron_mev, photo.vacancy}, event);
}

/// The same, with the fluorescence that follows.
template <class F>
struct CollisionProducts {
  F photon_mev, one_minus_cos, electron_mev;
  F first_line_mev, second_line_mev;
  Like<F, uint32_t> spare_word;  ///< Random, and not yet used.
};

/// Copies that were together before this are so after it, whatever each has drawn.
template <class History, class F>
HOST_DEVICE CollisionProducts<F> sample_products(History& h, const VertexOf<F>& at,
                                                 MaskOf<F> follow_electron) {
  const PhotonTablesView& tables = h.model.photons;
  if constexpr (History::Mode::kInStep) h.rng.leap();
  const auto words = h.rng.words();
  const ComptonEventOf<F> made = sample_collision(tables, h.particle.action, at.filling.material(),
                                                  h.particle.energy_mev, follow_electron, words, h.rng);
  FluorescenceOf<F> lines{};
  if (any_lane(made.vacancy != 0))
    lines = sample_fluorescence(tables, made.vacancy, h.rng.words(made.vacancy != 0));
  if constexpr (History::Mode::kInStep) h.rng.leap();
  return {made.photon_mev, made.one_minus_cos, made.electron_mev, lines.first_mev, lines.second_mev, words.d};
}

/// Returns the secondary electron's direction. `outgoing` is the direction that `sample_collision` gave. A
/// Compton electron takes the momentum transfer instead; the small term gives it a direction if there is
/// none.
template <class F>
HOST_DEVICE Vec3Of<F> electron_direction(const ParticleOf<F>& before, F photon_mev, Vec3Of<F> outgoing) {
  const Vec3Of<F> transfer =
      before.energy_mev * before.direction - photon_mev * outgoing + Vec3{0, 0, 1e-12f};
  return choose(before.action == Action::kCompton, normalized(transfer), outgoing);
}

/// Emits the fluorescence photons that are at or above the cut-off.
template <class History, class F>
HOST_DEVICE void fluoresce(History& h, const VertexOf<F>& at, Like<F, Kind> kind,
                           const CollisionProducts<F>& event, MaskOf<F> counts) {
  NO_UNROLL
  for (int line = 0; line < 2; ++line) {
    const F energy_mev = line == 0 ? event.first_line_mev : event.second_line_mev;
    const MaskOf<F> is_emitted = counts && energy_mev >= h.model.photon_cutoff_mev;
    if (!any_lane(is_emitted)) break;
    const auto words = h.rng.words(is_emitted);
    const Vec3Of<F> direction = isotropic_direction(uniform_from(words.a), uniform_from(words.b));
    ParticleOf<F> photon = new_photon(h.model.voxels, at, kind, direction, energy_mev);
    photon.action = choose(is_emitted, photon.action, Like<F, Action>{Action::kNone});
    h.emit_in_order(photon);
  }
}

/// Whether the running photon's collision must set its electron in motion. A collision site always does,
/// since sites are made only where electrons must be followed. So does a copy, whose soft photons are too few
/// to be worth a shortcut.
template <class History, class F>
HOST_DEVICE MaskOf<F> follows_electron(const History& h, const VertexOf<F>& at, Share<MaskOf<F>> share) {
  if constexpr (History::Mode::kInStep) {
    return true;
  } else {
    if (!History::Mode::kElectrons || !any_lane(share.charged)) return false;
    const F energy_mev = h.particle.energy_mev;
    const MaskOf<F> may_stay = share.charged && share.photons && energy_mev < h.model.local_below_mev;
    if (!any_lane(may_stay)) return share.charged;
    const MaskOf<F> stays = deposits_locally<typename History::Mode>(
        h.model, h.particle.position, at.filling, h.model.photons.interval(energy_mev), energy_mev);
    return share.charged && !(may_stay && stays);
  }
}

/// Rounds an energy below `lump_mev` to that or to nothing, without bias. An electron's binding energy then
/// seldom costs a deposit of its own.
template <class F>
HOST_DEVICE F seldom(F energy_mev, F lump_mev, F uniform) {
  return choose(uniform * lump_mev < energy_mev, greater(energy_mev, lump_mev), 0);
}

/// Russian roulette for the electron of a collision: the factor on its weight, which may be 0. A magnetic
/// field keeps an electron that starts in gas there for metres of path, so only one copy in eight follows its
/// own. Uses the low bits of `word`, which the copies share.
template <class History, class F>
HOST_DEVICE F gain_in_gas(const History& h, const VertexOf<F>& at, Like<F, uint32_t> word) {
  if constexpr (History::Mode::kMagnetic && History::Mode::kInStep) {
    constexpr uint32_t kGain = 8;
    return choose(at.filling.density_g_cm3() < static_cast<float>(kDensestGasGCm3),
                  choose(((word + h.rng.copy) & (kGain - 1)) == 0, F{float{kGain}}, F{0}), F{1});
  } else {
    return 1;
  }
}

/// Carries out the scattering or absorption that a flight chose.
template <class History>
HOST_DEVICE void collide(History& h) {
  using Mode = typename History::Mode;
  using F = typename History::Float;
  using Actions = Like<F, Action>;
  const ModelView& model = h.model;
  ParticleOf<F>& photon = h.particle;
  const ParticleOf<F> before = photon;
  const VertexOf<F> at = vertex_at(model.voxels, before.position, h.weight());
  const auto share = share_of<Mode>(before.kind);
  const MaskOf<F> follow_electron = follows_electron(h, at, share);

  const CollisionProducts<F> event = sample_products(h, at, follow_electron);
  const Vec3Of<F> outgoing = deflected(before.direction, event.one_minus_cos, uniform_from(event.spare_word));
  const auto photon_kind =
      choose(before.kind == Kind::kPrimaryPhoton, Like<F, Kind>{Kind::kScatteredPhoton}, before.kind);
  photon.direction = outgoing;
  photon.energy_mev = event.photon_mev;
  photon.kind = photon_kind;
  photon.action = choose(event.photon_mev >= model.photon_cutoff_mev && share.photons, Actions{Action::kFly},
                         Actions{Action::kNone});

  // The local deposit: photons below the cut-off, and all that goes neither to photons nor to a followed
  // electron.
  const auto if_absorbed = [&](F mev) { return choose(mev < model.photon_cutoff_mev, mev, 0); };
  const F electron_mev = choose(follow_electron, event.electron_mev, 0);
  const F absorbed_mev =
      if_absorbed(event.photon_mev) + if_absorbed(event.first_line_mev) + if_absorbed(event.second_line_mev);
  const F rest_mev =
      before.energy_mev - event.photon_mev - electron_mev - event.first_line_mev - event.second_line_mev;
  F local_mev = choose(share.photons, absorbed_mev, 0);
  local_mev = choose(share.charged, local_mev + rest_mev, local_mev);
  if constexpr (Mode::kElectrons) {
    if (any_lane(follow_electron)) {
      const auto more = h.rng.words(follow_electron);
      play_roulette<Mode>(model.copies, photon, uniform_from(more.c));
      if constexpr (Mode::kInStep)
        local_mev = seldom(local_mev, electron_mev * (1.f / 64), uniform_from(more.d));
      VertexOf<F> start = at;
      const F gain = gain_in_gas(h, at, more.c);
      start.weight = at.weight * gain;
      const F left_mev = emit_electron(h, start, electron_of<Mode>(model, before.energy_mev),
                                       electron_direction(before, event.photon_mev, outgoing),
                                       choose(gain > 0, electron_mev, 0), more);
      local_mev = local_mev + gain * left_mev;
    }
  }
  if (any_lane(local_mev > 0)) {
    const F factor = local_factor<Mode>(model, at.cell, at.filling, before.energy_mev, event.electron_mev);
    h.deposit(at.cell, at.weight * factor * greater(local_mev, 0),
              uniform_from(event.spare_word << 23 | event.spare_word >> 9));
  }
  fluoresce(h, at, photon_kind, event, share.photons);
}

}  // namespace voxdose

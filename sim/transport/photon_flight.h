#pragma once

#include "sim/transport/conversion.h"
#include "sim/transport/shower_history.h"

namespace voxdose {

/// Whether the electrons that a photon sets in motion here may deposit on the spot: their mean range is a
/// negligible part of the voxel, and none can reach a face with unlike matter behind it. What they would
/// carry across the other faces comes back from the neighbours.
template <class Mode, class F>
HOST_DEVICE MaskOf<F> deposits_locally(const ModelView& model, Vec3Of<F> position, FillingOf<F> filling,
                                       Like<F, uint32_t> interval, F photon_mev) {
  if constexpr (!Mode::kElectrons) {
    return true;
  } else {
    using Word = Like<F, uint32_t>;
    const MaskOf<F> is_soft = photon_mev < model.local_below_mev;
    if (!any_lane(is_soft)) return false;
    const LocalLimitOf<F> limit =
        read_only(model.local_limits, filling.material() * model.photons.interval_count + interval);
    const F density = filling.density_g_cm3();
    const MaskOf<F> is_short = is_soft && density >= limit.min_density_g_cm3;
    const Word faces = filling.unlike_faces();
    if (!any_lane(is_short && faces != 0)) return is_short;

    const Vec3Of<F> within = position - cell_at(position).box().low;
    const auto gap = [](Word flags, F at) {
      return lesser(choose((flags & 1) != 0, at, 1), choose((flags & 2) != 0, 1 - at, 1));
    };
    const Vec3Of<F> gaps{gap(faces, within.x), gap(faces >> 2, within.y), gap(faces >> 4, within.z)};
    return is_short && (faces == 0 || least(gaps * model.voxels.voxel_cm) * density > limit.reach_g_cm2);
  }
}

/// Chooses the interaction at a possible collision, or kFly if it is fictitious. `pick` is uniform from 0 to
/// the majorant, in 1/cm.
template <class F>
HOST_DEVICE Like<F, Action> collision_in(const ModelView& model, Like<F, uint32_t> material, F density,
                                         Like<F, uint32_t> interval, F energy_mev, F pick) {
  using Actions = Like<F, Action>;
  const PhotonChannelsOf<F> channels = model.photons.channels(material, interval);
  Actions action = Action::kFly;
  const auto below = [&](LinearOf<F> sum, Actions then) {
    action = choose(pick < density * sum.at(energy_mev), then, action);
  };
  below(channels.total, Action::kPair);
  below(channels.up_to_rayleigh, Action::kRayleigh);
  below(channels.up_to_photoelectric, Action::kPhotoelectric);
  below(channels.compton, Action::kCompton);
  return action;
}

template <class F>
HOST_DEVICE Like<F, Action> collision_for(const ModelView& model, FillingOf<F> filling,
                                          Like<F, uint32_t> interval, F energy_mev, F pick) {
  return collision_in(model, filling.material(), filling.density_g_cm3(), interval, energy_mev, pick);
}

/// Whether points along this photon's track stand in for the charged products of its own collisions.
template <class Mode, class Kinds>
HOST_DEVICE MaskOf<Kinds> scores_along_track([[maybe_unused]] Kinds kind) {
  if constexpr (Mode::kScoresPoints && Mode::kElectrons)
    return kind < Kind::kRadiatedPhoton;
  else
    return Mode::kScoresPoints;
}

/// Returns the distance between the scoring points on a track: a set share of the mean free path, but not so
/// short that they crowd into one large voxel, where they would add little.
template <class F>
HOST_DEVICE F point_spacing_cm(const ModelView& model, Vec3Of<F> velocity, F mean_free_path_cm) {
  const F voxel_cm = 1 / greatest(Vec3Of<F>{fabsf(velocity.x), fabsf(velocity.y), fabsf(velocity.z)});
  return clamped(voxel_cm, model.point_share * mean_free_path_cm, 0.5f * mean_free_path_cm);
}

/// A box in which no voxel attenuates a photon more than the majorant does.
template <class F>
struct FlightBounds {
  BoxOf<F> box;
  F majorant;  ///< In 1/cm.
};

/// Those are the photon's zone or, if metal there would cost it several collisions a voxel, its voxel alone.
template <class F>
HOST_DEVICE FlightBounds<F> flight_bounds(const ModelView& model, const ParticleOf<F>& photon,
                                          Like<F, uint32_t> interval) {
  const BoxOf<F> zone = read_only(model.zone_boxes, photon.zone()).box;
  const F majorant = read_only(model.majorants, photon.zone() * model.photons.interval_count + interval)
                         .at(photon.energy_mev);
  const MaskOf<F> by_voxel = majorant > model.most_majorant;
  if (!any_lane(by_voxel)) [[likely]]
    return {zone, majorant};
  const CellOf<F> cell = cell_at(photon.position);
  const FillingOf<F> filling = model.voxels.filling(cell);
  const F own = filling.density_g_cm3() *
                model.photons.channels(filling.material(), interval).total.at(photon.energy_mev);
  const BoxOf<F> voxel = cell.box();
  // The least majorant keeps the scoring points a voxel apart.
  return {{choose(by_voxel, voxel.low, zone.low), choose(by_voxel, voxel.high, zone.high)},
          choose(by_voxel, greater(own, model.most_majorant * (1.f / 8)), majorant)};
}

/// A stretch of a photon's track inside one zone.
template <class F>
struct Stretch {
  PathInBoxOf<F> path;
  F length_cm;
  F spacing_cm;
  F majorant;  ///< In 1/cm.
  Like<F, uint32_t> interval;
};

/// The track-length estimator. Equally spaced points with a random offset sample the track integral without
/// bias. A point scores the kerma of its share of the track, or, where electrons must be followed, becomes a
/// weighted collision site.
template <class History, class F>
HOST_DEVICE void sample_stretch(History& h, const Stretch<F>& stretch, F offset, Like<F, uint32_t> word) {
  using Mode = typename History::Mode;
  using Actions = Like<F, Action>;
  const ModelView& model = h.model;
  const ParticleOf<F>& photon = h.particle;
  const auto distance_of = [&](int point) {
    return (static_cast<float>(point) + offset) * stretch.spacing_cm;
  };
  const auto position_of = [&](int point) {
    return stretch.path.at(choose(distance_of(point) < stretch.length_cm, distance_of(point), 0));
  };
  // A vector reads the matter at all its points first, so that their cache misses overlap.
  constexpr bool kReadsAhead = !std::is_same_v<F, float>;
  [[maybe_unused]] FillingOf<F> ahead[kMaxPointsPerFlight];  // NOLINT(*-c-arrays)
  if constexpr (kReadsAhead) {
    for (int point = 0; point < kMaxPointsPerFlight && any_lane(distance_of(point) < stretch.length_cm);
         ++point)
      ahead[point] = model.voxels.filling(cell_at(position_of(point)));
  }
  for (int point = 0; point < kMaxPointsPerFlight; ++point) {
    const MaskOf<F> is_on_track = distance_of(point) < stretch.length_cm;
    if (!any_lane(is_on_track)) break;
    word = word + 0x9E3779B9;  // Each point's number is uniform, and together they are evenly spread.
    const Vec3Of<F> position = position_of(point);
    const CellOf<F> cell = cell_at(position);
    const FillingOf<F> filling = kReadsAhead ? ahead[point] : model.voxels.filling(cell);
    const MaskOf<F> is_local =
        deposits_locally<Mode>(model, position, filling, stretch.interval, photon.energy_mev);
    if (any_lane(is_on_track && is_local)) {
      const F kerma =
          model.photons.kerma(filling.material(), stretch.interval).mev_cm2_g.at(photon.energy_mev);
      F mev = h.weight() * kerma * filling.density_g_cm3() * stretch.spacing_cm;
      if (converts<Mode>(model)) [[unlikely]] {
        const F total = model.photons.total(filling.material(), stretch.interval).at(photon.energy_mev);
        mev =
            mev * local_factor<Mode>(model, cell, filling, photon.energy_mev, kerma / greater(total, 1e-20f));
      }
      h.deposit(cell, choose(is_on_track && is_local, mev, 0), uniform_from(word));
    }
    if (!any_lane(is_on_track && !is_local)) continue;
    const Actions action = collision_for(model, filling, stretch.interval, photon.energy_mev,
                                         uniform_from(word) * stretch.majorant);
    const MaskOf<F> is_site =
        is_on_track && !is_local && action != Action::kFly && action != Action::kRayleigh;
    if (!any_lane(is_site)) continue;
    h.emit_to_wait({.position = position,
                    .direction = photon.direction,
                    .energy_mev = photon.energy_mev,
                    .weight = h.weight() * stretch.majorant * stretch.spacing_cm,
                    .kind = Kind::kCollisionSite,
                    .action = choose(is_site, action, Actions{Action::kNone})});
  }
}

template <class F>
struct RayOf {
  Vec3Of<F> position, direction;
  F length_cm;
};

/// One step of delta (Woodcock) tracking: to the next possible collision, out of the photon's bounds, or into
/// a seed. No run with seeds is in lock step.
template <class History>
HOST_DEVICE void fly(History& h) {
  using Mode = typename History::Mode;
  using F = typename History::Float;
  const ModelView& model = h.model;
  ParticleOf<F>& photon = h.particle;
  const auto words = h.rng.words();
  const auto interval = model.photons.interval(photon.energy_mev);
  const auto [box, majorant] = flight_bounds(model, photon, interval);
  const F mean_free_path_cm = 1 / majorant;
  const Vec3Of<F> velocity = photon.direction * model.voxels.voxels_per_cm;
  const PathInBoxOf<F> path(box, photon.position, velocity);
  const auto flight_word = choose(photon.kind == Kind::kPrimaryPhoton, h.rng.copy * model.copies.flight_step,
                                  Like<F, uint32_t>{0}) +
                           words.a;
  const F to_collision_cm = exponential_from(flight_word) * mean_free_path_cm;
  F step_cm = lesser(to_collision_cm, path.length_cm());

  constexpr bool kMeetsSeeds = Mode::kHasCapsules && !Mode::kInStep;
  [[maybe_unused]] CapsuleHitOf<F> seed;
  if constexpr (kMeetsSeeds) {
    if (model.sources.capsules.cell_starts != nullptr) {
      seed = lane_by_lane(RayOf<F>{photon.position, photon.direction, step_cm}, [&](const RayOf<float>& ray) {
        return model.sources.capsules.first_hit(model.voxels, ray.position, ray.direction, ray.length_cm);
      });
    }
    step_cm = lesser(step_cm, seed.distance_cm);
  }

  // On a stack of its own, a photon waits for its collision sites.
  constexpr bool kWaits = Mode::kScoresPoints && Mode::kElectrons && requires { h.reserve_level(); };
  [[maybe_unused]] uint32_t level = 0;
  if constexpr (kWaits) level = h.reserve_level();
  if constexpr (Mode::kScoresPoints) {
    if (const MaskOf<F> scores = scores_along_track<Mode>(photon.kind); any_lane(scores)) {
      const F spacing_cm = point_spacing_cm(model, velocity, mean_free_path_cm);
      // No bias: flights are memoryless.
      step_cm = choose(scores, lesser(step_cm, kMaxPointsPerFlight * spacing_cm), step_cm);
      sample_stretch(h, Stretch<F>{path, choose(scores, step_cm, 0), spacing_cm, majorant, interval},
                     uniform_from(words.c), words.d);
    }
  }

  photon.position = path.end(step_cm);
  const MaskOf<F> is_inside = model.voxels.bounds().holds(photon.position);
  const CellOf<F> cell = cell_at(choose(is_inside, photon.position, Vec3Of<F>{}));
  const MaskOf<F> leaves_zone = step_cm == path.length_cm();
  const MaskOf<F> may_collide = step_cm == to_collision_cm && !leaves_zone;
  if (any_lane(leaves_zone && is_inside))
    photon.set_zone(choose(leaves_zone, model.voxels.zone(cell), photon.zone()));
  if (any_lane(may_collide)) {
    const F pick = (as<float>(words.b) + 0.5f) * 0x1p-32f * majorant;
    photon.action = choose(
        may_collide, collision_for(model, model.voxels.filling(cell), interval, photon.energy_mev, pick),
        photon.action);
  }
  if constexpr (kMeetsSeeds) {
    if (const MaskOf<F> enters = step_cm == seed.distance_cm; any_lane(enters)) {
      const Vec3Of<F> origin = lane_by_lane(
          seed, [&](CapsuleHit hit) { return model.sources.capsules.placed[hit.capsule].origin; });
      ParticleOf<F> in_seed = photon;
      in_seed.enter_capsule(seed.capsule, (photon.position - origin) * model.voxels.voxel_cm);
      photon = choose(enters, in_seed, photon);
    }
  }
  h.escape(!is_inside);
  if constexpr (kWaits) h.wait_in(level);
}

}  // namespace voxdose

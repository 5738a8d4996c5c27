#pragma once

#include "sim/transport/conversion.h"
#include "sim/transport/shower_history.h"

namespace voxdose {

/// Whether the electrons that a photon sets in motion here may deposit on the spot: their mean range is a
/// negligible part of the voxel, and none can reach a face with unlike matter behind it. What they would
/// carry across the other faces comes back from the neighbours.
template <class Mode>
HOST_DEVICE bool deposits_locally(const ModelView& model, Vec3 position, Filling filling, uint32_t interval,
                                  float photon_mev) {
  if constexpr (!Mode::kElectrons) {
    return true;
  } else {
    if (photon_mev >= model.local_below_mev) return false;
    const LocalLimit limit =
        read_only(model.local_limits + (filling.material() * model.photons.interval_count + interval));
    const float density = filling.density_g_cm3();
    if (density < limit.min_density_g_cm3) return false;
    const uint32_t faces = filling.unlike_faces();
    if (faces == 0) return true;

    const Vec3 within = position - cell_at(position).box().low;
    const auto gap = [](uint32_t flags, float at) {
      return lesser((flags & 1) != 0 ? at : 1, (flags & 2) != 0 ? 1 - at : 1);
    };
    const Vec3 gaps{gap(faces, within.x), gap(faces >> 2, within.y), gap(faces >> 4, within.z)};
    return least(gaps * model.voxels.voxel_cm) * density > limit.reach_g_cm2;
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
HOST_DEVICE bool scores_along_track([[maybe_unused]] Kinds kind) {
  if constexpr (Mode::kScoresPoints)
    return !Mode::kElectrons || kind <= Kind::kScatteredPhoton;
  else
    return false;
}

/// Returns the distance between the scoring points on a track: a set share of the mean free path, but not so
/// short that they crowd into one large voxel, where they would add little.
HOST_DEVICE float point_spacing_cm(const ModelView& model, Vec3 velocity, float mean_free_path_cm) {
  const float voxel_cm = 1 / greatest({fabsf(velocity.x), fabsf(velocity.y), fabsf(velocity.z)});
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
struct Stretch {
  PathInBox path;
  float length_cm;
  float spacing_cm;
  float majorant;  ///< In 1/cm.
  uint32_t interval;
};

/// The track-length estimator. Equally spaced points with a random offset sample the track integral without
/// bias. A point scores the kerma of its share of the track, or, where electrons must be followed, becomes a
/// weighted collision site.
template <class History>
HOST_DEVICE void sample_stretch(History& h, const Stretch& stretch, float offset, uint32_t word) {
  using Mode = typename History::Mode;
  const ModelView& model = h.model;
  const Particle& photon = h.particle;
  for (int point = 0; point < kMaxPointsPerFlight; ++point) {
    const float distance_cm = (static_cast<float>(point) + offset) * stretch.spacing_cm;
    if (distance_cm >= stretch.length_cm) break;
    word += 0x9E3779B9;  // Each point's number is uniform, and together they are evenly spread.
    const Vec3 position = stretch.path.at(distance_cm);
    const Cell cell = cell_at(position);
    const Filling filling = model.voxels.filling(cell);
    if (deposits_locally<Mode>(model, position, filling, stretch.interval, photon.energy_mev)) {
      const float kerma =
          model.photons.kerma(filling.material(), stretch.interval).mev_cm2_g.at(photon.energy_mev);
      const float factor = local_factor<Mode>(
          model, cell, filling, photon.energy_mev,
          kerma / greater(model.photons.total(filling.material(), stretch.interval).at(photon.energy_mev),
                          1e-20f));
      h.deposit(cell, h.weight() * factor * kerma * filling.density_g_cm3() * stretch.spacing_cm,
                uniform_from(word));
      continue;
    }
    const Action action = collision_for(model, filling, stretch.interval, photon.energy_mev,
                                        uniform_from(word) * stretch.majorant);
    if (action == Action::kFly || action == Action::kRayleigh) continue;
    h.push({h.rng.spawn(),
            {.position = position,
             .direction = photon.direction,
             .energy_mev = photon.energy_mev,
             .weight = h.weight() * stretch.majorant * stretch.spacing_cm,
             .kind = Kind::kCollisionSite,
             .action = action}});
  }
}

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
  [[maybe_unused]] CapsuleHit seed;
  if constexpr (kMeetsSeeds) {
    if (model.sources.capsules.cell_starts != nullptr)
      seed = model.sources.capsules.first_hit(model.voxels, photon.position, photon.direction, step_cm);
    step_cm = lesser(step_cm, seed.distance_cm);
  }

  [[maybe_unused]] uint32_t level = 0;
  if constexpr (Mode::kScoresPoints) {
    if constexpr (Mode::kElectrons) level = h.reserve_level();
    if (scores_along_track<Mode>(photon.kind)) {
      const float spacing_cm = point_spacing_cm(model, velocity, mean_free_path_cm);
      step_cm = lesser(step_cm, kMaxPointsPerFlight * spacing_cm);  // No bias: flights are memoryless.
      sample_stretch(h, {path, step_cm, spacing_cm, majorant, interval}, uniform_from(words.c), words.d);
    }
  }

  photon.position = path.end(step_cm);
  const MaskOf<F> is_inside = model.voxels.bounds().holds(photon.position);
  const CellOf<F> cell = cell_at(choose(is_inside, photon.position, Vec3Of<F>{}));
  const MaskOf<F> leaves_zone = step_cm == path.length_cm();
  const MaskOf<F> may_collide = step_cm == to_collision_cm && !leaves_zone;
  if (any_lane(leaves_zone && is_inside)) photon.set_zone(model.voxels.zone(cell));
  if (any_lane(may_collide)) {
    const F pick = (as<float>(words.b) + 0.5f) * 0x1p-32f * majorant;
    photon.action = choose(
        may_collide, collision_for(model, model.voxels.filling(cell), interval, photon.energy_mev, pick),
        photon.action);
  }
  if constexpr (kMeetsSeeds) {
    if (step_cm == seed.distance_cm) {
      const Vec3 origin = model.sources.capsules.placed[seed.capsule].origin;
      photon.enter_capsule(seed.capsule, (photon.position - origin) * model.voxels.voxel_cm);
    }
  }
  h.escape(!is_inside);
  if constexpr (Mode::kScoresPoints && Mode::kElectrons) h.wait_in(level);
}

}  // namespace voxdose

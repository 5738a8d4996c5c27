#pragma once

#include "sim/transport/model_view.h"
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
HOST_DEVICE Action collision_in(const ModelView& model, uint32_t material, float density, uint32_t interval,
                                float energy_mev, float pick) {
  const PhotonChannels channels = model.photons.channels(material, interval);
  Action action = Action::kFly;
  if (pick < density * channels.total.at(energy_mev)) action = Action::kPair;
  if (pick < density * channels.up_to_rayleigh.at(energy_mev)) action = Action::kRayleigh;
  if (pick < density * channels.up_to_photoelectric.at(energy_mev)) action = Action::kPhotoelectric;
  if (pick < density * channels.compton.at(energy_mev)) action = Action::kCompton;
  return action;
}

HOST_DEVICE Action collision_for(const ModelView& model, Filling filling, uint32_t interval, float energy_mev,
                                 float pick) {
  return collision_in(model, filling.material(), filling.density_g_cm3(), interval, energy_mev, pick);
}

/// Whether points along this photon's track stand in for the charged products of its own collisions.
template <class Mode>
HOST_DEVICE bool scores_along_track(Kind kind) {
  return Mode::kReduceVariance && (!Mode::kElectrons || kind <= Kind::kScatteredPhoton);
}

/// Returns the distance between the scoring points on a track: a set share of the mean free path, but not so
/// short that they crowd into one large voxel, where they would add little.
HOST_DEVICE float point_spacing_cm(const PointDensity& points, const Particle& photon, Vec3 velocity,
                                   float mean_free_path_cm) {
  const float most = photon.kind == Kind::kPrimaryPhoton ? points.primary : points.scattered;
  const float per_path = most * clamped(photon.energy_mev * points.per_mev, points.least_share, 1);
  const float per_voxel =
      mean_free_path_cm * greatest({fabsf(velocity.x), fabsf(velocity.y), fabsf(velocity.z)});
  return mean_free_path_cm / lesser(per_path, greater(per_voxel, 2));
}

/// A stretch of a photon's track inside one zone.
struct Stretch {
  PathInBox path;
  float length_cm;
  float spacing_cm;
  float majorant;  ///< In 1/cm.
  uint32_t interval;
};

/// The track-length estimator, and photon splitting. Equally spaced points with a random offset sample the
/// track integral without bias. A point scores the kerma of its share of the track, or, where electrons must
/// be followed, becomes a weighted collision site.
///
/// The Compton sites in one material share one sampled collision. That costs a voxel no precision, since they
/// seldom reach the same one.
template <class History>
HOST_DEVICE void sample_stretch(History& h, const Stretch& stretch, float offset, uint32_t word) {
  using Mode = typename History::Mode;
  const ModelView& model = h.model;
  const Particle& photon = h.particle;
  const auto push_sites = [&](uint32_t points, Action action) {
    const uint32_t first = lowest_bit(points);
    Particle sites{.position = stretch.path.at((static_cast<float>(first) + offset) * stretch.spacing_cm),
                   .direction = photon.direction,
                   .energy_mev = photon.energy_mev,
                   .weight = h.weight() * stretch.majorant * stretch.spacing_cm,
                   .kind = Kind::kCollisionSite,
                   .action = action};
    sites.set_sites(points >> first, stretch.spacing_cm);
    h.push({h.rng.spawn(), sites});
  };
  uint32_t shared_points = 0;
  uint32_t shared_material = 0;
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
      h.deposit(cell, h.weight() * kerma * filling.density_g_cm3() * stretch.spacing_cm, uniform_from(word));
      continue;
    }
    const Action action = collision_for(model, filling, stretch.interval, photon.energy_mev,
                                        uniform_from(word) * stretch.majorant);
    if (action == Action::kFly || action == Action::kRayleigh) continue;
    if (action == Action::kCompton && (shared_points == 0 || filling.material() == shared_material)) {
      shared_points |= 1U << point;
      shared_material = filling.material();
    } else {
      push_sites(1U << point, action);
    }
  }
  if (shared_points != 0) push_sites(shared_points, Action::kCompton);
}

/// One step of delta (Woodcock) tracking: to the next possible collision, or out of the photon's zone.
template <class History>
HOST_DEVICE void fly(History& h) {
  using Mode = typename History::Mode;
  const ModelView& model = h.model;
  Particle& photon = h.particle;
  const RandomWords words = h.rng.words();
  const uint32_t interval = model.photons.interval(photon.energy_mev);
  const float majorant =
      read_only(model.majorants + (photon.zone() * model.photons.interval_count + interval))
          .at(photon.energy_mev);
  const float mean_free_path_cm = 1 / majorant;
  const Vec3 velocity = photon.direction * model.voxels.voxels_per_cm;
  const PathInBox path(read_only(model.zone_boxes + photon.zone()).box, photon.position, velocity);

  const float to_collision_cm = exponential_from(words.a) * mean_free_path_cm;
  float step_cm = lesser(to_collision_cm, path.length_cm());
  [[maybe_unused]] uint32_t level = 0;
  if constexpr (Mode::kReduceVariance) {
    if constexpr (Mode::kElectrons) level = h.reserve_level();
    if (scores_along_track<Mode>(photon.kind)) {
      const float spacing_cm = point_spacing_cm(model.points, photon, velocity, mean_free_path_cm);
      step_cm = lesser(step_cm, kMaxPointsPerFlight * spacing_cm);  // No bias: flights are memoryless.
      sample_stretch(h, {path, step_cm, spacing_cm, majorant, interval}, uniform_from(words.c), words.d);
    }
  }

  photon.position = path.end(step_cm);
  if (step_cm == path.length_cm()) {
    if (model.voxels.bounds().holds(photon.position)) {
      photon.set_zone(model.voxels.zone(cell_at(photon.position)));
    } else {
      h.escape();
    }
  } else if (step_cm == to_collision_cm) {
    const float pick = (static_cast<float>(words.b) + 0.5f) * 0x1p-32f * majorant;
    photon.action = collision_for(model, model.voxels.filling(cell_at(photon.position)), interval,
                                  photon.energy_mev, pick);
  }
  if constexpr (Mode::kReduceVariance && Mode::kElectrons) h.wait_in(level);
}

}  // namespace voxdose

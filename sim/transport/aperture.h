#pragma once

// A collimator that cuts a field from a wide beam, after the matter above it has scattered that beam.
//
// The wide beam is never sampled, since nearly all of it would be absorbed. An isotropic point source in
// uniform matter looks the same from every direction: each place on a sphere about it gets the same
// particles, at the same angles to the radius. So a history aims at a place in the opening, and is
// transported freely until it reaches the sphere through that place. A particle that gets there is moved to
// the place that was aimed at, with its energy and its angle to the radius. For a parallel beam the sphere is
// a plane.
//
// The collimator is thin, absorbs all that it stops, and scatters nothing.

#include "sim/source/general_view.h"

namespace voxdose {

/// The place in the collimator's opening that a history aims at.
struct Aperture {
  Vec3 position;           ///< In voxels from the grid's corner.
  Vec3 direction;          ///< The direction of the ray from the source.
  float curvature_per_cm;  ///< The sphere's curvature.

  HOST_DEVICE static Aperture aimed_at(const VoxelsView& voxels, const Primary& primary) {
    const Emission& ray = primary.emission;
    return {ray.position + (primary.to_aperture_cm * ray.direction) * voxels.voxels_per_cm, ray.direction,
            primary.diverges ? 1 / primary.to_aperture_cm : 0};
  }

  /// Packs the aperture as a stack entry. Its huge energy keeps it below the particles.
  [[nodiscard]] HOST_DEVICE Particle record() const {
    return {.position = position, .direction = direction, .energy_mev = kFar, .to_hinge = curvature_per_cm};
  }
  HOST_DEVICE static Aperture from_record(const Particle& record) {
    return {record.position, record.direction, record.to_hinge};
  }

  /// Returns the distance to the sphere from a particle inside it, or kFar if it heads away from a plane.
  [[nodiscard]] HOST_DEVICE float way_cm(const VoxelsView& voxels, const Particle& p) const {
    const Vec3 offset_cm = (p.position - position) * voxels.voxel_cm;
    const float depth_cm =
        greater(0, -dot(offset_cm, direction) - 0.5f * curvature_per_cm * dot(offset_cm, offset_cm));
    const float outwards = dot(p.direction, direction + curvature_per_cm * offset_cm);
    const float divisor = outwards + sqrtf(outwards * outwards + 2 * curvature_per_cm * depth_cm);
    return divisor > 1e-6f ? 2 * depth_cm / divisor : kFar;
  }

  /// Returns the particle as it leaves the opening, if it goes straight on for `to_sphere_cm`. No azimuth
  /// about the radius is special, so `turn` draws a new one.
  [[nodiscard]] HOST_DEVICE Emission passed_by(const VoxelsView& voxels, const Particle& p,
                                               float to_sphere_cm, float turn) const {
    const Vec3 offset_cm = (p.position - position) * voxels.voxel_cm + to_sphere_cm * p.direction;
    const Vec3 bend = p.direction - normalized(direction + curvature_per_cm * offset_cm);
    return {position, deflected(direction, 0.5f * dot(bend, bend), turn), p.energy_mev, p.kind};
  }
};

}  // namespace voxdose

#pragma once

// The geometry of sealed sources. A place in one is its offset in cm from the source's origin, along the
// world's axes: a solid of revolution needs no frame beyond its own axis.

#include "hashing/portability.h"
#include "sim/geometry/voxel_walk.h"
#include "sim/problem/sealed_model.h"

namespace voxdose {

/// A RadiusSquared.
struct Outline {
  float constant, linear, quadratic;

  [[nodiscard]] HOST_DEVICE float at(float z_cm) const {
    return constant + z_cm * (linear + z_cm * quadratic);
  }
};

/// A ray as a solid of revolution sees it: its motion along the axis, and the products of its place and its
/// direction across the axis.
struct AxialRay {
  float z_cm, z_per_cm;
  float place_place, place_direction, direction_direction;

  HOST_DEVICE AxialRay(Vec3 axis, Vec3 place_cm, Vec3 direction)
      : z_cm(dot(place_cm, axis)), z_per_cm(dot(direction, axis)) {
    const Vec3 across_cm = place_cm - z_cm * axis;
    const Vec3 sideways = direction - z_per_cm * axis;
    place_place = dot(across_cm, across_cm);
    place_direction = dot(across_cm, sideways);
    direction_direction = dot(sideways, sideways);
  }
};

/// Distances along a ray, which may be behind its start.
struct PartChord {
  float enter_cm, leave_cm;
};

struct alignas(16) CapsulePart {
  float middle_cm, half_length_cm;
  Outline outline;    ///< About the middle.
  uint32_t material;  ///< An index among the sources' materials.
  float density_g_cm3;

  /// A ray that misses enters and leaves far behind its start.
  [[nodiscard]] HOST_DEVICE PartChord chord(const AxialRay& ray) const {
    const float z_cm = ray.z_cm - middle_cm;
    // The ray is within the outline where a t^2 + 2 b t + c is negative.
    float a = ray.direction_direction - outline.quadratic * ray.z_per_cm * ray.z_per_cm;
    if (fabsf(a) < 1e-12f) a = 1e-12f;
    const float b = ray.place_direction - ray.z_per_cm * (0.5f * outline.linear + outline.quadratic * z_cm);
    const float c = ray.place_place - outline.at(z_cm);
    const float discriminant = b * b - a * c;
    if (a > 0 && discriminant <= 0) return {-kFar, -kFar};
    const float q = -b - copysignf(sqrtf(greater(discriminant, 1e-30f)), b);
    PartChord within{lesser(q / a, c / q), greater(q / a, c / q)};
    // A ray that is steeper than a cone's side never leaves it at the wide end.
    if (a < 0)
      within = ray.z_per_cm * outline.linear > 0 ? PartChord{within.leave_cm, kFar}
                                                 : PartChord{-kFar, within.enter_cm};
    const float cm_per_z = 1 / (ray.z_per_cm + 1e-20f);
    const float to_low_cm = (-half_length_cm - z_cm) * cm_per_z;
    const float to_high_cm = (half_length_cm - z_cm) * cm_per_z;
    within = {greater(within.enter_cm, lesser(to_low_cm, to_high_cm)),
              lesser(within.leave_cm, greater(to_low_cm, to_high_cm))};
    return within.enter_cm < within.leave_cm ? within : PartChord{-kFar, -kFar};
  }
};

/// An ActiveRing. A number between its two shares, which run from 0 to 1 over a model, picks it.
struct CoreRing {
  float share_before, share_after;
  float low_cm, length_cm;
  Outline inner, outer;
};

/// A sealed source in one position.
struct alignas(16) Capsule {
  Vec3 origin;     ///< In voxels.
  float reach_cm;  ///< No part is farther from the origin.
  Vec3 axis;
  float radius_cm;
  uint32_t first_part, part_count;  ///< No parts, if the entry is of another kind of source.
  uint32_t first_ring, ring_count;
};

template <class F>
struct CapsuleHitOf {
  F distance_cm = kFar;
  Like<F, uint32_t> capsule = 0;
};
using CapsuleHit = CapsuleHitOf<float>;

/// Borrowed from a CapsuleTables.
struct CapsulesView {
  const Capsule* placed = nullptr;  ///< One for each entry of the sources; null if none is sealed.
  const CapsulePart* parts = nullptr;
  const CoreRing* rings = nullptr;

  // A coarse grid over the capsules that are there together, whose cells list those that reach into them.
  const uint32_t* cell_starts = nullptr;  ///< [cell + 1], into `listed`. Null if there are no such capsules.
  const uint32_t* listed = nullptr;
  Vec3 corner{};  ///< In voxels.
  Vec3 cells_per_voxel{};
  Cell shape{};

  [[nodiscard]] HOST_DEVICE bool is_sealed(uint32_t entry) const {
    return placed != nullptr && placed[entry].part_count != 0;
  }

  /// Calls `visit(part, from_cm, to_cm)` for each piece of a ray that lies in a part, until it returns false.
  /// Returns where the last of those pieces ends, or 0. Gaps between parts are empty.
  template <class Visit>
  [[nodiscard]] HOST_DEVICE float trace(const Capsule& capsule, Vec3 place_cm, Vec3 direction,
                                        Visit visit) const {
    const AxialRay ray(capsule.axis, place_cm, direction);
    const CapsulePart* own = parts + capsule.first_part;
    array<PartChord, kMaxSealedParts> chords;
    for (uint32_t i = 0; i < capsule.part_count; ++i) chords[i] = read_only(own + i).chord(ray);
    for (float from_cm = 0;;) {
      float to_cm = kFar;
      uint32_t top = capsule.part_count;
      for (; top > 0; --top) {
        const PartChord chord = chords[top - 1];
        if (chord.leave_cm <= from_cm) continue;
        to_cm = lesser(to_cm, chord.enter_cm > from_cm ? chord.enter_cm : chord.leave_cm);
        if (chord.enter_cm <= from_cm) break;
      }
      if (to_cm == kFar) return from_cm;
      if (top > 0 && !visit(read_only(own + (top - 1)), from_cm, to_cm)) return to_cm;
      from_cm = to_cm;
    }
  }

  /// Finds the first capsule that a ray from `position`, in voxels, enters short of `limit_cm`.
  [[nodiscard]] HOST_DEVICE CapsuleHit first_hit(const VoxelsView& voxels, Vec3 position, Vec3 direction,
                                                 float limit_cm) const {
    const Vec3 start = (position - corner) * cells_per_voxel;
    const Vec3 velocity = direction * voxels.voxels_per_cm * cells_per_voxel;
    const Box bounds{{}, shape.box().low};
    Vec3 entry = start;
    if (!enter_box(bounds, entry, velocity)) return {};
    const float skipped_cm = dot(entry - start, velocity) / dot(velocity, velocity);
    CapsuleHit hit{limit_cm};
    VoxelWalk<float> walk(cell_at(entry), entry - cell_at(entry).box().low, velocity);
    for (float at_cm = skipped_cm; at_cm < hit.distance_cm && bounds.holds(walk.cell().box().low);) {
      const uint32_t* cell = cell_starts + VoxelOrder{shape.x, shape.x * shape.y}.index(walk.cell());
      for (uint32_t i = read_only(cell), end = read_only(cell + 1); i < end; ++i) {
        const uint32_t number = read_only(listed + i);
        const Capsule& capsule = placed[number];
        const float to_cm = to_enter_cm(capsule, (position - capsule.origin) * voxels.voxel_cm, direction);
        if (to_cm < hit.distance_cm) hit = {to_cm, number};
      }
      at_cm = skipped_cm + walk.exit_cm();
      walk.cross(true);
    }
    return hit.distance_cm < limit_cm ? hit : CapsuleHit{};
  }

 private:
  [[nodiscard]] HOST_DEVICE float to_enter_cm(const Capsule& capsule, Vec3 place_cm, Vec3 direction) const {
    // From where the ray is nearest, a far start costs no precision.
    const float to_nearest_cm = -dot(place_cm, direction);
    const Vec3 nearest_cm = place_cm + to_nearest_cm * direction;
    if (dot(nearest_cm, nearest_cm) > capsule.reach_cm * capsule.reach_cm) return kFar;
    const AxialRay ray(capsule.axis, nearest_cm, direction);
    if (ray.place_direction * ray.place_direction <
        ray.direction_direction * (ray.place_place - capsule.radius_cm * capsule.radius_cm))
      return kFar;
    float first_cm = kFar;
    for (uint32_t i = 0; i < capsule.part_count; ++i) {
      const float enter_cm = to_nearest_cm + read_only(parts + (capsule.first_part + i)).chord(ray).enter_cm;
      if (enter_cm > 0) first_cm = lesser(first_cm, enter_cm);
    }
    return first_cm;
  }
};

}  // namespace voxdose

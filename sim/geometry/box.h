#pragma once

// Positions are in voxels from the grid's corner, so every face lies at an integer and a point's voxel is its
// floor. A crossing sets the coordinate to the first float beyond the face: there are no tolerances.

#include "sim/core/vector.h"

namespace voxdose {

inline constexpr float kFar = 1e30f;

/// The largest float below a whole number (a tiny negative one below zero).
template <Real F>
HOST_DEVICE F just_below(F whole) {
  return whole * 0.99999994f - 1e-30f;
}

/// Whole voxels from `low` up to, but not including, `high`.
template <class F>
struct BoxOf {
  Vec3Of<F> low, high;

  template <class G = F>
  [[nodiscard]] HOST_DEVICE MaskOf<G> holds(Vec3Of<G> p) const {
    return least(p - low) >= 0 && least(high - p) > 0;
  }

  template <class G = F>
  [[nodiscard]] HOST_DEVICE Vec3Of<G> nearest_inside(Vec3Of<G> p) const {
    return {clamped(p.x, low.x, just_below(high.x)), clamped(p.y, low.y, just_below(high.y)),
            clamped(p.z, low.z, just_below(high.z))};
  }
};
using Box = BoxOf<float>;

/// A straight path from a point inside a box.
template <class F>
class PathInBoxOf {
 public:
  /// `velocity` is in voxels per cm of path.
  HOST_DEVICE PathInBoxOf(const BoxOf<F>& box, Vec3Of<F> start, Vec3Of<F> velocity)
      : box_(box),
        start_(start),
        velocity_(velocity),
        to_faces_{to_face(box.low.x, box.high.x, start.x, velocity.x),
                  to_face(box.low.y, box.high.y, start.y, velocity.y),
                  to_face(box.low.z, box.high.z, start.z, velocity.z)},
        length_cm_(least(to_faces_)) {}

  [[nodiscard]] HOST_DEVICE F length_cm() const { return length_cm_; }

  /// A point short of the exit. Rounding cannot put it outside the box.
  [[nodiscard]] HOST_DEVICE Vec3Of<F> at(F distance_cm) const {
    return box_.nearest_inside(start_ + distance_cm * velocity_);
  }

  /// Where a step ends: `at(distance_cm)`, or the first point outside if the step takes the whole length.
  [[nodiscard]] HOST_DEVICE Vec3Of<F> end(F distance_cm) const {
    return {along(box_.low.x, box_.high.x, start_.x, velocity_.x, distance_cm, to_faces_.x),
            along(box_.low.y, box_.high.y, start_.y, velocity_.y, distance_cm, to_faces_.y),
            along(box_.low.z, box_.high.z, start_.z, velocity_.z, distance_cm, to_faces_.z)};
  }

 private:
  /// The tiny term gives a zero velocity a direction, and a face out of reach.
  HOST_DEVICE static F to_face(F low, F high, F start, F velocity) {
    const F per_velocity = 1 / (velocity + 1e-30f);
    return greater((low - start) * per_velocity, (high - start) * per_velocity);
  }

  HOST_DEVICE static F along(F low, F high, F start, F velocity, F distance, F to_face) {
    const F inside = clamped(start + distance * velocity, low, just_below(high));
    return choose(distance < to_face, inside, choose(velocity < 0, just_below(low), high));
  }

  BoxOf<F> box_;
  Vec3Of<F> start_, velocity_, to_faces_;
  F length_cm_;
};
using PathInBox = PathInBoxOf<float>;

/// Moves a point along its ray to the first place inside the box. False if there is none.
template <class F>
HOST_DEVICE MaskOf<F> enter_box(const Box& box, Vec3Of<F>& position, Vec3Of<F> velocity) {
  F leave = kFar;
  const auto to_entry = [&](float low, float high, F start, F speed) {
    const MaskOf<F> is_parallel = fabsf(speed) < 1e-20f;
    const F per_speed = 1 / speed;
    const F first = (low - start) * per_speed;
    const F second = (high - start) * per_speed;
    leave = choose(is_parallel, choose(start < low || start > high, -1, leave),
                   lesser(leave, greater(first, second)));
    return choose(is_parallel, -kFar, lesser(first, second));
  };
  const Vec3Of<F> entries{to_entry(box.low.x, box.high.x, position.x, velocity.x),
                          to_entry(box.low.y, box.high.y, position.y, velocity.y),
                          to_entry(box.low.z, box.high.z, position.z, velocity.z)};
  const F enter = greater(0, greatest(entries));
  const MaskOf<F> enters = enter < leave;
  if (!any_lane(enters)) return false;
  // The point lands on the face itself: rounding over a long way would put it below the surface.
  const auto along = [&](F start, F speed, F entry) {
    return choose(entry == enter, -copysignf(kFar, speed), start + enter * speed);
  };
  const Vec3Of<F> on_face{along(position.x, velocity.x, entries.x), along(position.y, velocity.y, entries.y),
                          along(position.z, velocity.z, entries.z)};
  position = choose(enters, box.nearest_inside(on_face), position);
  return enters;
}

}  // namespace voxdose

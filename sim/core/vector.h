#pragma once

#include "hashing/portability.h"

namespace voxdose {

struct Vec3 {
  float x, y, z;
};

HOST_DEVICE Vec3 operator+(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
HOST_DEVICE Vec3 operator-(Vec3 a, Vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
HOST_DEVICE Vec3 operator-(Vec3 a) { return {-a.x, -a.y, -a.z}; }
HOST_DEVICE Vec3 operator*(float scale, Vec3 a) { return {scale * a.x, scale * a.y, scale * a.z}; }
/// Multiplies component by component.
HOST_DEVICE Vec3 operator*(Vec3 a, Vec3 b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
HOST_DEVICE float dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
HOST_DEVICE float least(Vec3 a) { return lesser(a.x, lesser(a.y, a.z)); }
HOST_DEVICE float greatest(Vec3 a) { return greater(a.x, greater(a.y, a.z)); }
HOST_DEVICE Vec3 normalized(Vec3 a) { return inverse_sqrt(dot(a, a)) * a; }

/// The sine of a polar angle. Angles are passed as 1 - cos, which keeps small ones exact in float.
HOST_DEVICE float sine_of(float one_minus_cos) {
  return sqrtf(greater(0, one_minus_cos * (2 - one_minus_cos)));
}

/// Turns a unit vector by a polar angle, at an azimuth given as a fraction of a turn.
/// The frame about it is that of Duff et al. (JCGT 6, 2017), which has no special direction.
HOST_DEVICE Vec3 deflected(Vec3 d, float one_minus_cos, float turn) {
  const CosSin azimuth = unit_circle(turn);
  const float sine = sine_of(one_minus_cos);
  const float p = sine * azimuth.cos;
  const float q = sine * azimuth.sin;
  const float sign = copysignf(1, d.z);
  const float across = p * d.x + q * d.y;
  const float along = 1 - one_minus_cos - across / (1 + fabsf(d.z));
  const Vec3 turned{p + along * d.x, q + along * d.y, (1 - one_minus_cos) * d.z - sign * across};
  return (1.5f - 0.5f * dot(turned, turned)) * turned;  // One Newton step stops the length from drifting.
}

HOST_DEVICE float opposite_turn(float turn) { return turn < 0.5f ? turn + 0.5f : turn - 0.5f; }

HOST_DEVICE Vec3 isotropic_direction(float first_uniform, float second_uniform) {
  const CosSin azimuth = unit_circle(second_uniform);
  const float sine = sine_of(2 * first_uniform);
  return {sine * azimuth.cos, sine * azimuth.sin, 1 - 2 * first_uniform};
}

}  // namespace voxdose

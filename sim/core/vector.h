#pragma once

#include "sim/core/lanes.h"

namespace voxdose {

template <class F>
struct Vec3Of {
  F x, y, z;

  template <class Lanes>
  [[nodiscard]] HOST_DEVICE Vec3Of<Lanes> in_lanes() const {
    return {x, y, z};
  }
};
using Vec3 = Vec3Of<float>;

/// The vector that arithmetic on these two types gives.
template <class A, class B>
using MixedVec3 = Vec3Of<decltype(A{} * B{})>;

template <class A, class B>
HOST_DEVICE MixedVec3<A, B> operator+(Vec3Of<A> a, Vec3Of<B> b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z};
}
template <class A, class B>
HOST_DEVICE MixedVec3<A, B> operator-(Vec3Of<A> a, Vec3Of<B> b) {
  return {a.x - b.x, a.y - b.y, a.z - b.z};
}
/// Multiplies component by component.
template <class A, class B>
HOST_DEVICE MixedVec3<A, B> operator*(Vec3Of<A> a, Vec3Of<B> b) {
  return {a.x * b.x, a.y * b.y, a.z * b.z};
}
template <class F>
HOST_DEVICE Vec3Of<F> operator*(Like<F, float> scale, Vec3Of<F> a) {
  return {scale * a.x, scale * a.y, scale * a.z};
}
HOST_DEVICE Vec3 operator-(Vec3 a) { return {-a.x, -a.y, -a.z}; }

template <class F = float>
HOST_DEVICE F dot(Vec3Of<F> a, Vec3Of<F> b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}
template <class F = float>
HOST_DEVICE Vec3Of<F> cross(Vec3Of<F> a, Vec3Of<F> b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
template <class F = float>
HOST_DEVICE F least(Vec3Of<F> a) {
  return lesser(a.x, lesser(a.y, a.z));
}
template <class F = float>
HOST_DEVICE F greatest(Vec3Of<F> a) {
  return greater(a.x, greater(a.y, a.z));
}
template <class F = float>
HOST_DEVICE Vec3Of<F> normalized(Vec3Of<F> a) {
  return inverse_sqrt(dot(a, a)) * a;
}

/// The sine of a polar angle. Angles are passed as 1 - cos, which keeps small ones exact in float.
template <class F>
HOST_DEVICE F sine_of(F one_minus_cos) {
  return sqrtf(greater(0, one_minus_cos * (2 - one_minus_cos)));
}

/// Turns a unit vector by a polar angle, at an azimuth given as a fraction of a turn.
/// The frame about it is that of Duff et al. (JCGT 6, 2017), which has no special direction.
template <class F = float, class Turn>
HOST_DEVICE Vec3Of<F> deflected(Vec3Of<F> d, Like<F, float> one_minus_cos, Turn turn) {
  const auto azimuth = unit_circle(turn);
  const F sine = sine_of(one_minus_cos);
  const F p = sine * azimuth.cos;
  const F q = sine * azimuth.sin;
  const F sign = copysignf(1, d.z);
  const F across = p * d.x + q * d.y;
  const F along = 1 - one_minus_cos - across / (1 + fabsf(d.z));
  const Vec3Of<F> turned{p + along * d.x, q + along * d.y, (1 - one_minus_cos) * d.z - sign * across};
  return (1.5f - 0.5f * dot(turned, turned)) * turned;  // One Newton step stops the length from drifting.
}

template <Real F>
HOST_DEVICE F opposite_turn(F turn) {
  return choose(turn < 0.5f, turn + 0.5f, turn - 0.5f);
}

template <Real F>
HOST_DEVICE Vec3Of<F> isotropic_direction(F first_uniform, F second_uniform) {
  const CosSinOf<F> azimuth = unit_circle(second_uniform);
  const F sine = sine_of(2 * first_uniform);
  return {sine * azimuth.cos, sine * azimuth.sin, 1 - 2 * first_uniform};
}

}  // namespace voxdose

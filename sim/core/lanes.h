#pragma once

// Arithmetic for code that serves one particle or several at once. Such code is a template of its float type
// `F`: `float` for one particle, as in a lane of a GPU, or the vector of sim/backend/cpu/vector_lanes.h. A
// comparison gives a mask, which is a bool for one particle. In place of a branch, the code asks `any_lane`
// whether it must compute something, and then `choose` gives each lane its own value.

#include <cmath>
#include <type_traits>

#include "hashing/portability.h"

namespace voxdose {

template <class Value, class T>
struct SameLanes {
  using Type = T;
};

/// A `T` for each lane of `Value`.
template <class Value, class T>
using Like = typename SameLanes<Value, T>::Type;

/// Keeps a function of floats from being called as one of integers or doubles.
template <class F>
concept Real = std::is_same_v<F, float> || std::is_class_v<F>;

template <class Value>
using MaskOf = decltype(Value{} < Value{});

/// Converts a number, as `static_cast` does.
template <class To, class From>
  requires std::is_scalar_v<From>
HOST_DEVICE To as(From value) {
  return static_cast<To>(value);
}

HOST_DEVICE bool any_lane(bool mask) { return mask; }
HOST_DEVICE bool every_lane(bool mask) { return mask; }

template <class T>
HOST_DEVICE T choose(bool mask, const T& a, const T& b) {
  return mask ? a : b;
}

template <class T>
HOST_DEVICE T read_only(const T* table, uint32_t index) {
  return read_only(table + index);
}

/// Maps a record to another with a function that is written for one particle.
template <template <class> class Record, class Map>
HOST_DEVICE auto lane_by_lane(const Record<float>& record, Map map) {
  return map(record);
}

template <class Word>
struct WideProduct {
  Word low, high;
};

HOST_DEVICE WideProduct<uint32_t> wide_product(uint32_t a, uint32_t b) {
  const uint64_t product = uint64_t{a} * b;
  return {static_cast<uint32_t>(product), static_cast<uint32_t>(product >> 32)};
}

HOST_DEVICE uint32_t bits_of(float value) {
  uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

HOST_DEVICE float float_from_bits(uint32_t bits) {
  float value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/// The smaller of two numbers, in one instruction on either processor. Neither may be NaN.
HOST_DEVICE float lesser(float a, float b) {
#ifdef __CUDA_ARCH__
  return fminf(a, b);
#else
  return a < b ? a : b;
#endif
}

/// The larger of two numbers, in one instruction on either processor. Neither may be NaN.
HOST_DEVICE float greater(float a, float b) {
#ifdef __CUDA_ARCH__
  return fmaxf(a, b);
#else
  return a > b ? a : b;
#endif
}

/// For floats it takes no branch, since a CPU could seldom predict one.
HOST_DEVICE float choose(bool mask, float a, float b) {
#ifdef __CUDA_ARCH__
  return mask ? a : b;
#else
  const uint32_t bits = 0 - static_cast<uint32_t>(mask);
  return float_from_bits((bits_of(a) & bits) | (bits_of(b) & ~bits));
#endif
}

template <Real F>
HOST_DEVICE F clamped(F value, Like<F, float> low, Like<F, float> high) {
  return lesser(greater(value, low), high);
}

template <Real F>
HOST_DEVICE F inverse_sqrt(F value) {
#ifdef __CUDA_ARCH__
  return rsqrtf(value);
#else
  return 1 / sqrtf(value);
#endif
}

/// The logarithm of a positive, normal float, good to about 3e-7.
template <Real F>
HOST_DEVICE F natural_log(F value) {
#ifdef __CUDA_ARCH__
  return __logf(value);
#else
  // The series of 2 atanh((m - 1) / (m + 1)), with the mantissa m scaled into [1/sqrt 2, sqrt 2).
  const auto shifted = bits_of(value) - 0x3F3504F3;
  const F mantissa = float_from_bits((shifted & 0x7FFFFF) + 0x3F3504F3);
  const F s = (mantissa - 1) / (mantissa + 1);
  const F s2 = s * s;
  return as<float>(as<int>(shifted) >> 23) * 0.69314718f +
         s * ((2 + s2 * (2.f / 3)) + s2 * s2 * (2.f / 5 + s2 * (2.f / 7)));
#endif
}

template <class F>
struct CosSinOf {
  F cos, sin;
};
using CosSin = CosSinOf<float>;

/// The cosine and sine of an angle that is uniform on the circle if `turn` is uniform on [0, 1].
template <Real F>
HOST_DEVICE CosSinOf<F> unit_circle(F turn) {
  const F half_angle = 3.14159265f * (turn - 0.5f);
#ifdef __CUDA_ARCH__
  return {__cosf(2 * half_angle), __sinf(2 * half_angle)};
#else
  // Taylor series on [-pi/2, pi/2], good to 1e-7 and without the library's branches.
  const F x2 = half_angle * half_angle;
  const F x4 = x2 * x2;
  const F sine = half_angle * ((1 - x2 * (1.f / 6)) + x4 * ((1.f / 120 - x2 * (1.f / 5040)) +
                                                            x4 * (1.f / 362880 - x2 * (1.f / 39916800))));
  const F cosine = (1 - x2 * 0.5f) + x4 * ((1.f / 24 - x2 * (1.f / 720)) +
                                           x4 * (1.f / 40320 - x2 * (1.f / 3628800) + x4 / 479001600));
  return {1 - 2 * sine * sine, 2 * sine * cosine};
#endif
}

}  // namespace voxdose

#pragma once

// The only place where code shared by the CPU and the GPU tells them apart.

#include <cmath>
#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#include <cuda/std/array>
#define HOST_DEVICE __host__ __device__ __forceinline__
#else
#include <array>
#define HOST_DEVICE inline
#endif

#ifdef __CUDA_ARCH__
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")
#elif defined(__CUDACC__)
#define UNROLL
#define NO_UNROLL
#else
#define UNROLL _Pragma("GCC unroll 16")
#define NO_UNROLL _Pragma("GCC unroll 1")
#endif

namespace voxdose {

#ifdef __CUDACC__
using cuda::std::array;
#else
using std::array;
#endif

using std::int32_t;
using std::uint16_t;
using std::uint32_t;
using std::uint64_t;
using std::uint8_t;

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

/// `condition ? a : b` with no branch, for a condition that a CPU cannot predict.
HOST_DEVICE float choose(bool condition, float a, float b) {
#ifdef __CUDA_ARCH__
  return condition ? a : b;
#else
  const uint32_t mask = 0 - static_cast<uint32_t>(condition);
  return float_from_bits((bits_of(a) & mask) | (bits_of(b) & ~mask));
#endif
}

HOST_DEVICE float clamped(float value, float low, float high) { return lesser(greater(value, low), high); }

HOST_DEVICE float inverse_sqrt(float value) {
#ifdef __CUDA_ARCH__
  return rsqrtf(value);
#else
  return 1 / sqrtf(value);
#endif
}

/// The logarithm of a positive, normal float, good to about 3e-7.
HOST_DEVICE float natural_log(float value) {
#ifdef __CUDA_ARCH__
  return __logf(value);
#else
  // The series of 2 atanh((m - 1) / (m + 1)), with the mantissa m scaled into [1/sqrt 2, sqrt 2).
  const uint32_t shifted = bits_of(value) - 0x3F3504F3;
  const float mantissa = float_from_bits((shifted & 0x7FFFFF) + 0x3F3504F3);
  const float s = (mantissa - 1) / (mantissa + 1);
  const float s2 = s * s;
  return static_cast<float>(static_cast<int32_t>(shifted) >> 23) * 0.69314718f +
         s * ((2 + s2 * (2.f / 3)) + s2 * s2 * (2.f / 5 + s2 * (2.f / 7)));
#endif
}

/// The place of the lowest bit that is set. There must be one.
HOST_DEVICE uint32_t lowest_bit(uint32_t bits) {
#ifdef __CUDA_ARCH__
  return __ffs(static_cast<int>(bits)) - 1;
#else
  return static_cast<uint32_t>(__builtin_ctz(bits));
#endif
}

/// The upper half of the 128-bit product.
HOST_DEVICE uint64_t multiply_high(uint64_t a, uint64_t b) {
#ifdef __CUDA_ARCH__
  return __umul64hi(a, b);
#else
  return static_cast<uint64_t>(static_cast<__uint128_t>(a) * b >> 64);
#endif
}

/// Reads an entry of a table that nothing writes during a launch.
template <class T>
HOST_DEVICE T read_only(const T* entry) {
#ifdef __CUDA_ARCH__
  __builtin_assume(__isGlobal(entry));
#endif
  return *entry;
}

/// Copies to or from memory that is read once, in 16-byte words that leave a GPU's L1 cache to the tables.
template <class T>
HOST_DEVICE void store_uncached(T* place, const T& value) {
#ifdef __CUDA_ARCH__
  array<uint4, sizeof(T) / sizeof(uint4)> words;
  memcpy(&words, &value, sizeof value);
  UNROLL
  for (std::size_t i = 0; i < words.size(); ++i) __stcg(reinterpret_cast<uint4*>(place) + i, words[i]);
#else
  *place = value;
#endif
}

template <class T>
HOST_DEVICE T load_uncached(const T* place) {
#ifdef __CUDA_ARCH__
  array<uint4, sizeof(T) / sizeof(uint4)> words;
  UNROLL
  for (std::size_t i = 0; i < words.size(); ++i) words[i] = __ldcg(reinterpret_cast<const uint4*>(place) + i);
  T value;
  memcpy(&value, &words, sizeof value);
  return value;
#else
  return *place;
#endif
}

/// Swaps two values a word at a time, which takes few registers.
template <class T>
HOST_DEVICE void swap_uncached(T* first, T* second) {
#ifdef __CUDA_ARCH__
  NO_UNROLL
  for (std::size_t i = 0; i < sizeof(T) / sizeof(uint32_t); ++i) {
    const uint32_t word = __ldcg(reinterpret_cast<uint32_t*>(first) + i);
    __stcg(reinterpret_cast<uint32_t*>(first) + i, __ldcg(reinterpret_cast<uint32_t*>(second) + i));
    __stcg(reinterpret_cast<uint32_t*>(second) + i, word);
  }
#else
  const T held = *first;
  *first = *second;
  *second = held;
#endif
}

/// Adds to a word that other threads add to, and returns what it held.
HOST_DEVICE uint64_t atomic_add(uint64_t* word, uint64_t amount) {  // NOLINT(readability-non-const-parameter)
#ifdef __CUDA_ARCH__
  return atomicAdd(reinterpret_cast<unsigned long long*>(word), amount);
#else
  return __atomic_fetch_add(word, amount, __ATOMIC_RELAXED);
#endif
}

HOST_DEVICE uint32_t atomic_add(uint32_t* word, uint32_t amount) {  // NOLINT(readability-non-const-parameter)
#ifdef __CUDA_ARCH__
  return atomicAdd(word, amount);
#else
  return __atomic_fetch_add(word, amount, __ATOMIC_RELAXED);
#endif
}

/// Writes `value` to a word that other threads may write, if it holds zero. Returns what it held.
HOST_DEVICE uint32_t atomic_fill_if_zero(uint32_t* word,  // NOLINT(readability-non-const-parameter)

                                         uint32_t value) {
#ifdef __CUDA_ARCH__
  return atomicCAS(word, 0, value);
#else
  uint32_t held = 0;
  __atomic_compare_exchange_n(word, &held, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return held;
#endif
}

HOST_DEVICE uint64_t atomic_fill_if_zero(uint64_t* word,  // NOLINT(readability-non-const-parameter)
                                         uint64_t value) {
#ifdef __CUDA_ARCH__
  return atomicCAS(reinterpret_cast<unsigned long long*>(word), 0, value);
#else
  uint64_t held = 0;
  __atomic_compare_exchange_n(word, &held, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return held;
#endif
}

/// Raises a word that other threads raise to at least `value`. It costs only a read if it is there already.
HOST_DEVICE void atomic_raise(uint64_t* word, uint64_t value) {  // NOLINT(readability-non-const-parameter)
#ifdef __CUDA_ARCH__
  // A stale copy in the L1 cache is never too high.
  if (*word < value) atomicMax(reinterpret_cast<unsigned long long*>(word), value);
#else
  uint64_t held = __atomic_load_n(word, __ATOMIC_RELAXED);
  while (held < value &&
         !__atomic_compare_exchange_n(word, &held, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
#endif
}

struct CosSin {
  float cos, sin;
};

/// The cosine and sine of an angle that is uniform on the circle if `turn` is uniform on [0, 1].
HOST_DEVICE CosSin unit_circle(float turn) {
  const float half_angle = 3.14159265f * (turn - 0.5f);
#ifdef __CUDA_ARCH__
  return {__cosf(2 * half_angle), __sinf(2 * half_angle)};
#else
  // Taylor series on [-pi/2, pi/2], good to 1e-7 and without the library's branches.
  const float x2 = half_angle * half_angle;
  const float x4 = x2 * x2;
  const float sine = half_angle * ((1 - x2 * (1.f / 6)) + x4 * ((1.f / 120 - x2 * (1.f / 5040)) +
                                                                x4 * (1.f / 362880 - x2 * (1.f / 39916800))));
  const float cosine = (1 - x2 * 0.5f) + x4 * ((1.f / 24 - x2 * (1.f / 720)) +
                                               x4 * (1.f / 40320 - x2 * (1.f / 3628800) + x4 / 479001600));
  return {1 - 2 * sine * sine, 2 * sine * cosine};
#endif
}

}  // namespace voxdose

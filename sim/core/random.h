#pragma once

#include "hashing/portability.h"

namespace voxdose {

struct RandomWords {
  uint32_t a, b, c, d;
};

/// Four independent numbers, each uniform on the open interval (0, 1).
struct Uniforms {
  float a, b, c, d;
};

/// The Philox4x32 block function of Salmon, Moraes, Dror and Shaw (SC11).
template <int kRounds>
HOST_DEVICE RandomWords philox(RandomWords counter, uint64_t key) {
  auto key_low = static_cast<uint32_t>(key);
  auto key_high = static_cast<uint32_t>(key >> 32);
  UNROLL
  for (int round = 0; round < kRounds; ++round) {
    const uint64_t first = uint64_t{0xD2511F53} * counter.a;
    const uint64_t second = uint64_t{0xCD9E8D57} * counter.c;
    counter = {static_cast<uint32_t>(second >> 32) ^ counter.b ^ key_low, static_cast<uint32_t>(second),
               static_cast<uint32_t>(first >> 32) ^ counter.d ^ key_high, static_cast<uint32_t>(first)};
    key_low += 0x9E3779B9;
    key_high += 0xBB67AE85;
  }
  return counter;
}

/// A number in (0, 1) from the upper 23 bits of a word. The lower 9 stay free for another use.
HOST_DEVICE float uniform_from(uint32_t word) {
  return float_from_bits(0x3F800000 | word >> 9) - 0.99999994f;
}

/// An exponential variate of mean 1. It resolves 2^-32 at both ends, so neither a micrometre of air nor
/// twenty mean free paths of lead is out of its reach.
HOST_DEVICE float exponential_from(uint32_t word) {
  const float u = (static_cast<float>(word) + 0.5f) * 0x1p-32f;
  const float rest = (static_cast<float>(~word) + 0.5f) * 0x1p-32f;
  return u < 0x1p-6f ? u * (1 + u * (0.5f + u * (1.f / 3))) : -natural_log(rest);
}

/// One particle's stream of random numbers: a pure function of the seed, the history and the particle's
/// line of descent. Seven Philox rounds are the fewest that pass BigCrush in its authors' tests.
struct Rng {
  uint64_t seed = 0;
  uint64_t history = 0;
  uint64_t position = 0;  ///< 0 starts the primary's stream.

  HOST_DEVICE RandomWords words() {
    const RandomWords counter{static_cast<uint32_t>(position), static_cast<uint32_t>(position >> 32),
                              static_cast<uint32_t>(history), static_cast<uint32_t>(history >> 32)};
    ++position;
    return philox<7>(counter, seed);
  }

  HOST_DEVICE Uniforms uniforms() {
    const RandomWords w = words();
    return {uniform_from(w.a), uniform_from(w.b), uniform_from(w.c), uniform_from(w.d)};
  }

  /// The start of a new secondary's stream, scattered over 2^64 positions by the SplitMix64 finaliser.
  HOST_DEVICE uint64_t spawn() {
    uint64_t z = ++position * 0x9E3779B97F4A7C15;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    return z ^ z >> 27;
  }
};

}  // namespace voxdose

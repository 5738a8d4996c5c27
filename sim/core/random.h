#pragma once

#include "sim/core/lanes.h"

namespace voxdose {

template <class Word>
struct RandomWordsOf {
  Word a, b, c, d;
};
using RandomWords = RandomWordsOf<uint32_t>;

/// Four independent numbers, each uniform on the open interval (0, 1).
template <class F>
struct UniformsOf {
  F a, b, c, d;
};
using Uniforms = UniformsOf<float>;

/// The Philox4x32 block function of Salmon, Moraes, Dror and Shaw (SC11).
template <int kRounds, class Word = uint32_t>
HOST_DEVICE RandomWordsOf<Word> philox(RandomWordsOf<Word> counter, uint64_t key) {
  auto key_low = static_cast<uint32_t>(key);
  auto key_high = static_cast<uint32_t>(key >> 32);
  UNROLL
  for (int round = 0; round < kRounds; ++round) {
    const WideProduct<Word> first = wide_product(counter.a, 0xD2511F53);
    const WideProduct<Word> second = wide_product(counter.c, 0xCD9E8D57);
    counter = {second.high ^ counter.b ^ key_low, second.low, first.high ^ counter.d ^ key_high, first.low};
    key_low += 0x9E3779B9;
    key_high += 0xBB67AE85;
  }
  return counter;
}

/// Seven rounds are the fewest that pass BigCrush in its authors' tests.
inline constexpr int kPhiloxRounds = 7;

/// A number in (0, 1) from the upper 23 bits of a word. The lower 9 stay free for another use.
template <class Word>
HOST_DEVICE Like<Word, float> uniform_from(Word word) {
  return float_from_bits(0x3F800000 | word >> 9) - 0.99999994f;
}

template <class Word>
HOST_DEVICE UniformsOf<Like<Word, float>> uniforms_from(RandomWordsOf<Word> w) {
  return {uniform_from(w.a), uniform_from(w.b), uniform_from(w.c), uniform_from(w.d)};
}

/// An exponential variate of mean 1. It resolves 2^-32 at both ends, so neither a micrometre of air nor
/// twenty mean free paths of lead is out of its reach.
template <class Word>
HOST_DEVICE Like<Word, float> exponential_from(Word word) {
  const auto u = (as<float>(word) + 0.5f) * 0x1p-32f;
  const auto rest = (as<float>(~word) + 0.5f) * 0x1p-32f;
  return choose(u < 0x1p-6f, u * (1 + u * (0.5f + u * (1.f / 3))), -natural_log(rest));
}

/// A uniform word that is the same throughout a history, by MurmurHash3's finaliser.
template <class Word>
HOST_DEVICE Word hash_of_history(Word low, Word high, uint64_t seed) {
  Word word = low + high * 0x9E3779B1 + static_cast<uint32_t>(seed * 0x9E3779B97F4A7C15 >> 32);
  word = (word ^ word >> 16) * 0x85EBCA6B;
  word = (word ^ word >> 13) * 0xC2B2AE35;
  return word ^ word >> 16;
}

/// A history may be this many copies of one shower: see docs/methods/transport.md.
inline constexpr uint32_t kCopies = 32;

inline constexpr uint32_t kStreamLeap = 1 << 16;

/// One particle's stream of random numbers: a pure function of the seed, the history and the particle's
/// line of descent.
struct Rng {
  using Float = float;

  uint64_t seed = 0;
  uint64_t history = 0;
  uint64_t position = 0;  ///< 0 starts the primary's stream.
  uint32_t copy = 0;      ///< Which of the history's copies draws. All get the same numbers.

  /// The argument is for code that also serves vectors, of which only some lanes may need the words.
  HOST_DEVICE RandomWords words(bool /*is_needed*/ = true) {
    const RandomWords counter{static_cast<uint32_t>(position), static_cast<uint32_t>(position >> 32),
                              static_cast<uint32_t>(history), static_cast<uint32_t>(history >> 32)};
    ++position;
    return philox<kPhiloxRounds>(counter, seed);
  }

  HOST_DEVICE Uniforms uniforms() { return uniforms_from(words()); }

  [[nodiscard]] HOST_DEVICE uint32_t word_of_history() const {
    return hash_of_history(static_cast<uint32_t>(history), static_cast<uint32_t>(history >> 32), seed);
  }

  /// Goes on to the next multiple of kStreamLeap. Copies that have drawn different amounts are then together
  /// again.
  HOST_DEVICE void leap() { position = (position | (kStreamLeap - 1)) + 1; }

  /// The start of a new secondary's stream, scattered over 2^64 positions by the SplitMix64 finaliser.
  HOST_DEVICE uint64_t spawn() {
    uint64_t z = ++position * 0x9E3779B97F4A7C15;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    return z ^ z >> 27;
  }
};

}  // namespace voxdose

#pragma once

#include "sim/backend/cpu/vector_lanes.h"
#include "sim/core/random.h"

namespace voxdose::inline HWY_NAMESPACE {

/// An Rng without its seed, in words of 32 bits.
template <class F>
struct StreamOf {
  using Word = Like<F, uint32_t>;

  RandomWordsOf<Word> counter;  ///< The position, and then the history.
  Word copy;
};

inline Rng rng_of(const StreamOf<float>& stream, uint64_t seed) {
  const auto joined = [](uint32_t low, uint32_t high) { return uint64_t{high} << 32 | low; };
  return {seed, joined(stream.counter.c, stream.counter.d), joined(stream.counter.a, stream.counter.b),
          stream.copy};
}

inline StreamOf<float> stream_of(const Rng& rng) {
  return {{static_cast<uint32_t>(rng.position), static_cast<uint32_t>(rng.position >> 32),
           static_cast<uint32_t>(rng.history), static_cast<uint32_t>(rng.history >> 32)},
          rng.copy};
}

/// An Rng for each lane.
struct VectorRng : StreamOf<Floats> {
  using Float = Floats;

  uint64_t seed;

  /// Only the lanes that need the words use them up, so that none depends on what the others do.
  RandomWordsOf<Words> words(LaneMask is_needed = true) {
    const RandomWordsOf<Words> drawn = philox<kPhiloxRounds>(counter, seed);
    advance(is_needed);
    return drawn;
  }

  [[nodiscard]] Words word_of_history() const { return hash_of_history(counter.c, counter.d, seed); }

  void leap() {
    counter.a = counter.a | (kStreamLeap - 1);
    advance(true);
  }

  /// The streams of new secondaries, which no other copy has.
  StreamOf<Floats> spawn(LaneMask is_needed) {
    const RandomWordsOf<Words> start = words(is_needed);
    return {{start.a, start.b + (copy << 27), counter.c, counter.d}, copy};
  }

 private:
  void advance(LaneMask lanes) {
    counter.a = choose(lanes, counter.a + 1, counter.a);
    counter.b = choose(lanes && counter.a == 0, counter.b + 1, counter.b);
  }
};

}  // namespace voxdose::inline HWY_NAMESPACE

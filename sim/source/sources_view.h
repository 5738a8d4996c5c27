#pragma once

#include "sim/core/alias_table.h"
#include "sim/core/random.h"
#include "sim/physics/spectra/spectrum.h"
#include "sim/source/particle.h"

namespace voxdose {

enum class Emitter : uint8_t { kParallelRectangle, kParallelDisc, kPyramid, kCone, kIsotropic };

HOST_DEVICE bool is_parallel(Emitter emitter) {
  return emitter == Emitter::kParallelRectangle || emitter == Emitter::kParallelDisc;
}

template <class F>
struct alignas(2 * sizeof(F)) EnergyBinOf {
  F low_mev, width_mev;
};
using EnergyBin = EnergyBinOf<float>;

struct alignas(16) SourceParameters {
  Vec3 position;  ///< In voxels from the grid's corner.
  Vec3 direction, first_axis, second_axis;
  /// Parallel: the half widths in cm. Pyramid: the sine of the first half angle, the tangent of the second,
  /// and a quarter of the solid angle. Cone: 1 - cos of the half angle.
  Vec3 size;
  float sigma_mev;
  uint32_t first_bin, bin_count;
  Emitter emitter;
  Kind kind;
};

/// In a vector, all lanes have the same kind.
template <class F>
struct EmissionOf {
  Vec3Of<F> position;
  Vec3Of<F> direction;
  F energy_mev;
  Kind kind;
};
using Emission = EmissionOf<float>;

HOST_DEVICE Kind kind_of(ParticleType type) {
  if (type == ParticleType::kPhoton) return Kind::kPrimaryPhoton;
  return type == ParticleType::kElectron ? Kind::kElectron : Kind::kPositron;
}

/// The cosine and sine of any angle in turns.
HOST_DEVICE CosSin angle_of(float turns) {
  const float shifted = turns + 0.5f;  // unit_circle starts half a turn back.
  return unit_circle(shifted - floorf(shifted));
}

/// sin(x) / x for |x| <= pi/2, to 1e-7. The hardware's sine has no relative accuracy near zero.
template <Real F>
HOST_DEVICE F sinc(F x) {
  const F x2 = x * x;
  return 1 + x2 * (-1.f / 6 +
                   x2 * (1.f / 120 + x2 * (-1.f / 5040 + x2 * (1.f / 362880 - x2 * (1.f / 39916800)))));
}

/// A direction that is uniform in solid angle inside a rectangular pyramid about z, with no rejection.
/// Between the mid-plane and the azimuth a, the solid angle is 2 asin(sin a sin b), b the other half angle;
/// at that azimuth, the direction's y component is uniform (Urena, Fajardo and King, 2013).
/// `u` and `v` are uniform on (-1, 1).
template <Real F>
HOST_DEVICE Vec3Of<F> pyramid_direction(Vec3 size, F u, F v) {
  const F sine = clamped(size.x * u * sinc(u * size.z) / sinc(size.z), -1, 1);
  const F cosine = sqrtf(1 - sine * sine);
  const F rise = size.y * cosine;
  const F y = v * rise * inverse_sqrt(1 + rise * rise);
  const F across = sqrtf(greater(0, 1 - y * y));
  return {across * sine, y, across * cosine};
}

/// A standard normal variate, cut at `cut` on both sides.
template <class Stream, class F = typename Stream::Float>
HOST_DEVICE F cut_gaussian(float cut, Stream& rng) {
  F value = 0;
  MaskOf<F> tries = true;
  do {
    const auto words = rng.words(tries);
    value =
        choose(tries, sqrtf(2 * exponential_from(words.a)) * unit_circle(uniform_from(words.b)).cos, value);
    tries = fabsf(value) > cut;
  } while (any_lane(tries));
  return value;
}

/// Plain sources, whose histories are each one particle of weight 1. Borrowed from a SourceTables.
struct SourcesView {
  const SourceParameters* entries;
  const AliasColumn* source_choices;
  const AliasColumn* bin_choices;
  const EnergyBin* bins;
  uint32_t count;
  Vec3 voxels_per_cm;
  float spread_cut_sigmas;
  float min_energy_mev;
  /// The share of a source's width over which the copies of a history start. See SamplingPlan.
  float spread_of_copies = 0;

  /// Random words that place a copy's ray. The copies share all others, such as those of the energy.
  template <class Word, class Stream>
  [[nodiscard]] HOST_DEVICE RandomWordsOf<Word> placing(RandomWordsOf<Word> shared, const Stream& rng) const {
    // Adding a constant leaves a word uniform and independent of the others. These spread the copies as a
    // lattice.
    const auto shift = [&](uint32_t stride) {
      return as<uint32_t>(spread_of_copies * (0x1p31f / kCopies) *
                          as<float>(rng.copy * stride & (kCopies - 1)))
             << 1;
    };
    return {shared.a + shift(1), shared.b + shift(7), shared.c + shift(19), shared.d};
  }

  /// Each history draws its source at random, which keeps histories independent.
  HOST_DEVICE uint32_t draw_entry(Rng& rng) const {
    return count == 1 ? 0 : sample_alias(source_choices, count, rng.words().a);
  }

  template <class Stream, class F = typename Stream::Float>
  HOST_DEVICE EmissionOf<F> emit(const SourceParameters& source, Stream& rng) const {
    const auto words = rng.words();
    const auto choice = sample_alias(bin_choices + source.first_bin, source.bin_count, words.c);
    const EnergyBinOf<F> bin = read_only(bins, source.first_bin + choice);
    EmissionOf<F> emission{source.position.in_lanes<F>(), source.direction.in_lanes<F>(),
                           bin.low_mev + bin.width_mev * uniform_from(words.d), source.kind};
    if (source.sigma_mev > 0) {
      emission.energy_mev = greater(
          min_energy_mev, emission.energy_mev + source.sigma_mev * cut_gaussian(spread_cut_sigmas, rng));
    }
    const UniformsOf<F> place = uniforms_from(placing(words, rng));
    aim(emission, source, place.a, place.b);
    return emission;
  }

 private:
  template <class F>
  HOST_DEVICE void aim(EmissionOf<F>& emission, const SourceParameters& source, F u, F v) const {
    const auto in_field = [&](F first, F second) {
      return first * source.first_axis.in_lanes<F>() + second * source.second_axis.in_lanes<F>();
    };
    const Vec3Of<F> axis = emission.direction;
    Vec3Of<F> offset_cm{0, 0, 0};
    if (source.emitter == Emitter::kPyramid) {
      const Vec3Of<F> local = pyramid_direction(source.size, 2 * u - 1, 2 * v - 1);
      emission.direction = in_field(local.x, local.y) + local.z * axis;
    } else if (source.emitter == Emitter::kParallelRectangle) {
      offset_cm = in_field((2 * u - 1) * source.size.x, (2 * v - 1) * source.size.y);
    } else if (source.emitter == Emitter::kParallelDisc) {
      const CosSinOf<F> azimuth = unit_circle(v);
      offset_cm = sqrtf(u) * source.size.x * in_field(azimuth.cos, azimuth.sin);
    } else if (source.emitter == Emitter::kCone) {
      emission.direction = deflected(axis, u * source.size.x, v);
    } else {
      emission.direction = isotropic_direction(u, v);
    }
    emission.position = emission.position + offset_cm * voxels_per_cm;
  }
};

/// A Gaussian in position and slope along one axis. With independent standard normal g and h, the position is
/// `sigma_cm` g, and the slope `slope_with_place` g + `own_slope` h.
struct SpotOptics {
  float sigma_cm;
  float slope_with_place;
  float own_slope;
};

/// What a spot has beyond the central ray that its SourceParameters give.
struct alignas(16) SpotBeam {
  float energy_mev;  ///< 0 for an entry that is no spot.
  float sigma_mev;
  SpotOptics first, second;

  /// Turns the central ray into one of the spot's particles.
  HOST_DEVICE void spread(const SourcesView& sources, const SourceParameters& frame, Rng& rng,
                          Emission& emission) const {
    const RandomWords words = rng.words();
    const auto along = [&](const SpotOptics& optics, Vec3 axis, uint32_t radial, uint32_t azimuthal) {
      const float radius = sqrtf(2 * exponential_from(radial));
      const CosSin azimuth = unit_circle(uniform_from(azimuthal));
      const float slope = radius * (optics.slope_with_place * azimuth.cos + optics.own_slope * azimuth.sin);
      emission.position =
          emission.position + (optics.sigma_cm * radius * azimuth.cos) * axis * sources.voxels_per_cm;
      emission.direction = emission.direction + slope * axis;
    };
    along(first, frame.first_axis, words.a, words.b);
    along(second, frame.second_axis, words.c, words.d);
    emission.direction = normalized(emission.direction);
    emission.energy_mev = energy_mev + sigma_mev * cut_gaussian(sources.spread_cut_sigmas, rng);
  }
};

}  // namespace voxdose

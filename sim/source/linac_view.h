#pragma once

// Samples the particles that leave a linac's head.
//
// A history draws a moment of the beam, one of the virtual sources, a point on it, and a point in the plane
// of the leaves to aim at. Aims are slopes as seen from the target, and come from a mixture of three areas:
// the gaps between the leaves, the opening of the jaws as seen from the source point, and the whole head. So
// most rays pass, and yet leakage is sampled too. A particle's weight is its transmission over the density of
// its aim.

#include "sim/source/collimator.h"
#include "sim/source/sources_view.h"

namespace voxdose {

/// The sampled openings are this much wider on each side, for the penumbra.
inline constexpr float kAimMargin = 0.003f;

/// A photon's Compton scattering in the filter, relative to that straight ahead.
struct FilterScattering {
  float kept;     ///< The share of its energy.
  float photons;  ///< Klein and Nishina's cross section, which straight ahead is the same at all energies.

  HOST_DEVICE FilterScattering(float energy_mev, float cosine)
      : kept(1 / (1 + energy_mev / kElectronMassMevF * (1 - cosine))),
        photons(0.5f * kept * (1 + kept * (kept - 1 + cosine * cosine))) {}
};

/// An interval of slopes.
struct AimSpan {
  float low, high;

  [[nodiscard]] HOST_DEVICE float width() const { return greater(0, high - low); }
  [[nodiscard]] HOST_DEVICE bool holds(float slope) const { return slope >= low && slope <= high; }
  [[nodiscard]] HOST_DEVICE AimSpan within(AimSpan other) const {
    return {greater(low, other.low), lesser(high, other.high)};
  }
  [[nodiscard]] HOST_DEVICE float at(float share) const {
    return clamped(low + share * (high - low), low, high);
  }
};

struct AimBox {
  AimSpan x, y;

  [[nodiscard]] HOST_DEVICE float area() const { return x.width() * y.width(); }
  /// The density at a point of a sample that is even over the box.
  [[nodiscard]] HOST_DEVICE float density(float at_x, float at_y) const {
    return x.holds(at_x) && y.holds(at_y) && area() > 0 ? 1 / area() : 0;
  }
};

/// The jaws' opening, as seen from the target.
HOST_DEVICE AimBox jaw_box(Edges edges) {
  return {{edges[0] - kAimMargin, edges[1] + kAimMargin}, {edges[2] - kAimMargin, edges[3] + kAimMargin}};
}

/// The part of a pair's gap that lies within the jaws.
HOST_DEVICE AimBox gap_box(const float* bounds, Edges edges, uint32_t pairs, uint32_t pair) {
  const AimBox jaws = jaw_box(edges);
  const AimSpan gap{edges[Edges::kJaws + pair] - kAimMargin, edges[Edges::kJaws + pairs + pair] + kAimMargin};
  return {gap.within(jaws.x), jaws.y.within({read_only(bounds + pair), read_only(bounds + pair + 1)})};
}

/// The focal spot, a source of scatter, or the source of electrons.
struct VirtualSource {
  float below;  ///< A history takes the first source for which its uniform number is below this.
  float distance_cm;
  float x_sigma_cm, y_sigma_cm;
  float
      weight;  ///< Its particles per area of aim, relative to the focal spot's, over its share of histories.
  uint32_t first_bin, bin_count;
  Kind kind;
};

/// The part of a beam between two control points. Offsets are into LinacsView's arrays.
struct LinacSegment {
  uint32_t start;        ///< In `numbers`: three angles in turns, the Edges, and the same for the end.
  uint32_t pair_shares;  ///< In `numbers`: how often each pair's gap is aimed at.
  uint32_t pair_choices;
  float size;                   ///< The area of aim that an open field with as many histories would have.
  float gap_share, head_share;  ///< Of the focal spot's aims. The rest go to the jaws' opening.
};

struct LinacParameters {
  static constexpr uint32_t kAngles = 3;
  static constexpr uint32_t kRadialNodes = 128;
  static constexpr uint32_t kEnergyNodes = 64;
  static constexpr float kFirstLogMev = -3.f;
  static constexpr float kNodesPerLog = 9.f;

  CollimatorShape collimator;
  float sad_cm;
  float exit_cm;   ///< Particles start in this plane, below the last blades.
  float reach;     ///< The steepest aim along x or y.
  Vec3 isocenter;  ///< In voxels.
  Vec3 right, in, up;
  // In `numbers`.
  uint32_t bounds;
  uint32_t radial;       ///< Pairs of a primary photon's weight and energy scale, up to 1.25 `reach`.
  uint32_t attenuation;  ///< Tungsten's cm^2/g, against the logarithm of the energy.
  uint32_t first_source, first_segment, segment_choices, segment_count;
};

struct HeadParticle {
  Emission emission;
  float weight;  ///< 0 if the head has stopped it.
};

/// Borrowed from a LinacTables.
struct LinacsView {
  /// Russian roulette raises lower weights to this.
  static constexpr float kLeastWeight = 0.2f;
  /// Of the aims that do not go anywhere in the head, a wide source sends this share to the jaws' opening.
  static constexpr float kWideJawShare = 0.3f;

  const LinacParameters* linacs;
  const VirtualSource* sources;
  const LinacSegment* segments;
  const AliasColumn* choices;
  const float* numbers;

  /// The copies of a history differ only in their aim. Each stage draws its own random numbers and keeps
  /// little for the next, since a GPU has few registers to spare here.
  [[nodiscard]] HOST_DEVICE HeadParticle emit(uint32_t index, const SourcesView& plain, Rng& rng) const {
    const LinacParameters& linac = linacs[index];
    const RandomWords moment = rng.words();
    const LinacSegment& segment = segments[linac.first_segment + sample_alias(choices + linac.segment_choices,
                                                                              linac.segment_count, moment.a)];
    const Edges edges = edges_of(linac, segment, uniform_from(moment.b));
    const VirtualSource* source = sources + linac.first_source;
    while (uniform_from(moment.c) >= source->below) ++source;
    const Uniforms origin = rng.uniforms();
    const float radius = sqrtf(-2 * natural_log(origin.a));
    const CosSin azimuth = unit_circle(origin.b);
    const Vec3 start{radius * azimuth.cos * source->x_sigma_cm, radius * azimuth.sin * source->y_sigma_cm,
                     source->distance_cm};

    const Vec3 aim = draw_aim(linac, segment, edges, start, origin.c, plain.placing(rng.words(), rng));
    if (aim.z == 0) return {};
    const float plane_cm = linac.collimator.leaf_plane_cm();
    const auto through = [&](float start_cm, float aimed) {
      const float slope = (aimed * plane_cm - start_cm) / (plane_cm - start.z);
      return RayAxis{start_cm - start.z * slope, slope};
    };
    const RayAxis x = through(start.x, aim.x);
    const RayAxis y = through(start.y, aim.y);
    const float g_cm2 = linac.collimator.g_cm2(numbers + linac.bounds, edges, x, y);

    const RandomWords words = rng.words();
    const EnergyBin bin =
        read_only(plain.bins + source->first_bin +
                  sample_alias(plain.bin_choices + source->first_bin, source->bin_count, words.a));
    float energy_mev = bin.low_mev + bin.width_mev * uniform_from(words.b);
    float weight = source->weight * aim.z;
    const Vec3 direction = normalized(Vec3{x.slope, y.slope, 1});
    if (const float z_cm = source->distance_cm; z_cm == 0) {
      const float node = sqrtf(x.slope * x.slope + y.slope * y.slope) *
                         ((LinacParameters::kRadialNodes - 1) / (1.25f * linac.reach));
      weight *= interpolated(linac.radial, 2, LinacParameters::kRadialNodes, node);
      energy_mev *= interpolated(linac.radial + 1, 2, LinacParameters::kRadialNodes, node);
    } else {
      weight *= direction.z * direction.z * direction.z;
      if (source->kind == Kind::kPrimaryPhoton) {
        const Vec3 incoming = normalized(Vec3{x.at(z_cm), y.at(z_cm), z_cm});
        const FilterScattering scattering(energy_mev, dot(direction, incoming));
        energy_mev *= scattering.kept;
        weight *= scattering.photons;
      }
    }
    weight =
        after_roulette(weight * transmission(linac, g_cm2, source->kind, energy_mev), uniform_from(words.c));

    const Edges angles{edges.before - LinacParameters::kAngles, edges.after - LinacParameters::kAngles,
                       edges.progress};
    const Turns turns{angle_of(angles[0]), angle_of(angles[1]), angle_of(-angles[2])};
    const Vec3 exit_cm{x.at(linac.exit_cm), y.at(linac.exit_cm), linac.sad_cm - linac.exit_cm};
    return {{linac.isocenter + in_patient(linac, turns, exit_cm) * plain.voxels_per_cm,
             normalized(in_patient(linac, turns, {direction.x, direction.y, -direction.z})), energy_mev,
             source->kind},
            weight};
  }

  /// The factor on the weight of a particle from above a static collimator, in the head's coordinates.
  [[nodiscard]] HOST_DEVICE float passing(uint32_t index, Vec3 at_cm, Vec3 direction, Kind kind,
                                          float energy_mev, float uniform) const {
    if (direction.z < 0.5f) return 0;
    const LinacParameters& linac = linacs[index];
    const RayAxis x{at_cm.x - at_cm.z * direction.x / direction.z, direction.x / direction.z};
    const RayAxis y{at_cm.y - at_cm.z * direction.y / direction.z, direction.y / direction.z};
    const Edges edges = edges_of(linac, segments[linac.first_segment], 0);
    const float g_cm2 = linac.collimator.g_cm2(numbers + linac.bounds, edges, x, y);
    return after_roulette(transmission(linac, g_cm2, kind, energy_mev), uniform);
  }

 private:
  struct Turns {
    CosSin gantry, collimator, couch;
  };

  [[nodiscard]] HOST_DEVICE Edges edges_of(const LinacParameters& linac, const LinacSegment& segment,
                                           float progress) const {
    const float* before = numbers + segment.start + LinacParameters::kAngles;
    return {before, before + (LinacParameters::kAngles + Edges::kJaws + 2 * linac.collimator.pairs),
            progress};
  }

  /// Returns the aim's two slopes, and its weight as z.
  [[nodiscard]] HOST_DEVICE Vec3 draw_aim(const LinacParameters& linac, const LinacSegment& segment,
                                          Edges edges, Vec3 start, float pick, RandomWords place) const {
    const CollimatorShape& shape = linac.collimator;
    const float* bounds = numbers + linac.bounds;
    const AimBox head{{-linac.reach, linac.reach}, {-linac.reach, linac.reach}};
    const AimBox straight = jaw_box(edges);
    const auto seen = [&](const BladeShape& jaws, AimSpan span, float start_cm) {
      if (jaws.density_g_cm3 == 0) return head.x;
      const float jaws_cm = 0.5f * (jaws.depths.from_cm + jaws.depths.to_cm);
      const float lever = (shape.leaf_plane_cm() - start.z) / (jaws_cm - start.z);
      const auto slope = [&](float edge) {
        return (start_cm + lever * (edge * jaws_cm - start_cm)) / shape.leaf_plane_cm();
      };
      return head.x.within({slope(span.low), slope(span.high)});
    };
    const AimBox jaws{seen(shape.x_jaws, straight.x, start.x), seen(shape.y_jaws, straight.y, start.y)};
    const float gap_share = start.z == 0
                                ? segment.gap_share
                                : lesser(segment.gap_share, (1 - kWideJawShare) * (1 - segment.head_share));

    uint32_t pair = sample_alias(choices + segment.pair_choices, shape.pairs, place.a);
    const bool is_in_gap = pick < gap_share;
    const AimBox box = is_in_gap                       ? gap_box(bounds, edges, shape.pairs, pair)
                       : pick < 1 - segment.head_share ? jaws
                                                       : head;
    const float x = box.x.at(uniform_from(place.b));
    const float y = box.y.at(uniform_from(place.c));
    if (box.area() == 0 || head.density(x, y) == 0) return {};
    if (!is_in_gap) pair = shape.pair_at(bounds, y);
    const float density = gap_share * read_only(numbers + segment.pair_shares + pair) *
                              gap_box(bounds, edges, shape.pairs, pair).density(x, y) +
                          (1 - gap_share - segment.head_share) * jaws.density(x, y) +
                          segment.head_share / head.area();
    return {x, y, 1 / (density * segment.size)};
  }

  [[nodiscard]] HOST_DEVICE float interpolated(uint32_t first, uint32_t stride, uint32_t count,
                                               float node) const {
    const float place = clamped(node, 0, static_cast<float>(count) - 1.001f);
    const auto below = static_cast<uint32_t>(place);
    const float* low = numbers + (first + stride * below);
    return read_only(low) + (place - static_cast<float>(below)) * (read_only(low + stride) - read_only(low));
  }

  /// Any tungsten stops a charged particle. What the blades scatter is not followed.
  [[nodiscard]] HOST_DEVICE float transmission(const LinacParameters& linac, float g_cm2, Kind kind,
                                               float energy_mev) const {
    if (g_cm2 == 0) return 1;
    if (kind != Kind::kPrimaryPhoton) return 0;
    const float node =
        (natural_log(energy_mev) - LinacParameters::kFirstLogMev) * LinacParameters::kNodesPerLog;
    return expf(-g_cm2 * interpolated(linac.attenuation, 1, LinacParameters::kEnergyNodes, node));
  }

  HOST_DEVICE static float after_roulette(float weight, float uniform) {
    return uniform * kLeastWeight < weight ? greater(weight, kLeastWeight) : 0;
  }

  /// `a` is along the head's x and y, and towards the target.
  HOST_DEVICE static Vec3 in_patient(const LinacParameters& linac, const Turns& turns, Vec3 a) {
    const auto about_z = [](CosSin angle, Vec3 b) {
      return Vec3{angle.cos * b.x - angle.sin * b.y, angle.sin * b.x + angle.cos * b.y, b.z};
    };
    const Vec3 b = about_z(turns.collimator, a);
    const Vec3 c = about_z(turns.couch, {turns.gantry.cos * b.x + turns.gantry.sin * b.z, b.y,
                                         turns.gantry.cos * b.z - turns.gantry.sin * b.x});
    return c.x * linac.right + c.y * linac.in + c.z * linac.up;
  }
};

}  // namespace voxdose

#include "sim/source/linac_tables.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "sim/geometry/box.h"
#include "sim/physics/matter/library.h"
#include "sim/physics/photon/tables.h"
#include "sim/physics/spectra/filtration.h"

namespace voxdose {
namespace {

// How densely rays are aimed, relative to the gaps between the leaves. These affect only the noise.
constexpr double kBehindLeaves = 0.02;
constexpr double kBehindJaws = 0.002;
// A wide source's histories over the focal spot's, for each unit of its share.
constexpr double kScatterHistories = 1.5;
constexpr double kElectronHistories = 4;

const Attenuation& tungsten() {
  static const Attenuation attenuation(built_in_material("W"));
  return attenuation;
}

CollimatorShape shape_of(const Collimator& collimator) {
  const auto blades = [](const Blades& of) {
    return BladeShape{{float(of.top_cm), float(of.bottom_cm)},
                      float(of.end_radius_cm),
                      float(of.end_centre_cm),
                      of.exist() ? float(of.density_g_cm3) : 0};
  };
  return {blades(collimator.jaws[0]),       blades(collimator.jaws[1]),
          blades(collimator.leaves),        static_cast<uint32_t>(collimator.pairs()),
          float(collimator.tongue_cm),      float(collimator.air_gap_cm),
          float(collimator.focus_offset_cm)};
}

std::vector<float> bounds_of(const Collimator& collimator) {
  std::vector<float> bounds;
  bounds.reserve(collimator.leaf_bounds_cm.size());
  for (const double cm : collimator.leaf_bounds_cm) bounds.push_back(float(cm / collimator.sad_cm));
  bounds.front() = -kFar;
  bounds.back() = kFar;
  return bounds;
}

/// See Edges. Blades that would overlap touch instead.
std::vector<float> edges_of(const Collimator& collimator, const Opening& opening) {
  const std::size_t pairs = collimator.pairs();
  std::vector<float> edges(Edges::kJaws + 2 * pairs);
  const auto set = [&](const Blades& blades, std::size_t low, std::size_t high, double low_cm,
                       double high_cm) {
    const double middle_cm = (low_cm + high_cm) / 2;
    edges[low] = float(std::min(low_cm - blades.retraction_cm, middle_cm) / collimator.sad_cm);
    edges[high] = float(std::max(high_cm + blades.retraction_cm, middle_cm) / collimator.sad_cm);
  };
  for (std::size_t i = 0; i < Edges::kJaws; i += 2)
    set(collimator.jaws[i / 2], i, i + 1, opening.jaws_cm[i], opening.jaws_cm[i + 1]);
  for (std::size_t i = 0; i < pairs; ++i) {
    set(collimator.leaves, Edges::kJaws + i, Edges::kJaws + pairs + i, opening.leaves_cm[i],
        opening.leaves_cm[pairs + i]);
  }
  return edges;
}

/// The areas of aim of a segment, as means over its time, and weighted by how densely they are aimed at.
struct SegmentAreas {
  std::vector<double> of_pairs;
  double gaps = 0, jaws = 0, head = 0;
  double exposure = 0;  ///< Monitor units, corrected for backscatter.

  [[nodiscard]] double size() const { return gaps + jaws + head; }
};

std::vector<SegmentAreas> areas_of(const Linac& linac) {
  constexpr std::array kMoments = {0.f, 0.25f, 0.5f, 0.75f, 1.f};
  const Collimator& collimator = linac.head->collimator;
  const auto pairs = static_cast<uint32_t>(collimator.pairs());
  const std::vector<float> bounds = bounds_of(collimator);
  std::vector<SegmentAreas> all;
  for (std::size_t i = 1; i < linac.points.size(); ++i) {
    const ControlPoint& start = linac.points[i - 1];
    const ControlPoint& end = linac.points[i];
    const std::vector<float> before = edges_of(collimator, start.opening);
    const std::vector<float> after = edges_of(collimator, end.opening);
    SegmentAreas& areas = all.emplace_back(SegmentAreas{std::vector<double>(pairs)});
    for (const float progress : kMoments) {
      const Edges edges{before.data(), after.data(), progress};
      for (uint32_t pair = 0; pair < pairs; ++pair)
        areas.of_pairs[pair] += gap_box(bounds.data(), edges, pairs, pair).area() / double(kMoments.size());
      areas.jaws += kBehindLeaves * jaw_box(edges).area() / kMoments.size();
    }
    areas.gaps = std::reduce(areas.of_pairs.begin(), areas.of_pairs.end());
    areas.head = kBehindJaws * std::pow(2 * kHeadReachCm / collimator.sad_cm, 2);
    const BeamModel& beam = linac.head->beam;
    areas.exposure =
        (end.monitor_units - start.monitor_units) *
        std::midpoint(beam.monitor_factor(start.opening.jaws_cm), beam.monitor_factor(end.opening.jaws_cm));
  }
  return all;
}

/// The histories of all virtual sources over those of the focal spot.
double histories_per_primary(const BeamModel& beam) {
  double histories = 1 + kElectronHistories * beam.electrons.share;
  for (const WideSource& source : beam.scatter) histories += kScatterHistories * source.share;
  return histories;
}

/// A wide source is nearer to the leaves than the target is, and so sends more of its particles through them.
double nearness(const Head& head) {
  const double plane_cm = head.collimator.leaves.middle_cm();
  const double source_cm = head.beam.filter_distance_cm;
  return std::pow((1 - source_cm / head.collimator.sad_cm) / (1 - source_cm / plane_cm), 2);
}

/// See LinacParameters::radial. The weight turns an energy fluence into photons per area of a plane.
std::vector<float> radial_table(const Head& head) {
  constexpr uint32_t kNodes = LinacParameters::kRadialNodes;
  std::vector<float> table;
  for (uint32_t i = 0; i < kNodes; ++i) {
    const double radius_cm = 1.25 * kHeadReachCm * i / (kNodes - 1);
    const double slope = radius_cm / head.collimator.sad_cm;
    const double scale = head.beam.energy_scale(slope);
    table.push_back(float(head.beam.primary_fluence(radius_cm) / std::hypot(1, slope) / scale));
    table.push_back(float(scale));
  }
  return table;
}

std::vector<float> attenuation_table() {
  std::vector<float> table(LinacParameters::kEnergyNodes);
  for (std::size_t i = 0; i < table.size(); ++i) {
    const double mev = std::exp(LinacParameters::kFirstLogMev + double(i) / LinacParameters::kNodesPerLog);
    table[i] = float(tungsten().cm2_g(std::min(mev, kMaxEnergyMev)));
  }
  return table;
}

}  // namespace

StaticCollimator::StaticCollimator(const Collimator& collimator, const Opening& opening)
    : shape_(shape_of(collimator)), bounds_(bounds_of(collimator)), edges_(edges_of(collimator, opening)) {}

Curve tungsten_transmission(const Spectrum& spectrum) {
  constexpr std::size_t kNodes = 200;
  constexpr double kThickestGCm2 = 500;
  constexpr double kChamberDepthCm = 7;
  Curve curve{std::vector<double>(kNodes), std::vector<double>(kNodes)};
  for (std::size_t i = 0; i < kNodes; ++i) curve.x[i] = kThickestGCm2 * std::pow(double(i) / (kNodes - 1), 2);
  static const PhotonTables water(std::vector{built_in_material("water")}, kMaxEnergyMev);
  TableMemory host;
  const PhotonTablesView tables = water.view(host);
  for (const auto& [low_mev, high_mev, weight] : spectrum.bins) {
    const auto mev = static_cast<float>((low_mev + high_mev) / 2);
    const double kerma = tables.kerma(0, tables.interval(mev)).mev_cm2_g.at(mev);
    // In a broad beam, scatter leaves about the absorption coefficient to attenuate the dose.
    const double dose = weight * kerma * std::exp(-kerma / mev * kChamberDepthCm);
    const double cm2_g = tungsten().cm2_g(mev);
    for (std::size_t i = 0; i < kNodes; ++i) curve.y[i] += dose * std::exp(-cm2_g * curve.x[i]);
  }
  const double open = curve.y.front();
  for (double& share : curve.y) share /= open;
  return curve;
}

ScatterLobe::ScatterLobe(const Head& head) {
  constexpr int kAngles = 64;
  const Spectrum spectrum = linac_spectrum(head.beam.spectrum);
  for (int i = 0; i <= kAngles; ++i) {
    const double angle = std::numbers::pi * std::pow(1.0 * i / kAngles, 2);
    const auto cosine = static_cast<float>(std::cos(angle));
    double sum_mev = 0;
    double sum_mev2 = 0;
    for (const auto& [low_mev, high_mev, weight] : spectrum.bins) {
      const double mev = (low_mev + high_mev) / 2;
      const FilterScattering scattering(float(mev), cosine);
      sum_mev += weight * scattering.photons * mev * scattering.kept;
      sum_mev2 += weight * scattering.photons * std::pow(mev * scattering.kept, 2);
    }
    energy_fluence.x.push_back(angle);
    energy_fluence.y.push_back(sum_mev);
    mean_energy.y.push_back(sum_mev2 / sum_mev);
  }
  mean_energy.x = energy_fluence.x;
  for (Curve* curve : {&energy_fluence, &mean_energy}) {
    const double ahead = curve->y.front();
    for (double& value : curve->y) value /= ahead;
  }

  constexpr int kRings = 200;  // Of equal shares.
  const double filter_cm = head.beam.filter_distance_cm;
  for (std::size_t source = 0; source < kScatterSources; ++source) {
    double sum = 0;
    for (int ring = 0; ring < kRings; ++ring) {
      const double radius_cm =
          head.beam.scatter[source].sigma_cm * std::sqrt(-2 * std::log((ring + 0.5) / kRings));
      sum += value_at(energy_fluence, std::atan2(radius_cm, filter_cm) +
                                          std::atan2(radius_cm, head.collimator.sad_cm - filter_cm));
    }
    peaks[source] = kRings / sum;
  }
}

double histories_delivered(const Linac& linac) {
  const auto& [collimator, beam, name, is_generic] = *linac.head;
  double exposed = 0;
  for (const SegmentAreas& areas : areas_of(linac)) exposed += areas.exposure * areas.size();
  return exposed * collimator.sad_cm * collimator.sad_cm * histories_per_primary(beam) * beam.mev_cm2_per_mu /
         mean_energy_mev(linac_spectrum(beam.spectrum));
}

double mean_opening_cm2(const Linac& linac) {
  double histories = 0;
  double sum = 0;
  for (const SegmentAreas& areas : areas_of(linac)) {
    histories += areas.exposure * areas.size();
    sum += areas.exposure * areas.size() * areas.gaps;
  }
  return sum / histories * std::pow(linac.head->collimator.sad_cm, 2);
}

double largest_weight(const Linac& linac) {
  const Head& head = *linac.head;
  const double scatter = std::ranges::max(ScatterLobe(head).peaks) * nearness(head) / kScatterHistories;
  return std::max(std::ranges::max(head.beam.fluence.y), scatter) / kBehindJaws;
}

uint32_t LinacTables::add(const Linac& linac, Vec3 isocenter_in_voxels, std::span<const Bins> spectra) {
  static const std::vector<float> attenuation = attenuation_table();
  const Collimator& collimator = linac.head->collimator;
  const auto axis = [&](std::size_t i) {
    return Vec3{float(linac.room[i][0]), float(linac.room[i][1]), float(linac.room[i][2])};
  };
  const auto first_source = static_cast<uint32_t>(sources_.size());
  const auto first_segment = static_cast<uint32_t>(segments_.size());
  add_sources(*linac.head, spectra);
  const std::vector<double> shares = add_segments(linac);
  linacs_.push_back({.collimator = shape_of(collimator),
                     .sad_cm = float(collimator.sad_cm),
                     .exit_cm = float(std::max({collimator.leaves.bottom_cm, collimator.jaws[0].bottom_cm,
                                                collimator.jaws[1].bottom_cm})),
                     .reach = float(kHeadReachCm / collimator.sad_cm),
                     .isocenter = isocenter_in_voxels,
                     .right = axis(0),
                     .in = axis(1),
                     .up = axis(2),
                     .bounds = add_numbers(bounds_of(collimator)),
                     .radial = add_numbers(radial_table(*linac.head)),
                     .attenuation = add_numbers(attenuation),
                     .first_source = first_source,
                     .first_segment = first_segment,
                     .segment_choices = add_choices(shares),
                     .segment_count = static_cast<uint32_t>(shares.size())});
  return static_cast<uint32_t>(linacs_.size() - 1);
}

void LinacTables::add_sources(const Head& head, std::span<const Bins> spectra) {
  const BeamModel& beam = head.beam;
  const double all = histories_per_primary(beam);
  double below = 1 / all;
  sources_.push_back({float(below), 0, float(beam.focal_spot_cm[0] / kFwhmInSigmas),
                      float(beam.focal_spot_cm[1] / kFwhmInSigmas), 1, spectra.front().first,
                      spectra.front().count, Kind::kPrimaryPhoton});
  const auto add_wide = [&](const WideSource& source, double histories, Bins bins, Kind kind, double peak) {
    below += histories * source.share / all;
    sources_.push_back({float(below), float(beam.filter_distance_cm), float(source.sigma_cm),
                        float(source.sigma_cm), float(peak * nearness(head) / histories), bins.first,
                        bins.count, kind});
  };
  const ScatterLobe lobe(head);
  for (std::size_t i = 0; i < kScatterSources; ++i)
    add_wide(beam.scatter[i], kScatterHistories, spectra.front(), Kind::kPrimaryPhoton, lobe.peaks[i]);
  add_wide(beam.electrons, kElectronHistories, spectra.back(), Kind::kElectron, spectra.size() > 1 ? 1 : 0);
  sources_.back().below = 1;
}

std::vector<double> LinacTables::add_segments(const Linac& linac) {
  std::vector<uint32_t> starts;
  for (const ControlPoint& point : linac.points) {
    starts.push_back(static_cast<uint32_t>(numbers_.size()));
    for (const double deg : point.angles_deg) numbers_.push_back(float(deg / 360));
    add_numbers(edges_of(linac.head->collimator, point.opening));
  }
  std::vector<double> shares;
  std::vector<SegmentAreas> all = areas_of(linac);
  for (std::size_t i = 0; i < all.size(); ++i) {
    SegmentAreas& areas = all[i];
    if (areas.exposure == 0) continue;
    if (areas.gaps == 0) areas.of_pairs.front() = 1;  // It is never drawn.
    const auto pair_shares = static_cast<uint32_t>(numbers_.size());
    for (const double area : areas.of_pairs)
      numbers_.push_back(areas.gaps > 0 ? float(area / areas.gaps) : 0);
    segments_.push_back({starts[i], pair_shares, add_choices(areas.of_pairs), float(areas.size()),
                         float(areas.gaps / areas.size()), float(areas.head / areas.size())});
    shares.push_back(areas.exposure * areas.size());
  }
  return shares;
}

uint32_t LinacTables::add_numbers(std::span<const float> values) {
  numbers_.insert(numbers_.end(), values.begin(), values.end());
  return static_cast<uint32_t>(numbers_.size() - values.size());
}

uint32_t LinacTables::add_choices(std::span<const double> weights) {
  std::ranges::copy(make_alias_table(weights), std::back_inserter(choices_));
  return static_cast<uint32_t>(choices_.size() - weights.size());
}

LinacsView LinacTables::view(TableMemory& memory) const {
  if (is_empty()) return {};
  return {memory.place(linacs_), memory.place(sources_), memory.place(segments_), memory.place(choices_),
          memory.place(numbers_)};
}

}  // namespace voxdose

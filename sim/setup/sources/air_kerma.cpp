#include "sim/setup/sources/air_kerma.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "sim/core/constants.h"
#include "sim/core/parallel.h"
#include "sim/physics/matter/library.h"
#include "sim/physics/photon/tables.h"

namespace voxdose {
namespace {

using namespace points;

constexpr double kStrengthThresholdMev = 0.005;
constexpr int kLeastPointsPerBin = 4;
/// Behind a filter, the kerma of a wide bin is far from linear in the energy.
constexpr double kWidestShareOfEnergy = 0.02;
constexpr int kPointsInSpread = 16;
/// This many angles put the edge of a helical scan's beam within 0.1% of its width, up to 1000 turns at a
/// pitch of 1.
constexpr int kAngles = 1 << 20;
constexpr int kScanAnglesInATurn = 360;
constexpr int kScanAnglesInAll = 1 << 14;
constexpr int kPointsAcrossScanBeam = 64;
/// Slices that lie farther apart than this many beam widths are separate exposures.
constexpr double kMaxPitch = 2;
constexpr double kSamePlaceCm = 1e-4;

/// One point of the quadrature over energy.
struct Line {
  double energy_mev = 0;
  double photons = 0;  ///< Per history.
  double kerma_gy_cm2 = 0;
  double outside_per_cm = 0;
  double filter_per_cm = 0;
};

void add_lines(const Radiation& radiation, std::vector<Line>& lines) {
  const Spectrum& spectrum = radiation.spectrum;
  const std::size_t first = lines.size();
  double total = 0;
  for (const SpectrumBin& bin : spectrum.bins) {
    const bool has_spread = spectrum.sigma_mev > 0;
    const auto in_bin =
        static_cast<int>((bin.high_mev - bin.low_mev) / (kWidestShareOfEnergy * bin.high_mev));
    const int count = has_spread ? kPointsInSpread : std::max(kLeastPointsPerBin, in_bin);
    for (int i = 0; i < count; ++i) {
      const double part = (i + 0.5) / count;
      const double sigmas = has_spread ? kSpreadCutSigmas * (2 * part - 1) : 0;
      const double energy_mev = std::lerp(bin.low_mev, bin.high_mev, part) + sigmas * spectrum.sigma_mev;
      lines.push_back(
          {std::max(energy_mev, kMinEnergyMev), bin.weight / count * std::exp(-sigmas * sigmas / 2)});
      total += lines.back().photons;
    }
  }
  for (Line& line : std::span(lines).subspan(first)) line.photons *= radiation.yield / total;
}

std::vector<Line> photon_lines(const Source& source, const Material& outside) {
  std::vector<Line> lines;
  for (const Radiation& radiation : source.radiations) {
    if (radiation.particle == ParticleType::kPhoton) add_lines(radiation, lines);
  }
  if (lines.empty()) return lines;
  const std::array materials = {
      find_built_in_material("air").value(), outside,
      source.is<Beam>() && source.beam().bowtie ? source.beam().bowtie->material : Material{}};
  const PhotonTables owner(materials, std::ranges::max(lines, {}, &Line::energy_mev).energy_mev);
  TableMemory host;
  const PhotonTablesView tables = owner.view(host);
  for (Line& line : lines) {
    const auto energy_mev = static_cast<float>(line.energy_mev);
    const uint32_t interval = tables.interval(energy_mev);
    line.kerma_gy_cm2 =
        line.photons * tables.kerma(0, interval).mev_cm2_g.at(energy_mev) * kGrayPerMevPerGram;
    line.outside_per_cm = tables.total(1, interval).at(energy_mev) * materials[1].density_g_cm3;
    line.filter_per_cm = tables.total(2, interval).at(energy_mev) * materials[2].density_g_cm3;
  }
  return lines;
}

double transmitted_gy_cm2(std::span<const Line> lines, double outside_cm, double filter_cm) {
  double sum = 0;
  for (const Line& line : lines)
    sum += line.kerma_gy_cm2 * std::exp(-line.outside_per_cm * outside_cm - line.filter_per_cm * filter_cm);
  return sum;
}

double point_kerma_gy(std::span<const Line> lines, const Point& from_cm, const Point& at_cm) {
  const double distance_cm = length(minus(at_cm, from_cm));
  return transmitted_gy_cm2(lines, distance_cm, 0) / (4 * std::numbers::pi * distance_cm * distance_cm);
}

/// The kerma of a beam as placed. Neighbouring points share one sum over the spectrum.
class BeamKerma {
 public:
  BeamKerma(const Source& source, std::vector<Line> lines)
      : source_(&source), lines_(std::move(lines)), field_size_(field_size(source)) {}

  double gy_at(const Point& at_cm) {
    const double fluence = beam_fluence_per_cm2(*source_, field_size_, at_cm);
    if (fluence == 0) return 0;
    const Point way = minus(at_cm, source_->placement.position_cm);
    const double depth_cm = dot(way, source_->placement.direction);
    const double outside_cm = !source_->beam().diverges ? depth_cm : length(way);
    const double filter_cm = source_->beam().bowtie
                                 ? value_at(source_->beam().bowtie->path_cm,
                                            std::atan2(dot(way, source_->placement.first_axis), depth_cm))
                                 : 0;
    if (std::abs(outside_cm - outside_cm_) > 1e-3 * outside_cm || std::abs(filter_cm - filter_cm_) > 1e-4) {
      outside_cm_ = outside_cm;
      filter_cm_ = filter_cm;
      gy_cm2_ = transmitted_gy_cm2(lines_, outside_cm, filter_cm);
    }
    return fluence * gy_cm2_;
  }

 private:
  const Source* source_;
  std::vector<Line> lines_;
  double field_size_;
  double outside_cm_ = -1;
  double filter_cm_ = -1;
  double gy_cm2_ = 0;
};

/// Averages the kerma over a rotation, by turning the point backwards rather than the beam forwards.
double mean_over_rotation_gy(BeamKerma& kerma, const Rotation& rotation, const Point& at_cm) {
  const Curve& output = rotation.output;
  double sum = 0;
  double total = 0;
  for (int i = 0; i < kAngles; ++i) {
    const double turns = std::lerp(output.x.front(), output.x.back(), (i + 0.5) / kAngles);
    const double weight = value_at(output, turns);
    const Point arm =
        minus(minus(at_cm, rotation.center_cm), scaled(rotation.axis, turns * rotation.feed_cm_per_turn));
    sum += weight * kerma.gy_at(plus(rotation.center_cm, turned(arm, rotation.axis, -turns)));
    total += weight;
  }
  return total > 0 ? sum / total : 0;
}

struct Interval {
  double low = 0;
  double high = 0;
};

/// The part of the line `at_cm` + t `along` that lies within the rectangle about a beam's field. It is empty
/// if `low` is not below `high`, and may be endless.
Interval chord_of_field(const Source& source, const Point& at_cm, const Point& along) {
  Interval chord{-std::numeric_limits<double>::infinity(), std::numeric_limits<double>::infinity()};
  const Point from_source = minus(at_cm, source.placement.position_cm);
  const bool is_parallel = !source.beam().diverges;
  for (std::size_t side = 0; side < 4; ++side) {
    const double half_cm = source.beam().field_cm[side / 2] / 2;
    const Point inwards = plus(
        scaled(side < 2 ? source.placement.first_axis : source.placement.second_axis, side % 2 == 0 ? 1 : -1),
        scaled(source.placement.direction, is_parallel ? 0 : half_cm / source.placement.field_distance_cm));
    const double margin = dot(inwards, from_source) + (is_parallel ? half_cm : 0);
    const double slope = dot(inwards, along);
    if (slope > 0) chord.low = std::max(chord.low, -margin / slope);
    if (slope < 0) chord.high = std::min(chord.high, -margin / slope);
    if (slope == 0 && margin < 0) return {};
  }
  return chord;
}

/// The share of a rotation's output in each of kScanAnglesInATurn equal parts of a turn.
std::vector<double> output_by_angle(const Curve& output) {
  const double span = output.x.back() - output.x.front();
  const int steps = kScanAnglesInAll + static_cast<int>(8 * kScanAnglesInATurn * span);
  std::vector<double> shares(kScanAnglesInATurn);
  double total = 0;
  for (int i = 0; i < steps; ++i) {
    const double turns = output.x.front() + span * (i + 0.5) / steps;
    const double weight = value_at(output, turns);
    shares[static_cast<std::size_t>((turns - std::floor(turns)) * kScanAnglesInATurn) % shares.size()] +=
        weight;
    total += weight;
  }
  for (double& share : shares) share /= total;
  return shares;
}

}  // namespace

double kerma_length_product(const Source& source, const Material& outside, const Point& at_cm) {
  const Rotation& rotation = *source.placement.rotation;
  BeamKerma kerma(source, photon_lines(source, outside));
  const std::vector<double> shares = output_by_angle(rotation.output);
  double gy_cm = 0;
  for (int angle = 0; angle < kScanAnglesInATurn; ++angle) {
    const Point seen_cm = plus(rotation.center_cm, turned(minus(at_cm, rotation.center_cm), rotation.axis,
                                                          -(angle + 0.5) / kScanAnglesInATurn));
    const Interval chord = chord_of_field(source, seen_cm, rotation.axis);
    if (shares[angle] == 0 || chord.low >= chord.high) continue;
    const double step_cm = (chord.high - chord.low) / kPointsAcrossScanBeam;
    for (int i = 0; i < kPointsAcrossScanBeam; ++i) {
      gy_cm += shares[angle] * step_cm *
               kerma.gy_at(plus(seen_cm, scaled(rotation.axis, chord.low + (i + 0.5) * step_cm)));
    }
  }
  return gy_cm;
}

double scan_length_cm(std::span<const Source> beams, double width_cm, double longest_step_cm) {
  const Point& axis = beams.front().placement.rotation->axis;
  std::vector<Interval> covered;
  std::vector<double> slices_cm;
  for (const Source& source : beams) {
    const Rotation& rotation = *source.placement.rotation;
    const double place_cm = dot(source.placement.position_cm, axis);
    const double feed_cm = rotation.feed_cm_per_turn * dot(rotation.axis, axis);
    const double first_cm = place_cm + feed_cm * rotation.output.x.front();
    const double last_cm = place_cm + feed_cm * rotation.output.x.back();
    if (feed_cm == 0) slices_cm.push_back(place_cm);
    covered.push_back({std::min(first_cm, last_cm), std::max(first_cm, last_cm)});
  }
  std::ranges::sort(slices_cm);
  std::vector<double> steps_cm;
  for (std::size_t i = 1; i < slices_cm.size(); ++i) {
    if (slices_cm[i] - slices_cm[i - 1] > kSamePlaceCm) steps_cm.push_back(slices_cm[i] - slices_cm[i - 1]);
  }
  std::ranges::sort(steps_cm);
  const double step_cm = steps_cm.empty() ? width_cm : steps_cm[(steps_cm.size() - 1) / 2];
  if (step_cm > longest_step_cm) return 0;
  for (const double place_cm : slices_cm) covered.push_back({place_cm - step_cm / 2, place_cm + step_cm / 2});

  std::ranges::sort(covered, {}, &Interval::low);
  double length_cm = 0;
  double reached_cm = covered.front().low;
  for (const Interval& part : covered) {
    length_cm += std::max(0.0, part.high - std::max(part.low, reached_cm));
    reached_cm = std::max(reached_cm, part.high);
  }
  return length_cm;
}

std::optional<double> scan_width_cm(std::span<const Source> sources) {
  double width_cm = 0;
  for (const Source& source : sources) {
    if (!source.is<Beam>() || !source.placement.rotation) return std::nullopt;
    const Rotation& rotation = *source.placement.rotation;
    const Rotation& first = *sources.front().placement.rotation;
    if (length(cross(rotation.axis, first.axis)) > kSamePlaceCm ||
        length(cross(minus(rotation.center_cm, first.center_cm), first.axis)) > kSamePlaceCm)
      return std::nullopt;
    const Interval on_axis = chord_of_field(source, rotation.center_cm, rotation.axis);
    width_cm = std::max(width_cm, on_axis.high - on_axis.low);
  }
  if (width_cm == 0 || !std::isfinite(width_cm)) return std::nullopt;
  return width_cm;
}

std::optional<ScanKerma> mean_scan_kerma(std::span<const Source> sources, const Material& outside,
                                         const Point& at_cm) {
  const std::optional<double> width_cm = scan_width_cm(sources);
  if (!width_cm) return std::nullopt;
  ScanKerma scan{0, scan_length_cm(sources, *width_cm, kMaxPitch * *width_cm)};
  if (scan.length_cm <= *width_cm + kSamePlaceCm) return std::nullopt;
  const auto add_source = [&](double& gy, std::size_t i) {
    gy += sources[i].weight * kerma_length_product(sources[i], outside, at_cm) / scan.length_cm;
  };
  scan.gy = add_up<double>(sources.size(), add_source, 1);
  return scan;
}

double air_kerma_gy(const Source& source, const Material& outside, const Point& at_cm) {
  std::vector<Line> lines = photon_lines(source, outside);
  if (source.is<PointSource>()) {
    double sum = source.points().empty() ? point_kerma_gy(lines, source.placement.position_cm, at_cm) : 0;
    for (const WeightedPoint& point : source.points())
      sum += point.weight * point_kerma_gy(lines, point.position_cm, at_cm);
    return sum;
  }
  BeamKerma kerma(source, std::move(lines));
  return source.placement.rotation ? mean_over_rotation_gy(kerma, *source.placement.rotation, at_cm)
                                   : kerma.gy_at(at_cm);
}

double air_kerma_strength_gy_cm2(const Source& source) {
  std::vector<Line> lines = photon_lines(source, {});
  std::erase_if(lines, [](const Line& line) { return line.energy_mev <= kStrengthThresholdMev; });
  return transmitted_gy_cm2(lines, 0, 0) / (4 * std::numbers::pi);
}

}  // namespace voxdose

#include "sim/result/comparison.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "sim/core/parallel.h"
#include "sim/result/gamma.h"
#include "sim/result/summary.h"

namespace voxdose {
namespace {

constexpr double kAgreeingSigmas = 3;
constexpr double kRounding = 1e-9;
/// By chance, none of a million points is this many standard errors off.
constexpr double kSureSigmas = 5;
/// In reference doses. Hotter points lie at a sealed source, and would outweigh the volume that it treats.
constexpr double kMostHighDose = 2;

double squared(double value) { return value * value; }

/// Calls `add(totals, index, pair)` for each of the reference's points.
template <class Totals, class Add>
Totals add_up_pairs(const Pairing& pairing, Add add) {
  constexpr std::size_t kBlock = 4096;
  const auto add_pair = [&](Totals& totals, std::size_t i) {
    if (const auto pair = pairing.at(i)) add(totals, i, *pair);
  };
  return add_up<Totals>(pairing.count, add_pair, kBlock);
}

/// The first pass, which finds the peaks.
struct Survey {
  PeakFinder reference;
  PeakFinder covered_reference;  ///< Where the evaluated dose reaches.
  PeakFinder evaluated;
  double reference_variance = 0;
  double evaluated_variance = 0;
  std::size_t outside = 0;

  void operator+=(const Survey& other) {
    reference.add(other.reference);
    covered_reference.add(other.covered_reference);
    evaluated.add(other.evaluated);
    reference_variance += other.reference_variance;
    evaluated_variance += other.evaluated_variance;
    outside += other.outside;
  }
};

Survey survey_doses(const Pairing& pairing, bool skips_flukes) {
  return add_up_pairs<Survey>(pairing, [&](Survey& survey, std::size_t index, const DosePair& pair) {
    if (!pair.evaluated) ++survey.outside;
    if (pair.reference.dose == 0 && (!pair.evaluated || pair.evaluated->dose == 0)) return;
    if (skips_flukes && pairing.may_be_fluke(index)) return;
    survey.reference.add(pair.reference);
    if (!pair.evaluated) return;
    survey.covered_reference.add(pair.reference);
    survey.evaluated.add(Estimate{pair.evaluated->dose, pair.evaluated->cautious_error()});
    survey.reference_variance += squared(pair.reference.uncertainty);
    survey.evaluated_variance += squared(pair.evaluated->cautious_error());
  });
}

/// The reference dose, scale and noise that are found from all points of the two doses.
struct Scales {
  double reference_dose = 0;
  double evaluated_factor = 1;    ///< Brings the evaluated dose to the reference's unit.
  double factor_uncertainty = 0;  ///< Relative.
  /// The evaluated dose's share of the variance of the differences, if both doses have an uncertainty.
  std::optional<double> evaluated_noise_share;
  double least_high_dose = 0;  ///< As a share of the reference dose.
  bool is_reference_exact = false;
  bool judges_air = false;
  /// The noise that an evaluated dose with no uncertainty shows, as a share of the reference dose.
  double roughness = 0;
};

Scales find_scales(const Survey& survey, const Criteria& criteria) {
  const Estimate reference = survey.covered_reference.peak();
  const Estimate evaluated = survey.evaluated.peak();
  Scales scales;
  scales.reference_dose = criteria.reference_dose.value_or(survey.reference.peak().dose);
  scales.least_high_dose =
      std::max(criteria.threshold,
               kHighDoseShare * std::min(survey.reference.peak().dose / scales.reference_dose, 1.0));
  scales.factor_uncertainty = criteria.scale_uncertainty;
  scales.is_reference_exact = survey.reference_variance == 0;
  if (criteria.normalize_to_peak && evaluated.dose > 0) {
    scales.evaluated_factor = reference.dose / evaluated.dose;
    scales.factor_uncertainty =
        std::hypot(reference.uncertainty / reference.dose, evaluated.uncertainty / evaluated.dose);
  }
  const double evaluated_variance = survey.evaluated_variance * squared(scales.evaluated_factor);
  if (evaluated_variance > 0 && survey.reference_variance > 0) {
    const double share = evaluated_variance / (evaluated_variance + survey.reference_variance);
    scales.evaluated_noise_share = std::clamp(share, kRounding, 1 - kRounding);
  }
  return scales;
}

/// One point, in units of the reference dose.
struct Judged {
  Point position_cm{};
  double reference = 0;
  double difference = 0;
  double standard_error = 0;
  bool has_exact_error = true;
  double noise = 0;  ///< The standard error that the verdict allows for.
  double tolerance = 0;
  bool counts_for_gamma = false;
  bool counts_for_verdict = false;
  bool is_high_dose = false;
  double gamma = kMaxGamma;
  // The parts of the dose's change on a shift by the distance criterion that do and do not turn with its
  // sign.
  Point change_on_shift{};
  Point bend_on_shift{};

  [[nodiscard]] bool counts() const { return counts_for_gamma || counts_for_verdict; }
  [[nodiscard]] bool passes_gamma() const { return gamma <= 1 + kRounding; }
  /// Rounding to a float must not carry it across 1.
  [[nodiscard]] float mapped_gamma() const {
    const auto rounded = static_cast<float>(gamma);
    return passes_gamma() ? std::min(rounded, 1.0F) : std::max(rounded, std::nextafter(1.0F, 2.0F));
  }
};

Judged weigh(const DosePair& pair, const Scales& scales, const Criteria& criteria) {
  Judged point;
  point.position_cm = pair.position_cm;
  point.reference = pair.reference.dose / scales.reference_dose;
  point.counts_for_gamma = point.reference >= criteria.threshold && point.reference > 0;
  if (!pair.evaluated) return point;

  const double evaluated = pair.evaluated->dose * scales.evaluated_factor / scales.reference_dose;
  const double evaluated_variance =
      squared(pair.evaluated->cautious_error() * scales.evaluated_factor / scales.reference_dose);
  const double reference_variance = squared(pair.reference.uncertainty / scales.reference_dose);
  point.difference = evaluated - point.reference;
  point.standard_error = std::sqrt(evaluated_variance + reference_variance);
  point.has_exact_error = pair.evaluated->is_one_voxel || evaluated_variance == 0;

  // The less noisy dose counts for more. A voxel that a short run hit too seldom understates its own error,
  // which is 0 with no hit, so the errors are pooled too and scaled to the variance of the difference.
  const double share = scales.evaluated_noise_share.value_or(0.5);
  const double pooled = (1 - share) * evaluated + share * point.reference;
  double variance = squared(point.standard_error);
  if (scales.evaluated_noise_share) {
    variance = std::max(variance,
                        evaluated_variance * (1 - share) / share + reference_variance * share / (1 - share));
  }
  point.noise = std::sqrt(variance);

  // An exact reference chooses without bias, and a dose that is too low must not take its points out.
  point.counts_for_verdict =
      (pooled >= criteria.threshold && pooled > 0) || (scales.is_reference_exact && point.counts_for_gamma);
  // Noise must not choose these points either.
  const double level = scales.is_reference_exact      ? point.reference
                       : scales.evaluated_noise_share ? pooled
                                                      : evaluated;
  point.is_high_dose = level >= scales.least_high_dose && level <= kMostHighDose;
  point.tolerance = criteria.dose_share * (!criteria.local       ? 1
                                           : point.reference > 0 ? point.reference
                                                                 : pooled);
  return point;
}

/// The difference along all three axes at once, over eight voxels. A smooth dose has next to none, and the
/// mean size of that of independent noise is the noise's standard deviation.
double roughness_at(const DoseGrid& grid, const Point& position_cm) {
  std::array<std::size_t, 3> first{};
  for (std::size_t i = 0; i < 3; ++i) {
    if (grid.axes[i].size() < 2) return 0;
    first[i] = std::min(grid.axes[i].index_at(position_cm[i]), grid.axes[i].size() - 2);
  }
  double sum = 0;
  for (std::size_t corner = 0; corner < 8; ++corner) {
    const std::array<std::size_t, 3> step = {corner & 1, corner >> 1 & 1, corner >> 2};
    const double dose = grid.dose[grid.index(first[0] + step[0], first[1] + step[1], first[2] + step[2])];
    sum += (step[0] + step[1] + step[2]) % 2 == 0 ? dose : -dose;
  }
  return std::abs(sum) * std::sqrt(std::numbers::pi) / 4;
}

/// The second pass, over the points above the threshold.
struct NoiseSurvey {
  double air_points = 0;
  double air_variance = 0;  ///< In tolerances squared.
  double other_points = 0;
  double roughness = 0;

  void operator+=(const NoiseSurvey& other) {
    air_points += other.air_points;
    air_variance += other.air_variance;
    other_points += other.other_points;
    roughness += other.roughness;
  }
};

/// Air is judged as a whole or not at all: choosing its points by their own errors would favour low doses.
void survey_noise(Scales& scales, const DoseGrid& evaluated, const Pairing& pairing,
                  const Criteria& criteria) {
  const auto survey =
      add_up_pairs<NoiseSurvey>(pairing, [&](NoiseSurvey& sums, std::size_t /*index*/, const DosePair& pair) {
        const Judged point = weigh(pair, scales, criteria);
        if (!pair.evaluated || !point.counts()) return;
        if (pair.is_air) {
          ++sums.air_points;
          sums.air_variance += squared(point.noise / point.tolerance);
          return;
        }
        ++sums.other_points;
        if (!pairing.evaluated_has_uncertainty) sums.roughness += roughness_at(evaluated, pair.position_cm);
      });
  // At half the tolerance, noise alone takes one point in twenty past it.
  const bool is_precise = survey.air_variance > 0 && 4 * survey.air_variance <= survey.air_points;
  scales.judges_air = is_precise || survey.other_points == 0;
  scales.roughness =
      survey.roughness / std::max(survey.other_points, 1.0) * scales.evaluated_factor / scales.reference_dose;
}

void search_neighbourhood(Judged& point, const DoseGrid& evaluated, const GammaIndex& gamma_index,
                          const Scales& scales, const Criteria& criteria) {
  const double unit = scales.reference_dose / scales.evaluated_factor;
  point.gamma =
      gamma_index(point.position_cm, point.reference * unit, point.tolerance * unit, criteria.distance_cm);
  for (std::size_t i = 0; i < 3; ++i) {
    const auto shifted = [&](double by_cm) {
      Point at = point.position_cm;
      at[i] = std::clamp(at[i] + by_cm, evaluated.axes[i].edges_cm().front(),
                         evaluated.axes[i].edges_cm().back());
      const auto value = sample(evaluated, at);
      return value ? value->dose / unit : point.reference + point.difference;
    };
    const double ahead = shifted(criteria.distance_cm);
    const double behind = shifted(-criteria.distance_cm);
    point.change_on_shift[i] = (ahead - behind) / 2;
    point.bend_on_shift[i] = (ahead + behind) / 2 - (point.reference + point.difference);
  }
}

/// Sums over points that the verdict rests on.
struct PointSums {
  enum Sum : std::uint8_t {
    kPoints,
    kReference,
    kDifference,
    kSquares,
    kInexact,
    kZPoints,
    kZ,
    kZSquares,
    kWithin2,
    kWithin3,
    kPassing,
    kAgreeing,
    kTolerance,
    kVariance,
    kScaling,
    kShiftX,
    kShiftY,
    kShiftZ,
    kBendX,
    kBendY,
    kBendZ,
    kAlongShiftX,  // The difference times the change on a shift.
    kAlongShiftY,
    kAlongShiftZ,
    kShiftSquaredX,
    kShiftSquaredY,
    kShiftSquaredZ,
    kSlope,  // The size of the change on a shift, over the dose.
    kSlopeTimesRatio,
    kSlopeSquared,
    kRatio,  // The difference over the dose.
    kCount
  };
  std::array<double, kCount> sums{};
  double largest = 0;
  Point largest_at_cm{};
  struct Surest {
    double beyond_noise = 0;
    double difference = 0;
    Point at_cm{};
  } surest;

  [[nodiscard]] double mean(Sum sum) const { return sums[sum] / sums[kPoints]; }
  [[nodiscard]] double mean_change_on_shift() const {
    return std::hypot(mean(kShiftX), mean(kShiftY), mean(kShiftZ));
  }
  /// The standard error of the mean difference.
  [[nodiscard]] double mean_error() const {
    return mean(kScaling) + kVoxelCorrelation * std::sqrt(sums[kVariance]) / sums[kPoints];
  }

  void add(const Judged& point, const Scales& scales) {
    const double size = std::abs(point.difference);
    const double from_scaling = scales.factor_uncertainty * std::abs(point.reference);
    const double noise = std::hypot(point.noise, from_scaling);
    const bool is_close = size <= point.tolerance * (1 + kRounding);
    const bool trusts_gamma = std::hypot(noise, scales.roughness) <= point.tolerance;
    if (sums[kPoints]++ == 0 || size > std::abs(largest)) {
      largest = point.difference;
      largest_at_cm = point.position_cm;
    }
    if (const double beyond = size - kSureSigmas * point.noise; beyond > surest.beyond_noise)
      surest = {beyond, point.difference, point.position_cm};
    sums[kReference] += point.reference;
    sums[kDifference] += point.difference;
    sums[kSquares] += squared(point.difference);
    sums[kPassing] += is_close || (point.passes_gamma() && trusts_gamma) ? 1 : 0;
    sums[kAgreeing] += is_close || point.passes_gamma() || size <= kAgreeingSigmas * noise ? 1 : 0;
    sums[kTolerance] += point.tolerance;
    sums[kVariance] += squared(point.noise);
    sums[kScaling] += from_scaling;
    for (std::size_t i = 0; i < 3; ++i) {
      sums[kShiftX + i] += point.change_on_shift[i];
      sums[kBendX + i] += point.bend_on_shift[i];
      sums[kAlongShiftX + i] += point.difference * point.change_on_shift[i];
      sums[kShiftSquaredX + i] += squared(point.change_on_shift[i]);
    }
    if (point.reference > 0) {
      const double slope = points::length(point.change_on_shift) / point.reference;
      sums[kSlope] += slope;
      sums[kSlopeSquared] += squared(slope);
      sums[kSlopeTimesRatio] += slope * point.difference / point.reference;
      sums[kRatio] += point.difference / point.reference;
    }
    sums[kInexact] += point.has_exact_error ? 0 : 1;
    if (point.standard_error == 0) return;
    const double z = point.difference / std::hypot(point.standard_error, from_scaling);
    ++sums[kZPoints];
    sums[kZ] += z;
    sums[kZSquares] += z * z;
    sums[kWithin2] += std::abs(z) <= 2 ? 1 : 0;
    sums[kWithin3] += std::abs(z) <= 3 ? 1 : 0;
  }

  void add(const PointSums& other) {
    if (sums[kPoints] == 0 || std::abs(other.largest) > std::abs(largest)) {
      largest = other.largest;
      largest_at_cm = other.largest_at_cm;
    }
    if (other.surest.beyond_noise > surest.beyond_noise) surest = other.surest;
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += other.sums[i];
  }
};

struct GammaSums {
  std::size_t points = 0;
  std::size_t passing = 0;
  double sum = 0;
  double largest = 0;

  void add(double gamma) { *this += {1, gamma <= 1 + kRounding ? 1U : 0U, gamma, gamma}; }
  void operator+=(const GammaSums& other) {
    *this = {points + other.points, passing + other.passing, sum + other.sum,
             std::max(largest, other.largest)};
  }
  [[nodiscard]] GammaSummary summary() const {
    const auto count = static_cast<double>(std::max<std::size_t>(points, 1));
    return {points, static_cast<double>(passing) / count, sum / count, largest};
  }
};

/// The last pass.
struct Totals {
  PointSums pooled;        ///< Where the two doses pooled, or an exact reference, are above the threshold.
  PointSums by_reference;  ///< Where the reference is above it.
  PointSums high_dose;
  GammaSums gamma;
  std::size_t uncovered = 0;
  std::size_t in_air = 0;
  std::size_t without_reference = 0;

  void add(const Judged& point, bool is_covered, const Scales& scales) {
    if (point.counts_for_gamma) gamma.add(point.gamma);
    if (!is_covered) {
      ++uncovered;
      return;
    }
    if (point.reference == 0) ++without_reference;
    if (point.counts_for_verdict) pooled.add(point, scales);
    if (point.counts_for_gamma) by_reference.add(point, scales);
    if (point.is_high_dose) high_dose.add(point, scales);
  }
  void operator+=(const Totals& other) {
    pooled.add(other.pooled);
    by_reference.add(other.by_reference);
    high_dose.add(other.high_dose);
    gamma += other.gamma;
    uncovered += other.uncovered;
    in_air += other.in_air;
    without_reference += other.without_reference;
  }
};

Totals judge_points(const DoseGrid& evaluated, const Pairing& pairing, const Scales& scales,
                    const Criteria& criteria, bool leaves_out_air, const std::optional<Mask>& among,
                    GammaMap* gammas) {
  const GammaIndex gamma_index(evaluated);
  return add_up_pairs<Totals>(pairing, [&](Totals& totals, std::size_t index, const DosePair& pair) {
    Judged point = weigh(pair, scales, criteria);
    if (!point.counts()) return;
    const bool is_chosen = !among || holds(*among, index);
    if (!is_chosen && gammas == nullptr) return;
    // A planning system gives no dose outside the body.
    const bool is_set_to_0 = pair.reference.dose == 0 || !pair.evaluated || pair.evaluated->dose == 0;
    if (leaves_out_air && pair.is_air && (!scales.judges_air || is_set_to_0)) {
      totals.in_air += is_chosen ? 1 : 0;
      return;
    }
    if (pair.evaluated) search_neighbourhood(point, evaluated, gamma_index, scales, criteria);
    if (gammas != nullptr && point.counts_for_gamma) (*gammas)[index] = point.mapped_gamma();
    if (is_chosen) totals.add(point, pair.evaluated.has_value(), scales);
  });
}

void give_verdict(Comparison& comparison, const PointSums& points, const Criteria& criteria) {
  using enum PointSums::Sum;
  const auto& sums = points.sums;
  comparison.points = static_cast<std::size_t>(sums[kPoints]) + comparison.uncovered;
  if (sums[kPoints] == 0) return;
  const auto mean = [&](PointSums::Sum sum) { return points.mean(sum); };
  comparison.differences = {mean(kDifference),
                            std::sqrt(mean(kSquares)),
                            points.largest,
                            points.largest_at_cm,
                            sums[kDifference] / sums[kReference],
                            points.surest.difference,
                            points.surest.at_cm};
  if (const double count = sums[kZPoints]; count > 0 && sums[kInexact] == 0) {
    comparison.z_scores = {sums[kZ] / count, std::sqrt(sums[kZSquares] / count), sums[kWithin2] / count,
                           sums[kWithin3] / count};
  }
  comparison.passing_share = sums[kPassing] / static_cast<double>(comparison.points);
  comparison.agreeing_share = sums[kAgreeing] / static_cast<double>(comparison.points);
  comparison.noise = std::sqrt(mean(kVariance) + squared(mean(kScaling)));
  comparison.passing_mean_difference = mean(kTolerance) + points.mean_change_on_shift();
  comparison.allowed_mean_difference =
      comparison.passing_mean_difference + kAgreeingSigmas * points.mean_error();

  const auto meets = [&](double share, double most_difference) {
    return share >= criteria.pass_rate &&
           std::abs(comparison.differences.mean) <= most_difference + kRounding;
  };
  if (meets(comparison.passing_share, comparison.passing_mean_difference)) {
    comparison.verdict = Verdict::kAgree;
  } else if (meets(comparison.agreeing_share, comparison.allowed_mean_difference)) {
    comparison.verdict = Verdict::kTooNoisy;
  }
}

/// A shift in any direction lowers the mean of a peak, and that of a sealed source's by much. Returns how
/// much of a change in the mean the shift that the doses show can explain. It is fitted along each axis by
/// least squares, and doubled, since noise and coarse voxels hide part of it, but never over the distance
/// criterion.
double explained_by_shift(const PointSums& points) {
  using enum PointSums::Sum;
  constexpr double kMargin = 2;
  const auto& sums = points.sums;
  Point slopes{};
  double bend = 0;
  double most_bend = 0;
  for (std::size_t i = 0; i < 3; ++i) {
    if (sums[kShiftSquaredX + i] <= 0) continue;
    const double share = std::min(1.0, kMargin * std::abs(sums[kAlongShiftX + i]) / sums[kShiftSquaredX + i]);
    slopes[i] = share * sums[kShiftX + i];
    bend += squared(share) * std::abs(sums[kBendX + i]);
    most_bend = std::max(most_bend, std::abs(sums[kBendX + i]));
  }
  return (std::hypot(slopes[0], slopes[1], slopes[2]) + std::min(bend, most_bend)) / sums[kPoints];
}

/// Where the dose is steep, gamma finds a match for a wrong level as it does for an edge that has moved. But
/// an edge's differences go with the slope. Returns the relative difference at a slope of 0, by least
/// squares.
double difference_of_level(const PointSums& points) {
  using enum PointSums::Sum;
  const double variance = points.mean(kSlopeSquared) - squared(points.mean(kSlope));
  if (variance < kRounding) return 0;
  const double covariance = points.mean(kSlopeTimesRatio) - points.mean(kSlope) * points.mean(kRatio);
  return points.mean(kRatio) - covariance / variance * points.mean(kSlope);
}

std::optional<HighDose> judge_high_dose(const PointSums& points, const Scales& scales,
                                        const Criteria& criteria) {
  using enum PointSums::Sum;
  if (points.sums[kReference] <= 0) return std::nullopt;
  const double reference = points.mean(kReference);
  HighDose high{.points = static_cast<std::size_t>(points.sums[kPoints]),
                .least_dose = scales.least_high_dose * scales.reference_dose,
                .ratio = 1 + points.mean(kDifference) / reference,
                .passing_share = points.mean(kPassing)};
  high.passing_deviation = std::max(points.mean(kTolerance) / reference, criteria.dose_share) +
                           explained_by_shift(points) / reference;
  high.allowed_deviation = high.passing_deviation + kAgreeingSigmas * points.mean_error() / reference;
  const double deviation = std::abs(high.ratio - 1) - kRounding;
  const double level = difference_of_level(points) * (high.ratio < 1 ? -1 : 1);
  if ((high.passing_share < criteria.pass_rate || level > high.passing_deviation) &&
      deviation > high.passing_deviation)
    high.verdict = deviation > high.allowed_deviation ? Verdict::kDisagree : Verdict::kTooNoisy;
  return high;
}

}  // namespace

GammaSummary summarise_gamma(std::span<const float> gammas, const Mask& points) {
  GammaSums sums;
  points.for_each_voxel([&](std::size_t point) {
    if (!std::isnan(gammas[point])) sums.add(gammas[point]);
  });
  return sums.summary();
}

Comparison compare_doses(const DoseGrid& evaluated, const Pairing& pairing, const Criteria& criteria,
                         const std::optional<Mask>& among, GammaMap* gammas) {
  if (gammas != nullptr) gammas->assign(pairing.count, NAN);
  Survey survey = survey_doses(pairing, true);
  // Where air has all the dose, it is what is to be compared.
  const bool has_other_dose = survey.covered_reference.peak().dose > 0;
  if (!has_other_dose) survey = survey_doses(pairing, false);
  Comparison comparison;
  comparison.outside = survey.outside;
  if (survey.covered_reference.peak().dose <= 0) return comparison;
  comparison.evaluated_peak = survey.evaluated.peak();
  comparison.reference_peak = survey.reference.peak();

  Scales scales = find_scales(survey, criteria);
  comparison.evaluated_factor = scales.evaluated_factor;
  comparison.reference_dose = scales.reference_dose;
  survey_noise(scales, evaluated, pairing, criteria);
  const Totals totals = judge_points(evaluated, pairing, scales, criteria, has_other_dose, among, gammas);
  comparison.uncovered = totals.uncovered;
  comparison.in_air = totals.in_air;
  comparison.without_reference = totals.without_reference;
  comparison.gamma = totals.gamma.summary();
  // If the evaluated dose is far lower and the less noisy, the pooled dose passes the threshold nowhere.
  give_verdict(comparison, totals.pooled.sums[PointSums::kPoints] > 0 ? totals.pooled : totals.by_reference,
               criteria);
  comparison.noise = std::hypot(comparison.noise, scales.roughness);
  comparison.high_dose = judge_high_dose(totals.high_dose, scales, criteria);
  if (const auto& high = comparison.high_dose;
      high && high->verdict != Verdict::kAgree && comparison.verdict != Verdict::kDisagree)
    comparison.verdict = high->verdict;
  return comparison;
}

}  // namespace voxdose

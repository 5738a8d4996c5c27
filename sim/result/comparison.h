#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "sim/result/dose_grid.h"
#include "sim/result/pairing.h"

namespace voxdose {

struct Criteria {
  double dose_share = 0.02;  ///< The dose tolerance, as a share of the reference dose or of the local dose.
  double distance_cm = 0.2;
  bool local = false;
  double threshold = 0.1;  ///< Points below this share of the reference dose are left out.
  double pass_rate = 0.95;
  bool normalize_to_peak = false;  ///< Scale the evaluated dose so that the two peaks are equal.
  /// The relative standard error of the ratio of the two doses' scales, which all points have in common.
  double scale_uncertainty = 0;
  /// The dose that counts as 100%, such as a prescription, in the reference's unit. By default its peak.
  std::optional<double> reference_dose{};
};

/// The evaluated dose minus the reference, as shares of the reference dose.
struct Differences {
  double mean = 0;
  double rms = 0;
  double largest = 0;  ///< By size, with its sign.
  Point largest_at_cm{};
  double of_sums = 0;  ///< The ratio of the two doses' sums, minus 1. Not a share of the reference dose.
  /// The one that lies the furthest beyond five standard errors, or 0 if none does.
  double surest = 0;
  Point surest_at_cm{};
};

/// Differences over their combined standard errors.
struct ZScores {
  double mean = 0;
  double rms = 0;
  double share_within_2 = 0;
  double share_within_3 = 0;
};

struct GammaSummary {
  std::size_t points = 0;  ///< Chosen by the reference dose alone, as is the custom.
  double pass_rate = 0;
  double mean = 0;
  double largest = 0;
};

/// The gamma index at each of the reference's points, or NaN where it is not computed. A point passes at 1 or
/// less.
using GammaMap = std::vector<float>;

GammaSummary summarise_gamma(std::span<const float> gammas, const Mask& points);

enum class Verdict : std::uint8_t {
  kAgree,     ///< The criteria are met, with no help from noise.
  kDisagree,  ///< The criteria are missed by more than noise can explain.
  kTooNoisy
};

/// The high-dose volume starts at this share of the reference dose, or of the reference's peak if that is
/// lower.
inline constexpr double kHighDoseShare = 0.8;

/// The points of the high-dose volume are judged apart, since a bath of low dose can outnumber them.
struct HighDose {
  std::size_t points = 0;
  double least_dose = 0;  ///< In the reference's unit.
  double ratio = 0;       ///< Of the evaluated dose's mean to the reference's.
  double passing_share = 0;
  double passing_deviation = 0;  ///< How far the ratio may be from 1.
  double allowed_deviation = 0;  ///< The same, plus statistics.
  /// They agree if the ratio does, or if the share does and only the edge has moved.
  Verdict verdict = Verdict::kAgree;
};

struct Comparison {
  Estimate reference_peak;
  Estimate evaluated_peak;      ///< Before any normalising.
  double evaluated_factor = 1;  ///< What normalising multiplied the evaluated dose by.
  double reference_dose = 0;    ///< That of the criteria, or else the reference's peak.
  /// The points compared. The two doses together choose them: choosing by one would favour the points where
  /// its noise is upward. Those that an exact reference chooses count too.
  std::size_t points = 0;
  std::size_t uncovered = 0;  ///< Those points that the evaluated grid does not cover. They fail.
  std::size_t outside = 0;    ///< All points that it does not cover, whatever their dose.
  std::size_t in_air = 0;     ///< Points above the threshold that were left out, being too noisy or set to 0.
  std::size_t without_reference = 0;  ///< Points compared at which the reference has no dose at all.
  Differences differences;
  std::optional<ZScores> z_scores;  ///< Only if the standard errors are exact.
  GammaSummary gamma;

  /// The share of points with a difference within the tolerance, or with gamma <= 1 and noise within the
  /// tolerance. In more noise the search finds a match for any dose.
  double passing_share = 0;
  /// The share with gamma <= 1, or with a difference within the tolerance or three standard errors.
  double agreeing_share = 0;
  double noise = 0;  ///< The rms standard error of the differences, as a share of the reference dose.
  /// The tolerance, plus the effect of a shift by the distance criterion; as a share of the reference dose.
  double passing_mean_difference = 0;
  double allowed_mean_difference = 0;    ///< The same, plus statistics.
  std::optional<HighDose> high_dose;     ///< None if no point that is compared lies there.
  Verdict verdict = Verdict::kDisagree;  ///< The worse of that of all points and that of the high dose.
};

/// Compares two doses. The gamma search runs over `evaluated`. If the reference has no dose where the
/// evaluated one reaches, only `outside` is set, and `points` is 0. It allocates little memory.
///
/// `among` confines the statistics and the verdict to some of the reference's points. The peaks, and so the
/// criteria, stay those of all points, and so does the map that `gammas` receives.
Comparison compare_doses(const DoseGrid& evaluated, const Pairing& pairing, const Criteria& criteria,
                         const std::optional<Mask>& among = {}, GammaMap* gammas = nullptr);

}  // namespace voxdose

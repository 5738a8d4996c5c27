#include <array>
#include <cmath>
#include <string>
#include <vector>

#include "io/base/json.h"
#include "io/report/summaries.h"
#include "sim/result/gamma.h"

namespace voxdose {
namespace {

// In the order of Verdict.
constexpr std::array kVerdicts = {"the doses agree", "the doses DISAGREE", "TOO NOISY to tell"};
constexpr std::array kVerdictKeys = {"agree", "disagree", "too_noisy"};

std::string comparison_as_text(const ComparedDoses& compared) {
  const auto& [evaluated, reference, layout, criteria, comparison] = compared;
  TextReport text;
  text.row("Evaluated", "{}: peak {:.5g}{}", evaluated, comparison.evaluated_peak.dose,
           criteria.normalize_to_peak ? ", scaled to the reference's" : "");
  text.row("Reference", "{}: peak {:.5g}; {}", reference, comparison.reference_peak.dose, layout);
  text.row("Points", "{} above {:g}% of the reference's peak", format_count(comparison.points),
           100 * criteria.threshold);
  if (comparison.uncovered > 0)
    text.row("", "{} of them are not covered, and fail", format_count(comparison.uncovered));
  if (comparison.in_air > 0)
    text.row("", "{} more are in air whose dose is noisy or 0, and are left out",
             format_count(comparison.in_air));

  const Differences& differences = comparison.differences;
  text.row("Difference", "{:+.2f}% in the sum of the doses", 100 * differences.of_sums);
  text.row("", "as a share of the peak: mean {:+.2f}%, rms {:.2f}%, largest {:+.2f}% at {}",
           100 * differences.mean, 100 * differences.rms, 100 * differences.largest,
           format_position(differences.largest_at_cm));
  if (const auto& z = comparison.z_scores) {
    text.row("z-scores",
             "mean {:+.2f}, rms {:.2f}; {:.1f}% within 2, {:.1f}% within 3 (noise alone: 0, 1, 95.4%, 99.7%)",
             z->mean, z->rms, 100 * z->share_within_2, 100 * z->share_within_3);
  }
  const GammaSummary& gamma = comparison.gamma;
  text.row("Gamma", "{:g}%/{:g}mm {}: {:.2f}% of {} points pass; mean {:.2f}, largest {:.2f}{}",
           100 * criteria.dose_share, 10 * criteria.distance_cm, criteria.local ? "local" : "global",
           100 * gamma.pass_rate, format_count(gamma.points), gamma.mean, gamma.largest,
           gamma.largest >= kMaxGamma ? " or more" : "");

  text.row("Verdict", "{}", kVerdicts.at(static_cast<std::size_t>(comparison.verdict)));
  text.row("", "{:.2f}% of the points pass, or {:.2f}% with allowance for noise; {:g}% must",
           100 * comparison.passing_share, 100 * comparison.agreeing_share, 100 * criteria.pass_rate);
  text.row("", "the mean difference is {:.2f}% of the peak; {:.2f}% is allowed, or {:.2f}% with noise",
           100 * std::abs(differences.mean), 100 * comparison.passing_mean_difference,
           100 * comparison.allowed_mean_difference);
  if (comparison.verdict == Verdict::kTooNoisy) {
    text.row("", "the noise is about {:.2g}% of the peak: run more histories, or widen --gamma",
             100 * comparison.noise);
  }
  return text.str();
}

std::string comparison_as_json(const ComparedDoses& compared) {
  const auto& [evaluated, reference, layout, criteria, comparison] = compared;
  JsonDocument json;
  json.set({"agree"}, comparison.verdict == Verdict::kAgree);
  json.set({"evaluated", "file"}, evaluated);
  json.set({"evaluated", "peak"}, comparison.evaluated_peak.dose);
  json.set({"reference", "file"}, reference);
  json.set({"reference", "peak"}, comparison.reference_peak.dose);
  json.set({"threshold"}, criteria.threshold);
  json.set({"points"}, comparison.points);
  json.set({"points_outside"}, comparison.outside);
  json.set({"points_uncovered"}, comparison.uncovered);
  json.set({"points_in_air"}, comparison.in_air);

  const Differences& differences = comparison.differences;
  json.set({"difference", "of_sums"}, differences.of_sums);
  json.set({"difference", "mean"}, differences.mean);
  json.set({"difference", "rms"}, differences.rms);
  json.set({"difference", "largest"}, differences.largest);
  json.set({"difference", "largest_at_cm"},
           std::vector(differences.largest_at_cm.begin(), differences.largest_at_cm.end()));
  json.set({"z_scores"}, nullptr);
  if (const auto& z = comparison.z_scores) {
    json.set({"z_scores", "mean"}, z->mean);
    json.set({"z_scores", "rms"}, z->rms);
    json.set({"z_scores", "within_2"}, z->share_within_2);
    json.set({"z_scores", "within_3"}, z->share_within_3);
  }
  json.set({"gamma", "dose_tolerance"}, criteria.dose_share);
  json.set({"gamma", "distance_cm"}, criteria.distance_cm);
  json.set({"gamma", "local"}, criteria.local);
  json.set({"gamma", "points"}, comparison.gamma.points);
  json.set({"gamma", "pass_rate"}, comparison.gamma.pass_rate);
  json.set({"gamma", "mean"}, comparison.gamma.mean);
  json.set({"gamma", "largest"}, comparison.gamma.largest);
  json.set({"verdict", "outcome"},
           std::string(kVerdictKeys.at(static_cast<std::size_t>(comparison.verdict))));
  json.set({"verdict", "noise"}, comparison.noise);
  json.set({"verdict", "passing_share"}, comparison.passing_share);
  json.set({"verdict", "passing_mean_difference"}, comparison.passing_mean_difference);
  json.set({"verdict", "agreeing_share"}, comparison.agreeing_share);
  json.set({"verdict", "required_share"}, criteria.pass_rate);
  json.set({"verdict", "allowed_mean_difference"}, comparison.allowed_mean_difference);
  return json.dump() + "\n";
}

}  // namespace

std::string describe_comparison(const ComparedDoses& compared, bool as_json) {
  return (as_json ? comparison_as_json : comparison_as_text)(compared);
}

}  // namespace voxdose

#include <array>
#include <cmath>
#include <string>
#include <vector>

#include "io/base/json.h"
#include "io/report/summaries.h"
#include "sim/result/gamma.h"
#include "sim/setup/regions/region_checks.h"

namespace voxdose {
namespace {

// In the order of Verdict.
constexpr std::array kVerdicts = {"the doses agree", "the doses DISAGREE", "TOO NOISY to tell"};
constexpr std::array kVerdictKeys = {"agree", "disagree", "too_noisy"};

/// What the shares are of.
const char* basis_of(const Criteria& criteria) {
  return criteria.reference_dose ? "the reference dose" : "the peak";
}

std::string format_failing_regions(const ComparedDoses& compared) {
  constexpr std::size_t kMostNamed = 12;
  std::vector<std::string> regions;
  regions.reserve(compared.failing_regions.size());
  for (const auto& [name, rate] : compared.failing_regions)
    regions.push_back(fmt::format("{} ({})", name, format_pass_rate(rate)));
  return fmt::format("the gamma pass rate is under {:g}% in {}", 100 * compared.criteria.pass_rate,
                     list_of(regions, kMostNamed));
}

std::string format_largest(const Differences& differences) {
  const auto format = [](double difference, const Point& at_cm) {
    return fmt::format("{:+.2f}% at {}", 100 * difference, format_position(at_cm));
  };
  const std::string largest = format(differences.largest, differences.largest_at_cm);
  if (differences.surest == differences.largest) return "largest " + largest;
  if (differences.surest == 0) return fmt::format("largest {}, which is within its noise", largest);
  return fmt::format("largest beyond noise {}; with noise {}",
                     format(differences.surest, differences.surest_at_cm), largest);
}

void set_high_dose(JsonDocument& json, const std::optional<HighDose>& high) {
  json.set({"high_dose"}, nullptr);
  if (!high) return;
  json.set({"high_dose", "ratio"}, high->ratio);
  json.set({"high_dose", "least_dose"}, high->least_dose);
  json.set({"high_dose", "points"}, high->points);
  json.set({"high_dose", "passing_share"}, high->passing_share);
  json.set({"high_dose", "passing_deviation"}, high->passing_deviation);
  json.set({"high_dose", "allowed_deviation"}, high->allowed_deviation);
  json.set({"high_dose", "outcome"}, std::string(key_of(high->verdict)));
}

std::string comparison_as_text(const ComparedDoses& compared) {
  const Comparison& comparison = compared.comparison;
  TextReport text;
  text.row("Evaluated", "{}: peak {:.5g}{}", compared.evaluated, comparison.evaluated_peak.dose,
           compared.criteria.normalize_to_peak ? ", scaled to the reference's" : "");
  text.row("Reference", "{}: peak {:.5g}; {}", compared.reference, comparison.reference_peak.dose,
           compared.layout);
  for (const ReportFact& fact : comparison_facts(compared)) text.row(fact.label, "{}", fact.text);
  if (!compared.failing_regions.empty()) text.row("Regions", "{}", format_failing_regions(compared));
  text.row("Verdict", "{}", words_of(comparison.verdict));
  for (const std::string& reason : verdict_reasons(compared)) text.row("", "{}", reason);
  return text.str() + compared.written;
}

std::string comparison_as_json(const ComparedDoses& compared) {
  const Criteria& criteria = compared.criteria;
  const Comparison& comparison = compared.comparison;
  JsonDocument json;
  json.set({"agree"}, comparison.verdict == Verdict::kAgree);
  set_high_dose(json, comparison.high_dose);
  json.set({"evaluated", "file"}, compared.evaluated);
  json.set({"evaluated", "peak"}, comparison.evaluated_peak.dose);
  json.set({"reference", "file"}, compared.reference);
  json.set({"reference", "peak"}, comparison.reference_peak.dose);
  json.set({"reference_dose"}, comparison.reference_dose);
  json.set({"region"}, nullptr);
  if (compared.region) json.set({"region"}, *compared.region);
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
  json.set({"difference", "beyond_noise"}, nullptr);
  if (differences.surest != 0) {
    json.set({"difference", "beyond_noise", "largest"}, differences.surest);
    json.set({"difference", "beyond_noise", "at_cm"},
             std::vector(differences.surest_at_cm.begin(), differences.surest_at_cm.end()));
  }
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
  json.set({"gamma", "failing_regions"}, nullptr);
  for (const auto& [name, rate] : compared.failing_regions)
    json.set({"gamma", "failing_regions", name}, rate);
  json.set({"verdict", "outcome"}, std::string(key_of(comparison.verdict)));
  json.set({"verdict", "noise"}, comparison.noise);
  json.set({"verdict", "passing_share"}, comparison.passing_share);
  json.set({"verdict", "passing_mean_difference"}, comparison.passing_mean_difference);
  json.set({"verdict", "agreeing_share"}, comparison.agreeing_share);
  json.set({"verdict", "required_share"}, criteria.pass_rate);
  json.set({"verdict", "allowed_mean_difference"}, comparison.allowed_mean_difference);
  return json.dump() + "\n";
}

}  // namespace

std::string_view words_of(Verdict verdict) { return kVerdicts.at(static_cast<std::size_t>(verdict)); }
std::string_view key_of(Verdict verdict) { return kVerdictKeys.at(static_cast<std::size_t>(verdict)); }

std::string format_gamma_criteria(const Criteria& criteria) {
  return fmt::format("{:g}%/{:g}mm {}", 100 * criteria.dose_share, 10 * criteria.distance_cm,
                     criteria.local ? "local" : "global");
}

std::string format_pass_rate(double share) {
  constexpr double kProductRounding = 1e-9;
  return fmt::format("{:.2f}%", std::floor(1e4 * share + kProductRounding) / 100);
}

std::vector<ReportFact> comparison_facts(const ComparedDoses& compared) {
  const Criteria& criteria = compared.criteria;
  const Comparison& comparison = compared.comparison;
  std::vector<ReportFact> facts;
  const auto add = [&]<class... Args>(const char* label, fmt::format_string<Args...> format, Args&&... args) {
    facts.push_back({label, fmt::format(format, std::forward<Args>(args)...)});
  };
  if (const auto& high = comparison.high_dose) {
    add("High dose", "mean ratio {:.3f} ({:+.2f}%) in the {} points above {:.4g}", high->ratio,
        100 * (high->ratio - 1), format_count(high->points), high->least_dose);
  }
  add("Points", "{} above {:g}% of {}{}", format_count(comparison.points), 100 * criteria.threshold,
      criteria.reference_dose ? fmt::format("the reference dose of {:g}", *criteria.reference_dose)
                              : "the reference's peak",
      compared.region ? ", in " + *compared.region : "");
  if (comparison.uncovered > 0)
    add("", "{} of them are not covered, and fail", format_count(comparison.uncovered));
  if (comparison.in_air > 0)
    add("", "{} more are in air whose dose is noisy or 0, and are left out", format_count(comparison.in_air));

  const Differences& differences = comparison.differences;
  add("Difference", "{:+.2f}% in the sum of the doses", 100 * differences.of_sums);
  add("", "as a share of {}: mean {:+.2f}%, rms {:.2f}%, {}", basis_of(criteria), 100 * differences.mean,
      100 * differences.rms, format_largest(differences));
  if (const auto& z = comparison.z_scores) {
    add("z-scores",
        "mean {:+.2f}, rms {:.2f}; {:.1f}% within 2, {:.1f}% within 3 (noise alone: 0, 1, 95.4%, 99.7%)",
        z->mean, z->rms, 100 * z->share_within_2, 100 * z->share_within_3);
  }
  const GammaSummary& gamma = comparison.gamma;
  add("Gamma", "{}: {} of {} points pass; mean {:.2f}, largest {:.2f}{}", format_gamma_criteria(criteria),
      format_pass_rate(gamma.pass_rate), format_count(gamma.points), gamma.mean, gamma.largest,
      gamma.largest >= kMaxGamma ? " or more" : "");
  return facts;
}

std::vector<std::string> verdict_reasons(const ComparedDoses& compared) {
  const Comparison& comparison = compared.comparison;
  const char* basis = basis_of(compared.criteria);
  std::vector<std::string> reasons = {
      fmt::format("{} of the points pass, or {} with allowance for noise; {:g}% must",
                  format_pass_rate(comparison.passing_share), format_pass_rate(comparison.agreeing_share),
                  100 * compared.criteria.pass_rate),
      fmt::format("the mean difference is {:.2f}% of {}; {:.2f}% is allowed, or {:.2f}% with noise",
                  100 * std::abs(comparison.differences.mean), basis,
                  100 * comparison.passing_mean_difference, 100 * comparison.allowed_mean_difference)};
  if (const auto& high = comparison.high_dose; high && high->verdict != Verdict::kAgree) {
    reasons.insert(
        reasons.begin(),
        fmt::format("the high dose is {:.2f}% too {}, and {} of its points pass; {:.2f}% is allowed, or "
                    "{:.2f}% with noise",
                    100 * std::abs(high->ratio - 1), high->ratio < 1 ? "low" : "high",
                    format_pass_rate(high->passing_share), 100 * high->passing_deviation,
                    100 * high->allowed_deviation));
  }
  if (comparison.verdict == Verdict::kTooNoisy) {
    reasons.push_back(fmt::format("the noise is about {:.2g}% of {}: run more histories, or widen --gamma",
                                  100 * comparison.noise, basis));
  }
  return reasons;
}

std::string describe_comparison(const ComparedDoses& compared, bool as_json) {
  return (as_json ? comparison_as_json : comparison_as_text)(compared);
}

}  // namespace voxdose

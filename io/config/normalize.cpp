// The key "normalize".

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string_view>

#include "io/base/json.h"
#include "io/config/keys.h"
#include "io/result/result_file.h"
#include "sim/core/text.h"
#include "sim/setup/sources/normalization.h"

namespace voxdose {
namespace {

constexpr double kMinHistories = 1e-12;
constexpr double kMaxHistories = 1e30;

double read_amount(const JsonNode& node) { return node.number(1e-12, 1e15); }

/// `key` names the initial activity or strength.
DecayTime read_decay_time(const JsonNode& node, std::string_view key) {
  node.allow_keys({key, "hours", "half_life_hours"});
  const JsonNode hours = node.at("hours", R"(the length of the exposure, or "forever")");
  DecayTime time;
  if (!hours.is_text() || hours.choice({"forever"}) != 0) time.hours = read_amount(hours);
  if (const auto half_life = node.find("half_life_hours")) time.half_life_hours = read_amount(*half_life);
  return time;
}

Normalization read_monitor_units(const JsonNode& node, const JsonNode& reference, const Irradiation& given,
                                 Notes& notes) {
  constexpr double kMaxAverageCm = 100;
  node.allow_keys({"reference", "at_cm", "gray_per_unit", "average_cm"});
  MonitorCalibration calibration{
      node.at("gray_per_unit", "the dose of one monitor unit at the calibration point, such as 0.01")
          .number(1e-6, 1e6),
      read_point(node.at("at_cm", "the calibration point in the reference, [x, y, z]"))};
  if (const auto average = node.find("average_cm"))
    calibration.average_cm = read_point(*average, 0, kMaxAverageCm);
  if (std::error_code error; !std::filesystem::exists(reference.path(), error)) {
    reference.fail("there is no {}. First run the beam under its calibration conditions, with -o that file.",
                   in_quotes(reference.path()));
  }
  return from_monitor_units(given, read_doses(reference.path()), calibration, notes);
}

Normalization read_any(const JsonNode& node, const Irradiation& given, Notes& notes) {
  node.allow_keys({"histories", "activity_MBq", "air_kerma_strength_U", "hours", "half_life_hours",
                   "air_kerma_mGy", "at_cm", "reference", "gray_per_unit", "average_cm"});
  const Words forms = {"histories", "activity_MBq", "air_kerma_strength_U", "air_kerma_mGy", "reference"};
  const bool has_form =
      std::ranges::any_of(forms, [&](std::string_view key) { return node.find(key).has_value(); });
  if (!has_form && given.sources.front().activity_bq)
    return from_activity(given, std::nullopt, read_decay_time(node, "activity_MBq"));

  const auto [key, value] = node.one_of(forms);
  if (key == "activity_MBq") return from_activity(given, read_amount(value), read_decay_time(node, key));
  if (key == "air_kerma_strength_U")
    return from_air_kerma_strength(given, read_amount(value), read_decay_time(node, key));
  if (key == "reference") return read_monitor_units(node, value, given, notes);
  if (key == "air_kerma_mGy") {
    node.allow_keys({key, "at_cm"});
    const JsonNode at =
        node.at("at_cm", "the point where the air kerma was measured, with no phantom, [x, y, z]");
    return from_air_kerma(given, value.number(1e-12, 1e12), read_point(at));
  }
  node.allow_keys({"histories"});
  return {value.number(kMinHistories, kMaxHistories), {"as given"}};
}

}  // namespace

std::optional<Normalization> read_normalization(const JsonNode& root, const ProblemPlan& plan, Notes& notes) {
  const auto node = root.find("normalize");
  const Irradiation given{plan.sources, plan.phantom.outside, node ? node->where() : ""};
  const SourceEntry& first = plan.sources.front();
  if (first.decays) {
    if (node) node->fail(R"(the image already counts the decays. Remove this, or make its unit "relative".)");
    return from_decays(given);
  }
  if (!node) {
    if (first.activity_bq) {
      notes.emplace_back(
          R"(the doses are per decay. For Gy, add "normalize" with the "hours" that the image's activity acts.)");
    }
    return std::nullopt;
  }
  Normalization normalization = read_any(*node, given, notes);
  if (!(normalization.histories >= kMinHistories && normalization.histories <= kMaxHistories)) {
    node->fail("this comes to {:.3g} histories, outside {:g} to {:g}. Check the units.",
               normalization.histories, kMinHistories, kMaxHistories);
  }
  return normalization;
}

}  // namespace voxdose

#include "io/job/dose_kinds.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <string_view>

#include "io/dicom/rt_dose.h"
#include "io/job/configured.h"
#include "io/tables/cells.h"
#include "sim/core/parallel.h"
#include "sim/core/text.h"

namespace voxdose {
namespace {

/// In the order of DoseUnit.
constexpr std::array<const char*, 4> kUnitNames = {"", "Gy", "Gy per history", "RELATIVE"};

std::string unit_name(const DoseLabels& labels) {
  return kUnitNames.at(static_cast<std::size_t>(labels.unit));
}

/// Weights the evaluated dose, which must be a result's, by an RBE that depends on LET.
void weight_by_let(ComparisonDetails& details, const CompareJob& request) {
  DoseFile& dose = details.evaluated;
  if (!dose.record) {
    throw InputError("--rbe", "this model needs the LET of a result, and {} is none. Give the result first.",
                     request.evaluated);
  }
  const Rbe rbe = completed(request.rbe, {.record = *dose.record,
                                          .has_let = !dose.let_kev_um.empty(),
                                          .is_rescaled = request.scale.has_value()});
  DoseGrid& grid = dose.grid;
  run_steps(grid.dose.size(), [&](std::size_t voxel) {
    const double factor = rbe.at(grid.dose[voxel], dose.let_kev_um[voxel]);
    grid.dose[voxel] *= factor;
    if (!grid.uncertainty.empty()) grid.uncertainty[voxel] *= factor;
  });
  details.scaling.push_back("the RBE of " + rbe.describe());
  request.hooks->note(
      fmt::format("{} is weighted by the RBE of {}. Its noise is taken as that of its physical dose, which "
                  "is only an estimate: the noise of LET is not scored.",
                  request.evaluated, rbe.describe()));
}

void refuse_let_against_dose(const ComparisonDetails& details, const CompareJob& request) {
  const bool is_let = details.evaluated.labels.type == kLetDoseType;
  if (is_let == (details.reference.labels.type == kLetDoseType)) return;
  throw InputError(is_let ? request.evaluated : request.reference,
                   "this holds LET in keV/um, and not a dose. Give the dose, or two such files of LET.");
}

/// What part of which plan a dose is of, as far as its file says.
struct PlanPart {
  std::string plan_uid;
  std::optional<bool> has_all_beams{};
  std::set<std::string> beams{};
  std::size_t beam_count = 0;  ///< 0 if it is not known.
  std::optional<bool> is_one_of_many_fractions{};

  explicit PlanPart(const DoseFile& dose)
      : plan_uid(dose.record ? dose.record->treatment.plan_uid : dose.labels.plan_uid) {
    const std::string& summation = dose.labels.summation;
    for (const std::string& number :
         split_cells(dose.record ? dose.record->treatment.beams : dose.labels.beams, ' ', SIZE_MAX)) {
      if (!number.empty()) beams.insert(number);
    }
    if (dose.record && !plan_uid.empty()) {
      has_all_beams = beams.empty();
      beam_count = dose.record->treatment.beam_count;
      is_one_of_many_fractions = dose.record->treatment.is_one_fraction;
    } else if (summation.starts_with("BEAM") || summation.starts_with("CONTROL_POINT")) {
      has_all_beams = false;
      if (summation.starts_with("BEAM")) beam_count = std::max<std::size_t>(beams.size(), 1);
    } else if (summation == "PLAN" || summation == "FRACTION_SESSION") {
      has_all_beams = true;
    }
    // Systems differ in whether FRACTION and BEAM are for one session or for all.
    if (summation == "PLAN") is_one_of_many_fractions = false;
    if (summation.ends_with("_SESSION")) is_one_of_many_fractions = true;
  }

  [[nodiscard]] std::string describe_beams() const {
    if (beams.empty()) return has_all_beams == true ? "all beams" : "part of the plan";
    return fmt::format("beam{} {}", beams.size() == 1 ? "" : "s", fmt::join(beams, ", "));
  }
};

/// Says how two doses differ in what they are of. Empty if their files show no difference.
std::string difference_in_plan(const ComparisonDetails& details, const CompareJob& request) {
  const PlanPart one(details.evaluated);
  const PlanPart other(details.reference);
  const auto differ = [](std::optional<bool> first, std::optional<bool> second) {
    return first && second && first != second;
  };
  const auto against = [&](std::string_view first, std::string_view second) {
    return fmt::format("{} is the dose of {}, and {} that of {}.", request.evaluated, first,
                       request.reference, second);
  };
  if (!one.plan_uid.empty() && !other.plan_uid.empty() && one.plan_uid != other.plan_uid)
    return against("the plan " + printable(one.plan_uid), "another, " + printable(other.plan_uid));
  // The dose of a plan's only beam is that of the plan.
  const bool has_as_many = one.beam_count != 0 && one.beam_count == other.beam_count;
  if ((differ(one.has_all_beams, other.has_all_beams) && !has_as_many) ||
      (!one.beams.empty() && !other.beams.empty() && one.beams != other.beams))
    return against(one.describe_beams(), other.describe_beams());
  // The one session of a plan with a single fraction is its whole course.
  const auto is_single = [](const DoseFile& dose) {
    return dose.record && dose.record->treatment.fractions == 1 && !dose.record->treatment.is_one_fraction;
  };
  if (!differ(one.is_one_of_many_fractions, other.is_one_of_many_fractions) || is_single(details.evaluated) ||
      is_single(details.reference))
    return "";
  return one.is_one_of_many_fractions == true ? against("one fraction", "all")
                                              : against("all fractions", "one");
}

/// A result against an RT Dose is a check of that dose. Two of a kind may well be meant to be of two plans.
void check_same_plan(const ComparisonDetails& details, const CompareJob& request) {
  const std::string difference = difference_in_plan(details, request);
  if (difference.empty()) return;
  const bool is_check = details.evaluated.record.has_value() != details.reference.record.has_value();
  if (is_check && !request.scale && !request.criteria.normalize_to_peak) {
    throw InputError(fmt::format(
        "{} Give doses of the same plan, beams and fractions. If this pair is meant, pass --scale with the "
        "factor from the first to the second, which may be 1.",
        difference));
  }
  request.hooks->note(difference);
}

/// Applies --scale, and then any RBE. An effective dose loses its RBE, and a physical one gets it.
void scale_evaluated(ComparisonDetails& details, const CompareJob& request) {
  const bool is_effective = details.evaluated.labels.type == "EFFECTIVE";
  const double rbe = request.rbe.constant;
  if (const auto& physical = (is_effective ? details.reference : details.evaluated).record;
      request.rbe && physical) {
    const std::string& name = is_effective ? request.reference : request.evaluated;
    Notes notes;
    check_rbe(request.rbe, *physical, name, notes);
    if (physical->has_alphas) {
      throw InputError("--rbe",
                       "{} has alphas, and only their part is to be weighted. Export it with --rbe, and "
                       "compare that file.",
                       name);
    }
    request.hooks->note_all(notes);
  }
  details.evaluated.grid.scale(request.scale.value_or(1) * (is_effective ? 1 / rbe : rbe));
  if (request.scale) details.scaling.push_back(fmt::format("{:.6g}, as given", *request.scale));
  if (request.rbe.needs_let()) {
    weight_by_let(details, request);
  } else if (request.rbe) {
    details.scaling.push_back(fmt::format("{}{:g}, for the RBE", is_effective ? "1/" : "", rbe));
  }
}

}  // namespace

void convert_evaluated(ComparisonDetails& details, const CompareJob& request) {
  DoseLabels& evaluated = details.evaluated.labels;
  DoseLabels& reference = details.reference.labels;
  const auto require_alike = [&](std::string_view label, const std::string& one, const std::string& other,
                                 std::string_view remedy) {
    if (one.empty() || other.empty() || one == other) return;
    throw InputError(request.evaluated, "its {} is {}, and that of {} is {}. {}", label, in_quotes(one),
                     request.reference, in_quotes(other), remedy);
  };
  refuse_let_against_dose(details, request);
  refuse_unused_parameters(request.rbe);
  if (!request.assume_aligned) {
    constexpr std::string_view kRemedy =
        "Check the files. If both doses have the same coordinates, pass --assume-aligned.";
    require_alike("patient ID", evaluated.patient_id, reference.patient_id, kRemedy);
    require_alike("frame of reference", evaluated.frame_of_reference_uid, reference.frame_of_reference_uid,
                  kRemedy);
  }

  // An image does not say what it holds. Beside a physical dose, --rbe can only be about the image.
  if (request.rbe && evaluated.type.empty() && reference.type == "PHYSICAL") evaluated.type = "EFFECTIVE";
  if (request.rbe && reference.type.empty() && evaluated.type == "PHYSICAL") reference.type = "EFFECTIVE";
  const bool is_normalized = request.criteria.normalize_to_peak;
  const bool is_effective = evaluated.type == "EFFECTIVE";
  const bool has_one_effective = is_effective != (reference.type == "EFFECTIVE");
  if (evaluated.type == "ERROR" || reference.type == "ERROR") {
    require_alike("dose type", evaluated.type, reference.type,
                  "An ERROR is an uncertainty. Give the dose itself.");
  } else if (has_one_effective && !request.rbe && !is_normalized) {
    require_alike("dose type", evaluated.type, reference.type,
                  "Pass --rbe with the factor in the EFFECTIVE dose, which is 1.1 for most proton plans.");
  }
  if (request.rbe && !has_one_effective) {
    throw InputError("--rbe",
                     "this is for an EFFECTIVE dose against a physical one, and the files do not show such a "
                     "pair. Remove it. If one holds an RBE and does not say so, use --scale.");
  }

  if (!request.scale && !is_normalized) {
    require_alike("dose unit", unit_name(evaluated), unit_name(reference),
                  "Pass --scale with the factor from the first to the second, or --normalize max.");
    require_alike(
        "dose summation type", evaluated.summation, reference.summation,
        "Give doses of the same beams and fractions, or pass --scale with the factor from the first "
        "to the second, which may be 1.");
  }
  check_same_plan(details, request);
  if (request.criteria.reference_dose && reference.unit == DoseUnit::kGrayPerHistory) {
    throw InputError(
        "--reference-dose",
        R"(this is in Gy, and {} is in Gy per history. Run it with "normalize", or remove this.)",
        request.reference);
  }
  scale_evaluated(details, request);
}

}  // namespace voxdose

// The source "plan": which beams of a plan are simulated, how often, and whether they fit the phantom.

#include "io/config/plans.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "sim/core/text.h"

namespace voxdose {
namespace {

constexpr double kMaxFractions = 1000;

std::vector<const PlannedBeam*> choose_beams(const JsonNode& node, const RtPlan& plan,
                                             const std::string& path, Notes& notes) {
  std::vector<const PlannedBeam*> chosen;
  const auto listed = node.find("beams");
  for (const JsonNode& item : listed ? listed->items(1, plan.beams.size()) : std::vector<JsonNode>()) {
    const auto beam = item.is_text()
                          ? plan.beams.begin() + std::ptrdiff_t(find_name(names_of(plan.beams), item.text(),
                                                                          "beam", item.where()))
                          : std::ranges::find(plan.beams, item.number(), &PlannedBeam::number);
    if (beam == plan.beams.end()) {
      std::vector<int> numbers(plan.beams.size());
      std::ranges::transform(plan.beams, numbers.begin(), &PlannedBeam::number);
      item.fail("the plan has no beam of this number. Give one of {}.", fmt::join(numbers, ", "));
    }
    if (!beam->is_delivered()) item.fail("this beam delivers no monitor units. Remove it.");
    if (std::ranges::count(chosen, &*beam) > 0) item.fail("this beam is listed twice. Remove one.");
    chosen.push_back(&*beam);
  }
  if (listed) return chosen;
  std::vector<std::string> skipped;
  for (const PlannedBeam& beam : plan.beams) {
    if (beam.is_delivered()) {
      chosen.push_back(&beam);
    } else {
      skipped.push_back(fmt::format("{} {}", beam.number, in_quotes(beam.name)));
    }
  }
  if (chosen.empty())
    throw InputError(path, "no beam has monitor units. Export the plan with its fraction scheme.");
  if (!skipped.empty())
    notes.push_back(fmt::format("{}: these beams are for setup or have no MU, and are left out: {}.", path,
                                fmt::join(skipped, ", ")));
  return chosen;
}

void require_this_patient(const RtPlan& plan, const PatientIdentity& scanned, const std::string& path) {
  if (scanned.frame_of_reference_uid.empty()) return;
  const std::string& frame = plan.patient.frame_of_reference_uid;
  if (!frame.empty() && frame != scanned.frame_of_reference_uid) {
    throw InputError(
        path,
        "the plan's frame of reference, {}, is not the CT's, {}. Give the plan that was made on this CT.",
        printable(frame), printable(scanned.frame_of_reference_uid));
  }
  if (plan.patient.patient_id != scanned.patient_id) {
    throw InputError(path, "the plan's patient ID, {}, is not the CT's, {}. Give this patient's plan.",
                     in_quotes(plan.patient.patient_id), in_quotes(scanned.patient_id));
  }
}

/// A run has one phantom and one machine.
void require_alike(const PlannedBeam& beam, const PlannedBeam& first, const SourceContext& context) {
  if (beam.boluses != first.boluses || beam.machine != first.machine) {
    throw InputError(
        beam.where,
        R"(its {} is not that of beam {}. Run them apart, by "beams", and add the results with `voxdose sum`.)",
        beam.machine != first.machine ? "machine" : "bolus", first.number);
  }
  if (beam.boluses.size() > context.boluses) {
    throw InputError(
        beam.where,
        R"(it is planned with a bolus that the phantom lacks. Paint that structure in "shapes" of "phantom".)");
  }
  if (beam.boluses.size() < context.stated_boluses) {
    throw InputError(
        beam.where,
        R"(it is planned without a bolus that the structure set paints. Name that in "except" of the )"
        R"(phantom's "overrides", or paint it in "shapes" if it is meant.)");
  }
}

double units_of(const PlannedBeam& beam, std::optional<double> fractions) {
  double units = 0;
  for (const BeamCourse& course : beam.courses) {
    if (!fractions && !course.fractions)
      throw InputError(beam.where,
                       R"(the plan does not say how many fractions it has. Add "fractions" to the source.)");
    units += course.monitor_units * fractions.value_or(course.fractions.value_or(1));
  }
  constexpr double kFewestProtons = 1e6;
  const bool counts_particles = beam.protons && beam.protons->counts_particles;
  if (counts_particles && units < kFewestProtons)
    throw InputError(
        beam.where,
        "its meterset is only {:g} protons. If that is in millions, export it in MU or in protons.", units);
  if (units > kMostUnits && !counts_particles)
    throw InputError(beam.where, "it has {:g} MU. Check the plan.", units);
  return units;
}

PatientPosition position_of(const PlannedBeam& beam, const JsonNode& node, SourceContext& context) {
  if (beam.patient_position.empty()) return read_patient_position(node, context);
  refuse_keys(node, {"patient_position"}, "the plan already says how the patient lies. Remove this key.");
  const auto* const found = std::ranges::find(kPatientPositionNames, beam.patient_position);
  if (found == kPatientPositionNames.end()) {
    throw InputError(beam.where, "the patient's position is {}, and only {} are modelled. Check the plan.",
                     in_quotes(beam.patient_position), fmt::join(kPatientPositionNames, ", "));
  }
  if (const std::string& scanned = context.patient.patient_position; !scanned.empty() && scanned != *found)
    note_once(fmt::format("the plan is for a patient who lies {}, but the CT was taken {}.", *found,
                          in_quotes(scanned)),
              context.notes);
  return static_cast<PatientPosition>(found - kPatientPositionNames.begin());
}

/// Returns the number of fractions if all have the same beams, or else 0.
double equal_fractions(std::span<const PlannedBeam* const> chosen, std::optional<double> fractions) {
  const BeamCourse& first = chosen.front()->courses.front();
  for (const PlannedBeam* beam : chosen) {
    if (beam->courses.size() > 1 || beam->courses.front().group != first.group) return 0;
  }
  return fractions.value_or(first.fractions.value_or(0));
}

/// Records what an RT Dose must say, if it can say what this dose is.
void link_plan(const RtPlan& plan, std::span<const PlannedBeam* const> chosen,
               std::optional<double> fractions, Treatment& treatment) {
  std::vector<int> numbers;
  bool is_whole_course = true;
  bool is_one_group = true;
  for (const PlannedBeam* beam : chosen) {
    numbers.push_back(beam->number);
    for (const BeamCourse& course : beam->courses) {
      is_whole_course = is_whole_course && (!fractions || fractions == course.fractions);
      is_one_group = is_one_group && course.group == chosen.front()->courses.front().group;
    }
  }
  const bool has_all_beams =
      std::ssize(chosen) == std::ranges::count_if(plan.beams, &PlannedBeam::is_delivered);
  if (!(has_all_beams && is_whole_course) && !(is_one_group && (is_whole_course || fractions == 1))) return;
  treatment.plan_uid = plan.uid;
  treatment.beams = has_all_beams ? "" : fmt::format("{}", fmt::join(numbers, " "));
  treatment.is_one_fraction = !is_whole_course;
  treatment.beam_count = static_cast<std::uint32_t>(chosen.size());
}

}  // namespace

std::vector<SourceEntry> read_plan_source(const JsonNode& node, SourceContext& context) {
  node.allow_keys({"type", "file", "machine", "beams", "fractions", "columns", "patient_position", "model",
                   "treatment_date", "direction", "devices_painted", "flattening_filter"});
  const std::string path = existing_path(node.at("file", "an RT Plan or an RT Ion Plan"));
  const RtPlan plan = read_rt_plan(path);
  require_this_patient(plan, context.patient, path);
  if (plan.implant || plan.is_of_ions)
    refuse_keys(node, {"flattening_filter"}, "this is for a plan of photon beams. Remove it.");
  std::optional<double> fractions;
  if (const auto given = node.find("fractions")) fractions = double(given->count(1, kMaxFractions));
  if (plan.implant) return {implant_of(plan, path, fractions, node, context)};
  refuse_keys(
      node, {"model", "treatment_date", "direction", "devices_painted"},
      R"(this is for brachytherapy, and the plan is of external beams, which take "machine". Remove it.)");
  const std::vector<const PlannedBeam*> chosen = choose_beams(node, plan, path, context.notes);
  for (const PlannedBeam* beam : chosen) {
    if (beam->refusal) throw InputError(*beam->refusal);
  }
  link_plan(plan, chosen, fractions, context.treatment);
  context.treatment.fractions = equal_fractions(chosen, fractions);

  std::vector<ChosenBeam> beams;
  for (const PlannedBeam* beam : chosen) {
    require_alike(*beam, *chosen.front(), context);
    beams.push_back(
        {beam,
         units_of(*beam, fractions),
         {.isocenter_cm = beam->isocenter_cm, .patient_position = position_of(*beam, node, context)},
         fmt::format("beam {} {}", beam->number, in_quotes(beam->name))});
  }
  return (plan.is_of_ions ? proton_fields_of : linacs_of)(beams, node, context);
}

}  // namespace voxdose

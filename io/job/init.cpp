#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "io/config/machine.h"
#include "io/config/proton_machine.h"
#include "io/config/sealed_model.h"
#include "io/job/plan_export.h"
#include "io/job/treatments.h"
#include "io/report/summaries.h"
#include "sim/core/text.h"

namespace voxdose {
namespace {

namespace fs = std::filesystem;

std::string generic_machine(std::span<const PlannedBeam> beams, const std::string& plan) {
  for (const std::string_view name : {"varian-millennium", "varian-hd120", "elekta-agility"}) {
    const Machine machine = read_machine(std::string(name));
    if (std::ranges::all_of(beams, [&](const PlannedBeam& beam) { return has_leaves_of(beam, machine); }))
      return std::string(name);
  }
  throw InputError(plan,
                   "no built-in machine has this plan's leaves. Describe yours, and pass it as --machine.");
}

bool is_built_in_model(const std::string& name) {
  return std::ranges::count(kBuiltInSealedModels, lower_case(name)) > 0;
}

/// The built-in model that all of a plan's sources are named after.
std::string named_model(const PlannedImplant& implant, const std::string& plan) {
  std::string_view model;
  for (const PlannedChannel& channel : implant.channels) {
    const std::string& description = implant.sources[channel.source].description;
    const std::string_view found = sealed_model_named_in(description);
    if (found.empty() || (!model.empty() && model != found)) {
      throw InputError(
          plan, "its source, {}, does not tell which model it is. Pass --model with a file, or one of {}.",
          in_quotes(description), fmt::join(kBuiltInSealedModels, ", "));
    }
    model = found;
  }
  return std::string(model);
}

/// The names of the structures of one role that enclose something, in quotes.
std::vector<std::string> names_in_role(const PlanExport& found, StructureRole role,
                                       std::span<const double> but_numbers = {}) {
  std::vector<std::string> names;
  for (const Structure& structure : found.structures) {
    if (structure.role == role && !structure.contours.empty() &&
        std::ranges::count(but_numbers, structure.number) == 0)
      names.push_back(as_json_text(structure.name));
  }
  return names;
}

class ConfigurationText {
 public:
  ConfigurationText(const PlanExport& found, const std::string& output)
      : found_(&found), folder_(fs::weakly_canonical(fs::absolute(output).parent_path())) {}

  [[nodiscard]] std::string of(const std::string& machine, std::span<const double> boluses,
                               bool is_of_ions) const {
    const bool is_generic = is_built_in_machine(machine);
    std::string text = "{\n  \"phantom\": {\n" + phantom(boluses) + "  },\n";
    text += grid();
    if (!found_->structure_set.empty())
      text += fmt::format("  \"regions\": {{\"structure_set\": {}}},\n", path(found_->structure_set));
    if (is_generic)
      text += "  // This machine is generic. `voxdose commission` fits one to your own measurements.\n";
    text += fmt::format("  \"sources\": [{{\"type\": \"plan\", \"file\": {}, \"machine\": {}}}],\n",
                        path(found_->plan), is_generic ? as_json_text(machine) : path(machine));
    return text +
           (is_of_ions
                ? R"(  "score": {"dose_to": "water"},  // as most proton planning systems report; add "let": true for LET)"
                : R"(  "score": {"dose_to": "medium"},  // or "water", if the planning system reports that)") +
           "\n" +
           R"(  "run": {"target_uncertainty": 0.01})"
           "\n}\n";
  }

  [[nodiscard]] std::string of(const std::string& model, const PlannedImplant& implant) const {
    std::string text =
        found_->ct.empty() ? water_around(implant) : "{\n  \"phantom\": {\n" + phantom({}) + "  },\n";
    if (!found_->structure_set.empty())
      text += fmt::format("  \"regions\": {{\"structure_set\": {}}},\n", path(found_->structure_set));
    text += fmt::format("  \"sources\": [{{\"type\": \"plan\", \"file\": {}, \"model\": {}}}],\n",
                        path(found_->plan),
                        is_built_in_model(model) ? as_json_text(model) : "{\"file\": " + path(model) + "}");
    constexpr double kYearHours = 365 * 24;  // Cobalt and caesium, whose electrons go farther, live longer.
    if (implant.sources[implant.channels.front().source].half_life_hours.value_or(0) < kYearHours)
      text += "  \"physics\": {\"electron_transport\": false},  // at these energies, kerma is dose\n";
    return text +
           "  \"score\": {\"dose_to\": \"medium\"},  // as TG-186 asks; or \"water\"\n"
           "  \"run\": {\"histories\": 2e7}\n}\n";
  }

 private:
  /// Enough water for all the scatter near the sources.
  [[nodiscard]] static std::string water_around(const PlannedImplant& implant) {
    const bool has_seeds = implant.kind != ImplantKind::kAfterloaded;
    const double voxel_cm = has_seeds ? 0.1 : 0.2;
    BoxShape box = kNoBox;
    for (const PlannedChannel& channel : implant.channels) {
      for (const PlannedDwell& dwell : channel.dwells) box = enclosing(box, dwell.position_cm);
    }
    box = grown(box, has_seeds ? 7 : 15);
    Point shape{};
    for (std::size_t i = 0; i < 3; ++i) {
      box.min_cm[i] = std::floor(box.min_cm[i]);
      shape[i] = std::ceil((box.max_cm[i] - box.min_cm[i]) / voxel_cm);
    }
    return fmt::format(
        "{{\n  // The export has no CT, so all is water, as in TG-43.\n  \"phantom\": {{\"fill\": "
        "\"water\", \"overrides\": false}},\n"
        "  \"grid\": {{\"voxel_cm\": [{0}, {0}, {0}], \"corner_cm\": [{1}], \"shape\": [{2}]}},\n",
        voxel_cm, fmt::join(box.min_cm, ", "), fmt::join(shape, ", "));
  }

  [[nodiscard]] std::string path(const std::string& given) const {
    const std::string relative = fs::proximate(given, folder_).string();
    return as_json_text(is_built_in_machine(relative) ? "./" + relative : relative);
  }

  [[nodiscard]] std::string grid() const {
    constexpr double kVoxelCm = 0.25;
    if (!found_->doses.empty())
      return fmt::format("  \"grid\": {{\"like\": {}}},  // the planned dose's voxels\n",
                         path(found_->doses.front().path));
    std::string keys = fmt::format(R"("voxel_cm": [{0}, {0}, {0}])", kVoxelCm);
    if (found_->ct.empty()) {
      constexpr double kMarginCm = 1;
      Point low_cm = {HUGE_VAL, HUGE_VAL, HUGE_VAL};
      Point high_cm = points::scaled(low_cm, -1);
      for (const Structure& structure : found_->structures) {
        for (const Point& corner : structure.contours | std::views::join) {
          for (std::size_t i = 0; i < 3; ++i) {
            low_cm[i] = std::min(low_cm[i], std::floor(corner[i] - kMarginCm));
            high_cm[i] = std::max(high_cm[i], std::ceil(corner[i] + kMarginCm));
          }
        }
      }
      keys += fmt::format(R"(, "corner_cm": [{}], "shape": [{}])", fmt::join(low_cm, ", "),
                          fmt::join(points::scaled(points::minus(high_cm, low_cm), 1 / kVoxelCm), ", "));
    }
    return "  \"grid\": {" + keys + "},\n";
  }

  [[nodiscard]] std::string shape(std::string_view names, std::string_view keys) const {
    return fmt::format(R"({{"structure_set": {}, "structure": {}, {}}})", path(found_->structure_set), names,
                       keys);
  }

  [[nodiscard]] std::string phantom(std::span<const double> boluses) const {
    const std::vector<std::string> outlines = names_in_role(*found_, StructureRole::kOutline);
    const std::vector<std::string> unused = names_in_role(*found_, StructureRole::kBolus, boluses);
    bool has_scanned_support = false;  // Its matter is what the CT shows.
    std::vector<std::string> shapes;
    for (const Structure& structure : found_->structures) {
      if (structure.contours.empty()) continue;
      const StatedMatter& matter = structure.matter;
      const bool is_stated = matter.mass_density || matter.electron_density || matter.stopping_power;
      if (structure.role == StructureRole::kSupport || structure.role == StructureRole::kFixation)
        has_scanned_support = has_scanned_support || !is_stated;
      if (structure.role == StructureRole::kBolus && !is_stated &&
          std::ranges::count(boluses, structure.number) > 0)
        shapes.push_back(shape(as_json_text(structure.name), R"("material": "water")"));
    }
    std::string text;
    if (!found_->ct.empty()) {
      text = R"(    // For your scanner's own densities, add "calibration": {"file": "hu.csv"}.)"
             "\n";
      text += fmt::format("    \"ct\": {}", path(found_->ct));
      if (!found_->series.empty()) text += fmt::format(",\n    \"series\": {}", as_json_text(found_->series));
      if (!outlines.empty() && !has_scanned_support) {
        const std::string names =
            outlines.size() == 1 ? outlines.front() : fmt::format("[{}]", fmt::join(outlines, ", "));
        shapes.insert(shapes.begin(), shape(names, R"("invert": true, "material": "air")"));
      }
    } else if (!outlines.empty()) {
      text =
          "    // The export has no CT, so the patient is water. Add shapes for lung and bone.\n    "
          "\"fill\": \"air\"";
      for (const std::string& name : outlines | std::views::reverse)
        shapes.insert(shapes.begin(), shape(name, R"("material": "water")"));
    } else {
      throw InputError(found_->plan,
                       "the export has no CT and no outline of the patient. Export the CT too.");
    }
    if (!unused.empty())
      text += fmt::format(
          ",\n    // The beams do not use these boluses.\n    \"overrides\": {{\"except\": [{}]}}",
          fmt::join(unused, ", "));
    if (!shapes.empty()) {
      text += fmt::format(
          ",\n    // As in a planning system, the outline bounds the patient.\n    \"shapes\": [{}]",
          fmt::join(shapes, ",\n               "));
    }
    return text + "\n";
  }

  const PlanExport* found_;
  fs::path folder_;
};

std::string choose_machine(const RtPlan& plan, const std::string& plan_path, const InitRequest& request) {
  if (request.model)
    throw InputError(plan_path, "this is a plan of external beams. Pass --machine, not --model.");
  if (plan.is_of_ions && (!request.machine || is_built_in_machine(*request.machine))) {
    throw InputError(
        plan_path,
        "this is a plan of ions, and no proton machine is built in. Pass your beam model, or a file that "
        "`voxdose commission` wrote, as --machine.");
  }
  std::string machine = request.machine ? *request.machine : generic_machine(plan.beams, plan_path);
  if (plan.is_of_ions) {
    read_proton_machine(machine);
  } else {
    read_machine(machine);
  }
  return machine;
}

std::string choose_model(const PlannedImplant& implant, const std::string& plan_path,
                         const InitRequest& request) {
  if (request.machine)
    throw InputError(plan_path, "this is a plan of brachytherapy. Pass --model, not --machine.");
  if (!request.model) return named_model(implant, plan_path);
  if (std::error_code error; !fs::exists(*request.model, error))
    built_in_sealed_model(*request.model, "--model");
  return *request.model;
}

void describe_implant(const PlanExport& found, const PlannedImplant& implant, TextReport& report) {
  const std::size_t count = implant.channels.size();
  report.row("Plan", "{}: {} {}{}", found.plan, count,
             implant.kind == ImplantKind::kAfterloaded ? "channel" : "seed", count == 1 ? "" : "s");
  report.row("Source", "{}", printable(implant.sources[implant.channels.front().source].description));
}

void note_structures(const PlanExport& found, std::span<const double> boluses, const JobHooks& hooks) {
  if (const auto outlines = names_in_role(found, StructureRole::kOutline); outlines.size() > 1) {
    hooks.note(
        fmt::format("{}: it has several outlines, {}, and the patient is all that lies in any of them. If "
                    "one is outdated, "
                    R"(remove it from "shapes".)",
                    found.structure_set, fmt::join(outlines, ", ")));
  }
  if (const auto unused = names_in_role(found, StructureRole::kBolus, boluses); !unused.empty()) {
    hooks.note(
        fmt::format("{}: these boluses are left out, since the plan does not refer to them: {}. If one is in "
                    "place during "
                    R"(treatment, add it to "shapes".)",
                    found.structure_set, fmt::join(unused, ", ")));
  }
}

void describe_doses(std::span<const ExportedFile> doses, TextReport& report) {
  if (doses.empty() || doses.front().summation == "PLAN") {
    report.row("Planned dose", "{}", doses.empty() ? "none" : doses.front().path);
    return;
  }
  report.row("Planned dose", "none is labelled as that of the whole plan");
  for (const ExportedFile& dose : doses)
    report.row("", "{}: summation type {}{}", dose.path, printable(dose.summation),
               dose.beams.empty() ? "" : ", of beam " + dose.beams);
  if (!doses.front().beams.empty())
    report.row("", R"(to compare with one, run its "beams" alone; or export the plan's total dose)");
}

}  // namespace

std::string init_configuration(const std::string& folder, const InitRequest& request, const JobHooks& hooks) {
  JsonFile file(request.output, request.overwrite);
  if (request.machine) refuse_input_as_output(*request.machine, request.output);
  if (request.model) refuse_input_as_output(*request.model, request.output);
  const std::vector<ExportedFile> files = survey_export(folder);
  const std::string plan_path = request.plan ? *request.plan : find_plan(files, folder);
  RtPlan plan = read_rt_plan(plan_path);
  std::erase_if(plan.beams, [](const PlannedBeam& beam) { return !beam.is_delivered(); });
  const PlanExport found = find_parts(files, plan, {plan_path}, folder);
  const std::string machine = plan.implant ? choose_model(*plan.implant, plan_path, request)
                                           : choose_machine(plan, plan_path, request);
  const ConfigurationText writer(found, request.output);
  const std::vector<double> boluses = plan.beams.empty() ? std::vector<double>() : plan.beams.front().boluses;
  const std::string text =
      plan.implant ? writer.of(machine, *plan.implant) : writer.of(machine, boluses, plan.is_of_ions);

  if (found.is_other_set)
    hooks.note(found.structure_set +
               ": the plan names another structure set on the same CT. Check that "
               "this one has the same outline and overrides.");
  note_structures(found, boluses, hooks);
  TextReport report;
  if (plan.implant) {
    describe_implant(found, *plan.implant, report);
  } else {
    report.row("Plan", "{}: {} beam{}", plan_path, plan.beams.size(), plan.beams.size() == 1 ? "" : "s");
  }
  const std::string no_ct =
      plan.implant ? "none, so all is water" : "none, so the outline is filled with water";
  report.row("CT", "{}", found.ct.empty() ? no_ct : found.ct);
  report.row("Structures", "{}", found.structure_set.empty() ? "none" : found.structure_set);
  describe_doses(found.doses, report);
  report.row(plan.implant ? "Model" : "Machine", "{}{}", machine,
             is_built_in_machine(machine) ? ", which is generic" : "");
  // The file is written first, since most refusals are mended by editing it.
  const std::string written = file.write("Written", text, hooks);
  try {
    hooks.note_all(parse_configuration(text, request.output).notes);
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("{} was written, but cannot run as it is. {}", request.output, error.what()));
  }
  return report.str() + written;
}

}  // namespace voxdose

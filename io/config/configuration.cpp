#include "io/config/configuration.h"

#include <algorithm>
#include <limits>

#include "io/base/json.h"
#include "io/base/text_file.h"
#include "io/config/keys.h"
#include "io/result/result_file.h"
#include "sim/commission/ctdi.h"
#include "sim/core/text.h"
#include "sim/physics/matter/library.h"
#include "sim/setup/phantom/borrowed_grid.h"
#include "sim/setup/phantom/scan_ends.h"
#include "sim/setup/sources/normalization.h"
#include "sim/setup/sources/sealed_checks.h"

namespace voxdose {
namespace {

constexpr std::uint64_t kMaxCount = std::numeric_limits<std::uint64_t>::max();

std::optional<double> number_at(const JsonNode& node, std::string_view key) {
  const auto value = node.find(key);
  return value ? std::optional(value->number()) : std::nullopt;
}

PhysicsSettings read_physics(const JsonNode& node) {
  node.allow_keys({"electron_transport", "electron_cutoff_MeV", "delta_threshold_MeV", "photon_cutoff_MeV",
                   "step_scale", "cutoff_scale"});
  const auto electrons = node.find("electron_transport");
  return {.electron_transport = !electrons || electrons->flag(),
          .electron_cutoff_mev = number_at(node, "electron_cutoff_MeV"),
          .delta_threshold_mev = number_at(node, "delta_threshold_MeV"),
          .photon_cutoff_mev = number_at(node, "photon_cutoff_MeV"),
          .step_scale = number_at(node, "step_scale").value_or(1),
          .cutoff_scale = number_at(node, "cutoff_scale").value_or(1)};
}

RunSettings read_run(const JsonNode& node) {
  refuse_keys(node, {"overwrite"},
              "only the command line can allow replacing a file. Remove this key, and pass --overwrite.");
  refuse_keys(node, {"resume"},
              "only the command line can continue a file. Remove this key, and pass --resume.");
  node.allow_keys({"histories", "seed", "first_history", "device", "threads", "analog", "no_uncertainty",
                   "target_uncertainty", "target_region", "max_seconds", "checkpoint_seconds"});
  RunSettings run;
  if (const auto value = node.find("histories")) run.histories = value->count(1, kMaxCount);
  if (const auto value = node.find("seed")) run.seed = value->count(0, kMaxCount);
  if (const auto value = node.find("first_history")) run.first_history = value->count(0, kMaxCount);
  if (const auto value = node.find("device")) {
    run.device = static_cast<DeviceRequest>(value->choice({"auto", "cpu", "gpu"}));
  }
  if (const auto value = node.find("threads")) run.threads = static_cast<int>(value->count(0, kMaxThreads));
  if (const auto value = node.find("analog")) run.analog = value->flag();
  if (const auto value = node.find("no_uncertainty")) run.uncertainty = !value->flag();
  if (const auto value = node.find("target_region")) run.target_region = value->text();
  run.target_uncertainty = number_at(node, "target_uncertainty");
  run.max_seconds = number_at(node, "max_seconds");
  run.checkpoint_seconds = number_at(node, "checkpoint_seconds");
  return run;
}

std::optional<Material> read_dose_to(const JsonNode& node, const JsonNode& root) {
  if (lower_case(node.text()) == kDoseToMedium) return std::nullopt;
  MaterialIndex materials = read_materials(root.find("materials"));
  const std::uint8_t index = use_material(node, materials);
  Material material = materials.used()[index];
  // Results are compared by this name, so a built-in material has one spelling.
  if (const auto built_in = find_built_in_material(material.name);
      built_in && built_in->elements == material.elements)
    material.name = built_in->name;
  return material;
}

/// Reads "score" into a configuration that has its phantom.
void read_score(const JsonNode& root, Configuration& configuration) {
  ProblemPlan& plan = configuration.plan;
  plan.score_let = false;
  plan.influence.reset();
  plan.dose_to.reset();
  plan.scoring_grid.reset();
  const auto score = root.find("score");
  if (!score) return;
  score->allow_keys({"dose_to", "grid", "influence", "let"});
  if (const auto let = score->find("let")) plan.score_let = let->flag();
  if (const auto influence = score->find("influence")) plan.influence = read_influence_settings(*influence);
  if (const auto dose_to = score->find("dose_to")) plan.dose_to = read_dose_to(*dose_to, root);
  if (const auto grid = score->find("grid")) {
    plan.scoring_grid =
        grid_over(lattice_of(plan.phantom.grid), "the phantom",
                  read_grid_plan(*grid, configuration.images, plan.phantom.patient(), configuration.notes));
  }
}

/// Reads "sources" into a configuration that has its phantom.
void read_source_entries(const JsonNode& root, Configuration& configuration) {
  ProblemPlan& plan = configuration.plan;
  const auto normalize = root.find("normalize");
  SourceContext context{plan.physics,
                        configuration.images,
                        plan.phantom.patient(),
                        read_materials(root.find("materials")),
                        configuration.notes,
                        normalize && normalize->find("air_kerma_strength_U"),
                        plan.influence.has_value()};
  context.grid = plan.phantom.grid;
  for (const FilledShape& filled : plan.phantom.shapes) {
    context.boluses += filled.is_bolus ? 1 : 0;
    context.stated_boluses += filled.is_bolus && !filled.origin.empty() ? 1 : 0;
  }
  plan.sources = read_sources(root.at("sources", "a list of at least one source"), context);
  configuration.treatment = context.treatment;
}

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

Normalization read_ctdi_vol(const JsonNode& node, const JsonNode& ctdi, const Irradiation& given) {
  node.allow_keys({"ctdi_vol_mGy", "phantom_cm", "collimation_cm"});
  CtdiReading reading{
      ctdi.number(1e-12, 1e12),
      node.at("phantom_cm", "the diameter of the phantom that the console names: 16 or 32").number()};
  if (const auto collimation = node.find("collimation_cm"))
    reading.collimation_cm = collimation->number(0.01, 50);
  return from_ctdi_vol(given, reading);
}

Normalization read_stated_amount(const JsonNode& node, const Irradiation& given, Notes& notes) {
  node.allow_keys({"histories", "activity_MBq", "air_kerma_strength_U", "hours", "half_life_hours",
                   "air_kerma_mGy", "at_cm", "reference", "gray_per_unit", "average_cm", "ctdi_vol_mGy",
                   "phantom_cm", "collimation_cm"});
  const Words forms = {"histories",     "activity_MBq", "air_kerma_strength_U",
                       "air_kerma_mGy", "ctdi_vol_mGy", "reference"};
  const bool has_form =
      std::ranges::any_of(forms, [&](std::string_view key) { return node.find(key).has_value(); });
  if (!has_form && given.sources.front().activity_bq)
    return from_activity(given, std::nullopt, read_decay_time(node, "activity_MBq"));

  const auto [key, value] = node.one_of(forms);
  if (key == "activity_MBq") return from_activity(given, read_amount(value), read_decay_time(node, key));
  if (key == "air_kerma_strength_U") {
    const DecayTime time = read_decay_time(node, key);
    Normalization found = from_air_kerma_strength(given, read_amount(value), time);
    check_exposure(given, read_amount(value), time, notes);
    return found;
  }
  if (key == "reference") return read_monitor_units(node, value, given, notes);
  if (key == "ctdi_vol_mGy") return read_ctdi_vol(node, value, given);
  if (key == "air_kerma_mGy") {
    node.allow_keys({key, "at_cm"});
    const JsonNode at =
        node.at("at_cm", "the point where the air kerma was measured, with no phantom, [x, y, z]");
    return from_air_kerma(given, value.number(1e-12, 1e12), read_point(at));
  }
  node.allow_keys({"histories"});
  return {value.number(kMinHistories, kMaxHistories), {"as given"}};
}

/// Reads "normalize". An image of time-integrated activity needs none.
std::optional<Normalization> read_normalization(const JsonNode& root, const ProblemPlan& plan, Notes& notes) {
  const auto node = root.find("normalize");
  const Irradiation given{plan.sources, plan.phantom.outside, node ? node->where() : ""};
  const SourceEntry& first = plan.sources.front();
  if (first.source.is<Linac>() || first.source.delivery()) {
    if (node) node->fail("the machine's monitor units already give the dose in Gy. Remove this key.");
    return from_machines(given);
  }
  if (first.decays) {
    if (node && first.source.sealed())
      node->fail("the plan's strengths and times already give the dose in Gy. Remove this key.");
    if (node)
      node->fail(R"(the activity already counts the decays. Remove this, or give a "relative" image.)");
    return from_decays(given);
  }
  if (!node) {
    if (first.activity_bq) {
      notes.emplace_back(
          R"(the doses are per decay. For Gy, add "normalize" with the "hours" that the image's activity acts.)");
    }
    return std::nullopt;
  }
  Normalization normalization = read_stated_amount(*node, given, notes);
  if (!(normalization.histories >= kMinHistories && normalization.histories <= kMaxHistories)) {
    node->fail("this comes to {:.3g} histories, outside {:g} to {:g}. Check the units.",
               normalization.histories, kMinHistories, kMaxHistories);
  }
  return normalization;
}

/// The structures among the regions, and those that bound the patient.
std::vector<PatientPart> patient_parts(const ProblemPlan& plan) {
  std::vector<PatientPart> parts;
  for (const FilledShape& filled : plan.phantom.shapes) {
    if (filled.is_inverted && filled.solid) parts.push_back({filled.name, filled.solid.get()});
  }
  for (const RegionEntry& region : plan.regions) {
    if (region.is_of_patient)
      parts.push_back({in_quotes(region.name), &std::get<ContourStack>(region.source)});
  }
  return parts;
}

/// Checks the whole plan, shares the histories among its sources, and reads "normalize".
void finish(const JsonNode& root, Configuration& configuration) {
  ProblemPlan& plan = configuration.plan;
  const auto physics = root.find("physics");
  if (plan.sources.front().source.emits(ParticleType::kProton) && physics && !physics->members().empty()) {
    physics->members().front().second.fail(
        "this is for photons and electrons. Protons have no settings and no kerma mode, so remove it.");
  }
  naming_file(configuration.file_name, [&] {
    validate(configuration.run);
    settle_sources(plan, configuration.notes);
    check_scan_ends(plan.phantom, patient_parts(plan), plan.sources, configuration.notes);
  });
  const auto normalize = root.find("normalize");
  if (normalize && normalize->find("air_kerma_strength_U") && plan.sources.size() > 1 &&
      plan.sources.front().source.sealed() != nullptr)
    share_by_strength(plan.sources, read_decay_time(*normalize, "air_kerma_strength_U"), normalize->where());
  const auto grid = root.find("grid");
  if (const auto like = grid ? grid->find("like") : std::nullopt)
    check_borrowed_grid(plan.phantom, plan.sources, like->where(), configuration.notes);
  configuration.normalization = read_normalization(root, plan, configuration.notes);
}

}  // namespace

Configuration read_configuration(const std::filesystem::path& path, const RunPreview& preview) {
  return parse_configuration(read_text_file(path, kMaxConfigurationBytes), path.string(), {}, preview);
}

Configuration parse_configuration(std::string text, std::string file_name, const GivenImages& images,
                                  const RunPreview& preview) {
  Configuration configuration;
  configuration.text = std::move(text);
  configuration.images = images;
  configuration.file_name = std::move(file_name);
  const JsonDocument document(configuration.text, configuration.file_name);
  const JsonNode root = document.root();
  refuse_keys(root, {"calibration"}, R"(this belongs in "phantom", beside "ct".)");
  root.allow_keys({"$schema", "description", "grid", "materials", "phantom", "sources", "normalize",
                   "regions", "physics", "magnetic_field", "score", "scenarios", "run", "allow"});

  ProblemPlan& plan = configuration.plan;
  if (const auto description = root.find("description")) configuration.description = description->text();
  if (const auto physics = root.find("physics")) plan.physics = read_physics(*physics);
  if (const auto run = root.find("run")) configuration.run = read_run(*run);
  if (preview) preview(configuration.run);
  if (const auto scenarios = root.find("scenarios"))
    configuration.run.scenarios = read_scenarios(*scenarios, configuration.notes);
  StructureSets sets;
  plan.phantom = read_phantom_plan(root, images, sets, configuration.notes);
  if (const auto field = root.find("magnetic_field"))
    plan.magnetic_field = read_magnetic_field(*field, images, plan.phantom.grid, configuration.notes);
  read_score(root, configuration);
  read_source_entries(root, configuration);
  if (const auto regions = root.find("regions"))
    plan.regions = read_regions(*regions, images, sets, plan.phantom, configuration.notes);
  finish(root, configuration);
  return configuration;
}

Configuration with_sources(Configuration configuration, std::string_view changes, GivenImages images) {
  const JsonDocument changed(changes, configuration.file_name);
  changed.root().allow_keys({"sources", "normalize", "score"});
  JsonDocument document(configuration.text, configuration.file_name);
  document.update(changed);
  configuration.text = document.dump();
  images.merge(configuration.images);
  configuration.images = std::move(images);
  configuration.notes.clear();
  read_score(document.root(), configuration);
  read_source_entries(document.root(), configuration);
  finish(document.root(), configuration);
  return configuration;
}

void naming_file(const std::string& file_name, const std::function<void()>& step) {
  try {
    step();
  } catch (const FieldError& error) {
    throw InputError(file_name + ": " + error.field, "{}", error.fault());
  }
}

std::string resolved_configuration(const Configuration& configuration, const RunRecord& record,
                                   bool uncertainty) {
  JsonDocument document(configuration.text, configuration.file_name);
  document.erase("materials");
  const PhantomPlan& plan = configuration.plan.phantom;
  for (const Material& material :
       std::span(plan.materials).subspan(plan.image ? plan.image->unnamed_materials : 0))
    write_material(document, material);
  if (!plan.outside.is_vacuum()) write_material(document, plan.outside);
  if (const auto& dose_to = configuration.plan.dose_to) write_material(document, *dose_to);
  for (const SourceEntry& entry : configuration.plan.sources) {
    const auto* beam = std::get_if<Beam>(&entry.source.kind);
    if (beam != nullptr && beam->bowtie) write_material(document, beam->bowtie->material);
  }

  if (!configuration.plan.sources.front().source.emits(ParticleType::kProton)) {
    document.set({"physics", "electron_transport"}, configuration.plan.physics.electron_transport);
    document.set({"physics", "step_scale"}, configuration.plan.physics.step_scale);
    document.set({"physics", "cutoff_scale"}, configuration.plan.physics.cutoff_scale);
  }

  // The thread count is left out, since the result does not depend on it.
  document.erase("run");
  document.set({"run", "histories"}, record.histories);
  document.set({"run", "seed"}, record.seed);
  document.set({"run", "first_history"}, record.first_history);
  document.set({"run", "device"}, std::string(record.is_on_gpu ? "gpu" : "cpu"));
  document.set({"run", "analog"}, record.analog);
  document.set({"run", "no_uncertainty"}, !uncertainty);
  return document.dump();
}

}  // namespace voxdose

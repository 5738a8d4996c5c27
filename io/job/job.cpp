#include "io/job/job.h"

#include <omp.h>

#include <algorithm>
#include <climits>
#include <iterator>
#include <stdexcept>
#include <utility>

#include "io/base/json.h"
#include "io/report/summaries.h"
#include "io/result/result_file.h"
#include "sim/core/host_memory.h"
#include "sim/core/text.h"
#include "sim/run/resources.h"
#include "sim/run/scenario_runs.h"

namespace voxdose {
namespace {

/// As `naming_file`, but a key under "run" may have been given as an option instead.
void naming_options(const std::string& file_name, const std::function<void()>& step) {
  naming_file(file_name, [&] {
    try {
      step();
    } catch (const FieldError& error) {
      constexpr std::string_view kRun = "/run/";
      if (!error.field.starts_with(kRun)) throw;
      std::string option = error.field.substr(kRun.size());
      std::ranges::replace(option, '_', '-');
      throw InputError(fmt::format("--{} (or {}: {})", option, file_name, error.field), "{}", error.fault());
    }
  });
}

/// Returns the run to resume, if there is one.
std::optional<EarlierRun> claim_output(const Configuration& configuration, const RunRequest& request,
                                       const JobHooks& hooks, std::optional<ResultOutput>& output) {
  const std::string& path = *request.output;
  // A resumed result loses nothing, so it may be its own reference for monitor units.
  if (!request.resume) {
    refuse_configured_input_as_output(configuration, path);
    require_result_path(path, request.overwrite);
  }
  output.emplace(path, request.overwrite || request.resume, hooks);
  if (!request.resume || !std::filesystem::exists(path)) return std::nullopt;
  return read_earlier_run(path);
}

Notes output_notes(const Configuration& configuration, const RunRequest& request, const RunSettings& settings,
                   const RunContext& context) {
  const ProblemPlan& plan = configuration.plan;
  Notes notes;
  if (const EarlierRun* earlier = context.earlier) {
    notes.push_back(
        fmt::format("resuming {}, which holds {}.", earlier->name, format_histories(earlier->record)));
    if (!configuration.normalization && earlier->record.exposure.histories_delivered)
      notes.push_back(fmt::format(R"({} has no "normalize", so the result keeps its scale to Gy.)",
                                  configuration.file_name));
    if (earlier->has_scenarios) {
      notes.push_back(settings.scenarios.empty()
                          ? fmt::format(R"({} has no "scenarios", so the result loses those that it has.)",
                                        configuration.file_name)
                          : "scenarios keep no sums, so each is run afresh with all the histories.");
    }
  } else if (request.resume) {
    notes.push_back(fmt::format("there is no {} to resume, so the run starts afresh.", *request.output));
  }
  // Not a refusal, since the parts of the grid that get no dose take no room.
  const std::size_t largest =
      full_result_bytes(plan.scoring_grid.value_or(plan.phantom.grid), settings.uncertainty, plan.score_let,
                        !settings.scenarios.empty());
  if (context.disk_bytes && *context.disk_bytes < 2 * largest) {
    notes.push_back(fmt::format(
        "the result may take up to {}, and twice that while it replaces a checkpoint. Its disk has {} free.",
        format_bytes(largest), format_bytes(*context.disk_bytes)));
  }
  if (plan.influence && plan.influence->threshold > 0)
    notes.emplace_back("a matrix with a threshold is saved only when the run ends.");
  return notes;
}

}  // namespace

RunSettings overridden(RunSettings run, const RunRequest& request) {
  // A stop rule from the caller takes the place of the configuration's count too.
  if (request.histories || request.target_uncertainty || request.max_seconds)
    run.histories = request.histories;
  if (request.target_uncertainty) run.target_uncertainty = request.target_uncertainty;
  if (request.target_region) run.target_region = request.target_region;
  if (request.max_seconds) run.max_seconds = request.max_seconds;
  if (request.checkpoint_seconds) run.checkpoint_seconds = request.checkpoint_seconds;
  if (request.threads) run.threads = static_cast<int>(std::min<std::uint64_t>(*request.threads, INT_MAX));
  run.seed = request.seed.value_or(run.seed);
  run.first_history = request.first_history.value_or(run.first_history);
  run.device = request.device.value_or(run.device);
  run.analog = request.analog.value_or(run.analog);
  run.uncertainty = !request.no_uncertainty.value_or(!run.uncertainty);
  return run;
}

GpuStart::GpuStart(DeviceRequest request, int turn) {
  if (request != DeviceRequest::kCpu) driver_ = std::async(std::launch::async, [turn] { find_gpu(turn); });
}

std::unique_ptr<ThreadLimit> GpuStart::leave_cores() const {
  const int threads = omp_get_max_threads();
  return is_asked() ? std::make_unique<ThreadLimit>(threads - threads / 8) : nullptr;
}

const Problem& Job::load(const RunRequest& request, const JobHooks& hooks) {
  RunSettings settings = overridden(configuration_.run, request);
  settings.histories.reset();
  const ThreadLimit limit(settings.threads);
  const std::size_t host_bytes = available_host_bytes();
  const GpuStart gpu(simulation_ ? DeviceRequest::kCpu : settings.device, 0);
  const auto fewer_threads = gpu.leave_cores();
  naming_options(configuration_.file_name, [&] { build(settings, host_bytes); });
  hooks.note_all(std::exchange(configuration_.notes, {}));
  return simulation_->problem();
}

void Job::set_sources(Configuration configuration) {
  const ProblemPlan& plan = configuration.plan;
  const auto scores_of = [](const ProblemPlan& of) {
    return std::tie(of.score_let, of.influence, of.dose_to, of.scoring_grid);
  };
  if (scores_of(plan) != scores_of(configuration_.plan)) simulation_.reset();
  if (simulation_) naming_file(configuration.file_name, [&] { simulation_->set_entries(plan.sources); });
  configuration_ = std::move(configuration);
  if (simulation_) collect_notes();
}

void Job::collect_notes() {
  std::ranges::move(simulation_->take_notes(), std::back_inserter(configuration_.notes));
}

void Job::build(const RunSettings& settings, std::size_t host_bytes) {
  if (!simulation_) {
    require_host_memory(configuration_.plan.outline(), settings.device, host_bytes);
    simulation_ = Simulation::of_plan(configuration_.plan, is_reused_);
    collect_notes();
  }
  if (settings.histories) require_particles_in_grid(configuration_.plan.sources, *settings.histories);
}

void Job::label(Result& result, const EarlierRun* earlier) const {
  const ProblemPlan& plan = configuration_.plan;
  RunRecord& record = result.record;
  record.description = configuration_.description;
  record.config = resolved_configuration(configuration_, record, result.sums->has_squares);
  record.configuration_folder = std::filesystem::absolute(configuration_.file_name).parent_path();
  record.patient = plan.phantom.patient();
  record.has_whole_patient = true;
  record.treatment = configuration_.treatment;
  if (record.matrix && plan.phantom.image)
    record.matrix->image_centres_cm = rising_centres_cm(plan.phantom.image->lattice);
  if (const auto& given = configuration_.normalization) {
    record.exposure.histories_delivered = given->histories;
    record.exposure.scale_uncertainty = given->relative_uncertainty;
  } else if (earlier != nullptr && earlier->record.exposure.histories_delivered) {
    record.exposure.histories_delivered = earlier->record.exposure.histories_delivered;
    record.exposure.scale_uncertainty = earlier->record.exposure.scale_uncertainty;
    JsonDocument config(record.config, configuration_.file_name);
    config.set({"normalize", "histories"}, *record.exposure.histories_delivered);
    record.config = config.dump();
  }
}

RunResult Job::run(const RunRequest& request, const JobHooks& hooks, RunContext context) {
  Ranks alone;
  Ranks& ranks = context.ranks != nullptr ? *context.ranks : alone;
  const RunSettings settings = overridden(configuration_.run, request);
  const ThreadLimit limit(settings.threads);
  if (!context.host_bytes && !simulation_) context.host_bytes = available_host_bytes();
  std::optional<ResultOutput> output;  // Only the root rank has one.
  std::optional<EarlierRun> earlier;
  const DeviceRequest to_wake = simulation_ ? DeviceRequest::kCpu : settings.device;
  ranks.together([&] {
    naming_options(configuration_.file_name, [&] {
      const GpuStart gpu(to_wake, context.gpu_turn);
      const auto fewer_threads = gpu.leave_cores();
      stop_rules(configuration_.plan.outline(), settings, request.resume);
      if (ranks.is_root() && request.output) earlier = claim_output(configuration_, request, hooks, output);
      build(settings, context.host_bytes.value_or(0));
      if (gpu.is_asked()) simulation_->build_tables();
    });
  });
  context.shared_name = request.output.value_or("");
  context.disk_bytes = output ? output->free_bytes() : std::nullopt;
  context.earlier = earlier ? &*earlier : nullptr;
  context.resumed_seed = request.seed;
  context.resumed_first_history = request.first_history;

  std::uint64_t saved_histories = earlier ? earlier->record.histories : 0;
  const auto save = [&](const Result& result) {
    output->save(result);
    saved_histories = result.record.histories;
  };
  // Notes wait until all the input has been accepted, so that they do not bury a refusal.
  Notes later;
  bool has_started = false;
  RunHooks own = hooks;
  own.on_note = [&](const std::string& note) { later.push_back(note); };
  own.on_start = [&] {
    if (ranks.is_root()) {
      hooks.note_all(std::exchange(configuration_.notes, {}));
      hooks.note_all(later);
    }
    if (output) hooks.note_all(output_notes(configuration_, request, settings, context));
    has_started = true;
    if (hooks.on_start) hooks.on_start();
  };
  own.on_checkpoint = [&](Result result) {
    label(result, context.earlier);
    save(result);
  };
  if (!request.output) own.on_checkpoint = {};
  try {
    RunResult result;
    naming_options(configuration_.file_name, [&] { result = simulation_->run(settings, own, context); });
    ranks.together([&] {
      if (ranks.is_root()) label(result, context.earlier);
      if (output) save(result);
    });
    return result;
  } catch (const std::runtime_error&) {
    if (has_started && saved_histories > 0)
      hooks.note(fmt::format("{} histories were saved, and --resume goes on from them.",
                             format_count(saved_histories)));
    throw;
  }
}

std::string Job::check(const std::optional<std::string>& report, bool overwrite, const JobHooks& hooks) {
  std::optional<ReportFile> page;
  if (report) {
    page.emplace(*report, overwrite);
    refuse_configured_input_as_output(configuration_, *report);
  }
  const RunSettings& settings = configuration_.run;
  const std::size_t host_bytes = available_host_bytes();
  std::optional<HistoryPlan> plan;
  naming_options(configuration_.file_name, [&] {
    const Problem outline = configuration_.plan.outline();
    RunSettings whole = settings;
    if (!whole.target_uncertainty) whole.target_region.reset();  // The command line may yet give the target.
    stop_rules(outline, whole);
    build(settings, host_bytes);
    check_scenarios_fit(simulation_->problem(), settings, host_bytes);
    if (history_limit(outline) || settings.histories) plan = plan_histories(outline, settings);
  });
  hooks.note_all(configuration_.notes);
  const Problem& problem = simulation_->problem();
  std::string text = describe_problem(configuration_, problem, plan, host_bytes);
  if (page) text += page->write(page_of(configuration_, problem), hooks);
  configuration_.notes.clear();  // Only now, since the page shows them.
  return text;
}

}  // namespace voxdose

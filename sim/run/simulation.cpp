#include "sim/run/simulation.h"

#include <algorithm>
#include <future>
#include <map>

#include "sim/core/host_memory.h"
#include "sim/core/text.h"
#include "sim/result/influence.h"
#include "sim/run/matrix_run.h"
#include "sim/run/resources.h"
#include "sim/run/scenario_runs.h"
#include "sim/setup/sources/alphas.h"
#include "sim/setup/sources/normalization.h"

namespace voxdose {
namespace {

std::shared_ptr<Problem> validated(Problem problem) {
  validate(problem);
  return std::make_shared<Problem>(std::move(problem));
}

RunRecord new_record(const Problem& problem, const RunSettings& settings) {
  RunRecord record;
  record.version = version();
  record.physics_revision = kPhysicsRevision;
  record.analog = settings.analog;
  record.set_scoring(problem);
  record.shares_primaries = history_limit(problem).has_value();
  if (problem.influence) record.matrix = layout_of(problem);
  record.ending.target_uncertainty = settings.target_uncertainty;
  record.ending.target_region = settings.target_region;
  return record;
}

void take_over(const EarlierRun& earlier, RunRecord& record) {
  require_same_problem(earlier, record, "the one given",
                       "Resume it with the configuration and options that it had, or give -o another name.");
  record.cover(earlier.record.ranges);
  record.device = earlier.record.device;
  record.device_bytes = earlier.record.device_bytes;
  record.transport_seconds = earlier.record.transport_seconds;
}

/// Each rank has read its own command line and files.
void require_agreement(Ranks& ranks, const std::string& problem, const RunSettings& settings, Device device) {
  std::string scenarios;
  for (const Scenario& scenario : settings.scenarios) scenarios += scenario.name() + ";";
  const auto jobs = ranks.share(std::hash<std::string>{}(
      scenarios + fmt::format("{} {} {} {} {} {} {} {}", version(), problem, settings.seed,
                              settings.first_history, settings.histories.value_or(0),
                              settings.target_uncertainty.value_or(0), settings.target_region.value_or(""),
                              settings.max_seconds.value_or(0))));
  const auto devices = ranks.share(device);
  ranks.together([&] {
    if (std::ranges::count(jobs, jobs.front()) != ranks.count()) {
      throw FieldError(
          "/run",
          "the ranks were given different problems, options or outputs. Give all the same. If they are "
          "meant to be separate runs, pass --no-mpi.");
    }
    // The bits would depend on which rank happened to run which history.
    if (std::ranges::count(devices, devices.front()) != ranks.count())
      throw InputError("device auto",
                       "only some of the ranks can use a GPU. Pass --device gpu to see why, or cpu.");
  });
}

/// Such as "4 ranks on NVIDIA H100".
std::string describe_devices(Ranks& ranks, const std::string& own) {
  if (ranks.count() == 1) return own;
  std::array<char, 256> mine{};
  own.copy(mine.data(), mine.size() - 1);
  std::map<std::string, int> counts;
  for (const auto& name : ranks.share(mine)) ++counts[name.data()];
  std::string all;
  for (const auto& [name, count] : counts)
    all += fmt::format("{}{} rank{} on {}", all.empty() ? "" : "; ", count, count == 1 ? "" : "s", name);
  return all;
}

void require_dose(const Sums& sums, const RunState& state) {
  constexpr std::uint64_t kFewHistories = 100;  // A trial of fewer may leave nothing by chance.
  if (state.histories < kFewHistories || sums.has_any_deposit()) return;
  throw FieldError("/sources",
                   "{} histories deposited nothing, so there is no dose to save. Check that the sources meet "
                   "matter in the grid, as `voxdose check --report` shows.",
                   format_count(state.histories));
}

Notes shortfalls(const RunState& state, const Target& target, const Grid& grid) {
  Notes notes;
  const Precision& precision = *state.precision;
  const double percent = 100 * target.uncertainty;
  const std::optional<double> needed = histories_needed(target, precision);
  if (!needed) {
    notes.push_back(fmt::format(
        "the target of {:.4g}% was not reached: {} histories left no dose where it is judged. See where the "
        "sources point, with `voxdose check`.",
        percent, format_count(state.histories)));
  } else if (*precision.relative > target.uncertainty) {
    const char* remedy =
        state.reason == StopReason::kPhaseSpaceEnd
            ? R"(The phase space has no more: use a larger one, larger voxels, or "recycle".)"
            : "--resume goes on from here.";
    notes.push_back(
        fmt::format("the target of {:.4g}% was not reached: the uncertainty is {:.3g}%, and it would take "
                    "about {:.2g} histories in all. {}",
                    percent, 100 * *precision.relative, *needed, remedy));
  }
  if (rests_on_few_voxels(precision, grid.voxel_count())) {
    notes.push_back(fmt::format(
        "the target is judged on only {} voxel{}, with {:.2g}% of the energy deposited, as happens around a "
        "point source. The dose elsewhere is far less certain: name a region that matters with "
        "--target-region.",
        format_count(precision.voxels), precision.voxels == 1 ? "" : "s", 100 * precision.energy_share));
  }
  return notes;
}

/// The hooks for the nominal run, whose time left includes that of any other scenarios.
RunHooks before_scenarios(RunHooks hooks, std::size_t count) {
  if (count == 0 || !hooks.on_progress) return hooks;
  hooks.on_progress = [count, show = hooks.on_progress](const Progress& own) {
    show(progress_of_all(own, 0, count, 0));
  };
  return hooks;
}

}  // namespace

/// All that is decided before the tables are built.
struct Simulation::Prepared {
  StopRules rules;
  RunOptions options;
  std::optional<MatrixBudget> budget;
  RunRecord record;  ///< Without this run's histories.
  HistoryPlan plan;
};

Simulation::Simulation(Problem problem) : problem_(validated(std::move(problem))) {
  for (const Region& region : problem_->regions)
    regions_.push_back({region, mass_g(region.mask, problem_->scored()), {}});
  place_alphas(notes_);
}

void Simulation::place_alphas(Notes& notes) {
  alphas_ = alpha_dose(*problem_, notes);
  for (ScoredRegion& region : regions_) {
    region.alpha_mean.reset();
    if (alphas_)
      region.alpha_mean = mean_by_mass(region.mask, alphas_->gray, problem_->scored().density_g_cm3);
  }
}

Simulation::Simulation(Simulation&&) noexcept = default;
Simulation& Simulation::operator=(Simulation&&) noexcept = default;
Simulation::~Simulation() = default;

Simulation Simulation::of_plan(ProblemPlan plan, bool is_reused) {
  Notes notes;
  ProblemBasis basis;
  settle_sources(plan, notes);
  Simulation simulation(build_problem(plan, notes, is_reused ? &basis : nullptr));
  simulation.plan_ = std::move(plan);
  simulation.notes_.insert(simulation.notes_.begin(), notes.begin(), notes.end());
  if (is_reused) simulation.basis_ = std::move(basis);
  return simulation;
}

void Simulation::set_sources(std::vector<Source> sources) {
  if (!plan_ && problem_->has_fitted_sources) {
    throw FieldError("/sources",
                     "build_problem fitted the first sources to the phantom, and these would not be. "
                     "Make the simulation with Simulation::of_plan.");
  }
  if (!plan_) {
    replace_sources(std::move(sources), notes_);
    return;
  }
  std::vector<SourceEntry> entries;
  entries.reserve(sources.size());
  for (Source& source : sources) {
    entries.push_back({.source = std::move(source),
                       .where = fmt::format("/sources/{}", entries.size()),
                       .has_weight = true,
                       .has_share = true});
  }
  set_entries(std::move(entries));
}

void Simulation::set_entries(std::vector<SourceEntry> entries) {
  if (!plan_)
    throw FieldError("/sources", "entries belong to a plan. Call set_sources, or use Simulation::of_plan.");
  ProblemPlan plan = *plan_;
  plan.sources = std::move(entries);
  Notes notes;
  settle_sources(plan, notes);
  if (auto sources = basis_ ? fit_sources(plan, *problem_, *basis_, notes) : std::nullopt) {
    replace_sources(std::move(*sources), notes);
    plan_ = std::move(plan);
    notes_ = std::move(notes);
  } else {
    *this = of_plan(std::move(plan), basis_.has_value());
  }
}

void Simulation::replace_sources(std::vector<Source> sources, Notes& notes) {
  problem_->sources.swap(sources);
  try {
    validate_without_voxels(*problem_);
    place_alphas(notes);
  } catch (const InputError&) {
    problem_->sources.swap(sources);
    throw;
  }
  has_new_sources_ = true;
}

Simulation::Prepared Simulation::prepare(const RunSettings& settings, const RunHooks& hooks,
                                         const RunContext& context, bool is_root) {
  const Problem& problem = *problem_;
  Prepared prepared;
  prepared.rules = stop_rules(problem, settings, context.earlier != nullptr);
  const std::size_t phantom_bytes =
      problem.phantom.grid.voxel_count() * (sizeof(float) + sizeof(std::uint8_t));
  const std::size_t host_bytes =
      context.host_bytes ? *context.host_bytes : available_host_bytes() + phantom_bytes;
  require_host_memory(problem, settings.device, host_bytes);
  check_scenarios_fit(problem, settings, host_bytes);

  // A GPU that holds the tables already is kept.
  DeviceChoice choice{Device::kGpu, ""};
  int gpu_index = last_options_.gpu_index;
  if (!backend_ || last_options_.device != Device::kGpu || settings.device == DeviceRequest::kCpu) {
    GpuSearch search;
    if (settings.device != DeviceRequest::kCpu)
      search =
          find_gpu(context.gpu_turn, memory_needed(problem, Device::kGpu).gpu_bytes, context.may_reset_gpus);
    choice = choose_device(problem, settings.device, search);
    gpu_index = search.gpu ? search.gpu->index : 0;
  }
  prepared.options = {.device = choice.device,
                      .threads = choice.device == Device::kCpu ? settings.threads : 0,
                      .analog = settings.analog,
                      .uncertainty = settings.uncertainty,
                      .gpu_index = gpu_index};
  prepared.budget.emplace(problem,
                          host_bytes - std::min(host_bytes, memory_needed(problem, choice.device).host_bytes),
                          context.disk_bytes.value_or(SIZE_MAX), prepared.options);

  prepared.record = new_record(problem, settings);
  prepared.record.fingerprint = fingerprinter()(problem, settings.analog, settings.uncertainty);
  if (plan_) {
    prepared.record.exposure.output = beam_output(plan_->sources);
    // A beam may have been moved back for transport.
    if (prepared.record.matrix) prepared.record.matrix->facts = column_facts(sources_of(plan_->sources));
  }
  if (!is_root) return prepared;
  if (alphas_ && prepared.rules.target) {
    note_once(
        "the target is judged on the dose of electrons and photons. That of alphas has no noise, so "
        "where they add to it the whole dose is more precise.",
        notes_);
  }
  if (context.earlier != nullptr) take_over(*context.earlier, prepared.record);
  prepared.plan = plan_histories(problem, settings, context);
  for (const std::string& note : hooks.on_note ? take_notes() : Notes{}) hooks.on_note(note);
  if (hooks.on_note && !choice.explanation.empty() && !backend_) hooks.on_note(choice.explanation);
  return prepared;
}

const Fingerprinter& Simulation::fingerprinter() {
  if (!fingerprinter_) fingerprinter_.emplace(*problem_);
  return *fingerprinter_;
}

void Simulation::build_tables() {
  if (!model_) {
    // Only one thread can hash the voxels, so it does that meanwhile.
    [[maybe_unused]] const std::future<void> hashing =
        std::async(std::launch::async | std::launch::deferred, [&] { fingerprinter(); });
    model_ = std::make_unique<Model>(*problem_);
  } else if (has_new_sources_) {
    model_->update();
  }
  has_new_sources_ = false;
}

RunResult Simulation::run(const RunSettings& settings, const RunHooks& hooks, const RunContext& context) {
  Ranks alone;
  Ranks& ranks = context.ranks != nullptr ? *context.ranks : alone;
  const ThreadLimit limit(settings.threads);
  Prepared prepared;
  ranks.together([&] { prepared = prepare(settings, hooks, context, ranks.is_root()); });
  RunOptions& options = prepared.options;
  RunRecord& record = prepared.record;
  require_agreement(ranks, record.fingerprint + context.shared_name, settings, options.device);
  const HistoryPlan plan = ranks.share(prepared.plan).front();
  options.seed = plan.range.seed;
  options.first_history = plan.range.first;
  options.histories = plan.range.count;
  prepared.rules.has_ceiling = plan.has_ceiling;

  RunResult result;
  const auto result_with = [&](std::shared_ptr<const Sums> sums, const RunState& state) {
    Result made{record, {problem_, &problem_->scored()}, {}, regions_, {}, alphas_};
    made.record.cover(
        std::array{HistoryRange{options.seed, options.first_history, state.histories - record.histories}});
    made.record.transport_seconds += state.transport_seconds;
    made.record.device_bytes = std::max<std::uint64_t>(record.device_bytes, backend_->device_bytes());
    made.record.ending.reason = state.reason;
    made.record.ending.next_test = state.next_test;
    made.set_sums(std::move(sums));
    return made;
  };
  Checkpoints checkpoints{.seconds = settings.checkpoint_seconds};
  if (hooks.on_checkpoint) {
    checkpoints.save = [&](const Sums& sums, const RunState& state) {
      hooks.on_checkpoint(result_with({std::shared_ptr<void>(), &sums}, state));
    };
  }

  std::optional<Run> run;
  try {
    ranks.together([&] {
      build_tables();
      if (!backend_ || options.device != last_options_.device) backend_ = make_backend(options.device);
      last_options_ = options;
      run.emplace(*model_, *backend_, options, ranks);
      if (context.earlier != nullptr)
        run->continue_from([&](Sums& sums) { context.earlier->add_to(regions_, sums); }, plan.next_test);
    });
    record.limits = model_->limits();
    record.is_on_gpu = options.device == Device::kGpu;
    const std::string devices = describe_devices(ranks, backend_->name());
    if (plan.range.count > 0) record.add_devices(devices);
    if (hooks.on_start) hooks.on_start();
    result.state =
        run->finish(prepared.rules, before_scenarios(hooks, settings.scenarios.size()), checkpoints);
  } catch (const MatrixTooLarge& error) {
    backend_.reset();
    prepared.budget->refuse(error);
  } catch (...) {
    backend_.reset();  // It may have been left halfway through a batch.
    throw;
  }
  if (result.state.reason == StopReason::kHistories && plan.ends_with_phase_space)
    result.state.reason = StopReason::kPhaseSpaceEnd;
  ranks.together([&] {
    if (!ranks.is_root()) return;
    if (!alphas_) require_dose(run->sums(), result.state);
    static_cast<Result&>(result) =
        result_with(std::make_shared<const Sums>(std::move(run->sums())), result.state);
    if (context.keeps_gpu_dose && ranks.count() == 1 && !alphas_)  // The GPU's sums lack the alphas.
      result.gpu_dose = backend_->dose_on_gpu(*result.sums, problem_->scored());
    if (prepared.rules.target)
      result.shortfalls = shortfalls(result.state, *prepared.rules.target, problem_->scored().grid);
  });
  if (!settings.scenarios.empty()) add_scenarios(result, settings, hooks, ranks);
  return result;
}

void Simulation::add_scenarios(RunResult& result, const RunSettings& settings, const RunHooks& hooks,
                               Ranks& ranks) {
  RunState& state = result.state;
  if (state.reason != StopReason::kInterrupted && state.reason != StopReason::kNoDose) {
    // The scenarios have no checkpoints, so a process that is killed among them should leave the nominal
    // dose.
    ranks.together([&] {
      const double seconds = result.record.transport_seconds * double(settings.scenarios.size() - 1);
      if (!ranks.is_root() || !hooks.on_checkpoint ||
          seconds < settings.checkpoint_seconds.value_or(kCheckpointSeconds))
        return;
      Result so_far = static_cast<const Result&>(result);
      so_far.record.ending.reason = StopReason::kCheckpoint;
      hooks.on_checkpoint(std::move(so_far));
    });
    try {
      if (auto all = run_scenarios(*model_, *backend_, last_options_, ranks, settings.scenarios, result,
                                   hooks, state.elapsed_seconds)) {
        result.scenarios = std::make_shared<const ScenarioDoses>(std::move(*all));
        return;
      }
    } catch (...) {
      backend_.reset();
      throw;
    }
    state.reason = result.record.ending.reason = StopReason::kInterrupted;
  }
  if (ranks.is_root())
    result.shortfalls.emplace_back(
        "the scenarios were not finished, so the result has only the nominal dose.");
}

}  // namespace voxdose

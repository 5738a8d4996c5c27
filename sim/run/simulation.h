#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "sim/problem/fingerprint.h"
#include "sim/result/result.h"
#include "sim/run/run.h"
#include "sim/setup/problem_plan.h"

namespace voxdose {

/// A Result, with what is known only of the run that has just made it.
struct RunResult : Result {
  RunState state;
  Notes shortfalls;  ///< Says if the run fell short of its target or its scenarios, or if that says little.
  GpuDose gpu_dose;  ///< Only of a single process on a GPU, and if the context asks for it.
};

/// Runs a problem, any number of times. The tables that transport reads are built in the first run and kept,
/// on the GPU too. It never prints, exits or takes over a signal. One thread may use it at a time.
class Simulation {
 public:
  /// Throws FieldError if the problem is not valid.
  explicit Simulation(Problem problem);
  /// Builds the problem, and fits later sources to its phantom as it does the first. Unless `is_reused`, it
  /// frees the plan's CT, and other sources then build everything again. Throws InputError.
  static Simulation of_plan(ProblemPlan plan, bool is_reused = true);
  Simulation(Simulation&&) noexcept;
  Simulation& operator=(Simulation&&) noexcept;
  ~Simulation();

  [[nodiscard]] const Problem& problem() const { return *problem_; }

  /// Later runs give the same sums as a new simulation with these sources would. Their weights are their
  /// shares. Throws InputError, and keeps the old sources, if the problem would not be valid.
  void set_sources(std::vector<Source> sources);
  /// The same for a simulation of a plan, with sources that may have monitor units or activities.
  void set_entries(std::vector<SourceEntry> entries);

  /// The remarks on a plan and its sources that no run has passed to `on_note` yet.
  [[nodiscard]] Notes take_notes() { return std::exchange(notes_, {}); }

  /// Builds the tables now and not in the next run, so that a GPU can start meanwhile.
  void build_tables();

  /// Throws InputError before transport if the settings do not fit the problem or the machine, and
  /// std::runtime_error if the device fails. Of several ranks, only the root's result has sums.
  RunResult run(const RunSettings& settings, const RunHooks& hooks = {}, const RunContext& context = {});

 private:
  struct Prepared;

  Prepared prepare(const RunSettings& settings, const RunHooks& hooks, const RunContext& context,
                   bool is_root);
  void add_scenarios(RunResult& result, const RunSettings& settings, const RunHooks& hooks, Ranks& ranks);
  void replace_sources(std::vector<Source> sources, Notes& notes);
  void place_alphas(Notes& notes);
  const Fingerprinter& fingerprinter();

  std::shared_ptr<Problem> problem_;  ///< Results share its phantom.
  std::optional<ProblemPlan> plan_;
  std::optional<ProblemBasis> basis_;  ///< Of a plan that is reused.
  Notes notes_;
  std::vector<ScoredRegion> regions_;
  std::shared_ptr<const AlphaDose> alphas_;
  std::optional<Fingerprinter> fingerprinter_;
  std::unique_ptr<Model> model_;
  bool has_new_sources_ = false;
  std::unique_ptr<Backend> backend_;
  RunOptions last_options_;  ///< The back end's.
};

}  // namespace voxdose

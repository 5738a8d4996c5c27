#pragma once

#include <memory>
#include <vector>

#include "sim/problem/fingerprint.h"
#include "sim/result/result.h"
#include "sim/run/run.h"

namespace voxdose {

/// A Result, with what is known only of the run that has just made it.
struct RunResult : Result {
  RunState state;
  Notes shortfalls;  ///< Says if the run fell short of its target, or if that says little.
  GpuDose gpu_dose;  ///< Only of a single process on a GPU, and if the context asks for it.
};

/// Runs a problem, any number of times. The tables that transport reads are built in the first run and kept,
/// on the GPU too. It never prints, exits or takes over a signal. One thread may use it at a time.
class Simulation {
 public:
  /// Throws FieldError if the problem is not valid.
  explicit Simulation(Problem problem);
  Simulation(Simulation&&) noexcept;
  Simulation& operator=(Simulation&&) noexcept;
  ~Simulation();

  [[nodiscard]] const Problem& problem() const { return *problem_; }

  /// Later runs give the same sums as a new simulation with these sources would. Throws FieldError, and keeps
  /// the old sources, if the problem would not be valid.
  void set_sources(std::vector<Source> sources);

  /// Throws InputError before transport if the settings do not fit the problem or the machine, and
  /// std::runtime_error if the device fails. Of several ranks, only the root's result has sums.
  RunResult run(const RunSettings& settings, const RunHooks& hooks = {}, const RunContext& context = {});

 private:
  struct Prepared;

  Prepared prepare(const RunSettings& settings, const RunHooks& hooks, const RunContext& context,
                   bool is_root);
  void load(Device device);

  std::shared_ptr<Problem> problem_;  ///< Results share its phantom.
  std::vector<ScoredRegion> regions_;
  Fingerprinter fingerprinter_;
  std::unique_ptr<Model> model_;
  bool has_new_sources_ = false;
  std::unique_ptr<Backend> backend_;
  RunOptions last_options_;  ///< The back end's.
};

}  // namespace voxdose

#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "sim/run/batches.h"
#include "sim/run/ranks.h"
#include "sim/run/stop_rules.h"
#include "sim/simulation.h"

namespace voxdose {

class Backend;
class Model;
struct ColumnRange;

/// Where a run stands. The times are this sitting's.
struct RunState {
  std::uint64_t histories = 0;  ///< In the sums, those of an earlier sitting included.
  std::uint64_t next_test = 0;  ///< The count at which the target is next tested, or was met; 0 without one.
  StopReason reason = StopReason::kCheckpoint;
  std::optional<Precision> precision;  ///< The latest that was measured.
  double elapsed_seconds = 0;
  double transport_seconds = 0;
  double check_seconds = 0;    ///< Spent on measuring the uncertainty.
  double pooling_seconds = 0;  ///< Spent on moving the ranks' sums to the root.
};

/// How a run deals with the world. The two reports are made on the root only, and any call may be left out.
struct RunHooks {
  std::function<bool()> is_interrupted;
  std::function<bool()> wants_checkpoint;  ///< Now, whatever the interval.
  std::function<void(const RunState&)> on_progress;
  std::function<void(const Sums&, const RunState&)> on_checkpoint;
  /// By default a minute, or as much longer as keeps the checkpoints to a twentieth of the time.
  std::optional<double> checkpoint_seconds;
  bool wants_precision = false;  ///< Measures it now and then even without a target, where that is cheap.
};

/// The batch loop. The ranks run each batch together, so the sums always cover a range without gaps.
class Run {
 public:
  /// Builds the tables, with no word to the other ranks. The problem and the ranks must outlive it.
  Run(const Problem& problem, const RunOptions& options, Ranks& ranks);
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run();

  /// On the root, before `finish`: starts from earlier histories, which `add` adds to the sums and their
  /// count. `next_test` is what their state had for the same target, or else 0.
  void continue_from(const std::function<void(Sums&)>& add, std::uint64_t next_test);

  /// Runs the options' histories, unless a rule ends it first. Every rank calls it, once, and gets the same
  /// count and reason. Throws std::runtime_error if the device fails, and MatrixTooLarge on the rank that
  /// finds it so. A matrix with a threshold takes no time limit, earlier histories or checkpoints.
  RunState finish(const StopRules& rules = {}, const RunHooks& hooks = {});

  /// On the root, after `finish`: all ranks' sums.
  [[nodiscard]] Sums& sums() { return *sums_; }
  [[nodiscard]] std::string device_name() const;
  [[nodiscard]] std::size_t device_bytes() const;

 private:
  using Clock = std::chrono::steady_clock;
  struct Round;

  /// Long enough to hide a batch's ragged end, and short enough for progress, Ctrl-C and display watchdogs.
  static constexpr double kBatchSeconds = 0.5;

  static double seconds_since(Clock::time_point start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
  }

  RunState finish_by_histories(const StopRules& rules, const RunHooks& hooks);
  RunState finish_by_columns(const StopRules& rules, const RunHooks& hooks);
  /// False if it was interrupted.
  bool run_columns(ColumnRange columns, const RunHooks& hooks);
  void replace_backend(const RunOptions& options);
  [[nodiscard]] Round agree(const StopRules& rules, const RunHooks& hooks);
  void run_batch(Round& round, std::uint64_t end);
  [[nodiscard]] std::optional<StopReason> test(const StopRules& rules, std::uint64_t end);
  [[nodiscard]] double foreseen_histories(const StopRules& rules, std::uint64_t end) const;
  void require_matrix_to_fit(const StopRules& rules, std::uint64_t end);
  void measure(const StopRules& rules);
  void glance(const StopRules& rules);
  void pool();
  void collect();
  void checkpoint(const StopRules& rules, const RunHooks& hooks);

  const Problem* problem_;
  RunOptions options_;
  Ranks* ranks_;
  std::unique_ptr<Model> model_;
  std::unique_ptr<Backend> backend_;
  BatchSizer sizer_;
  Sums* sums_ = nullptr;
  RunState state_;
  std::uint64_t next_history_;
  bool is_pooled_ = true;  ///< Whether the root has all the sums.
  std::optional<float> least_density_g_cm3_;
  struct {
    std::uint64_t histories = 0;
    double most_per_history = 0;
  } last_forecast_;  ///< Of the matrix's entries.
  Clock::time_point start_;
  Clock::time_point last_checkpoint_;
  double checkpoint_cost_seconds_ = 0;
};

}  // namespace voxdose

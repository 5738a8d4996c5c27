#pragma once

#include <cstdint>
#include <future>
#include <memory>
#include <optional>
#include <string>

#include "io/config/configuration.h"
#include "io/job/output.h"
#include "sim/run/resources.h"
#include "sim/run/settings.h"
#include "sim/run/simulation.h"

namespace voxdose {

/// What a caller lays over the keys under a configuration's "run". What is left out comes from those.
struct RunRequest {
  std::optional<std::uint64_t> histories{};
  std::optional<std::uint64_t> seed{};
  std::optional<std::uint64_t> first_history{};
  std::optional<std::uint64_t> threads{};
  std::optional<DeviceRequest> device{};
  std::optional<double> target_uncertainty{};
  std::optional<std::string> target_region{};
  std::optional<double> max_seconds{};
  std::optional<double> checkpoint_seconds{};
  std::optional<bool> analog{};
  std::optional<bool> no_uncertainty{};

  std::optional<std::string>
      output{};  ///< The file for the result and its checkpoints. Without one, nothing is written.
  bool overwrite = false;
  bool resume = false;  ///< Goes on from the output, if that exists.
};

RunSettings overridden(RunSettings run, const RunRequest& request);

/// Starts the GPU's driver on another thread, since that takes up to a second which the set-up can share. Its
/// end waits for the driver.
class GpuStart {
 public:
  GpuStart(DeviceRequest request, int turn);

  [[nodiscard]] bool is_asked() const { return driver_.valid(); }
  /// Keeps the set-up off an eighth of the cores, until its result is destroyed. OpenMP's threads spin as
  /// they wait for each other, so if two must share a core then each loop takes a time slice or two.
  [[nodiscard]] std::unique_ptr<ThreadLimit> leave_cores() const;

 private:
  std::future<void> driver_;
};

/// A configuration's simulation, with the files around its runs. Everything throws InputError for bad input.
class Job {
 public:
  /// A job that `is_reused` keeps its CT in memory, so that `set_sources` need not read that again.
  explicit Job(Configuration configuration, bool is_reused = false)
      : configuration_(std::move(configuration)), is_reused_(is_reused) {}

  [[nodiscard]] const Configuration& configuration() const { return configuration_; }

  /// Builds the problem now, rather than in the first run. The request says for which device.
  const Problem& load(const RunRequest& request, const JobHooks& hooks = {});

  /// Takes a configuration that `with_sources` made from the first. Later runs give the same sums as a new
  /// job would. The phantom and the tables are kept where the new sources allow it. If it throws, nothing
  /// changes.
  void set_sources(Configuration configuration);

  /// Builds the problem if that has not been done, and then runs it. Of several ranks, only the root touches
  /// the output or gets a result with sums.
  RunResult run(const RunRequest& request, const JobHooks& hooks = {}, RunContext context = {});

  /// Does all that a run does before transport, short of looking for a GPU, and describes the problem.
  std::string check(const std::optional<std::string>& report, bool overwrite, const JobHooks& hooks = {});

 private:
  void build(const RunSettings& settings, std::size_t host_bytes);
  void collect_notes();
  /// Adds to the record what only the configuration knows.
  void label(Result& result, const EarlierRun* earlier) const;

  Configuration configuration_;  ///< Its notes are those that have yet to be passed on.
  std::optional<Simulation> simulation_;
  bool is_reused_;
};

}  // namespace voxdose

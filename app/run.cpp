#include <cstdio>
#include <future>
#include <memory>
#include <optional>
#include <string>

#include "app/commands.h"
#include "app/console.h"
#include "app/launch.h"
#include "app/signals.h"
#include "io/report/summaries.h"
#include "sim/core/host_memory.h"
#include "sim/run/resources.h"

namespace voxdose {
namespace {

int run_as_rank(const std::string& config, const RunRequest& request, Ranks& ranks) {
  const MachineShare share = find_machine_share(ranks);
  const ThreadLimit limit(share.cores);
  // The memory is measured before the GPU's driver starts, since that maps much which it never uses.
  const RunContext context{.ranks = &ranks,
                           .gpu_turn = share.turn,
                           .may_reset_gpus = true,
                           .host_bytes = available_host_bytes() / share.neighbours};
  const std::future<void> gpu = wake_gpu(request.device.value_or(DeviceRequest::kCpu), share.turn);
  std::optional<Job> job;
  ranks.together([&] { job.emplace(read_configuration(config)); });

  ProgressBar bar;
  JobHooks hooks = console_hooks();
  hooks.on_note = [&](const std::string& note) {
    bar.erase();
    print_note(note);
  };
  hooks.on_start = catch_stop_signals;
  hooks.on_progress = [&](const Progress& progress) { bar.update(progress); };
  hooks.is_interrupted = is_stop_asked;
  hooks.wants_checkpoint = [&] { return ranks.count() > 1 && take_stop_warning(); };
  hooks.wants_precision = ranks.count() > 1 || bar.is_on_terminal();
  const RunResult result = job->run(request, hooks, context);
  bar.erase();

  const StopReason reason = result.state.reason;
  ranks.together([&] {
    if (!ranks.is_root()) return;
    fmt::print("{}", describe_run(result, &result.state, *request.output));
    std::fflush(stdout);  // Before the notes, and before a launcher ends the job on another rank's status.
    if (reason == StopReason::kInterrupted)
      print_note("the run was interrupted, and is saved. Repeat the command with --resume to continue it.");
    hooks.note_all(result.shortfalls);
  });
  return reason == StopReason::kInterrupted || reason == StopReason::kNoDose ? kExitFailure : kExitSuccess;
}

}  // namespace

int run_command(const std::string& config, const RunRequest& request, bool no_mpi) {
  const std::unique_ptr<Ranks> ranks = no_mpi ? std::make_unique<Ranks>() : join_ranks();
  return run_on_ranks(*ranks, [&] { return run_as_rank(config, request, *ranks); });
}

}  // namespace voxdose

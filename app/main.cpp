#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "app/arguments.h"
#include "app/console.h"
#include "app/launch.h"
#include "app/signals.h"
#include "io/base/text_file.h"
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
  std::optional<GpuStart> gpu;
  std::optional<Job> job;
  ranks.together([&] {
    std::unique_ptr<ThreadLimit> fewer_threads;
    job.emplace(read_configuration(config, [&](const RunSettings& run) {
      fewer_threads = gpu.emplace(overridden(run, request).device, share.turn).leave_cores();
    }));
  });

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

/// In the order of Verdict.
constexpr std::array kVerdictStatuses = {0, 1, 3};

/// A script must never take a failure for a verdict. OpenMP ends the process by itself, with status 1, if it
/// cannot start its threads.
int run_compare(const Arguments& arguments) {
  static bool is_comparing = false;
  std::atexit([] {
    if (is_comparing) std::_Exit(kExitBadInput);
  });
  is_comparing = true;
  int status = kExitBadInput;
  try {
    const ComparedDoses compared =
        compare({arguments.input}, {arguments.second_input}, arguments.compare, console_hooks());
    fmt::print("{}", describe_comparison(compared, arguments.json));
    status = kVerdictStatuses.at(static_cast<std::size_t>(compared.comparison.verdict));
    if (std::fflush(stdout) != 0) throw std::runtime_error("cannot write to the standard output.");
  } catch (const std::exception&) {
    report_failure(std::current_exception());
    std::clearerr(stdout);
    status = kExitBadInput;
  }
  is_comparing = false;
  return status;
}

std::vector<ResultInput> inputs_of(const Arguments& arguments) {
  std::vector<ResultInput> inputs;
  inputs.reserve(arguments.inputs.size());
  for (const std::string& path : arguments.inputs) inputs.push_back({path});
  return inputs;
}

std::string run_merge(const Arguments& arguments) {
  const std::vector<ResultInput> inputs = inputs_of(arguments);
  const Result merged = merge(inputs, arguments.output, arguments.overwrite, console_hooks());
  TextReport text;
  text.row("Merged", "{} result{}", inputs.size(), inputs.size() == 1 ? "" : "s");
  return text.str() + describe_run(merged, nullptr, arguments.output);
}

/// Runs one of the commands that either succeed or throw, and returns what it prints.
std::string run_plain_command(const Arguments& given) {
  const std::string& command = given.command;
  const ResultInput input{given.input};
  const JobHooks hooks = console_hooks();
  if (command == "check")
    return Job(read_configuration(given.input)).check(given.report, given.overwrite, hooks);
  if (command == "init") return init_configuration(given.input, given.init, hooks);
  if (command == "commission")
    return commission(read_text_file(given.input, kMaxConfigurationBytes), given.input, given.commission,
                      hooks)
        .text;
  if (command == "inspect") return inspect(input, given.inspect, hooks);
  if (command == "report") return report(input, given.output, given.scale, given.overwrite, hooks);
  if (command == "merge") return run_merge(given);
  if (command == "sum")
    return sum(inputs_of(given), given.weights, given.output, given.overwrite, hooks).text;
  if (command == "export") return export_result(input, given.exported, hooks);
  if (command == "apply")
    return voxdose::apply(input, given.second_input, given.output, given.overwrite, hooks).text;
  if (command == "materials") return describe_materials(given.input);
  return given.help;
}

/// Parses the arguments, runs the command and returns its exit status.
int run_command_line(int argc, const char* const* argv) {
  Arguments arguments = parse_arguments(std::vector<std::string>(argv + 1, argv + argc));
  if (argc < 2) {
    fmt::print(stderr, "{}", arguments.help);
    return kExitBadInput;
  }
  if (arguments.command == "run") {
    arguments.run.output = arguments.output;
    const std::unique_ptr<Ranks> ranks = arguments.no_mpi ? std::make_unique<Ranks>() : join_ranks();
    return run_on_ranks(*ranks, [&] { return run_as_rank(arguments.input, arguments.run, *ranks); });
  }
  if (arguments.command == "compare") return run_compare(arguments);
  fmt::print("{}", run_plain_command(arguments));
  return kExitSuccess;
}

}  // namespace
}  // namespace voxdose

int main(int argc, char** argv) {
  using namespace voxdose;
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file sizes then fails a write, and the draft is removed.
  int status = kExitFailure;
  try {
    status = run_command_line(argc, argv);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      print_error("cannot write to the standard output.");
      status = kExitFailure;
    }
  } catch (const std::exception&) {
    status = report_failure(std::current_exception());
  }
  return status;
}

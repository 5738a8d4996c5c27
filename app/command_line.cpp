#include <array>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <stdexcept>
#include <string>
#include <vector>

#include "app/arguments.h"
#include "app/commands.h"
#include "app/console.h"

namespace voxdose {
namespace {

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

std::string run_merge(const Arguments& arguments) {
  std::vector<ResultInput> inputs;
  inputs.reserve(arguments.inputs.size());
  for (const std::string& path : arguments.inputs) inputs.push_back({path});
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
  if (command == "inspect") return inspect(input, given.inspect, hooks);
  if (command == "report") return report(input, given.output, given.scale, given.overwrite, hooks);
  if (command == "merge") return run_merge(given);
  if (command == "export") return export_result(input, given.exported, hooks);
  if (command == "apply")
    return voxdose::apply(input, given.second_input, given.output, given.overwrite, hooks).text;
  if (command == "materials") return describe_materials(given.input);
  return given.help;
}

}  // namespace

int run_command_line(int argc, const char* const* argv) {
  Arguments arguments = parse_arguments(std::vector<std::string>(argv + 1, argv + argc));
  if (argc < 2) {
    fmt::print(stderr, "{}", arguments.help);
    return kExitBadInput;
  }
  if (arguments.command == "run") {
    arguments.run.output = arguments.output;
    return run_command(arguments.input, arguments.run, arguments.no_mpi);
  }
  if (arguments.command == "compare") return run_compare(arguments);
  fmt::print("{}", run_plain_command(arguments));
  return kExitSuccess;
}

}  // namespace voxdose

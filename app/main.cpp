#include <csignal>
#include <cstdio>
#include <exception>

#include "app/commands.h"
#include "app/console.h"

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

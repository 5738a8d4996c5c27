#pragma once

#include <string>

#include "io/job/job.h"

namespace voxdose {

/// Parses the arguments, runs the command and returns its exit status.
int run_command_line(int argc, const char* const* argv);

/// `voxdose run`. Returns the exit status.
int run_command(const std::string& config, const RunRequest& request, bool no_mpi);

}  // namespace voxdose

#pragma once

#include <functional>
#include <memory>

#include "sim/run/ranks.h"

namespace voxdose {

// How the process was started: alone, or as one of several by mpirun or srun.

/// Joins the other ranks if a launcher's variables announce any. Only then is MPI loaded. Throws InputError
/// if it cannot be, since each process would then run the same histories.
std::unique_ptr<Ranks> join_ranks();

/// Runs `body` and returns its status. With several ranks, a failure is reported here and ends them all.
int run_on_ranks(Ranks& ranks, const std::function<int()>& body);

/// A rank's part of its machine, which other ranks may share.
struct MachineShare {
  int turn = 0;
  int neighbours = 1;  ///< The ranks on its machine, itself included.
  int cores = 0;       ///< Its share of the cores that it may use; 0 leaves the number to OpenMP.
};

/// Every rank calls it, before any thread is started.
MachineShare find_machine_share(Ranks& ranks);

}  // namespace voxdose

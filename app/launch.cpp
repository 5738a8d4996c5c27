#include "app/launch.h"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <fstream>
#include <string>
#include <utility>

#include "app/console.h"
#include "io/base/numbers.h"
#include "sim/core/input_error.h"

namespace voxdose {
namespace {

constexpr const char* kSeparateRuns = "If the processes are meant to be separate runs, pass --no-mpi.";

bool can_connect_tasks() { return variable("PMIX_RANK") != nullptr || variable("PMI_RANK") != nullptr; }

/// Returns the number of processes that mpirun (Open MPI's or MPICH's) or srun has announced. SLURM_NTASKS
/// will not do: a batch script has it too.
std::uint64_t announced_processes() {
  const char* count = variable("OMPI_COMM_WORLD_SIZE");
  if (count == nullptr && !is_in_slurm_shell())
    count = variable("PMI_SIZE") ? variable("PMI_SIZE") : variable("SLURM_STEP_NUM_TASKS");
  return count ? parse_count(count).value_or(1) : 1;
}

/// The module lies beside the program in a build folder, and among the libraries once installed.
void* load_module(const std::string& where) {
  const std::filesystem::path folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  for (const char* place : {".", VOXDOSE_MODULE_FOLDER}) {
    const std::filesystem::path path = folder / place / "voxdose-mpi.so";
    if (!std::filesystem::exists(path)) continue;
    // Global, since Open MPI's own plug-ins look for its symbols.
    if (void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL)) return module;
    const char* why = dlerror();  // NOLINT(concurrency-mt-unsafe): no other thread has started yet.
    throw InputError(where, "MPI cannot be loaded: {}. Install Open MPI, or load its module. {}", why,
                     kSeparateRuns);
  }
  throw InputError(where,
                   "this voxdose was built without MPI, so each would run the same histories. Build it where "
                   "Open MPI is installed. {}",
                   kSeparateRuns);
}

std::string rank_prefix(const Ranks& ranks) {
  return ranks.is_root() ? "" : fmt::format("rank {}: ", ranks.rank());
}

}  // namespace

const char* variable(const char* name) {
  return std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets a variable.
}

bool is_in_slurm_shell() {
  const auto number = [](const char* name) {
    return variable(name) ? parse_count(variable(name)).value_or(0) : 0;
  };
  const bool is_task_itself = std::cmp_equal(number("SLURM_TASK_PID"), getpid());
  if (!variable("SLURM_PTY_PORT") || number("SLURM_PROCID") != 0 || is_task_itself) return false;
  // The tasks of a further srun inherit that variable, but not the terminal.
  return !can_connect_tasks() || std::ifstream("/dev/tty").is_open();
}

std::unique_ptr<Ranks> join_ranks() {
  const std::uint64_t count = announced_processes();
  if (count <= 1) return std::make_unique<Ranks>();
  const std::string where = fmt::format("started as {} processes", count);
  const auto refuse_unconnected = [&] {
    throw InputError(where,
                     "the launcher gives Open MPI no way to connect them. Use its own mpirun, or srun "
                     "--mpi=pmix. {}",
                     kSeparateRuns);
  };
  if (!variable("OMPI_COMM_WORLD_SIZE") && !can_connect_tasks()) refuse_unconnected();
  const auto join = reinterpret_cast<Ranks* (*)()>(dlsym(load_module(where), "voxdose_join_ranks"));
  if (join == nullptr)
    throw InputError(where, "voxdose-mpi.so is not this program's. Install voxdose again.");
  std::unique_ptr<Ranks> ranks(join());
  if (ranks->count() == 1) refuse_unconnected();
  return ranks;
}

int run_on_ranks(Ranks& ranks, const std::function<int()>& body) {
  if (ranks.count() == 1) return body();
  try {
    return body();
  } catch (const FailedTogether& failure) {
    // The first rank that failed says why, and the others wait for it.
    const int status =
        failure.first_rank == ranks.rank() ? report_failure(failure.cause, rank_prefix(ranks)) : 0;
    return ranks.share(status)[failure.first_rank];
  } catch (const std::exception&) {
    ranks.abort(report_failure(std::current_exception(), rank_prefix(ranks)));
  }
  return kExitFailure;
}

}  // namespace voxdose

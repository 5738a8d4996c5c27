#include "app/launch.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <utility>

#include "app/console.h"
#include "io/base/numbers.h"
#include "sim/core/input_error.h"

namespace voxdose {
namespace {

constexpr const char* kSeparateRuns = "If the processes are meant to be separate runs, pass --no-mpi.";

/// The value of an environment variable, or null.
const char* variable(const char* name) {
  return std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets a variable.
}

bool is_set(const char* name) { return variable(name) != nullptr; }

std::uint64_t count_in(const char* name, std::uint64_t otherwise) {
  return is_set(name) ? parse_count(variable(name)).value_or(otherwise) : otherwise;
}

bool can_connect_tasks() { return is_set("PMIX_RANK") || is_set("PMI_RANK"); }

/// Whether the program was typed into the shell that `srun --pty` gives. That shell has the variables of the
/// first of several tasks, but the others do not run the program.
bool is_in_slurm_shell() {
  const bool is_task_itself = std::cmp_equal(count_in("SLURM_TASK_PID", 0), getpid());
  if (!is_set("SLURM_PTY_PORT") || count_in("SLURM_PROCID", 0) != 0 || is_task_itself) return false;
  // The tasks of a further srun inherit that variable, but not the terminal.
  return !can_connect_tasks() || std::ifstream("/dev/tty").is_open();
}

/// Returns the number of processes that mpirun (Open MPI's or MPICH's) or srun has announced. SLURM_NTASKS
/// will not do: a batch script has it too.
std::uint64_t announced_processes() {
  if (is_set("OMPI_COMM_WORLD_SIZE")) return count_in("OMPI_COMM_WORLD_SIZE", 1);
  if (is_in_slurm_shell()) return 1;
  return count_in(is_set("PMI_SIZE") ? "PMI_SIZE" : "SLURM_STEP_NUM_TASKS", 1);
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

struct Seat {
  std::array<char, 256> host{};
  cpu_set_t cores{};
};

/// Open MPI starts each rank as a process group, whose leader may be a script that runs this program.
pid_t launcher_pid() {
  std::ifstream status(fmt::format("/proc/{}/status", getpgrp()));
  for (std::string word; status >> word;) {
    if (pid_t parent = 0; word == "PPid:" && status >> parent) return parent;
  }
  return getppid();
}

/// Open MPI 4 passes such a choice on in variables. Version 5 leaves it on its command line.
bool has_chosen_binding(pid_t launcher) {
  constexpr std::array kVariables = {"OMPI_MCA_hwloc_base_binding_policy",
                                     "OMPI_MCA_rmaps_base_mapping_policy",
                                     "OMPI_MCA_hwloc_base_cpu_set",
                                     "OMPI_MCA_hwloc_base_cpu_list",
                                     "OMPI_MCA_orte_rankfile",
                                     "PRTE_MCA_hwloc_default_binding_policy",
                                     "PRTE_MCA_hwloc_default_cpu_list",
                                     "PRTE_MCA_rmaps_default_mapping_policy"};
  constexpr std::array kOptions = {"bind-to", "map-by", "cpu-set", "cpu-list", "cpus-per-", "rankfile"};
  std::ifstream command(fmt::format("/proc/{}/cmdline", launcher));
  for (std::string word; std::getline(command, word, '\0');) {
    const auto is_named = [&](const char* option) { return word.find(option) <= 2; };
    if (word.starts_with('-') && std::ranges::any_of(kOptions, is_named)) return true;
  }
  return std::ranges::any_of(kVariables, is_set);
}

/// The cores of all the step's tasks on this machine, from masks such as "0x03,0x0C".
cpu_set_t cores_of_slurm_step() {
  cpu_set_t cores{};
  if (!is_set("SLURM_CPU_BIND_LIST")) return cores;
  std::istringstream masks(variable("SLURM_CPU_BIND_LIST"));
  for (std::string mask; std::getline(masks, mask, ',') && mask.starts_with("0x");) {
    for (std::size_t bit = 0; bit < 4 * (mask.size() - 2); ++bit) {
      const std::string digit(1, mask[mask.size() - 1 - bit / 4]);
      if ((std::strtoul(digit.c_str(), nullptr, 16) >> bit % 4 & 1U) != 0) CPU_SET(bit, &cores);
    }
  }
  return cores;
}

/// Unasked, Open MPI ties each of one or two ranks to a single core, and Slurm ties an interactive shell to
/// the cores of one task. That would leave the others idle, so the process takes them too. A binding that the
/// user chose stays. Returns whether it took any.
bool undo_default_binding() {
  if (is_set("OMP_PROC_BIND") || is_set("OMP_PLACES")) return false;
  cpu_set_t cores{};
  if (is_set("OMPI_MCA_orte_bound_at_launch") || is_set("PRTE_LAUNCHED")) {
    const pid_t launcher = launcher_pid();
    if (!has_chosen_binding(launcher)) sched_getaffinity(launcher, sizeof cores, &cores);
  } else if (!is_set("OMPI_COMM_WORLD_SIZE") && is_in_slurm_shell()) {
    cores = cores_of_slurm_step();
  }
  return CPU_COUNT(&cores) > 0 && sched_setaffinity(0, sizeof cores, &cores) == 0;
}

int share_of(const cpu_set_t& cores, int sharers, int sharers_before) {
  if (is_set("OMP_NUM_THREADS")) return 0;
  sharers = std::max(sharers, 1);
  return std::max(1, (CPU_COUNT(&cores) + sharers - 1 - sharers_before) / sharers);
}

}  // namespace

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
  if (!is_set("OMPI_COMM_WORLD_SIZE") && !can_connect_tasks()) refuse_unconnected();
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

MachineShare find_machine_share(Ranks& ranks) {
  const bool has_more_cores = undo_default_binding();
  Seat mine;
  gethostname(mine.host.data(), mine.host.size() - 1);
  sched_getaffinity(0, sizeof mine.cores, &mine.cores);

  if (ranks.count() == 1) {
    // With --no-mpi, the launcher's other processes are runs of their own on this machine.
    const auto turn = static_cast<int>(count_in("OMPI_COMM_WORLD_LOCAL_RANK", 0));
    const int neighbours = std::max(1, static_cast<int>(count_in("OMPI_COMM_WORLD_LOCAL_SIZE", 1)));
    return {turn, neighbours, has_more_cores ? share_of(mine.cores, neighbours, turn) : 0};
  }

  MachineShare share{.turn = 0, .neighbours = 0, .cores = 0};
  int sharers = 0;  // The processes that share its cores.
  int sharers_before = 0;
  const std::vector<Seat> seats = ranks.share(mine);
  for (int rank = 0; rank < ranks.count(); ++rank) {
    const Seat& seat = seats[rank];
    if (seat.host != mine.host) continue;
    cpu_set_t common{};
    CPU_AND(&common, &seat.cores, &mine.cores);
    const int shares = CPU_COUNT(&common) > 0 ? 1 : 0;
    ++share.neighbours;
    sharers += shares;
    if (rank >= ranks.rank()) continue;
    ++share.turn;
    sharers_before += shares;
  }
  share.cores = share_of(mine.cores, sharers, sharers_before);
  return share;
}

}  // namespace voxdose

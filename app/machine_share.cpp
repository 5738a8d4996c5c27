#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "app/launch.h"
#include "io/base/numbers.h"

namespace voxdose {
namespace {

struct Seat {
  std::array<char, 256> host{};
  cpu_set_t cores{};
};

bool is_set(const char* name) { return variable(name) != nullptr; }

int count_in(const char* name, int otherwise) {
  return is_set(name) ? static_cast<int>(parse_count(variable(name)).value_or(otherwise)) : otherwise;
}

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

MachineShare find_machine_share(Ranks& ranks) {
  const bool has_more_cores = undo_default_binding();
  Seat mine;
  gethostname(mine.host.data(), mine.host.size() - 1);
  sched_getaffinity(0, sizeof mine.cores, &mine.cores);

  if (ranks.count() == 1) {
    // With --no-mpi, the launcher's other processes are runs of their own on this machine.
    const int turn = count_in("OMPI_COMM_WORLD_LOCAL_RANK", 0);
    const int neighbours = std::max(1, count_in("OMPI_COMM_WORLD_LOCAL_SIZE", 1));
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

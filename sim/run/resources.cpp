#include "sim/run/resources.h"

#include <fmt/ranges.h>
#include <omp.h>

#include <algorithm>

#include "sim/core/text.h"
#include "sim/geometry/voxels_view.h"
#include "sim/source/sources.h"

namespace voxdose {
namespace {

[[noreturn]] void refuse_grid(const Problem& problem, std::string_view memory, std::size_t needed,
                              std::size_t available, std::string_view other_remedy) {
  const bool has_more_bins = problem.scored().grid.voxel_count() > problem.phantom.grid.voxel_count();
  const Grid& grid = (has_more_bins ? problem.scored() : problem.phantom).grid;
  throw FieldError(has_more_bins ? "/score/grid" : "/grid/shape",
                   "{} voxels need {} of {}, but {} is available. Use fewer and larger voxels, or {}.",
                   fmt::join(grid.shape, " x "), format_bytes(needed), memory, format_bytes(available),
                   other_remedy);
}

/// A GPU takes a history's particles one after another, each in up to a millisecond if it is busy, and cannot
/// stop before the last. A display's watchdog allows two seconds.
constexpr double kMostParticlesUnderWatchdog = 1000;

/// What a history that has any particle takes from the phase spaces, on average.
double recorded_particles_per_history(const Problem& problem) {
  double particles = 0;
  for (const Source& source : problem.sources) {
    const auto* recorded = std::get_if<PhaseSpaceSource>(&source.kind);
    if (recorded == nullptr) continue;
    const PhaseSpaceSummary& file = recorded->file->summary();
    particles += recorded->recycle * std::max(1.0, static_cast<double>(file.particles) / file.primaries);
  }
  return particles;
}

}  // namespace

MemoryNeed memory_needed(const Problem& problem, Device device) {
  constexpr std::size_t kPhantomBytes = sizeof(float) + sizeof(std::uint8_t);
  constexpr std::size_t kTableBytes = 2 * sizeof(Filling) + sizeof(uint16_t);  // Two fillings and the zone.
  const std::size_t sum_bytes = (problem.score_let ? 4 : 2) * sizeof(SumWords);
  constexpr std::size_t kHostWorkingBytes = std::size_t{64} << 20;
  constexpr std::size_t kGpuWorkingBytes = std::size_t{768} << 20;
  const std::size_t voxels = problem.phantom.grid.voxel_count();
  const std::size_t bins = problem.scored().grid.voxel_count();
  const std::size_t both_bytes = voxels * kTableBytes + bins * (sizeof(uint32_t) + sum_bytes) +
                                 (problem.scoring ? bins * sizeof(Filling) : 0);  // With the region group.
  MemoryNeed need{(voxels + (problem.scoring ? bins : 0)) * kPhantomBytes + both_bytes + kHostWorkingBytes,
                  both_bytes + kGpuWorkingBytes};
  for (const Source& source : problem.sources) {
    const VolumeTableBytes tables =
        source.volume() ? volume_table_bytes(*source.volume()) : VolumeTableBytes{};
    need.host_bytes += tables.while_built;
    need.gpu_bytes += tables.kept;
  }
  if (const auto& field = problem.magnetic_field; field && field->map) {
    need.host_bytes += field->map->size() * 4 * sizeof(float);
    need.gpu_bytes += field->map->size() * 4 * sizeof(float);
  }
  if (device == Device::kCpu) need.gpu_bytes = 0;
  return need;
}

void require_host_memory(const Problem& problem, DeviceRequest request, std::size_t available_bytes) {
  const Device device = request == DeviceRequest::kGpu ? Device::kGpu : Device::kCpu;
  const std::size_t needed = memory_needed(problem, device).host_bytes;
  if (needed > available_bytes)
    refuse_grid(problem, "memory", needed, available_bytes, "give the job more memory");
}

DeviceChoice choose_device(const Problem& problem, DeviceRequest request, const GpuSearch& search) {
  if (request == DeviceRequest::kCpu) return {Device::kCpu, ""};
  const bool insists = request == DeviceRequest::kGpu;
  if (!search.gpu) {
    if (insists)
      throw InputError("device gpu", "no GPU can be used: {}. Pass --device cpu or auto.", search.why_none);
    return {Device::kCpu, fmt::format("using the CPU: {}.", search.why_none)};
  }

  const std::size_t needed = memory_needed(problem, Device::kGpu).gpu_bytes;
  const std::size_t free = search.gpu->free_bytes;
  if (needed > free) {
    if (insists) refuse_grid(problem, "GPU memory", needed, free, "pass --device cpu");
    return {Device::kCpu, fmt::format("using the CPU: the grid needs {} on the {}, which has {} free.",
                                      format_bytes(needed), search.gpu->name, format_bytes(free))};
  }
  if (const double particles = recorded_particles_per_history(problem);
      search.gpu->has_watchdog && particles > kMostParticlesUnderWatchdog) {
    const std::string why = fmt::format(
        "a history has {:.0f} particles of a phase space, and the {} drives a display, which stops it after "
        "about {:.0f}",
        particles, search.gpu->name, kMostParticlesUnderWatchdog);
    if (insists) throw InputError("device gpu", R"({}. Lower "recycle", or pass --device cpu.)", why);
    return {Device::kCpu, fmt::format(R"(using the CPU: {}. Lower "recycle" to use the GPU.)", why)};
  }
  if (insists) return {Device::kGpu, ""};
  return {Device::kGpu, fmt::format("using the GPU: found {}, with {} free for the {} needed.",
                                    search.gpu->name, format_bytes(free), format_bytes(needed))};
}

ThreadLimit::ThreadLimit(int threads) : earlier_(omp_get_max_threads()) {
  if (threads > 0) omp_set_num_threads(std::min(threads, kMaxThreads));
}

ThreadLimit::~ThreadLimit() { omp_set_num_threads(earlier_); }

}  // namespace voxdose

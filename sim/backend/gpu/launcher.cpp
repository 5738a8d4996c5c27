#include "sim/backend/gpu/launcher.h"

#include <algorithm>
#include <bit>

namespace voxdose {
namespace {

constexpr int kFirstLogBits = 7;
/// Logs of 512 entries for all that a Hopper GPU has in flight. Electrons in the air around a CT need them.
constexpr std::size_t kMaxPoolBytes = 1'200'000'000;
constexpr std::uint32_t kMaxChunk = 256;
constexpr std::uint32_t kOverflowLimit = 1 << 16;

/// Returns the warps to launch: whole blocks for at least `threads`, or as many as the GPU runs at once if
/// that is 0. It also sets aside no more shared memory than those need, as the rest is the cache for the
/// physics tables.
std::uint32_t prepare_warps(const HistoryKernel& kernel, int threads) {
  int device = 0;
  check_cuda(cudaGetDevice(&device), "starting");
  const auto attribute = [device](cudaDeviceAttr which) {
    int value = 0;
    check_cuda(cudaDeviceGetAttribute(&value, which, device), "describing itself");
    return value;
  };
  cudaFuncAttributes needs{};
  check_cuda(cudaFuncGetAttributes(&needs, kernel.function), "loading the kernel");
  const int block_bytes =
      static_cast<int>(needs.sharedSizeBytes) + attribute(cudaDevAttrReservedSharedMemoryPerBlock);
  const int all_bytes = attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor);
  const int percent =
      std::min(100, (100 * kernel.blocks_per_processor * block_bytes + all_bytes - 1) / all_bytes);
  check_cuda(cudaFuncSetAttribute(kernel.function, cudaFuncAttributePreferredSharedMemoryCarveout, percent),
             "dividing its cache");
  if (threads > 0) return (threads + kBlockSize - 1) / kBlockSize * kWarpsPerBlock;

  int blocks = 0;
  check_cuda(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel.function, kBlockSize, 0),
             "sizing the launch");
  return attribute(cudaDevAttrMultiProcessorCount) * std::min(blocks, kernel.blocks_per_processor) *
         kWarpsPerBlock;
}

}  // namespace

Launcher::Launcher(HistoryKernel kernel, std::size_t voxels, const RegionsView& regions, int threads,
                   bool has_let)
    : kernel_(kernel),
      voxels_(voxels),
      regions_(kernel.has_squares() ? regions : RegionsView{}),
      full_warps_(prepare_warps(kernel, threads)),
      warps_(full_warps_),
      gpu_sums_(voxels, kernel.has_squares(), regions_.count, has_let),
      counters_(sizeof(LaunchCounters)) {
  sums_.has_squares = kernel.has_squares();
  if (!kernel.has_squares()) return;
  // Once the limit is reached, each warp still finishes the histories in flight and one more chunk.
  const std::size_t most_overflows = kOverflowLimit + histories_in_flight() + full_warps_ * kMaxChunk;
  overflows_ = DeviceBytes(most_overflows * sizeof(std::uint32_t));
  replays_ = DeviceBytes(overflows_.size());
  pool_budget_ = std::min(kMaxPoolBytes, free_gpu_bytes() / 3);
  lay_out_logs(kFirstLogBits);
}

void Launcher::restart() {
  gpu_sums_.zero();
  matrix_ = nullptr;
  sums_ = {};
  sums_.has_squares = kernel_.has_squares();
}

Sums& Launcher::fetch_sums() {
  gpu_sums_.fetch(sums_);
  return sums_;
}

std::size_t Launcher::peak_bytes() const { return gpu_sums_.bytes() + 2 * overflows_.size() + pool_.size(); }

/// For each entry that a log can hold: those of the warp's logs, two slots of its table, and one of its list.
std::size_t Launcher::warp_bytes(int bits) const {
  constexpr std::size_t kTableBytes =
      2 * (sizeof(std::uint64_t) + sizeof(std::uint32_t)) + sizeof(std::uint32_t);
  return (kernel_.histories_per_warp * sizeof(KeyAmount) + kTableBytes) << bits;
}

void Launcher::lay_out_logs(int bits) {
  const std::size_t affordable_blocks = pool_budget_ / warp_bytes(bits) / kWarpsPerBlock;
  warps_ = static_cast<std::uint32_t>(
      std::min<std::size_t>(std::max<std::size_t>(affordable_blocks, 1) * kWarpsPerBlock, full_warps_));
  pool_.require(warps_ * warp_bytes(bits));
  const std::size_t entries = std::size_t{warps_} << bits;
  space_.bits = bits;
  space_.totals = pool_.as<std::uint64_t>();
  space_.tags = reinterpret_cast<std::uint32_t*>(space_.totals + 2 * entries);
  space_.used = space_.tags + 2 * entries;
  space_.logs = reinterpret_cast<KeyAmount*>(space_.used + entries);
  check_cuda(cudaMemset(space_.totals, 0, 2 * entries * (sizeof(std::uint64_t) + sizeof(std::uint32_t))),
             "clearing the tables");
}

LaunchCounters Launcher::launch(std::uint64_t first_history, Selection histories, bool replay, void* work) {
  LaunchCounters counters;
  counters_.upload(&counters, sizeof counters);
  Launch launch{.first_history = first_history,
                .count = histories.count,
                .chunk = std::clamp<std::uint32_t>(histories.count / warps_ / 32, replay ? 1 : 8, kMaxChunk),
                .replays = histories.offsets,
                .overflows = overflows_.as<std::uint32_t>(),
                .overflow_limit = replay ? UINT32_MAX : kOverflowLimit,
                .voxels = static_cast<std::uint32_t>(voxels_),
                .counters = counters_.as<LaunchCounters>(),
                .sums = gpu_sums_.dose(),
                .let_sums = gpu_sums_.let(),
                .space = space_,
                .regions = regions_,
                .matrix = matrix_ != nullptr ? matrix_->for_launch(histories) : MatrixLaunch{}};
  std::array<void*, 2> arguments{&launch, work};
  check_cuda(cudaLaunchKernel(kernel_.function, dim3(warps_ / kWarpsPerBlock), dim3(kBlockSize),
                              arguments.data(), 0, nullptr),
             "starting the kernel");
  counters_.download(&counters, sizeof counters);
  return counters;
}

void Launcher::replay(std::uint64_t first_history, const LaunchCounters& first_run, Selection among,
                      void* work) {
  const int usual_bits = space_.bits;
  // A second round is for histories that only then get as far as logging their regions.
  for (LaunchCounters last = first_run; last.overflowed != 0;) {
    if (last.crowded_out != 0) matrix_->tally().make_room();
    if (last.longest_log != 0) lay_out_logs(static_cast<int>(std::bit_width(last.longest_log - 1)));
    std::swap(overflows_, replays_);
    last = launch(first_history, {replays_.as<std::uint32_t>(), last.overflowed, among.columns}, true, work);
  }
  replayed_ += first_run.overflowed;

  // Longer logs cost only memory until they leave room for fewer warps; then they must spare many replays.
  const double share = static_cast<double>(first_run.overflowed - first_run.crowded_out) / among.count;
  const bool doubling_is_free = full_warps_ * warp_bytes(usual_bits + 1) <= pool_budget_;
  lay_out_logs(usual_bits + (share > (doubling_is_free ? 1e-3 : 0.05) ? 1 : 0));
}

void Launcher::run(std::uint64_t first_history, std::uint32_t count, void* work) {
  gpu_sums_.make_room_for(count);
  if (matrix_ == nullptr) {
    run_selected(first_history, {nullptr, count}, work);
    return;
  }
  for (std::uint32_t done = 0, span = 0; done < count; done += span) {
    span = std::min(count - done, matrix_->longest_span());
    run_selected(first_history + done, matrix_->select(first_history + done, span), work);
  }
}

void Launcher::run_selected(std::uint64_t first_history, Selection histories, void* work) {
  while (histories.count > 0) {
    const LaunchCounters counters = launch(first_history, histories, false, work);
    const std::uint32_t done = std::min(histories.count, counters.handed_out);
    add_ledger(sums_, counters.ledger);
    if (counters.overflowed != 0)
      replay(first_history, counters, {histories.offsets, done, histories.columns}, work);
    histories.count -= done;
    if (histories.offsets != nullptr) {
      histories.offsets += done;
    } else {
      first_history += done;
      if (histories.columns != nullptr) histories.columns += done;
    }
  }
}

}  // namespace voxdose

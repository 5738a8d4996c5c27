#include "tests/synthetic/synthetic.h"

#include <chrono>
#include <utility>

#include "sim/backend/gpu/eager_tally.cuh"
#include "sim/backend/gpu/launcher.h"

namespace voxdose {
namespace {

/// The obvious design, as a baseline. It leaves out the squares' carries, which only flatters it.
class NaiveTally {
 public:
  static constexpr Scoring kScoring = Scoring::kVoxels;
  struct Shared {};

  __device__ NaiveTally(const Launch& launch, Shared& /*warp*/) : sums_(launch.sums.low) {}

  __device__ void take_up(Log /*log*/) {}
  __device__ void close() {}

  __device__ void add(uint32_t voxel, uint32_t quanta) {
    const auto added = table().add(voxel, quanta);
    if (added.opened) used_[count_++] = static_cast<uint16_t>(added.slot);
  }

  __device__ void end_histories(bool ended, uint32_t /*offset*/) {
    while (ended && count_ > 0) {
      const auto [voxel, total] = table().take(used_[--count_]);
      atomic_add(sums_ + 2 * std::size_t{voxel}, total);
      atomic_add(sums_ + 2 * std::size_t{voxel} + 1, uint64_t{total} * total);
    }
  }

 private:
  __device__ SumTable<uint32_t, false> table() { return {tags_.data(), totals_.data(), 1024}; }

  array<uint32_t, 1024> tags_{};
  array<uint32_t, 1024> totals_{};
  array<uint16_t, 768> used_{};
  int count_ = 0;
  uint64_t* sums_;
};

template <class Tally>
__global__ void __launch_bounds__(kBlockSize)
    synthetic(const __grid_constant__ Launch launch, const __grid_constant__ Synthetic work) {
  __shared__ array<typename Tally::Shared, kWarpsPerBlock> shared;
  Tally tally(launch, shared[threadIdx.x / kWarpSize]);
  HistoryFeed feed;
  tally.take_up({warp_index() * kWarpSize + lane_index(), 0});
  for (uint32_t offset = 0;;) {
    const bool has_history = feed.take(launch, true, offset);
    if (lanes_where(has_history) == 0) break;
    const Synthetic::Course course = work.course(launch.first_history + offset);
    for (uint32_t step = 0; has_history && step < course.deposits; ++step) {
      const KeyAmount deposit = work.deposit(course, step);
      tally.add(deposit.key, deposit.amount);
    }
    tally.end_histories(has_history, offset);
  }
  tally.close();
}

template <class Tally>
HistoryKernel kernel_of() {
  return {reinterpret_cast<const void*>(synthetic<Tally>), Tally::kScoring, kWarpSize, 8};
}

HistoryKernel kernel_for(SyntheticTally tally) {
  if (tally == SyntheticTally::kDoseOnly) return kernel_of<GpuDoseTally>();
  if (tally == SyntheticTally::kNaive) return kernel_of<NaiveTally>();
  return tally == SyntheticTally::kEager ? kernel_of<GpuEagerTally<4, 8>>() : kernel_of<GpuExactTally<256>>();
}

}  // namespace

SyntheticRun run_synthetic_on_gpu(const Synthetic& work, SyntheticTally tally, std::uint32_t count,
                                  int threads, int batches, const RegionTables& regions) {
  DeviceTables tables;
  Launcher launcher(kernel_for(tally), work.voxels, regions.view(tables), threads);
  Synthetic argument = work;
  SyntheticRun run;
  for (int batch = 0; batch < batches; ++batch) {
    check_cuda(cudaDeviceSynchronize(), "setting up");
    const auto start = std::chrono::steady_clock::now();
    launcher.run(std::uint64_t{count} / batches * batch, count / batches, &argument);
    run.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  run.replayed = launcher.replayed();
  run.sums = std::move(launcher.fetch_sums());
  return run;
}

}  // namespace voxdose

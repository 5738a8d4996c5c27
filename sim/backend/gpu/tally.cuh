#pragma once

// The GPU's tallies. A lane takes up the log of a history, and may then call `add`.
// The whole warp calls `end_histories` together.

#include "sim/backend/gpu/log_merger.cuh"

namespace voxdose {

/// The base of every tally. It has the launch and the sums of LET, which need no squares, so each step adds
/// to them at once. A replayed history does not, since it added to them the first time.
class GpuTally {
 public:
  __device__ explicit GpuTally(const Launch& launch) : launch_(launch) {}

  [[nodiscard]] __device__ bool scores_let() const {
    return launch_.let_sums != nullptr && !launch_.is_replay();
  }

  __device__ void add_let(uint32_t voxel, uint32_t quanta, uint32_t weighted) const {
    uint64_t* words = launch_.let_sums + 2 * std::size_t{voxel};
    atomic_add(words, quanta);
    atomic_add(words + 1, weighted);
  }

 protected:
  const Launch& launch_;
};

/// The dose alone: one atomic for each deposit, which nothing waits for.
class GpuDoseTally : public GpuTally {
 public:
  static constexpr Scoring kScoring = Scoring::kDose;
  struct Shared {};

  __device__ GpuDoseTally(const Launch& launch, Shared& /*warp*/) : GpuTally(launch) {}

  __device__ void take_up(Log /*log*/) {}
  [[nodiscard]] __device__ static uint32_t log_length() { return 0; }
  __device__ void add(uint32_t voxel, uint32_t quanta) const { atomic_add(launch_.sums.low + voxel, quanta); }
  __device__ void end_histories(bool /*ended*/, uint32_t /*offset*/) {}
  __device__ void close() {}
};

/// Which deposits a GpuExactTally gets: all, or only the few that another tally refuses. With kSpill it
/// scores no regions, and needs fewer registers.
enum class Logged : uint8_t { kAll, kSpill };

/// The sum and the square of each history's total in each voxel and region, at any history length.
///
/// A deposit is only appended to the history's log, which costs transport one store. The hashing waits until
/// a warp's worth of histories has ended. If a log was too short, nothing of its history is scored, and the
/// host replays it with a longer one.
template <uint32_t kSlots, Logged kLogged = Logged::kAll>
class GpuExactTally : public GpuTally {
  using Merger = LogMerger<kSlots, kLogged == Logged::kAll ? 4 : 1>;

 public:
  static constexpr Scoring kScoring = Scoring::kRegions;
  using Shared = typename Merger::Shared;

  __device__ GpuExactTally(const Launch& launch, Shared& warp) : GpuTally(launch), merger_(launch, warp) {}

  __device__ void take_up(Log log) { log_ = log; }
  [[nodiscard]] __device__ uint32_t log_length() const { return log_.length; }

  __device__ void add(uint32_t bin, uint32_t quanta) {
    if (log_.length >> launch_.space.bits == 0) log_.write(launch_.space, bin, quanta);
    ++log_.length;
  }

  /// Scores the histories of the lanes where `ended` holds, and empties their logs. For `also`, see
  /// LogMerger::score.
  template <class Also = void>
  __device__ void end_histories(bool ended, uint32_t offset, Also* also = nullptr) {
    complete_log(ended, offset);
    merger_.score(ended ? log_ : Log{}, also);
    if (ended) log_.length = 0;
  }

  __device__ void close() {}

 private:
  template <uint32_t>
  friend class GpuMatrixTally;

  /// Adds the regions' entries to the log of a history that has ended, or leaves it empty for a replay.
  __device__ __forceinline__ void complete_log(bool ended, uint32_t offset) {
    if constexpr (kLogged == Logged::kAll) {
      if (ended && launch_.regions.count != 0 && !has_overflowed()) add_regions();
    }
    if (ended && has_overflowed()) {
      launch_.overflows[atomicAdd(&launch_.counters->overflowed, 1)] = offset;
      atomicMax(&launch_.counters->longest_log, log_.length);
      log_.length = 0;
    }
  }

  [[nodiscard]] __device__ bool has_overflowed() const { return log_.length > 1U << launch_.space.bits; }

  /// Logs each run of deposits in one group of regions again, once for each of those regions.
  __device__ void add_regions() {
    const RegionsView& regions = launch_.regions;
    const uint32_t first_bin = launch_.voxels + warp_index() % kRegionCopies * regions.count;
    uint32_t run_group = 0;
    uint32_t run_quanta = 0;
#pragma unroll 1
    for (uint32_t index = 0, deposits = log_.length; index <= deposits; ++index) {
      const uint2 entry = index < deposits ? __ldcg(log_.entry(launch_.space, index)) : uint2{};
      const uint32_t group = index < deposits ? regions.group(entry.x) : 0;
      if (group != run_group || run_quanta + entry.y < entry.y) {
        regions.for_each_region(run_group, [&](uint32_t region) { add(first_bin + region, run_quanta); });
        run_group = group;
        run_quanta = 0;
      }
      run_quanta += entry.y;
    }
  }

  Merger merger_;
  Log log_;
};

}  // namespace voxdose

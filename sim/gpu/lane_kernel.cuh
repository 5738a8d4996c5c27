#pragma once

#include "sim/gpu/tally.cuh"
#include "sim/gpu/transport_kernel.h"
#include "sim/transport/steps.h"

namespace voxdose {

/// Each lane runs one history after another. That suits kerma, where nearly every step is a photon's.
template <class Mode, class Tally, int kBlocksPerProcessor>
__global__ void __launch_bounds__(kBlockSize, kBlocksPerProcessor)
    transport_by_lane(const __grid_constant__ Launch launch, const __grid_constant__ TransportWork work) {
  static_assert(!Mode::kElectrons);
  __shared__ array<typename Tally::Shared, kWarpsPerBlock> tallies;
  Ledger& ledger = open_ledger();
  const uint32_t thread = warp_index() * kWarpSize + lane_index();
  Tally tally(launch, tallies[threadIdx.x / kWarpSize]);
  tally.take_up({thread, 0});
  History<Mode, Tally> h(work.model, work.seed, {work.stacks + thread, work.stack_stride}, tally, ledger);
  const Action& action = h.particle.action;
  HistoryFeed feed;
  constexpr uint32_t kStartTogether = 9;
  while (true) {
    // Starting histories costs the warp the same for one lane as for all, so a few wait to start together.
    const bool ended = action == Action::kNone;
    if (count_of(lanes_where(ended)) >= kStartTogether) {
      auto offset = static_cast<uint32_t>(h.rng.history - launch.first_history);
      tally.end_histories(ended, offset);
      const bool starts = feed.take(launch, ended, offset);
      if (lanes_where(starts || !ended) == 0) break;
      if (starts) begin_history(h, launch.first_history + offset);
    }
    if (phase_of(action) == Phase::kPhoton) photon_step(h);
    if (phase_of(action) == Phase::kRare) rare_step(h);
    h.resume();
  }
  tally.close();
  report_ledger(launch, ledger);
}

template <class Mode, class Tally, int kBlocks>
HistoryKernel lane_kernel() {
  return {reinterpret_cast<const void*>(transport_by_lane<Mode, Tally, kBlocks>), Tally::kHasSquares,
          kWarpSize, kBlocks};
}

}  // namespace voxdose

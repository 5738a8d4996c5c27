#pragma once

#include "sim/backend/gpu/kernels.h"
#include "sim/backend/gpu/warp.cuh"
#include "sim/transport/steps.h"

namespace voxdose {

/// Takes a warp's protons step by step, until half of its lanes have none. A lane hands its tally at most one
/// deposit in a step, and none in a collision.
template <class Mode, class Tally>
__device__ __forceinline__ void follow_protons(ProtonHistory<Mode, Tally>& h, Tally& tally) {
  const auto depositing = [&](auto work) {
    if constexpr (TakesLevels<Tally>) {
      tally.send_during(work);
    } else {
      work();
    }
  };
  do {
    // Protons in a beamline go first, so that the warp never runs both kinds of step in turn.
    const bool is_outside = Mode::kHasExtras && h.can_step() && h.particle.is_outside();
    const bool others_wait = Mode::kHasExtras && lanes_where(is_outside) != 0;
    depositing([=, &h] {
      if (h.can_step() && is_outside == others_wait) proton_step(h);
    });
    if (h.action == ProtonAction::kCollide) proton_collision(h);
    h.resume();
  } while (count_of(lanes_where(h.can_step())) > kWarpSize / 2);
  depositing([&h] {
    if (h.action == ProtonAction::kNone) h.release_deposit();
  });
}

/// One turn of a warp of proton histories: its protons, and then their knock-on electrons. The few that
/// outlast the others go on in the next turn.
template <class Mode, class Tally>
__device__ __forceinline__ void take_turn(ProtonHistory<Mode, Tally>& h, Tally& tally) {
  follow_protons(h, tally);
  if constexpr (Mode::kElectrons) {
    constexpr uint32_t kFewestElectrons = 6;
    KnockOnTrack track(h);
    do {
      if (track.is_busy()) track.step();
    } while (count_of(lanes_where(track.is_busy())) > kFewestElectrons);
    track.leave();
  }
}

/// One turn of a warp of photon histories, for kerma.
template <class Mode, class Tally>
__device__ __forceinline__ void take_turn(ShowerHistory<Mode, Tally>& h, Tally& /*tally*/) {
  static_assert(!Mode::kElectrons);
  if (phase_of(h.particle.action) == Phase::kPhoton) photon_step(h);
  if (phase_of(h.particle.action) == Phase::kRare) rare_step(h);
  h.resume();
}

/// Each lane runs one history after another. That suits kerma and protons, where nearly all steps are alike,
/// so that the lanes need no sorting.
template <class Mode, class Tally, int kBlocksPerProcessor>
__global__ void __launch_bounds__(kBlockSize, kBlocksPerProcessor)
    transport_by_lane(const __grid_constant__ Launch launch, const __grid_constant__ TransportWork work) {
  __shared__ array<typename Tally::Shared, kWarpsPerBlock> tallies;
  Ledger& ledger = open_ledger();
  const uint32_t thread = warp_index() * kWarpSize + lane_index();
  Tally tally(launch, tallies[threadIdx.x / kWarpSize]);
  tally.take_up({thread, 0});
  if constexpr (TakesLevels<Tally>)
    tally.lend({work.levels + std::size_t{thread} * (kProtonLevels / 2), kProtonLevels});
  HistoryOf<Mode, Tally> h(work.model, work.seed, work.stacks, thread, tally, ledger);
  HistoryFeed feed;
  // Starting histories costs the warp the same for one lane as for all, so a few wait to start together.
  constexpr uint32_t kStartTogether = 9;
  while (true) {
    const bool ended = h.is_over();
    if (count_of(lanes_where(ended)) >= kStartTogether) {
      auto offset = static_cast<uint32_t>(h.rng.history - launch.first_history);
      if constexpr (TakesLevels<Tally>) {
        tally.end_histories(ended, offset, h.heading, work.model.scores.bins);
      } else {
        tally.end_histories(ended, offset);
      }
      const bool starts = feed.take(launch, ended, offset);
      if (lanes_where(starts || !ended) == 0) break;
      if (starts) begin_history(h, launch.first_history + offset);
    }
    take_turn(h, tally);
  }
  tally.close();
  report_ledger(launch, ledger);
}

/// A row of the table of kernels.
template <class Mode, class Tally, int kBlocks>
struct ByLane {
  static TransportKernel kernel() {
    return {{reinterpret_cast<const void*>(transport_by_lane<Mode, Tally, kBlocks>), Tally::kScoring,
             kWarpSize, kBlocks},
            Mode::flags(),
            kFeaturesOf<Mode>};
  }
};

}  // namespace voxdose

#pragma once

// The order in which a warp takes the steps of histories in lock step.
//
// A history is kCopies copies of one source particle, each on its own ray through its own voxels. The copies
// of a photon share their random numbers. So in like matter they make the same choices, and the lanes never
// diverge. Each copy alone is still an ordinary history, so no material biases it.
//
// Electrons do not stay in step: one beside air takes ten times the steps of its twin in tissue. So each has
// its own random numbers, and they wait in a pool, from which a lane takes the next when its own has ended.
// Several histories are in flight to keep that pool filled. A particle's fate depends only on its own stream,
// so the order of the work does not change the sums.
//
// Beside what a step needs of a history, the WarpGroup `h` has:
//  - `any(mask)` and `count(mask)`, which ask all of its lanes;
//  - `together(mask, step)`, in which the lanes of the mask take a step;
//  - `waiting(pool)`, a count; `fill(pool)`, which gives the lanes without a particle one from the pool; and
//    `park(pool, mask)`, which moves their particles to it;
//  - `start_copies()`, which gives its lanes the random numbers of new copies, if any can start;
//  - `turn_to(pool)`, before it serves one, and `is_called_away()`, if it should leave its charged particles;
//  - `close_histories()`, which scores those that have no particle left, and tells whether work remains.

#include "sim/backend/gpu/block_pools.cuh"
#include "sim/transport/steps.h"

namespace voxdose {

/// Takes the photons in the lanes from collision to collision. Once they are few, they wait for company.
template <class Group>
__device__ __forceinline__ void follow_photons(Group& h) {
  const auto& action = h.particle.action;
  do {
    if constexpr (Group::Mode::kGeneralSources) {
      while (h.any(action == Action::kOffGrid))
        h.together(action == Action::kOffGrid, [](auto& one) { off_grid_step(one); });
    }
    while (h.any(action == Action::kFly)) {
      h.together(action == Action::kFly, [](auto& one) { fly(one); });
      // The last few fly on beside the next generation.
      if (4 * h.count(action == Action::kFly) <= h.count(action != Action::kNone)) break;
    }
    const auto collides = phase_of(action) == Phase::kPhoton && action != Action::kFly;
    if (h.any(collides)) h.together(collides, [](auto& one) { collide(one); });
    if (h.any(action == Action::kPair))
      h.together(action == Action::kPair, [](auto& one) { produce_pair(one); });
    // A source's electron, or a pair's, has shared its random numbers with the other copies so far.
    if (h.any(action == Action::kSlowDown)) {
      h.together(action == Action::kSlowDown, [](auto& one) {
        const auto charged = one.particle;
        one.particle.action = Action::kNone;
        one.emit(charged);
      });
    }
  } while (4 * h.count(action != Action::kNone) > kWarpSize && h.waiting(Pool::kCharged) < kCrowdedCharged);
  h.park(Pool::kPhotons, action != Action::kNone);
}

/// Follows the photons that wait, and then those of new histories, until there are enough charged particles.
template <class Group>
__device__ __forceinline__ void serve_photons(Group& h) {
  h.turn_to(Pool::kPhotons);
  for (bool is_first = true;; is_first = false) {
    const uint32_t photons = h.waiting(Pool::kPhotons);
    const uint32_t charged = h.waiting(Pool::kCharged);
    // Even one photon gets the first turn, since it keeps its history's slot from others.
    if (is_first ? photons > 0 : 4 * photons >= 3 * kWarpSize && charged < kCrowdedCharged) {
      h.fill(Pool::kPhotons);
    } else if (charged < kEnoughCharged && h.start_copies()) {
      h.together(true, [](auto& one) { emit_first(one); });
    } else {
      return;
    }
    follow_photons(h);
  }
}

/// Takes the charged particles step by step, until too few are left to keep the lanes busy, or many photons
/// wait.
template <class Group>
__device__ __forceinline__ void serve_charged(Group& h) {
  h.turn_to(Pool::kCharged);
  const auto& action = h.particle.action;
  uint32_t most_busy = 0;
  do {
    // Filling lanes, and sampling hard events, cost as much for one lane as for all. So a few wait for each
    // other.
    if (8 * h.count(action == Action::kNone) >= kWarpSize) h.fill(Pool::kCharged);
    const uint32_t at_events = h.count(phase_of(action) == Phase::kRare);
    const uint32_t busy = h.count(action != Action::kNone);
    if (3 * busy <= 2 * most_busy) break;
    most_busy = busy > most_busy ? busy : most_busy;
    if (5 * at_events >= busy) {
      h.together(phase_of(action) == Phase::kRare, [](auto& one) { charged_event(one); });
      h.park(Pool::kPhotons, action == Action::kFly);
      if (h.waiting(Pool::kPhotons) >= kCrowdedPhotons) break;
    } else {
      h.together(phase_of(action) == Phase::kCharged, [](auto& one) { slow_down(one); });
    }
  } while (!h.is_called_away());
  h.park(Pool::kCharged, action != Action::kNone);
}

/// Runs all the histories that `h` can start.
///
/// Histories start only while few particles wait, and a pool's newest particles are served first. So showers
/// are followed depth first, and the pools stay far from full.
template <class Group>
__device__ __forceinline__ void run_in_step(Group& h) {
  do {
    serve_photons(h);
    serve_charged(h);
  } while (h.close_histories());
}

}  // namespace voxdose

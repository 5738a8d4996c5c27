#pragma once

// The steps of protons in a Flow. Their knock-on electrons slow down there as any others do.

#include <array>

#include "sim/backend/cpu/flow.h"
#include "sim/transport/proton_steps.h"

namespace voxdose::inline HWY_NAMESPACE {

/// A vector of protons in the grid during one step. It does for all lanes what a ProtonHistory does for one.
template <class ModeType>
class ProtonLanes {
 public:
  using Mode = ModeType;
  using Float = Floats;

  const ModelView& model;
  ProtonOf<Floats> particle;
  VectorRng rng;
  ProtonPathOf<Floats> path;
  Lanes<ProtonAction> action = ProtonAction::kStep;

  ProtonLanes(Flow& flow, const ProtonTrackOf<Floats>& tracks, LaneMask filled)
      : model(flow.work.model),
        particle(tracks.particle),
        rng{tracks.stream, flow.work.seed},
        path(tracks.path),
        flow_(flow),
        slots_(tracks.slot),
        filled_(filled) {}

  [[nodiscard]] ScoreOf<Floats> score_of(CellOf<Floats> cell, Floats mev, Floats uniform) const {
    return model.scores.score(model.scores.binned(cell, mev, rng), uniform);
  }

  void deposit(CellOf<Floats> cell, Floats mev, Floats uniform) {
    flow_.deposits.add(slots_, score_of(cell, mev, uniform), filled_);
  }

  [[nodiscard]] bool scores_let() const { return flow_.work.scores_let; }
  void add_let(const ScoreOf<Floats>& loss, Words weighted) {
    flow_.let_losses.add(slots_, loss, weighted, filled_);
  }

  void escape(LaneMask escapes) {
    if (!any_lane(escapes)) return;
    flow_.work.ledger.escaped += flow_.total_quanta(particle.available_mev(), escapes && filled_);
    action = choose(escapes, ProtonAction::kNone, action);
  }

  void emit_electron(const ParticleOf<Floats>& electron, LaneMask is_real) {
    flow_.queues[kSlowing].push({electron, rng.spawn(is_real), slots_, {0, 0}}, is_real && filled_);
  }

  /// Call it last.
  void finish() {
    const ProtonTrackOf<Floats> tracks{particle, rng, slots_, path};
    flow_.protons.push(tracks, action == ProtonAction::kStep && filled_);
    flow_.colliding_protons.push(tracks, action == ProtonAction::kCollide && filled_);
  }

 private:
  Flow& flow_;
  Words slots_;
  LaneMask filled_;
};

using LoneProton = ProtonHistory<ProtonMode<false>, DepositList>;

/// Follows a history's protons through collisions and their beamline. Those that are to step in the grid go
/// to their queue.
VOXDOSE_FLAT inline void follow_to_voxels(Flow& flow, LoneProton& one, uint32_t slot) {
  flow.deposits.slot = slot;
  for (; one.action != ProtonAction::kNone; one.resume()) {
    if (one.action == ProtonAction::kCollide) {
      proton_collision(one);
    } else if (one.particle.is_outside()) {
      step_in(one, ProtonInLayer(one));
    } else {
      flow.protons.push({one.particle, stream_of(one.rng), slot, one.path});
      one.action = ProtonAction::kNone;
    }
  }
  one.release_deposit();
}

/// The same, after `begin` has set one proton going.
template <class Begin>
void follow_alone(Flow& flow, uint32_t slot, Begin begin) {
  alignas(16) std::array<std::byte, sizeof(Waiting<Proton>) * kProtonStackCapacity> stack;
  LoneProton one(flow.work.model, flow.work.seed, {stack.data(), 1}, 0, flow.deposits, flow.work.ledger);
  begin(one);
  follow_to_voxels(flow, one, slot);
}

VOXDOSE_FLAT inline bool start_protons(Flow& flow) {
  uint32_t started = 0;
  uint32_t slot = 0;
  for (Rng rng; started < kWidth && flow.open(slot, rng); ++started)
    follow_alone(flow, slot, [&](LoneProton& one) { begin_history(one, rng.history); });
  return started != 0;
}

VOXDOSE_FLAT inline void serve_colliding_proton(Flow& flow) {
  const ProtonTrackOf<float> track = flow.colliding_protons.pop();
  follow_alone(flow, track.slot, [&](LoneProton& one) {
    one.particle = track.particle;
    one.rng = rng_of(track.stream, flow.work.seed);
    one.path = track.path;
    one.action = ProtonAction::kCollide;
    one.deposit(one.particle.cell(), 0, 0);  // The fragments add to the last deposit.
  });
}

template <class Mode>
VOXDOSE_FLAT void serve_protons(Flow& flow) {
  LaneMask filled = false;
  const ProtonTrackOf<Floats> tracks = flow.protons.pop(filled);
  ProtonLanes<Mode> lanes(flow, tracks, filled);
  step_in(lanes, ProtonInVoxel(lanes));
  lanes.finish();
}

}  // namespace voxdose::inline HWY_NAMESPACE

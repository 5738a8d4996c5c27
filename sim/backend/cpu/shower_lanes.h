#pragma once

// The steps of photons, electrons and positrons in a Flow.

#include "sim/backend/cpu/flow.h"
#include "sim/transport/pooled_history.h"
#include "sim/transport/steps.h"

namespace voxdose::inline HWY_NAMESPACE {

/// A vector of particles during one step. It does for all lanes what a History does for one.
template <class ModeType, bool kHoldsDeposits = false>
class ShowerLanes {
 public:
  using Mode = ModeType;
  using Float = Floats;
  static constexpr int kVoxelsPerStep = 3;

  const ModelView& model;
  ParticleOf<Floats> particle;
  VectorRng rng;

  ShowerLanes(Flow& flow, const TrackOf<Floats>& tracks, LaneMask filled)
      : model(flow.work.model),
        particle(tracks.particle),
        rng{tracks.stream, flow.work.seed},
        flow_(flow),
        slots_(tracks.slot),
        held_(tracks.held),
        filled_(filled) {}

  [[nodiscard]] Floats weight() const { return particle.weight; }

  void deposit(CellOf<Floats> cell, Floats weighted_mev, Floats uniform) {
    // A lane that has left the grid deposits nothing, but a scoring grid would look its cell up.
    if (model.scores.x.starts != nullptr) [[unlikely]]
      cell = choose(model.voxels.holds(cell), cell, CellOf<Floats>{});
    const ScoreOf<Floats> score = model.scores.score(model.scores.binned(cell, weighted_mev, rng), uniform);
    if constexpr (kHoldsDeposits) {
      release_deposits(score.bin != held_.bin || held_.quanta + score.quanta < score.quanta);
      held_ = {score.bin, held_.quanta + score.quanta};
    } else {
      flow_.deposits.add(slots_, score, filled_);
    }
  }

  void count_emitted() {
    flow_.work.ledger.emitted += flow_.total_quanta(particle.available_mev() * weight(), filled_);
  }

  void escape(LaneMask escapes) {
    if (!any_lane(escapes)) return;
    flow_.work.ledger.escaped += flow_.total_quanta(particle.available_mev() * weight(), escapes && filled_);
    particle.action = choose(escapes, Action::kNone, particle.action);
  }

  /// The queues grow as needed, so products may wait in any order.
  void emit(const ParticleOf<Floats>& secondary) {
    const LaneMask is_real = secondary.action != Action::kNone;
    if (any_lane(is_real)) flow_.push({secondary, rng.spawn(is_real), slots_, {0, 0}}, filled_);
  }
  void emit_in_order(const ParticleOf<Floats>& secondary) { emit(secondary); }
  void emit_to_wait(const ParticleOf<Floats>& secondary) { emit(secondary); }

  /// Call it last.
  void finish() {
    if constexpr (kHoldsDeposits) release_deposits(phase_of(particle.action) != Phase::kCharged);
    flow_.push({particle, rng, slots_, kHoldsDeposits ? held_ : ScoreOf<Floats>{0, 0}}, filled_);
  }

 private:
  void release_deposits(LaneMask mask) {
    flow_.deposits.add(slots_, held_, mask && filled_);
    held_.quanta = choose(mask, 0, held_.quanta);
  }

  Flow& flow_;
  Words slots_;
  ScoreOf<Floats> held_;
  LaneMask filled_;
};

/// Gives a vector from the queue to a step that is written for lanes.
template <class Mode, Queue kQueue>
VOXDOSE_FLAT void serve_together(Flow& flow) {
  LaneMask filled = false;
  const TrackOf<Floats> tracks = flow.queues[kQueue].pop(filled);
  ShowerLanes<Mode, kQueue == kSlowing> lanes(flow, tracks, filled);
  if constexpr (kQueue == kSlowing) slow_down(lanes);
  if constexpr (kQueue == kHardEvents) hard_event(lanes);
  if constexpr (kQueue == kFlights) fly(lanes);
  if constexpr (kQueue == kCollisions) collide(lanes);
  lanes.finish();
}

/// Gives one particle to a step, and then leaves it in its next queue.
template <class Mode, class Step>
void step_alone(Flow& flow, const TrackOf<float>& track, Step step) {
  const LanesWork& work = flow.work;
  PooledHistory<Mode, Flow, DepositList> one(work.model, work.seed, flow, flow.deposits, work.ledger);
  one.particle = track.particle;
  one.rng = rng_of(track.stream, work.seed);
  one.slot = flow.deposits.slot = track.slot;
  step(one);
  one.release_deposit();
  // A source's electron, or a pair's, has shared its random numbers with the other copies so far.
  if (Mode::kInStep && one.particle.action == Action::kSlowDown) {
    one.emit_to_wait(one.particle);
  } else {
    one.push({one.rng.position, one.particle});
  }
}

/// This is the longest code, and it is the same with and without scoring points.
template <bool kElectrons, bool kInStep>
VOXDOSE_FLAT void step_off_grid(Flow& flow, const TrackOf<float>& track) {
  using Outside = Mode<kElectrons, kInStep ? Sampling::kLockStep : Sampling::kAnalog, true>;
  step_alone<Outside>(flow, track, [](auto& one) {
    do off_grid_step(one);
    while (one.particle.action == Action::kOffGrid);
  });
}

template <class Mode>
VOXDOSE_FLAT void serve_rare(Flow& flow) {
  const TrackOf<float> track = flow.queues[kRare].pop();
  if (track.particle.action == Action::kOffGrid)
    return step_off_grid<Mode::kElectrons, Mode::kInStep>(flow, track);
  step_alone<Mode>(flow, track, [](auto& one) {
    if (one.particle.action == Action::kPair) return produce_pair(one);
    if constexpr (Mode::kElectrons) charged_event(one);
  });
}

/// Opens histories for about a vector, and calls `begin(stream, slot)` with the start of each copy. False if
/// there are no more.
template <class Mode, class Begin>
bool open_copies(Flow& flow, Begin begin) {
  constexpr uint32_t kEach = Mode::kInStep ? kCopies : 1;
  uint32_t begun = 0;
  uint32_t slot = 0;
  for (Rng rng; begun < kWidth && flow.open(slot, rng); begun += kEach) {
    for (; rng.copy < kEach; ++rng.copy) begin(stream_of(rng), slot);
  }
  return begun != 0;
}

template <class Mode>
VOXDOSE_FLAT bool start_from_emitters(Flow& flow) {
  const Particle emitter = new_emitter(flow.work.model.sources.begin());
  return open_copies<Mode>(flow, [&](const StreamOf<float>& stream, uint32_t slot) {
    step_off_grid<Mode::kElectrons, Mode::kInStep>(flow, {emitter, stream, slot, {}});
  });
}

/// For a single plain source.
template <class Mode>
VOXDOSE_FLAT bool start_together(Flow& flow) {
  const bool has_opened = open_copies<Mode>(
      flow, [&](const StreamOf<float>& stream, uint32_t slot) { flow.beginnings.push({stream, slot}); });
  while (flow.beginnings.size() != 0) {
    LaneMask filled = false;
    const BeginningOf<Floats> beginnings = flow.beginnings.pop(filled);
    ShowerLanes<Mode> lanes(flow, {{}, beginnings.stream, beginnings.slot, {0, 0}}, filled);
    emit_plain(lanes, *lanes.model.sources.drawn.entries);
    lanes.finish();
  }
  return has_opened;
}

}  // namespace voxdose::inline HWY_NAMESPACE

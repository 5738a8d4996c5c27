#pragma once

#include "hashing/portability.h"
#include "sim/source/particle.h"
#include "sim/tally/score_map.h"
#include "sim/transport/history.h"

namespace voxdose {

/// The most points that one flight places on its track.
inline constexpr int kMaxPointsPerFlight = 8;

/// What a ShowerHistory holds outside its stack and its tally.
struct ShowerState {
  Waiting<Particle> running{};
  uint32_t depth = 0;
  Score held{};
};

/// A history of photons, electrons and positrons.
///
/// Of an event's products the softest runs first and the others wait in order of energy. The r-th hardest has
/// at most 1/r of the energy and waits r - 1 levels up, and no event has more than four products. So the
/// stack gains at most 3 levels for each factor of 4 in energy, and `Model` can size it never to fill.
template <class Mode, class Tally>
class ShowerHistory : public StackedHistory<Mode, Particle, Tally> {
  using Base = StackedHistory<Mode, Particle, Tally>;
  using Base::depth_;
  using Base::place;

 public:
  using Base::Base;
  using Base::particle;
  using Base::rng;

  [[nodiscard]] HOST_DEVICE bool is_over() const { return particle.action == Action::kNone; }

  /// Emits the first or second product of an event. The one with less energy runs, and the other is stacked.
  /// A product whose action is kNone is dropped.
  HOST_DEVICE void emit(const Particle& secondary) {
    if (secondary.action == Action::kNone) return;
    const Waiting<Particle> other{rng.spawn(), secondary};
    if (particle.action != Action::kNone) {
      if (secondary.available_mev() >= particle.available_mev()) return Base::push(other);
      Base::push({rng.position, particle});
    }
    Base::run(other);
  }

  /// Emits a third or fourth product, and keeps the stack in order of energy.
  HOST_DEVICE void emit_in_order(const Particle& secondary) {
    const uint32_t top = depth_;
    emit(secondary);
    if (depth_ == top) return;
    NO_UNROLL
    for (uint32_t level = top; level > 0; --level) {
      if (record_in(level - 1).available_mev() >= record_in(level).available_mev()) break;
      swap_uncached(place(level - 1), place(level));
    }
  }

  /// Emits a product that waits, whatever its energy.
  HOST_DEVICE void emit_to_wait(const Particle& secondary) { Base::push({rng.spawn(), secondary}); }

  /// Leaves a level free for `wait_in`, under the particles that are pushed next.
  HOST_DEVICE uint32_t reserve_level() { return Base::has_room() ? depth_++ : 0; }

  /// Makes the running particle wait for those above its reserved level, if there are any.
  HOST_DEVICE void wait_in(uint32_t level) {
    if (depth_ == level + 1) {
      depth_ = level;
      return;
    }
    store_uncached(place(level), Waiting<Particle>{rng.position, particle});
    particle.action = Action::kNone;
  }

  /// Leaves a record under the particles that are pushed next, and returns its level. Its action must be
  /// kNone, so that `resume` passes over it.
  HOST_DEVICE uint32_t keep_record(const Particle& record) {
    const uint32_t level = reserve_level();
    store_uncached(place(level), Waiting<Particle>{0, record});
    return level;
  }
  [[nodiscard]] HOST_DEVICE Particle record_in(uint32_t level) const {
    return load_uncached(place(level)).particle;
  }

  /// Takes the next waiting particle if the running one has ended. The history is over if that leaves none.
  HOST_DEVICE void resume() {
    while (particle.action == Action::kNone && depth_ > 0) Base::pop();
  }

  /// With `restore`, a back end can put a history aside and go on with it on another lane.
  [[nodiscard]] HOST_DEVICE ShowerState state() const {
    return {{rng.position, particle}, depth_, Base::held_};
  }

  HOST_DEVICE void restore(const ShowerState& saved, uint64_t number, StackMemory stacks, uint32_t slot) {
    Base::run(saved.running);
    rng.history = number;
    Base::stack_ = static_cast<Waiting<Particle>*>(stacks.entries) + slot;
    depth_ = saved.depth;
    Base::held_ = saved.held;
  }
};

}  // namespace voxdose

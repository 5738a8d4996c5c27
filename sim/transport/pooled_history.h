#pragma once

#include "sim/transport/history.h"

namespace voxdose {

/// One particle of a history, or of one of its copies, whose products wait in pools with those of other
/// histories.
///
/// `Pools` has `bool push(Waiting<Particle>, slot, copy)`, which fails if there is no room, and
/// `Waiting<Particle>* record(slot, copy)`.
template <class Mode, class Pools, class Tally>
class PooledHistory : public History<Mode, Particle, Tally> {
  using Base = History<Mode, Particle, Tally>;

 public:
  using Base::particle;
  using Base::rng;

  uint32_t slot = 0;

  HOST_DEVICE PooledHistory(const ModelView& model_view, uint64_t seed, Pools& pools, Tally& tally,
                            Ledger& ledger)
      : Base(model_view, seed, tally, ledger), pools_(pools) {}

  HOST_DEVICE void push(const Waiting<Particle>& waiting) {
    if (!pools_.push(waiting, slot, rng.copy)) Base::report_overflow();
  }

  /// Emits a product of an event, with random numbers that no other copy has. One whose action is kNone is
  /// dropped. Of two particles that take the same step next, the softer runs first, so that few wait.
  HOST_DEVICE void emit(const Particle& secondary) {
    if (secondary.action == Action::kNone) return;
    const bool runs_first = secondary.action == particle.action && secondary.energy_mev < particle.energy_mev;
    push({own_stream(), runs_first ? particle : secondary});
    if (runs_first) particle = secondary;
  }

  /// The same, but the running particle always goes on.
  HOST_DEVICE void emit_to_wait(const Particle& secondary) {
    if (secondary.action != Action::kNone) push({own_stream(), secondary});
  }

  /// For fluorescence, which leaves the scattered photon in step with the other copies.
  HOST_DEVICE void emit_in_order(const Particle& secondary) { emit_to_wait(secondary); }

  /// As in ShowerHistory. A copy has only one record.
  HOST_DEVICE uint32_t keep_record(const Particle& record) {
    store_uncached(pools_.record(slot, rng.copy), Waiting<Particle>{0, record});
    return 0;
  }
  [[nodiscard]] HOST_DEVICE Particle record_in(uint32_t /*level*/) const {
    return load_uncached(pools_.record(slot, rng.copy)).particle;
  }

 protected:
  Pools& pools_;

 private:
  HOST_DEVICE uint64_t own_stream() { return rng.spawn() + (uint64_t{rng.copy} << 59); }
};

}  // namespace voxdose

#pragma once

// What one thread has in flight: its histories, their waiting particles and their latest deposits.
//
// A particle waits in the queue of its next step. That step takes a full vector from the queue, of whichever
// histories, and sorts the particles into queues again. A particle's fate depends only on its own random
// numbers, so neither the order of the work nor its neighbours in a vector change the sums.

#include <array>
#include <numeric>
#include <utility>

#include "sim/backend/cpu/deposit_list.h"
#include "sim/backend/cpu/record_stack.h"
#include "sim/backend/cpu/vector_rng.h"
#include "sim/transport/proton_history.h"

namespace voxdose::inline HWY_NAMESPACE {

/// A photon, electron or positron that waits.
template <class F>
struct TrackOf {
  ParticleOf<F> particle;
  StreamOf<F> stream;
  Like<F, uint32_t> slot;
  ScoreOf<F> held;  ///< See History::deposit. Only a particle that is slowing down has any.
};

/// A proton that waits, with what a ProtonHistory keeps of its path.
template <class F>
struct ProtonTrackOf {
  ProtonOf<F> particle;
  StreamOf<F> stream;
  Like<F, uint32_t> slot;
  ProtonPathOf<F> path;
};

/// A history, or one of its copies, that has no particle yet.
template <class F>
struct BeginningOf {
  StreamOf<F> stream;
  Like<F, uint32_t> slot;
};

/// The queues of photons, electrons and positrons. Products come before what makes them.
enum Queue : uint8_t {
  kSlowing,
  kHardEvents,
  kFlights,
  kCollisions,
  kRare,  ///< For the steps that take one particle at a time.
  kNoQueue,
};

template <class F, class Word = Like<F, uint32_t>>
Word queue_of(const ParticleOf<F>& particle) {
  const auto phase = phase_of(particle.action);
  const MaskOf<F> is_hard = particle.action == Action::kHardEvent && particle.kind != Kind::kPositron;
  Word queue = choose(phase == Phase::kCharged, Word{kSlowing}, Word{kNoQueue});
  queue = choose(phase == Phase::kPhoton,
                 choose(particle.action == Action::kFly, Word{kFlights}, Word{kCollisions}), queue);
  return choose(phase == Phase::kRare, choose(is_hard, Word{kHardEvents}, Word{kRare}), queue);
}

class Flow {
 public:
  const LanesWork& work;
  DepositList deposits;
  DepositList let_losses;

  std::array<RecordStack<TrackOf>, kNoQueue> queues;
  RecordStack<BeginningOf> beginnings;
  RecordStack<ProtonTrackOf> protons, colliding_protons;

  explicit Flow(const LanesWork& lanes_work)
      : work(lanes_work),
        deposits(work.desk, &HistoryDesk::add),
        let_losses(work.desk, &HistoryDesk::add_let) {
    std::iota(slots_.begin(), slots_.end(), 0);
  }

  /// Puts the particles of the mask into the queues of their next steps.
  void push(const TrackOf<Floats>& tracks, LaneMask mask) {
    const Words next = choose(mask, queue_of(tracks.particle), kNoQueue);
    NO_UNROLL
    for (uint32_t queue = 0; queue < kNoQueue; ++queue) queues[queue].push(tracks, next == queue);
  }

  /// Opens the desk's next history, and gives the start of its stream. False if there is none.
  bool open(uint32_t& slot, Rng& rng) {
    slot = slots_[open_count_];
    if (!work.desk.open(slot, histories_[slot])) return false;
    ++open_count_;
    rng = {work.seed, histories_[slot]};
    return true;
  }

  /// Closes the histories that have no particle left. No queue may hold a full vector, which leaves slots for
  /// a vector of new ones.
  void close_ended() {
    static_assert(7 * (kWidth - 1) + kWidth <= kCpuSlots);
    deposits.flush();
    let_losses.flush();
    std::array<bool, kCpuSlots> has_particle{};
    const auto mark = [&](const auto& queue) {
      for (uint32_t index = 0; index < queue.size(); ++index) has_particle[queue[index].slot] = true;
    };
    for (const RecordStack<TrackOf>& queue : queues) mark(queue);
    mark(protons);
    mark(colliding_protons);
    for (uint32_t index = open_count_; index-- > 0;) {
      if (has_particle[slots_[index]]) continue;
      work.desk.close(slots_[index]);
      std::swap(slots_[index], slots_[--open_count_]);
    }
  }

  /// For the ledger.
  [[nodiscard]] uint64_t total_quanta(Floats weighted_mev, LaneMask mask) const {
    std::array<uint32_t, kWidth> quanta{};
    choose(mask, work.model.scores.quanta(weighted_mev, 0.5f), 0).store(quanta.data());
    return std::accumulate(quanta.begin(), quanta.end(), uint64_t{0});
  }

  // What a PooledHistory calls.

  VOXDOSE_FLAT bool push(const Waiting<Particle>& waiting, uint32_t slot, uint32_t copy) {
    if (const uint32_t next = queue_of(waiting.particle); next != kNoQueue)
      queues[next].push({waiting.particle, stream_of({0, histories_[slot], waiting.stream, copy}), slot, {}});
    return true;
  }

  Waiting<Particle>* record(uint32_t slot, uint32_t copy) {
    return reinterpret_cast<Waiting<Particle>*>(records_.data()) + (copy * kCpuSlots + slot);
  }

 private:
  std::array<uint32_t, kCpuSlots> slots_;  ///< The first `open_count_` are in use.
  uint32_t open_count_ = 0;
  std::array<uint64_t, kCpuSlots> histories_;
  alignas(16) std::array<std::byte, sizeof(Waiting<Particle>) * kCpuSlots * kCopies> records_;
};

}  // namespace voxdose::inline HWY_NAMESPACE

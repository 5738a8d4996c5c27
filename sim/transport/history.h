#pragma once

#include "hashing/portability.h"
#include "sim/core/random.h"
#include "sim/source/particle.h"
#include "sim/tally/score_map.h"
#include "sim/tally/sums.h"
#include "sim/transport/model_view.h"

namespace voxdose {

/// A particle that waits for its turn, with its place in its own random stream.
template <class ParticleState>
struct alignas(16) Waiting {
  static_assert((sizeof(uint64_t) + sizeof(ParticleState)) % 16 == 0,
                "with padding, nvcc copies byte by byte");

  uint64_t stream;
  ParticleState particle;
};

/// The stacks of all histories in flight, in memory that a back end lends. They are laid out as
/// [level][history], so that a GPU's lanes touch neighbouring addresses.
struct StackMemory {
  void* entries;
  uint32_t stride;  ///< The histories in flight or, in lock step, the entries of each group of lanes.
};

/// A tally that stores deposits by their voxel's level along the beam: see Heading and LevelTable.
template <class Tally>
concept TakesLevels = requires(Tally tally) { tally.add(uint32_t{}, int{}, uint32_t{}); };

/// One history in progress: the running particle, the tally that gets its deposits, and its energy balance.
/// The classes that derive from it keep the particles that wait.
///
/// `Tally` has `add(bin, quanta)` or else `add(bin, level, quanta)`.
template <class ModeType, class ParticleState, class Tally>
class History {
 public:
  using Mode = ModeType;
  using Float = float;

  /// The most voxels in one step of a charged particle. Other lanes wait for the longest step.
  static constexpr int kVoxelsPerStep = Mode::kInStep ? 2 : 1;

  ParticleState particle;
  Rng rng;
  const ModelView& model;
  Heading heading;  ///< The primary particle's heading, which gives the levels of the history's deposits.

  HOST_DEVICE History(const ModelView& model_view, uint64_t seed, Tally& tally, Ledger& ledger)
      : rng{.seed = seed}, model(model_view), tally_(tally), ledger_(ledger) {}

  /// The running particle's weight. The compiler knows it to be 1 where the sources are plain and nothing
  /// splits or is copied.
  [[nodiscard]] HOST_DEVICE float weight() const {
    if constexpr (Mode::kGeneralSources || Mode::kInStep || (Mode::kElectrons && Mode::kScoresPoints))
      return particle.weight;
    else
      return 1;
  }

  /// Scores a deposit of energy. `uniform` is a random number for the rounding to quanta. A charged particle
  /// makes several deposits in a row in one voxel, which are held back and reach the tally as one.
  HOST_DEVICE void deposit(Cell cell, float weighted_mev, float uniform) {
    const BinnedOf<float> energy = binned(cell, weighted_mev);
    const Score score = model.scores.score(energy, uniform);
    if constexpr (kHoldsDeposits) {
      // Only the sites of scoring points, or the particles of general sources, can together pass 32 bits.
      constexpr bool kMayWrap = Mode::kScoresPoints || Mode::kGeneralSources;
      if (score.bin != held_.bin || (kMayWrap && held_.quanta + score.quanta < score.quanta))
        release_deposit();
      held_ = {score.bin, held_.quanta + score.quanta};
      if constexpr (TakesLevels<Tally>) held_level_ = heading.level(energy.bin);
    } else if (score.quanta != 0) {
      tally_.add(score.bin, score.quanta);
    }
  }

  /// Hands the tally the deposit that is held back. Call it when the history has ended.
  HOST_DEVICE void release_deposit() {
    if (!kHoldsDeposits || held_.quanta == 0) return;
    if constexpr (TakesLevels<Tally>) {
      tally_.add(held_.bin, held_level_, held_.quanta);
    } else {
      tally_.add(held_.bin, held_.quanta);
    }
    held_.quanta = 0;
  }

  /// Counts the running particle's energy as emitted by a source.
  HOST_DEVICE void count_emitted() { ledger_.emitted += nearest_quanta(particle.available_mev()); }
  /// Counts a part of the running particle's energy as escaped.
  HOST_DEVICE void lose(float energy_mev) { ledger_.escaped += nearest_quanta(energy_mev); }

  /// Ends the running particle, and counts its energy as escaped.
  HOST_DEVICE void escape(bool escapes = true) {
    if (!escapes) return;
    lose(particle.available_mev());
    particle.action = Action::kNone;
  }

 protected:
  static constexpr bool kHoldsDeposits = Mode::kElectrons || Mode::kProtons;

  [[nodiscard]] HOST_DEVICE BinnedOf<float> binned(Cell cell, float weighted_mev) const {
    if constexpr (Mode::kHasExtras) return model.scores.binned(cell, weighted_mev, rng);
    return {cell, weighted_mev};
  }

  HOST_DEVICE void report_overflow() { ledger_.stack_overflows = 1; }

  Tally& tally_;
  Score held_{0, 0};

 private:
  [[nodiscard]] HOST_DEVICE uint32_t nearest_quanta(float energy_mev) const {
    return model.scores.quanta(energy_mev * weight(), 0.5f);
  }

  Ledger& ledger_;
  int held_level_ = 0;
};

/// A history whose waiting particles are on a stack of its own. ShowerHistory and ProtonHistory add what
/// their particles need.
template <class Mode, class ParticleState, class Tally>
class StackedHistory : public History<Mode, ParticleState, Tally> {
  using Base = History<Mode, ParticleState, Tally>;

 public:
  using Entry = Waiting<ParticleState>;

  /// `slot` is this history's number among those in flight.
  HOST_DEVICE StackedHistory(const ModelView& model_view, uint64_t seed, StackMemory stacks, uint32_t slot,
                             Tally& tally, Ledger& ledger)
      : Base(model_view, seed, tally, ledger),
        stack_(static_cast<Entry*>(stacks.entries) + slot),
        stride_(stacks.stride) {}

  [[nodiscard]] HOST_DEVICE uint32_t depth() const { return depth_; }

  HOST_DEVICE void push(const Entry& waiting) {
    if (has_room()) store_uncached(place(depth_++), waiting);
  }

 protected:
  [[nodiscard]] HOST_DEVICE Entry* place(uint32_t level) const {
    return stack_ + static_cast<std::size_t>(level) * stride_;
  }

  HOST_DEVICE void run(const Entry& waiting) {
    Base::particle = waiting.particle;
    Base::rng.position = waiting.stream;
  }

  /// Makes the particle on top of the stack the running one.
  HOST_DEVICE void pop() { run(load_uncached(place(--depth_))); }

  HOST_DEVICE bool has_room() {
    if (depth_ < Base::model.stack_capacity) return true;
    Base::report_overflow();
    return false;
  }

  Entry* stack_;
  uint32_t stride_;
  uint32_t depth_ = 0;
};

}  // namespace voxdose

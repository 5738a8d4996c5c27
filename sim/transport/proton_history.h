#pragma once

#include "sim/geometry/voxels_view.h"
#include "sim/physics/proton/reaction.h"
#include "sim/source/particle.h"
#include "sim/transport/conversion.h"
#include "sim/transport/history.h"

namespace voxdose {

enum class ProtonAction : uint32_t { kNone, kStep, kCollide };  // NOLINT(performance-enum-size)

/// A proton, or a deuteron, which slows down as a proton of its speed does in half the density.
template <class F>
struct ProtonOf {
  using Word = Like<F, uint32_t>;
  static constexpr uint32_t kDeuteronBit = 1U << 31;
  static constexpr uint32_t kOutsideBit = 1U << 30;

  Vec3Of<F> position{};  ///< In voxels, from the corner of its cell or, in a beamline, of the grid.
  Vec3Of<F> direction{};
  F energy_mev = 0;    ///< Kinetic, for each nucleon.
  F to_collision = 0;  ///< Mean free paths left.
  Word column = 0;     ///< The cell's x and y, 16 bits each, or the mark of a beamline's layer.
  Word layer = 0;      ///< The cell's z, or a beamline's material and kOutsideBit; and kDeuteronBit.

  [[nodiscard]] HOST_DEVICE MaskOf<F> is_deuteron() const { return as<int>(layer) < 0; }
  [[nodiscard]] HOST_DEVICE F nucleons() const { return choose(is_deuteron(), F{2.f}, F{1.f}); }
  [[nodiscard]] HOST_DEVICE F available_mev() const { return energy_mev * nucleons(); }

  [[nodiscard]] HOST_DEVICE CellOf<F> cell() const {
    return {as<int>(column & 0xFFFF), as<int>(column >> 16), as<int>(layer & 0xFFFF)};
  }
  HOST_DEVICE void set_cell(CellOf<F> c) {
    column = as<uint32_t>(c.x) | as<uint32_t>(c.y) << 16;
    layer = (layer & kDeuteronBit) | (as<uint32_t>(c.z) & 0xFFFF);
  }

  [[nodiscard]] HOST_DEVICE MaskOf<F> is_outside() const { return (layer & kOutsideBit) != 0; }
  [[nodiscard]] HOST_DEVICE Word layer_mark() const { return column; }
  /// The material of its last step in a beamline.
  [[nodiscard]] HOST_DEVICE Word outside_material() const { return layer & (kOutsideBit - 1); }
  HOST_DEVICE void set_outside(Word mark, Word material) {
    column = mark;
    layer = (layer & kDeuteronBit) | kOutsideBit | material;
  }
};
using Proton = ProtonOf<float>;

/// What a proton's next step needs of its path so far.
template <class F>
struct ProtonPathOf {
  F owed_angle2 = 0;  ///< The path's mean square angle, less that of the deflections taken.
  /// In a magnetic field, the same for the path over the momentum and the turns taken.
  F owed_cm_per_mev = 0;
  Like<F, uint32_t> steps_in_vacuum = 0;
};

/// The hardest product of a collision waits lowest. Each of the others has at most half the energy, and waits
/// at most three levels up. So the stack gains three levels for each halving of the energy, from the highest
/// down to the threshold of collisions.
inline constexpr uint32_t kProtonStackCapacity = 7 * (kMaxReactionProducts - 1) + kMaxReactionProducts;

/// So many knock-on electrons can wait, above the protons of the stack.
inline constexpr uint32_t kKnockOnCapacity = 24;

/// A history of protons, with their nuclear products and knock-on electrons. Its tally also has
/// `scores_let()` and `add_let(bin, quanta, weighted_quanta)`.
template <class Mode, class Tally>
class ProtonHistory : public StackedHistory<Mode, Proton, Tally> {
  using Base = StackedHistory<Mode, Proton, Tally>;

 public:
  using Base::model;
  using Base::particle;

  ProtonAction action = ProtonAction::kNone;
  ProtonPathOf<float> path;

  HOST_DEVICE ProtonHistory(const ModelView& model_view, uint64_t seed, StackMemory stacks, uint32_t slot,
                            Tally& tally, Ledger& ledger)
      : Base(model_view, seed, stacks, slot, tally, ledger), slot_(slot) {}

  /// Sets the running particle going.
  HOST_DEVICE void start() {
    action = ProtonAction::kStep;
    path = {};
  }

  [[nodiscard]] HOST_DEVICE bool has_electron() const { return Mode::kElectrons && waiting_electrons_ != 0; }

  /// Whether a proton is running, and there is room for a knock-on electron.
  [[nodiscard]] HOST_DEVICE bool can_step() const {
    return action == ProtonAction::kStep && (!Mode::kElectrons || waiting_electrons_ < kKnockOnCapacity);
  }

  /// Whether the history has ended, and `release_deposit` has been called.
  [[nodiscard]] HOST_DEVICE bool is_over() const {
    return action == ProtonAction::kNone && !has_electron() && Base::held_.quanta == 0;
  }

  HOST_DEVICE void push_electron(const Waiting<Particle>& electron) {
    store_uncached(electron_place(waiting_electrons_++), electron);
  }
  HOST_DEVICE void emit_electron(const Particle& electron, bool is_real) {
    if (is_real) push_electron({Base::rng.spawn(), electron});
  }
  HOST_DEVICE Waiting<Particle> pop_electron() { return load_uncached(electron_place(--waiting_electrons_)); }

  [[nodiscard]] HOST_DEVICE Score score_of(Cell cell, float mev, float uniform) const {
    return model.scores.score(Base::binned(cell, mev), uniform);
  }

  /// Hands the tally a deposit that has no level, and empties it.
  HOST_DEVICE void release_unordered(Score& deposit) {
    if (deposit.quanta != 0) Base::tally_.add(deposit.bin, deposit.quanta);
    deposit.quanta = 0;
  }

  /// The material of the running particle's last step, unless that ended on a face.
  [[nodiscard]] HOST_DEVICE uint32_t material() const {
    if (Mode::kHasExtras && particle.is_outside()) return particle.outside_material();
    return model.voxels.filling(particle.cell()).material();
  }

  /// Adds the energy of nuclear fragments to the last deposit, in its voxel. They are converted as protons.
  HOST_DEVICE void deposit_more(float mev, float uniform) {
    if (Mode::kHasExtras && particle.is_outside()) return Base::lose(mev);
    const Cell cell = particle.cell();
    const float factor = proton_factor<Mode>(model, material(), mev, 1);
    Base::held_.quanta += score_of(cell, mev * factor, uniform).quanta;
  }

  [[nodiscard]] HOST_DEVICE bool scores_let() const { return Base::tally_.scores_let(); }
  HOST_DEVICE void add_let(Score loss, uint32_t weighted) {
    Base::tally_.add_let(loss.bin, loss.quanta, weighted);
  }

  /// Ends the running particle, and counts its energy as escaped.
  HOST_DEVICE void escape(bool escapes = true) {
    if (!escapes) return;
    Base::lose(particle.available_mev());
    action = ProtonAction::kNone;
  }

  HOST_DEVICE void swap_waiting(uint32_t first, uint32_t second) {
    if (first != second && second < Base::depth_) swap_uncached(Base::place(first), Base::place(second));
  }

  /// Takes the next waiting particle if the running one has ended. The history is over if that leaves none.
  HOST_DEVICE void resume() {
    if (action != ProtonAction::kNone || Base::depth_ == 0) return;
    Base::pop();
    start();
  }

 private:
  /// The electrons are laid out as the protons are, behind those of all histories.
  [[nodiscard]] HOST_DEVICE Waiting<Particle>* electron_place(uint32_t level) const {
    auto* const first = reinterpret_cast<Waiting<Particle>*>(Base::place(model.stack_capacity) - slot_);
    return first + (level * Base::stride_ + slot_);
  }

  uint32_t slot_;
  uint32_t waiting_electrons_ = 0;
};

}  // namespace voxdose

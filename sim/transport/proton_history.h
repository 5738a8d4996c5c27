#pragma once

#include "sim/geometry/voxels_view.h"
#include "sim/physics/proton/reaction.h"
#include "sim/source/particle.h"
#include "sim/transport/conversion.h"
#include "sim/transport/history.h"

namespace voxdose {

enum class ProtonAction : uint32_t { kNone, kStep, kCollide };  // NOLINT(performance-enum-size)

/// A proton, or a deuteron, which slows down as a proton of its speed does in half the density.
struct Proton {
  static constexpr uint32_t kDeuteronBit = 1U << 31;
  static constexpr uint32_t kOutsideBit = 1U << 30;

  Vec3 position{};  ///< In voxels, from the corner of its cell or, in a beamline, of the grid.
  Vec3 direction{};
  float energy_mev = 0;    ///< Kinetic, for each nucleon.
  float to_collision = 0;  ///< Mean free paths left.
  uint32_t column = 0;     ///< The cell's x and y, 16 bits each, or the mark of a beamline's layer.
  uint32_t layer = 0;      ///< The cell's z, or a beamline's material and kOutsideBit; and kDeuteronBit.

  [[nodiscard]] HOST_DEVICE bool is_deuteron() const { return layer >= kDeuteronBit; }
  [[nodiscard]] HOST_DEVICE float nucleons() const { return is_deuteron() ? 2 : 1; }
  [[nodiscard]] HOST_DEVICE float available_mev() const { return energy_mev * nucleons(); }

  [[nodiscard]] HOST_DEVICE Cell cell() const {
    return {static_cast<int>(column & 0xFFFF), static_cast<int>(column >> 16),
            static_cast<int>(layer & 0xFFFF)};
  }
  HOST_DEVICE void set_cell(Cell c) {
    column = static_cast<uint32_t>(c.x) | static_cast<uint32_t>(c.y) << 16;
    layer = (layer & kDeuteronBit) | (static_cast<uint32_t>(c.z) & 0xFFFF);
  }

  [[nodiscard]] HOST_DEVICE bool is_outside() const { return (layer & kOutsideBit) != 0; }
  [[nodiscard]] HOST_DEVICE uint32_t layer_mark() const { return column; }
  /// The material of its last step in a beamline.
  [[nodiscard]] HOST_DEVICE uint32_t outside_material() const { return layer & (kOutsideBit - 1); }
  HOST_DEVICE void set_outside(uint32_t mark, uint32_t material) {
    column = mark;
    layer = (layer & kDeuteronBit) | kOutsideBit | material;
  }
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
  float owed_angle2 = 0;  ///< The mean square angle of the path so far, less that of the deflections taken.
  /// In a magnetic field, the same for the path over the momentum and the turns taken.
  float owed_cm_per_mev = 0;
  uint32_t steps_in_vacuum = 0;

  HOST_DEVICE ProtonHistory(const ModelView& model_view, uint64_t seed, StackMemory stacks, uint32_t slot,
                            Tally& tally, Ledger& ledger)
      : Base(model_view, seed, stacks, slot, tally, ledger), slot_(slot) {}

  /// Sets the running particle going.
  HOST_DEVICE void start() {
    action = ProtonAction::kStep;
    owed_angle2 = owed_cm_per_mev = 0;
    steps_in_vacuum = 0;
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

  /// Scores the LET of an energy loss. Call it before the loss is taken from the running particle.
  HOST_DEVICE void score_let(Cell cell, float loss_mev, float uniform) {
    if (!Base::tally_.scores_let() || particle.is_deuteron()) return;
    const Score loss = score_of(cell, loss_mev, uniform);
    if (loss.quanta == 0) return;
    const float stopping_mev_cm2_g = model.protons.mean_water_stopping(particle.energy_mev, loss_mev);
    Base::tally_.add_let(loss.bin, loss.quanta,
                         ScoreMap::let_weighted(loss.quanta, stopping_mev_cm2_g, uniform));
  }

  /// Ends the running particle, and counts its energy as escaped.
  HOST_DEVICE void escape() {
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

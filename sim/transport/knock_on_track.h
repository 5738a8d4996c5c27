#pragma once

// A proton's knock-on electrons. Each has its own random numbers and deposits, so it makes no difference to
// the sums when it is followed.

#include "sim/physics/proton/knock_on.h"
#include "sim/transport/charged_step.h"
#include "sim/transport/proton_history.h"

namespace voxdose {

/// Starts a knock-on electron anywhere along a step. False if it has no energy, or cannot leave the voxel.
template <class History, class F>
HOST_DEVICE MaskOf<F> start_knock_on(History& h, const ProtonKnockOnsOf<F>& law, F energy_mev,
                                     const PathInBoxOf<F>& path, F length_cm) {
  const MaskOf<F> is_knocked = energy_mev > 0;
  if (!any_lane(is_knocked)) return false;
  const auto words = h.rng.words(is_knocked);
  const VertexOf<F> at{.cell = h.particle.cell(),
                       .within = path.at(uniform_from(words.c) * length_cm),
                       .filling = {},
                       .weight = 1};
  const Vec3Of<F> direction =
      deflected(h.particle.direction, law.one_minus_cos(energy_mev), uniform_from(words.d));
  const ParticleOf<F> electron = new_charged(at, Kind::kElectron, direction, energy_mev, words);
  const MaskOf<F> leaves = is_knocked && !is_born_confined(h.model, electron);
  h.emit_electron(electron, leaves);
  return leaves;
}

/// Takes a history's waiting electrons one after another, and is all that `slow_down` needs of a history.
template <class History>
class KnockOnTrack {
 public:
  using Mode = typename History::Mode;
  using Float = float;
  static constexpr int kVoxelsPerStep = 1;

  const ModelView& model;
  Particle particle;
  Rng rng;

  HOST_DEVICE explicit KnockOnTrack(History& h) : model(h.model), rng(h.rng), h_(h) {}

  [[nodiscard]] HOST_DEVICE bool is_busy() const {
    return particle.action != Action::kNone || h_.has_electron();
  }

  /// It must be busy.
  HOST_DEVICE void step() {
    if (particle.action == Action::kNone) {
      const Waiting<Particle> next = h_.pop_electron();
      particle = next.particle;
      rng.position = next.stream;
    }
    slow_down(*this);
  }

  /// Call it last. An electron that has not ended waits again.
  HOST_DEVICE void leave() {
    h_.release_unordered(held_);
    if (particle.action != Action::kNone) h_.push_electron({rng.position, particle});
  }

  [[nodiscard]] HOST_DEVICE static float weight() { return 1; }

  HOST_DEVICE void deposit(Cell cell, float mev, float uniform) {
    const Score score = h_.score_of(cell, mev, uniform);
    if (score.bin != held_.bin) h_.release_unordered(held_);
    held_ = {score.bin, held_.quanta + score.quanta};
  }

  HOST_DEVICE void escape(bool escapes) {
    if (!escapes) return;
    h_.lose(particle.energy_mev);
    particle.action = Action::kNone;
  }

 private:
  History& h_;
  Score held_{0, 0};
};

}  // namespace voxdose

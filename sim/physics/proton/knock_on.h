#pragma once

// The electrons that a proton knocks on, taken as free and at rest. Transfers W up to the largest, M, have
// the density xi (1 - beta^2 W / M) / W^2.

#include "sim/core/lanes.h"
#include "sim/core/random.h"
#include "sim/physics/proton/kinematics.h"

namespace voxdose {

/// The collisions above a threshold in one step, which must be so short that `xi_mev` is no more than the
/// threshold. The step then holds at most one, on average.
template <class F>
class ProtonKnockOnsOf {
 public:
  HOST_DEVICE ProtonKnockOnsOf(F energy_mev, F threshold_mev) : threshold_mev_(threshold_mev) {
    const F tau = energy_mev * (1 / kProtonMassMevF);
    const F eta2 = tau * (tau + 2);
    beta2_ = eta2 / (1 + eta2);
    max_mev_ = 2 * kElectronMassMevF * eta2 / (1 + 2 * (1 + tau) * (kElectronMassMevF / kProtonMassMevF));
  }

  [[nodiscard]] HOST_DEVICE MaskOf<F> are_possible() const { return max_mev_ > threshold_mev_; }

  [[nodiscard]] HOST_DEVICE F mean_loss_mev(F xi_mev) const {
    return xi_mev * (natural_log(max_mev_ / threshold_mev_) - beta2_ * (1 - threshold_mev_ / max_mev_));
  }

  /// The variance of the softer collisions, over xi.
  [[nodiscard]] HOST_DEVICE F soft_transfer_mev() const {
    return threshold_mev_ * (1 - 0.5f * beta2_ * threshold_mev_ / max_mev_);
  }

  /// Draws the electron's kinetic energy, or 0 if the step has none.
  [[nodiscard]] HOST_DEVICE F sample_mev(F xi_mev, Like<F, uint32_t> word, F uniform) const {
    const F u = (as<float>(word) + 0.5f) * 0x1p-32f;
    const F transfer_mev = xi_mev / (u + xi_mev / max_mev_);
    return choose(transfer_mev > threshold_mev_ && uniform * max_mev_ > beta2_ * transfer_mev, transfer_mev,
                  0);
  }

  /// Returns 1 - cos of the electron's angle to the proton's direction.
  [[nodiscard]] HOST_DEVICE F one_minus_cos(F electron_mev) const {
    constexpr float kTwoMasses = 2 * kElectronMassMevF;
    return greater(
        0, 1 - sqrtf(electron_mev * (max_mev_ + kTwoMasses) / (max_mev_ * (electron_mev + kTwoMasses))));
  }

 private:
  F threshold_mev_;
  F beta2_ = 0;
  F max_mev_ = 0;
};
using ProtonKnockOns = ProtonKnockOnsOf<float>;

}  // namespace voxdose

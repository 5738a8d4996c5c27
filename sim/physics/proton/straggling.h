#pragma once

// Energy straggling with Bohr's variance, at any thickness. A step's hardest collision with an electron is
// drawn from the law xi / W^2, and the others are summed up in a bell-shaped distribution. Thin steps then
// have Landau's tail and never gain energy, and thick ones are Gaussian. The electrons' binding is neglected.

#include "sim/core/lanes.h"
#include "sim/physics/proton/kinematics.h"

namespace voxdose {

/// The largest transfer times 1 - beta^2 / 2, which stands in for the proton's spin term.
template <Real F>
HOST_DEVICE F effective_max_transfer_mev(F energy_mev) {
  const F tau = energy_mev * (1 / kProtonMassMevF);
  const F eta2 = tau * (tau + 2);
  return kElectronMassMevF * eta2 * (1 + 1 / (1 + eta2));
}

/// How far the bell reaches, in standard deviations.
inline constexpr float kBellReach = 2.45f;

/// A triangular bell of mean 0 and variance 1, from the lowest bytes of two words.
template <class Word>
HOST_DEVICE Like<Word, float> bell_from(Word first, Word second) {
  return (as<float>((first & 0xFF) + (second & 0xFF)) - 255) * (kBellReach / 256);
}

/// A step's mean loss must be at least this many times its xi, which leaves some for the soft collisions.
inline constexpr double kLeastLossPerXi = 7;

/// The loss in one step, with the given mean and the variance `xi_mev * max_transfer_mev`.
template <Real F>
HOST_DEVICE F sample_energy_loss(F mean_mev, F xi_mev, F max_transfer_mev, Like<F, uint32_t> word, F bell) {
  // Hard collisions span a factor of 1 + span in energy: as much as holds one of them, up to a limit.
  const F thinness = greater(xi_mev / max_transfer_mev, 1e-20f);
  const F span = lesser(1 / thinness, 255);
  const F u = (as<float>(word) + 0.5f) * 0x1p-32f;
  const F hard = choose(u < thinness * span, xi_mev / (u + thinness), 0);
  const F hard_mean = xi_mev * natural_log(1 + span);
  const F soft_mean = mean_mev - hard_mean;
  const F soft_variance = xi_mev * max_transfer_mev / (1 + span) + hard_mean * hard_mean;
  return hard + soft_mean + bell * lesser(sqrtf(soft_variance), soft_mean * (1 / kBellReach));
}

}  // namespace voxdose

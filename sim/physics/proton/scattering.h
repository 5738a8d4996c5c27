#pragma once

// Multiple Coulomb scattering as a sum over the path, so that it does not depend on how that is cut into
// steps. Each step adds to the mean square angle of a Gaussian: its soft collisions in proportion to its
// thickness, and a hard one by chance. The mixture of Gaussians has Moliere's core and Rutherford's tail.

#include "sim/core/random.h"
#include "sim/physics/proton/coulomb.h"

namespace voxdose {

/// What a hard collision, if a thickness has one, adds to the mean square angle. `hard_chance` is the
/// thickness over the spacing that `rates` were made for; over 1, some hard collisions are missed.
template <class F>
HOST_DEVICE F sample_hard_square_angle(const CoulombRatesOf<F>& rates, F thickness_g_cm2, F hard_chance,
                                       Like<F, uint32_t> word) {
  const F u = (as<float>(word) + 0.5f) * 0x1p-32f;
  const F unbounded = choose(u < hard_chance, rates.strength_cm2_g * thickness_g_cm2 / u, 0);
  return unbounded / (0.5f + sqrtf(0.25f + unbounded / rates.ceiling));
}

/// 1 - cos of a polar angle that is Gaussian on each axis while it is small.
template <Real F>
HOST_DEVICE F sample_gaussian_deflection(F mean_square_angle, Like<F, uint32_t> word) {
  const F square = mean_square_angle * exponential_from(word);
  return square / (2 + 0.5f * square);
}

}  // namespace voxdose

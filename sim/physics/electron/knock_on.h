#pragma once

// Collisions with atomic electrons, taken as free and at rest.

#include "sim/core/constants.h"
#include "sim/core/lanes.h"
#include "sim/core/random.h"

namespace voxdose {

/// Draws the kinetic energy of the slower electron, in [threshold, T/2], or 0 if that span is empty.
/// Moller's law in e = W/T is (1 + r^2 - (1 - a) r + a e^2) / e^2, with r = e / (1 - e) and
/// a = (T / (T + mc^2))^2. Rejection under 1/e^2 + 5a keeps at least three proposals in four.
template <Real F, class Stream>
HOST_DEVICE F sample_moller(F energy_mev, F threshold_mev, Stream& rng, MaskOf<F> is_wanted = true) {
  const F lowest = threshold_mev / energy_mev;
  const F kinetic_share = energy_mev / (energy_mev + kElectronMassMevF);
  const F a = kinetic_share * kinetic_share;
  const F flat_odds = 2.5f * a * lowest;
  const MaskOf<F> is_possible = is_wanted && lowest < 0.5f;
  F share = 0;
  for (MaskOf<F> tries = is_possible; any_lane(tries);) {
    const UniformsOf<F> u = uniforms_from(rng.words(tries));
    const F e = choose(u.a * (1 + flat_odds) < flat_odds, lowest + u.b * (0.5f - lowest),
                       lowest / (1 - u.b + 2 * u.b * lowest));
    const F r = e / (1 - e);
    share = choose(tries, e, share);
    tries = tries && u.c * (1 + 5 * a * e * e) >= 1 + r * (r - 1 + a) + a * e * e;
  }
  return choose(is_possible, clamped(share * energy_mev, threshold_mev, 0.5f * energy_mev), 0);
}

/// Draws the kinetic energy that a positron gives an electron, in [threshold, T], or 0 if that span is empty.
/// Bhabha's law in e = W/T is (1 - beta^2 (b1 e - b2 e^2 + b3 e^3 - b4 e^4)) / e^2. Rejection under 1/e^2.
HOST_DEVICE float sample_bhabha(float energy_mev, float threshold_mev, Rng& rng) {
  const float lowest = threshold_mev / energy_mev;
  if (lowest >= 1) return 0;
  const float tau = energy_mev / kElectronMassMevF;
  const float beta2 = tau * (tau + 2) / ((tau + 1) * (tau + 1));
  const float y = 1 / (tau + 2);
  const float x = tau * y;
  const float b1 = 2 - y * y;
  const float b2 = x * (3 + y * y);
  const float b4 = x * x * x;
  const float b3 = b4 + x * x;
  while (true) {
    const Uniforms u = rng.uniforms();
    const float e = lowest / (1 - u.a + u.a * lowest);
    if (u.b < 1 - beta2 * e * (b1 - e * (b2 - e * (b3 - e * b4)))) {
      return clamped(e * energy_mev, threshold_mev, energy_mev);
    }
  }
}

/// 1 - cos(theta), from the incoming direction, of either particle that leaves a collision with kinetic
/// energy `outgoing_mev`. It goes through sin^2, which keeps small angles.
template <Real F>
HOST_DEVICE F knock_on_one_minus_cos(Like<F, float> energy_mev, F outgoing_mev) {
  constexpr float kTwoMasses = 2 * kElectronMassMevF;
  const F scale = 1 / (energy_mev * (outgoing_mev + kTwoMasses));
  const F sin2 = kTwoMasses * (energy_mev - outgoing_mev) * scale;
  const F cos2 = outgoing_mev * (energy_mev + kTwoMasses) * scale;
  return sin2 / (1 + sqrtf(cos2));
}

}  // namespace voxdose

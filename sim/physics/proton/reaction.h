#pragma once

// Nonelastic reactions, after Fippel and Soukup: the proton's energy is handed out piece by piece, so that
// each reaction conserves it. The pieces' laws are fitted to reaction data. Momentum is not conserved.

#include "sim/core/random.h"

namespace voxdose {

inline constexpr int kMaxSlowProtons = 3;
inline constexpr int kMaxReactionProducts = 1 + kMaxSlowProtons;

/// The reactions of one nucleus at one energy.
struct ReactionLaw {
  float reach;          ///< The share of the energy that the transported products can have in all.
  float proton_chance;  ///< The chance that the leading product is a proton.
  /// The chance that it is a deuteron. Otherwise it is a neutron. Its energy is uniform within the reach.
  float deuteron_chance;
  float slow_protons;   ///< The mean number of slow protons.
  float slow_exponent;  ///< Each leaves u^exponent of what is still within reach, for a uniform u.
  float local_share;    ///< The share of the remaining energy that alphas and heavier fragments deposit.
};

struct ReactionProduct {
  float energy_mev;  ///< The kinetic energy of all its nucleons together.
  bool is_deuteron;
  float one_minus_cos;
  float turn;
  uint32_t spare_word;  ///< Random, and used for nothing yet.
};

/// What a reaction leaves beside its transported products.
struct ReactionRest {
  float local_mev;
  float escaped_mev;  ///< In neutrons, photons and binding.
};

/// 1 - cos from the law exp(a cos), with the slope a of Kalbach's systematics for direct emission.
HOST_DEVICE float sample_emission_angle(float energy_mev, float product_mev, float uniform) {
  constexpr float kSeparationMev = 10;
  const float entrance_mev = energy_mev + kSeparationMev;
  const float ratio = (product_mev + kSeparationMev) / entrance_mev;
  const float x1 = ratio * lesser(entrance_mev, 130);
  const float x3 = ratio * lesser(entrance_mev, 41);
  const float slope = x1 * (0.04f + 1.8e-6f * x1 * x1) + 6.7e-7f * x3 * x3 * x3 * x3;
  return clamped(-natural_log(1 - uniform * (1 - expf(-2 * slope))) / slope, 0, 2);
}

/// Calls `emit(ReactionProduct)` up to kMaxReactionProducts times.
template <class Emit>
HOST_DEVICE ReactionRest sample_reaction(const ReactionLaw& law, float energy_mev, Rng& rng, Emit emit) {
  const Uniforms choice = rng.uniforms();
  const int slow_protons = static_cast<int>(lesser(law.slow_protons + choice.b, kMaxSlowProtons));
  const bool leader_is_charged = choice.a < law.proton_chance + law.deuteron_chance;
  float within_reach_mev = law.reach * energy_mev;
  float rest_mev = energy_mev;
  float neutron_mev = 0;
  NO_UNROLL
  for (int index = 0; index <= slow_protons; ++index) {
    const RandomWords words = rng.words();
    const float left = expf(-exponential_from(words.a) * (index == 0 ? 1 : law.slow_exponent));
    const float product_mev = within_reach_mev * (1 - left);
    within_reach_mev -= product_mev;
    rest_mev -= product_mev;
    if (index == 0 && !leader_is_charged) {
      neutron_mev = product_mev;
      continue;
    }
    emit(ReactionProduct{
        .energy_mev = product_mev,
        .is_deuteron = index == 0 && choice.a >= law.proton_chance,
        .one_minus_cos = sample_emission_angle(energy_mev, product_mev, uniform_from(words.b)),
        .turn = uniform_from(words.c),
        .spare_word = words.d});
  }
  rest_mev = greater(0, rest_mev);
  return {law.local_share * rest_mev, neutron_mev + (1 - law.local_share) * rest_mev};
}

}  // namespace voxdose

#pragma once

#include "sim/core/constants.h"
#include "sim/core/random.h"
#include "sim/physics/photon/tables_view.h"

namespace voxdose {

template <class F>
struct PhotoEventOf {
  F electron_mev;
  Like<F, uint32_t> vacancy;
};
using PhotoEvent = PhotoEventOf<float>;

/// Chooses the element and the K or L shell by their partial cross sections. In any other shell, and in one
/// that cannot fluoresce above 1 keV, the photoelectron also carries the energy of the Auger electrons.
template <Real F>
HOST_DEVICE PhotoEventOf<F> sample_photoelectric(const PhotonTablesView& tables, Like<F, uint32_t> material,
                                                 Like<F, uint32_t> interval, F energy_mev, F uniform,
                                                 MaskOf<F> is_wanted = true) {
  using Word = Like<F, uint32_t>;
  const PhotoRowOf<F> row = read_only(tables.photo_rows, tables.row(material, interval));
  const MaskOf<F> is_radiant = is_wanted && uniform < row.share;
  if (!any_lane(is_radiant)) return {energy_mev, 0};
  for (Word index = choose(is_radiant, row.first_shell, Word{0});;) {
    const PhotoShellOf<F> shell = read_only(tables.photo_shells, index);
    const MaskOf<F> is_later = is_radiant && uniform >= shell.cumulative_share;
    if (!any_lane(is_later)) {
      const F binding_mev = read_only(tables.vacancies, shell.vacancy).binding_mev;
      return choose(is_radiant, PhotoEventOf<F>{energy_mev - binding_mev, shell.vacancy},
                    PhotoEventOf<F>{energy_mev, 0});
    }
    index = choose(is_later, index + 1, index);
  }
}

/// Draws t = 1 - cos(theta) of a photoelectron from Sauter's K-shell law, used for every shell:
/// p(t) ~ t (2 - t) / (A + t)^3 [1 / (A + t) + beta gamma (gamma - 1) (gamma - 2) / 2], with A = 1 / beta
/// - 1. The factor t / (A + t)^3 is inverted, and the rest, which falls with t, is a rejection test.
template <Real F, class Stream>
HOST_DEVICE F sample_photoelectron_angle(F electron_mev, Stream& rng, MaskOf<F> is_wanted = true) {
  const F tau = greater(electron_mev, 1e-6f) * (1 / kElectronMassMevF);
  const F momentum = sqrtf(tau * (tau + 2));
  const F a = 1 / (momentum * (tau + 1 + momentum));
  const F spin = 0.5f * momentum * tau * (tau - 1);
  const F ceiling = 2 * (1 / a + spin);
  // The cumulative distribution of the first factor is the square of t (A + 2) / (2 (A + t)).
  const auto propose = [a](F uniform) {
    const F root = sqrtf(uniform);
    return lesser(2 * a * root / (a + 2 * (1 - root)), 2);
  };
  const auto weight = [a, spin](F t) { return (2 - t) * (1 / (a + t) + spin); };
  F angle = 0;
  MaskOf<F> tries = is_wanted;
  const auto attempt = [&](F uniform, F test) {
    const F t = propose(uniform);
    angle = choose(tries, t, angle);
    tries = tries && test * ceiling >= weight(t);
  };
  while (any_lane(tries)) {
    const UniformsOf<F> u = uniforms_from(rng.words(tries));
    attempt(u.a, u.b);
    if (any_lane(tries)) attempt(u.c, u.d);
  }
  return angle;
}

/// Each is 0 or above 1 keV. There is a second photon only if there is a first.
template <class F>
struct FluorescenceOf {
  F first_mev, second_mev;
};
using Fluorescence = FluorescenceOf<float>;

/// Draws how a vacancy is filled; 0 gives nothing. The likeliest ways come first in the table.
template <class Word, class F = Like<Word, float>>
HOST_DEVICE DecayOf<F> sample_decay(const PhotonTablesView& tables, Word vacancy, Word word) {
  const MaskOf<F> is_vacant = vacancy != 0;
  if (!any_lane(is_vacant)) return {};
  const F uniform = uniform_from(word);
  for (Word index = choose(is_vacant, read_only(tables.vacancies, vacancy).first_decay, Word{0});;) {
    const DecayOf<F> decay = read_only(tables.decays, index);
    const MaskOf<F> is_later = is_vacant && uniform >= decay.cumulative_probability;
    if (!any_lane(is_later)) return choose(is_vacant, decay, DecayOf<F>{});
    index = choose(is_later, index + 1, index);
  }
}

/// The photons of EADL's cascade through the K and L shells, Coster-Kronig transitions included. A K line
/// leaves at most one L vacancy and a K Auger transition two, and each gives at most one photon. Together
/// they never exceed the binding energy. M vacancies give none. Uses w.a, w.b and w.c.
template <class Word, class F = Like<Word, float>>
HOST_DEVICE FluorescenceOf<F> sample_fluorescence(const PhotonTablesView& tables,
                                                  Like<Word, uint32_t> vacancy, RandomWordsOf<Word> w) {
  const DecayOf<F> decay = sample_decay(tables, vacancy, w.a);
  const F one_mev = choose(decay.second_vacancy == 0, decay.photon_mev,
                           sample_decay(tables, decay.second_vacancy, w.b).photon_mev);
  const F other_mev = sample_decay(tables, decay.first_vacancy, w.c).photon_mev;
  return {greater(one_mev, other_mev), lesser(one_mev, other_mev)};
}

}  // namespace voxdose

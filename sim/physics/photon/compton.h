#pragma once

#include "sim/core/constants.h"
#include "sim/core/random.h"
#include "sim/physics/photon/tables_view.h"

namespace voxdose {

/// The incident energy less `photon_mev` and `electron_mev` is the binding energy.
template <class F>
struct ComptonEventOf {
  F photon_mev, one_minus_cos, electron_mev;
  Like<F, uint32_t> vacancy;
};
using ComptonEvent = ComptonEventOf<float>;

/// After this many electrons that could not be freed, the photon scatters from a free one at rest.
inline constexpr int kComptonTries = 8;

/// Scattering through one angle by an electron at rest, and what the electron's motion does to it. Energies
/// are fractions of the incident one, and momenta are in units of mc.
template <class F>
struct ComptonLineOf {
  F one_minus_cos;
  F kept, given;       ///< They sum to 1, but each has full precision when it is small.
  F momentum_squared;  ///< The squared momentum transfer, over the incident photon's.

  /// `reach` is the energy transfer over the largest possible one.
  HOST_DEVICE static ComptonLineOf at(F energy_mev, F reach) {
    const F twice_kappa = energy_mev * (2 / kElectronMassMevF);
    const F rest = 1 + twice_kappa * (1 - reach);
    const F per_both = 1 / (rest * (1 + twice_kappa));
    const F least_kept = rest * per_both;
    const F t = lesser(2 * reach * (1 + twice_kappa) * per_both, 2);
    const F kept = rest * least_kept;
    const F given = twice_kappa * reach * least_kept;
    return {t, kept, given, given * given + 2 * kept * t};
  }

  /// The slope a of Ribberfors' factor F = 1 + a p_z.
  [[nodiscard]] HOST_DEVICE F skew() const {
    return (momentum_squared + kept * (one_minus_cos - given)) * inverse_sqrt(momentum_squared);
  }

  /// F - 1 at a positive p_z. The expansion is first order, so it is held constant above 0.2 mc.
  HOST_DEVICE static F excess(F skew, F p_z) { return skew * lesser(p_z, 0.2f); }

  /// An electron with momentum +p_z along the transfer is given centre - spread, and with -p_z centre +
  /// spread.
  struct Doppler {
    F centre, spread;
  };

  /// The roots of the relativistic relation between p_z and the energies, written without cancellation.
  [[nodiscard]] HOST_DEVICE Doppler doppler(F p_z) const {
    const F shift = kept * p_z;
    const F shift_t = shift * shift * one_minus_cos;
    const F scale = 1 / (1 - shift * shift);
    return {(given - shift_t) * scale,
            shift * scale * sqrtf(momentum_squared - shift_t * (2 - one_minus_cos))};
  }
};
using ComptonLine = ComptonLineOf<float>;

/// The |p_z| / mc that an electron of this shell exceeds with the given chance.
template <Real F>
HOST_DEVICE F profile_momentum(const QuantileStep* profiles, Like<F, uint32_t> shell, F chance) {
  const GridPointOf<F> point = ProfileGrid::locate(chance);
  return read_only(profiles, shell * ProfileGrid::kIntervals + point.index).at(point.fraction);
}

/// Draws the `reach` of a ComptonLine. The low 9 bits of the word choose one of the two nearest energy nodes,
/// which interpolates the law with a single load.
template <Real F>
HOST_DEVICE F sample_compton_reach(const QuantileTable& table, Like<F, uint32_t> material, F energy_mev,
                                   Like<F, uint32_t> word) {
  const auto dither = (2 * (word & 511) + 1) << (CoarseGrid::kShift - 10);
  const auto node = (bits_of(energy_mev) - CoarseGrid::kFirstBits + dither) >> CoarseGrid::kShift;
  return table.step(material, node, word >> (32 - kQuantileBits)).at(uniform_from(word << kQuantileBits));
}

template <class Word>
struct ComptonShell {
  Word number;
  Like<Word, float> binding_mev;
};

/// Draws the shell of one of the material's electrons, all of which are equally likely.
template <class Word>
HOST_DEVICE ComptonShell<Word> sample_compton_shell(const PhotonTablesView& tables, Word material,
                                                    Word word) {
  const auto [within, column] = wide_product(word, tables.shell_columns);
  const auto choice = read_only(tables.shell_choices, material * tables.shell_columns + column);
  const MaskOf<Word> is_own = within < choice.threshold;
  return {choose(is_own, choice.shells >> 16, choice.shells & 0xFFFF),
          float_from_bits(choose(is_own, choice.own_binding, choice.other_binding))};
}

/// Compton scattering by bound, moving electrons. The angle follows Klein-Nishina times the incoherent
/// scattering function S(x). At that angle, shell i and p_z follow the impulse approximation of Ribberfors
/// (Phys. Rev. B 12, 2067): n_i J_i(p_z) F(p_z), where the transfer exceeds the binding energy. The atoms are
/// free, and the photon is unpolarised. Uses w.a, w.b and w.c, and `rng` only to try another electron.
template <Real F, class Stream>
HOST_DEVICE ComptonEventOf<F> sample_compton(const PhotonTablesView& tables, Like<F, uint32_t> material,
                                             F energy_mev, RandomWordsOf<Like<F, uint32_t>> w, Stream& rng,
                                             MaskOf<F> is_wanted = true) {
  using Line = ComptonLineOf<F>;
  using Word = Like<F, uint32_t>;
  const Line line =
      Line::at(energy_mev, sample_compton_reach(tables.compton_angles, material, energy_mev, w.a));
  const F skew = line.skew();
  ComptonEventOf<F> event{};
  MaskOf<F> is_bound = is_wanted;
  for (int tries = 1;; ++tries) {
    const auto [shell, binding_mev] = sample_compton_shell(tables, material, w.b);

    // J is even and F - 1 is odd, so F only weights the sign of p_z.
    const F size = profile_momentum(tables.profiles, shell, uniform_from(w.c));
    const F coin = float_from_bits(0x40002000 | (w.c & 511) << 14) - 3;  // 512 even steps over (-1, 1).
    const auto [centre, spread] = line.doppler(size);
    const F given_mev = energy_mev * (centre - copysignf(spread, Line::excess(skew, size) - coin));
    const ComptonEventOf<F> freed{energy_mev - given_mev, line.one_minus_cos, given_mev - binding_mev,
                                  choose(shell < tables.radiant_shell_count, shell + 1, Word{0})};
    event = choose(is_bound, freed, event);
    is_bound = is_bound && !(given_mev > binding_mev);
    if (!any_lane(is_bound)) return event;
    if (tries == kComptonTries) break;
    w = rng.words(is_bound);
  }
  const F given_mev = energy_mev * line.given;
  return choose(is_bound, ComptonEventOf<F>{energy_mev - given_mev, line.one_minus_cos, given_mev, 0}, event);
}

}  // namespace voxdose

#pragma once

#include "sim/core/constants.h"
#include "sim/core/random.h"
#include "sim/physics/photon/tables_view.h"

namespace voxdose {

/// The incident energy less `photon_mev` and `electron_mev` is the binding energy.
struct ComptonEvent {
  float photon_mev, one_minus_cos, electron_mev;
  uint32_t vacancy;
};

/// After this many electrons that could not be freed, the photon scatters from a free one at rest.
inline constexpr int kComptonTries = 8;

/// Scattering through one angle by an electron at rest, and what the electron's motion does to it. Energies
/// are fractions of the incident one, and momenta are in units of mc.
struct ComptonLine {
  float one_minus_cos;
  float kept, given;       ///< They sum to 1, but each has full precision when it is small.
  float momentum_squared;  ///< The squared momentum transfer, over the incident photon's.

  /// `reach` is the energy transfer over the largest possible one.
  HOST_DEVICE static ComptonLine at(float energy_mev, float reach) {
    const float twice_kappa = energy_mev * (2 / kElectronMassMevF);
    const float rest = 1 + twice_kappa * (1 - reach);
    const float per_both = 1 / (rest * (1 + twice_kappa));
    const float least_kept = rest * per_both;
    const float t = lesser(2 * reach * (1 + twice_kappa) * per_both, 2);
    const float kept = rest * least_kept;
    const float given = twice_kappa * reach * least_kept;
    return {t, kept, given, given * given + 2 * kept * t};
  }

  /// The slope a of Ribberfors' factor F = 1 + a p_z.
  [[nodiscard]] HOST_DEVICE float skew() const {
    return (momentum_squared + kept * (one_minus_cos - given)) * inverse_sqrt(momentum_squared);
  }

  /// F - 1 at a positive p_z. The expansion is first order, so it is held constant above 0.2 mc.
  HOST_DEVICE static float excess(float skew, float p_z) { return skew * lesser(p_z, 0.2f); }

  /// An electron with momentum +p_z along the transfer is given centre - spread, and with -p_z centre +
  /// spread.
  struct Doppler {
    float centre, spread;
  };

  /// The roots of the relativistic relation between p_z and the energies, written without cancellation.
  [[nodiscard]] HOST_DEVICE Doppler doppler(float p_z) const {
    const float shift = kept * p_z;
    const float shift_t = shift * shift * one_minus_cos;
    const float scale = 1 / (1 - shift * shift);
    return {(given - shift_t) * scale,
            shift * scale * sqrtf(momentum_squared - shift_t * (2 - one_minus_cos))};
  }
};

/// The |p_z| / mc that an electron of this shell exceeds with the given chance.
HOST_DEVICE float profile_momentum(const QuantileStep* profiles, uint32_t shell, float chance) {
  const GridPoint point = ProfileGrid::locate(chance);
  return read_only(profiles + (shell * ProfileGrid::kIntervals + point.index)).at(point.fraction);
}

/// Draws the `reach` of a ComptonLine. The low 9 bits of the word choose one of the two nearest energy nodes,
/// which interpolates the law with a single load.
HOST_DEVICE float sample_compton_reach(const QuantileTable& table, uint32_t material, float energy_mev,
                                       uint32_t word) {
  const uint32_t dither = (2 * (word & 511) + 1) << (CoarseGrid::kShift - 10);
  const uint32_t node = (bits_of(energy_mev) - CoarseGrid::kFirstBits + dither) >> CoarseGrid::kShift;
  return table.step(material, node, word >> (32 - kQuantileBits)).at(uniform_from(word << kQuantileBits));
}

struct ComptonShell {
  uint32_t number;
  float binding_mev;
};

/// Draws the shell of one of the material's electrons, all of which are equally likely.
HOST_DEVICE ComptonShell sample_compton_shell(const PhotonTablesView& tables, uint32_t material,
                                              uint32_t word) {
  const uint64_t scaled = uint64_t{word} * tables.shell_columns;
  const auto column = static_cast<uint32_t>(scaled >> 32);
  const ShellChoice choice = read_only(tables.shell_choices + (material * tables.shell_columns + column));
  // A mask, because a CPU would mispredict a branch on this nearly half the time.
  const uint32_t own = 0 - static_cast<uint32_t>(static_cast<uint32_t>(scaled) < choice.threshold);
  return {choice.shells >> (own & 16) & 0xFFFF,
          float_from_bits((choice.own_binding & own) | (choice.other_binding & ~own))};
}

/// Compton scattering by bound, moving electrons. The angle follows Klein-Nishina times the incoherent
/// scattering function S(x). At that angle, shell i and p_z follow the impulse approximation of Ribberfors
/// (Phys. Rev. B 12, 2067): n_i J_i(p_z) F(p_z), where the transfer exceeds the binding energy. The atoms are
/// free, and the photon is unpolarised. Uses w.a, w.b and w.c, and `rng` only to try another electron.
HOST_DEVICE ComptonEvent sample_compton(const PhotonTablesView& tables, uint32_t material, float energy_mev,
                                        RandomWords w, Rng& rng) {
  const ComptonLine line =
      ComptonLine::at(energy_mev, sample_compton_reach(tables.compton_angles, material, energy_mev, w.a));
  const float skew = line.skew();
  for (int tries = 1;; ++tries) {
    const auto [shell, binding_mev] = sample_compton_shell(tables, material, w.b);

    // J is even and F - 1 is odd, so F only weights the sign of p_z.
    const float size = profile_momentum(tables.profiles, shell, uniform_from(w.c));
    const float coin = float_from_bits(0x40002000 | (w.c & 511) << 14) - 3;  // 512 even steps over (-1, 1).
    const auto [centre, spread] = line.doppler(size);
    const float given_mev = energy_mev * (centre - copysignf(spread, ComptonLine::excess(skew, size) - coin));
    if (given_mev > binding_mev) {
      return {energy_mev - given_mev, line.one_minus_cos, given_mev - binding_mev,
              shell < tables.radiant_shell_count ? shell + 1 : 0};
    }
    if (tries == kComptonTries) break;
    w = rng.words();
  }
  const float given_mev = energy_mev * line.given;
  return {energy_mev - given_mev, line.one_minus_cos, given_mev, 0};
}

}  // namespace voxdose

#pragma once

#include "sim/core/constants.h"
#include "sim/core/lanes.h"
#include "sim/core/random.h"
#include "sim/physics/electron/tables_view.h"

namespace voxdose {

/// Draws a photon energy in [threshold, T) from the Seltzer-Berger spectrum, or 0 if that span is empty.
/// Rejection under 1/k. `energy_mev` must lie on ElectronGrid.
template <Real F, class Stream>
HOST_DEVICE F sample_bremsstrahlung(const ElectronTablesView& tables, Like<F, uint32_t> medium, F energy_mev,
                                    Stream& rng, MaskOf<F> is_wanted = true) {
  constexpr float kBelowOne = 0x1.fffffcp-1f;
  const MaskOf<F> is_possible = is_wanted && energy_mev > tables.photon_threshold_mev;
  if (!any_lane(is_possible)) return 0;
  const F tabulated_mev = choose(is_possible, energy_mev, 1);
  const GridPointOf<F> between = ElectronShapeGrid::locate(tabulated_mev);
  const auto row = (medium * ElectronShapeGrid::kNodes + between.index) * kSpectrumCells;
  const F log_lowest = logf(tables.photon_threshold_mev / tabulated_mev);
  F share = 0;
  MaskOf<F> tries = is_possible;
  do {
    const UniformsOf<F> u = uniforms_from(rng.words(tries));
    share = choose(tries, lesser(expf(u.a * log_lowest), kBelowOne), share);
    const auto cell = as<uint32_t>(kSpectrumCells * (1 - sqrtf(1 - share)));
    const F low = read_only(tables.spectra, row + cell).at(share);
    const F high = read_only(tables.spectra, row + kSpectrumCells + cell).at(share);
    tries = tries && u.b >= interpolate(low, high, between.fraction);
  } while (any_lane(tries));
  return choose(is_possible, greater(share * energy_mev, tables.photon_threshold_mev), 0);
}

/// Draws the photon's 1 - cos(theta) from the direction of the particle, which is not deflected.
/// The law is a dipole's, 3/8 (1 + mu^2) in the particle's rest frame, boosted to the laboratory. It neglects
/// the slight dependence on Z and on the photon's energy.
template <Real F, class Stream>
HOST_DEVICE F sample_bremsstrahlung_angle(F energy_mev, Stream& rng, MaskOf<F> is_wanted = true) {
  const UniformsOf<F> u = uniforms_from(rng.words(is_wanted));
  // Three quarters of the law are flat. The rest goes as mu^2, as does the largest of three uniforms.
  const F size = choose(u.a > 0.125f && u.a < 0.875f, u.b, greater(u.b, greater(u.c, u.d)));
  const F mu = choose(u.a < 0.5f, -size, size);
  const F tau = energy_mev / kElectronMassMevF;
  const F beta = sqrtf(tau * (tau + 2)) / (tau + 1);
  const F one_minus_beta = 1 / ((tau + 1) * (tau + 1) * (1 + beta));
  return lesser(one_minus_beta * (1 - mu) / (one_minus_beta + beta * (1 + mu)), 2);
}

}  // namespace voxdose

#pragma once

#include "sim/core/constants.h"
#include "sim/core/random.h"
#include "sim/physics/photon/tables_view.h"

namespace voxdose {

inline constexpr float kPairThresholdMev = 2 * kElectronMassMevF;

/// The node of the CoarseGrid at 1 MeV, where the table of energy shares starts.
inline constexpr uint32_t kFirstPairNode = (0x3F800000 - CoarseGrid::kFirstBits) >> CoarseGrid::kShift;

/// Kinetic energies, which sum to the photon's energy less 2mc^2.
struct PairEvent {
  float electron_mev, positron_mev;
};

/// Shares the energy by the Bethe-Heitler cross section with screening and the Coulomb correction, summed
/// over the material's atoms. The law is symmetric in the two particles. Triplet production is treated as
/// pair production: the third particle gets no energy. The photon must be at or above kPairThresholdMev.
HOST_DEVICE PairEvent sample_pair(const PhotonTablesView& tables, uint32_t material, float energy_mev,
                                  Rng& rng) {
  const Uniforms u = rng.uniforms();
  GridPoint point = CoarseGrid::locate(energy_mev);
  point.index -= kFirstPairNode;
  const float kinetic_mev = energy_mev - kPairThresholdMev;
  const float slower_mev = kinetic_mev * tables.pair_shares.quantile(material, point, u.a);
  const float faster_mev = kinetic_mev - slower_mev;
  return u.b < 0.5f ? PairEvent{slower_mev, faster_mev} : PairEvent{faster_mev, slower_mev};
}

/// Draws 1 - cos(theta) of either particle from 1 / (1 - beta cos(theta))^2, the leading term of the law of
/// Sauter, Gluckstern and Hull.
HOST_DEVICE float sample_pair_angle(float kinetic_mev, float uniform) {
  const float tau = kinetic_mev * (1 / kElectronMassMevF);
  const float momentum = sqrtf(tau * (tau + 2));
  // The second factor is 2 beta / (1 - beta), in a form that stays exact as beta nears 1.
  return 2 * uniform / (1 + (1 - uniform) * (2 * momentum * (tau + 1 + momentum)));
}

}  // namespace voxdose

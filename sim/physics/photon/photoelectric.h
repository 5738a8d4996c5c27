#pragma once

#include "sim/core/constants.h"
#include "sim/core/random.h"
#include "sim/physics/photon/tables_view.h"

namespace voxdose {

struct PhotoEvent {
  float electron_mev;
  uint32_t vacancy;
};

/// Chooses the element and the K or L shell by their partial cross sections. In any other shell, and in one
/// that cannot fluoresce above 1 keV, the photoelectron also carries the energy of the Auger electrons.
HOST_DEVICE PhotoEvent sample_photoelectric(const PhotonTablesView& tables, uint32_t material,
                                            uint32_t interval, float energy_mev, float uniform) {
  const PhotoRow row = read_only(tables.photo_rows + tables.row(material, interval));
  if (uniform >= row.share) return {energy_mev, 0};
  for (uint32_t index = row.first_shell;; ++index) {
    const PhotoShell shell = read_only(tables.photo_shells + index);
    if (uniform < shell.cumulative_share) {
      return {energy_mev - read_only(tables.vacancies + shell.vacancy).binding_mev, shell.vacancy};
    }
  }
}

/// Draws t = 1 - cos(theta) of a photoelectron from Sauter's K-shell law, used for every shell:
/// p(t) ~ t (2 - t) / (A + t)^3 [1 / (A + t) + beta gamma (gamma - 1) (gamma - 2) / 2], with A = 1 / beta
/// - 1. The factor t / (A + t)^3 is inverted, and the rest, which falls with t, is a rejection test.
HOST_DEVICE float sample_photoelectron_angle(float electron_mev, Rng& rng) {
  const float tau = greater(electron_mev, 1e-6f) * (1 / kElectronMassMevF);
  const float momentum = sqrtf(tau * (tau + 2));
  const float a = 1 / (momentum * (tau + 1 + momentum));
  const float spin = 0.5f * momentum * tau * (tau - 1);
  const float ceiling = 2 * (1 / a + spin);
  // The cumulative distribution of the first factor is the square of t (A + 2) / (2 (A + t)).
  const auto propose = [a](float uniform) {
    const float root = sqrtf(uniform);
    return lesser(2 * a * root / (a + 2 * (1 - root)), 2);
  };
  const auto weight = [a, spin](float t) { return (2 - t) * (1 / (a + t) + spin); };
  while (true) {
    const Uniforms u = rng.uniforms();
    if (const float t = propose(u.a); u.b * ceiling < weight(t)) return t;
    if (const float t = propose(u.c); u.d * ceiling < weight(t)) return t;
  }
}

/// Each is 0 or above 1 keV. There is a second photon only if there is a first.
struct Fluorescence {
  float first_mev, second_mev;
};

/// Draws how a vacancy, not 0, is filled. The likeliest ways come first in the table.
HOST_DEVICE Decay sample_decay(const PhotonTablesView& tables, uint32_t vacancy, uint32_t word) {
  const float uniform = uniform_from(word);
  for (uint32_t index = read_only(tables.vacancies + vacancy).first_decay;; ++index) {
    const Decay decay = read_only(tables.decays + index);
    if (uniform < decay.cumulative_probability) return decay;
  }
}

/// The photons of EADL's cascade through the K and L shells, Coster-Kronig transitions included. A K line
/// leaves at most one L vacancy and a K Auger transition two, and each gives at most one photon. Together
/// they never exceed the binding energy. M vacancies give none. `vacancy` must not be 0. Uses w.a, w.b and
/// w.c.
HOST_DEVICE Fluorescence sample_fluorescence(const PhotonTablesView& tables, uint32_t vacancy,
                                             RandomWords w) {
  const Decay decay = sample_decay(tables, vacancy, w.a);
  const float one_mev = decay.second_vacancy == 0
                            ? decay.photon_mev
                            : sample_decay(tables, decay.second_vacancy, w.b).photon_mev;
  const float other_mev =
      decay.first_vacancy == 0 ? 0 : sample_decay(tables, decay.first_vacancy, w.c).photon_mev;
  return {greater(one_mev, other_mev), lesser(one_mev, other_mev)};
}

}  // namespace voxdose

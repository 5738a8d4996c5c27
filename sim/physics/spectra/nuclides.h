#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sim/physics/spectra/spectrum.h"

namespace voxdose {

/// A sealed source's own metal and capsule stop softer photons, which are L x-rays but for the lightest
/// nuclides. No measured air-kerma strength includes them, though they would add a tenth to that of bare
/// Ir-192.
inline constexpr double kSoftestSealedPhotonMev = 0.015;

struct Nuclide {
  std::string name;  ///< Such as "Tc-99m".
  double half_life_hours = 0;
  /// The emissions per decay, with those of any short-lived daughter: betas, discrete electrons and photons,
  /// where it has them.
  std::vector<Radiation> radiations;
};

const std::vector<Nuclide>& built_in_nuclides();

/// Takes "Lu-177", "lu177", "177Lu", "lutetium 177" and the like. Null if it is not built in.
const Nuclide* find_nuclide(std::string_view name);

/// Returns what a sealed source emits, without the capsule's attenuation: the photons from
/// kSoftestSealedPhotonMev up, and two for each positron. The yield is 0 if there are none.
Radiation sealed_photons(const Nuclide& nuclide);

}  // namespace voxdose

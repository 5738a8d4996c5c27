#pragma once

#include "sim/physics/spectra/spectrum.h"

namespace voxdose {

inline constexpr double kLeastKilovolts = 20;
inline constexpr double kMostKilovolts = 300;

/// The photons that leave a thick tungsten anode at `anode_deg` to its face, per electron and 4 pi
/// steradians.
///
/// Electrons strike the face squarely and slow down continuously. Their depth is Gaussian, with Lewis's mean
/// and variance, less a mirror image that stands for backscatter. On the way they radiate (Seltzer and
/// Berger) and ionise the K and L shells (Casnati, Tartari and Baraldi, 1982). Absorbed bremsstrahlung
/// fluoresces too. All photons start isotropically and are attenuated on their way out. Nothing is fitted to
/// a tube.
Spectrum anode_spectrum(double kilovolts, double anode_deg);

}  // namespace voxdose

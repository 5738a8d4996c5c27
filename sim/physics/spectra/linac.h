#pragma once

// Flattened megavoltage beams on their axis, in the form of Ali and Rogers, Phys. Med. Biol. 57 (2012) 31.

#include <array>

#include "sim/physics/spectra/spectrum.h"

namespace voxdose {

/// With x = E / endpoint, the energy fluence per MeV is
///   {(1 + c3 x + x^2) [ln((endpoint - E) / x + 1.65) - 1/2] + c4 delta(E - mc^2)} exp(-mu_W c1^2 - mu_Al
///   c2^2).
struct LinacBeam {
  int nominal_mv;
  double endpoint_mev, c1, c2, c3, c4;
};

/// Their fits to the Varian beams that Sheikh-Bagheri and Rogers (2002) simulated.
inline constexpr std::array<LinacBeam, 5> kLinacBeams = {{{4, 3.75, 3.824, 3.522, -1.222, 0.00308},
                                                          {6, 5.76, 1.222, 5.147, -1.186, 0.00881},
                                                          {10, 10.46, 0.702, 6.226, -1.285, 0.03891},
                                                          {15, 14.58, 4.614, 3.804, -1.060, 0.14034},
                                                          {18, 18.33, 3.347, 5.847, -1.228, 0.43160}}};

/// Returns the beam's spectrum, whose weights are relative numbers of photons.
Spectrum linac_spectrum(const LinacBeam& beam);
/// Throws InputError unless kLinacBeams has a beam of this nominal energy.
Spectrum linac_spectrum(int nominal_mv);

}  // namespace voxdose

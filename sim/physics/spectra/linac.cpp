#include "sim/physics/spectra/linac.h"

#include <algorithm>
#include <cmath>

#include "sim/core/constants.h"
#include "sim/core/input_error.h"
#include "sim/physics/matter/library.h"
#include "sim/physics/spectra/filtration.h"

namespace voxdose {
namespace {

constexpr double kLowestMev = 0.07;  // The form holds above tungsten's K edge.
constexpr int kLinacBins = 128;

}  // namespace

Spectrum linac_spectrum(const LinacBeam& beam) {
  static const Attenuation tungsten(built_in_material("W"));
  static const Attenuation aluminium(built_in_material("Al"));
  const auto photons_per_unfiltered_mev = [&](double energy) {
    return std::exp(-tungsten.cm2_g(energy) * beam.c1 * beam.c1 -
                    aluminium.cm2_g(energy) * beam.c2 * beam.c2) /
           energy;
  };
  const auto photons_per_mev = [&](double energy) {
    const double x = energy / beam.endpoint_mev;
    return (1 + beam.c3 * x + x * x) * (std::log((beam.endpoint_mev - energy) / x + 1.65) - 0.5) *
           photons_per_unfiltered_mev(energy);
  };
  // The bins are narrow where the spectrum rises steeply.
  const auto edge = [&](int i) {
    return std::lerp(kLowestMev, beam.endpoint_mev, std::pow(1.0 * i / kLinacBins, 2));
  };

  Spectrum spectrum;
  for (int i = 0; i < kLinacBins; ++i) {
    const double low = edge(i);
    const double high = edge(i + 1);
    spectrum.bins.push_back({low, high, (high - low) * photons_per_mev((low + high) / 2)});
  }
  spectrum.bins.push_back(
      {kElectronMassMev, kElectronMassMev, beam.c4 * photons_per_unfiltered_mev(kElectronMassMev)});
  return spectrum;
}

Spectrum linac_spectrum(int nominal_mv) {
  const auto* const beam = std::ranges::find(kLinacBeams, nominal_mv, &LinacBeam::nominal_mv);
  if (beam == kLinacBeams.end())
    throw InputError("the spectrum", "{} MV is not built in. Give 4, 6, 10, 15 or 18.", nominal_mv);
  return linac_spectrum(*beam);
}

}  // namespace voxdose

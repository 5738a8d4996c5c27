#pragma once

#include <string>

#include "io/config/keys.h"
#include "tests/io/fixtures.h"

namespace voxdose {

/// The spectrum of an "energy" in a configuration of that name.
inline Spectrum spectrum_from(const std::string& json, Notes* notes = nullptr,
                              const std::string& name = "plan.json") {
  const JsonDocument document(json, name);
  Notes unread;
  return read_spectrum(document.root(), notes != nullptr ? *notes : unread);
}

inline double mean_kev(const Spectrum& spectrum) {
  double sum = 0;
  for (const SpectrumBin& bin : spectrum.bins) sum += 500 * (bin.low_mev + bin.high_mev) * bin.weight;
  return sum;
}

}  // namespace voxdose

#pragma once

// What sources emit.

#include <span>

#include "sim/source/source.h"

namespace voxdose {

[[nodiscard]] bool emits_protons(const Source& source);

double total_weight(const Spectrum& spectrum);
double mean_energy_mev(const Spectrum& spectrum);

/// The highest kinetic energy that the spectrum can give.
double max_energy_mev(const Spectrum& spectrum);

/// The kinetic energy of a history, on average.
double emitted_energy_mev(std::span<const Radiation> radiations);

/// Nine tenths of the energy is in particles below this: the top of the spectra, less any rare hard lines.
double bulk_energy_mev(std::span<const Radiation> radiations);

}  // namespace voxdose

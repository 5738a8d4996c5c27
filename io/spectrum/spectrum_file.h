#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sim/core/constants.h"
#include "sim/physics/spectra/spectrum.h"

namespace voxdose {

inline constexpr std::size_t kMaxSpectrumBytes = std::size_t{16} << 20;

enum class EnergyUnit : std::uint8_t { kEv, kKev, kMev };

/// What a configuration says of a file. It settles what the file leaves open, and may not contradict it.
struct SpectrumHints {
  std::optional<EnergyUnit> unit{};
  std::optional<bool> lines{};
  std::optional<bool> per_energy{};      ///< A weight is a density, and not its bin's content.
  std::optional<bool> energy_fluence{};  ///< A weight counts energy, and not particles.
  double max_mev = kMaxEnergyMev;        ///< The end of the particle's physics tables.
};

struct SpectrumFile {
  /// Its weights are positive numbers of particles that sum to 1. Bins may reach below the physics tables.
  Spectrum spectrum;
  std::string reading;  ///< How the file was understood, such as "an EGSnrc spectrum of 4 lines".
};

/// Reads a spectrum of EGSnrc, GATE, TOPAS, MC-GPU, SpekCalc or SpekPy, or a plain table, told apart by their
/// content.
SpectrumFile parse_spectrum(std::string_view text, const std::string& file_name, const SpectrumHints& hints);

}  // namespace voxdose

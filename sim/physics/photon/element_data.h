#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace voxdose {

/// Which limit to take where a function jumps.
enum class Side : std::uint8_t { kBelow, kAbove };

/// A tabulated function, zero before its first point and log-log between points. A repeated x is a jump.
struct PhotonCurve {
  std::vector<double> x, y;

  [[nodiscard]] double at(double where, Side side = Side::kAbove) const;
};

struct ShellDecay {
  double probability = 0;
  double photon_mev = 0;
  std::array<int, 2> vacancies{};  ///< Radiant shells of the same element, counted from 1; 0 is none.
};

/// A K or L shell whose vacancy can give a photon above 1 keV.
struct RadiantShell {
  PhotonCurve photoelectric;
  std::vector<ShellDecay> decays;
};

struct AtomicShell {
  double electrons = 0;
  double binding_mev = 0;
  PhotonCurve profile;  ///< The Compton profile J against p_z in atomic units.
};

/// One element's photon data: cross sections in barn against MeV, and F and S against sin(theta/2)/lambda in
/// 1/angstrom. Energies are rounded to float, so that an edge lies exactly on a node of the tables.
struct PhotonElement {
  int z = 0;
  PhotonCurve coherent, incoherent, photoelectric, pair, triplet;
  PhotonCurve form_factor, scattering_function;
  std::vector<RadiantShell> radiant_shells;  ///< These are also the first of `shells`.
  std::vector<AtomicShell> shells;

  /// The mean energy of the photons that follow a vacancy in a shell.
  [[nodiscard]] double mean_fluorescence_mev(std::size_t shell) const;
};

/// Parses this element's part of the built-in data, and no other.
PhotonElement read_photon_element(int z);

}  // namespace voxdose

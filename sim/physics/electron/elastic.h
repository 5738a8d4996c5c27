#pragma once

// Single scattering: Rutherford's law, screened, times the Mott factor.

#include <array>
#include <vector>

namespace voxdose {

/// One element's scattering at one energy. In s = sin^2(theta / 2), the cross section of an atom is
/// dsigma/ds = strength * Mott(s) / (s + screening)^2.
struct AtomScattering {
  double strength_cm2 = 0;
  double screening = 0;
  std::array<double, 6> mott{};  ///< A polynomial in sin(theta / 2).
  double total_cm2 = 0;
  double transport_cm2 = 0;  ///< Weighted by 1 - cos(theta).

  [[nodiscard]] double mott_factor(double sin_half_angle) const {
    const double y = sin_half_angle;
    const double value =
        mott[0] + y * (mott[1] + y * (mott[2] + y * (mott[3] + y * (mott[4] + y * mott[5]))));
    return value > 0 ? value
                     : 0;  // The true factor nearly vanishes at 180 degrees, and a fit may undershoot.
  }
};

/// The strength goes as Z (Z + xi). The atom's electrons count in full, xi = 1, less the deflections of hard
/// collisions, which transport makes one by one: `hard_transport_cm2` of each electron, from HardCollisions.
AtomScattering atom_scattering(int z, bool positron, double energy_mev, double hard_transport_cm2);

/// A material's single scattering at one energy, as a sum over independent atoms.
class SingleScattering {
 public:
  void add(const AtomScattering& atom, double atoms_per_gram);

  /// dsigma/ds at s = sin^2(theta / 2).
  [[nodiscard]] double density_cm2_g(double s) const;
  [[nodiscard]] double total_cm2_g() const { return total_cm2_g_; }
  [[nodiscard]] double transport_cm2_g() const { return transport_cm2_g_; }
  /// The screening of the one Rutherford law that has the same total and the same tail at small angles.
  [[nodiscard]] double mean_screening() const { return strength_cm2_g_ / total_cm2_g_; }

 private:
  struct Term {
    AtomScattering atom;
    double strength_cm2_g;
  };
  std::vector<Term> terms_;
  double strength_cm2_g_ = 0;
  double total_cm2_g_ = 0;
  double transport_cm2_g_ = 0;
};

}  // namespace voxdose

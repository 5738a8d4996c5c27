#pragma once

// Collisions with atomic electrons, as cross sections and as a stopping power.

#include "sim/physics/electron/density_effect.h"
#include "sim/physics/matter/material.h"

namespace voxdose {

/// Integrals of Moller's or Bhabha's cross section over transfers above a threshold, for one target electron.
struct HardCollisions {
  double cross_section_cm2 = 0;
  double loss_mev_cm2 = 0;
  /// Weighted by the projectile's 1 - cos(theta), where it stays the faster of the two.
  double transport_cm2 = 0;
};
HardCollisions hard_collisions(double energy_mev, double threshold_mev, bool positron);

/// The same below the threshold: the integrals of the transfer's square and of its cube.
struct SoftCollisions {
  double square_mev2_cm2 = 0;
  double cube_mev3_cm2 = 0;
};
SoftCollisions soft_collisions(double energy_mev, double threshold_mev, bool positron);

/// Heitler's cross section for two-photon annihilation in flight, for one target electron.
double annihilation_cross_section_cm2(double energy_mev);

/// The unrestricted collision stopping power of Berger and Seltzer (ICRU Report 37). Less the loss in hard
/// collisions, it is their restricted one.
class CollisionStopping {
 public:
  explicit CollisionStopping(const Material& material);

  [[nodiscard]] double mev_cm2_g(double energy_mev, bool positron) const;

 private:
  [[nodiscard]] double bethe_mev_cm2_g(double energy_mev, bool positron) const;

  double electrons_per_gram_;
  double mean_excitation_mev_;
  DensityEffect density_effect_;
};

/// The range left at the bottom of the tables, taking the stopping power below it to go as 1 / sqrt(T).
inline double end_range_g_cm2(double energy_mev, double stopping_mev_cm2_g) {
  return 2 * energy_mev / (3 * stopping_mev_cm2_g);
}

}  // namespace voxdose

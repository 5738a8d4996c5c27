#pragma once

#include <numbers>

#include "sim/core/constants.h"

namespace voxdose {

/// An electron's or positron's motion, in units of its mass and of c. For building tables.
struct Kinematics {
  explicit Kinematics(double energy_mev)
      : tau(energy_mev / kElectronMassMev),
        momentum2(tau * (tau + 2)),
        beta2(momentum2 / ((tau + 1) * (tau + 1))) {}

  double tau;  ///< The kinetic energy.
  double momentum2;
  double beta2;
};

/// 2 pi r_e^2, the scale of every collision with an electron.
inline constexpr double kCollisionAreaCm2 = 2 * std::numbers::pi * kElectronRadiusCm * kElectronRadiusCm;

}  // namespace voxdose

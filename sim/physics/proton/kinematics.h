#pragma once

#include <numbers>

#include "sim/core/constants.h"

namespace voxdose {

inline constexpr double kProtonMassMev = 938.27208816;
inline constexpr float kProtonMassMevF = static_cast<float>(kProtonMassMev);
inline constexpr double kMassUnitMev = 931.49410242;

/// A proton's motion. For building tables.
struct ProtonMotion {
  explicit ProtonMotion(double energy_mev)
      : gamma(1 + energy_mev / kProtonMassMev),
        momentum2_mev2(energy_mev * (energy_mev + 2 * kProtonMassMev)),
        eta2(momentum2_mev2 / (kProtonMassMev * kProtonMassMev)),
        beta2(eta2 / (gamma * gamma)) {}

  /// The largest energy transfer to a free electron.
  [[nodiscard]] double max_transfer_mev() const {
    constexpr double kRatio = kElectronMassMev / kProtonMassMev;
    return 2 * kElectronMassMev * eta2 / (1 + kRatio * (2 * gamma + kRatio));
  }

  /// Landau's xi for one electron per cm^2: transfers W have the density xi / W^2.
  [[nodiscard]] double xi_mev_cm2() const {
    return 2 * std::numbers::pi * kElectronRadiusCm * kElectronRadiusCm * kElectronMassMev / beta2;
  }

  double gamma;
  double momentum2_mev2;
  double eta2;  ///< (beta gamma)^2
  double beta2;
};

}  // namespace voxdose

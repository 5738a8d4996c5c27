#pragma once

#include <vector>

#include "sim/physics/electron/elastic.h"

namespace voxdose {

/// The Goudsmit-Saunderson distribution of directions after a path at constant energy. It takes about the
/// same short time for any number of collisions and any width.
class GoudsmitSaunderson {
 public:
  GoudsmitSaunderson(const SingleScattering& law, double path_g_cm2);

  /// The probability of at least one collision.
  [[nodiscard]] double scattered() const { return scattered_; }

  /// The tan^2(theta / 2) that is exceeded with probability `tail`, in (0, 1]; 0 from `scattered()` up.
  [[nodiscard]] double tan2_half_angle(double tail) const;

 private:
  /// Adds the next point, at a wider angle, unless rounding has put it out of order.
  void append(double log_tan2, double tail);

  double scattered_ = 0;
  // The log of the odds of a narrower angle against ln tan^2(theta / 2), which is nearly a straight line.
  std::vector<double> log_odds_;
  std::vector<double> log_tan2_;
};

}  // namespace voxdose

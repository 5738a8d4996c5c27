#include "sim/physics/electron/range_curve.h"

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "sim/core/float_grid.h"
#include "sim/physics/electron/element_data.h"
#include "sim/physics/electron/inelastic.h"
#include "sim/physics/electron/radiative.h"

namespace voxdose {
namespace {

using Energies = FloatGrid<-10, 6, 2>;

/// Interpolates as a power law, and goes on as one beyond the ends.
double power_law(const std::vector<double>& log_x, const std::vector<double>& log_y, double x) {
  if (x <= 0) return 0;
  const double at = std::log(x);
  const auto above =
      static_cast<std::size_t>(std::upper_bound(log_x.begin() + 1, log_x.end() - 1, at) - log_x.begin());
  const double fraction = (at - log_x[above - 1]) / (log_x[above] - log_x[above - 1]);
  return std::exp(std::lerp(log_y[above - 1], log_y[above], fraction));
}

/// The mean of an exponential that runs from `a` to `b`.
double logarithmic_mean(double a, double b) {
  return std::abs(a - b) < 1e-9 * a ? a : (a - b) / std::log(a / b);
}

}  // namespace

RangeCurve::RangeCurve(const Material& material) {
  const CollisionStopping collisions(matter_or_water(material));
  const RadiativeModel radiation(matter_or_water(material), false);
  double range = 0;
  double radiated = 0;
  double last_path = 0;  // This and the next are per unit of ln(T).
  double last_radiated = 0;
  for (uint32_t node = 0; node < Energies::kNodes; ++node) {
    const double energy = Energies::node(node);
    const double radiative = radiation.stopping_mev_cm2_g(energy);
    const double stopping = collisions.mev_cm2_g(energy, false) + radiative;
    const double path = energy / stopping;
    if (node == 0) {
      range = end_range_g_cm2(energy, stopping);
      radiated = range * radiative;
    } else {
      const double step = std::log(energy) - log_energy_.back();
      range += step * logarithmic_mean(last_path, path);
      radiated += step * logarithmic_mean(last_radiated, path * radiative);
    }
    last_path = path;
    last_radiated = path * radiative;
    log_energy_.push_back(std::log(energy));
    log_range_.push_back(std::log(range));
    log_yield_.push_back(std::log(radiated / energy));
  }
}

double RangeCurve::range_g_cm2(double energy_mev) const {
  return power_law(log_energy_, log_range_, energy_mev);
}

double RangeCurve::energy_mev(double range_g_cm2) const {
  return power_law(log_range_, log_energy_, range_g_cm2);
}

double RangeCurve::radiative_yield(double energy_mev) const {
  return power_law(log_energy_, log_yield_, energy_mev);
}

}  // namespace voxdose

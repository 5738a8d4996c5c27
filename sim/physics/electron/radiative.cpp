#include "sim/physics/electron/radiative.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>

#include "sim/core/constants.h"
#include "sim/physics/electron/kinematics.h"

namespace voxdose {
namespace {

using Shapes = ElectronShapeGrid;

/// k/T at a node of the spectrum.
constexpr double share_at(std::size_t node) {
  const double root = 1 - static_cast<double>(node) / kSpectrumCells;
  return 1 - root * root;
}

/// The logarithm of the ratio of each cell's ends. The first cell starts at 0, and has none.
const std::array<double, kSpectrumCells>& log_widths() {
  static const auto widths = [] {
    std::array<double, kSpectrumCells> logs{};
    for (std::size_t cell = 1; cell < kSpectrumCells; ++cell)
      logs[cell] = std::log(share_at(cell + 1) / share_at(cell));
    return logs;
  }();
  return widths;
}

struct Line {
  double intercept, slope;
};

inline Line line_in_cell(const SpectrumRow& row, std::size_t cell) {
  const double slope = (row[cell + 1] - row[cell]) / (share_at(cell + 1) - share_at(cell));
  return {row[cell] - slope * share_at(cell), slope};
}

/// The ratio of a positron's radiative stopping power to an electron's, in the fit of the PENELOPE manual.
double positron_factor(int z, double energy_mev) {
  constexpr std::array kFromHighestPower{-1.8080e-6, 7.0568e-5, -1.0595e-3, 7.7446e-3,
                                         -3.1516e-2, 6.1274e-2, -1.2359e-1};
  const double t = std::log(1 + 1e6 * energy_mev / (z * z * kElectronMassMev));
  double exponent = 0;
  for (const double coefficient : kFromHighestPower) exponent = (exponent + coefficient) * t;
  return 1 - std::exp(exponent);
}

}  // namespace

RadiativeModel::RadiativeModel(const Material& material, bool positron) : rows_(Shapes::kNodes) {
  for (const ElementShare& share : material.elements) {
    const SpectrumRows& scaled = scaled_bremsstrahlung(share.z);
    const double weight = atoms_per_gram(share) * share.z * share.z;
    for (uint32_t node = 0; node < Shapes::kNodes; ++node) {
      const double factor = weight * (positron ? positron_factor(share.z, Shapes::node(node)) : 1);
      for (std::size_t j = 0; j <= kSpectrumCells; ++j) rows_[node][j] += factor * scaled[node][j];
    }
  }
}

RadiativeLoss RadiativeModel::loss(double energy_mev, double threshold_mev) const {
  const uint32_t below = Shapes::locate(clamped(static_cast<float>(energy_mev), Shapes::node(0),
                                                Shapes::node(Shapes::kIntervals - 1)))
                             .index;
  const double low_mev = Shapes::node(below);
  const double fraction = std::log(energy_mev / low_mev) / std::log(Shapes::node(below + 1) / low_mev);
  SpectrumRow row = rows_[below];
  for (std::size_t j = 0; j <= kSpectrumCells; ++j) row[j] += fraction * (rows_[below + 1][j] - row[j]);

  const std::array<double, kSpectrumCells>& whole_cells = log_widths();
  RadiativeLoss sums;
  for (std::size_t cell = 0; cell < kSpectrumCells; ++cell) {
    const Line line = line_in_cell(row, cell);
    const auto area = [&](double from, double to) {
      return (to - from) * (line.intercept + line.slope * (from + to) / 2);
    };
    const double low = share_at(cell);
    const double high = share_at(cell + 1);
    const double cut = std::clamp(threshold_mev / energy_mev, low, high);
    sums.soft_mev_cm2_g += area(low, cut);
    if (cut == high) continue;
    sums.hard_mev_cm2_g += area(cut, high);
    const double log_width = cut == low && cell > 0 ? whole_cells[cell] : std::log(high / cut);
    sums.hard_cross_section_cm2_g += line.intercept * log_width + line.slope * (high - cut);
  }
  const double beta2 = Kinematics(energy_mev).beta2;
  return {.soft_mev_cm2_g = sums.soft_mev_cm2_g * energy_mev / beta2,
          .hard_mev_cm2_g = sums.hard_mev_cm2_g * energy_mev / beta2,
          .hard_cross_section_cm2_g = sums.hard_cross_section_cm2_g / beta2};
}

double RadiativeModel::stopping_mev_cm2_g(double energy_mev) const {
  return loss(energy_mev, energy_mev).soft_mev_cm2_g;
}

void RadiativeModel::tabulate(std::span<LinearPiece> spectra) const {
  for (std::size_t node = 0; node < rows_.size(); ++node) {
    const double peak = std::ranges::max(rows_[node]);
    for (std::size_t cell = 0; cell < kSpectrumCells; ++cell) {
      const Line line = line_in_cell(rows_[node], cell);
      spectra[node * kSpectrumCells + cell] = {static_cast<float>(line.intercept / peak),
                                               static_cast<float>(line.slope / peak)};
    }
  }
}

}  // namespace voxdose

#pragma once

// The embedded data of one element. Each part is parsed when first asked for, by any thread.

#include <array>
#include <vector>

#include "sim/physics/electron/tables_view.h"
#include "sim/physics/matter/material.h"

namespace voxdose {

/// One atomic shell, as Sternheimer's theory sees it.
struct BoundShell {
  double electrons = 0;
  double binding_ev = 0;
  bool conducts = false;  ///< In the pure element.
};
const std::vector<BoundShell>& atomic_shells(int z);

/// Values of k dsigma/dk at the nodes in k/T, and one such row for each node of ElectronShapeGrid.
using SpectrumRow = std::array<double, kSpectrumCells + 1>;
using SpectrumRows = std::vector<SpectrumRow>;

/// Seltzer and Berger's (beta/Z)^2 k dsigma/dk of the whole atom, in cm^2.
const SpectrumRows& scaled_bremsstrahlung(int z);

/// What sets an atom's elastic scattering apart from Rutherford's law with Moliere's screening.
struct ElasticCorrection {
  double screening_ratio = 1;
  std::array<double, 6> mott{};  ///< The Mott factor with the nucleus's size, in powers of sin(theta / 2).
};
/// `momentum` is in units of mc.
ElasticCorrection elastic_correction(int z, bool positron, double momentum);

double atoms_per_gram(const ElementShare& share);
double electrons_per_gram(const Material& material);

/// The material itself, or water in place of vacuum, so that every table is finite.
const Material& matter_or_water(const Material& material);
const Material& matter_or_water(Material&&) = delete;  // The result would dangle.

}  // namespace voxdose

#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "sim/core/table_memory.h"
#include "sim/physics/electron/tables_view.h"
#include "sim/physics/matter/material.h"

namespace voxdose {

/// The longest hinge spacing, in transport mean free paths. A longer one is cut to this.
inline constexpr double kMaxHingeSpacing = 1.2;

/// The lengths from which a step policy chooses the hinge spacing at one energy.
struct StepScales {
  double energy_mev = 0;
  double range_g_cm2 = 0;  ///< With continuous losses only, as in ElectronNode.
  double transport_mfp_g_cm2 = 0;
  double elastic_mfp_g_cm2 = 0;
};

/// A material, with the limits under which charged particles are followed through it.
struct ElectronMedium {
  Material material;               ///< Vacuum gets the tables of water.
  double delta_threshold_mev = 0;  ///< Moller and Bhabha collisions are hard above it. At least 1 keV.
  double cutoff_mev = 0;           ///< Slower particles take no hinges, and so have no straggling.
  /// Positive and continuous in energy. Several threads call it at once, and it must not throw.
  std::function<double(const StepScales&)> hinge_spacing_g_cm2;
};

struct ElectronTableSettings {
  double max_energy_mev = 0;
  double photon_threshold_mev = 0;  ///< Bremsstrahlung is hard above it. At least 1 keV.
  bool radiation = true;            ///< False drops all bremsstrahlung, and annihilation in flight.
  bool positrons = true;            ///< False leaves the positron media filled with zeros.
};

/// All that electron and positron transport looks up.
class ElectronTables {
 public:
  ElectronTables(std::span<const ElectronMedium> media, const ElectronTableSettings& settings);

  [[nodiscard]] ElectronTablesView view(TableMemory& memory) const;

 private:
  float photon_threshold_mev_;
  std::vector<ElectronNode> step_nodes_;
  std::vector<HardRates> rates_;
  std::vector<LinearPiece> inverse_range_;
  std::vector<HingeInterval> hinges_;
  std::vector<LinearPiece> hinge_shapes_;
  std::vector<LinearPiece> spectra_;
  std::vector<MediumLimits> limits_;
};

}  // namespace voxdose

#pragma once

#include <functional>
#include <span>

#include "sim/physics/electron/elastic.h"
#include "sim/physics/electron/tables_view.h"

namespace voxdose {

/// The path whose Goudsmit-Saunderson distribution has <cos> = (2 - K) / (2 + K), where K is the hinge
/// spacing in transport mean free paths.
double hinge_path_g_cm2(double spacing_g_cm2, double transport_cm2_g);

/// The ElectronGrid intervals in one of ElectronShapeGrid.
inline constexpr uint32_t kIntervalsPerShape = ElectronGrid::kIntervals / ElectronShapeGrid::kIntervals;

/// What a hinge at one node of ElectronGrid stands for.
struct HingeSpan {
  double spacing_g_cm2 = 0;
  double transport_cm2_g = 0;
};

/// Fills one medium's widths and its part of `hinge_shapes`. `spans` runs from the first node of
/// ElectronGrid to a node that ElectronShapeGrid shares; higher energies get that node's distribution.
void tabulate_hinges(std::span<const HingeSpan> spans,
                     const std::function<SingleScattering(uint32_t)>& law_at_node,
                     std::span<HingeInterval> hinges, std::span<LinearPiece> shapes);

}  // namespace voxdose

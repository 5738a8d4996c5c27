#include <string>
#include <string_view>
#include <vector>

#include "io/report/page.h"

namespace voxdose {
namespace {

// The page's note on rounding (page/tables.js) states these two.
constexpr double kRoundingSigmas = 0.05;
constexpr double kUncertaintyRounding = 0.025;

}  // namespace

std::vector<ReportMap> maps_of(const Doses& result, std::string_view dose_unit) {
  const DoseGrid& grid = result.dose;
  const VoxelValue mass = [&](std::size_t voxel) { return result.density_g_cm3[voxel]; };
  const VoxelValue energy = [&](std::size_t voxel) { return result.density_g_cm3[voxel] * grid.dose[voxel]; };
  const VoxelValue relative_error = [&](std::size_t voxel) {
    return grid.dose[voxel] > 0 ? grid.at(voxel).uncertainty / grid.dose[voxel] : 0;
  };

  std::vector<ReportMap> maps;
  maps.push_back({.key = "dose",
                  .title = result.record.electron_transport ? "Dose" : "Kerma",
                  .unit = std::string(dose_unit),
                  .caption = "",
                  .value = [&](std::size_t voxel) { return grid.dose[voxel]; },
                  .weight = mass,
                  .tolerance = [=](std::size_t voxel) { return kRoundingSigmas * relative_error(voxel); }});
  if (!grid.uncertainty.empty()) {
    // Weighted by energy, a block's value is the error that its dose would have if all its voxels erred
    // together. No correlation can give more.
    maps.push_back({.key = "uncertainty",
                    .title = "Relative uncertainty",
                    .unit = "%",
                    .caption = result.record.exposure.scale_uncertainty > 0
                                   ? "One standard error of each voxel, with that of the scale to Gy."
                                   : "One standard error of each voxel, history by history.",
                    .digits = 2,
                    .is_logarithmic = true,
                    .value = [=](std::size_t voxel) { return 100 * relative_error(voxel); },
                    .weight = energy,
                    .tolerance = [](std::size_t /*voxel*/) { return kUncertaintyRounding; }});
  }
  if (!result.let_kev_um.empty()) {
    maps.push_back({.key = "let",
                    .title = "LET",
                    .unit = "keV/µm",
                    .caption = "Dose-averaged over primary and secondary protons, in water of unit density.",
                    .value = [&](std::size_t voxel) { return result.let_kev_um[voxel]; },
                    .weight = energy});
  }
  return maps;
}

}  // namespace voxdose

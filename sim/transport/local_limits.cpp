#include "sim/transport/local_limits.h"

#include <algorithm>
#include <cmath>

#include "sim/geometry/box.h"
#include "sim/physics/electron/range_curve.h"

namespace voxdose {
namespace {

/// Electrons end a quarter of their range downstream, on average. At this share of a voxel, the first voxel
/// behind a surface is then at most 0.5% off, and the others far less.
constexpr double kMaxMeanRangeInVoxels = 0.02;
/// A local deposit includes what the electron would have radiated.
constexpr double kMaxRadiativeYield = 0.002;

/// Photoelectrons count with the photon's whole energy, and Compton electrons with the most that they can
/// get.
LocalLimit limit_at(const RangeCurve& curve, const PhotonChannels& channels, double kerma, float photon_mev,
                    double side_cm, double scale) {
  const double photoelectric = channels.up_to_photoelectric.at(photon_mev) - channels.compton.at(photon_mev);
  const double photo_share = std::clamp(photoelectric * photon_mev / kerma, 0.0, 1.0);
  const double compton_mev = std::max(kMinEnergyMev, photon_mev / (1 + kElectronMassMev / (2 * photon_mev)));
  const double reach = curve.range_g_cm2(photon_mev);
  const double mean_range = std::lerp(curve.range_g_cm2(compton_mev), reach, photo_share);
  const double yield =
      std::lerp(curve.radiative_yield(compton_mev), curve.radiative_yield(photon_mev), photo_share);
  const double min_density = std::max(mean_range / (kMaxMeanRangeInVoxels * scale), reach) / side_cm;
  const bool allowed = yield < kMaxRadiativeYield * scale && photon_mev < 2 * kElectronMassMev;
  return {allowed ? static_cast<float>(min_density) : kFar, static_cast<float>(reach)};
}

}  // namespace

LocalLimits make_local_limits(const Problem& problem, const PhantomSurvey& survey,
                              const PhotonTables& photons) {
  const Phantom& phantom = problem.phantom;
  TableMemory host;
  const PhotonTablesView tables = photons.view(host);
  const double side_cm = std::ranges::min(phantom.grid.voxel_cm);
  LocalLimits result;
  for (uint32_t material = 0; material < phantom.materials.size(); ++material) {
    const RangeCurve curve(phantom.materials[material]);
    for (uint32_t interval = 0; interval < tables.interval_count; ++interval) {
      const float photon_mev = photons.nodes_mev()[interval + 1];
      const double kerma = tables.kerma(material, interval).mev_cm2_g.at(photon_mev);
      // Vacuum has nothing to deposit, so it counts as local.
      const LocalLimit limit = kerma > 0 ? limit_at(curve, tables.channels(material, interval), kerma,
                                                    photon_mev, side_cm, problem.physics.cutoff_scale)
                                         : LocalLimit{0, 0};
      if (kerma > 0 && limit.min_density_g_cm3 <= survey.max_densities_g_cm3[material]) {
        result.below_mev = std::max(result.below_mev, photon_mev);
      }
      result.limits.push_back(limit);
    }
  }
  return result;
}

}  // namespace voxdose

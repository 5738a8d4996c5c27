#include "sim/transport/sampling.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "sim/core/point.h"
#include "sim/source/linac_tables.h"

namespace voxdose {
namespace {

/// Copies that start closer than this put much of their dose into the same voxels.
constexpr double kApartCm = 0.8;

/// The number of places across a beam at which copies would be apart.
double places_across(const Source& source, const Grid& grid) {
  if (const Linac* linac = source.linac()) {
    const double apart_cm = std::max(kApartCm, std::ranges::max(grid.voxel_cm));
    return std::max(1.0, mean_opening_cm2(*linac) / (apart_cm * apart_cm));
  }
  const Beam& beam = source.beam();
  double places = 1;
  for (std::size_t side = 0; side < 2; ++side) {
    const Point& axis = side == 0 ? source.placement.first_axis : source.placement.second_axis;
    double voxel_cm = 0;
    double grid_cm = 0;
    for (std::size_t i = 0; i < 3; ++i) {
      voxel_cm += std::abs(axis[i]) * grid.voxel_cm[i];
      grid_cm += std::abs(axis[i]) * grid.voxel_cm[i] * grid.shape[i];
    }
    places *= std::max(1.0, std::min(beam.field_cm[side], grid_cm) / std::max(voxel_cm, kApartCm));
  }
  const std::vector<double>& map = beam.fluence_map.values;
  if (map.empty()) return places;
  const double sum = std::reduce(map.begin(), map.end());
  const double open_share =
      sum * sum / std::inner_product(map.begin(), map.end(), map.begin(), 0.0) / map.size();
  return std::max(1.0, places * open_share);
}

/// The mean weight of a source's particles.
double typical_weight(const Source& source, const Problem& problem) {
  double total = 0;
  double drawn = 0;
  for (const Source& each : problem.sources) {
    total += each.weight;
    if (!each.phase_space()) drawn += each.weight;
  }
  const auto* recorded = std::get_if<PhaseSpaceSource>(&source.kind);
  if (recorded == nullptr) return drawn / total;
  const PhaseSpaceSummary& file = recorded->file->summary();
  double per_primary = 0;
  for (const Radiation& radiation : file.radiations) per_primary += radiation.yield;
  return source.weight / total / recorded->recycle * per_primary * file.primaries / file.particles;
}

/// The share of the emitted energy that comes from sources of photons whose electrons leave their voxel.
double share_of_hard_photons(const Problem& problem, double local_below_mev) {
  double hard_mev = 0;
  double all_mev = 0;
  for (const Source& source : problem.sources) {
    const double emitted_mev = source.weight * emitted_energy_mev(source.radiations);
    all_mev += emitted_mev;
    if (!is_mostly_charged(source.radiations) && bulk_energy_mev(source.radiations) > 2 * local_below_mev)
      hard_mev += emitted_mev;
  }
  return hard_mev / all_mev;
}

}  // namespace

SamplingPlan plan_sampling(const Problem& problem, double local_below_mev, double optical_thickness) {
  const auto any_source = [&](auto holds) { return std::ranges::any_of(problem.sources, holds); };
  if (!any_source([](const Source& source) { return source.emits(ParticleType::kPhoton); })) return {};
  const bool has_seeds = any_source(
      [](const Source& source) { return source.is<SealedSource>() && source.sealed()->are_together; });
  // Few copies would collide at all in so thin a phantom.
  constexpr double kLeastThickness = 0.05;
  if (has_seeds || optical_thickness < kLeastThickness || !problem.physics.electron_transport ||
      share_of_hard_photons(problem, local_below_mev) < 0.1)
    return {Sampling::kPoints};

  // A history must stay in one beamlet, so there its copies share a ray.
  const bool has_beamlets = any_source(&Source::has_beamlets);
  double softest_mev = kMaxEnergyMev;
  double least_weight = std::numeric_limits<double>::infinity();
  double fewest_places = std::numeric_limits<double>::infinity();
  for (const Source& source : problem.sources) {
    const bool spreads = (source.is<Beam>() || source.is<Linac>()) && !has_beamlets;
    fewest_places = std::min(fewest_places, spreads ? places_across(source, problem.phantom.grid) : 1);
    softest_mev = std::min(softest_mev, bulk_energy_mev(source.radiations));
    least_weight = std::min(least_weight, typical_weight(source, problem));
  }

  // The copies are spread no farther than it takes to keep them apart: first across the field, and if that
  // has too few places, in depth. A region takes in many places, so it asks for more room.
  constexpr double kFreePathCm = 15;
  const double crowding = kCopies * (problem.regions.empty() ? 1 : 4) / fewest_places;
  const double in_depth = std::min(1.0, crowding * kApartCm / kFreePathCm);
  // Harder roulette would leave more noise far outside a field than an analog run of the same time does.
  const double roulette_mev = std::min(0.8, 0.3 * softest_mev);
  return {Sampling::kLockStep,
          {.flight_step = static_cast<uint32_t>(in_depth * 0x1p32 / kCopies),
           .weighted_mev = static_cast<float>(roulette_mev * least_weight / kCopies),
           .least_mev = 0.06f},
          has_beamlets ? 0 : static_cast<float>(std::min(1.0, std::sqrt(crowding)))};
}

}  // namespace voxdose

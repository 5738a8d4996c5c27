#include "sim/setup/problem_plan.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "sim/core/parallel.h"
#include "sim/setup/regions/cavities.h"
#include "sim/setup/sources/activity.h"
#include "sim/setup/sources/field_checks.h"

namespace voxdose {
namespace {

bool has_metal_among_shapes(const PhantomPlan& plan, const MatterImage* image) {
  if (plan.shapes.empty()) return false;
  const auto is_metal = [](double density_g_cm3) { return density_g_cm3 >= kLeastWallStepGCm3; };
  if (std::ranges::any_of(plan.shapes, is_metal, &FilledShape::density_g_cm3)) return true;
  if (image == nullptr) return is_metal(plan.materials.front().density_g_cm3);
  const std::vector<float>& densities = image->density_g_cm3;
  return is_metal(highest_of(densities.size(), [&](std::size_t voxel) { return densities[voxel]; }));
}

bool cuts_image(const PhantomPlan& plan) {
  if (!plan.image) return false;
  const BoxShape image = bounds_of(plan.image->lattice);
  const BoxShape grid = bounds_of(plan.grid);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const double cut_cm =
        std::max(grid.min_cm[axis] - image.min_cm[axis], image.max_cm[axis] - grid.max_cm[axis]);
    if (cut_cm > plan.grid.voxel_cm[axis] / 2) return true;
  }
  return false;
}

bool has_volume(std::span<const Source> sources) {
  return std::ranges::any_of(sources, &Source::is<VolumeSource>);
}

/// Whether each of the phantom's voxels lies in no more than one of the scoring grid's.
bool lines_up(const Grid& scoring, const Grid& phantom) {
  return std::ranges::all_of(std::array{0, 1, 2}, [&](int i) {
    const auto is_whole = [&](double cm) {
      return std::abs(std::remainder(cm / phantom.voxel_cm[i], 1.0)) < 1e-4;
    };
    return is_whole(scoring.voxel_cm[i]) && is_whole(scoring.corner_cm[i] - phantom.corner_cm[i]);
  });
}

std::vector<Region> regions_of(const ProblemPlan& plan, const Problem& problem, std::span<Source> sources,
                               Notes& notes) {
  if (!plan.regions.empty() && has_volume(sources) &&
      !lines_up(problem.scored().grid, problem.phantom.grid)) {
    throw InputError("/score/grid",
                     "its voxels cut through the phantom's, which would move the dose of a volume source "
                     "out of its region. Give it voxels and faces that line up with the phantom's, or make "
                     "it the phantom's \"grid\".");
  }
  PhantomPlan scored = plan.phantom;
  scored.grid = problem.scored().grid;
  // A source that is given by region has no volume until the regions have their voxels.
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (!plan.sources[i].regions.empty()) sources[i].kind = VolumeSource{};
  }
  std::vector<Region> regions =
      build_regions(plan.regions, scored, problem.scored(), problem.scoring.has_value(), sources, notes);
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (!plan.sources[i].regions.empty())
      fill_regions(plan.sources[i], sources[i], regions, scored.grid, problem.phantom, notes);
  }
  return regions;
}

void place_beams(const ProblemPlan& plan, const Phantom& phantom, std::span<Source> sources, Notes& notes) {
  for (Source& source : sources) {
    if (!plan.phantom.allow.beams_inside.is_given) start_before_cut_voxels(source, phantom);
  }
  place_collimators(plan.sources, sources, phantom, plan.phantom.outside);
  if (plan.magnetic_field) check_reach_of_field(*plan.magnetic_field, sources, phantom, notes);
}

}  // namespace

Problem ProblemPlan::outline() const {
  Problem problem{
      {phantom.grid, {}, {}, {}}, sources_of(sources), physics, {}, phantom.outside, score_let, influence};
  problem.dose_to = dose_to;
  problem.magnetic_field = magnetic_field;
  if (scoring_grid) problem.scoring = {*scoring_grid, {}, {}, {}};
  for (const RegionEntry& region : regions) problem.regions.push_back({region.name, {}});
  return problem;
}

Phantom on_scoring_grid(const Phantom& phantom, Grid grid) {
  const Grid& own = phantom.grid;
  const Lattice lattice = lattice_of(own);
  // `resample` would take such voxels for the same, so transport must too.
  if (shares_voxels(lattice, grid)) {
    grid.voxel_cm = own.voxel_cm;
    for (std::size_t i = 0; i < 3; ++i)
      grid.corner_cm[i] -= std::remainder(grid.corner_cm[i] - own.corner_cm[i], own.voxel_cm[i]);
  }
  Phantom scored = resample({lattice, phantom.material, phantom.density_g_cm3}, grid);
  scored.materials = phantom.materials;
  mark_vacuum(scored, "/score/grid");
  validate_voxels(scored, "/score/grid");
  return scored;
}

void settle_sources(ProblemPlan& plan, Notes& notes) {
  plan.phantom.is_cropped = plan.phantom.is_cropped || cuts_image(plan.phantom);
  if (are_shared(plan.sources)) return;
  validate_without_voxels(plan.outline());
  share_histories(plan.sources, plan.influence.has_value());
  check_aim(plan.sources, plan.phantom.grid, notes);
}

Problem build_problem(ProblemPlan plan, Notes& notes, ProblemBasis* kept) {
  settle_sources(plan, notes);
  Problem problem = plan.outline();
  problem.has_fitted_sources = true;
  validate_without_voxels(problem);
  for (std::size_t i = 0; i < plan.phantom.shapes.size(); ++i)
    check_shape(plan.phantom.shapes[i], plan.phantom.grid,
                fmt::format("{}/shapes/{}", plan.phantom.where, i));
  {
    ProblemBasis basis;
    if (plan.phantom.image) {
      basis.image = plan.phantom.image->read(notes);
      basis.image->lattice = plan.phantom.image->lattice;
      basis.seeds = imaged_seeds(plan.phantom, plan.sources);
      replace_seed_images(basis.seeds, plan.phantom, *basis.image, notes);
    }
    const MatterImage* image = basis.image ? &*basis.image : nullptr;
    basis.has_metal = has_metal_among_shapes(plan.phantom, image);
    if (basis.has_metal) basis.beam_axis = common_axis(problem.sources);
    // Regions on a scoring grid have none of the phantom's voxels for a shape to fill.
    const std::vector<Shape> regions = plan.scoring_grid ? std::vector<Shape>() : shapes_of(plan.regions);
    problem.phantom = build_phantom(plan.phantom, image, regions, basis.beam_axis, notes);
    validate_voxels(problem.phantom);
    check_cut_matter(plan.phantom, image, problem.phantom, plan.sources, notes);
    if (kept != nullptr) *kept = std::move(basis);
  }
  check_volumes(plan.sources, problem.phantom, notes);
  if (plan.scoring_grid) problem.scoring = on_scoring_grid(problem.phantom, *plan.scoring_grid);
  problem.regions = regions_of(plan, problem, problem.sources, notes);
  note_gas_cavities(problem, notes);
  place_beams(plan, problem.phantom, problem.sources, notes);
  return problem;
}

std::optional<std::vector<Source>> fit_sources(const ProblemPlan& plan, const Problem& built,
                                               const ProblemBasis& basis, Notes& notes) {
  std::vector<Source> sources = sources_of(plan.sources);
  if (imaged_seeds(plan.phantom, plan.sources) != basis.seeds) return std::nullopt;
  if (basis.has_metal && common_axis(sources) != basis.beam_axis) return std::nullopt;
  check_cut_matter(plan.phantom, basis.image ? &*basis.image : nullptr, built.phantom, plan.sources, notes);
  check_volumes(plan.sources, built.phantom, notes);
  // Volume sources and the regions that they fill are fitted to each other.
  if (has_volume(sources) || has_volume(built.sources)) {
    const auto are_alike = [](const Region& one, const Region& other) {
      return one.mask.runs() == other.mask.runs() && !one.solid == !other.solid;
    };
    if (!std::ranges::equal(regions_of(plan, built, sources, notes), built.regions, are_alike))
      return std::nullopt;
  }
  place_beams(plan, built.phantom, sources, notes);
  return sources;
}

}  // namespace voxdose

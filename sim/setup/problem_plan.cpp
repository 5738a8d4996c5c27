#include "sim/setup/problem_plan.h"

#include <algorithm>

namespace voxdose {
namespace {

bool has_metal_among_shapes(const PhantomPlan& plan, const MatterImage* image) {
  if (plan.shapes.empty()) return false;
  const double base =
      image != nullptr ? std::ranges::max(image->density_g_cm3) : plan.materials.front().density_g_cm3;
  const double shape = std::ranges::max(plan.shapes, {}, &FilledShape::density_g_cm3).density_g_cm3;
  return std::max(base, shape) >= kLeastWallStepGCm3;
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

void place_beams(const ProblemPlan& plan, const Phantom& phantom, std::span<Source> sources) {
  for (Source& source : sources) {
    if (!plan.phantom.allow.beams_inside.is_given) start_before_cut_voxels(source, phantom);
  }
  place_collimators(plan.sources, sources, phantom, plan.phantom.outside);
}

}  // namespace

Problem ProblemPlan::outline() const {
  Problem problem{
      {phantom.grid, {}, {}, {}}, sources_of(sources), physics, {}, phantom.outside, score_let, influence};
  for (const RegionEntry& region : regions) problem.regions.push_back({region.name, {}});
  return problem;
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
    check_shape(plan.phantom.shapes[i].shape, plan.phantom.grid,
                fmt::format("{}/shapes/{}", plan.phantom.where, i));
  {
    ProblemBasis basis;
    if (plan.phantom.image) {
      basis.image = plan.phantom.image->read(notes);
      basis.image->lattice = plan.phantom.image->lattice;
    }
    const MatterImage* image = basis.image ? &*basis.image : nullptr;
    basis.has_metal = has_metal_among_shapes(plan.phantom, image);
    if (basis.has_metal) basis.beam_axis = common_axis(problem.sources);
    problem.phantom = build_phantom(plan.phantom, image, shapes_of(plan.regions), basis.beam_axis, notes);
    validate_voxels(problem.phantom);
    check_cut_matter(plan.phantom, image, problem.phantom, plan.sources, notes);
    if (kept != nullptr) *kept = std::move(basis);
  }
  check_volumes(plan.sources, problem.phantom, notes);
  problem.regions = build_regions(plan.regions, plan.phantom, problem.phantom, problem.sources, notes);
  place_beams(plan, problem.phantom, problem.sources);
  return problem;
}

std::optional<std::vector<Source>> fit_sources(const ProblemPlan& plan, const Problem& built,
                                               const ProblemBasis& basis, Notes& notes) {
  std::vector<Source> sources = sources_of(plan.sources);
  if (basis.has_metal && common_axis(sources) != basis.beam_axis) return std::nullopt;
  check_cut_matter(plan.phantom, basis.image ? &*basis.image : nullptr, built.phantom, plan.sources, notes);
  check_volumes(plan.sources, built.phantom, notes);
  // Volume sources and the regions that they fill are fitted to each other.
  if (has_volume(sources) || has_volume(built.sources)) {
    const auto runs_of = [](const Region& region) -> const auto& { return region.mask.runs(); };
    if (!std::ranges::equal(build_regions(plan.regions, plan.phantom, built.phantom, sources, notes),
                            built.regions, {}, runs_of, runs_of))
      return std::nullopt;
  }
  place_beams(plan, built.phantom, sources);
  return sources;
}

}  // namespace voxdose

#include "sim/setup/problem_plan.h"

#include <optional>

#include "sim/setup/phantom/walls.h"

namespace voxdose {

Problem ProblemPlan::outline() const {
  Problem problem{
      {phantom.grid, {}, {}, {}}, sources_of(sources), physics, {}, phantom.outside, score_let, influence};
  for (const RegionEntry& region : regions) problem.regions.push_back({region.name, {}});
  return problem;
}

Problem build_problem(const ProblemPlan& plan, Notes& notes) {
  Problem problem = plan.outline();
  validate_without_voxels(problem);
  {
    std::optional<MatterImage> image;
    if (plan.phantom.image) {
      image = plan.phantom.image->read(notes);
      image->lattice = plan.phantom.image->lattice;
    }
    const auto beam_axis = plan.phantom.shapes.empty() ? std::nullopt : common_axis(problem.sources);
    problem.phantom =
        build_phantom(plan.phantom, image ? &*image : nullptr, shapes_of(plan.regions), beam_axis, notes);
    validate_voxels(problem.phantom);
    check_cut_matter(plan.phantom, image ? &*image : nullptr, problem.phantom, plan.sources, notes);
  }
  check_volumes(plan.sources, problem.phantom, notes);
  problem.regions = build_regions(plan.regions, plan.phantom, problem.phantom, problem.sources, notes);
  for (Source& source : problem.sources) {
    if (!plan.phantom.allow.beams_inside.is_given) start_before_cut_voxels(source, problem.phantom);
  }
  place_collimators(plan.sources, problem.sources, problem.phantom, problem.outside);
  return problem;
}

}  // namespace voxdose

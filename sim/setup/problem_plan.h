#pragma once

#include <optional>
#include <vector>

#include "sim/setup/phantom/phantom_plan.h"
#include "sim/setup/regions/regions.h"

namespace voxdose {

/// A problem as a user describes it, before any voxel is allocated.
struct ProblemPlan {
  PhantomPlan phantom;
  std::vector<SourceEntry> sources;
  std::vector<RegionEntry> regions{};
  PhysicsSettings physics{};
  bool score_let = false;
  std::optional<InfluenceSettings> influence{};

  /// The problem without its voxels and its regions' masks, for the checks that must come before them.
  [[nodiscard]] Problem outline() const;
};

/// Makes the voxels of the phantom and the regions, and fits the sources to them. It adds to `notes` what the
/// user may not have meant, and throws InputError where the dose would be wrong.
Problem build_problem(const ProblemPlan& plan, Notes& notes);

}  // namespace voxdose

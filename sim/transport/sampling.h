#pragma once

#include "sim/problem/problem.h"
#include "sim/transport/model_view.h"

namespace voxdose {

/// The variance reduction that suits a problem. It depends on nothing else, and so is the same on any
/// processor.
struct SamplingPlan {
  Sampling sampling = Sampling::kAnalog;
  CopyRules copies{};
  /// The share of a source's width over which the copies start. Neighbours meet the same matter, and so stay
  /// in step.
  float spread = 0;
};

/// The electrons of photons below `local_below_mev` stay in their voxel. See LocalLimits. The phantom is
/// `optical_thickness` mean free paths across.
SamplingPlan plan_sampling(const Problem& problem, double local_below_mev, double optical_thickness);

}  // namespace voxdose

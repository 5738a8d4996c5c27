#include "sim/gpu/lane_kernel.cuh"

namespace voxdose {

HistoryKernel general_kerma_kernel(bool reduce_variance, bool uncertainty) {
  using Analog = Mode<false, false, true>;
  using Reduced = Mode<false, true, true>;
  using Exact = GpuExactTally<512>;
  if (uncertainty)
    return reduce_variance ? lane_kernel<Reduced, Exact, 5>() : lane_kernel<Analog, Exact, 5>();
  return reduce_variance ? lane_kernel<Reduced, GpuDoseTally, 5>() : lane_kernel<Analog, GpuDoseTally, 5>();
}

}  // namespace voxdose

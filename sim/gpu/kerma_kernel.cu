#include "sim/gpu/eager_tally.cuh"
#include "sim/gpu/lane_kernel.cuh"

namespace voxdose {

HistoryKernel kerma_kernel(bool reduce_variance, bool uncertainty, bool regions) {
  using Analog = Mode<false, false>;
  using Reduced = Mode<false, true>;
  using Exact = GpuExactTally<512>;
  if (reduce_variance)
    return uncertainty ? lane_kernel<Reduced, Exact, 6>() : lane_kernel<Reduced, GpuDoseTally, 6>();
  if (!uncertainty) return lane_kernel<Analog, GpuDoseTally, 8>();
  return regions ? lane_kernel<Analog, Exact, 6>() : lane_kernel<Analog, GpuEagerTally<4, 8>, 7>();
}

}  // namespace voxdose

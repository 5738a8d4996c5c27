#include "sim/gpu/phase_kernel.cuh"

namespace voxdose {

HistoryKernel coupled_kernel(bool reduce_variance, bool uncertainty) {
  using Analog = Mode<true, false>;
  using Reduced = Mode<true, true>;
  using Exact = GpuExactTally<512>;
  // Shared memory limits the histories in flight, and registers the blocks. These were the fastest on Hopper.
  if (uncertainty)
    return reduce_variance ? phase_kernel<Reduced, Exact, 96, 5>() : phase_kernel<Analog, Exact, 96, 5>();
  return reduce_variance ? phase_kernel<Reduced, GpuDoseTally, 96, 5>()
                         : phase_kernel<Analog, GpuDoseTally, 96, 5>();
}

}  // namespace voxdose

#include "sim/gpu/phase_kernel.cuh"

namespace voxdose {

HistoryKernel general_coupled_kernel(bool reduce_variance, bool uncertainty) {
  using Analog = Mode<true, false, true>;
  using Reduced = Mode<true, true, true>;
  using Exact = GpuExactTally<512>;
  if (uncertainty)
    return reduce_variance ? phase_kernel<Reduced, Exact, 96, 4>() : phase_kernel<Analog, Exact, 96, 5>();
  return reduce_variance ? phase_kernel<Reduced, GpuDoseTally, 96, 4>()
                         : phase_kernel<Analog, GpuDoseTally, 96, 5>();
}

}  // namespace voxdose

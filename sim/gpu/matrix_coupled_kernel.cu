#include "sim/gpu/matrix_tally.cuh"
#include "sim/gpu/phase_kernel.cuh"

namespace voxdose {

HistoryKernel matrix_coupled_kernel(bool reduce_variance, bool general_sources) {
  using Tally = GpuMatrixTally<256>;
  if (general_sources) {
    return reduce_variance ? phase_kernel<Mode<true, true, true>, Tally, 96, 4>()
                           : phase_kernel<Mode<true, false, true>, Tally, 96, 4>();
  }
  return reduce_variance ? phase_kernel<Mode<true, true>, Tally, 96, 5>()
                         : phase_kernel<Mode<true, false>, Tally, 84, 6>();
}

}  // namespace voxdose

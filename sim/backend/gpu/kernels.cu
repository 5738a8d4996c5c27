// Compiled once for each value of VOXDOSE_PART: see sim/CMakeLists.txt.

#include "sim/backend/gpu/kernels.h"

#include <utility>

#include "sim/backend/gpu/eager_tally.cuh"
#include "sim/backend/gpu/lane_kernel.cuh"
#include "sim/backend/gpu/level_tally.cuh"
#include "sim/backend/gpu/matrix_tally.cuh"
#include "sim/backend/gpu/phase_kernel.cuh"
#include "sim/backend/gpu/tally.cuh"

namespace voxdose {
namespace {

constexpr bool kAnalog = false;
constexpr bool kReduced = true;
constexpr bool kPlain = false;
constexpr bool kGeneral = true;
constexpr bool kKnockOns = true;

template <class... Rows>
struct Table {
  static constexpr std::size_t kRows = sizeof...(Rows);
};

/// Every transport kernel: its mode, its tally and its launch shape. Shared memory limits the histories in
/// flight for each warp, and registers the blocks for each multiprocessor. These were the fastest on Hopper.
// clang-format off
using Kernels = Table<
    //      mode                             tally                 histories, blocks
    ByPhase<CoupledMode<kReduced, kPlain>,   GpuDoseTally,          96, 5>,
    ByPhase<CoupledMode<kReduced, kPlain>,   GpuExactTally<512>,   104, 5>,
    ByPhase<CoupledMode<kReduced, kPlain>,   GpuMatrixTally<256>,   96, 5>,
    ByPhase<CoupledMode<kAnalog,  kPlain>,   GpuDoseTally,          84, 6>,
    ByPhase<CoupledMode<kAnalog,  kPlain>,   GpuExactTally<512>,   104, 5>,
    ByPhase<CoupledMode<kAnalog,  kPlain>,   GpuMatrixTally<256>,   84, 6>,
    ByPhase<CoupledMode<kReduced, kGeneral>, GpuDoseTally,          96, 4>,
    ByPhase<CoupledMode<kReduced, kGeneral>, GpuExactTally<512>,    96, 4>,
    ByPhase<CoupledMode<kReduced, kGeneral>, GpuMatrixTally<256>,   96, 4>,
    ByPhase<CoupledMode<kAnalog,  kGeneral>, GpuDoseTally,          96, 5>,
    ByPhase<CoupledMode<kAnalog,  kGeneral>, GpuExactTally<512>,    96, 5>,
    ByPhase<CoupledMode<kAnalog,  kGeneral>, GpuMatrixTally<256>,   96, 4>,
    //      mode                             tally                 blocks
    ByLane<KermaMode<kReduced, kPlain>,      GpuDoseTally,         6>,
    ByLane<KermaMode<kReduced, kPlain>,      GpuExactTally<512>,   6>,
    ByLane<KermaMode<kReduced, kPlain>,      GpuMatrixTally<512>,  5>,
    ByLane<KermaMode<kAnalog,  kPlain>,      GpuDoseTally,         8>,
    ByLane<KermaMode<kAnalog,  kPlain>,      GpuEagerTally<4, 8>,  7>,
    ByLane<KermaMode<kAnalog,  kPlain>,      GpuExactTally<512>,   6>,
    ByLane<KermaMode<kAnalog,  kPlain>,      GpuMatrixTally<512>,  5>,
    ByLane<KermaMode<kReduced, kGeneral>,    GpuDoseTally,         5>,
    ByLane<KermaMode<kReduced, kGeneral>,    GpuExactTally<512>,   5>,
    ByLane<KermaMode<kReduced, kGeneral>,    GpuMatrixTally<512>,  5>,
    ByLane<KermaMode<kAnalog,  kGeneral>,    GpuDoseTally,         5>,
    ByLane<KermaMode<kAnalog,  kGeneral>,    GpuExactTally<512>,   5>,
    ByLane<KermaMode<kAnalog,  kGeneral>,    GpuMatrixTally<512>,  5>,
    ByLane<ProtonMode<!kKnockOns>,           GpuDoseTally,         8>,
    ByLane<ProtonMode<!kKnockOns>,           GpuLevelTally,        6>,
    ByLane<ProtonMode<!kKnockOns>,           GpuExactTally<1024>,  4>,
    ByLane<ProtonMode<!kKnockOns>,           GpuMatrixTally<1024>, 4>,
    ByLane<ProtonMode<kKnockOns>,            GpuDoseTally,         6>,
    ByLane<ProtonMode<kKnockOns>,            GpuLevelTally,        5>,
    ByLane<ProtonMode<kKnockOns>,            GpuExactTally<1024>,  4>,
    ByLane<ProtonMode<kKnockOns>,            GpuMatrixTally<1024>, 4>>;
// clang-format on

template <bool kIsWanted, class Row>
void add_row(std::vector<TransportKernel>& rows) {
  if constexpr (kIsWanted) rows.push_back(Row::kernel());
}

/// The parts take the rows in turn, and so have equal work.
template <int kPart, class... Rows, std::size_t... kNumbers>
std::vector<TransportKernel> rows_of_part(Table<Rows...>* /*table*/,
                                          std::index_sequence<kNumbers...> /*numbers*/) {
  std::vector<TransportKernel> rows;
  (add_row < kNumbers % kKernelParts == kPart, Rows > (rows), ...);
  return rows;
}

}  // namespace

template <int kPart>
std::vector<TransportKernel> kernels_of_part() {
  return rows_of_part<kPart>(static_cast<Kernels*>(nullptr), std::make_index_sequence<Kernels::kRows>());
}

template std::vector<TransportKernel> kernels_of_part<VOXDOSE_PART>();

}  // namespace voxdose

// Compiled once for each value of VOXDOSE_PART: see sim/CMakeLists.txt.

#include "sim/backend/gpu/kernels.h"

#include <utility>

#include "sim/backend/gpu/copies_tally.cuh"
#include "sim/backend/gpu/eager_tally.cuh"
#include "sim/backend/gpu/lane_kernel.cuh"
#include "sim/backend/gpu/level_tally.cuh"
#include "sim/backend/gpu/matrix_tally.cuh"
#include "sim/backend/gpu/phase_kernel.cuh"
#include "sim/backend/gpu/step_kernel.cuh"
#include "sim/backend/gpu/tally.cuh"

namespace voxdose {
namespace {

constexpr Sampling kAnalog = Sampling::kAnalog;
constexpr Sampling kPoints = Sampling::kPoints;
constexpr Sampling kLockStep = Sampling::kLockStep;
constexpr bool kPlain = false;
constexpr bool kGeneral = true;
constexpr bool kKnockOns = true;

template <uint32_t kSlots>
using Matrix = GpuMatrixTally<GpuExactTally<kSlots>>;
using CopiesMatrix = GpuMatrixTally<GpuCopiesTally>;
using Levels = GpuLevelTally<false>;
using RegionLevels = GpuLevelTally<true>;
using ProtonMatrix = GpuProtonMatrixTally<1024>;

template <class... Rows>
struct Table {
  static constexpr std::size_t kRows = sizeof...(Rows);
};

/// Every transport kernel: its mode, its tally and its launch shape. Shared memory limits the histories in
/// flight for each warp, and registers the blocks for each multiprocessor. These were the fastest on Hopper.
// clang-format off
using Kernels = Table<
    // The last numbers are the warps (InStep), the histories and blocks (ByPhase) or the blocks (ByLane).
    InStep<Lean<CoupledMode<kLockStep, kPlain>>,           GpuDoseTally,            28>,
    InStep<Lean<CoupledMode<kLockStep, kPlain>>,           GpuCopiesTally,          28>,
    InStep<Lean<CoupledMode<kLockStep, kGeneral>>,         GpuDoseTally,            24>,
    InStep<Lean<CoupledMode<kLockStep, kGeneral>>,         GpuCopiesTally,          24>,
    ByPhase<Lean<CoupledMode<kPoints, kPlain>>,            GpuDoseTally,         96, 5>,
    ByPhase<Lean<CoupledMode<kPoints, kPlain>>,            GpuExactTally<512>,  104, 5>,
    ByPhase<Lean<CoupledMode<kAnalog, kPlain>>,            GpuDoseTally,         84, 6>,
    ByPhase<Lean<CoupledMode<kAnalog, kPlain>>,            GpuExactTally<512>,  104, 5>,
    ByPhase<Lean<CoupledMode<kPoints, kGeneral>>,          GpuDoseTally,         96, 4>,
    ByPhase<Lean<CoupledMode<kPoints, kGeneral>>,          GpuExactTally<512>,   96, 4>,
    ByPhase<Lean<CoupledMode<kAnalog, kGeneral>>,          GpuDoseTally,         96, 5>,
    ByPhase<Lean<CoupledMode<kAnalog, kGeneral>>,          GpuExactTally<512>,   96, 5>,
    ByLane<Lean<KermaMode<kPoints, kPlain>>,               GpuDoseTally,             6>,
    ByLane<Lean<KermaMode<kPoints, kPlain>>,               GpuExactTally<512>,       6>,
    ByLane<Lean<KermaMode<kAnalog, kPlain>>,               GpuDoseTally,             8>,
    ByLane<Lean<KermaMode<kAnalog, kPlain>>,               GpuEagerTally<4, 8>,      7>,
    ByLane<Lean<KermaMode<kAnalog, kPlain>>,               GpuExactTally<512>,       6>,
    ByLane<Lean<KermaMode<kPoints, kGeneral>>,             GpuDoseTally,             5>,
    ByLane<Lean<KermaMode<kPoints, kGeneral>>,             GpuExactTally<512>,       5>,
    ByLane<Lean<KermaMode<kAnalog, kGeneral>>,             GpuDoseTally,             5>,
    ByLane<Lean<KermaMode<kAnalog, kGeneral>>,             GpuExactTally<512>,       5>,
    ByLane<Lean<ProtonMode<!kKnockOns>>,                   GpuDoseTally,             8>,
    ByLane<Lean<ProtonMode<!kKnockOns>>,                   Levels,                   6>,
    ByLane<Lean<ProtonMode<!kKnockOns>>,                   RegionLevels,             5>,
    ByLane<Lean<ProtonMode<kKnockOns>>,                    GpuDoseTally,             6>,
    ByLane<Lean<ProtonMode<kKnockOns>>,                    Levels,                   5>,
    ByLane<Lean<ProtonMode<kKnockOns>>,                    RegionLevels,             5>,
    // These also serve `dose_to`.
    InStep<Converting<CoupledMode<kLockStep, kPlain>>,     GpuCopiesTally,          28>,
    ByPhase<Converting<CoupledMode<kAnalog, kPlain>>,      GpuExactTally<512>,  104, 5>,
    ByLane<Converting<KermaMode<kPoints, kPlain>>,         GpuExactTally<512>,       6>,
    ByLane<Converting<ProtonMode<!kKnockOns>>,             Levels,                   6>,
    ByLane<Converting<ProtonMode<kKnockOns>>,              Levels,                   5>,
    // These also serve scoring grids, linacs, beamlines and halos.
    InStep<CoupledMode<kLockStep, kPlain>,                 GpuCopiesTally,          28>,
    InStep<Unsealed<CoupledMode<kLockStep, kGeneral>>,     GpuCopiesTally,          24>,
    InStep<CoupledMode<kLockStep, kPlain>,                 CopiesMatrix,            24>,
    InStep<Unsealed<CoupledMode<kLockStep, kGeneral>>,     CopiesMatrix,            24>,
    ByPhase<CoupledMode<kPoints, kPlain>,                  GpuExactTally<512>,  104, 5>,
    ByPhase<CoupledMode<kPoints, kPlain>,                  Matrix<256>,          96, 5>,
    ByPhase<CoupledMode<kAnalog, kPlain>,                  GpuExactTally<512>,  104, 5>,
    ByPhase<CoupledMode<kAnalog, kPlain>,                  Matrix<256>,          84, 6>,
    ByPhase<Unsealed<CoupledMode<kPoints, kGeneral>>,      GpuExactTally<512>,   96, 4>,
    ByPhase<Unsealed<CoupledMode<kPoints, kGeneral>>,      Matrix<256>,          96, 4>,
    ByPhase<Unsealed<CoupledMode<kAnalog, kGeneral>>,      GpuExactTally<512>,   96, 5>,
    ByPhase<Unsealed<CoupledMode<kAnalog, kGeneral>>,      Matrix<256>,          96, 4>,
    ByLane<KermaMode<kPoints, kPlain>,                     GpuExactTally<512>,       6>,
    ByLane<KermaMode<kPoints, kPlain>,                     Matrix<512>,              5>,
    ByLane<KermaMode<kAnalog, kPlain>,                     GpuExactTally<512>,       6>,
    ByLane<KermaMode<kAnalog, kPlain>,                     Matrix<512>,              5>,
    ByLane<Unsealed<KermaMode<kPoints, kGeneral>>,         GpuExactTally<512>,       5>,
    ByLane<Unsealed<KermaMode<kPoints, kGeneral>>,         Matrix<512>,              5>,
    ByLane<Unsealed<KermaMode<kAnalog, kGeneral>>,         GpuExactTally<512>,       5>,
    ByLane<Unsealed<KermaMode<kAnalog, kGeneral>>,         Matrix<512>,              5>,
    ByLane<ProtonMode<!kKnockOns>,                         Levels,                   6>,
    ByLane<ProtonMode<!kKnockOns>,                         RegionLevels,             5>,
    ByLane<ProtonMode<!kKnockOns>,                         ProtonMatrix,             4>,
    ByLane<ProtonMode<kKnockOns>,                          Levels,                   5>,
    ByLane<ProtonMode<kKnockOns>,                          RegionLevels,             5>,
    ByLane<ProtonMode<kKnockOns>,                          ProtonMatrix,             4>,
    // These also serve sealed sources.
    InStep<CoupledMode<kLockStep, kGeneral>,               GpuCopiesTally,          24>,
    InStep<CoupledMode<kLockStep, kGeneral>,               CopiesMatrix,            24>,
    ByPhase<CoupledMode<kPoints, kGeneral>,                GpuExactTally<512>,   96, 4>,
    ByPhase<CoupledMode<kPoints, kGeneral>,                Matrix<256>,          96, 4>,
    ByPhase<CoupledMode<kAnalog, kGeneral>,                GpuExactTally<512>,   96, 5>,
    ByPhase<CoupledMode<kAnalog, kGeneral>,                Matrix<256>,          96, 4>,
    ByLane<KermaMode<kPoints, kGeneral>,                   GpuExactTally<512>,       5>,
    ByLane<KermaMode<kPoints, kGeneral>,                   Matrix<512>,              5>,
    ByLane<KermaMode<kAnalog, kGeneral>,                   GpuExactTally<512>,       5>,
    ByLane<KermaMode<kAnalog, kGeneral>,                   Matrix<512>,              5>,
    // These are for a magnetic field. See Model::mode.
    InStep<InField<Lean<CoupledMode<kLockStep, kPlain>>>,  GpuCopiesTally,          28>,
    InStep<InField<CoupledMode<kLockStep, kPlain>>,        GpuCopiesTally,          24>,
    InStep<InField<CoupledMode<kLockStep, kGeneral>>,      GpuCopiesTally,          24>,
    InStep<InField<CoupledMode<kLockStep, kGeneral>>,      CopiesMatrix,            24>,
    ByPhase<InField<CoupledMode<kPoints, kGeneral>>,       GpuExactTally<512>,   96, 4>,
    ByPhase<InField<CoupledMode<kPoints, kGeneral>>,       Matrix<256>,          96, 4>,
    ByPhase<InField<CoupledMode<kAnalog, kGeneral>>,       GpuExactTally<512>,   96, 4>,
    ByPhase<InField<CoupledMode<kAnalog, kGeneral>>,       Matrix<256>,          96, 4>,
    ByLane<InField<ProtonMode<!kKnockOns>>,                RegionLevels,             4>,
    ByLane<InField<ProtonMode<!kKnockOns>>,                ProtonMatrix,             4>,
    ByLane<InField<ProtonMode<kKnockOns>>,                 RegionLevels,             4>,
    ByLane<InField<ProtonMode<kKnockOns>>,                 ProtonMatrix,             4>>;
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

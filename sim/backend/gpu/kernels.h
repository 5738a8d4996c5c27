#pragma once

#include <vector>

#include "hashing/level_table.h"
#include "sim/backend/gpu/launch.h"
#include "sim/transport/history.h"
#include "sim/transport/model_view.h"
#include "sim/transport/pool_sizes.h"

namespace voxdose {

/// The slots of each thread's LevelTable. A longer track goes on in its log.
inline constexpr uint32_t kProtonLevels = 512;
static_assert(kProtonLevels % 2 == 0);

/// In lock step: the most warps of a block, and the most histories that it has in flight.
inline constexpr uint32_t kMostWarpsInStep = 28;
inline constexpr uint32_t kMostSlotsInBlock = kMostWarpsInStep * kMaxSlots;

/// How `transport_by_phase` chooses its next step. It affects only the speed.
struct Schedule {
  uint32_t ended_weight, photon_weight, charged_weight,
      rare_weight;  ///< A phase with more weight runs with a shorter queue.
  /// A step is repeated, with no return to the queues, while this many lanes want it.
  uint32_t photon_repeat;
  uint32_t charged_repeat;
};

/// The second argument of every transport kernel.
struct TransportWork {
  ModelView model;
  uint64_t seed;
  StackMemory stacks;
  Schedule schedule;
  LevelTable::SlotPair* levels;  ///< [thread][kProtonLevels / 2], for a GpuLevelTally.
};

/// The parts of a Mode that only some kernels have, as bits.
enum Feature : uint8_t { kConversion = 1, kExtras = 2, kCapsules = 4 };

template <class Mode>
inline constexpr unsigned kFeaturesOf =
    (Mode::kMayConvert ? kConversion : 0) | (Mode::kHasExtras ? kExtras : 0) |
    (Mode::kHasCapsules ? kCapsules : 0);

struct TransportKernel : HistoryKernel {
  ModeFlags mode;
  unsigned features;
};

/// The table in kernels.cu is compiled in this many parts, which lets a build use several cores.
inline constexpr int kKernelParts = 6;

/// The rows of one part.
template <int kPart>
std::vector<TransportKernel> kernels_of_part();

}  // namespace voxdose

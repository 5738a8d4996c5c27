#pragma once

#include <cstdint>

namespace voxdose {

/// The particles that a GPU's pools can hold for each warp in lock step, and the counts at which it stops
/// adding to them.
inline constexpr uint32_t kPhotonCapacity = 384;
inline constexpr uint32_t kChargedCapacity = 1920;
inline constexpr uint32_t kCrowdedPhotons = 192;
inline constexpr uint32_t kCrowdedCharged = 1280;
inline constexpr uint32_t kEnoughCharged = 896;  ///< No history starts while so many wait.

/// The most histories in flight for each warp. Each has a *slot*, which is its number among them.
inline constexpr uint32_t kMaxSlots = 32;

}  // namespace voxdose

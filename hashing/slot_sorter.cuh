#pragma once

#include <cstdint>

#include "hashing/device_array.cuh"

namespace voxdose {

/// Sorts slots' numbers by their keys, with CUB's radix sort. It keeps its memory from one use to the next.
class SlotSorter {
 public:
  /// Returns a buffer for the caller to fill with `count` keys.
  std::uint64_t* keys_for(std::size_t count);
  /// Returns the numbers in order: in `slots`, or in memory of its own.
  const std::uint32_t* sort(std::uint32_t* slots, std::uint32_t count);
  [[nodiscard]] const std::uint64_t* sorted_keys() const { return keys_.data(); }

  [[nodiscard]] std::size_t bytes() const {
    return keys_.bytes() + other_keys_.bytes() + other_slots_.bytes() + workspace_.bytes();
  }

 private:
  DeviceArray<std::uint64_t> keys_, other_keys_;
  DeviceArray<std::uint32_t> other_slots_;
  DeviceArray<char> workspace_;
};

}  // namespace voxdose

#pragma once

#include <array>

#include "sim/backend/cpu/lanes_work.h"
#include "sim/backend/cpu/vector_lanes.h"

namespace voxdose::inline HWY_NAMESPACE {

/// Collects the deposits of vectors and of single particles, for a HistoryDesk.
class DepositList {
 public:
  using Take = void (HistoryDesk::*)(const DepositColumns&);

  uint32_t slot = 0;  ///< That of the single deposits.

  DepositList(HistoryDesk& desk, Take take) : desk_(&desk), take_(take) {}

  void add(uint32_t bin, uint32_t quanta) {
    slots_[length_] = slot;
    bins_[length_] = bin;
    quanta_[length_] = quanta;
    lengthen(1);
  }

  /// Leaves out the lanes that have no quanta.
  void add(Words slots, const ScoreOf<Floats>& scores, LaneMask mask) {
    const LaneMask counts = mask && scores.quanta != 0;
    slots.packed(counts).store(&slots_[length_]);
    scores.bin.packed(counts).store(&bins_[length_]);
    scores.quanta.packed(counts).store(&quanta_[length_]);
    lengthen(counts.count());
  }

  void add(Words slots, const ScoreOf<Floats>& scores, Words weighted, LaneMask mask) {
    weighted.packed(mask && scores.quanta != 0).store(&weighted_[length_]);
    add(slots, scores, mask);
  }

  void flush() {
    if (length_ != 0)
      (desk_->*take_)({length_, slots_.data(), bins_.data(), quanta_.data(), weighted_.data()});
    length_ = 0;
  }

 private:
  static constexpr std::size_t kCapacity = 256;

  void lengthen(std::size_t count) {
    length_ += count;
    if (length_ >= kCapacity) [[unlikely]]
      flush();
  }

  HistoryDesk* desk_;
  Take take_;
  std::size_t length_ = 0;
  std::array<uint32_t, kCapacity + kWidth> slots_, bins_, quanta_, weighted_;
};

}  // namespace voxdose::inline HWY_NAMESPACE

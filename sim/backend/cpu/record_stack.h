#pragma once

#include <array>
#include <cstring>
#include <memory>

#include "sim/backend/cpu/vector_lanes.h"

namespace voxdose::inline HWY_NAMESPACE {

/// A stack of records that grows as needed. They are stored field by field, so that they can be pushed and
/// popped one at a time or a vector at a time.
template <template <class> class Record>
class RecordStack {
 public:
  RecordStack() { grow(); }

  [[nodiscard]] uint32_t size() const { return size_; }

  [[nodiscard]] Record<float> operator[](uint32_t index) const {
    OneRecord one{};
    for_each_field(index, [&](std::size_t field, const uint32_t* word) { one[field] = *word; });
    return std::bit_cast<Record<float>>(one);
  }

  void push(const Record<float>& record) {
    const auto one = std::bit_cast<OneRecord>(record);
    for_each_field(size_, [&](std::size_t field, uint32_t* word) { *word = one[field]; });
    lengthen(1);
  }

  void push(const Record<Floats>& records, LaneMask mask) {
    if (!any_lane(mask)) return;
    const Words from = lane_numbers().packed(mask);
    const FieldsOf<Record> fields = fields_of(records);
    for_each_field(size_,
                   [&](std::size_t field, uint32_t* words) { fields[field].spread(from).store(words); });
    lengthen(mask.count());
  }

  Record<float> pop() { return (*this)[--size_]; }

  /// Pops a record for each of the lanes `filled`: all, unless too few are left. A step computes in all
  /// lanes, so the others get a copy of the first, which keeps their table indices valid.
  Record<Floats> pop(LaneMask& filled) {
    const uint32_t count = size_ < kWidth ? size_ : kWidth;
    filled = lane_numbers() < count;
    size_ -= count;
    const Words from = choose(filled, lane_numbers(), 0);
    const uint32_t* const first = words_.get() + size_;
    const std::size_t stride = stride_;
    return record_of<Record>(
        [&](std::size_t field) { return Words::load(first + field * stride).spread(from); });
  }

 private:
  using OneRecord = std::array<uint32_t, kFields<Record>>;

  template <class Visit>
  void for_each_field(uint32_t index, Visit visit) const {
    uint32_t* const first = words_.get() + index;
    const std::size_t stride = stride_;
    _Pragma("GCC unroll 32") for (std::size_t field = 0; field < kFields<Record>; ++field)
        visit(field, first + field * stride);
  }

  /// There is always room for one more vector.
  void lengthen(uint32_t count) {
    size_ += count;
    if (size_ + kWidth > stride_) [[unlikely]]
      grow();
  }

  VOXDOSE_FLAT void grow() {
    // An odd number of cache lines keeps the fields in different sets of the cache.
    const uint32_t stride = 2 * stride_ + (stride_ == 0 ? 80 : 16);
    auto larger = std::make_unique<uint32_t[]>(std::size_t{stride} * kFields<Record>);  // NOLINT(*-c-arrays)
    for (std::size_t field = 0; field < kFields<Record> && size_ != 0; ++field)
      std::memcpy(&larger[field * stride], &words_[field * stride_], size_ * sizeof(uint32_t));
    words_ = std::move(larger);
    stride_ = stride;
  }

  std::unique_ptr<uint32_t[]> words_;  // NOLINT(*-c-arrays)
  uint32_t stride_ = 0;
  uint32_t size_ = 0;
};

}  // namespace voxdose::inline HWY_NAMESPACE

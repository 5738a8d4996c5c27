#pragma once

// The lanes of a CPU's vector register, with the arithmetic that sim/core/lanes.h asks for. Highway supplies
// the instructions of the target that the including file is compiled for.

#include <array>
#include <bit>
#include <cstddef>

#include <hwy/highway.h>

#include "sim/core/lanes.h"

namespace voxdose {
inline namespace HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::CappedTag<T, 16>;
inline constexpr uint32_t kWidth = hn::MaxLanes(Tag<float>{});

/// A bool for each lane.
struct LaneMask {
  using Raw = hn::Mask<Tag<int32_t>>;
  Raw raw;

  LaneMask(bool all) : raw(hn::FirstN(Tag<int32_t>{}, all ? kWidth : 0)) {}  // NOLINT(*-explicit-*)
  explicit LaneMask(Raw lanes) : raw(lanes) {}

  friend LaneMask operator&&(LaneMask a, LaneMask b) { return LaneMask(hn::And(a.raw, b.raw)); }
  friend LaneMask operator||(LaneMask a, LaneMask b) { return LaneMask(hn::Or(a.raw, b.raw)); }
  friend LaneMask operator!(LaneMask a) { return LaneMask(hn::Not(a.raw)); }
  friend bool any_lane(LaneMask a) { return !hn::AllFalse(Tag<int32_t>{}, a.raw); }
  friend bool every_lane(LaneMask a) { return hn::AllTrue(Tag<int32_t>{}, a.raw); }

  [[nodiscard]] uint32_t count() const { return hn::CountTrue(Tag<int32_t>{}, raw); }

  /// Bit i is lane i.
  [[nodiscard]] uint32_t bits() const {
    std::array<uint8_t, 8> bytes{};
    hn::StoreMaskBits(Tag<int32_t>{}, raw, bytes.data());
    return bytes[0] | uint32_t{bytes[1]} << 8;
  }
};

/// A 32-bit number or enumerator for each lane. One value converts to the same in all lanes.
template <class T>
struct Lanes {
  using Number = std::conditional_t<std::is_enum_v<T>, uint32_t, T>;
  using Raw = hn::Vec<Tag<Number>>;
  Raw raw;

  Lanes() = default;
  Lanes(T all) : raw(hn::Set(Tag<Number>{}, static_cast<Number>(all))) {}  // NOLINT(*-explicit-*)
  explicit Lanes(Raw lanes) : raw(lanes) {}

  template <class From>
  static Lanes with_bits_of(Lanes<From> other) {
    return Lanes(hn::BitCast(Tag<Number>{}, other.raw));
  }
  static Lanes load(const Number* from) { return Lanes(hn::LoadU(Tag<Number>{}, from)); }
  void store(Number* to) const { hn::StoreU(raw, Tag<Number>{}, to); }

  [[nodiscard]] T first() const { return static_cast<T>(hn::GetLane(raw)); }

  /// Gives each lane the value of the lane that `from` names.
  [[nodiscard]] Lanes spread(Lanes<uint32_t> from) const {
    return Lanes(hn::TableLookupLanes(raw, hn::IndicesFromVec(Tag<Number>{}, from.raw)));
  }

  /// Moves the lanes of the mask to the front.
  [[nodiscard]] Lanes packed(LaneMask mask) const { return Lanes(hn::Compress(raw, own(mask))); }

  friend Lanes operator+(Lanes a, Lanes b) { return Lanes(hn::Add(a.raw, b.raw)); }
  friend Lanes operator-(Lanes a, Lanes b) { return Lanes(hn::Sub(a.raw, b.raw)); }
  friend Lanes operator*(Lanes a, Lanes b) { return Lanes(hn::Mul(a.raw, b.raw)); }
  friend Lanes operator/(Lanes a, Lanes b) { return Lanes(hn::Div(a.raw, b.raw)); }
  friend Lanes operator&(Lanes a, Lanes b) { return Lanes(hn::And(a.raw, b.raw)); }
  friend Lanes operator|(Lanes a, Lanes b) { return Lanes(hn::Or(a.raw, b.raw)); }
  friend Lanes operator^(Lanes a, Lanes b) { return Lanes(hn::Xor(a.raw, b.raw)); }
  friend Lanes operator<<(Lanes a, int bits) { return Lanes(hn::ShiftLeftSame(a.raw, bits)); }
  friend Lanes operator>>(Lanes a, int bits) { return Lanes(hn::ShiftRightSame(a.raw, bits)); }
  friend Lanes operator-(Lanes a) { return Lanes(hn::Neg(a.raw)); }
  friend Lanes operator~(Lanes a) { return Lanes(hn::Not(a.raw)); }

  friend LaneMask operator==(Lanes a, Lanes b) { return shared(hn::Eq(a.raw, b.raw)); }
  friend LaneMask operator!=(Lanes a, Lanes b) { return shared(hn::Ne(a.raw, b.raw)); }
  friend LaneMask operator<(Lanes a, Lanes b) { return shared(hn::Lt(a.raw, b.raw)); }
  friend LaneMask operator>(Lanes a, Lanes b) { return b < a; }
  friend LaneMask operator>=(Lanes a, Lanes b) { return shared(hn::Ge(a.raw, b.raw)); }
  friend LaneMask operator<=(Lanes a, Lanes b) { return b >= a; }

  friend Lanes choose(LaneMask mask, Lanes a, Lanes b) {
    return Lanes(hn::IfThenElse(own(mask), a.raw, b.raw));
  }
  friend Lanes lesser(Lanes a, Lanes b) { return Lanes(hn::Min(a.raw, b.raw)); }
  friend Lanes greater(Lanes a, Lanes b) { return Lanes(hn::Max(a.raw, b.raw)); }
  friend Lanes sqrtf(Lanes a) { return Lanes(hn::Sqrt(a.raw)); }
  friend Lanes fabsf(Lanes a) { return Lanes(hn::Abs(a.raw)); }
  friend Lanes floorf(Lanes a) { return Lanes(hn::Floor(a.raw)); }
  friend Lanes copysignf(Lanes size, Lanes sign) { return Lanes(hn::CopySign(size.raw, sign.raw)); }

 private:
  static LaneMask shared(hn::Mask<Tag<Number>> mask) {
    return LaneMask(hn::RebindMask(Tag<int32_t>{}, mask));
  }
  static hn::Mask<Tag<Number>> own(LaneMask mask) { return hn::RebindMask(Tag<Number>{}, mask.raw); }
};

using Floats = Lanes<float>;
using Words = Lanes<uint32_t>;

inline Words lane_numbers() { return Words(hn::Iota(Tag<uint32_t>{}, 0)); }
/// For each lane, how many of the mask's lanes come before it.
inline Words rank_among(LaneMask mask) {
  std::array<uint32_t, kWidth> below{};
  for (uint32_t lane = 0; lane < kWidth; ++lane) below[lane] = (1U << lane) - 1;
  return Words(hn::PopulationCount((Words::load(below.data()) & mask.bits()).raw));
}

inline Words bits_of(Floats value) { return Words::with_bits_of(value); }
inline Floats float_from_bits(Words bits) { return Floats::with_bits_of(bits); }

inline WideProduct<Words> wide_product(Words a, uint32_t b) {
#if HWY_TARGET == HWY_SCALAR
  const WideProduct<uint32_t> product = voxdose::wide_product(a.first(), b);
  return {product.low, product.high};
#else
  const auto of_even_lanes = [b](Words::Raw factors) {
    return hn::BitCast(Tag<uint32_t>{}, hn::MulEven(factors, Words(b).raw));
  };
  const Words::Raw even = of_even_lanes(a.raw);
  const Words::Raw odd = of_even_lanes(hn::DupOdd(a.raw));
  return {Words(hn::OddEven(hn::DupEven(odd), even)), Words(hn::OddEven(odd, hn::DupOdd(even)))};
#endif
}

/// A float must fit a signed integer.
template <class To, class From>
Lanes<To> as(Lanes<From> value) {
  if constexpr (std::is_same_v<To, float>) {
    return Floats(hn::ConvertTo(Tag<float>{}, value.raw));
  } else if constexpr (std::is_same_v<From, float>) {
    return Lanes<To>::with_bits_of(Lanes<int32_t>(hn::ConvertTo(Tag<int32_t>{}, value.raw)));
  } else {
    return Lanes<To>::with_bits_of(value);
  }
}

// A record is a struct of 32-bit fields that is a template of its float type, such as Vec3Of. These functions
// treat all of its fields alike.

template <template <class> class Record>
inline constexpr std::size_t kFields = sizeof(Record<Floats>) / sizeof(Floats);

template <template <class> class Record>
using FieldsOf = std::array<Words, kFields<Record>>;

template <template <class> class Record>
FieldsOf<Record> fields_of(const Record<Floats>& record) {
  return std::bit_cast<FieldsOf<Record>>(record);
}

/// Returns the record whose fields are `field(0)`, `field(1)` and so on.
template <template <class> class Record, class Field>
Record<Floats> record_of(Field field) {
  return [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
    return std::bit_cast<Record<Floats>>(FieldsOf<Record>{field(kIndex)...});
  }(std::make_index_sequence<kFields<Record>>());
}

template <template <class> class Record>
Record<Floats> choose(LaneMask mask, const Record<Floats>& a, const Record<Floats>& b) {
  const FieldsOf<Record> first = fields_of(a);
  const FieldsOf<Record> second = fields_of(b);
  return record_of<Record>([&](std::size_t field) { return choose(mask, first[field], second[field]); });
}

/// One record in all lanes.
template <template <class> class Record>
Record<Floats> in_all_lanes(const Record<float>& one) {
  const auto words = std::bit_cast<std::array<uint32_t, sizeof one / 4>>(one);
  return record_of<Record>([&](std::size_t field) { return Words(words[field]); });
}

/// Records in memory, field by field, so that they can be read and written one at a time or a vector at a
/// time.
template <template <class> class Record, std::size_t kCount = kWidth>
class RecordArray {
 public:
  [[nodiscard]] Record<float> get(std::size_t index) const {
    OneRecord one{};
    UNROLL
    for (std::size_t field = 0; field < words_.size(); ++field) one[field] = words_[field][index];
    return std::bit_cast<Record<float>>(one);
  }

  void set(std::size_t index, const Record<float>& record) {
    const auto one = std::bit_cast<OneRecord>(record);
    UNROLL
    for (std::size_t field = 0; field < words_.size(); ++field) words_[field][index] = one[field];
  }

  /// Gives each lane the record at `first` plus its own `from`, which is below kWidth.
  [[nodiscard]] Record<Floats> load(std::size_t first, Words from) const {
    return record_of<Record>(
        [&](std::size_t field) { return Words::load(&words_[field][first]).spread(from); });
  }
  [[nodiscard]] Record<Floats> load() const {
    return record_of<Record>([&](std::size_t field) { return Words::load(words_[field].data()); });
  }

  /// Stores the lanes of the mask from `first` on, and may write over a vector's worth.
  void store(std::size_t first, const Record<Floats>& records, LaneMask mask) {
    const Words from = lane_numbers().packed(mask);
    const FieldsOf<Record> fields = fields_of(records);
    UNROLL
    for (std::size_t field = 0; field < fields.size(); ++field)
      fields[field].spread(from).store(&words_[field][first]);
  }
  void store(const Record<Floats>& records) {
    const FieldsOf<Record> fields = fields_of(records);
    UNROLL
    for (std::size_t field = 0; field < fields.size(); ++field) fields[field].store(words_[field].data());
  }

 private:
  using OneRecord = std::array<uint32_t, sizeof(Record<float>) / 4>;

  alignas(Words) std::array<std::array<uint32_t, kCount>, kFields<Record>> words_;
};

// Reading tables. Copies in like matter ask for the same entry, which one load then gives them all.

inline bool is_uniform(Words index) { return every_lane(index == index.spread(0U)); }

/// `index` counts 32-bit words, and is below 2^31.
inline Words gather(const void* table, Words index) {
  return Words(hn::GatherIndex(Tag<uint32_t>{}, static_cast<const uint32_t*>(table), as<int32_t>(index).raw));
}

template <class T>
  requires(std::is_arithmetic_v<T> && sizeof(T) == 4)
Lanes<T> read_only(const T* table, Words index) {
  if (is_uniform(index)) return table[index.first()];
  return Lanes<T>::with_bits_of(gather(table, index));
}

/// The table has an even number of entries.
inline Words read_only(const uint16_t* table, Words index) {
  if (is_uniform(index)) return table[index.first()];
  const Words pair = gather(table, index >> 1);
  return choose((index & 1) == 0, pair & 0xFFFF, pair >> 16);
}

template <template <class> class Record>
Record<Floats> read_only(const Record<float>* table, Words index) {
  if (is_uniform(index)) return in_all_lanes(table[index.first()]);
  const Words first = index * (sizeof(Record<float>) / 4);
  return record_of<Record>(
      [&](std::size_t field) { return gather(reinterpret_cast<const uint32_t*>(table) + field, first); });
}

}  // namespace HWY_NAMESPACE

template <class Value, class T>
struct SameLanes<Lanes<Value>, T> {
  using Type = Lanes<T>;
};

}  // namespace voxdose

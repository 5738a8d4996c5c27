#pragma once

// The lanes of a CPU's vector register, with the arithmetic that sim/core/lanes.h asks for. Highway supplies
// the instructions of the target that the including file is compiled for.

#include <array>
#include <bit>
#include <cstddef>

#include <hwy/highway.h>
// This one must come second.
#include <hwy/contrib/math/math-inl.h>

#include "sim/core/lanes.h"

// Flattening compiles all that a function calls into it, and so leaves no inline function with these
// instructions for other files to link to. The sanitizers would take a quarter of an hour over that, and
// their build has only one form.
#ifdef __SANITIZE_ADDRESS__
#define VOXDOSE_FLAT
#else
#define VOXDOSE_FLAT [[gnu::flatten, gnu::noinline]]
#endif

namespace voxdose {
inline namespace HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using voxdose::choose;  // The overload here would hide those for one particle.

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
  friend LaneMask choose(LaneMask mask, LaneMask a, LaneMask b) { return (mask && a) || (!mask && b); }
  friend bool any_lane(LaneMask a) { return !hn::AllFalse(Tag<int32_t>{}, a.raw); }
  friend bool every_lane(LaneMask a) { return hn::AllTrue(Tag<int32_t>{}, a.raw); }

  [[nodiscard]] uint32_t count() const { return hn::CountTrue(Tag<int32_t>{}, raw); }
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
  friend Lanes& operator+=(Lanes& a, Lanes b) { return a = a + b; }
  friend Lanes& operator-=(Lanes& a, Lanes b) { return a = a - b; }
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
  friend Lanes expf(Lanes a) { return Lanes(hn::Exp(Tag<Number>{}, a.raw)); }
  friend Lanes logf(Lanes a) { return Lanes(hn::Log(Tag<Number>{}, a.raw)); }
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

inline Words bits_of(Floats value) { return Words::with_bits_of(value); }
inline Floats float_from_bits(Words bits) { return Floats::with_bits_of(bits); }

#if HWY_TARGET != HWY_SCALAR
using WideTag = hn::Repartition<uint64_t, Tag<uint32_t>>;

/// Splits a 64-bit result for each lane, of which one vector has those of the even lanes and one the others'.
inline WideProduct<Words> halves_of(hn::Vec<WideTag> of_even_lanes, hn::Vec<WideTag> of_odd_lanes) {
  const Words::Raw even = hn::BitCast(Tag<uint32_t>{}, of_even_lanes);
  const Words::Raw odd = hn::BitCast(Tag<uint32_t>{}, of_odd_lanes);
  return {Words(hn::OddEven(hn::DupEven(odd), even)), Words(hn::OddEven(odd, hn::DupOdd(even)))};
}
#endif

inline WideProduct<Words> wide_product(Words a, uint32_t b) {
#if HWY_TARGET == HWY_SCALAR
  const WideProduct<uint32_t> product = voxdose::wide_product(a.first(), b);
  return {product.low, product.high};
#else
  return halves_of(hn::MulEven(a.raw, Words(b).raw), hn::MulEven(hn::DupOdd(a.raw), Words(b).raw));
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

/// A record for each lane.
template <template <class> class Record>
Record<Floats> in_lanes(const std::array<Record<float>, kWidth>& records) {
  const auto rows = std::bit_cast<std::array<std::array<uint32_t, kFields<Record>>, kWidth>>(records);
  return record_of<Record>([&](std::size_t field) {
    std::array<uint32_t, kWidth> column{};
    for (uint32_t lane = 0; lane < kWidth; ++lane) column[lane] = rows[lane][field];
    return Words::load(column.data());
  });
}

template <template <class> class Record, class Map>
auto lane_by_lane(const Record<Floats>& records, Map map) {
  const auto columns = std::bit_cast<std::array<std::array<uint32_t, kWidth>, kFields<Record>>>(records);
  std::array<decltype(map(Record<float>{})), kWidth> results{};
  NO_UNROLL
  for (uint32_t lane = 0; lane < kWidth; ++lane) {
    std::array<uint32_t, kFields<Record>> row{};
    for (std::size_t field = 0; field < row.size(); ++field) row[field] = columns[field][lane];
    results[lane] = map(std::bit_cast<Record<float>>(row));
  }
  return in_lanes(results);
}

// Reading tables. Copies in like matter ask for the same entry, which one load then gives them all.

inline bool is_uniform(Words index) { return every_lane(index == index.spread(0U)); }

/// `index` counts 32-bit words, and is below 2^31.
inline Words gather(const void* table, Words index) {
  return Words(hn::GatherIndex(Tag<uint32_t>{}, static_cast<const uint32_t*>(table), as<int32_t>(index).raw));
}

/// Reads two neighbouring words for each lane, in half as many loads. `index` counts pairs.
inline WideProduct<Words> gather_pair(const void* table, Words index) {
#if HWY_TARGET == HWY_SCALAR
  return {gather(table, index + index), gather(table, index + index + 1)};
#else
  const auto of_lanes = [table](hn::Vec<WideTag> at) {
    return hn::GatherIndex(WideTag{}, static_cast<const uint64_t*>(table),
                           hn::BitCast(hn::RebindToSigned<WideTag>{}, at));
  };
  const hn::Vec<WideTag> both = hn::BitCast(WideTag{}, index.raw);
  return halves_of(of_lanes(hn::And(both, hn::Set(WideTag{}, UINT32_MAX))),
                   of_lanes(hn::ShiftRight<32>(both)));
#endif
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
  if constexpr (kFields<Record> == 1) {
    return std::bit_cast<Record<Floats>>(gather(table, index));
  } else {
    static_assert(alignof(Record<float>) % 8 == 0);
    const Words first = index * (sizeof(Record<float>) / 8);
    return [&]<std::size_t... kPair>(std::index_sequence<kPair...>) {
      const auto* const pairs = reinterpret_cast<const uint64_t*>(table);
      return std::bit_cast<Record<Floats>>(std::array{gather_pair(pairs + kPair, first)...});
    }(std::make_index_sequence<kFields<Record> / 2>());
  }
}

}  // namespace HWY_NAMESPACE

template <class Value, class T>
struct SameLanes<Lanes<Value>, T> {
  using Type = Lanes<T>;
};

}  // namespace voxdose

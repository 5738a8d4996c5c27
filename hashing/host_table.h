#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "hashing/shared_table.h"

namespace voxdose {

/// Owns a SharedTable in the host's memory, and works on it with all OpenMP threads.
template <class Value, template <class> class Allocator = std::allocator>
class HostTable {
 public:
  using Entry = TableEntry<Value>;
  using Slots = std::vector<Entry, Allocator<Entry>>;

  explicit HostTable(TableSize shape = {}) { resize(shape); }

  /// Valid until the table is resized.
  [[nodiscard]] SharedTable<Value> view() {
    return {slots_.data(), &taken_, shape_.capacity, shape_.limit()};
  }
  [[nodiscard]] const Slots& slots() const { return slots_; }
  [[nodiscard]] TableSize shape() const { return shape_; }
  [[nodiscard]] uint64_t size() const { return taken_; }

  /// The new shape must hold the entries.
  void resize(TableSize shape) {
    if (shape.capacity > TableSize::kMaxCapacity) throw std::length_error("a hash table grew too large");
    const SharedTable<Value> old = view();
    const Slots old_slots = std::exchange(slots_, Slots(shape.capacity + 1));
    shape_ = shape;
    if (taken_ == 0) return;
    const SharedTable<Value> table = view();
#pragma omp parallel for if (old.capacity > kSerialSlots)
    for (uint64_t slot = 0; slot < old.slot_count(); ++slot) old.copy_slot(slot, table);
  }

  /// Adds all the amounts or, if there may be no room for them, none. Any number of threads may call it.
  [[nodiscard]] bool try_add(std::span<const Entry> amounts) {
    constexpr std::size_t kFetchAhead = 16;
    const SharedTable<Value> table = view();
    if (!table.reserve(amounts.size())) return false;
    uint64_t unused = amounts.size();
    for (std::size_t i = 0; i < amounts.size() + kFetchAhead; ++i) {
      if (i < amounts.size()) __builtin_prefetch(table.home(amounts[i].key), 1);
      if (i >= kFetchAhead && table.add(amounts[i - kFetchAhead].key, amounts[i - kFetchAhead].value))
        --unused;
    }
    table.release(unused);
    return true;
  }

  /// Adds the amounts, and grows as needed.
  void add(std::span<const Entry> amounts) {
    constexpr std::size_t kPiece = 256;
    std::vector<std::span<const Entry>> pieces;
    for (std::size_t first = 0; first < amounts.size(); first += kPiece)
      pieces.push_back(amounts.subspan(first, std::min(kPiece, amounts.size() - first)));
    while (true) {
#pragma omp parallel for if (pieces.size() > 16)
      for (std::span<const Entry>& piece : pieces) {
        if (try_add(piece)) piece = {};
      }
      std::erase_if(pieces, [](std::span<const Entry> piece) { return piece.empty(); });
      if (pieces.empty()) return;
      resize(shape_.doubled());
    }
  }

  /// Calls `visit(entry, slot)` for each entry, from several threads.
  template <class Visit>
  void for_each(Visit visit) {
    const SharedTable<Value> table = view();
#pragma omp parallel for if (table.capacity > kSerialSlots)
    for (uint64_t slot = 0; slot < table.slot_count(); ++slot) {
      if (table.is_used(slot)) visit(table.at(slot), slot);
    }
  }

  /// Empties the table, and fills `kept` with the entries for which `keep(entry, slot)` holds, in order of
  /// key. `keep` is called once for each entry, from several threads.
  template <class Keep = KeepAll>
  void take_sorted(std::vector<Entry>& kept, Keep keep = {}) {
    const SharedTable<Value> table = view();
    kept.clear();
#pragma omp parallel if (table.capacity > kSerialSlots)
    {
      std::vector<Entry> own;
      const auto append = [&] {
#pragma omp critical(table_entries)
        kept.insert(kept.end(), own.begin(), own.end());
        own.clear();
      };
#pragma omp for nowait
      for (uint64_t slot = 0; slot < table.slot_count(); ++slot) {
        if (!table.is_used(slot)) continue;
        if (const Entry entry = table.at(slot); keep(entry, slot)) own.push_back(entry);
        slots_[slot] = {};
        if (own.size() == 4096) append();
      }
      append();
#pragma omp barrier
#pragma omp single
      sort_in_tasks(kept);
    }
    taken_ = 0;
  }

  /// DeviceTable's two steps, of which the host needs only the first.
  template <class Keep>
  uint64_t start_taking(std::vector<Entry>& kept, Keep keep) {
    take_sorted(kept, keep);
    return kept.size();
  }
  void finish_taking(std::vector<Entry>& /*kept*/) const {}

 private:
  static constexpr uint64_t kSerialSlots = 1 << 15;

  static void sort_in_tasks(std::span<Entry> entries) {
    if (entries.size() <= kSerialSlots) {
      std::ranges::sort(entries, {}, &Entry::key);
      return;
    }
    const std::size_t half = entries.size() / 2;
    std::ranges::nth_element(entries, entries.begin() + half, {}, &Entry::key);
#pragma omp task
    sort_in_tasks(entries.first(half));
    sort_in_tasks(entries.subspan(half));
  }

  Slots slots_;
  uint64_t taken_ = 0;
  TableSize shape_;
};

}  // namespace voxdose

#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "hashing/key_hash.h"
#include "hashing/sum_table.h"

namespace voxdose {

/// A total for each key, in a hash table that grows as needed.
class Totals {
 public:
  void add(std::span<const KeyAmount> amounts) {
    if (count_ == 0 || kSlotsPerKey * (count_ + amounts.size()) > capacity_) make_room(amounts.size());
    add_each(amounts, [](const KeyAmount& each) { return Table::Entry{each.key, each.amount}; });
  }

  /// Calls `visit(key, total)` for each key, and empties the table.
  template <class Visit>
  void drain(Visit visit) {
    Table all = table();
    for (const uint32_t slot : std::span(used_).first(count_)) {
      const Table::Entry entry = all.take(slot);
      visit(entry.key, entry.total);
    }
    count_ = 0;
  }

 private:
  using Table = SumTable<uint64_t, false>;
  static constexpr std::size_t kSlotsPerKey = 4;

  Table table() { return {tags_.data(), totals_.data(), capacity_}; }

  template <class Items, class AsEntry>
  void add_each(const Items& items, AsEntry as_entry) {
    Table all = table();
    uint32_t* const used = used_.data();
    std::size_t count = count_;
    for (const auto& item : items) {
      const auto [key, amount] = as_entry(item);
      const Table::Added added = all.add(key, amount);
      used[count] = added.slot;
      count += added.opened ? 1 : 0;
    }
    count_ = count;
  }

  /// A short history takes only the start of the memory, which is in the cache.
  void make_room(std::size_t more) {
    std::vector<Table::Entry> earlier;
    drain([&](uint32_t key, uint64_t total) { earlier.push_back({key, total}); });
    capacity_ = static_cast<uint32_t>(kSlotsPerKey * std::max<std::size_t>(2 * earlier.size() + more, 256));
    if (capacity_ > tags_.size()) {
      tags_.resize(capacity_);
      totals_.resize(capacity_);
      used_.resize(capacity_ / kSlotsPerKey);
    }
    add_each(earlier, std::identity{});
  }

  std::vector<uint32_t> tags_;
  std::vector<uint64_t> totals_;
  std::vector<uint32_t> used_;  ///< The first `count_` are the slots in use.
  uint32_t capacity_ = 0;
  std::size_t count_ = 0;
};

/// The deposits of one history in flight. They are listed, and a long list is folded into totals, so that
/// memory follows the number of voxels and not the length of the history.
class HistoryDeposits {
 public:
  void add(uint32_t key, uint32_t amount) {
    if (list_.size() == list_.capacity() && list_.size() >= kLongest) [[unlikely]]
      fold();
    list_.push_back({key, amount});
  }

  /// Calls `visit(key, total)` once for each key, and forgets the deposits. `scratch` is empty before and
  /// after.
  template <class Visit>
  void drain_totals(Totals& scratch, Visit visit) {
    Totals& totals = folded_ ? *folded_ : scratch;
    totals.add(list_);
    totals.drain(visit);
    clear();
  }

  /// The same, but a key's total may come in parts.
  template <class Visit>
  void drain(Visit visit) {
    for (const KeyAmount deposit : list_) visit(deposit.key, deposit.amount);
    if (folded_) folded_->drain(visit);
    clear();
  }

 private:
  static constexpr std::size_t kLongest = 1 << 15;

  [[gnu::noinline]] void fold() {
    if (!folded_) folded_ = std::make_unique<Totals>();
    folded_->add(list_);
    list_.clear();
  }

  void clear() {
    list_.clear();
    folded_.reset();
  }

  std::vector<KeyAmount> list_;
  std::unique_ptr<Totals> folded_;
};

}  // namespace voxdose

#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "hashing/side_stream.cuh"
#include "hashing/slot_sorter.cuh"
#include "hashing/table_kernels.cuh"

namespace voxdose {

/// Owns a SharedTable on the GPU. It has HostTable's methods, for arrays in the GPU's memory.
template <class Value>
class DeviceTable {
 public:
  using Entry = TableEntry<Value>;
  static constexpr uint64_t kEntriesAtOnce = 1 << 23;  ///< Entries in one copy to the host.

  explicit DeviceTable(TableSize shape = {}) {
    taken_.zero();
    resize(shape);
  }

  /// Copies a HostTable's slots as they are.
  DeviceTable(std::span<const Entry> slots, TableSize shape, uint64_t size)
      : slots_(slots), taken_(std::span<const uint64_t>(&size, 1)), shape_(shape) {}

  /// Valid until the table is resized.
  [[nodiscard]] SharedTable<Value> view() const {
    return {slots_.data(), taken_.data(), shape_.capacity, shape_.limit()};
  }
  [[nodiscard]] TableSize shape() const { return shape_; }
  /// Returns the number of entries, once earlier kernels have ended.
  [[nodiscard]] uint64_t size() const { return taken_.front(); }
  [[nodiscard]] std::size_t peak_bytes() const { return std::max(peak_bytes_, bytes()); }

  /// The new shape must hold the entries.
  void resize(TableSize shape) {
    if (shape.capacity > TableSize::kMaxCapacity) throw std::length_error("a hash table grew too large");
    const SharedTable<Value> old = view();
    DeviceArray<Entry> old_slots = std::exchange(slots_, {});
    if (size() == 0) old_slots = {};
    slots_ = DeviceArray<Entry>(shape.capacity + 1);
    slots_.zero();
    shape_ = shape;
    peak_bytes_ = std::max(peak_bytes_, bytes() + old_slots.bytes());
    on_gpu::launch(on_gpu::copy_slots<Value>, old_slots.size(), old, view());
    check_table_call(cudaDeviceSynchronize());
  }

  /// Adds the amounts, and grows as needed.
  void add(const Entry* amounts, uint64_t count) {
    const uint32_t* pieces = nullptr;
    for (uint64_t left = on_gpu::blocks_for(count); left != 0;) {
      list_.require(left);
      count_.zero();
      on_gpu::launch(on_gpu::add_pieces<Value>, left * on_gpu::kThreads, view(), amounts, count, pieces,
                     list_.data(), count_.data());
      left = count_.front();
      if (left == 0) return;
      resize(shape_.doubled());
      std::swap(list_, other_list_);
      pieces = other_list_.data();
    }
  }

  void find(const uint64_t* keys, uint64_t count, Lookup<Value>* answers) const {
    on_gpu::launch(on_gpu::find_keys<Value>, count, view(), keys, count, answers);
  }

  template <class Visit>
  void for_each(Visit visit) {
    on_gpu::launch(on_gpu::visit_slots<Value, Visit>, slots_.size(), view(), visit);
  }

  /// `kept` is in the host's memory.
  template <class Keep = KeepAll>
  void take_sorted(std::vector<Entry>& kept, Keep keep = {}) {
    start_taking(kept, keep);
    finish_taking(kept);
  }

  /// `take_sorted` in two steps. The first returns the number of entries. The second brings the last of them
  /// to the host, and may run on another thread while the table fills again.
  template <class Keep>
  uint64_t start_taking(std::vector<Entry>& kept, Keep keep) {
    list_.require(size());
    count_.zero();
    on_gpu::launch(on_gpu::list_slots<Value, Keep>, slots_.size(), view(), keep, list_.data(), count_.data());
    const uint32_t count = count_.front();
    on_gpu::launch(on_gpu::gather_keys<Value>, count, view(), list_.data(), count, sorter_.keys_for(count));
    const uint32_t* sorted = sorter_.sort(list_.data(), count);

    if (kept.capacity() < count) {
      kept.clear();  // Spares the copy of what it held.
      kept.reserve(std::size_t{count} + count / 4);
    }
    staging_.require(std::min<uint64_t>(count, kEntriesAtOnce));
    for (staged_ = {};; staged_.first += staged_.count) {
      staged_.count = std::min(count - staged_.first, kEntriesAtOnce);
      on_gpu::launch(on_gpu::gather_entries<Value>, staged_.count, view(), sorted + staged_.first,
                     staged_.count, staging_.data());
      check_table_call(cudaDeviceSynchronize());
      if (staged_.first + staged_.count == count) break;
      finish_taking(kept);
    }
    slots_.zero();
    taken_.zero();
    return count;
  }

  void finish_taking(std::vector<Entry>& kept) const {
    kept.resize(staged_.first + staged_.count);
    side_stream_.download(staging_, std::span(kept).subspan(staged_.first));
  }

 private:
  struct Part {
    uint64_t first = 0;
    uint64_t count = 0;
  };

  [[nodiscard]] std::size_t bytes() const {
    return slots_.bytes() + list_.bytes() + other_list_.bytes() + staging_.bytes() + sorter_.bytes();
  }

  DeviceArray<Entry> slots_;
  DeviceArray<uint64_t> taken_{1};
  TableSize shape_;
  DeviceArray<uint32_t> count_{1};
  DeviceArray<uint32_t> list_, other_list_;
  DeviceArray<Entry> staging_;
  Part staged_;  ///< The part of the entries that awaits its copy to the host.
  SideStream side_stream_;
  SlotSorter sorter_;
  std::size_t peak_bytes_ = 0;
};

}  // namespace voxdose

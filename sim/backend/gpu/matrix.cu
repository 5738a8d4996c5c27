#include "sim/backend/gpu/matrix.h"

#include <algorithm>

#include "hashing/device_table.cuh"

namespace voxdose {
namespace {

struct SelectionWork {
  uint64_t first_history;
  uint32_t count;
  ColumnRange group;
  uint32_t* columns;         ///< By offset from the first history.
  uint64_t* history_counts;  ///< Null if they have been counted.
  uint32_t* offsets;         ///< Null if all are wanted.
  uint32_t capacity;         ///< The length of `offsets`.
  uint32_t* selected;        ///< It counts on past the capacity.
};

/// Only this kernel works out a history's column. Another might round a beamlet's edge differently.
__global__ void select_histories(const __grid_constant__ ColumnsView columns,
                                 const __grid_constant__ SelectionWork work) {
  const auto offset = static_cast<uint32_t>(on_gpu::item_index());
  const uint32_t column =
      offset < work.count ? columns.column_of(work.first_history + offset, work.group) : ColumnsView::kNone;
  const bool is_wanted = column != ColumnsView::kNone;
  if (is_wanted) work.columns[offset] = column;
  if (is_wanted && work.history_counts != nullptr) {
    atomic_add(
        work.history_counts + (blockIdx.x % kColumnCopies * work.group.count() + column - work.group.first),
        1);
  }
  if (work.offsets == nullptr) return;
  const uint32_t place = on_gpu::place_in_list(is_wanted, work.selected);
  if (is_wanted && place < work.capacity) work.offsets[place] = offset;
}

class DeviceMatrix final : public GpuMatrix {
 public:
  DeviceMatrix(const MatrixSetup& setup, const ColumnsView& columns, const RowsView& rows)
      : tally_(setup),
        view_(columns),
        rows_(rows),
        column_count_(setup.columns.count()),
        longest_span_(
            static_cast<uint32_t>(std::clamp<std::size_t>(setup.table_bytes / 16, 1 << 20, 1 << 29))) {}

  [[nodiscard]] MatrixTally& tally() override { return tally_; }
  [[nodiscard]] uint32_t longest_span() const override { return longest_span_; }

  Selection select(uint64_t first_history, uint32_t count) override {
    columns_.require(count);
    const ColumnRange group = tally_.group();
    SelectionWork work{first_history,           count,   group, columns_.data(),
                       tally_.history_counts(), nullptr, 0,     selected_.data()};
    if (group.count() == column_count_) {
      on_gpu::launch(select_histories, count, view_, work);
      return {nullptr, count, columns_.data()};
    }
    for (uint32_t needed = 1;; work.history_counts = nullptr) {
      offsets_.require(needed);
      work.offsets = offsets_.data();
      work.capacity = static_cast<uint32_t>(offsets_.size());
      selected_.zero();
      on_gpu::launch(select_histories, count, view_, work);
      needed = selected_.front();
      if (needed <= work.capacity) return {offsets_.data(), needed, columns_.data()};
    }
  }

  [[nodiscard]] MatrixLaunch for_launch(const Selection& histories) const override {
    return {tally_.table().view(), rows_, histories.columns};
  }

  [[nodiscard]] std::size_t peak_bytes() const override {
    return tally_.table().peak_bytes() + columns_.bytes() + offsets_.bytes();
  }

 private:
  MatrixTable<DeviceTable<Moments>, DeviceArray> tally_;
  ColumnsView view_;
  RowsView rows_;
  uint32_t column_count_;
  uint32_t longest_span_;
  DeviceArray<uint32_t> columns_, offsets_;
  DeviceArray<uint32_t> selected_{1};
};

}  // namespace

std::unique_ptr<GpuMatrix> make_gpu_matrix(const MatrixSetup& setup, const ColumnsView& columns,
                                           const RowsView& rows) {
  return std::make_unique<DeviceMatrix>(setup, columns, rows);
}

}  // namespace voxdose

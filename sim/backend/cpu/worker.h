#pragma once

#include <array>
#include <cstdint>

#include "sim/backend/cpu/lanes_work.h"
#include "sim/backend/cpu/tally.h"
#include "sim/tally/columns_view.h"

namespace voxdose {

/// Consecutive histories, or those of them that have a column of an influence matrix.
struct HistoryList {
  std::uint64_t first = 0;
  std::uint64_t count = 0;
  const uint32_t* columns = nullptr;  ///< Null without a matrix.

  [[nodiscard]] uint32_t column(std::uint64_t offset) const {
    return columns != nullptr ? columns[offset] : 0;
  }
  [[nodiscard]] bool skips(std::uint64_t offset) const { return column(offset) == ColumnsView::kNone; }
};

struct WorkerSetup {
  ModeFlags mode;
  const ModelView& model;
  const RegionsView& regions;
  Sums& sums;
  std::uint64_t seed;
  int threads;
  VectorSet widest;       ///< It takes the widest vectors that the processor has, up to these.
  ColumnWriter* columns;  ///< With an influence matrix, it gets each history's totals too.
};

/// One CPU thread's transport and tally. It keeps the deposits of each history in flight, and scores them
/// when that has ended.
class alignas(64) Worker final : HistoryDesk {
 public:
  explicit Worker(const WorkerSetup& setup);

  /// Returns the energy that these histories emitted and lost. Deposits reach the sums only after `flush`.
  Ledger run(const HistoryList& histories);
  void flush() { tally_.flush(); }

 private:
  bool open(uint32_t slot, uint64_t& history) override;
  void add(const DepositColumns& deposits) override;
  void add_let(const DepositColumns& losses) override;
  void close(uint32_t slot) override;

  ModelView model_;
  ModeFlags mode_;
  bool scores_let_;
  std::uint64_t seed_;
  void (*run_in_lanes_)(const LanesWork&);
  CpuTally tally_;
  HistoryList histories_;
  std::uint64_t next_ = 0;
  std::array<HistoryDeposits, kCpuSlots> deposits_;
  std::array<uint32_t, kCpuSlots> columns_{};
};

}  // namespace voxdose

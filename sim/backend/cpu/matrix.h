#pragma once

#include <vector>

#include "sim/backend/cpu/column_writer.h"
#include "sim/backend/cpu/worker.h"
#include "sim/tally/matrix_table.h"
#include "sim/tally/sums.h"

namespace voxdose {

/// The CPU's MatrixTally. The workers' tallies hand their totals to its writers, one for each thread.
class CpuMatrix final : public MatrixTable<HostMatrixTable, HostArray> {
 public:
  CpuMatrix(const MatrixSetup& setup, const GeneralSourcesView& sources, uint64_t seed, int threads);

  [[nodiscard]] ColumnWriter* writer(int thread) { return &writers_[thread]; }

  /// Has the thread's worker run those of the histories that belong to the group.
  Ledger run(int thread, Worker& worker, uint64_t first_history, uint64_t count);
  /// After the threads have ended: adds all that their writers hold.
  void flush();

 private:
  TableMemory memory_;
  ColumnsView columns_;
  std::vector<ColumnWriter> writers_;
};

}  // namespace voxdose

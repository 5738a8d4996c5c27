#include "sim/backend/cpu/matrix.h"

#include <algorithm>

namespace voxdose {

CpuMatrix::CpuMatrix(const MatrixSetup& setup, const GeneralSourcesView& sources, uint64_t seed, int threads)
    : MatrixTable(setup),
      columns_(setup.columns.view(memory_, sources, seed)),
      writers_(threads, ColumnWriter(table(), setup.columns.rows(memory_),
                                     static_cast<uint32_t>(setup.columns.density_g_cm3().size()))) {}

Ledger CpuMatrix::run(int thread, Worker& worker, uint64_t first_history, uint64_t count) {
  const ColumnRange wanted = group();
  uint64_t* const counts = history_counts() + std::size_t{thread % kColumnCopies} * wanted.count();
  Ledger total;
  for (uint64_t history = first_history; history != first_history + count; ++history) {
    const uint32_t column = columns_.column_of(history, wanted);
    if (column == ColumnsView::kNone) continue;
    atomic_add(counts + (column - wanted.first), 1);
    writers_[thread].begin_history(column);
    const Ledger ledger = worker.run(history, 1);
    total = {total.emitted + ledger.emitted, total.escaped + ledger.escaped,
             total.stack_overflows | ledger.stack_overflows};
  }
  return total;
}

void CpuMatrix::flush() {
  while (true) {
#pragma omp parallel for num_threads(writers_.size())
    for (ColumnWriter& each : writers_) each.flush();
    if (std::ranges::none_of(writers_, &ColumnWriter::is_refused)) return;
    make_room();
  }
}

}  // namespace voxdose

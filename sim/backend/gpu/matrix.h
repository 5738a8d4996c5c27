#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "sim/backend/gpu/launch.h"
#include "sim/tally/matrix_table.h"

namespace voxdose {

/// The GPU's part in an influence matrix, for code that nvcc does not compile.
class GpuMatrix {
 public:
  GpuMatrix() = default;
  GpuMatrix(const GpuMatrix&) = delete;
  GpuMatrix& operator=(const GpuMatrix&) = delete;
  virtual ~GpuMatrix() = default;

  [[nodiscard]] virtual MatrixTally& tally() = 0;

  /// The most histories to choose from at once.
  [[nodiscard]] virtual uint32_t longest_span() const = 0;
  /// Counts the histories that belong to the group, and lists them with their columns until the next call.
  virtual Selection select(uint64_t first_history, uint32_t count) = 0;

  /// Valid until the tally changes.
  [[nodiscard]] virtual MatrixLaunch for_launch(const Selection& histories) const = 0;
  [[nodiscard]] virtual std::size_t peak_bytes() const = 0;
};

/// The views must point into the GPU's memory.
std::unique_ptr<GpuMatrix> make_gpu_matrix(const MatrixSetup& setup, const ColumnsView& columns,
                                           const RowsView& rows);

}  // namespace voxdose

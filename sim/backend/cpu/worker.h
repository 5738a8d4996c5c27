#pragma once

#include <cstdint>
#include <memory>

#include "sim/tally/region_tables.h"
#include "sim/tally/sums.h"
#include "sim/transport/model_view.h"

namespace voxdose {

class ColumnWriter;

/// One CPU thread's transport, with its own stack and tally.
class Worker {
 public:
  Worker() = default;
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  virtual ~Worker() = default;

  /// Returns the energy that these histories emitted and lost. Deposits reach the sums only after `flush`.
  virtual Ledger run(std::uint64_t first_history, std::uint64_t count) = 0;
  virtual void flush() = 0;
};

struct WorkerSetup {
  ModeFlags mode;
  const ModelView& model;
  std::size_t stack_bytes;
  const RegionsView& regions;
  Sums& sums;
  std::uint64_t seed;
  ColumnWriter* columns = nullptr;  ///< With an influence matrix, it gets each history's totals too.
};

/// Picks the transport that is compiled for the setup's mode, and for this processor's instructions. The
/// modes are divided among parts that are compiled separately, which lets a build use several cores.
template <int kPart>
std::unique_ptr<Worker> make_worker_of_part(const WorkerSetup& setup);

}  // namespace voxdose

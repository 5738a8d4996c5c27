#pragma once

// What a worker shares with the code that runs histories in vector lanes. That code is compiled for several
// instruction sets, so it may call nothing inline that other files also call.

#include <cstddef>
#include <cstdint>

#include "sim/backend/backend.h"
#include "sim/tally/sums.h"
#include "sim/transport/model_view.h"

namespace voxdose {

/// The most histories that a thread has in flight. Each has a *slot*, which is its number among them.
inline constexpr uint32_t kCpuSlots = 128;

/// Deposits of any histories in flight, column by column.
struct DepositColumns {
  std::size_t count;
  const uint32_t* slots;
  const uint32_t* bins;
  const uint32_t* quanta;
  const uint32_t* weighted;  ///< Only for LET: see ScoreMap::let_weighted.
};

/// Gives the lanes their histories, and takes their deposits.
class HistoryDesk {
 public:
  /// Finds the next history for the slot, unless there are no more.
  virtual bool open(uint32_t slot, uint64_t& history) = 0;
  virtual void add(const DepositColumns& deposits) = 0;
  virtual void add_let(const DepositColumns& losses) = 0;
  /// All the deposits of the slot's history have been added.
  virtual void close(uint32_t slot) = 0;

 protected:
  ~HistoryDesk() = default;
};

struct LanesWork {
  const ModelView& model;
  ModeFlags mode;
  bool scores_let;
  uint64_t seed;
  HistoryDesk& desk;
  Ledger& ledger;
};

/// Runs all the histories that the desk has. The processor must have the instructions.
template <VectorSet kSet>
void run_in_lanes(const LanesWork& work);

}  // namespace voxdose

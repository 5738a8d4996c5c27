#include "sim/backend/cpu/worker.h"

namespace voxdose {
namespace {

auto widest_runner([[maybe_unused]] VectorSet widest) {
#ifdef VOXDOSE_X86_VECTORS
  const bool has_avx2 =
      __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  if (widest >= VectorSet::kAvx512 && has_avx512) return &run_in_lanes<VectorSet::kAvx512>;
  if (widest >= VectorSet::kAvx2 && has_avx2) return &run_in_lanes<VectorSet::kAvx2>;
#endif
  return &run_in_lanes<VectorSet::kPortable>;
}

}  // namespace

Worker::Worker(const WorkerSetup& setup)
    : model_(setup.model),
      mode_(setup.mode),
      scores_let_(setup.sums.has_let()),
      seed_(setup.seed),
      run_in_lanes_(widest_runner(setup.widest)),
      tally_(setup.sums, setup.regions, setup.threads, setup.columns) {}

Ledger Worker::run(const HistoryList& histories) {
  Ledger ledger;
  histories_ = histories;
  next_ = 0;
  run_in_lanes_({model_, mode_, scores_let_, seed_, *this, ledger});
  return ledger;
}

bool Worker::open(uint32_t slot, uint64_t& history) {
  while (next_ < histories_.count && histories_.skips(next_)) ++next_;
  if (next_ == histories_.count) return false;
  columns_[slot] = histories_.column(next_);
  history = histories_.first + next_++;
  return true;
}

void Worker::add(const DepositColumns& deposits) {
  const auto [count, slots, bins, quanta, weighted] = deposits;
  for (std::size_t i = 0; i < count; ++i) tally_.add(deposits_[slots[i]], bins[i], quanta[i]);
}

void Worker::add_let(const DepositColumns& losses) {
  const auto [count, slots, bins, quanta, weighted] = losses;
  for (std::size_t i = 0; i < count; ++i)
    tally_.add_let(deposits_[slots[i]], bins[i], quanta[i], weighted[i]);
}

void Worker::close(uint32_t slot) { tally_.score(deposits_[slot], columns_[slot]); }

}  // namespace voxdose

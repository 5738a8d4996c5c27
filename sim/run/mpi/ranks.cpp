// The only code that knows MPI. It is a module of its own, which the program loads only under a launcher.
// MPI's default is to end the job on any error, so no call's status is checked.

#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <span>
#include <thread>

#include "sim/run/ranks.h"

namespace voxdose {
namespace {

/// MPI's buffers need not be aligned for 128-bit numbers.
void add_wide(void* from, void* to, int* count,  // NOLINT(readability-non-const-parameter): MPI's signature.
              MPI_Datatype* /*type*/) {
  for (std::size_t offset = 0; offset < *count * sizeof(Uint128); offset += sizeof(Uint128)) {
    Uint128 amount = 0;
    Uint128 total = 0;
    std::memcpy(&amount, static_cast<char*>(from) + offset, sizeof amount);
    std::memcpy(&total, static_cast<char*>(to) + offset, sizeof total);
    total += amount;
    std::memcpy(static_cast<char*>(to) + offset, &total, sizeof total);
  }
}

/// MPI's own wait spins, on a core that the root could use to write a checkpoint.
void wait_for(MPI_Request& request) {
  using namespace std::chrono_literals;
  const auto spin_until = std::chrono::steady_clock::now() + 200us;
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0;) {
    if (std::chrono::steady_clock::now() > spin_until) std::this_thread::sleep_for(50us);
  }
}

class MpiRanks final : public Ranks {
 public:
  MpiRanks() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &count_);
    MPI_Type_contiguous(2, MPI_UINT64_T, &wide_);
    MPI_Type_commit(&wide_);
    MPI_Op_create(add_wide, 1, &add_);
  }
  MpiRanks(const MpiRanks&) = delete;
  MpiRanks& operator=(const MpiRanks&) = delete;
  ~MpiRanks() override {
    MPI_Op_free(&add_);
    MPI_Type_free(&wide_);
    MPI_Finalize();
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int count() const override { return count_; }

  void add_to_root(std::span<Uint128> values) override {
    constexpr std::size_t kMostAtOnce = std::size_t{1} << 20;
    for (std::size_t first = 0; first < values.size(); first += kMostAtOnce) {
      Uint128* part = &values[first];
      MPI_Reduce(is_root() ? MPI_IN_PLACE : part, is_root() ? part : nullptr,
                 static_cast<int>(std::min(kMostAtOnce, values.size() - first)), wide_, add_, 0,
                 MPI_COMM_WORLD);
    }
  }

  [[noreturn]] void abort(int status) override {
    MPI_Abort(MPI_COMM_WORLD, status);
    std::_Exit(status);
  }

  void share_bytes(const void* mine, void* all, std::size_t size) override {
    MPI_Request request{};
    MPI_Iallgather(mine, static_cast<int>(size), MPI_BYTE, all, static_cast<int>(size), MPI_BYTE,
                   MPI_COMM_WORLD, &request);
    wait_for(request);
  }

 private:
  int rank_ = 0;
  int count_ = 1;
  MPI_Datatype wide_{};
  MPI_Op add_{};
};

}  // namespace
}  // namespace voxdose

/// The caller owns the result.
extern "C" voxdose::Ranks* voxdose_join_ranks() { return new voxdose::MpiRanks; }

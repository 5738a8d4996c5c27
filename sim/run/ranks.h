#pragma once

#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <functional>
#include <span>
#include <type_traits>
#include <vector>

#include "sim/tally/sums.h"

namespace voxdose {

/// Thrown on every rank when a step has failed on any of them.
struct FailedTogether : std::exception {
  FailedTogether(int rank, std::exception_ptr failure) : first_rank(rank), cause(std::move(failure)) {}

  int first_rank;            ///< The first rank that failed.
  std::exception_ptr cause;  ///< This rank's own failure, if it had one.
};

/// The processes that share one run. Each must make the same calls in the same order. Rank 0, the root, keeps
/// the pooled sums and writes the result. This base class is a process on its own.
class Ranks {
 public:
  Ranks() = default;
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  /// Waits for the other ranks.
  virtual ~Ranks() = default;

  [[nodiscard]] virtual int rank() const { return 0; }
  [[nodiscard]] virtual int count() const { return 1; }
  [[nodiscard]] bool is_root() const { return rank() == 0; }

  /// Returns the values of all ranks, in order of rank (an all-gather).
  template <class T>
  std::vector<T> share(const T& mine) {
    static_assert(std::is_trivially_copyable_v<T>);
    std::vector<T> all(static_cast<std::size_t>(count()));
    share_bytes(&mine, all.data(), sizeof(T));
    return all;
  }

  /// Runs a step that does not communicate, on every rank. If it fails on any of several, all throw
  /// FailedTogether, so that none waits for ever.
  void together(const std::function<void()>& step);

  /// Moves every rank's sums into the root's, which leaves the others' at zero. It goes block by block, so no
  /// rank holds a second grid, and blocks where only the root has scored are not sent.
  void pool(Sums& sums);

  /// Adds every rank's values to the root's. The others' stay as they are.
  virtual void add_to_root(std::span<Uint128> /*values*/) {}

  /// Ends every rank at once, wherever it is.
  [[noreturn]] virtual void abort(int status) { std::_Exit(status); }

  virtual void share_bytes(const void* mine, void* all, std::size_t size) { std::memcpy(all, mine, size); }
};

}  // namespace voxdose

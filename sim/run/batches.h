#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "sim/backend/backend.h"

namespace voxdose {

/// Long enough that the idle time at a batch's end is negligible, and short enough for progress, Ctrl-C and
/// display watchdogs.
inline constexpr double kBatchSeconds = 0.5;

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Runs batches on a back end, and learns how many histories it does in a given time.
class Batches {
 public:
  /// The back end has been started.
  explicit Batches(Backend& backend) : backend_(&backend) {}

  [[nodiscard]] std::uint64_t histories_in(double seconds) const {
    constexpr double kMaxGrowth = 64;
    const double count = std::min({rate_ * std::max(seconds, 0.0), kMaxGrowth * static_cast<double>(largest_),
                                   static_cast<double>(Backend::kMaxBatch)});
    return std::max(static_cast<std::uint64_t>(count), backend_->smallest_batch());
  }

  void run(std::uint64_t first_history, std::uint64_t count) {
    constexpr double kTellingSeconds = 0.05;
    const Stopwatch watch;
    backend_->run(first_history, count);
    const double seconds = watch.seconds();
    // A small batch, such as the last before a test of the target, is mostly overhead.
    if (2 * count >= largest_ || seconds >= kTellingSeconds)
      rate_ = static_cast<double>(count) / std::max(seconds, 1e-9);
    largest_ = std::max(largest_, count);
  }

 private:
  Backend* backend_;
  std::uint64_t largest_ = 0;
  double rate_ = 0;
};

}  // namespace voxdose

// Times the GPU's tallies with no physics beside them, and prints a Markdown table.

#include <fmt/format.h>

#include <cstdio>
#include <exception>
#include <string>

#include "tests/synthetic/synthetic.h"

namespace voxdose {
namespace {

constexpr int kThreads = 384 * 512;

/// Billions of deposits a second. The first of two launches sizes the logs.
std::string rate(SyntheticTally tally, uint32_t deposits, uint32_t histories_per_thread) {
  if (tally == SyntheticTally::kNaive && deposits > 768) return "full";
  const Synthetic work{.pattern = Pattern::kTrack,
                       .voxels = 180 * 180 * 180,
                       .min_deposits = deposits,
                       .max_deposits = deposits,
                       .amount_bits = 24};
  const uint32_t histories = kThreads * histories_per_thread;
  const double seconds =
      run_synthetic_on_gpu(work, tally, 2 * histories, kThreads, 2, RegionTables({}, work.voxels)).seconds;
  return fmt::format("{:.2f}", 1e-9 * histories * deposits / seconds);
}

void print_table() {
  fmt::print("| Deposits a history | Histories a thread | Dose only | Eager | Logged | Naive |\n");
  fmt::print("|--:|--:|--:|--:|--:|--:|\n");
  for (const uint32_t deposits : {1U, 10U, 100U, 1000U, 10'000U}) {
    for (const uint32_t histories : {1U, 10U, 100U}) {
      if (deposits * histories > 10'000) continue;
      fmt::print("| {} | {} | {} | {} | {} | {} |\n", deposits, histories,
                 rate(SyntheticTally::kDoseOnly, deposits, histories),
                 rate(SyntheticTally::kEager, deposits, histories),
                 rate(SyntheticTally::kLogged, deposits, histories),
                 rate(SyntheticTally::kNaive, deposits, histories));
    }
  }
}

}  // namespace
}  // namespace voxdose

int main() try {
  voxdose::print_table();
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}

#pragma once

// Loops on all of the host's threads. What they give and what they throw does not depend on the threads.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <type_traits>
#include <utility>
#include <vector>

namespace voxdose {

/// Calls `task` with each index below `count`. If tasks throw, this throws what the first of them did. A task
/// may run tasks of its own, and idle threads then share those.
void run_tasks(std::size_t count, const std::function<void(std::size_t)>& task);

/// Returns what `task` gives for each index below `count`.
template <class Task>
auto map_tasks(std::size_t count, Task task) {
  using Value = std::invoke_result_t<Task&, std::size_t>;
  static_assert(!std::is_same_v<Value, bool>, "threads cannot share a vector of bits");
  std::vector<Value> results(count);
  run_tasks(count, [&](std::size_t i) { results[i] = task(i); });
  return results;
}

/// So many cheap steps are worth a task.
inline constexpr std::size_t kStepsPerTask = 1 << 16;

/// Calls `task(first, end)` for blocks that together have the indices below `count`.
template <class Task>
void run_blocks(std::size_t count, Task task, std::size_t block = kStepsPerTask) {
  run_tasks((count + block - 1) / block,
            [&](std::size_t i) { task(i * block, std::min((i + 1) * block, count)); });
}

/// Returns what `task(first, end)` gives for each of those blocks.
template <class Task>
auto map_blocks(std::size_t count, Task task, std::size_t block = kStepsPerTask) {
  return map_tasks((count + block - 1) / block,
                   [&](std::size_t i) { return task(i * block, std::min((i + 1) * block, count)); });
}

/// Calls `step` with each index below `count`, where one step takes little time.
template <class Step>
void run_steps(std::size_t count, Step step) {
  run_blocks(count, [&](std::size_t first, std::size_t end) {
    for (std::size_t i = first; i < end; ++i) step(i);
  });
}

/// Joins totals in order, with +=.
template <class Totals>
Totals sum_of_all(const std::vector<Totals>& parts) {
  Totals all{};
  for (const Totals& part : parts) all += part;
  return all;
}

/// Calls `add(totals, index)` for each index below `count`, and joins the blocks' totals.
template <class Totals, class Add>
Totals add_up(std::size_t count, Add add, std::size_t block = kStepsPerTask) {
  const auto add_block = [&](std::size_t first, std::size_t end) {
    Totals part{};
    for (std::size_t i = first; i < end; ++i) add(part, i);
    return part;
  };
  return sum_of_all(map_blocks(count, add_block, block));
}

/// The highest of 0 and of `value_at(index)` for the indices below `count`.
template <class ValueAt>
double highest_of(std::size_t count, ValueAt value_at) {
  const std::vector<double> peaks = map_blocks(count, [&](std::size_t first, std::size_t end) {
    double highest = 0;
    for (std::size_t i = first; i < end; ++i) highest = std::max<double>(highest, value_at(i));
    return highest;
  });
  return peaks.empty() ? 0 : std::ranges::max(peaks);
}

}  // namespace voxdose

#include "sim/core/parallel.h"

#include <omp.h>

#include <atomic>
#include <exception>

namespace voxdose {

void run_tasks(std::size_t count, const std::function<void(std::size_t)>& task) {
  if (count <= 1) {
    if (count == 1) task(0);
    return;
  }
  std::exception_ptr failure;
  std::atomic<std::size_t> failed = count;
  std::atomic<std::size_t> next = 0;
  const auto take_tasks = [&] {
    for (std::size_t i = next++; i < failed; i = next++) {
      try {
        task(i);
      } catch (...) {
#pragma omp critical(failed_task)
        if (i < failed) {
          failed = i;
          failure = std::current_exception();
        }
      }
    }
  };
  if (omp_in_parallel() == 0) {
#pragma omp parallel
    take_tasks();
  } else {
    // Threads that have run out of the outer loop's tasks take these as they wait for its end.
    const auto takers = std::min<std::size_t>(count, omp_get_num_threads());
#pragma omp taskloop num_tasks(takers) shared(take_tasks)
    for (std::size_t taker = 0; taker < takers; ++taker) take_tasks();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace voxdose

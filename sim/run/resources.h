#pragma once

#include <string>

#include "sim/backend/backend.h"
#include "sim/problem/problem.h"
#include "sim/run/settings.h"

namespace voxdose {

// The memory that a run needs, and the choice of its processor. The problem's voxels need not exist yet, so a
// refusal can come before any allocation.

struct MemoryNeed {
  std::size_t host_bytes = 0;  ///< The phantom included.
  std::size_t gpu_bytes = 0;
};

/// Returns the least memory for the grid and the sources' tables.
MemoryNeed memory_needed(const Problem& problem, Device device);

/// Throws FieldError unless the host has room for a run on the CPU or, if only that is allowed, on a GPU.
void require_host_memory(const Problem& problem, DeviceRequest request, std::size_t available_bytes);

struct DeviceChoice {
  Device device = Device::kCpu;
  std::string explanation;  ///< Empty if the user named the device.
};

/// Throws InputError if the GPU was asked for and cannot run this problem.
DeviceChoice choose_device(const Problem& problem, DeviceRequest request, const GpuSearch& search);

/// While it lives, the calling thread's parallel loops use this many threads. 0 changes nothing.
class ThreadLimit {
 public:
  explicit ThreadLimit(int threads);
  ThreadLimit(const ThreadLimit&) = delete;
  ThreadLimit& operator=(const ThreadLimit&) = delete;
  ~ThreadLimit();

 private:
  int earlier_;
};

}  // namespace voxdose

// Stands in for the GPU back end in a build without CUDA.

#include <memory>
#include <optional>
#include <stdexcept>

#include "sim/backend/backend.h"

namespace voxdose {

GpuSearch find_gpu(int /*turn*/, std::size_t /*needed_bytes*/, bool /*may_reset*/) {
  return {.gpu = std::nullopt, .why_none = "this build has no CUDA"};
}

std::unique_ptr<Backend> make_gpu_backend() { throw std::runtime_error(find_gpu().why_none); }

GpuDose copy_to_gpu(std::span<const double> /*dose*/, int /*gpu_index*/) {
  throw std::runtime_error(find_gpu().why_none);
}

}  // namespace voxdose

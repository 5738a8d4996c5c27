#include "sim/backend/gpu/device_memory.h"

#include <fmt/format.h>

#include <stdexcept>

namespace voxdose {

void check_cuda(cudaError_t status, const char* doing) {
  if (status != cudaSuccess) {
    static_cast<void>(cudaGetLastError());  // So that it is not reported again to other users of CUDA.
    throw std::runtime_error(fmt::format("the GPU failed while {}: {}", doing, cudaGetErrorString(status)));
  }
}

DeviceBytes::DeviceBytes(std::size_t size) : size_(size) {
  if (size == 0) return;
  void* memory = nullptr;
  check_cuda(cudaMalloc(&memory, size), fmt::format("allocating {} MB", size / 1'000'000).c_str());
  memory_.reset(memory);
  zero();
}

void DeviceBytes::require(std::size_t size) {
  if (size <= size_) return;
  *this = {};
  *this = DeviceBytes(size);
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the memory that it owns.
void DeviceBytes::zero() {
  if (size_ != 0) check_cuda(cudaMemset(memory_.get(), 0, size_), "clearing memory");
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the memory that it owns.
void DeviceBytes::upload(const void* from, std::size_t bytes, std::size_t offset) {
  if (bytes != 0)
    check_cuda(cudaMemcpy(as<char>() + offset, from, bytes, cudaMemcpyHostToDevice), "receiving data");
}

void DeviceBytes::download(void* to, std::size_t bytes, std::size_t offset) const {
  if (bytes == 0) return;
  check_cuda(cudaMemcpy(to, as<char>() + offset, bytes, cudaMemcpyDeviceToHost),
             "running or returning results");
}

// A destructor cannot throw. Freeing fails only on a broken context, which every later call reports.
void DeviceBytes::Free::operator()(void* memory) const { static_cast<void>(cudaFree(memory)); }

std::size_t DeviceTables::size() const {
  std::size_t total = 0;
  for (const auto& [address, copy] : copies_) total += copy.size();
  for (const auto& [owner, tables] : owners_) total += tables.size();
  return total;
}

void DeviceTables::drop_unowned() {
  std::erase_if(owners_, [](const auto& entry) { return entry.first.expired(); });
}

const void* DeviceTables::place_bytes(const void* bytes, std::size_t size) {
  if (size == 0) return nullptr;
  if (!copies_.contains(bytes)) {
    DeviceBytes copy(size);
    copy.upload(bytes, size);
    copies_.emplace(bytes, std::move(copy));
  }
  return copies_.at(bytes).as<void>();
}

std::size_t free_gpu_bytes() {
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  check_cuda(cudaMemGetInfo(&free_bytes, &total_bytes), "reporting its memory");
  return free_bytes;
}

}  // namespace voxdose

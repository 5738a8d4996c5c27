#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <map>
#include <memory>

#include "sim/core/table_memory.h"

namespace voxdose {

/// Throws std::runtime_error, naming what was being done, unless the call succeeded.
void check_cuda(cudaError_t status, const char* doing);

/// Owns zeroed memory on the GPU.
class DeviceBytes {
 public:
  DeviceBytes() = default;
  explicit DeviceBytes(std::size_t size);

  template <class T>
  [[nodiscard]] T* as() const {
    return static_cast<T*>(memory_.get());
  }
  [[nodiscard]] std::size_t size() const { return size_; }

  /// Makes room for at least so many bytes. If that takes new memory, the contents are lost.
  void require(std::size_t size);
  void zero();
  void upload(const void* from, std::size_t bytes, std::size_t offset = 0);
  /// Waits for the kernels before it.
  void download(void* to, std::size_t bytes, std::size_t offset = 0) const;

 private:
  struct Free {
    void operator()(void* memory) const;
  };

  std::unique_ptr<void, Free> memory_;
  std::size_t size_ = 0;
};

/// Copies tables to the GPU, each once.
class DeviceTables final : public TableMemory {
 public:
  TableMemory& of(const std::shared_ptr<const void>& owner) override { return owners_[owner]; }
  /// Frees the copies of the tables whose owners have ended.
  void drop_unowned();
  [[nodiscard]] std::size_t size() const;

 private:
  const void* place_bytes(const void* bytes, std::size_t size) override;

  std::map<const void*, DeviceBytes> copies_;  ///< By their addresses on the host.
  std::map<std::weak_ptr<const void>, DeviceTables, std::owner_less<>> owners_;
};

/// How much of the GPU's memory is free.
std::size_t free_gpu_bytes();

}  // namespace voxdose

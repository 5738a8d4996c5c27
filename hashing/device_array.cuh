#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>

namespace voxdose {

inline void check_table_call(cudaError_t status) {
  if (status != cudaSuccess)
    throw std::runtime_error(std::string("the GPU failed on a hash table: ") + cudaGetErrorString(status));
}

/// Owns an array on the GPU. Unlike Thrust's vector, it needs no kernel to be compiled or launched.
template <class T>
class DeviceArray {
 public:
  DeviceArray() = default;
  /// The contents are undefined.
  explicit DeviceArray(std::size_t size) : size_(size) {
    void* memory = nullptr;
    if (size != 0) check_table_call(cudaMalloc(&memory, bytes()));
    memory_.reset(static_cast<T*>(memory));
  }
  explicit DeviceArray(std::span<const T> values) : DeviceArray(values.size()) {
    if (size_ != 0) check_table_call(cudaMemcpy(data(), values.data(), bytes(), cudaMemcpyHostToDevice));
  }

  [[nodiscard]] T* data() const { return memory_.get(); }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t bytes() const { return size_ * sizeof(T); }

  /// Grows the array to at least `size`, with some room to spare. The contents are lost.
  void require(std::size_t size) {
    if (size <= size_) return;
    *this = {};
    *this = DeviceArray(size + size / 8);
  }

  void zero() {
    if (size_ != 0) check_table_call(cudaMemset(data(), 0, bytes()));
  }

  /// These wait for the kernels before them.
  void download(std::span<T> to) const {
    if (!to.empty()) check_table_call(cudaMemcpy(to.data(), data(), to.size_bytes(), cudaMemcpyDeviceToHost));
  }
  [[nodiscard]] T front() const {
    T value{};
    download({&value, 1});
    return value;
  }

 private:
  struct Free {
    // Freeing fails only on a broken context, which every later call reports.
    void operator()(T* memory) const { static_cast<void>(cudaFree(memory)); }
  };

  std::unique_ptr<T, Free> memory_;
  std::size_t size_ = 0;
};

}  // namespace voxdose

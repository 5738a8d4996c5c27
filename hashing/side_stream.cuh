#pragma once

#include "hashing/device_array.cuh"

namespace voxdose {

/// Copies from the current GPU beside its kernels, on any thread.
class SideStream {
 public:
  SideStream() {
    cudaStream_t stream = nullptr;
    check_table_call(cudaGetDevice(&device_));
    check_table_call(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    stream_.reset(stream);
  }

  /// The kernels that write `from` must have ended.
  template <class T>
  void download(const DeviceArray<T>& from, std::span<T> to) const {
    if (to.empty()) return;
    check_table_call(cudaSetDevice(device_));
    check_table_call(
        cudaMemcpyAsync(to.data(), from.data(), to.size_bytes(), cudaMemcpyDeviceToHost, stream_.get()));
    check_table_call(cudaStreamSynchronize(stream_.get()));
  }

 private:
  struct Destroy {
    void operator()(cudaStream_t stream) const { static_cast<void>(cudaStreamDestroy(stream)); }
  };

  int device_ = 0;
  std::unique_ptr<CUstream_st, Destroy> stream_;
};

}  // namespace voxdose

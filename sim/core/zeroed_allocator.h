#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <new>

namespace voxdose {

/// For large vectors of integers that start at zero and are sized once. Pages that nothing writes cost no
/// time and no memory, and huge pages spare a scattered tally most of its TLB misses.
template <class T>
struct ZeroedAllocator {
  using value_type = T;

  ZeroedAllocator() = default;
  template <class U>
  explicit ZeroedAllocator(const ZeroedAllocator<U>& /*other*/) {}

  T* allocate(std::size_t count) {
    void* memory =
        mmap(nullptr, count * sizeof(T), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    madvise(memory, count * sizeof(T), MADV_HUGEPAGE);  // Only a hint: a refusal leaves ordinary pages.
    return static_cast<T*>(memory);
  }
  void deallocate(T* memory, std::size_t count) { munmap(memory, count * sizeof(T)); }
  void construct(T* /*element*/) {}  // It is zero already.

  friend bool operator==(const ZeroedAllocator&, const ZeroedAllocator&) = default;
};

}  // namespace voxdose

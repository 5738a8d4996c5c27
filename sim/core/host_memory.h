#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "sim/core/parallel.h"

namespace voxdose {

/// How much more this process can allocate: the least of what the machine, its control groups (a container or
/// a batch job) and its resource limits leave. `root` is where to find /proc and /sys.
std::size_t available_host_bytes(const std::filesystem::path& root = "/");

/// Throws InputError if the process cannot allocate so much. `task` is such as "reading this result", and
/// `other_remedy`, if any, such as "Crop the image".
void require_memory(std::size_t bytes, std::string_view where, std::string_view task,
                    std::string_view other_remedy = "");

/// Has every core take a part of the page faults of new memory, which one thread is about to fill. The
/// contents do not change.
void claim_pages(std::span<std::byte> memory);

/// Asks for huge pages, which have a five-hundredth of the page faults. A refusal does no harm.
void advise_huge_pages(std::span<std::byte> memory);

/// Reserves room that costs nothing until it is filled, and returns it.
template <class T>
std::span<std::byte> reserve_large(std::vector<T>& values, std::size_t count) {
  values.reserve(count);
  const std::span room = std::as_writable_bytes(std::span(values.data(), count));
  advise_huge_pages(room);
  return room;
}

/// A vector whose values must all be written before they are read. `resize` would write them on one thread,
/// and only libstdc++ has a way round that.
template <class T>
class UnwrittenVector : public std::vector<T> {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  explicit UnwrittenVector(std::size_t count) {
    claim_pages(reserve_large<T>(*this, count));
#if defined(__GLIBCXX__) && !defined(_GLIBCXX_DEBUG) && !defined(_GLIBCXX_SANITIZE_VECTOR)
    this->_M_impl._M_finish += count;
#else
    this->resize(count);
#endif
  }
};

inline constexpr std::size_t kBytesPerTask = 1 << 20;

/// Returns `count` zeros. A plain vector of a CT's size takes many times as long, on one thread.
template <class T>
std::vector<T> large_vector(std::size_t count) {
  std::vector<T> values = UnwrittenVector<T>(count);
  const auto clear = [&](std::size_t first, std::size_t end) {
    std::fill_n(&values[first], end - first, T{});
  };
  run_blocks(count, clear, kBytesPerTask / sizeof(T));
  return values;
}

template <class T>
std::vector<T> large_copy(const std::vector<T>& values) {
  std::vector<T> copy = UnwrittenVector<T>(values.size());
  const auto take = [&](std::size_t first, std::size_t end) {
    std::copy_n(&values[first], end - first, &copy[first]);
  };
  run_blocks(values.size(), take, kBytesPerTask / sizeof(T));
  return copy;
}

/// Returns the parts' values, one part after another. `values_of` gives those of a part.
template <class T, class Part, class ValuesOf = std::identity>
std::vector<T> large_join(const std::vector<Part>& parts, ValuesOf values_of = {}) {
  std::vector<std::size_t> starts{0};
  for (const Part& part : parts) starts.push_back(starts.back() + std::invoke(values_of, part).size());
  std::vector<T> all = UnwrittenVector<T>(starts.back());
  run_tasks(parts.size(), [&](std::size_t i) {
    const auto& values = std::invoke(values_of, parts[i]);
    std::copy(values.begin(), values.end(), all.data() + starts[i]);
  });
  return all;
}

}  // namespace voxdose

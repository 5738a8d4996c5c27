#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <span>
#include <string_view>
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

/// Returns `count` zeros. A plain vector of a CT's size takes several times as long, all in page faults.
template <class T>
std::vector<T> large_vector(std::size_t count) {
  std::vector<T> values;
  claim_pages(reserve_large(values, count));
  values.resize(count);
  return values;
}

template <class T>
std::vector<T> large_copy(const std::vector<T>& values) {
  std::vector<T> copy;
  claim_pages(reserve_large(copy, values.size()));
  copy.assign(values.begin(), values.end());
  return copy;
}

/// Returns the parts' values, one part after another. `values_of` gives those of a part.
template <class T, class Part, class ValuesOf = std::identity>
std::vector<T> large_join(const std::vector<Part>& parts, ValuesOf values_of = {}) {
  std::vector<std::size_t> starts{0};
  for (const Part& part : parts) starts.push_back(starts.back() + std::invoke(values_of, part).size());
  std::vector<T> all = large_vector<T>(starts.back());
  run_tasks(parts.size(), [&](std::size_t i) {
    const auto& values = std::invoke(values_of, parts[i]);
    std::copy(values.begin(), values.end(), all.data() + starts[i]);
  });
  return all;
}

}  // namespace voxdose

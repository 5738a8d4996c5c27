#include "sim/core/host_memory.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <fstream>
#include <limits>
#include <optional>
#include <string>

#include "sim/core/input_error.h"
#include "sim/core/text.h"

namespace voxdose {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();
constexpr std::size_t kKibibyte = 1024;
constexpr std::size_t kHugePageBytes = 2 << 20;

/// The number after the word `label`, or the first word if there is no label. A limit of "max" gives none.
std::optional<std::size_t> read_figure(const fs::path& path, std::string_view label = {}) {
  std::ifstream file(path);
  std::string word;
  while (word != label && file >> word) {
  }
  std::size_t figure = 0;
  return file >> figure ? std::optional(figure) : std::nullopt;
}

std::size_t left_of(std::size_t limit, std::size_t used) { return limit - std::min(limit, used); }

struct CgroupFiles {
  const char* mount;
  const char* limit;
  const char* usage;
  const char* active_cache;
  const char* inactive_cache;
};
constexpr CgroupFiles kCgroupV1{"sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
                                "total_active_file", "total_inactive_file"};
constexpr CgroupFiles kCgroupV2{"sys/fs/cgroup", "memory.max", "memory.current", "active_file",
                                "inactive_file"};

/// Returns the memory that a control group has left. A limit on any ancestor applies too.
std::size_t left_in_cgroup(const fs::path& root, const CgroupFiles& files, fs::path group) {
  std::size_t left = kUnlimited;
  for (;; group = group.parent_path()) {
    const fs::path folder = root / files.mount / group;
    if (const auto limit = read_figure(folder / files.limit)) {
      // The usage counts cached files, which the kernel drops on demand.
      const std::size_t cache = read_figure(folder / "memory.stat", files.active_cache).value_or(0) +
                                read_figure(folder / "memory.stat", files.inactive_cache).value_or(0);
      left = std::min(left, left_of(*limit, left_of(read_figure(folder / files.usage).value_or(0), cache)));
    }
    if (group.empty()) return left;
  }
}

std::size_t left_in_cgroups(const fs::path& root) {
  std::size_t left = kUnlimited;
  std::ifstream file(root / "proc/self/cgroup");
  for (std::string line; std::getline(file, line);) {
    const bool is_v2 = line.starts_with("0::");
    if (!is_v2 && line.find(":memory:") == std::string::npos) continue;
    const fs::path group = line.substr(line.find(':', line.find(':') + 1) + 1);
    left = std::min(left, left_in_cgroup(root, is_v2 ? kCgroupV2 : kCgroupV1, group.relative_path()));
  }
  return left;
}

std::size_t left_of_limit(const fs::path& root, decltype(RLIMIT_AS) resource, std::string_view usage_label) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return kUnlimited;
  return left_of(limit.rlim_cur, kKibibyte * read_figure(root / "proc/self/status", usage_label).value_or(0));
}

}  // namespace

std::size_t available_host_bytes(const fs::path& root) {
  const auto machine_kib = read_figure(root / "proc/meminfo", "MemAvailable:");
  return std::min({machine_kib ? kKibibyte * *machine_kib : kUnlimited, left_in_cgroups(root),
                   left_of_limit(root, RLIMIT_AS, "VmSize:"), left_of_limit(root, RLIMIT_DATA, "VmData:")});
}

void require_memory(std::size_t bytes, std::string_view where, std::string_view task,
                    std::string_view other_remedy) {
  const std::size_t available = available_host_bytes();
  if (bytes <= available) return;
  throw InputError(where, "{} needs {} of memory, but {} is available. {}{} the job more memory.", task,
                   format_bytes(bytes), format_bytes(available), other_remedy,
                   other_remedy.empty() ? "Give" : ", or give");
}

void advise_huge_pages(std::span<std::byte> memory) {
  const std::size_t before = -reinterpret_cast<std::uintptr_t>(memory.data()) % kHugePageBytes;
  if (memory.size() >= before + kHugePageBytes)
    madvise(&memory[before], (memory.size() - before) / kHugePageBytes * kHugePageBytes, MADV_HUGEPAGE);
}

void claim_pages(std::span<std::byte> memory) {
  constexpr std::size_t kPageBytes = 4096;
  // Blocks of a huge page, so that two threads seldom clear the same one.
  const auto claim = [&](std::size_t first, std::size_t end) {
    for (std::size_t at = first; at < end; at += kPageBytes)
      std::atomic_ref(reinterpret_cast<unsigned char&>(memory[at])).fetch_add(0, std::memory_order_relaxed);
  };
  run_blocks(memory.size(), claim, kHugePageBytes);
}

}  // namespace voxdose

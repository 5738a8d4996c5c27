#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string_view>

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

}  // namespace voxdose

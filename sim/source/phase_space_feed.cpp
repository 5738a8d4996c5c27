#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <vector>

#include "sim/problem/phase_space.h"
#include "sim/source/sources.h"

namespace voxdose {
namespace {

constexpr std::size_t kMaxWindowRecords = std::size_t{1} << 21;
constexpr std::size_t kMaxWindowStarts = std::size_t{1} << 23;

/// As many of the histories as every file has room for, with the files' chunks one after another.
PhaseSpaceChunk read_window(std::span<const std::shared_ptr<const PhaseSpace>> files,
                            std::uint64_t first_history, std::uint32_t count) {
  std::vector<PhaseSpaceChunk> chunks;
  for (const auto& file : files) {
    if (first_history + count > file->summary().primaries)
      throw std::out_of_range("a run went past the last primary of a phase space");
    chunks.push_back(file->read(first_history, count, kMaxWindowRecords / files.size()));
    count = static_cast<std::uint32_t>(chunks.back().starts.size() - 1);
  }
  if (chunks.size() == 1) return std::move(chunks[0]);
  PhaseSpaceChunk all;
  for (const PhaseSpaceChunk& chunk : chunks) {
    const auto offset = static_cast<std::uint32_t>(all.records.size());
    for (const std::uint32_t start : std::span(chunk.starts).first(count + 1))
      all.starts.push_back(offset + start);
    all.records.insert(all.records.end(), chunk.records.begin(), chunk.records.begin() + chunk.starts[count]);
  }
  return all;
}

}  // namespace

void for_each_window(const SourceTables& sources, std::uint64_t first_history, std::uint64_t count,
                     const WindowCallback& use) {
  const auto& files = sources.phase_spaces();
  if (files.empty()) {
    use({.first_history = first_history, .histories = static_cast<std::uint32_t>(count)}, {}, {});
    return;
  }
  while (count > 0) {
    const PhaseSpaceChunk chunk = read_window(
        files, first_history, static_cast<std::uint32_t>(std::min(count, kMaxWindowStarts / files.size())));
    const auto histories = static_cast<std::uint32_t>(chunk.starts.size() / files.size() - 1);
    use({first_history, histories, chunk.starts.data(), chunk.records.data()}, chunk.starts, chunk.records);
    first_history += histories;
    count -= histories;
  }
}

}  // namespace voxdose

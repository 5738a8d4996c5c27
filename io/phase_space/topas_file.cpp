// TOPAS's own phase spaces, as its TsSourcePhaseSpace reads them. A record starts with x, y and z in cm, two
// direction cosines, the energy in MeV, the weight, the PDG code, and flags for a negative third cosine and a
// new history. In the ASCII form it is a line.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/base/numbers.h"
#include "io/base/text_file.h"
#include "io/phase_space/stored_file.h"
#include "sim/core/text.h"

namespace voxdose {
namespace {

constexpr std::size_t kMaxRecordBytes = 10'000;

std::uint64_t needed_count(std::string_view text, std::string_view name, const std::string& where) {
  while (!text.empty()) {
    const std::string_view line = trimmed(take_line(text));
    const std::size_t colon = line.find(':');
    if (colon == std::string_view::npos || lower_case(trimmed(line.substr(0, colon))) != lower_case(name))
      continue;
    const auto count = parse_count(trimmed(line.substr(colon + 1)));
    if (count && *count > 0 && *count <= kMaxPrimaries) return *count;
    throw InputError(where, "found {}. Give a whole number above 0, in digits only.", in_quotes(line));
  }
  throw InputError(where, "the line \"{}:\" is missing. Check that the header is whole.", name);
}

/// The next line that is not empty, within the buffer; nothing at the end, or at a line too long for it.
std::optional<std::string_view> next_line(std::istream& stream, std::array<char, kMaxRecordBytes>& buffer) {
  while (stream.getline(buffer.data(), std::ssize(buffer))) {
    std::string_view line = trimmed(buffer.data());
    if (line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
    if (!line.empty()) return line;
  }
  return std::nullopt;
}

/// A line that lacks a number gets an invalid energy, so that it is refused with its place.
void encode_line(std::string_view line, char* record) {
  std::array<double, 10> numbers{};
  bool is_whole = true;
  for (double& number : numbers) {
    const std::string_view word = line.substr(0, line.find_first_of(" \t"));
    const auto value = parse_number(word);
    is_whole = is_whole && value && std::abs(*value) < std::numeric_limits<std::int32_t>::max();
    number = is_whole ? *value : 0;
    line = trimmed(line.substr(word.size()));
  }
  std::array<float, 7> floats{};
  std::ranges::transform(std::span(numbers).first(floats.size()), floats.begin(),
                         [](double number) { return static_cast<float>(number); });
  if (!is_whole) floats[5] = std::numeric_limits<float>::quiet_NaN();
  const auto code = static_cast<std::int32_t>(numbers[7]);
  std::memcpy(record, floats.data(), sizeof floats);
  std::memcpy(record + sizeof floats, &code, sizeof code);
  record[32] = numbers[8] == 0 ? 0 : 1;
  record[33] = numbers[9] == 0 ? 0 : 1;
}

void index_lines(std::istream& stream, RecordLayout& layout, const std::string& where) {
  std::vector<std::uint64_t> starts;
  std::array<char, kMaxRecordBytes> buffer{};
  for (;; ++layout.records) {
    if (layout.records % kBlockRecords == 0) starts.push_back(static_cast<std::uint64_t>(stream.tellg()));
    const auto line = next_line(stream, buffer);
    if (!line) break;
    if (line->find('\r') != std::string_view::npos)
      throw InputError(where, "the particles' lines end in CR alone. Save them with LF or CR LF.");
  }
  if (!stream.eof()) {
    throw InputError(where,
                     "it says ASCII, but particle {} is no line of numbers. Check that the two files belong "
                     "together.",
                     layout.records + 1);
  }
  layout.line_starts = std::make_shared<const std::vector<std::uint64_t>>(std::move(starts));
}

}  // namespace

RecordLayout parse_topas_header(std::string_view text, std::istream& records, std::uint64_t data_bytes,
                                const std::string& where, Notes& notes) {
  const std::string lower = lower_case(text);
  const bool is_ascii = lower.find("topas ascii phase space") != std::string::npos;
  if (!is_ascii && lower.find("topas binary phase space") == std::string::npos) {
    if (lower.find("$record_contents") == std::string::npos) {
      throw InputError(where,
                       "this is not the header of a TOPAS phase space in the ASCII, Binary or Limited form. "
                       "Check the path.");
    }
    RecordLayout limited = parse_iaea_header(text, data_bytes, where, notes);
    limited.has_world_coordinates = true;
    return limited;
  }
  RecordLayout layout{.is_topas = true,
                      .has_world_coordinates = true,
                      .is_big_endian = is_ascii && std::endian::native == std::endian::big,
                      .record_bytes = kTopasRecordBytes,
                      .primaries = needed_count(text, "Number of Original Histories", where),
                      .stated_particles = needed_count(text, "Number of Scored Particles", where),
                      .x = {0},
                      .y = {4},
                      .z = {8},
                      .u = {12},
                      .v = {16},
                      .weight = {24}};
  if (is_ascii) {
    index_lines(records, layout, where);
    return layout;
  }
  layout.record_bytes = needed_count(text, "Number of Bytes per Particle", where);
  if (layout.record_bytes < kTopasRecordBytes || layout.record_bytes > kMaxRecordBytes ||
      data_bytes % layout.record_bytes != 0) {
    throw InputError(where, "it states {} bytes a particle, and their file has {}. Copy both files again.",
                     layout.record_bytes, data_bytes);
  }
  layout.records = data_bytes / layout.record_bytes;
  return layout;
}

bool read_lines_as_records(std::istream& stream, std::span<char> records) {
  std::array<char, kMaxRecordBytes> buffer{};
  for (std::size_t at = 0; at < records.size(); at += kTopasRecordBytes) {
    const auto line = next_line(stream, buffer);
    if (!line) return false;
    encode_line(*line, &records[at]);
  }
  return true;
}

}  // namespace voxdose

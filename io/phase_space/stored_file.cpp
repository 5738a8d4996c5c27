#include "io/phase_space/stored_file.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <fstream>

#include "io/base/text_file.h"
#include "sim/core/text.h"

namespace voxdose {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxHeaderBytes = 1'000'000;

/// Copies that passed through another system may have their suffix in one letter case.
std::optional<fs::path> with_suffix(const fs::path& stem, std::string_view name) {
  const std::string upper = name == "phsp" ? "PHSP" : "HEADER";
  for (const std::string& suffix :
       {fmt::format(".IAEA{}", name), fmt::format(".iaea{}", name), ".IAEA" + upper}) {
    fs::path path = stem.string() + suffix;
    if (std::error_code ignored; fs::exists(path, ignored)) return path;
  }
  return std::nullopt;
}

std::uint64_t size_of(const fs::path& path) {
  std::error_code error;
  if (fs::is_other(path, error))  // Opening a pipe would wait.
    throw InputError(path.string(), "a phase space is read more than once, so it must be a file. Save it.");
  open_input(path);
  return fs::file_size(path);
}

StoredFile with_layout(const fs::path& path, const RecordLayout& layout) {
  return {path.string(), layout, [path] { return std::make_unique<std::ifstream>(path, std::ios::binary); }};
}

StoredFile open_iaea(const fs::path& header, const fs::path& records, Notes& notes) {
  const std::string text = read_text_file(header, kMaxHeaderBytes);
  return with_layout(records, parse_iaea_header(text, size_of(records), header.string(), notes));
}

/// Nothing, unless the path is either file of a TOPAS pair or their stem. Others call their files .phsp too.
std::optional<StoredFile> open_topas(const fs::path& path, Notes& notes) {
  const std::string suffix = lower_case(path.extension().string());
  const bool is_named = suffix == ".phsp" || suffix == ".header";
  std::error_code ignored;
  if (!is_named && fs::is_regular_file(path, ignored)) return std::nullopt;
  const std::string stem = (is_named ? fs::path(path).replace_extension() : path).string();
  const fs::path header = suffix == ".header" ? path : fs::path(stem + ".header");
  const fs::path records = suffix == ".phsp" ? path : fs::path(stem + ".phsp");
  if (suffix != ".header" && !fs::exists(header, ignored)) return std::nullopt;
  size_of(header);
  const std::uint64_t bytes = size_of(records);
  std::ifstream stream = open_input(records);
  return with_layout(records, parse_topas_header(read_text_file(header, kMaxHeaderBytes), stream, bytes,
                                                 header.string(), notes));
}

}  // namespace

StoredFile open_stored_file(const fs::path& path, Notes& notes) {
  const std::string suffix = lower_case(path.extension().string());
  const auto partner = [&](const fs::path& stem, std::string_view name) {
    const auto found = with_suffix(stem, name);
    if (!found) {
      throw InputError(path.string(),
                       "an IAEA phase space is two files, and {}.IAEA{} is missing. Copy both.",
                       stem.filename().string(), name);
    }
    return *found;
  };
  if (suffix == ".iaeaphsp" || suffix == ".iaeaheader") {
    size_of(path);
    const fs::path stem = fs::path(path).replace_extension();
    return suffix == ".iaeaphsp" ? open_iaea(partner(stem, "header"), path, notes)
                                 : open_iaea(path, partner(stem, "phsp"), notes);
  }
  if (std::error_code ignored; !fs::is_regular_file(path, ignored)) {
    if (const auto header = with_suffix(path, "header"))
      return open_iaea(*header, partner(path, "phsp"), notes);
  }
  if (auto topas = open_topas(path, notes)) return std::move(*topas);

  const std::uint64_t bytes = size_of(path);
  std::string start(std::min<std::uint64_t>(bytes, kEgsnrcHeaderBytes), '\0');
  open_input(path).read(start.data(), std::ssize(start));
  return with_layout(path, parse_egsnrc_header(start, bytes, path.string(), notes));
}

std::array<std::uint64_t, 2> hash_of(std::span<const std::byte> bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.low64, hash.high64};
}

std::optional<std::uint64_t> read_block(std::istream& stream, const RecordLayout& layout, std::uint64_t block,
                                        std::vector<char>& bytes) {
  const std::uint64_t first = block * kBlockRecords;
  bytes.resize(std::min(kBlockRecords, layout.records - first) * layout.record_bytes);
  const std::uint64_t start =
      layout.line_starts ? (*layout.line_starts)[block] : layout.first_byte + first * layout.record_bytes;
  stream.seekg(static_cast<std::streamoff>(start));
  const bool is_read = layout.line_starts ? read_lines_as_records(stream, bytes)
                                          : stream.read(bytes.data(), std::ssize(bytes)).good();
  if (!is_read) return std::nullopt;
  return hash_of(std::as_bytes(std::span(bytes)))[0];
}

}  // namespace voxdose

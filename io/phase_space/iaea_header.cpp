// The text header of an IAEA phase space, as the IAEA's own routines (iaea_header.cpp, 2006) read it.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/base/numbers.h"
#include "io/base/text_file.h"
#include "io/phase_space/layout.h"
#include "sim/core/text.h"

namespace voxdose {
namespace {

constexpr std::uint64_t kMaxExtras = 100;
constexpr std::uint64_t kIncrementalHistoryType = 1;
constexpr double kMaxConstant = 1e30;
/// A count may be off by this share, which no dose would show.
constexpr double kCountTolerance = 1e-5;

// The order of RECORD_CONTENTS, and of RECORD_CONSTANT for those that are not stored.
constexpr std::array<std::string_view, 7> kVariables = {"X", "Y", "Z", "U", "V", "W", "weight"};
constexpr std::size_t kW = 5;
constexpr std::size_t kWeight = 6;
constexpr std::array<std::string_view, kStoredKinds.size()> kCountBlocks = {
    "PHOTONS", "ELECTRONS", "POSITRONS", "NEUTRONS", "PROTONS"};

struct Line {
  std::string_view text;  ///< Without its comment; never empty.
  std::size_t number = 0;
};

/// The blocks, each from a line "$NAME:" to the next.
class Header {
 public:
  Header(std::string_view text, std::string where) : where_(std::move(where)) {
    Block* block = nullptr;
    bool in_comment = false;
    for (std::size_t number = 1; !text.empty(); ++number) {
      std::string_view line = trimmed(take_line(text));
      if (const std::size_t colon = line.find(':');
          line.starts_with('$') && colon != std::string_view::npos) {
        const auto [entry, is_new] = blocks_.try_emplace(lower_case(trimmed(line.substr(1, colon - 1))));
        block = &entry->second;
        block->is_repeated = !is_new;
        line.remove_prefix(colon + 1);
        in_comment = false;  // Free text may hold a "/*" that opens none.
      }
      if (in_comment) {
        const std::size_t end = line.find("*/");
        in_comment = end == std::string_view::npos;
        line.remove_prefix(in_comment ? line.size() : end + 2);
      }
      line = line.substr(0, line.find("//"));
      if (const std::size_t start = line.find("/*"); start != std::string_view::npos) {
        in_comment = line.find("*/", start) == std::string_view::npos;
        line = line.substr(0, start);
      }
      if (block != nullptr && !trimmed(line).empty()) block->lines.push_back({trimmed(line), number});
    }
  }

  [[nodiscard]] std::span<const Line> lines(std::string_view name) const {
    const auto block = blocks_.find(lower_case(name));
    if (block == blocks_.end()) return {};
    if (block->second.is_repeated) throw InputError(where_, "${}: occurs twice. Keep one.", name);
    return block->second.lines;
  }

  [[nodiscard]] std::optional<std::uint64_t> find_count(std::string_view name) const {
    const auto found = lines(name);
    return found.empty() ? std::nullopt : std::optional(count(found[0], name, kMaxPrimaries));
  }

  [[nodiscard]] std::uint64_t needed_count(std::string_view name, std::string_view meaning) const {
    const auto value = find_count(name);
    if (value.value_or(0) == 0)
      throw InputError(where_, "${}: is missing or 0. It must give {}.", name, meaning);
    return *value;
  }

  [[nodiscard]] std::uint64_t count(const Line& line, std::string_view name, std::uint64_t most) const {
    const auto value = parse_count(value_of(line));
    if (!value || *value > most) {
      throw InputError(at(line), "{} under ${}: is not a whole number from 0 to {}. Write digits only.",
                       in_quotes(line.text), name, most);
    }
    return *value;
  }

  [[nodiscard]] float constant(const Line& line) const {
    const auto value = parse_fortran_number(value_of(line));
    if (!value || std::abs(*value) > kMaxConstant) {
      throw InputError(at(line), "{} under $RECORD_CONSTANT: is not a usable number. Write one such as 80.5.",
                       in_quotes(line.text));
    }
    return static_cast<float>(*value);
  }

  [[nodiscard]] const std::string& where() const { return where_; }

 private:
  struct Block {
    std::vector<Line> lines;
    bool is_repeated = false;
  };

  [[nodiscard]] std::string at(const Line& line) const { return fmt::format("{}:{}", where_, line.number); }

  /// Words may follow the number, but more digits may not: "50 000" is not 50.
  static std::string_view value_of(const Line& line) {
    const std::string_view word = line.text.substr(0, line.text.find_first_of(" \t"));
    const std::string_view rest = trimmed(line.text.substr(word.size()));
    return !rest.empty() && rest[0] >= '0' && rest[0] <= '9' ? line.text : word;
  }

  std::string where_;
  std::map<std::string, Block> blocks_;
};

/// Returns whether the header counts w as stored, which only its sign ever is.
bool lay_out_variables(const Header& header, std::span<const Line> contents, RecordLayout& layout,
                       Notes& notes) {
  RecordField w;
  const std::array fields = {&layout.x, &layout.y, &layout.z, &layout.u, &layout.v, &w, &layout.weight};
  std::span<const Line> constants = header.lines("RECORD_CONSTANT");
  layout.record_bytes = 1 + sizeof(float);  // The type and the energy.
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (header.count(contents[i], "RECORD_CONTENTS", 1) == 1) {
      fields[i]->offset = layout.record_bytes;
      if (i != kW) layout.record_bytes += sizeof(float);
    } else if (!constants.empty()) {
      fields[i]->constant = header.constant(constants[0]);
      constants = constants.subspan(1);
    } else if (i == kWeight) {  // As in the headers of one maker of linacs.
      fields[i]->constant = 1;
      notes.push_back(fmt::format("{}: it gives no weight, so each particle has 1.", header.where()));
    } else {
      throw InputError(header.where(), "{} is not stored, and $RECORD_CONSTANT: has no line for it. Add one.",
                       kVariables[i]);
    }
  }
  // Which line is which would be a guess, and one that could scale the dose.
  if (!constants.empty() && std::ranges::any_of(fields, [](const auto* field) { return !field->offset; })) {
    throw InputError(header.where(),
                     "$RECORD_CONSTANT: has more lines than there are variables that are not stored. Keep "
                     "one for each 0 among the first seven lines of $RECORD_CONTENTS:.");
  }
  layout.all_go_back = w.constant < 0;
  return w.offset.has_value();
}

void lay_out_record(const Header& header, RecordLayout& layout, Notes& notes) {
  const std::span<const Line> contents = header.lines("RECORD_CONTENTS");
  if (contents.size() < kVariables.size() + 2) {
    throw InputError(header.where(),
                     "$RECORD_CONTENTS: has {} lines, and needs nine: X, Y, Z, U, V, W, weight, extra floats "
                     "and extra longs. Check that this is the header of an IAEA phase space.",
                     contents.size());
  }
  const bool stores_w = lay_out_variables(header, contents, layout, notes);
  const std::uint64_t floats = header.count(contents[kVariables.size()], "RECORD_CONTENTS", kMaxExtras);
  const std::uint64_t longs = header.count(contents[kVariables.size() + 1], "RECORD_CONTENTS", kMaxExtras);
  const std::span<const Line> types = contents.subspan(kVariables.size() + 2);
  for (std::size_t i = 0; i < floats + longs; ++i) {
    if (i >= floats && types.size() >= floats + longs &&
        header.count(types[i], "RECORD_CONTENTS", kMaxPrimaries) == kIncrementalHistoryType)
      layout.increment_offset = layout.record_bytes;
    layout.record_bytes += sizeof(float);
  }

  // The IAEA's routines state four bytes too few if w is constant.
  const std::uint64_t stated = header.find_count("RECORD_LENGTH").value_or(layout.record_bytes);
  if (stated != layout.record_bytes && (stores_w || stated + sizeof(float) != layout.record_bytes)) {
    throw InputError(
        header.where(),
        "$RECORD_LENGTH: is {}, but $RECORD_CONTENTS: comes to {} bytes. Correct the one that is "
        "wrong.",
        stated, layout.record_bytes);
  }
}

void count_records(const Header& header, std::uint64_t data_bytes, RecordLayout& layout, Notes& notes) {
  const std::uint64_t stated = header.needed_count("PARTICLES", "the number of records");
  layout.records = data_bytes / layout.record_bytes;
  const bool is_whole = data_bytes % layout.record_bytes == 0;
  if (is_whole && layout.records == stated) return;
  const double excess = static_cast<double>(layout.records) / static_cast<double>(stated) - 1;
  if (!is_whole || std::abs(excess) > kCountTolerance) {
    throw InputError(header.where(), "it states {} particles of {} bytes, but their file has {} bytes: {}.",
                     stated, layout.record_bytes, data_bytes,
                     layout.records < stated ? "it is truncated, and the dose would be too low. Copy it again"
                                             : "it is too long. Check that the two files belong together");
  }
  notes.push_back(fmt::format("{}: it states {} particles, and their file holds {}.", header.where(), stated,
                              layout.records));
}

}  // namespace

RecordLayout parse_iaea_header(std::string_view text, std::uint64_t data_bytes, const std::string& where,
                               Notes& notes) {
  const Header header(text, where);
  if (header.find_count("FILE_TYPE").value_or(0) != 0)
    throw InputError(where, "$FILE_TYPE: is not 0, so this is an event generator. Name a file of particles.");
  RecordLayout layout;
  lay_out_record(header, layout, notes);
  const std::uint64_t order = header.find_count("BYTE_ORDER").value_or(1234);
  if (order != 1234 && order != 4321)
    throw InputError(where, "$BYTE_ORDER: is {}. Only 1234 and 4321 can be read.", order);
  layout.is_big_endian = order == 4321;
  layout.primaries = header.needed_count("ORIG_HISTORIES", "the number of primaries, to which doses refer");
  count_records(header, data_bytes, layout, notes);
  for (std::size_t i = 0; i < kCountBlocks.size(); ++i)
    layout.stated_counts[i] = header.find_count(kCountBlocks[i]);
  return layout;
}

}  // namespace voxdose

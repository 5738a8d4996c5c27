// A title; the number of rows, the lowest edge in MeV and the mode; then rows of an energy and a weight.
// Modes 0 and 1 give each bin's upper edge, with its particles or its particles per MeV. Mode 2 gives lines,
// and mode 3 the points of a density that is linear between. EGSnrc stops at the announced number of rows.

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/base/numbers.h"
#include "io/base/text_file.h"
#include "io/spectrum/formats.h"
#include "sim/core/input_error.h"

namespace voxdose {
namespace {

constexpr double kMaxRows = TableShape{}.max_rows;
constexpr std::size_t kMaxTitleLines = 10;

struct Line {
  std::size_t number = 0;
  std::vector<double> values;  ///< Those at its start. Fortran ignores what follows those it needs.
  bool has_points = false;

  /// Several may share a line. Without a decimal point, four numbers are more likely two with decimal commas.
  [[nodiscard]] bool is_rows() const {
    return values.size() == 2 || (has_points && values.size() > 2 && values.size() % 2 == 0);
  }
  [[nodiscard]] bool is_head() const {
    const auto is_whole = [](double value) { return value >= 0 && value == std::floor(value); };
    return number > 1 && values.size() == 3 && is_whole(values[0]) && is_whole(values[2]) && values[2] <= 3;
  }
};

/// The next line that is not empty; its number is 0 if there is none. Fortran parts numbers by commas or
/// white space, but a spreadsheet's row has cells.
Line take_numbers(std::string_view& text, std::size_t& line_count) {
  while (!text.empty()) {
    std::string row = plain_text(take_line(text));
    Line line{++line_count, {}, row.find('.') != std::string::npos};
    const bool has_cells = !line.has_points && row.find_first_of(";\t") != std::string::npos &&
                           row.find(",\t") == std::string::npos && row.find(", ") == std::string::npos;
    std::ranges::replace(row, ',', has_cells ? '.' : ' ');
    std::ranges::replace(row, ';', ' ');
    const Cells words = split_cells(row, ' ', 2 * TableShape{}.max_rows);
    if (words.empty()) continue;
    for (const std::string& word : words) {
      const auto value = parse_fortran_number(word);
      if (!value) break;
      line.values.push_back(*value);
    }
    return line;
  }
  return {};
}

}  // namespace

std::optional<SpectrumFile> parse_egsnrc_spectrum(std::string_view text, const std::string& file_name,
                                                  const SpectrumHints& hints) {
  std::size_t line_count = 0;
  Line head = take_numbers(text, line_count);
  // The first line is the title, even if it starts with numbers.
  for (std::size_t i = 0; i < kMaxTitleLines && (head.values.size() < 2 || head.number == 1); ++i)
    head = take_numbers(text, line_count);
  Line line = take_numbers(text, line_count);
  if (!head.is_head() || !line.is_rows()) return std::nullopt;

  const auto where = [&](const Line& at) { return fmt::format("{}: line {}", file_name, at.number); };
  const int mode = static_cast<int>(head.values[2]);
  if (head.values[0] < 1 || head.values[0] > kMaxRows)
    throw InputError(where(head), "a spectrum may have 1 to {} rows. Correct this number.", kMaxRows);
  const auto count = static_cast<std::size_t>(head.values[0]);

  std::vector<FileBin> rows;
  for (; rows.size() < count; line = take_numbers(text, line_count)) {
    if (line.number == 0) {
      throw InputError(
          where(head),
          "this announces {} rows of an EGSnrc spectrum, and {} follow. Check that the file is whole.", count,
          rows.size());
    }
    if (!line.is_rows())
      throw InputError(
          where(line),
          "a row of an EGSnrc spectrum has an energy and a weight. Give both, with decimal points.");
    for (std::size_t i = 0; i < line.values.size() && rows.size() < count; i += 2)
      rows.push_back({line.values[i], line.values[i], line.values[i + 1], where(line)});
  }
  if (mode != 2)
    rows = mode == 3 ? bins_between(rows) : bins_below(std::move(rows), head.values[1], mode == 1);
  const SpectrumHints meaning =
      combined({EnergyUnit::kMev, mode == 2, mode % 2 == 1, false}, hints, file_name);
  constexpr std::array kRowsOfMode = {"bins", "bins", "lines", "points"};
  std::string reading = fmt::format("an EGSnrc spectrum of {} {} (mode {})", count, kRowsOfMode[mode], mode);
  if (line.is_rows()) {
    reading +=
        fmt::format(". As in EGSnrc, the rows from line {} on are not used, since line {} announces no more",
                    line.number, head.number);
  }
  return SpectrumFile{spectrum_of(rows, meaning, file_name), reading};
}

}  // namespace voxdose

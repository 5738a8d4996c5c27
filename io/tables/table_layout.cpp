// Finds a Table in its text: the separator, the titles, the header and the rows.

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "io/base/text_file.h"
#include "io/tables/table.h"
#include "sim/core/input_error.h"
#include "sim/core/text.h"

namespace voxdose {
namespace {

constexpr std::string_view kSeparators = "\t;|, ";
constexpr std::size_t kMaxLinesAbove = 1000;
constexpr std::size_t kMaxLinesInCell = 20;
constexpr std::size_t kLongestTitle = 10'000;

std::size_t count_numbers(const Cells& cells) { return std::ranges::count_if(cells, is_number); }

bool has_unit(const Cells& cells) {
  return std::ranges::any_of(cells, [](const std::string& cell) { return ColumnHeading(cell).is_unit(); });
}

/// Several numbers in one cell show that the line was split in the wrong way.
bool is_jumbled(const std::string& cell) {
  return cell.find_first_not_of("0123456789+-.eE\t;|, ") == std::string::npos &&
         cell.find_first_of("\t;| ") != std::string::npos;
}

/// Rules such as "-----", the fences of Markdown, and the line that tells Excel the separator.
bool is_decoration(std::string_view line) {
  const bool is_rule =
      line.find_first_not_of("-=+|:,; \t") == std::string_view::npos &&
      (line.find("--") != std::string_view::npos || line.find("==") != std::string_view::npos);
  return is_rule || line.starts_with("```") || line.starts_with("sep=");
}

bool is_summary(const Cells& cells) {
  constexpr std::array<std::string_view, 5> kWords = {"total", "totals", "sum", "mean", "average"};
  const auto first = std::ranges::find_if_not(cells, &std::string::empty);
  return std::ranges::count(kWords, ColumnHeading(*first).bare()) > 0;
}

std::string_view without_comment_mark(std::string_view line) {
  return is_comment(line) && trimmed(line)[0] == '#' ? trimmed(trimmed(line).substr(1)) : line;
}

/// The separator that makes the line a row of numbers, beside which there may be remarks; or 0.
char separator_of(std::string_view line, const TableShape& shape) {
  for (const char separator : kSeparators) {
    if (separator != ' ' && line.find(separator) == std::string_view::npos) continue;
    Cells cells = split_cells(line, separator, shape.max_columns);
    if (std::ranges::any_of(cells, is_jumbled)) continue;
    std::erase(cells, "");
    const auto pair = std::ranges::adjacent_find(
        cells, [](const auto& a, const auto& b) { return is_number(a) && is_number(b); });
    // Between spaces, numbers that follow words are part of a title.
    if (pair != cells.end() && (separator != ' ' || pair == cells.begin())) return separator;
    if (shape.is_matrix && cells.size() == 1 && is_number(cells[0])) return separator;
  }
  return 0;
}

/// Between spaces, a unit in brackets belongs to the name before it.
Cells split_header(std::string_view line, char separator, std::size_t max_cells) {
  Cells names;
  for (std::string& cell : split_cells(line, separator, max_cells)) {
    if (separator == ' ' && !names.empty() && (cell.starts_with('(') || cell.starts_with('['))) {
      names.back() += " " + cell;
    } else {
      names.push_back(std::move(cell));
    }
  }
  return names;
}

/// One name for each column, or none. Names may hold spaces even where spaces part the columns.
Cells split_names(std::string_view line, std::size_t columns) {
  std::string gaps_marked(line);
  for (std::size_t at = 0; (at = gaps_marked.find("  ", at)) != std::string::npos;) gaps_marked[at] = '\t';
  for (const char separator : kSeparators) {
    Cells names = split_header(line, separator, 2 * columns);
    if (names.size() != columns && separator == '\t') {
      names = split_cells(gaps_marked, separator, kLongestTitle);
      std::erase(names, "");
    }
    if (names.size() == columns) return names;
  }
  if (columns != 2) return {};
  // "Energy (keV) Photons per keV": the first name ends with its unit.
  for (const std::string_view word : words_of(line)) {
    const std::size_t cut = line.find(' ', word.data() - line.data());
    if (cut != std::string_view::npos && (ColumnHeading(word).is_unit() || lower_case(word) == "hu"))
      return {std::string(line.substr(0, cut)), std::string(trimmed(line.substr(cut)))};
  }
  return {};
}

void join_units(Cells& names, const Cells& units) {
  for (std::size_t i = 0; i < std::min(names.size(), units.size()); ++i) {
    const std::string unit = ColumnHeading(units[i]).bare();
    const bool adds = unit.empty() ? ColumnHeading(units[i]).is_unit() : !ColumnHeading(names[i]).has({unit});
    if (adds) names[i] = std::string(trimmed(names[i] + " " + units[i]));
  }
}

}  // namespace

/// The lines that are not empty or decoration. A cell in quotes may run over several.
class Table::Lines {
 public:
  Lines(std::string_view text, std::size_t first_number) : rest_(text), number_(first_number) {}

  std::optional<Line> next() {
    while (!rest_.empty()) {
      Line line{number_++, take_line(rest_)};
      if (!is_comment(line.text) && opens_quote(line.text)) close_quote(line);
      const bool is_empty = line.text.find_first_not_of(' ') == std::string_view::npos;
      if (!is_empty && !is_decoration(line.text)) return line;
    }
    return std::nullopt;
  }

  std::optional<Line> next_uncommented() {
    std::optional<Line> line = next();
    while (line && is_comment(line->text)) line = next();
    return line;
  }

 private:
  static bool has_odd_quotes(std::string_view text) { return std::ranges::count(text, '"') % 2 == 1; }

  static bool opens_quote(std::string_view text) {
    const std::size_t last = text.rfind('"');
    return has_odd_quotes(text) && (last == 0 || kSeparators.find(text[last - 1]) != std::string_view::npos);
  }

  void close_quote(Line& line) {
    std::string_view rest = rest_;
    for (std::size_t more = 1; more < kMaxLinesInCell && !rest.empty(); ++more) {
      const std::string_view last = take_line(rest);
      if (!has_odd_quotes(last)) continue;
      if (opens_quote(last) && !last.starts_with('"')) return;  // Two ditto marks must not join two rows.
      line.text = {line.text.begin(), last.end()};
      rest_ = rest;
      number_ += more;
      return;
    }
  }

  std::string_view rest_;
  std::size_t number_;
};

Table::Table(std::string_view text, std::string file_name, const HeaderTest& is_header,
             std::string_view wanted_header)
    : text_(std::make_unique<std::string>(plain_text(text))), file_name_(std::move(file_name)) {
  Lines lines(*text_, 1);
  bool has_plain_header = false;
  for (Lines below = lines; const auto line = below.next(); lines = below) {
    if (is_comment(line->text)) {
      // NumPy and gnuplot write the header as a comment.
      if (!has_plain_header) take_header({line->number, without_comment_mark(line->text)}, below, is_header);
    } else if (take_header(*line, below, is_header)) {
      has_plain_header = true;  // A title may use a header's words, so the last such line counts.
    } else if (const Cells cells = split(line->text); !header_.empty() && !cells.empty()) {
      if (!take_units(cells, below)) break;
    }
  }
  if (header_.empty()) {
    const bool has_signs = std::ranges::any_of(*text_, [](char byte) { return (byte & 0x80) != 0; });
    const auto first = Lines(*text_, 1).next_uncommented();
    const bool has_names = first && separator_of(first->text, shape_) == 0 && !words_of(first->text).empty();
    throw InputError(
        file_name_, "found no header{}. Put a line above the numbers with {}.{}",
        has_names
            ? fmt::format(" with known names and units: line {} is {}", first->number, in_quotes(first->text))
            : "",
        wanted_header, has_signs ? " If a unit has a sign, as degrees do, save the file as UTF-8." : "");
  }
  take_rows(lines, header_.size());
  if (rows_.empty())
    throw InputError(where_header(), "no rows follow the header. Check that the file is whole.");
}

Table::Table(std::string_view text, std::string file_name, const TableShape& shape)
    : text_(std::make_unique<std::string>(plain_text(text))),
      file_name_(std::move(file_name)),
      shape_(shape) {
  std::vector<Line> above;
  Lines lines(*text_, shape_.first_line);
  for (Lines below = lines; const auto line = below.next(); lines = below) {
    if (above.size() == kMaxLinesAbove) return;
    separator_ = is_comment(line->text) ? '\0' : separator_of(line->text, shape_);
    Cells cells = separator_ == 0 ? Cells{} : split(line->text);
    if (!cells.empty() && !is_number(cells[0])) {
      // "Field,10,10" may be a row with a label, or a detail above the header.
      const auto next = Lines(below).next_uncommented();
      if (next && separator_of(next->text, shape_) == 0) cells.clear();
    }
    if (cells.empty()) {
      above.push_back(*line);
      continue;
    }
    if (separator_ == '\t' && tabs_only_align(lines)) separator_ = ' ';
    cells = split(line->text);
    header_.resize(cells.size());
    header_line_ = line->number;
    refuse_damaged_row(above, count_numbers(cells));
    take_titles(above, line->text);
    take_rows(lines, std::ranges::find_if_not(cells, is_number) - cells.begin());
    return;
  }
  // Rows of percentages look like titles.
  for (const Line& line : above) {
    if (is_comment(line.text)) continue;
    for (const char separator : kSeparators) {
      const Cells cells = split_cells(line.text, separator, shape_.max_columns);
      const auto found = std::ranges::find_if(cells, is_percentage);
      if (found != cells.end() && (found == cells.begin() || is_number(cells[0])))
        refuse_percentage(where(line.number), *found);
    }
  }
}

/// Whether tabs only align the columns, as in a file typed by hand: some row has numbers separated by spaces,
/// or by several tabs.
bool Table::tabs_only_align(Lines lines) const {
  bool is_uneven = false;
  std::size_t width = 0;
  while (const auto line = lines.next_uncommented()) {
    const Cells cells = split(line->text);
    const std::size_t numbers = count_numbers(split_cells(line->text, ' ', shape_.max_columns));
    if (cells.empty()) continue;
    if (width != 0 && numbers != width) return false;
    width = numbers;
    is_uneven = is_uneven || std::ranges::any_of(cells, is_jumbled) ||
                (!shape_.is_matrix && std::ranges::count(cells, "") > 0 && count_numbers(cells) > 0 &&
                 count_numbers(cells) + std::ranges::count(cells, "") == cells.size());
  }
  return is_uneven;
}

bool Table::take_header(const Line& line, Lines below, const HeaderTest& is_header) {
  const auto next = below.next();
  for (const char separator : kSeparators) {
    Cells cells = split_header(line.text, separator, shape_.max_columns);
    if (!is_header(cells)) {
      const Cells units = next ? split_cells(next->text, separator, shape_.max_columns) : Cells{};
      if (cells.size() < 2 || !has_unit(units) || count_numbers(units) > 0) continue;
      Cells joined = cells;
      join_units(joined, units);
      if (!is_header(joined)) continue;
    }
    separator_ = separator;
    header_ = std::move(cells);
    header_line_ = line.number;
    if (header_.size() > shape_.max_columns)
      throw InputError(where_header(), "a table may have {} columns. Remove those not needed.",
                       shape_.max_columns);
    return true;
  }
  return false;
}

/// A unit stands above numbers. Above other text, "cm" is a remark in a row of numbers.
bool Table::take_units(const Cells& cells, Lines below) {
  const auto line = below.next_uncommented();
  const Cells next = line ? split(line->text) : Cells{};
  bool is_units = std::ranges::all_of(cells, [](const auto& cell) { return cell.empty() || cell == "-"; });
  for (std::size_t i = 0; i < std::min(cells.size(), next.size()); ++i)
    is_units = is_units || (ColumnHeading(cells[i]).is_unit() && is_number(next[i]));
  if (is_units) join_units(header_, cells);
  return is_units;
}

/// A first row with a typing error must not vanish as a title.
void Table::refuse_damaged_row(std::span<const Line> above, std::size_t numbers) const {
  for (std::size_t i = above.size(); i-- > 0;) {
    const Line* const line = &above[i];
    const Cells cells = split(line->text);
    if (cells.empty() || is_comment(line->text)) continue;
    const std::size_t like_numbers = count_numbers(cells) + std::ranges::count_if(cells, is_missing_number);
    if (cells.size() > header_.size() || 2 * like_numbers < numbers) return;
    const auto slip = std::ranges::find_if_not(cells, is_number);
    throw InputError(
        where(line->number),
        "found {} where the rows below have a number. Give a plain number, or start a title with #.",
        slip == cells.end() || slip->empty() ? "nothing" : in_quotes(*slip));
  }
}

void Table::take_titles(std::span<const Line> above, std::string_view first_row) {
  for (const Line& line : above) {
    const std::string_view title = without_comment_mark(line.text).substr(0, kLongestTitle);
    if (!words_of(title).empty()) {
      titles_.emplace_back(title);
      header_line_ = line.number;
    } else if (titles_.empty() && separator_ != ' ' && split(line.text).empty()) {
      blank_line_ = line.number;
    }
  }
  if (titles_.empty()) return;
  // The first row may leave its last cells empty, or its remarks out.
  if (const Cells all = split(titles_.back());
      all.size() > header_.size() && separator_ != ' ' &&
      (ColumnHeading(all.back()).is_label() ||
       std::ranges::count(first_row, separator_) + 1 == std::ssize(all)))
    header_.resize(all.size());
  Cells names = split_names(titles_.back(), header_.size());
  if (titles_.size() > 1 && has_unit(names)) {
    if (Cells upper = split_names(titles_[titles_.size() - 2], header_.size()); !upper.empty()) {
      const Cells units = std::exchange(names, std::move(upper));
      join_units(names, units);
    }
  }
  if (!names.empty()) header_ = std::move(names);
}

void Table::check_width(const Line& line, const Cells& cells, std::size_t least_cells) const {
  if (cells.size() > shape_.max_columns)
    throw InputError(where(line.number), "a table may have {} columns. Thin it out.", shape_.max_columns);
  if (shape_.is_matrix) return;
  // Words may follow, but not between commas, where they could come after a decimal comma.
  if (cells.size() > header_.size() && (separator_ == ',' || is_number(cells[header_.size()]))) {
    throw InputError(where(line.number), "this row has {} cells and line {} has {}. Name every column{}.",
                     cells.size(), header_line_, header_.size(),
                     separator_ == ',' ? ", and write numbers with a decimal point" : "");
  }
  // With no mark for an empty cell, a short row would shift the columns.
  if (separator_ == ' ' && cells.size() < least_cells) {
    throw InputError(where(line.number),
                     "this row has {} cells, and not {}. Fill every cell, and use names without spaces.",
                     cells.size(), least_cells);
  }
}

void Table::take_rows(Lines lines, std::size_t least_cells) {
  column_marks_.resize(header_.size());
  std::size_t summary_line = 0;
  while (const auto line = lines.next_uncommented()) {
    const Cells cells = split(line->text);
    if (cells.empty()) {
      if (blank_line_ == 0 && separator_ != ' ') blank_line_ = line->number;
      continue;
    }
    if (!is_number(cells[0]) && is_summary(cells)) {
      summary_line = line->number;
      continue;
    }
    if (summary_line != 0) throw InputError(where(summary_line), "rows follow this total. Remove it.");
    check_width(*line, cells, least_cells);
    if (rows_.size() == shape_.max_rows)
      throw InputError(where(line->number), "a table may have {} rows. Thin it out.", shape_.max_rows);
    rows_.push_back({*line, figures_.size(), cells.size()});
    for (std::size_t column = 0; column < cells.size(); ++column) {
      figures_.push_back(read_figure(cells[column]));
      if (column >= header_.size()) continue;
      column_marks_[column].add(figures_.back());
      marks_.add(figures_.back());
    }
  }
}

void Table::refuse_blanks() const {
  if (blank_line_ != 0) {
    throw InputError(where(blank_line_),
                     "a row of empty cells could be a gap or closed cells. Remove it, or write 0 in them.");
  }
  const auto ends_blank = [&](const Row& row) {
    const std::string_view text = row.line.text;
    return text[text.find_last_not_of(" \"")] == separator_ && !(separator_ == '|' && text.starts_with('|'));
  };
  if (!rows_.empty() && std::ranges::all_of(rows_, ends_blank)) {
    throw InputError(
        where_row(0),
        "every row ends in an empty cell, which could be a margin or a closed cell. Remove the last "
        "separator of each row, or write 0 after it.");
  }
}

}  // namespace voxdose

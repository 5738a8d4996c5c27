#include "io/table.h"

#include <algorithm>
#include <array>
#include <utility>

#include "io/input_error.h"
#include "io/numbers.h"
#include "io/text.h"

namespace voxdose {
namespace {

constexpr std::string_view kSeparators = "\t;,| ";
constexpr std::size_t kMaxColumns = 100;
constexpr std::size_t kMaxRows = 100'000;

bool is_length_unit(std::string cell) {
  std::erase_if(cell, [](char c) { return c == '(' || c == ')' || c == '[' || c == ']'; });
  return cell == "cm" || cell == "mm";
}

/// The cells of the first line that has any and is no comment.
Cells first_row(std::string_view text, char separator) {
  Cells cells;
  while (cells.empty() && !text.empty()) {
    if (const std::string_view line = take_line(text); !is_comment(line))
      cells = split_cells(line, separator, kMaxColumns);
  }
  return cells;
}

/// A unit stands above numbers. Above other text, "cm" is a remark in a row of numbers.
bool is_row_of_units(const Cells& cells, std::string_view below, char separator) {
  if (std::ranges::none_of(cells, is_length_unit)) return false;
  const Cells next = first_row(below, separator);
  for (std::size_t i = 0; i < std::min(cells.size(), next.size()); ++i) {
    if (is_length_unit(cells[i]) && is_number(next[i])) return true;
  }
  return false;
}

}  // namespace

Cells split_cells(std::string_view line, char separator, std::size_t max_cells) {
  Cells cells(1);
  bool in_quote = false;
  for (const char c : line) {
    const bool separates = c == separator || (separator == ' ' && c == '\t');
    if (c == '"') {
      in_quote = !in_quote;
    } else if (in_quote || !separates) {
      cells.back() += c;
    } else if (separator != ' ' || !cells.back().empty()) {
      if (cells.size() > max_cells) break;
      cells.emplace_back();
    }
  }
  for (std::string& cell : cells) cell = std::string(trimmed(cell));
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

bool is_number(std::string cell) {
  std::ranges::replace(cell, ',', '.');
  return parse_number(cell).has_value();
}

bool is_comment(std::string_view line) {
  constexpr std::array kErrors = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"};
  line = trimmed(line);
  return line.starts_with('#') &&
         std::ranges::none_of(kErrors, [&](const char* error) { return line.starts_with(error); });
}

bool could_be_thousands(std::string_view cell) {
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  const std::size_t comma = cell.find(',');
  return comma >= 1 && comma <= 3 && cell.size() == comma + 4 && cell[0] != '0' &&
         cell.find_first_not_of("0123456789,") == std::string_view::npos;
}

Table::Table(std::string_view text, std::string file_name, const HeaderTest& is_header,
             std::string_view wanted_header)
    : file_name_(std::move(file_name)) {
  bool has_plain_header = false;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = take_line(text);
    if (trimmed(line).empty()) continue;
    if (is_comment(line)) {
      // NumPy and gnuplot write the header as a comment.
      if (rows_.empty() && !has_plain_header)
        take_header(trimmed(trimmed(line).substr(1)), number, is_header);
    } else if (rows_.empty() && take_header(line, number, is_header)) {
      has_plain_header = true;  // A title may use a header's words, so the last such line counts.
    } else if (!header_.cells.empty()) {
      take_row(line, number, text);
    }
  }
  if (header_.cells.empty())
    throw InputError(file_name_, "found no header. Put a line above the numbers with {}.", wanted_header);
  if (rows_.empty())
    throw InputError(where_header(), "no rows follow the header. Check that the file is whole.");
}

bool Table::take_header(std::string_view line, std::size_t number, const HeaderTest& is_header) {
  for (const char separator : kSeparators) {
    Cells cells = split_cells(line, separator, kMaxColumns);
    if (!is_header(cells)) continue;
    separator_ = separator;
    header_ = {number, std::move(cells)};
    if (header_.cells.size() > kMaxColumns) {
      throw InputError(where_header(), "a table may have {} columns. Remove those not needed.", kMaxColumns);
    }
    return true;
  }
  return false;
}

void Table::take_row(std::string_view line, std::size_t number, std::string_view below) {
  Row row{number, split_cells(line, separator_, kMaxColumns)};
  if (row.cells.empty()) return;
  if (row.cells.size() > header_.cells.size()) {
    throw InputError(where(row), "this row has {} cells and the header has {}. Name every column{}.",
                     row.cells.size(), header_.cells.size(),
                     separator_ == ',' ? ", and write numbers with a decimal point" : "");
  }
  if (rows_.empty() && is_row_of_units(row.cells, below, separator_)) {
    for (std::size_t i = 0; i < row.cells.size(); ++i) header_.cells[i] += " " + row.cells[i];
    return;
  }
  // With no mark for an empty cell, a short row would shift the columns.
  if (separator_ == ' ' && row.cells.size() < header_.cells.size()) {
    throw InputError(
        where(row), "this row has {} cells and the header has {} words. Use commas, or names without spaces.",
        row.cells.size(), header_.cells.size());
  }
  if (rows_.size() == kMaxRows)
    throw InputError(where(row), "a table may have {} rows. Thin it out.", kMaxRows);
  row.cells.resize(header_.cells.size());
  rows_.push_back(std::move(row));
}

Table::Table(std::string_view rows, std::string file_name, std::size_t first_line, char separator,
             Cells names)
    : file_name_(std::move(file_name)), separator_(separator), header_{first_line, std::move(names)} {
  for (std::size_t number = first_line; !rows.empty(); ++number) {
    if (const std::string_view line = take_line(rows); !is_comment(line)) take_row(line, number, {});
  }
}

std::string Table::where(const Row& row) const { return fmt::format("{}: line {}", file_name_, row.line); }

/// Commas are decimal ones if no number in the column has a point, and one of them cannot mark thousands.
void Table::refuse_ambiguous_commas(std::size_t column) const {
  const Row* with_comma = nullptr;
  bool has_point = false;
  bool has_sure_comma = false;
  for (const Row& row : rows_) {
    const std::string& cell = row.cells[column];
    has_point = has_point || cell.find('.') != std::string::npos;
    if (cell.find(',') == std::string::npos) continue;
    if (with_comma == nullptr) with_comma = &row;
    has_sure_comma = has_sure_comma || !could_be_thousands(cell);
  }
  if (with_comma != nullptr && (has_point || !has_sure_comma)) {
    throw InputError(
        where(*with_comma),
        "the comma in {} could mark decimals or thousands. Save the numbers with a decimal point only.",
        in_quotes(with_comma->cells[column]));
  }
}

std::vector<double> Table::numbers(std::size_t column) const {
  std::vector<double> numbers;
  numbers.reserve(rows_.size());
  for (const Row& row : rows_) {
    std::string cell = row.cells[column];
    std::ranges::replace(cell, ',', '.');
    const auto number = parse_number(cell);
    if (!number) {
      throw InputError(
          where(row),
          "found {} under {}. Give a plain number, with no unit or thousands mark, or remove the row.",
          cell.empty() ? "nothing" : in_quotes(row.cells[column]), in_quotes(header_.cells[column]));
    }
    numbers.push_back(*number);
  }
  refuse_ambiguous_commas(column);
  return numbers;
}

}  // namespace voxdose

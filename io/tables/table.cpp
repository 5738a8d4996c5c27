// The cells and numbers of a Table, whose rows table_layout.cpp has found.

#include "io/tables/table.h"

#include <algorithm>
#include <cmath>

#include "sim/core/input_error.h"
#include "sim/core/text.h"

namespace voxdose {

void Table::Marks::add(const Figure& figure) {
  if (figure.kind == Figure::Kind::kUnmarked)
    largest_unmarked = std::max(largest_unmarked, std::abs(figure.value));
  if (figure.kind != Figure::Kind::kDecimal && figure.kind != Figure::Kind::kGrouped) return;
  (figure.decimal_mark == '.' ? point : comma) = true;
  grouped = grouped || figure.kind == Figure::Kind::kGrouped;
}

std::string Table::where(std::size_t line) const { return fmt::format("{}: line {}", file_name_, line); }

Cells Table::split(std::string_view line) const { return split_cells(line, separator_, shape_.max_columns); }

Figure Table::figure(std::size_t row, std::size_t column) const {
  return column < width(row) ? figures_[rows_[row].first + column] : Figure{};
}

std::string Table::cell(std::size_t row, std::size_t column) const {
  return column < width(row) ? split(rows_[row].line.text)[column] : "";
}

/// The other numbers of the column, or else of the table, show which mark is the decimal one. If none does,
/// it is a point, except where a spreadsheet that writes decimal commas could have saved the file.
double Table::settle(const Figure& doubtful, std::size_t row, std::size_t column) const {
  const Marks& own = shape_.is_matrix ? marks_ : column_marks_[column];
  const bool column_tells = own.point || own.comma;
  const Marks& shown = column_tells ? own : marks_;
  const bool is_point = doubtful.decimal_mark == '.';
  const bool is_decimal = is_point ? shown.point : shown.comma;
  const bool other_is_decimal = is_point ? shown.comma : shown.point;
  const bool has_hundreds = own.largest_unmarked >= 100;
  if (other_is_decimal) {
    if (!is_decimal && (shown.grouped || (separator_ == ',' && !is_point) || (has_hundreds && !column_tells)))
      return std::round(1000 * doubtful.value);
  } else if (column_tells || (is_point && separator_ == ',')) {
    return doubtful.value;
  } else {
    // Whatever writes 1.200 for 1.2 writes 850.000 for 850.
    const bool is_padded = std::llround(1000 * doubtful.value) % 10 == 0;
    if (is_decimal
            ? !(is_padded && has_hundreds)
            : is_point && separator_ != ';' && !has_hundreds && !(is_padded && own.largest_unmarked > 0))
      return doubtful.value;
  }
  throw InputError(where_row(row), "the {} in {} could mark decimals or thousands. Write {:.0f} or {:.4f}.",
                   is_point ? "point" : "comma", in_quotes(cell(row, column)), 1000 * doubtful.value,
                   doubtful.value);
}

double Table::number(std::size_t row, std::size_t column) const {
  const Figure found = figure(row, column);
  if (found.kind == Figure::Kind::kDoubtful) return settle(found, row, column);
  if (found.is_number()) return found.value;
  if (const std::string text = cell(row, column); is_percentage(text))
    refuse_percentage(where_row(row), text);
  const bool is_named = column < header_.size() && !header_[column].empty() && !shape_.is_matrix;
  throw InputError(
      where_row(row), "found {} {}. Give a plain number, with no unit{}.",
      found.kind == Figure::Kind::kEmpty ? "nothing" : in_quotes(cell(row, column)),
      is_named ? "under " + in_quotes(header_[column]) : fmt::format("in column {}", column + 1),
      shape_.is_matrix ? ", in every cell, and no labels for rows or columns" : ", or remove the row");
}

std::vector<double> Table::numbers(std::size_t column) const {
  std::vector<double> numbers(rows());
  for (std::size_t row = 0; row < rows(); ++row) numbers[row] = number(row, column);
  return numbers;
}

bool Table::is_remarks(std::size_t column) const {
  bool has_number = false;
  for (std::size_t row = 0; row < rows() && !has_number; ++row) has_number = figure(row, column).is_number();
  return !has_number || ColumnHeading(header_[column]).is_label();
}

bool Table::counts_rows(std::size_t column) const {
  const double first = figure(0, column).value == 1 ? 1 : 0;
  for (std::size_t row = 0; row < rows(); ++row) {
    const Figure found = figure(row, column);
    if (!found.is_number() || found.value != first + static_cast<double>(row)) return false;
  }
  return true;
}

}  // namespace voxdose

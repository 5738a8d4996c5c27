#pragma once

// Tables of numbers in text, as spreadsheets and instruments save them.

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace voxdose {

using Cells = std::vector<std::string>;

/// Separators within double quotes are text. A space stands for any run of white space. Empty cells at the
/// end are dropped, and splitting stops just past `max_cells`.
Cells split_cells(std::string_view line, char separator, std::size_t max_cells);

/// With a decimal point or a decimal comma.
bool is_number(std::string cell);

/// A spreadsheet's errors start with # too, but are not comments: they must not make a row vanish.
bool is_comment(std::string_view line);

/// Such as "1,234", which is 1234 in some countries.
bool could_be_thousands(std::string_view cell);

class Table {
 public:
  using HeaderTest = std::function<bool(const Cells&)>;

  /// The header is a line that passes the test when split at tabs, semicolons, commas, bars or
  /// spaces, tried in that order; the rows are split in the same way. Lines above it, empty ones and those
  /// that start with # are skipped. A row of units under it joins the names. `wanted_header` describes it for
  /// the InputError that is thrown if there is none.
  Table(std::string_view text, std::string file_name, const HeaderTest& is_header,
        std::string_view wanted_header);
  /// Rows whose columns the caller names. They start at line `first_line` of their file.
  Table(std::string_view rows, std::string file_name, std::size_t first_line, char separator, Cells names);

  [[nodiscard]] const Cells& header() const { return header_.cells; }
  [[nodiscard]] std::string where_header() const { return where(header_); }
  [[nodiscard]] std::string where_row(std::size_t row) const { return where(rows_[row]); }

  /// A column's numbers, with a decimal point or a decimal comma. Throws InputError for any other cell.
  [[nodiscard]] std::vector<double> numbers(std::size_t column) const;

 private:
  struct Row {
    std::size_t line = 0;
    Cells cells;
  };

  [[nodiscard]] std::string where(const Row& row) const;
  bool take_header(std::string_view line, std::size_t number, const HeaderTest& is_header);
  /// The text `below` tells a row of units from one of numbers.
  void take_row(std::string_view line, std::size_t number, std::string_view below);
  void refuse_ambiguous_commas(std::size_t column) const;

  std::string file_name_;
  char separator_ = ',';
  Row header_;
  std::vector<Row> rows_;
};

}  // namespace voxdose

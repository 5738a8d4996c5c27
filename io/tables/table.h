#pragma once

// The one reader of tables of numbers in text, as people, spreadsheets and instruments save them.

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/tables/cells.h"

namespace voxdose {

struct TableShape {
  std::size_t max_rows = 100'000;
  std::size_t max_columns = 100;
  std::size_t first_line = 1;  ///< The line of its file at which the text starts.
  /// All cells hold one quantity, and their place is their meaning. A row may then be a single number.
  bool is_matrix = false;
};

/// Cells are separated by tabs, semicolons, bars, commas or spaces. Titles above the table, empty rows,
/// comments and totals below it are skipped. Everything throws InputError.
class Table {
 public:
  using HeaderTest = std::function<bool(const Cells&)>;

  /// A table under a header, which is a line that passes the test. A row of units under it joins the names.
  /// `wanted_header` describes it, for the message if there is none.
  Table(std::string_view text, std::string file_name, const HeaderTest& is_header,
        std::string_view wanted_header);
  /// A table that starts at the first row of numbers, and has no rows if there is none. The line above gives
  /// the names if it has one for each column; else they are empty.
  Table(std::string_view text, std::string file_name, const TableShape& shape);

  [[nodiscard]] const Cells& header() const { return header_; }
  /// The lines above the numbers that hold words, in a table that starts at its numbers.
  [[nodiscard]] const Cells& titles() const { return titles_; }
  [[nodiscard]] std::size_t rows() const { return rows_.size(); }
  /// The number of cells in a row, without empty ones at its end.
  [[nodiscard]] std::size_t width(std::size_t row) const { return rows_[row].width; }
  [[nodiscard]] std::string where_header() const { return where(header_line_); }
  [[nodiscard]] std::string where_row(std::size_t row) const { return where(rows_[row].line.number); }

  [[nodiscard]] std::string cell(std::size_t row, std::size_t column) const;
  /// Refuses text, and a mark that could be for decimals or for thousands.
  [[nodiscard]] double number(std::size_t row, std::size_t column) const;
  [[nodiscard]] std::vector<double> numbers(std::size_t column) const;

  /// Whether the column has no number, or is named as one of remarks or labels.
  [[nodiscard]] bool is_remarks(std::size_t column) const;
  /// Whether the column goes up by 1 from 0 or 1.
  [[nodiscard]] bool counts_rows(std::size_t column) const;
  /// Refuses rows and last columns of empty cells, which in a matrix could be margins or zeros.
  void refuse_blanks() const;

 private:
  struct Line {
    std::size_t number = 0;
    std::string_view text;
  };
  struct Row {
    Line line;
    std::size_t first = 0;  ///< In `figures_`.
    std::size_t width = 0;
  };
  /// What the numbers of a column, or of the table, show about their marks.
  struct Marks {
    bool point = false, comma = false;  ///< Whether each is used as a decimal mark.
    bool grouped = false;               ///< Some number has a mark for thousands.
    double largest_unmarked = 0;

    void add(const Figure& figure);
  };
  class Lines;

  [[nodiscard]] std::string where(std::size_t line) const;
  [[nodiscard]] Cells split(std::string_view line) const;
  [[nodiscard]] Figure figure(std::size_t row, std::size_t column) const;
  [[nodiscard]] double settle(const Figure& doubtful, std::size_t row, std::size_t column) const;
  [[nodiscard]] bool tabs_only_align(Lines lines) const;

  bool take_header(const Line& line, Lines below, const HeaderTest& is_header);
  bool take_units(const Cells& cells, Lines below);
  void refuse_damaged_row(std::span<const Line> above, std::size_t numbers) const;
  void take_titles(std::span<const Line> above, std::string_view first_row);
  void take_rows(Lines lines, std::size_t least_cells);
  void check_width(const Line& line, const Cells& cells, std::size_t least_cells) const;

  std::unique_ptr<const std::string> text_;  ///< The rows' lines are views of it.
  std::string file_name_;
  TableShape shape_;
  char separator_ = ',';
  Cells header_;
  std::size_t header_line_ = 0;
  Cells titles_;
  std::vector<Row> rows_;
  std::vector<Figure> figures_;
  std::vector<Marks> column_marks_;
  Marks marks_;
  std::size_t blank_line_ = 0;  ///< The first line of separators only, unless it sets off a title.
};

}  // namespace voxdose

#pragma once

// The cells of a table in text: how a line is split into them, and what a number or a column's name says.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace voxdose {

using Cells = std::vector<std::string>;

/// Spells in ASCII the minus signs, spaces, quotes and digits that word processors and spreadsheets write.
std::string plain_text(std::string_view text);

/// Separators within double quotes are text. A space stands for any run of white space. Empty cells at the
/// end are dropped, as is a comment after numbers, and splitting stops just past `max_cells`.
Cells split_cells(std::string_view line, char separator, std::size_t max_cells);

/// Comments start with #. A spreadsheet's errors do too, but are not comments: they must not hide a row.
bool is_comment(std::string_view line);

/// Whether the cell is a placeholder such as "n/a", "nan" or a spreadsheet's error.
bool is_missing_number(std::string_view cell);

/// What one cell says, before the rest of its table shows which mark is the decimal one.
struct Figure {
  enum class Kind : std::uint8_t {
    kEmpty,
    kText,
    kUnmarked,  ///< 850 or 1e3
    kDecimal,   ///< 0.5 or 12,25
    kGrouped,   ///< 1,234.5 or 1.234.567
    kDoubtful,  ///< 1.200 or 1,200, whose value is given as 1.2
  };

  double value = 0;
  Kind kind = Kind::kEmpty;
  char decimal_mark = 0;

  [[nodiscard]] bool is_number() const { return kind > Kind::kText; }
};

Figure read_figure(std::string_view cell);
inline bool is_number(std::string_view cell) { return read_figure(cell).is_number(); }

/// The runs of ASCII letters, as views of the text.
std::vector<std::string_view> words_of(std::string_view text);

/// A column's name. Letter case and punctuation do not count, so "Depth [mm]" is "depth_mm".
class ColumnHeading {
 public:
  explicit ColumnHeading(std::string_view name);

  /// In lower case.
  [[nodiscard]] const std::string& text() const { return text_; }
  /// Its letters and digits alone.
  [[nodiscard]] std::string bare() const;
  [[nodiscard]] bool has(std::initializer_list<std::string_view> any_word) const;

  /// Whether it is only a unit, such as "(mm)" or "%".
  [[nodiscard]] bool is_unit() const;
  /// Whether it names a column that holds no quantity, such as "Remarks" or "Spot no.".
  [[nodiscard]] bool is_label() const;
  /// If this heading is `name`, such as "x_cm", in any unit, returns the factor to the unit of `name`.
  [[nodiscard]] std::optional<double> factor_to(std::string_view name) const;

 private:
  std::string text_;
};

/// Whether the cell is like "85%", which could stand for 85 or for 0.85.
bool is_percentage(std::string_view cell);
[[noreturn]] void refuse_percentage(const std::string& where, std::string_view cell);

}  // namespace voxdose

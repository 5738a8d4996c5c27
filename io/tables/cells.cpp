#include "io/tables/cells.h"

#include <algorithm>
#include <array>
#include <numbers>
#include <utility>

#include "io/base/numbers.h"
#include "sim/core/input_error.h"
#include "sim/core/text.h"

namespace voxdose {
namespace {

constexpr std::string_view kDigits = "0123456789";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

std::size_t leading_digits(std::string_view text) {
  return std::min(text.find_first_not_of(kDigits), text.size());
}

bool starts_with_error(std::string_view text) {
  constexpr std::array kErrors = {"#N/A",  "#DIV/0!", "#VALUE!", "#REF!", "#NAME?",
                                  "#NUM!", "#NULL!",  "#NV",     "#WERT!"};
  return std::ranges::any_of(kErrors, [&](const char* error) { return text.starts_with(error); });
}

/// The cells so far end where a comment may start. In "Spot #" they do not.
bool may_precede_comment(const Cells& cells, char separator) {
  const std::string_view last = trimmed(cells.back());
  return is_number(trimmed(cells[0])) && (separator == ' ' || last.empty() || is_number(last));
}

/// The number without its marks for thousands, if `mark` parts its whole digits in threes.
std::optional<std::string> ungrouped(std::string_view cell, char mark) {
  const std::size_t sign = cell.starts_with('-') || cell.starts_with('+') ? 1 : 0;
  const std::size_t first = leading_digits(cell.substr(sign));
  if (first < 1 || first > 3 || cell[sign] == '0') return std::nullopt;
  std::string number(cell.substr(0, sign + first));
  std::string_view rest = cell.substr(number.size());
  for (; rest.starts_with(mark) && leading_digits(rest.substr(1)) == 3; rest.remove_prefix(4))
    number += rest.substr(1, 3);
  const bool has_decimals = rest.starts_with('.') || rest.starts_with(',');
  if (number.size() == sign + first || rest.starts_with(mark) || (!rest.empty() && !has_decimals))
    return std::nullopt;
  return number += rest;
}

Figure without_groups(std::string_view cell) {
  const std::size_t mark = cell.find_first_of(".,");
  std::string spelt(cell);
  std::ranges::replace(spelt, ',', '.');
  const auto value = parse_number(spelt);
  if (!value) return {.kind = Figure::Kind::kText};
  if (mark == std::string_view::npos) return {*value, Figure::Kind::kUnmarked};
  return {*value, Figure::Kind::kDecimal, cell[mark]};
}

enum class Dimension : std::uint8_t { kLength, kEnergy, kAngle };

struct Unit {
  std::string_view name;
  Dimension dimension;
  double size;
};

constexpr double kDegPerRad = 180 / std::numbers::pi;
constexpr auto kUnits = std::to_array<Unit>({{"cm", Dimension::kLength, 1},
                                             {"mm", Dimension::kLength, 0.1},
                                             {"um", Dimension::kLength, 1e-4},
                                             {"m", Dimension::kLength, 100},
                                             {"mev", Dimension::kEnergy, 1},
                                             {"kev", Dimension::kEnergy, 1e-3},
                                             {"ev", Dimension::kEnergy, 1e-6},
                                             {"gev", Dimension::kEnergy, 1e3},
                                             {"deg", Dimension::kAngle, 1},
                                             {"degree", Dimension::kAngle, 1},
                                             {"degrees", Dimension::kAngle, 1},
                                             {"rad", Dimension::kAngle, kDegPerRad},
                                             {"mrad", Dimension::kAngle, kDegPerRad / 1000}});

const Unit* find_unit(std::string_view name) {
  const auto* const unit = std::ranges::find(kUnits, name, &Unit::name);
  return unit == kUnits.end() ? nullptr : unit;
}

}  // namespace

std::string plain_text(std::string_view text) {
  // The minus sign and dashes; no-break and thin spaces; quotes; marks of no width; signs in units.
  constexpr auto kSpellings =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"\u2212", "-"},
                                                                    {"\u2013", "-"},
                                                                    {"\u2011", "-"},
                                                                    {"\u00a0", " "},
                                                                    {"\u202f", " "},
                                                                    {"\u2009", " "},
                                                                    {"\u201c", "\""},
                                                                    {"\u201d", "\""},
                                                                    {"\u2019", "'"},
                                                                    {"\ufeff", ""},
                                                                    {"\u200b", ""},
                                                                    {"\u00b0", " deg"},
                                                                    {"\u00b5", "u"},
                                                                    {"\u03bc", "u"},
                                                                    {"\u00b3", "3"},
                                                                    {"\u03c1", "rho "}});
  std::string plain;
  plain.reserve(text.size());
  while (!text.empty()) {
    const auto* const known =
        (text[0] & 0x80) == 0 ? kSpellings.end() : std::ranges::find_if(kSpellings, [&](const auto& pair) {
          return text.starts_with(pair.first);
        });
    if (known == kSpellings.end()) {
      plain += text[0];
      text.remove_prefix(1);
      continue;
    }
    text.remove_prefix(known->first.size());
    // Such a space parts thousands, and not columns.
    const bool groups = known->second == " " && !plain.empty() && is_digit(plain.back()) &&
                        leading_digits(text.substr(0, 4)) == 3;
    plain += groups ? "'" : known->second;
  }
  return plain;
}

Cells split_cells(std::string_view line, char separator, std::size_t max_cells) {
  Cells cells(1);
  bool in_quote = false;
  bool is_blank = true;  // So far, in this cell. After other text, a quote may be an inch mark.
  for (std::size_t i = 0; i < line.size(); ++i) {
    const char c = line[i] == '\r' || line[i] == '\n' ? ' ' : line[i];
    const bool is_space = c == ' ' || c == '\t';
    if (c == '"' && (in_quote || is_blank || line[i - 1] == '"')) {
      in_quote = !in_quote;
    } else if (in_quote || (c != separator && (separator != ' ' || !is_space))) {
      const bool follows_space = i > 0 && (line[i - 1] == ' ' || line[i - 1] == '\t');
      if (c == '#' && !in_quote && follows_space && !starts_with_error(line.substr(i)) &&
          may_precede_comment(cells, separator))
        break;
      cells.back() += c;
      is_blank = is_blank && is_space;
    } else if (separator != ' ' || !cells.back().empty()) {
      if (cells.size() > max_cells) break;
      cells.emplace_back();
      is_blank = true;
    }
  }
  for (std::string& cell : cells) cell = std::string(trimmed(cell));
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

bool is_comment(std::string_view line) {
  line = trimmed(line);
  if (line.starts_with('"')) line.remove_prefix(1);
  return line.starts_with('#') && !starts_with_error(line);
}

bool is_missing_number(std::string_view cell) {
  constexpr std::array<std::string_view, 5> kWords = {"nan", "na", "n/a", "inf", "null"};
  return starts_with_error(cell) || std::ranges::count(kWords, lower_case(cell)) > 0;
}

Figure read_figure(std::string_view cell) {
  constexpr std::size_t kLongestNumber = 400;
  if (cell.empty()) return {};
  if (cell.size() > kLongestNumber) return {.kind = Figure::Kind::kText};
  Figure figure = without_groups(cell);
  if (figure.kind == Figure::Kind::kUnmarked) return figure;
  for (const char mark : {',', '.', '\''}) {
    const auto number = ungrouped(cell, mark);
    if (!number) continue;
    if (figure.is_number()) return {figure.value, Figure::Kind::kDoubtful, mark};
    figure = without_groups(*number);
    if (!figure.is_number() || mark == '\'') return figure;
    return {figure.value, Figure::Kind::kGrouped, mark == ',' ? '.' : ','};
  }
  return figure;
}

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  for (const auto* at = text.begin(); (at = std::find_if(at, text.end(), is_letter)) != text.end();) {
    const auto* end = std::find_if_not(at, text.end(), is_letter);
    words.emplace_back(at, end);
    at = end;
  }
  return words;
}

ColumnHeading::ColumnHeading(std::string_view name) : text_(lower_case(trimmed(name))) {
  // Programs that turn names into words part a unit at its capital, as in "Dose C Gy".
  for (const std::string_view parted : {" ke v", " me v", " c gy", " m gy"}) {
    if (text_.ends_with(parted)) text_.erase(text_.rfind(' '), 1);
  }
}

std::string ColumnHeading::bare() const {
  std::string letters = text_;
  std::erase_if(letters, [](char c) { return !is_letter(c) && !is_digit(c); });
  return letters;
}

bool ColumnHeading::has(std::initializer_list<std::string_view> any_word) const {
  const auto own = words_of(text_);
  return std::ranges::find_first_of(own, any_word) != own.end();
}

bool ColumnHeading::is_unit() const {
  constexpr std::array<std::string_view, 8> kOthers = {"gy", "cgy", "mgy", "ma", "au", "gcm3", "gcc", "kgm3"};
  const std::string name = bare();
  if (name.empty()) return text_.find('%') != std::string::npos;
  return find_unit(name) != nullptr || std::ranges::count(kOthers, name) > 0;
}

bool ColumnHeading::is_label() const {
  constexpr std::array<std::string_view, 8> kAlone = {"no",     "nr",         "row",   "spot",
                                                      "spotno", "spotnumber", "layer", "unnamed0"};
  return text_ == "#" || std::ranges::count(kAlone, bare()) > 0 ||
         has({"remark", "remarks", "comment", "comments", "note", "notes", "name", "label", "id", "index"});
}

std::optional<double> ColumnHeading::factor_to(std::string_view name) const {
  const std::string own = bare();
  const std::size_t cut = std::min(name.rfind('_'), name.size());
  const Unit* const wanted = find_unit(ColumnHeading(name.substr(cut)).bare());
  if (wanted == nullptr) return own == ColumnHeading(name).bare() ? std::optional(1.0) : std::nullopt;
  const std::string stem = ColumnHeading(name.substr(0, cut)).bare();
  const Unit* const given = own.starts_with(stem) ? find_unit(own.substr(stem.size())) : nullptr;
  if (given == nullptr || given->dimension != wanted->dimension) return std::nullopt;
  return given->size / wanted->size;
}

bool is_percentage(std::string_view cell) {
  return cell.ends_with('%') && is_number(trimmed(cell.substr(0, cell.size() - 1)));
}

void refuse_percentage(const std::string& where, std::string_view cell) {
  throw InputError(where,
                   "found {}, which could stand for that number or a hundredth of it. Remove the % signs, or "
                   "format the spreadsheet's cells as numbers.",
                   in_quotes(cell));
}

}  // namespace voxdose

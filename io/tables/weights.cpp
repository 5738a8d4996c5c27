#include "io/tables/weights.h"

#include <algorithm>

#include "io/base/text_file.h"
#include "io/tables/table.h"
#include "sim/core/input_error.h"
#include "sim/core/text.h"
#include "sim/problem/problem.h"

namespace voxdose {
namespace {

constexpr std::size_t kMaxBytes = 20'000'000;
constexpr double kLeastWeight = 1e-50;  // For the largest, so that variances do not underflow.
constexpr double kGreatestWeight = 1e50;

bool names_weights(const std::string& cell) {
  const std::string name = ColumnHeading(cell).bare();
  return (name == "weight" || name == "weights") && cell.find_first_of("\t;|,") == std::string::npos;
}
bool names_columns(const std::string& cell) { return ColumnHeading(cell).bare() == "column"; }

void check_weight(double weight, const std::string& where) {
  if (weight < 0 || weight > kGreatestWeight) {
    throw InputError(where, "found {:g}. A weight is a number of particles, from 0 to {:g}{}.", weight,
                     kGreatestWeight, weight < 0 ? ". Bound your optimiser below by 0" : "");
  }
}

/// The numbers may start from 0 or, as in MATLAB, from 1.
std::vector<double> in_order(const std::vector<double>& weights, const Table& table, std::size_t place) {
  const std::vector<double> numbers = table.numbers(place);
  const double first = std::ranges::min(numbers) == 1 ? 1 : 0;
  std::vector<double> ordered(weights.size(), -1);
  for (std::size_t row = 0; row < weights.size(); ++row) {
    const double index = numbers[row] - first;
    const bool is_new = index >= 0 && index < static_cast<double>(weights.size()) &&
                        index == static_cast<double>(static_cast<std::size_t>(index)) &&
                        ordered[static_cast<std::size_t>(index)] < 0;
    if (!is_new) {
      throw InputError(table.where_row(row),
                       "found column {:g}. List each of the matrix's columns once, those of weight 0 too.",
                       numbers[row]);
    }
    ordered[static_cast<std::size_t>(index)] = weights[row];
  }
  return ordered;
}

/// A spreadsheet that was sorted by weight keeps the matrix's order in its index.
void refuse_shuffled_index(const Table& table, std::size_t column) {
  const std::string& name = table.header()[column];
  if ((!name.empty() && !ColumnHeading(name).is_label()) || table.counts_rows(column)) return;
  std::vector<double> index(table.rows());
  for (std::size_t row = 0; row < table.rows(); ++row)
    index[row] = read_figure(table.cell(row, column)).value;
  std::ranges::sort(index);
  if (std::ranges::adjacent_find(index, [](double a, double b) { return b != a + 1; }) != index.end() ||
      index[0] > 1 || index.size() == 1)
    return;
  throw InputError(
      table.where_header(),
      "column {} numbers the rows out of order. Name it \"column\" if that is the matrix's order, or "
      "remove it.",
      column + 1);
}

std::vector<double> parse_table(std::string_view text, const std::string& file_name) {
  const auto is_header = [](const Cells& cells) { return std::ranges::any_of(cells, names_weights); };
  const Table table(text, file_name, is_header, "the name \"weight\"");
  const Cells& header = table.header();
  if (std::ranges::count_if(header, names_weights) > 1)
    throw InputError(table.where_header(), "several columns hold weights. Keep one.");
  const auto named = std::ranges::find_if(header, names_weights);
  if (named == header.end())
    throw InputError(table.where_header(), "a row of units follows, but weights have none. Remove it.");
  std::vector<double> weights = table.numbers(named - header.begin());
  for (std::size_t row = 0; row < weights.size(); ++row) check_weight(weights[row], table.where_row(row));
  const auto columns = std::ranges::find_if(header, names_columns);
  if (columns != header.end()) return in_order(weights, table, columns - header.begin());
  for (std::size_t column = 0; column < header.size(); ++column) refuse_shuffled_index(table, column);
  return weights;
}

std::vector<double> parse_list(const Table& table) {
  std::vector<double> weights;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const std::string where = table.where_row(row);
    if (table.rows() > 1 && table.width(row) > 1) {
      throw InputError(
          where,
          "several lines, with several cells on one, leave the order open. Give one weight a line, "
          "with a decimal point, or put a header with \"weight\" above them.");
    }
    for (std::size_t column = 0; column < table.width(row); ++column) {
      weights.push_back(table.number(row, column));
      check_weight(weights.back(), where);
    }
  }
  return weights;
}

/// "weight" alone is the title of a row of numbers, but the header of a column, which may have decimal
/// commas.
bool has_header(const Table& list) {
  const bool is_one_row = list.rows() == 1 && list.width(0) > 1;
  for (const std::string& title : list.titles()) {
    for (const char separator : {'\t', ';', '|', ','}) {
      const Cells names = split_cells(title, separator, TableShape{}.max_columns);
      if (names.size() == 1 && names_columns(names[0])) return true;
      if (std::ranges::any_of(names, names_weights) && (names.size() > 1 || !is_one_row)) return true;
    }
  }
  return std::ranges::any_of(list.header(), names_weights);
}

}  // namespace

std::vector<double> parse_weights(std::string_view text, const std::string& file_name) {
  const Table list(text, file_name,
                   {.max_rows = kMaxMatrixColumns, .max_columns = kMaxMatrixColumns, .is_matrix = true});
  const bool is_list = list.rows() > 0 && !has_header(list);
  std::vector<double> weights = is_list ? parse_list(list) : parse_table(text, file_name);
  if (std::ranges::max(weights) < kLeastWeight)
    throw InputError(file_name, "all weights are 0, or under {:g}, so there is no dose.", kLeastWeight);
  return weights;
}

std::vector<double> read_weights(const std::filesystem::path& path) {
  const std::string suffix = lower_case(path.extension().string());
  if (suffix == ".npy" || suffix == ".npz" || suffix == ".mat" || suffix == ".xlsx") {
    throw InputError(path.string(),
                     "weights are read from text. Save them with numpy.savetxt, writematrix or as CSV.");
  }
  return parse_weights(read_text_file(path, kMaxBytes), path.string());
}

}  // namespace voxdose

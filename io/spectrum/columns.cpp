// Spectra in columns: plain tables, and the files of MC-GPU, SpekCalc and SpekPy.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "io/input_error.h"
#include "io/numbers.h"
#include "io/spectrum/column_names.h"
#include "io/spectrum/formats.h"
#include "io/table.h"
#include "io/text.h"

namespace voxdose {
namespace {

constexpr std::string_view kSeparators = "\t;,| ";
constexpr std::size_t kMaxLinesAbove = 1000;
constexpr double kEqualWidthTolerance = 0.02;  // Energies are often printed with few digits.
constexpr double kLeastMcGpuTopEv = 1000;

struct Columns {
  Table table;
  std::string_view program;  ///< That wrote the file, if it says.
  std::size_t numeric = 0;   ///< The columns after these hold remarks.
};

std::size_t leading_numbers(const Cells& cells) {
  return static_cast<std::size_t>(std::ranges::find_if_not(cells, is_number) - cells.begin());
}

/// The separator that makes the line a row of numbers, which remarks may follow; or 0.
char separator_of(std::string_view line) {
  for (const char separator : kSeparators) {
    const Cells cells = split_cells(line, separator, kMaxSpectrumColumns);
    const std::size_t numbers = leading_numbers(cells);
    if (numbers >= 2 && (numbers == cells.size() || separator != ' ')) return separator;
  }
  return 0;
}

/// A damaged first row must not pass for a title.
void refuse_damaged_row(std::span<const std::string_view> above, char separator, std::size_t columns,
                        const std::string& file_name) {
  std::size_t line = above.size();
  while (line > 0 && (split_cells(above[line - 1], separator, kMaxSpectrumColumns).empty() ||
                      is_comment(above[line - 1])))
    --line;
  if (line == 0) return;
  const Cells cells = split_cells(above[line - 1], separator, kMaxSpectrumColumns);
  if (cells.size() > columns || std::ranges::none_of(cells, is_number)) return;
  throw InputError(fmt::format("{}: line {}", file_name, line),
                   "{} is neither a row of numbers nor a header. Correct it, or start it with #.",
                   in_quotes(above[line - 1]));
}

Columns find_columns(std::string_view text, const std::string& file_name) {
  std::string_view program;
  // SpekCalc's header has rows of numbers too.
  const std::size_t spekcalc_mark = text.find("CALCULATED SPECTRUM");
  const std::size_t spekcalc_lines =
      spekcalc_mark == std::string_view::npos ? 0 : line_at(text, spekcalc_mark);
  if (spekcalc_lines > 0) program = "SpekCalc";
  std::vector<std::string_view> above;
  while (!text.empty() && above.size() < kMaxLinesAbove) {
    const std::string_view rows = text;
    const std::string_view line = take_line(text);
    if (line.find("spekpy version") != std::string_view::npos) program = "SpekPy";
    const char separator = above.size() < spekcalc_lines ? '\0' : separator_of(line);
    if (separator == 0) {
      above.push_back(line);
      continue;
    }
    const Cells first_row = split_cells(line, separator, kMaxSpectrumColumns);
    const std::size_t columns = first_row.size();
    refuse_damaged_row(above, separator, columns, file_name);
    Cells names = column_names(above, columns);
    if (!program.empty()) {
      // SpekPy's third column is the characteristic part of its second.
      names = {"keV", "photons per keV"};
      names.resize(columns);
    }
    return {Table(rows, file_name, above.size() + 1, separator, std::move(names)), program,
            leading_numbers(first_row)};
  }
  throw InputError(
      file_name,
      "found no row of an energy and a weight in the first {} lines. Give two columns of numbers, or a "
      "spectrum of EGSnrc, MC-GPU, SpekCalc or SpekPy.",
      kMaxLinesAbove);
}

struct Layout {
  std::size_t low = 0;  ///< The same as `high`, unless both edges are given.
  std::size_t high = 0;
  std::size_t weight = 1;
};

Layout layout_of(const Columns& columns) {
  if (!columns.program.empty()) return {};
  const Cells& cells = columns.table.header();
  const std::vector<ColumnName> names(cells.begin(), cells.end());
  Layout layout;
  if (names.size() > 2 && names[0].is_lower_edge() && names[1].is_upper_edge()) {
    layout = {0, 1, 2};
  } else if (!cells[0].empty() && !names[0].is_energy() && names[1].is_energy()) {
    layout = {1, 1, 0};
  }
  for (std::size_t i = std::max(layout.high, layout.weight) + 1; i < columns.numeric; ++i) {
    if (names[i].is_uncertainty()) continue;
    throw InputError(
        columns.table.where_row(0),
        "it is not clear which of these {} columns hold the spectrum. Keep an energy and a weight, or three "
        "columns with names such as low_keV, high_keV and photons_in_bin.",
        names.size());
  }
  return layout;
}

/// MC-GPU's rows are lower edges in eV with the bin's probability, and a negative one closes the last bin.
std::optional<SpectrumFile> as_mc_gpu(const Table& table, const std::string& file_name,
                                      const SpectrumHints& hints) {
  if (table.header().size() != 2) return std::nullopt;
  const std::vector<double> edges = table.numbers(0);
  const std::vector<double> weights = table.numbers(1);
  const auto closing = std::ranges::find_if(weights, [](double weight) { return weight < 0; });
  const auto count = static_cast<std::size_t>(closing - weights.begin());
  const bool is_in_ev =
      ColumnName(table.header()[0]).energy_unit().value_or(EnergyUnit::kEv) == EnergyUnit::kEv;
  if (!is_in_ev || edges[std::min(count, edges.size() - 1)] < kLeastMcGpuTopEv) return std::nullopt;
  if (closing == weights.end()) {
    if (hints.unit || !lower_case(file_name).ends_with(".spc")) return std::nullopt;
    throw InputError(
        file_name,
        "an MC-GPU spectrum ends with a negative weight, and this has none. Check that the file is "
        "whole. If its energies are bin centres, give their \"unit\".");
  }
  if (std::any_of(closing, weights.end(), [](double weight) { return weight > 0; })) return std::nullopt;
  std::vector<FileBin> rows;
  for (std::size_t i = 0; i < count; ++i) {
    if (edges[i + 1] <= edges[i]) {
      throw InputError(table.where_row(i + 1),
                       "{} is not above the edge before it. List the bins in rising order.", edges[i + 1]);
    }
    rows.push_back({edges[i], edges[i + 1], weights[i], table.where_row(i)});
  }
  const SpectrumHints meaning = combined({EnergyUnit::kEv, false, false, false}, hints, file_name);
  return SpectrumFile{spectrum_of(rows, meaning, file_name),
                      fmt::format("an MC-GPU spectrum of {} bins", count)};
}

SpectrumHints meaning_of(const Table& table, const Layout& layout, const std::string& file_name,
                         const SpectrumHints& hints) {
  const std::string& weight_name = table.header()[layout.weight];
  const ColumnName low(table.header()[layout.low]);
  const ColumnName high(table.header()[layout.high]);
  const ColumnName weight(weight_name);
  SpectrumHints stated{.unit = low.energy_unit() ? low.energy_unit() : high.energy_unit(),
                       .per_energy = weight.is_per_energy()};
  if (high.energy_unit() && high.energy_unit() != stated.unit)
    throw InputError(file_name, "the two edges have different units. Give both in one.");
  if (layout.low != layout.high) {
    stated.lines = false;
  } else if (low.is_edge()) {
    throw InputError(
        file_name,
        "{} names one edge of each bin. Give the bins' centres, or both edges, as low_keV and high_keV.",
        in_quotes(table.header()[layout.low]));
  }
  if (weight.is_energy_fluence()) stated.energy_fluence = true;
  const SpectrumHints meaning = combined(stated, hints, file_name);
  if (!meaning.unit) {
    throw InputError(
        file_name,
        "no header gives the unit of the energies. Add one, such as energy_keV, or put \"unit\": \"keV\", "
        "\"MeV\" or \"eV\" beside \"file\".");
  }
  if (weight.is_not_a_spectrum())
    throw InputError(file_name,
                     "{} is not a number of particles. Give the particles or the energy fluence in each bin.",
                     in_quotes(weight_name));
  if (meaning.lines == true && meaning.per_energy == true)
    throw InputError(file_name,
                     "lines have no width, so their weights cannot be per energy. Remove \"lines\", or give "
                     "plain weights.");
  if (!meaning.energy_fluence && meaning.lines != true && weight.may_count_energy()) {
    throw InputError(
        file_name,
        "{} could count particles or their energy. Put \"quantity\": \"number\" or \"energy_fluence\" "
        "beside \"file\".",
        in_quotes(weight_name));
  }
  return meaning;
}

/// Turns centres, in rising order, into bins. A density holds halfway to each neighbour; a bin's content
/// stays centred, so that its mean energy is the one given.
void widen(std::vector<FileBin>& rows, bool per_energy) {
  std::vector<double> gaps;
  for (std::size_t i = 1; i < rows.size(); ++i) gaps.push_back(rows[i].low - rows[i - 1].low);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    double below = gaps[std::max<std::size_t>(i, 1) - 1] / 2;
    double above = gaps[std::min(i, gaps.size() - 1)] / 2;
    if (!per_energy) below = above = std::min(below, above);
    if (rows[i].low >= 0) rows[i].low = std::max(0.0, rows[i].low - below);
    rows[i].high += above;
  }
}

/// Sorts the rows, and gives them their widths. Weights per bin and per energy are alike only if those are
/// equal.
void make_bins(std::vector<FileBin>& rows, bool has_edges, const SpectrumHints& meaning,
               const std::string& file_name) {
  if (!has_edges && rows.size() == 1)
    throw InputError(file_name,
                     R"(one bin centre gives no width. If it is a line, put "lines": true beside "file".)");
  std::ranges::stable_sort(rows, {}, &FileBin::low);
  std::vector<double> widths;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const FileBin& row = rows[i];
    if (has_edges && row.high <= row.low)
      throw InputError(row.where, "the upper edge is not above the lower. Correct the row.");
    if (i > 0 && (row.low == rows[i - 1].low ||
                  rows[i - 1].high - row.low > kEqualWidthTolerance * (row.high - row.low)))
      throw InputError(row.where, "another row covers the energy {} too. Give each bin once.", row.low);
    if (has_edges || i > 0) widths.push_back(has_edges ? row.high - row.low : row.low - rows[i - 1].low);
  }
  const auto [narrowest, widest] = std::ranges::minmax(widths);
  if (!meaning.per_energy && widest > narrowest * (1 + kEqualWidthTolerance)) {
    throw InputError(file_name,
                     "the bins are unequal ({:g} to {:g} wide), so it matters what a weight stands for. Put "
                     "\"per\": \"bin\" "
                     "or \"energy\"{} beside \"file\".",
                     narrowest, widest, has_edges ? "" : ", or \"lines\": true,");
  }
  if (!has_edges) widen(rows, meaning.per_energy == true);
}

}  // namespace

SpectrumFile parse_spectrum_table(std::string_view text, const std::string& file_name,
                                  const SpectrumHints& hints) {
  const Columns columns = find_columns(text, file_name);
  const Table& table = columns.table;
  if (auto mc_gpu = as_mc_gpu(table, file_name, hints)) return std::move(*mc_gpu);

  const Layout layout = layout_of(columns);
  const SpectrumHints meaning = meaning_of(table, layout, file_name, hints);
  const std::vector<double> lows = table.numbers(layout.low);
  const std::vector<double> highs = table.numbers(layout.high);
  const std::vector<double> weights = table.numbers(layout.weight);
  std::vector<FileBin> rows;
  rows.reserve(weights.size());
  for (std::size_t i = 0; i < weights.size(); ++i)
    rows.push_back({lows[i], highs[i], weights[i], table.where_row(i)});
  const bool has_edges = layout.low != layout.high;
  if (meaning.lines != true) make_bins(rows, has_edges, meaning, file_name);

  const std::string_view bins = has_edges ? "bins" : "bin centres";
  return {
      spectrum_of(rows, meaning, file_name),
      fmt::format("{} {} {} in {}, weighted by {}",
                  columns.program.empty() ? "a table of" : fmt::format("a {} spectrum of", columns.program),
                  rows.size(), meaning.lines == true ? "lines" : bins,
                  unit_name(meaning.unit.value_or(EnergyUnit::kMev)),
                  meaning.energy_fluence == true ? "energy fluence" : "number of particles")};
}

}  // namespace voxdose

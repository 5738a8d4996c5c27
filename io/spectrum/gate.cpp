// GATE's user spectrum: a mode and the lowest edge, then rows of an energy in MeV and a weight. Mode 1 gives
// lines, mode 2 upper edges with particles per MeV, and mode 3 the points of a density that is linear
// between.

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/spectrum/formats.h"
#include "sim/core/input_error.h"

namespace voxdose {
namespace {

/// From `start` to the first row, and from each row to the next.
std::vector<double> steps_from(double start, const std::vector<FileBin>& rows) {
  std::vector<double> steps;
  for (const FileBin& row : rows) {
    steps.push_back(row.high - start);
    start = row.high;
  }
  return steps;
}

/// A plain table may start at 1, 2 or 3 MeV too. It then needs a unit, and its first row is in line with the
/// others.
bool starts_with_mode(const FileBin& head, const std::vector<FileBin>& rows, const SpectrumHints& hints,
                      bool has_header) {
  constexpr std::size_t kManyRows = 5;
  const double mode = head.high;
  const double lowest = head.weight;
  const bool has_several = rows.size() > 1;
  if (has_several && are_equal_widths(steps_from(mode, rows))) return false;
  const bool rises = std::ranges::adjacent_find(rows, std::greater{}, &FileBin::high) == rows.end();
  if (has_header) return rows.size() >= kManyRows && rises && lowest <= rows[0].high && rows[1].high < mode;
  if (rows[0].high <= mode && (lowest == 0 || (has_several && rises))) return true;
  if (lowest > std::ranges::min(rows, {}, &FileBin::high).high) return false;
  if (!hints.unit) return true;
  if (hints.unit != EnergyUnit::kMev) return false;
  if (mode == 2 && has_several && are_equal_widths(steps_from(lowest, rows))) return true;
  if (lowest != 0 || hints.lines == true) return false;
  throw InputError(
      head.where,
      "this could be GATE's mode {}, or an energy with no particles. If the file is GATE's, give no "
      "key beside \"file\". If not, put a header such as energy_MeV, photons above it.",
      mode);
}

}  // namespace

std::optional<SpectrumFile> as_gate_spectrum(const Table& table, const std::string& file_name,
                                             const SpectrumHints& hints) {
  const std::string first = table.cell(0, 0);
  const ColumnName name(table.header()[0]);
  if ((first != "1" && first != "2" && first != "3") || table.rows() < 2 || !is_pairs(table) ||
      name.energy_unit().value_or(EnergyUnit::kMev) != EnergyUnit::kMev ||
      ColumnName(table.header()[1]).energy_unit())
    return std::nullopt;
  std::vector<FileBin> rows = rows_of(table, 0, 0, 1);
  const FileBin head = rows[0];
  rows.erase(rows.begin());
  if (!starts_with_mode(head, rows, hints, name.is_energy() || ColumnName(table.header()[1]).is_energy()))
    return std::nullopt;

  const bool has_lines = first == "1";
  const bool has_bins = first == "2";
  SpectrumHints given = hints;
  if (has_bins && are_equal_widths(steps_from(head.weight, rows)))
    given.per_energy.reset();  // It is the same.
  const SpectrumHints meaning = combined({EnergyUnit::kMev, has_lines, !has_lines, false}, given, file_name);
  const std::string_view kind = has_lines ? "lines" : has_bins ? "bins" : "points";
  const std::string reading = fmt::format("a GATE spectrum of {} {} (mode {})", rows.size(), kind, first);
  if (!has_lines) rows = has_bins ? bins_below(std::move(rows), head.weight, true) : bins_between(rows);
  return SpectrumFile{spectrum_of(rows, meaning, file_name), reading};
}

}  // namespace voxdose

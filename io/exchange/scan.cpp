#include "io/exchange/scan.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "io/base/text_file.h"
#include "io/tables/table.h"
#include "sim/core/input_error.h"
#include "sim/core/text.h"

namespace voxdose {
namespace {

constexpr std::size_t kMaxScanBytes = 4'000'000;
constexpr std::size_t kMostTitleBytes = 4096;
constexpr std::string_view kWantedHeader =
    "a position and its unit (x_cm, y_cm, z_cm or depth_cm; or _mm), then dose, and perhaps uncertainty";

enum class Role : std::uint8_t { kOther, kPosition, kDose, kUncertainty };

bool is_percent(const ColumnHeading& heading) {
  return heading.text().find('%') != std::string::npos || heading.has({"percent", "pct"});
}

/// The order of the tests matters, since "dose uncertainty" is not a dose and "depth dose" is not a depth.
Role role_of(const ColumnHeading& heading) {
  if (heading.has({"uncertainty", "unc", "sigma", "error", "std", "sd"})) return Role::kUncertainty;
  if (heading.has({"dose", "pdd", "oar", "reading", "signal"})) return Role::kDose;
  if (heading.has({"x", "y", "z", "depth", "position", "distance", "offset"})) return Role::kPosition;
  return Role::kOther;
}

/// Returns the factor to Gy for the unit of dose in a column's name, if it has one.
std::optional<double> gray_per_unit(const ColumnHeading& heading) {
  constexpr auto kUnits = std::to_array<std::pair<std::string_view, double>>({{"gy", 1},
                                                                              {"gray", 1},
                                                                              {"cgy", 1e-2},
                                                                              {"rad", 1e-2},
                                                                              {"mgy", 1e-3},
                                                                              {"ugy", 1e-6},
                                                                              {"ngy", 1e-9},
                                                                              {"pgy", 1e-12}});
  for (const auto& [name, gray] : kUnits) {
    if (heading.has({name})) return gray;
  }
  return std::nullopt;
}

bool is_relative(const ColumnHeading& dose) {
  return is_percent(dose) || dose.has({"relative", "rel", "pdd", "oar"});
}

std::vector<std::size_t> columns_with(const Cells& header, Role role) {
  std::vector<std::size_t> columns;
  for (std::size_t column = 0; column < header.size(); ++column) {
    if (role_of(ColumnHeading(header[column])) == role) columns.push_back(column);
  }
  return columns;
}

bool is_header(const Cells& cells) {
  return !columns_with(cells, Role::kPosition).empty() && !columns_with(cells, Role::kDose).empty();
}

std::optional<std::size_t> only_column(const Table& table, Role role, std::string_view what) {
  const std::vector<std::size_t> columns = columns_with(table.header(), role);
  if (columns.size() > 1) {
    throw InputError(table.where_header(), "both {} and {} could be the {}. Remove or rename one.",
                     in_quotes(table.header()[columns[0]]), in_quotes(table.header()[columns[1]]), what);
  }
  return columns.empty() ? std::nullopt : std::optional(columns[0]);
}

double cm_per_unit(const Table& table, std::size_t column, std::optional<double> stated) {
  const ColumnHeading heading(table.header()[column]);
  if (stated && heading.has({*stated == 1 ? "mm" : "cm"})) {
    throw InputError(table.where_header(), R"({} names another unit than "unit" does. Correct one of them.)",
                     in_quotes(table.header()[column]));
  }
  if (stated) return *stated;
  if (heading.has({"cm"}) == heading.has({"mm"})) {
    throw InputError(table.where_header(),
                     "{0} does not say whether it is in cm or mm. Add _cm or _mm to its name.",
                     in_quotes(table.header()[column]));
  }
  return heading.has({"cm"}) ? 1 : 0.1;
}

/// An uncertainty is in the dose's unit, unless its name says that it is relative to the dose.
void read_uncertainties(const Table& table, std::size_t column, const ColumnHeading& dose,
                        std::vector<ProfilePoint>& points) {
  const ColumnHeading heading(table.header()[column]);
  const bool is_share = heading.has({"relative", "rel"}) || (is_percent(heading) && !is_percent(dose));
  const double share_per_unit = is_percent(heading) ? 0.01 : 1;
  const double to_gray = gray_per_unit(heading).value_or(gray_per_unit(dose).value_or(1));
  const std::vector<double> values = table.numbers(column);
  for (std::size_t row = 0; row < points.size(); ++row) {
    if (values[row] < 0)
      throw InputError(table.where_row(row), "an uncertainty cannot be negative. Give its size.");
    Estimate& value = points[row].value;
    value.uncertainty = values[row] * (is_share ? share_per_unit * std::abs(value.dose) : to_gray);
  }
}

void refuse_doubtful_unit(const Table& table, std::size_t dose_column, std::string_view text) {
  const std::string& name = table.header()[dose_column];
  const ColumnHeading dose(name);
  if (dose.has({"rbe", "gyrbe", "gye", "cge"})) {
    throw InputError(table.where_header(),
                     "{} is a dose weighted by RBE, and a result is physical. Divide it by its RBE, and name "
                     "the column dose_Gy.",
                     in_quotes(name));
  }
  if (gray_per_unit(dose) || is_relative(dose)) return;
  if (ColumnHeading(text.substr(0, kMostTitleBytes)).has({"cgy", "mgy"})) {
    throw InputError(
        table.where_header(),
        "{} has no unit, but the file speaks of cGy or mGy. Name the column dose_Gy, dose_cGy or dose_mGy.",
        in_quotes(name));
  }
}

Scan parse_table(std::string_view text, const std::string& file_name, std::optional<double> unit_cm) {
  const Table table(text, file_name, is_header, kWantedHeader);
  // The header test found both.
  const std::size_t position_column = only_column(table, Role::kPosition, "position").value_or(0);
  const std::size_t dose_column = only_column(table, Role::kDose, "dose").value_or(0);

  refuse_doubtful_unit(table, dose_column, text);

  Scan scan;
  const ColumnHeading position(table.header()[position_column]);
  scan.is_depth = position.has({"depth"});
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (position.has({std::string_view("xyz").substr(axis, 1)})) scan.axis = axis;
  }
  const double to_cm = cm_per_unit(table, position_column, unit_cm);
  const std::vector<double> positions = table.numbers(position_column);
  const std::vector<double> doses = table.numbers(dose_column);
  const ColumnHeading dose(table.header()[dose_column]);
  const std::optional<double> to_gray = gray_per_unit(dose);
  scan.is_relative = !to_gray && is_relative(dose);
  scan.is_in_gray = to_gray && !dose.has({"per"}) && dose.text().find('/') == std::string::npos;
  for (std::size_t row = 0; row < doses.size(); ++row)
    scan.points.push_back({positions[row] * to_cm, {doses[row] * to_gray.value_or(1), 0}});
  if (const auto column = only_column(table, Role::kUncertainty, "uncertainty"))
    read_uncertainties(table, *column, dose, scan.points);
  return scan;
}

std::vector<Scan> parse_scans(std::string_view text, const std::string& file_name,
                              std::optional<double> unit_cm = std::nullopt) {
  std::vector<Scan> scans = parse_tank_scans(text, file_name);
  if (scans.empty()) scans.push_back(parse_table(text, file_name, unit_cm));
  return scans;
}

std::string list_of(std::span<const Scan> scans) {
  constexpr std::size_t kMostListed = 50;
  std::string list;
  for (std::size_t i = 0; i < std::min(scans.size(), kMostListed); ++i)
    list += fmt::format("{}{}, {}", i == 0 ? "" : "; ", i + 1, describe_scan(scans[i]));
  return list;
}

}  // namespace

std::string describe_scan(const Scan& scan) {
  std::string text = scan.is_along_axis && scan.is_depth ? "a depth dose" : "another curve";
  if (scan.is_along_axis && !scan.is_depth && scan.in_tank_cm) {
    text = fmt::format("{} at {:g} cm", scan.axis ? fmt::format("along {}", "xyz"[*scan.axis]) : "a profile",
                       (*scan.in_tank_cm)[2]);
  }
  if (scan.is_diagonal && scan.in_tank_cm) text = fmt::format("a diagonal at {:g} cm", (*scan.in_tank_cm)[2]);
  constexpr double kLeastOffsetCm = 0.1;
  if (const auto& at_cm = scan.in_tank_cm; at_cm && scan.is_along_axis) {
    if (const double off_cm = std::hypot((*at_cm)[0], (*at_cm)[1]); off_cm >= kLeastOffsetCm)
      text += fmt::format(", {:.3g} cm off the axis", off_cm);
  }
  std::vector<std::string> parts;
  if (const auto& field = scan.setup.field_cm)
    parts.push_back(fmt::format("field {:g} x {:g} cm", (*field)[0], (*field)[1]));
  if (scan.setup.ssd_cm) parts.push_back(fmt::format("SSD {:g} cm", *scan.setup.ssd_cm));
  return parts.empty() ? text : fmt::format("{} ({})", text, fmt::join(parts, ", "));
}

Scan read_scan(const std::filesystem::path& path, std::optional<std::size_t> number) {
  return parse_scan(read_text_file(path, kMaxScanBytes), path.string(), number);
}

std::vector<Scan> read_scans(const std::filesystem::path& path, std::optional<double> unit_cm) {
  return parse_scans(read_text_file(path, kMaxScanBytes), path.string(), unit_cm);
}

Scan parse_scan(std::string_view text, const std::string& file_name, std::optional<std::size_t> number) {
  std::vector<Scan> scans = parse_scans(text, file_name);
  if (number ? *number < 1 || *number > scans.size() : scans.size() > 1) {
    throw InputError(file_name, "it holds {} scan{}: {}. Pass --scan with the number of one.", scans.size(),
                     scans.size() == 1 ? "" : "s", list_of(scans));
  }
  Scan& scan = scans[number.value_or(1) - 1];
  if (!scan.is_along_axis) {
    throw InputError(
        file_name, "scan {} is neither a depth dose nor a profile along an axis. Choose another with --scan.",
        number.value_or(1));
  }
  return std::move(scan);
}

std::string format_profile(std::span<const ProfilePoint> profile, std::size_t axis, bool with_uncertainty,
                           std::string_view unit) {
  std::string csv = fmt::format("{}_cm,dose_{}{}\n", "xyz"[axis], unit,
                                with_uncertainty ? fmt::format(",uncertainty_{}", unit) : "");
  for (const ProfilePoint& point : profile) {
    csv += fmt::format("{:.10g},{:.8e}", without_rounding(point.position_cm), point.value.dose);
    csv += with_uncertainty ? fmt::format(",{:.4e}\n", point.value.uncertainty) : "\n";
  }
  return csv;
}

}  // namespace voxdose

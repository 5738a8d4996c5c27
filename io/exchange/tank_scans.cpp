// The text files of water tanks: PTW's .mcc, IBA's RFA300 and Eclipse's W2CAD. Each holds several scans, with
// lengths in mm. Their readings are relative, whatever unit the file names.

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "io/base/text_file.h"
#include "io/exchange/scan.h"
#include "io/tables/cells.h"
#include "sim/core/input_error.h"
#include "sim/core/text.h"

namespace voxdose {
namespace {

constexpr double kCmPerMm = 0.1;
constexpr double kStraightShare = 0.02;  // The share of a scan's length by which it may stray from its axis.

/// The first `count` numbers of the line. These files have no marks for thousands.
std::vector<double> numbers_in(std::string_view line, std::size_t count, const std::string& where) {
  const Cells cells = split_cells(line, ' ', count);
  std::vector<double> numbers;
  for (std::size_t i = 0; i < count; ++i) {
    if (i >= cells.size() || !is_number(cells[i]))
      throw InputError(where, "found {}. Give {} plain number{} here.", in_quotes(line), count,
                       count == 1 ? "" : "s");
    numbers.push_back(read_figure(cells[i]).value);
  }
  return numbers;
}

struct Setting {
  std::string value;
  std::string where;
};

Scan mcc_scan(const std::map<std::string, Setting>& settings, std::vector<ProfilePoint> points,
              const std::string& where) {
  const auto text = [&](const char* key) { return settings.contains(key) ? settings.at(key).value : ""; };
  const auto cm = [&](const char* key) {
    return text(key).empty() ? 0 : kCmPerMm * numbers_in(text(key), 1, settings.at(key).where)[0];
  };
  if (points.empty()) throw InputError(where, "this scan has no points. Export it again.");
  Scan scan{.points = std::move(points), .is_relative = true};
  const std::string type = text("scan_curvetype");
  scan.is_depth = type == "pdd";
  if (type == "crossplane_profile" || type == "inplane_profile")
    scan.axis = type.starts_with("cross") ? 0 : 1;
  if (scan.axis && text("scan_depth").empty())
    throw InputError(where, "this profile has no SCAN_DEPTH. Add it, in mm.");
  scan.in_tank_cm = {cm("scan_offaxis_crossplane"), cm("scan_offaxis_inplane"),
                     scan.axis ? cm("scan_depth") : 0};
  const bool is_diagonal = !text("scan_diagonal").empty() && text("scan_diagonal") != "not_diagonal";
  scan.is_along_axis = scan.is_depth || (scan.axis && !is_diagonal && cm("scan_angle") == 0);
  return scan;
}

std::vector<Scan> parse_mcc(std::string_view text, const std::string& file_name) {
  std::vector<Scan> scans;
  std::map<std::string, Setting> settings;
  std::vector<ProfilePoint> points;
  bool in_data = false;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string line = lower_case(trimmed(take_line(text)));
    const std::string where = fmt::format("{}: line {}", file_name, number);
    if (line.empty()) continue;
    if (line == "begin_data") {
      in_data = true;
    } else if (line == "end_data") {
      scans.push_back(mcc_scan(std::exchange(settings, {}), std::exchange(points, {}), where));
      in_data = false;
    } else if (in_data) {
      const std::vector<double> row = numbers_in(line, 2, where);  // A third is the reference detector's.
      points.push_back({kCmPerMm * row[0], {row[1], 0}});
    } else if (const std::size_t equals = line.find('='); equals != std::string::npos) {
      settings[std::string(trimmed(line.substr(0, equals)))] = {std::string(trimmed(line.substr(equals + 1))),
                                                                where};
    }
  }
  if (in_data)
    throw InputError(file_name, "the last scan has no END_DATA: the file is cut short. Copy it again.");
  return scans;
}

/// Makes a scan from rows of x, y, depth and reading.
Scan scan_through(const std::vector<std::vector<double>>& rows) {
  Point spans{};
  Point middle{};
  for (std::size_t i = 0; i < 3; ++i) {
    const auto [least, most] = std::ranges::minmax_element(rows, {}, [&](const auto& row) { return row[i]; });
    spans[i] = (*most)[i] - (*least)[i];
    middle[i] = kCmPerMm * std::midpoint((*least)[i], (*most)[i]);
  }
  const auto axis = static_cast<std::size_t>(std::ranges::max_element(spans) - spans.begin());
  middle[axis] = 0;
  Scan scan{.axis = axis == 2 ? std::nullopt : std::optional(axis),
            .is_depth = axis == 2,
            .is_relative = true,
            .in_tank_cm = middle,
            .is_along_axis = spans[0] + spans[1] + spans[2] <= (1 + kStraightShare) * spans[axis]};
  for (const std::vector<double>& row : rows) scan.points.push_back({kCmPerMm * row[axis], {row[3], 0}});
  return scan;
}

/// RFA300 has rows "= x y z dose" up to ":EOM", and W2CAD rows "<x y z dose>" up to "$ENOM".
std::vector<Scan> parse_point_lists(std::string_view text, const std::string& file_name) {
  std::vector<Scan> scans;
  std::vector<std::vector<double>> rows;
  bool is_diagonal = false;  // W2CAD lists the distance along a diagonal as x.
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = trimmed(take_line(text));
    if (line.starts_with('=') || line.starts_with('<')) {
      rows.push_back(
          numbers_in(line.substr(1, line.find('>') - 1), 4, fmt::format("{}: line {}", file_name, number)));
    } else if (line.starts_with("%TYPE")) {
      is_diagonal = line.ends_with("DPR");
    } else if ((line.starts_with(":EOM") || line.starts_with("$ENOM")) && !rows.empty()) {
      scans.push_back(scan_through(std::exchange(rows, {})));
      if (std::exchange(is_diagonal, false)) scans.back().is_along_axis = false;
    }
  }
  if (!rows.empty())
    throw InputError(file_name, "the last scan has no end: the file is cut short. Copy it again.");
  return scans;
}

}  // namespace

std::vector<Scan> parse_tank_scans(std::string_view text, const std::string& file_name) {
  const auto has = [&](std::string_view mark) { return text.find(mark) != std::string_view::npos; };
  const bool is_mcc = has("BEGIN_SCAN");
  if (!is_mcc && !has("%VNR") && !has("$STOM")) return {};
  const std::string plain = plain_text(text);
  std::vector<Scan> scans = is_mcc ? parse_mcc(plain, file_name) : parse_point_lists(plain, file_name);
  if (scans.empty()) throw InputError(file_name, "found no scan with points. Check that the file is whole.");
  return scans;
}

}  // namespace voxdose

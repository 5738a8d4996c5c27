// The text files of water tanks: PTW's .mcc, IBA's RFA300, W2CAD and Eclipse's own export. Each holds several
// scans, with lengths in mm. Their readings are relative, whatever unit the file names.

#include <algorithm>
#include <array>
#include <cmath>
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
constexpr std::string_view kWedged = "a wedged field";
constexpr std::string_view kNotOfPhotons = "a beam that is not of photons";
constexpr std::string_view kOblique = "an oblique beam";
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

/// A scan's header, in lower case.
using Settings = std::map<std::string, Setting>;

std::string text_of(const Settings& settings, const char* key) {
  return settings.contains(key) ? settings.at(key).value : "";
}

/// The numbers in a setting. What is not one is left out, since only `commission` needs a scan's setup.
std::vector<double> figures_in(std::string text, double factor = 1) {
  std::ranges::replace(text, '*', ' ');
  std::vector<double> figures;
  for (const std::string& cell : split_cells(text, ' ', 2)) {
    if (is_number(cell)) figures.push_back(factor * read_figure(cell).value);
  }
  return figures;
}

std::optional<double> figure_of(const Settings& settings, const char* key, double factor = 1) {
  const std::vector<double> figures = figures_in(text_of(settings, key), factor);
  return figures.empty() ? std::nullopt : std::optional(figures.front());
}

bool is_oblique(const Settings& settings, const char* angle_key) {
  return std::abs(std::remainder(figure_of(settings, angle_key).value_or(0), 180)) > 1;
}

TankSetup setup_of(const Settings& settings, const std::string& field_mm) {
  TankSetup setup{.ssd_cm = figure_of(settings, "ssd", kCmPerMm)};
  if (const std::vector<double> sides_cm = figures_in(field_mm, kCmPerMm); !sides_cm.empty())
    setup.field_cm = {sides_cm.front(), sides_cm.back()};
  return setup;
}

TankSetup mcc_setup(const Settings& settings, const Point& signs) {
  TankSetup setup =
      setup_of(settings, text_of(settings, "field_crossplane") + " " + text_of(settings, "field_inplane"));
  setup.field_centre_cm = {figure_of(settings, "coll_offset_crossplane", signs[0] * kCmPerMm).value_or(0),
                           figure_of(settings, "coll_offset_inplane", signs[1] * kCmPerMm).value_or(0)};
  // This key is that of the reference field, to which the scan's positions are scaled.
  setup.may_be_at_surface = text_of(settings, "ref_field_defined").ends_with("surface");
  setup.energy_mv = figure_of(settings, "energy");
  if (const std::string filter = text_of(settings, "filter"); filter == "ff" || filter == "fff")
    setup.is_unflattened = filter == "fff";
  setup.collimator_deg = figure_of(settings, "coll_angle").value_or(0);
  setup.detector_radius_cm = figure_of(settings, "detector_radius", kCmPerMm).value_or(0);
  const auto differs = [&](const char* key, std::string_view usual) {
    return !text_of(settings, key).empty() && text_of(settings, key) != usual;
  };
  if (figure_of(settings, "wedge_angle").value_or(0) != 0) setup.oddity = kWedged;
  if (figure_of(settings, "block").value_or(0) != 0 || differs("field_type", "rectangular"))
    setup.oddity = "a field that is blocked or no rectangle";
  if (is_oblique(settings, "gantry")) setup.oddity = kOblique;
  if (differs("meas_medium", "water")) setup.oddity = "another medium than water";
  if (differs("modality", "x")) setup.oddity = kNotOfPhotons;
  return setup;
}

/// These formats name only the kind of detector.
TankSetup point_list_setup(const Settings& settings) {
  constexpr double kScanningChamberCm = 0.3;
  const auto text = [&](const char* key) { return text_of(settings, key); };
  TankSetup setup = setup_of(settings, text("fsz") + text("flsz") + text("field size"));
  setup.energy_mv = figure_of(settings, "bmt");
  setup.collimator_deg = figure_of(settings, "cpo").value_or(0);
  if (text("fld") == "ion" || text("dety") == "cha") setup.detector_radius_cm = kScanningChamberCm;
  const std::string radiation = text("bmt") + text("bmty") + text("beam");
  if (figure_of(settings, "weg").value_or(0) != 0 || text("type").starts_with('w')) setup.oddity = kWedged;
  if (is_oblique(settings, "gpo")) setup.oddity = kOblique;
  if (!radiation.empty() && radiation.find("pho") == std::string::npos) setup.oddity = kNotOfPhotons;
  return setup;
}

/// PTW names each axis by the side where its coordinate is low, and then that where it is high. Returns 1 for
/// each that runs as ours does, and -1 for each that runs the other way.
Point mcc_signs(const Settings& settings) {
  constexpr std::array<std::array<const char*, 3>, 3> kDirections = {
      {{"crossplane_axis_dir", "left_right", "right_left"},
       {"inplane_axis_dir", "gun_target", "target_gun"},
       {"depth_axis_dir", "up_down", "down_up"}}};
  Point signs{};
  for (std::size_t i = 0; i < 3; ++i) {
    const auto& [key, ours, opposite] = kDirections[i];
    const std::string direction = text_of(settings, key);
    if (!direction.empty() && direction != ours && direction != opposite) {
      throw InputError(settings.at(key).where, "found the direction {}. Give {} or {}.", in_quotes(direction),
                       ours, opposite);
    }
    signs[i] = direction == opposite ? -1 : 1;
  }
  return signs;
}

Scan mcc_scan(const Settings& settings, std::vector<ProfilePoint> points, const std::string& where) {
  const auto text = [&](const char* key) { return text_of(settings, key); };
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
  const Point signs = mcc_signs(settings);
  // A profile lies under the surface, whichever way the depth is counted.
  Point start_cm = {signs[0] * cm("scan_offaxis_crossplane"), signs[1] * cm("scan_offaxis_inplane"),
                    signs[2] > 0 ? cm("scan_depth") : std::abs(cm("scan_depth"))};
  // Those offsets are from the middle of the field.
  scan.setup = mcc_setup(settings, signs);
  for (std::size_t i = 0; i < 2; ++i) start_cm[i] += scan.setup.field_centre_cm.at(i);
  // The positions count from the beam's axis already, though the header may keep an offset along the scan.
  const std::size_t along = scan.axis.value_or(2);
  start_cm[along] = 0;
  scan.in_tank_cm = start_cm;
  for (ProfilePoint& point : scan.points) point.position_cm *= signs[along];
  scan.is_diagonal = scan.axis && !text("scan_diagonal").empty() && text("scan_diagonal") != "not_diagonal";
  scan.is_along_axis = scan.is_depth || (scan.axis && !scan.is_diagonal && cm("scan_angle") == 0);
  if (is_oblique(settings, "inclination_angle")) scan.is_along_axis = scan.is_diagonal = false;
  return scan;
}

std::vector<Scan> parse_mcc(std::string_view text, const std::string& file_name) {
  std::vector<Scan> scans;
  Settings settings;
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
  scan.is_diagonal = !scan.is_along_axis && spans[2] <= kStraightShare * spans[axis] &&
                     std::min(spans[0], spans[1]) >= (1 - kStraightShare) * spans[axis];
  if (scan.is_diagonal) scan.in_tank_cm = {0, 0, middle[2]};
  const double to_cm = kCmPerMm * (scan.is_diagonal ? std::hypot(spans[0], spans[1]) / spans[axis] : 1);
  for (const std::vector<double>& row : rows) scan.points.push_back({to_cm * row[axis], {row[3], 0}});
  return scan;
}

/// Makes a scan from Eclipse's rows of position and reading. The header does not say along which axis a
/// profile lies.
Scan eclipse_scan(const Settings& settings, const std::vector<std::vector<double>>& rows,
                  const std::string& where) {
  const auto says = [&](const char* key, const char* word) {
    return text_of(settings, key).find(word) != std::string::npos;
  };
  Scan scan{.is_depth = says("axis legend", "depth"), .is_relative = true, .in_tank_cm = Point{}};
  const bool is_profile = says("axis legend", "offaxis") && !says("title", "diagonal");
  scan.is_along_axis = scan.is_depth || is_profile;
  if (is_profile) {
    if (!settings.contains("depth")) throw InputError(where, "this profile has no %depth. Export it again.");
    const Setting& place = settings.at("depth");
    (*scan.in_tank_cm)[2] = kCmPerMm * numbers_in(place.value, 3, place.where)[2];
  }
  for (const std::vector<double>& row : rows) scan.points.push_back({kCmPerMm * row[0], {row[1], 0}});
  return scan;
}

/// RFA300 has rows "= x y z dose" up to ":EOM", W2CAD rows "<x y z dose>" up to "$ENOM", and Eclipse's export
/// rows "<position dose>" from "$STOD" to "$ENOD". Their headers have lines "%key value" or "%key: value".
std::vector<Scan> parse_point_lists(std::string_view text, const std::string& file_name) {
  std::vector<Scan> scans;
  Settings settings;
  std::vector<std::vector<double>> rows;
  bool is_export = false;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string line = lower_case(trimmed(take_line(text)));
    const std::string where = fmt::format("{}: line {}", file_name, number);
    if (line.starts_with('=') || line.starts_with('<')) {
      rows.push_back(numbers_in(line.substr(1, line.find('>') - 1), is_export ? 2 : 4, where));
    } else if (line.starts_with("$sto") && rows.empty()) {
      is_export = line.starts_with("$stod");
    } else if (line.starts_with('%')) {
      const std::size_t end = line.find_first_of(is_export ? ":" : " \t");
      if (end != std::string::npos)
        settings[line.substr(1, end - 1)] = {std::string(trimmed(line.substr(end + 1))), where};
    } else if ((line.starts_with(":eom") || line.starts_with("$eno")) && !rows.empty()) {
      Scan& scan = scans.emplace_back(is_export ? eclipse_scan(settings, rows, where) : scan_through(rows));
      // W2CAD lists the distance along a diagonal as x.
      if (text_of(settings, "type") == "dpr") {
        scan.is_along_axis = false;
        scan.is_diagonal = true;
      }
      scan.setup = point_list_setup(settings);
      settings.clear();
      rows.clear();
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
  if (!is_mcc && !has("%VNR") && !has("$STOM") && !has("$STOD")) return {};
  const std::string plain = plain_text(text);
  std::vector<Scan> scans = is_mcc ? parse_mcc(plain, file_name) : parse_point_lists(plain, file_name);
  if (scans.empty()) throw InputError(file_name, "found no scan with points. Check that the file is whole.");
  return scans;
}

}  // namespace voxdose

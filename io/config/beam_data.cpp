#include "io/config/beam_data.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "io/base/numbers.h"
#include "io/base/text_file.h"
#include "io/config/keys.h"
#include "io/config/machine.h"
#include "io/exchange/scan.h"
#include "io/tables/table.h"
#include "sim/core/text.h"

namespace voxdose {
namespace {

constexpr std::size_t kMaxCurves = 1000;  // For one beam.
constexpr std::size_t kMaxOutputFactors = 400;
constexpr double kLeastFieldCm = 0.3;
constexpr double kMostFieldCm = 45;
constexpr double kLeastSsdCm = 60;
constexpr double kMostSsdCm = 150;

using Sides = std::array<double, 2>;

/// What a beam's name says, as "10FFF" does.
struct NominalBeam {
  std::optional<double> mv;
  bool is_unflattened = false;

  explicit NominalBeam(const std::string& name)
      : mv(parse_number(name.substr(0, name.find_first_not_of("0123456789.")))),
        is_unflattened(lower_case(name).find("fff") != std::string::npos) {}
};

/// A beam that the base lacks starts from the nearest in energy that has the same filter. The base's own
/// beams come first.
MachineBeam starting_beam(const Machine& base, const std::string& name, const JsonNode& node) {
  if (const MachineBeam* beam = base.find_beam(name)) return *beam;
  const NominalBeam wanted(name);
  const std::string suffix =
      lower_case(name.substr(std::min(name.size(), name.find_first_not_of("0123456789."))));
  if (!wanted.mv || *wanted.mv < 2 || *wanted.mv > 25 || (suffix != "x" && suffix != "fff"))
    node.fail(R"(name a beam as plans do, by its 2 to 25 MV and then X or FFF, such as "6X" or "10FFF".)");
  const auto distance = [&](const MachineBeam& beam) {
    const NominalBeam own(beam.name);
    return own.is_unflattened != wanted.is_unflattened || !own.mv ? HUGE_VAL
                                                                  : std::abs(std::log(*own.mv / *wanted.mv));
  };
  MachineBeam beam = std::ranges::min(base.beams, {}, distance);
  if (std::isinf(distance(beam))) {
    const MachineBeam own = base.beams.front();
    beam = std::ranges::min(read_machine("varian-millennium").beams, {}, distance);
    beam.leaf_transmission = own.leaf_transmission;
    beam.leaf_gap_cm = own.leaf_gap_cm;
    beam.model.backscatter = own.model.backscatter;
  }
  beam.model.spectrum.endpoint_mev *= *wanted.mv / NominalBeam(beam.name).mv.value_or(*wanted.mv);
  beam.name = fmt::format("{:g}{}", *wanted.mv, wanted.is_unflattened ? "FFF" : "X");
  beam.is_generic = true;
  return beam;
}

Sides read_sides(const JsonNode& node) {
  const std::vector<JsonNode> sides = both_axes(node);
  return {sides[0].number(kLeastFieldCm, kMostFieldCm), sides[1].number(kLeastFieldCm, kMostFieldCm)};
}

double read_ssd_cm(const JsonNode& node) {
  return node.at("ssd_cm", "from the source to the water's surface").number(kLeastSsdCm, kMostSsdCm);
}

double read_depth_cm(const JsonNode& node) { return node.number(0.5, PencilKernels::kDeepestCm); }

TankField field_of(Sides sides_cm, double detector_radius_cm = 0, Sides centre_cm = {}) {
  return {{centre_cm[0] - sides_cm[0] / 2, centre_cm[0] + sides_cm[0] / 2, centre_cm[1] - sides_cm[1] / 2,
           centre_cm[1] + sides_cm[1] / 2},
          detector_radius_cm};
}

std::optional<double> read_detector_cm(const JsonNode& node) {
  const auto radius = node.is_object() ? node.find("detector_radius_cm") : std::nullopt;
  return radius ? std::optional(radius->number(0, 1)) : std::nullopt;
}

void require_this_beam(const TankSetup& setup, const std::string& beam, const std::string& where) {
  const NominalBeam wanted(beam);
  std::string found;
  if (setup.energy_mv && wanted.mv && std::abs(*setup.energy_mv - *wanted.mv) > 0.75)
    found = fmt::format("{:g} MV", *setup.energy_mv);
  if (setup.is_unflattened && *setup.is_unflattened != wanted.is_unflattened)
    found = wanted.is_unflattened ? "a flattened beam" : "an unflattened beam";
  if (!setup.oddity.empty()) found = setup.oddity;
  if (!found.empty())
    throw InputError(where, "its header says that it is of {}, and it is listed under {}. Remove it.", found,
                     in_quotes(beam));
}

/// The keys beside a file's name say what the file does not, or correct it.
void complete(const JsonNode& node, Scan& scan, const std::string& where) {
  TankSetup& setup = scan.setup;
  if (node.is_object()) {
    if (const auto field = node.find("field_cm")) setup.field_cm = read_sides(*field);
    if (node.find("ssd_cm")) setup.ssd_cm = read_ssd_cm(node);
    if (const auto depth = node.find("depth_cm"); depth && !scan.is_depth)
      scan.in_tank_cm = {scan.in_tank_cm.value_or(Point{})[0], scan.in_tank_cm.value_or(Point{})[1],
                         read_depth_cm(*depth)};
  }
  setup.detector_radius_cm = read_detector_cm(node).value_or(setup.detector_radius_cm);
  const auto require = [&](bool holds, std::string_view key) {
    if (holds) return;
    throw InputError(where, R"(it states no possible {0}. List it as {{"file": ..., "{0}": ...}}.)", key);
  };
  require(setup.field_cm && std::ranges::min(*setup.field_cm) >= kLeastFieldCm &&
              std::ranges::max(*setup.field_cm) <= kMostFieldCm,
          "field_cm");
  require(setup.ssd_cm >= kLeastSsdCm && setup.ssd_cm <= kMostSsdCm, "ssd_cm");
  require(scan.is_depth || scan.in_tank_cm, "depth_cm");
  require(setup.detector_radius_cm >= 0 && setup.detector_radius_cm <= 1, "detector_radius_cm");
  if (scan.axis == 2)
    throw InputError(where, R"(name its position "depth" in a depth dose, and "x" or "y" in a profile.)");
  if (std::abs(std::remainder(setup.collimator_deg, 90)) > 1)
    throw InputError(where, "it was measured at a collimator angle of {:g}. Use scans at 0 or 90.",
                     setup.collimator_deg);
}

/// Makes the scan's field that at the isocentre.
void project_field(const JsonNode& node, double sad_cm, TankSetup& setup, const std::string& where) {
  constexpr double kSameShare = 0.005;
  const double factor = sad_cm / setup.ssd_cm.value_or(sad_cm);
  const auto plane = node.is_object() ? node.find("field_at") : std::nullopt;
  const bool is_given = plane || (node.is_object() && node.find("field_cm"));
  Sides sides_cm = setup.field_cm.value_or(Sides{});
  if (!is_given && setup.may_be_at_surface && std::abs(factor - 1) > kSameShare) {
    throw InputError(
        where,
        "its header defines the reference field at the water's surface, so its own field may be {:g} "
        R"(cm or {:.3g} cm wide at the isocentre. List it as {{"file": ..., "field_at": "isocenter"}} )"
        R"(for the first, or with "surface" for the second.)",
        sides_cm[0], factor * sides_cm[0]);
  }
  if (!plane || plane->choice({"isocenter", "surface"}) == 0) return;
  for (double& side_cm : sides_cm) side_cm *= factor;
  if (std::ranges::max(sides_cm) > kMostFieldCm)
    plane->fail("the field would be {:.3g} cm wide at the isocentre. Check this key.",
                std::ranges::max(sides_cm));
  setup.field_cm = sides_cm;
}

Measurement measurement_of(const Scan& scan, std::string name) {
  const TankSetup& setup = scan.setup;
  const Sides sides_cm = setup.field_cm.value_or(Sides{});
  const bool is_turned = std::abs(std::remainder(setup.collimator_deg, 180)) > 45;
  const auto in_head = [&](Sides in_tank) { return is_turned ? Sides{in_tank[1], in_tank[0]} : in_tank; };
  const TankField field =
      field_of(in_head(sides_cm), setup.detector_radius_cm, in_head(setup.field_centre_cm));
  Point heading{};
  heading.at(scan.is_depth ? 2 : scan.axis.value_or(0)) = 1;
  if (scan.is_diagonal) heading = points::unit({sides_cm[0], sides_cm[1], 0});
  Measurement measurement{std::move(name), scan.is_depth ? CurveKind::kDepthDose : CurveKind::kProfile};
  for (const auto& [position_cm, value] : scan.points) {
    const Point at_cm = points::plus(scan.in_tank_cm.value_or(Point{}), points::scaled(heading, position_cm));
    const Sides across_cm = in_head({at_cm[0], at_cm[1]});
    if (std::hypot(at_cm[0], at_cm[1]) > 2 * kHeadReachCm)
      throw InputError(measurement.name, "it reaches {:g} cm from the axis. Check its unit of length.",
                       position_cm);
    measurement.readings.push_back(
        {{field, setup.ssd_cm.value_or(0), {across_cm[0], across_cm[1], at_cm[2]}}, position_cm, value.dose});
  }
  return measurement;
}

/// Reads "10" or "10x10". A side that is no number is 0.
Sides sides_in(const std::string& cell) {
  const std::string text = lower_case(cell);
  const std::size_t cross = text.find('x');
  return {read_figure(trimmed(text.substr(0, cross))).value,
          read_figure(trimmed(text.substr(cross + 1))).value};
}

/// The fields are its header if their row starts with a name, and else its first row.
Table read_table_of_fields(const std::string& path) {
  const std::string text = read_text_file(path, kMaxConfigurationBytes);
  bool has_header = false;
  const auto is_header = [&](const Cells& cells) {
    const bool names_fields = cells.size() > 1 && !is_number(cells[0]) &&
                              std::ranges::all_of(cells | std::views::drop(1), [](const std::string& cell) {
                                return sides_in(cell)[1] > 0;
                              });
    has_header = has_header || names_fields;
    return names_fields;
  };
  try {
    return {text, path, is_header, ""};
  } catch (const InputError&) {
    if (has_header) throw;
  }
  Table table(text, path, TableShape{});
  if (table.rows() < 2 || table.width(0) < 2)
    throw InputError(
        path, "found no table. Give the fields in the first row, and a depth at the start of each other.");
  return table;
}

/// A table with a row for each depth, and a column for each square field.
std::vector<Measurement> read_depth_table(const JsonNode& node, const std::string& path, double sad_cm) {
  node.allow_keys({"file", "table", "unit", "ssd_cm", "detector_radius_cm"});
  const bool is_tpr = node.at("table", "").choice({"depth_doses", "tpr"}) == 1;
  if (is_tpr) refuse_keys(node, {"ssd_cm"}, "tissue-phantom ratios are at the isocentre. Remove this key.");
  const double ssd_cm = is_tpr ? 0 : read_ssd_cm(node);
  const double to_cm =
      node.at("unit", R"("cm" or "mm", of the depths and the fields)").choice({"cm", "mm"}) == 0 ? 1 : 0.1;
  const Table table = read_table_of_fields(path);
  if (const ColumnHeading corner(table.header().empty() ? "" : table.header().front());
      corner.has({to_cm == 1 ? "mm" : "cm"}))
    throw InputError(table.where_header(),
                     R"(this names another unit than "unit" does. Give the depths and the fields in one.)");
  const bool has_names = !table.header().empty() && !table.header().back().empty();
  std::vector<Measurement> curves;
  for (std::size_t column = 1; column < (has_names ? table.header().size() : table.width(0)); ++column) {
    const std::string size = has_names ? table.header()[column] : table.cell(0, column);
    const Sides sides_cm = {to_cm * sides_in(size)[0], to_cm * sides_in(size)[1]};
    if (std::ranges::min(sides_cm) < kLeastFieldCm || std::ranges::max(sides_cm) > kMostFieldCm) {
      throw InputError(path,
                       R"(column {} is headed {}. Give its field, such as 10 or 10x10, and check "unit".)",
                       column + 1, in_quotes(size));
    }
    Measurement& curve = curves.emplace_back(Measurement{fmt::format(
        "{}: {} ({:g} x {:g} cm)", path, is_tpr ? "TPR" : "depth dose", sides_cm[0], sides_cm[1])});
    for (std::size_t row = has_names ? 0 : 1; row < table.rows(); ++row) {
      const double depth_cm = to_cm * table.number(row, 0);
      curve.readings.push_back({{field_of(sides_cm, read_detector_cm(node).value_or(0)),
                                 is_tpr ? sad_cm - depth_cm : ssd_cm,
                                 {0, 0, depth_cm}},
                                depth_cm,
                                table.number(row, column)});
    }
  }
  return curves;
}

std::vector<Measurement> read_scan_file(const JsonNode& node, const std::string& path,
                                        const std::string& beam, double sad_cm, Notes& notes) {
  if (node.is_object())
    node.allow_keys({"file", "table", "field_cm", "field_at", "ssd_cm", "depth_cm", "detector_radius_cm"});
  std::vector<Scan> scans = read_scans(path);
  std::vector<Measurement> curves;
  for (std::size_t i = 0; i < scans.size(); ++i) {
    Scan& scan = scans[i];
    const std::string where = scans.size() == 1 ? path : fmt::format("{}: scan {}", path, i + 1);
    require_this_beam(scan.setup, beam, where);
    if (!scan.is_along_axis && !scan.is_diagonal) {
      notes.push_back(where + ": this is no depth dose, profile or diagonal, and is left out.");
      continue;
    }
    complete(node, scan, where);
    project_field(node, sad_cm, scan.setup, where);
    curves.push_back(measurement_of(scan, fmt::format("{}: {}", path, describe_scan(scan))));
  }
  return curves;
}

Measurement read_output_factors(const JsonNode& node) {
  node.allow_keys({"ssd_cm", "depth_cm", "field_cm", "values", "detector_radius_cm"});
  const double ssd_cm = read_ssd_cm(node);
  const double depth_cm = read_depth_cm(node.at("depth_cm", "the depth of the measurements"));
  const auto fields = node.at("field_cm", "a list of sides, or of [x, y]").items(2, kMaxOutputFactors);
  const auto values = node.at("values", "one for each field").items(fields.size(), fields.size());
  Measurement factors{fmt::format("output factors (SSD {:g} cm, depth {:g} cm)", ssd_cm, depth_cm),
                      CurveKind::kOutputFactors};
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const Sides sides_cm = read_sides(fields[i]);
    factors.readings.push_back(
        {{field_of(sides_cm, read_detector_cm(node).value_or(0)), ssd_cm, {0, 0, depth_cm}},
         2 * sides_cm[0] * sides_cm[1] / (sides_cm[0] + sides_cm[1]),
         values[i].number(1e-6, 1e6)});
  }
  return factors;
}

DoseCalibration read_dose_calibration(const JsonNode& node) {
  node.allow_keys({"gray_per_mu", "ssd_cm", "depth_cm", "field_cm"});
  DoseCalibration calibration{node.at("gray_per_mu", "such as 0.01, for 1 cGy").number(0.002, 0.03),
                              field_of(read_sides(node.at("field_cm", "such as 10"))), read_ssd_cm(node)};
  const JsonNode depth = node.at("depth_cm", R"(the depth of that dose, or "dmax")");
  if (!depth.is_text() || depth.choice({"dmax"}) != 0) calibration.depth_cm = read_depth_cm(depth);
  return calibration;
}

BeamData read_measured_beam(const JsonNode& node, const std::string& name, MachineData& all, Notes& notes) {
  node.allow_keys({"scans", "output_factors", "calibration", "leaf_transmission", "leaf_gap_cm"});
  BeamData data{.start = starting_beam(all.base, name, node),
                .has_leaf_transmission = node.find("leaf_transmission").has_value(),
                .has_leaf_gap = node.find("leaf_gap_cm").has_value()};
  read_leaf_figures(node, data.start);
  if (const auto calibration = node.find("calibration"))
    data.calibration = read_dose_calibration(*calibration);
  const auto scans = node.find("scans");
  for (const JsonNode& item : scans ? scans->items(0, kMaxCurves) : std::vector<JsonNode>()) {
    const std::string path = existing_path(item.is_object() ? item.at("file", "a scan or a table") : item);
    all.files.push_back(path);
    std::ranges::move(item.is_object() && item.find("table")
                          ? read_depth_table(item, path, all.base.collimator.sad_cm)
                          : read_scan_file(item, path, name, all.base.collimator.sad_cm, notes),
                      std::back_inserter(data.measurements));
    if (data.measurements.size() > kMaxCurves)
      item.fail("a beam may have {} curves. Leave some out.", kMaxCurves);
  }
  if (const auto factors = node.find("output_factors"))
    data.measurements.push_back(read_output_factors(*factors));
  for (Measurement& measurement : data.measurements) {
    measurement = prepared(std::move(measurement));
    opening_in(all.base.collimator, measurement.readings.front().point.field.jaws_cm, measurement.name);
    // A page is passed on, so it names no folders.
    const std::size_t slash = measurement.name.rfind('/', measurement.name.rfind(": "));
    measurement.name.erase(0, slash + 1);
  }
  return data;
}

}  // namespace

MachineData parse_beam_data(const std::string& text, const std::string& file_name, Notes& notes) {
  const JsonDocument document(text, file_name);
  const JsonNode root = document.root();
  root.allow_keys({"name", "base", "beams"});
  const JsonNode base = root.at(
      "base", fmt::format("the machine to start from, such as {}", fmt::join(kBuiltInMachines, ", ")));
  MachineData data{read_machine(base)};
  if (base.is_text()) data.files.push_back(base.path());
  const auto name = root.find("name");
  data.base.name = name ? printable(name->text()) : "";
  const JsonNode beams = root.at("beams", R"(the measurements of each beam, under a name such as "6X")");
  if (beams.members().empty() || beams.members().size() > kMaxMachineBeams)
    beams.fail("give 1 to {} beams.", kMaxMachineBeams);
  for (const auto& [beam, node] : beams.members()) {
    data.beams.push_back(read_measured_beam(node, beam, data, notes));
    const auto is_same = [&](const BeamData& each) {
      return each.start.name == data.beams.back().start.name;
    };
    if (std::ranges::count_if(data.beams, is_same) > 1) node.fail("this beam is given twice. Keep one.");
  }
  return data;
}

}  // namespace voxdose

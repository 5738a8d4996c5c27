#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>

#include "io/base/numbers.h"
#include "io/exchange/dose_file.h"
#include "io/exchange/scan.h"
#include "io/image/image.h"
#include "io/job/commands.h"
#include "io/job/dose_kinds.h"
#include "io/report/comparison_page.h"
#include "sim/core/host_memory.h"
#include "sim/core/parallel.h"
#include "sim/result/compared_regions.h"

namespace voxdose {
namespace {

constexpr double kSuspectPeakRatio = 10;
constexpr double kNotableShare = 0.005;
/// A prescription lies between these shares of the peak, except beside a sealed source.
constexpr double kLeastUsualReference = 0.5;
constexpr double kMostUsualReference = 1.25;

DoseFile read_noting_omissions(const ResultInput& input, const JobHooks& hooks) {
  if (const auto* image = std::get_if<ImageFile>(&input.in_memory))
    return dose_of_image(read_image(*image), input.name);
  DoseFile dose = input.is_file() ? read_dose(input.name) : as_dose_file(input.doses());
  for (const std::string& omission : dose.omissions.describe())
    hooks.note(fmt::format("in {}, {}", input.name, omission));
  return dose;
}

/// The mask of --region, or null.
const Mask* chosen_mask(const DoseFile& evaluated, const CompareJob& request) {
  if (!request.region) return nullptr;
  if (!evaluated.record) {
    throw InputError("--region", "{} is not a result, so it has no regions. Give the result first.",
                     request.evaluated);
  }
  return &evaluated.regions[find_region(*request.region, names_of(evaluated.regions), "--region")].mask;
}

/// The gamma search runs over `searched`. Afterwards the evaluated dose is normalised, if that was asked for.
Comparison judge(const DoseGrid& searched, const Pairing& pairing, double scale_uncertainty,
                 ComparisonDetails& details, const CompareJob& request) {
  Criteria criteria = request.criteria;
  criteria.scale_uncertainty = scale_uncertainty;
  const bool keeps_gammas = request.report || request.gamma_map ||
                            !with_phantom(details.evaluated, details.reference)->regions.empty();
  const Comparison comparison =
      compare_doses(searched, pairing, criteria, details.judged, keeps_gammas ? &details.gammas : nullptr);
  if (comparison.outside == pairing.count) return comparison;
  if (criteria.normalize_to_peak) {
    details.evaluated.grid.scale(comparison.evaluated_factor);
    details.scaling.push_back(fmt::format("{:.6g}, to make the peaks equal", comparison.evaluated_factor));
  }
  const std::string& held = details.evaluated.labels.quantity;
  if (const std::string& other = details.reference.labels.quantity;
      !held.empty() && !other.empty() && held != other) {
    request.hooks->note(fmt::format("{} holds {}, and {} holds {}, so they may differ though both are right.",
                                    request.evaluated, printable(held), request.reference, printable(other)));
  }
  if (!pairing.evaluated_has_uncertainty) {
    request.hooks->note(
        fmt::format("{} has no uncertainty, so its noise counts as a difference.", request.evaluated));
  }
  if (!pairing.reference_has_uncertainty)
    request.hooks->note(fmt::format("{} has no uncertainty, and is taken as exact.", request.reference));
  return comparison;
}

struct Compared {
  Comparison comparison;
  std::string layout;  ///< How the reference lies on the evaluated grid, in words.
};

void note_uncovered_region(const Mask& mask, const Axes& phantom, const DoseGrid& reference,
                           const CompareJob& request) {
  const CentreLookup in_reference(reference.axes, phantom);
  std::size_t missed = 0;
  mask.for_each_voxel([&](std::size_t voxel) {
    const auto found = in_reference(voxel);
    missed += found && reference.is_known(*found) ? 0 : 1;
  });
  if (missed == 0) return;
  request.hooks->note(fmt::format("{} has no dose in {} of the {} voxels of {}, so those are not judged.",
                                  request.reference, format_count(missed), format_count(mask.voxel_count()),
                                  *request.region));
}

Compared compare_grids(ComparisonDetails& details, const ResultInput& other, const CompareJob& request) {
  if (request.scan || request.axis || request.depth_axis || request.surface_cm || request.line.through_cm ||
      request.line.average_cm) {
    throw InputError(request.reference,
                     "this is a dose grid, and --scan, --axis, --depth-axis, --surface-cm, --through and "
                     "--average-cm place a scan. Remove them.");
  }
  const DoseFile& evaluated = details.evaluated;
  const Mask* mask = chosen_mask(evaluated, request);
  const DoseFile& reference = details.reference = read_noting_omissions(other, *request.hooks);
  convert_evaluated(details, request);
  if (mask != nullptr) {
    details.judged = CentreLookup(evaluated.grid.axes, reference.grid.axes).within(*mask);
    note_uncovered_region(*mask, evaluated.grid.axes, reference.grid, request);
  }
  // Two scales with the very same uncertainty come from one calibration, whose error cancels.
  const double scale_uncertainty = evaluated.scale_uncertainty == reference.scale_uncertainty
                                       ? request.criteria.scale_uncertainty
                                       : std::hypot(evaluated.scale_uncertainty, reference.scale_uncertainty);

  const Pairing pairing = pair_with_grid(evaluated.grid, reference.grid, Matter(evaluated.density_g_cm3),
                                         Matter(reference.density_g_cm3));
  const Comparison comparison = judge(evaluated.grid, pairing, scale_uncertainty, details, request);
  if (comparison.outside == pairing.count) {
    throw InputError(request.reference,
                     "no voxel centre of its grid ({}) lies in that of {} ({}). Use one origin for both.",
                     format_extent(reference.grid.axes), request.evaluated,
                     format_extent(evaluated.grid.axes));
  }
  std::string layout =
      same_voxels(evaluated.grid.axes, reference.grid.axes) ? "the same grid" : "another grid";
  if (!reference.labels.summation.empty()) layout += "; summation type " + reference.labels.summation;
  if (request.rbe) layout += "; RBE " + (request.rbe.needs_let() ? "McNamara" : request.rbe.describe());
  return {comparison, layout};
}

struct Direction {
  std::size_t axis = 0;
  double sign = 1;
};

/// Where a tank's crossplane and inplane axes point, for depth along x, y and z. Each frame is right-handed.
/// That for y is DICOM's, for a patient who lies head first and supine under a gantry at 0.
constexpr std::array<std::array<Direction, 2>, 3> kTankAxes = {
    {{{{1, 1}, {2, 1}}}, {{{0, 1}, {2, -1}}}, {{{0, 1}, {1, 1}}}}};

/// Returns the way in which the scan's positions rise, given the axis of depth.
Direction direction_of(const Scan& scan, std::size_t down, const CompareJob& request) {
  if (scan.is_depth) return {down};
  if (scan.in_tank_cm && scan.axis) {
    if (request.axis) {
      throw InputError("--axis",
                       "the file says whether this profile is crossplane or inplane. Remove this option, or "
                       "give the beam's direction with --depth-axis.");
    }
    return kTankAxes[down][*scan.axis];
  }
  const std::optional<std::size_t> axis = request.axis ? request.axis : scan.axis;
  if (!axis) {
    throw InputError(request.reference, "the {} does not name an axis. Pass --axis x, y or z.",
                     scan.in_tank_cm ? "profile's header" : "position column");
  }
  if (!scan.in_tank_cm) return {*axis};
  if (*axis == down)
    throw InputError("--axis", "a profile lies across the beam, which runs along {}. Give another.",
                     "xyz"[down]);
  return kTankAxes[down][kTankAxes[down][0].axis == *axis ? 0 : 1];
}

/// A scan in the coordinates of a grid.
struct PlacedScan {
  ScanLine line;
  double origin_cm = 0;  ///< The coordinate of the scan's 0.
  double sign = 1;
  std::string layout;
};

/// A tank's file says where its scan lies from the beam's axis, which is then what --through gives, and how
/// deep a profile lies.
PlacedScan place_scan(const Scan& scan, const DoseFile& dose, const CompareJob& request) {
  const DoseGrid& grid = dose.grid;
  const bool has_depth = scan.is_depth || scan.in_tank_cm;
  if ((request.surface_cm || request.depth_axis) && !has_depth) {
    throw InputError(request.surface_cm ? "--surface-cm" : "--depth-axis",
                     "{} has coordinates, not depths. Remove this option, or name the column depth_cm.",
                     request.reference);
  }
  if (scan.is_depth && request.axis && request.depth_axis && request.axis != request.depth_axis)
    throw InputError("--axis", "a depth dose lies along --depth-axis. Remove one of the two.");
  const std::size_t down =
      request.depth_axis.value_or(scan.is_depth ? request.axis.value_or(scan.axis.value_or(2)) : 2);
  const auto [axis, sign] = direction_of(scan, down, request);
  const Point through_cm = request.line.through_cm.value_or(grid.middle_cm());
  double surface_cm = request.surface_cm.value_or(0);
  if (has_depth && !request.surface_cm) surface_cm = surface_along(dose, down, through_cm);
  Point origin_cm{};
  LineArguments place = request.line;
  if (scan.in_tank_cm) origin_cm = through_cm;
  if (has_depth) origin_cm[down] = surface_cm;
  if (scan.in_tank_cm) {
    for (std::size_t i = 0; i < 2; ++i)
      origin_cm[kTankAxes[down][i].axis] += kTankAxes[down][i].sign * (*scan.in_tank_cm)[i];
    origin_cm[down] += (*scan.in_tank_cm)[2];
    place.through_cm = origin_cm;
  }
  const ScanLine line = place_line(grid, axis, place);
  std::string layout = "a scan " + format_line(line);
  if (has_depth) layout += fmt::format(", with depth 0 at {} = {:g} cm", "xyz"[down], surface_cm);
  return {line, origin_cm[axis], sign, layout};
}

ReportScan scan_for_page(const Scan& scan, const PlacedScan& placed, const Pairing& pairing,
                         const ComparisonDetails& details, const CompareJob& request) {
  constexpr std::array kSides = {"Crossplane, left to right", "Inplane, gun to target"};
  ReportScan shown{.about = scan.in_tank_cm ? describe_scan(scan)
                            : scan.is_depth ? "a depth dose"
                                            : "a profile",
                   .position_title = scan.is_depth      ? "Depth"
                                     : !scan.in_tank_cm ? std::string(1, "xyz"[placed.line.axis])
                                     : scan.axis        ? kSides.at(*scan.axis)
                                                        : "Off axis",
                   .has_uncertainty = pairing.reference_has_uncertainty,
                   .curve = extract_profile(details.evaluated.grid, placed.line)};
  if (request.scan) shown.about = fmt::format("scan {}: {}", *request.scan, shown.about);
  for (std::size_t i = 0; i < scan.points.size(); ++i) {
    const std::optional<Sample> computed = pairing.at(i)->evaluated;
    shown.positions_cm.push_back(scan.points[i].position_cm);
    shown.measured.push_back(scan.points[i].value.dose);
    shown.computed.push_back(computed ? computed->dose : NAN);
    shown.gammas.push_back(details.gamma_judged(i));
  }
  for (ProfilePoint& point : shown.curve.points)
    point.position_cm = placed.sign * (point.position_cm - placed.origin_cm);
  return shown;
}

Compared compare_with_scan(ComparisonDetails& details, const CompareJob& request) {
  const DoseFile& dose = details.evaluated;
  const DoseGrid& evaluated = dose.grid;
  const Mask* mask = chosen_mask(dose, request);
  const Scan scan = read_scan(request.reference, request.scan);
  details.reference.labels = {.unit = scan.is_relative ? DoseUnit::kRelative : DoseUnit::kUnknown,
                              .type = "PHYSICAL",
                              .format = scan.in_tank_cm ? "water tank's file" : "table"};
  convert_evaluated(details, request);
  // Only now, since a result per history may be compared with a table that calls the same numbers Gy.
  if (scan.is_in_gray) details.reference.labels.unit = DoseUnit::kGray;
  const PlacedScan placed = place_scan(scan, dose, request);
  const ScanLine& line = placed.line;
  std::vector<ProfilePoint> points = scan.points;
  for (ProfilePoint& point : points) point.position_cm = placed.origin_cm + placed.sign * point.position_cm;
  if (mask != nullptr) {
    details.judged.emplace();
    for (std::size_t i = 0; i < points.size(); ++i) {
      const double cm = points[i].position_cm;
      if (evaluated.axes[line.axis].holds(cm) && holds(*mask, evaluated.index_at(line.point_at(cm))))
        details.judged->add(i, 1);
    }
  }

  const Pairing pairing = pair_with_scan(evaluated, points, line, Matter(dose.density_g_cm3));
  // Gamma must search what is compared.
  const DoseGrid averaged = line.average_cm > 0 ? collapse_to_line(evaluated, line) : DoseGrid{};
  const Comparison comparison =
      judge(line.average_cm > 0 ? averaged : evaluated, pairing, dose.scale_uncertainty, details, request);
  if (comparison.outside == pairing.count) {
    throw InputError(request.reference,
                     "no point of this scan lies in the grid ({}). Check its unit and its axis.",
                     format_extent(evaluated.axes));
  }
  if (request.report) details.scan = scan_for_page(scan, placed, pairing, details, request);
  return {comparison, placed.layout};
}

void require_points(const CompareJob& request, const Comparison& comparison) {
  if (comparison.gamma.points > 0) return;
  if (comparison.reference_peak.dose == 0) {
    throw InputError(request.reference,
                     "it has no dose within the grid of {}, so there is nothing to compare with.",
                     request.evaluated);
  }
  const double least = request.criteria.threshold * comparison.reference_dose;
  if (!request.region || least > comparison.reference_peak.dose) {
    throw InputError("--reference-dose",
                     "the threshold is then {:.4g}, and the peak of {} is only {:.4g}. Give the dose in its "
                     "unit, and for its number of fractions.",
                     least, request.reference, comparison.reference_peak.dose);
  }
  throw InputError("--region",
                   "{} has no point in {} that is above the threshold of {:.4g}{}. Lower --threshold, or "
                   "choose another region.",
                   request.reference, in_quotes(*request.region), least,
                   comparison.in_air > 0 ? " and not in air" : "");
}

void note_oddities(const CompareJob& request, const Comparison& comparison) {
  if (comparison.uncovered > 0) {
    request.hooks->note(
        fmt::format("{} has no dose at {} points of {} that are above the threshold, so they fail. If it is "
                    "meant to cover only a part, make it the reference.",
                    request.evaluated, format_count(comparison.uncovered), request.reference));
  }
  if (static_cast<double>(comparison.without_reference) >
      kNotableShare * static_cast<double>(comparison.points)) {
    request.hooks->note(
        fmt::format("{} is 0 at {} of the points compared. A planning system gives no dose outside the body, "
                    "as in a couch; "
                    "--region with the body's outline leaves that out.",
                    request.reference, format_count(comparison.without_reference)));
  }
  const double ratio = comparison.evaluated_peak.dose / comparison.reference_peak.dose;
  if (!request.criteria.normalize_to_peak && (ratio > kSuspectPeakRatio || ratio < 1 / kSuspectPeakRatio)) {
    request.hooks->note(fmt::format(
        "the ratio of the peaks is {:.3g}. If the units differ, pass --normalize max or --scale.", ratio));
  }
  const double share = comparison.reference_dose / comparison.reference_peak.dose;
  if (share < kLeastUsualReference || share > kMostUsualReference) {
    request.hooks->note(
        fmt::format("the reference dose is {:.3g} times the peak of {}. Check that it is for the same number "
                    "of fractions.",
                    share, request.reference));
  }
}

std::vector<std::pair<std::string, double>> failing_regions(const ComparisonDetails& details,
                                                            double pass_rate) {
  const std::vector<ScoredRegion>& regions = with_phantom(details.evaluated, details.reference)->regions;
  const std::vector<GammaSummary> gammas =
      gamma_by_region(details.evaluated, details.reference, details.gammas);
  std::vector<std::pair<std::string, double>> failing;
  for (std::size_t i = 0; i < regions.size(); ++i) {
    if (gammas[i].points > 0 && gammas[i].pass_rate < pass_rate)
      failing.emplace_back(regions[i].name, gammas[i].pass_rate);
  }
  std::ranges::stable_sort(failing, {}, [](const auto& region) { return region.second; });
  return failing;
}

/// The image that --gamma-map names.
class GammaFile {
 public:
  /// Throws InputError unless it could be written now.
  GammaFile(const std::string& path, bool overwrite) : file_(path, overwrite, image_suffix(path)) {}

  /// It has the points that the pass rate counts, and NaN elsewhere. Returns a line that says where it is.
  std::string write(const ComparisonDetails& details, const JobHooks& hooks) {
    const Axes& axes = details.reference.grid.axes;
    const Grid grid = even_grid(axes);
    if (grid.voxel_count() != details.gammas.size()) {
      hooks.note(
          fmt::format("the reference's voxels are unequal and an image's cannot be, so the gamma map has {}.",
                      format_grid(grid)));
    }
    const CentreLookup point_of(axes, axes_of(grid));
    std::vector<float> values = large_vector<float>(grid.voxel_count());
    run_steps(values.size(),
              [&](std::size_t voxel) { values[voxel] = details.gamma_judged(*point_of(voxel)); });
    write_whole(file_, hooks, [&](const std::filesystem::path& draft) {
      write_image(draft, grid, values, "voxdose gamma index", true);
    });
    TextReport text;
    text.row("Gamma map", "{}", format_file(file_.shown_path()));
    return text.str();
  }

 private:
  static std::string_view image_suffix(const std::string& path) {
    if (has_export_suffix(path) && export_suffix(path).format == ExportFormat::kImage)
      return export_suffix(path).suffix;
    throw InputError(path,
                     "a gamma map is an image. Give it a name that ends in .nii, .nii.gz, .mha or .nrrd.");
  }

  OutputFile file_;
};

}  // namespace

void parse_gamma_criteria(std::string_view text, Criteria& criteria) {
  std::string compact = lower_case(text);
  std::erase(compact, ' ');
  const std::size_t split = compact.find("%/");
  const bool in_mm = compact.ends_with("mm");
  std::optional<double> percent;
  std::optional<double> distance;
  if (split != std::string::npos && (in_mm || compact.ends_with("cm"))) {
    percent = parse_number(compact.substr(0, split));
    distance = parse_number(compact.substr(split + 2, compact.size() - split - 4));
  }
  const double distance_cm = distance.value_or(0) / (in_mm ? 10 : 1);
  if (!percent || *percent < 0.001 || *percent > 100 || distance_cm < 1e-4 || distance_cm > 10) {
    throw InputError("--gamma", "found {}. Give 0.001 to 100% and 0.001 to 100 mm, in the form 2%/2mm.",
                     in_quotes(text));
  }
  criteria.dose_share = *percent / 100;
  criteria.distance_cm = distance_cm;
}

ComparedDoses compare(ResultInput evaluated, ResultInput reference, const CompareRequest& request,
                      const JobHooks& hooks) {
  const auto is_scan = [](const ResultInput& input) { return input.is_file() && is_scan_file(input.name); };
  if (is_scan(evaluated)) std::swap(evaluated, reference);
  if (is_scan(evaluated))
    throw InputError(evaluated.name, "both files are scans. One must be a dose grid, such as a result.");
  if (request.gamma_map && is_scan(reference)) {
    throw InputError("--gamma-map", "{} is a scan, which gives no image. Use --report to see its gamma.",
                     reference.name);
  }
  for (const ResultInput* input : {&evaluated, &reference}) {
    for (const std::optional<std::string>& output : {request.report, request.gamma_map}) {
      if (output && input->is_file()) refuse_input_as_output(input->name, *output);
    }
  }
  std::optional<ReportFile> page;
  std::optional<GammaFile> gamma_map;
  if (request.report) page.emplace(*request.report, request.overwrite);
  if (request.gamma_map) gamma_map.emplace(*request.gamma_map, request.overwrite);

  // The page repeats the notes.
  ComparisonDetails details;
  JobHooks noting = hooks;
  noting.on_note = [&](const std::string& note) {
    details.notes.push_back(note);
    hooks.note(note);
  };
  const CompareJob job{request, evaluated.name, reference.name, &noting};
  details.evaluated = read_noting_omissions(evaluated, noting);
  const auto [comparison, layout] =
      is_scan(reference) ? compare_with_scan(details, job) : compare_grids(details, reference, job);
  require_points(job, comparison);
  note_oddities(job, comparison);

  ComparedDoses compared{evaluated.name,   reference.name, layout,
                         request.criteria, comparison,     request.region};
  if (!is_scan(reference)) compared.failing_regions = failing_regions(details, request.criteria.pass_rate);
  if (gamma_map) compared.written += gamma_map->write(details, hooks);
  if (page) compared.written += page->write(ComparisonPage(compared, details).content(), hooks);
  return compared;
}

}  // namespace voxdose

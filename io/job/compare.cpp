#include <array>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>

#include "io/base/numbers.h"
#include "io/exchange/dose_file.h"
#include "io/exchange/scan.h"
#include "io/job/commands.h"

namespace voxdose {
namespace {

constexpr double kSuspectPeakRatio = 10;

/// A request with its two inputs.
struct CompareJob : CompareRequest {
  std::string evaluated;
  std::string reference;
  const JobHooks* hooks;
};

/// In the order of DoseUnit.
constexpr std::array<const char*, 4> kUnitNames = {"", "Gy", "Gy per history", "RELATIVE"};

std::string unit_name(const DoseLabels& labels) {
  return kUnitNames.at(static_cast<std::size_t>(labels.unit));
}

/// The factor that makes the evaluated dose of the reference's kind, with --scale in it. Throws InputError if
/// the labels say that the two cannot be compared as they are, and the options do not say how.
double conversion_factor(const DoseLabels& evaluated, const DoseLabels& reference,
                         const CompareJob& request) {
  const auto require_alike = [&](std::string_view label, const std::string& one, const std::string& other,
                                 std::string_view remedy) {
    if (one.empty() || other.empty() || one == other) return;
    throw InputError(request.evaluated, "its {} is {}, and that of {} is {}. {}", label, in_quotes(one),
                     request.reference, in_quotes(other), remedy);
  };
  if (!request.assume_aligned) {
    constexpr std::string_view kRemedy =
        "Check the files. If both doses have the same coordinates, pass --assume-aligned.";
    require_alike("patient ID", evaluated.patient_id, reference.patient_id, kRemedy);
    require_alike("frame of reference", evaluated.frame_of_reference_uid, reference.frame_of_reference_uid,
                  kRemedy);
  }

  const bool is_normalized = request.criteria.normalize_to_peak;
  const bool is_effective = evaluated.type == "EFFECTIVE";
  const bool has_one_effective = is_effective != (reference.type == "EFFECTIVE");
  if (evaluated.type == "ERROR" || reference.type == "ERROR") {
    require_alike("dose type", evaluated.type, reference.type,
                  "An ERROR is an uncertainty. Give the dose itself.");
  } else if (has_one_effective && !request.rbe && !is_normalized) {
    require_alike("dose type", evaluated.type, reference.type,
                  "Pass --rbe with the factor in the EFFECTIVE dose, which is 1.1 for most proton plans.");
  }
  if (request.rbe && !has_one_effective)
    throw InputError("--rbe", "this is for an EFFECTIVE RT Dose against a physical dose. Remove it.");

  if (!request.scale && !is_normalized) {
    require_alike("dose unit", unit_name(evaluated), unit_name(reference),
                  "Pass --scale with the factor from the first to the second, or --normalize max.");
    require_alike(
        "dose summation type", evaluated.summation, reference.summation,
        "Give doses of the same beams and fractions, or pass --scale with the factor from the first "
        "to the second, which may be 1.");
  }
  const double rbe = request.rbe.value_or(1);
  return request.scale.value_or(1) * (is_effective ? 1 / rbe : rbe);
}

struct Compared {
  Comparison comparison;
  std::string layout;  ///< How the reference lies on the evaluated grid, in words.
};

DoseFile read_noting_omissions(const ResultInput& input, const JobHooks& hooks) {
  if (const auto* image = std::get_if<ImageFile>(&input.in_memory))
    return {dose_of_image(read_image(*image), input.name)};
  DoseFile dose = input.is_file() ? read_dose(input.name) : as_dose_file(input.doses());
  for (const std::string& omission : dose.omissions.describe())
    hooks.note(fmt::format("in {}, {}", input.name, omission));
  return dose;
}

void note_exact_doses(const Pairing& pairing, const CompareJob& request) {
  if (!pairing.evaluated_has_uncertainty) {
    request.hooks->note(
        fmt::format("{} has no uncertainty, so its noise counts as a difference.", request.evaluated));
  }
  if (!pairing.reference_has_uncertainty) {
    request.hooks->note(fmt::format("{} has no uncertainty, and is taken as exact.", request.reference));
  }
}

Compared compare_grids(DoseFile& evaluated, const ResultInput& other, const CompareJob& request) {
  if (request.scan || request.axis || request.surface_cm || request.line.through_cm ||
      request.line.average_cm) {
    throw InputError(
        request.reference,
        "this is a dose grid, and --scan, --axis, --surface-cm, --through and --average-cm place a "
        "scan. Remove them.");
  }
  const DoseFile reference = read_noting_omissions(other, *request.hooks);
  evaluated.grid.scale(conversion_factor(evaluated.labels, reference.labels, request));
  Criteria criteria = request.criteria;
  // Two scales with the very same uncertainty come from one calibration, whose error cancels.
  if (evaluated.scale_uncertainty != reference.scale_uncertainty)
    criteria.scale_uncertainty = std::hypot(evaluated.scale_uncertainty, reference.scale_uncertainty);

  const Pairing pairing = pair_with_grid(evaluated.grid, reference.grid, Matter(evaluated.density_g_cm3),
                                         Matter(reference.density_g_cm3));
  const Comparison comparison = compare_doses(evaluated.grid, pairing, criteria);
  if (comparison.outside == pairing.count) {
    throw InputError(request.reference,
                     "no voxel centre of its grid ({}) lies in that of {} ({}). Use one origin for both.",
                     format_extent(reference.grid.axes), request.evaluated,
                     format_extent(evaluated.grid.axes));
  }
  note_exact_doses(pairing, request);
  std::string layout =
      same_voxels(evaluated.grid.axes, reference.grid.axes) ? "the same grid" : "another grid";
  if (!reference.labels.summation.empty()) layout += "; summation type " + reference.labels.summation;
  return {comparison, layout};
}

std::size_t axis_of(const Scan& scan, const CompareJob& request) {
  if (request.axis) return *request.axis;
  if (scan.axis) return *scan.axis;
  if (scan.is_depth) return 2;
  throw InputError(request.reference, "the position column does not name an axis. Pass --axis x, y or z.");
}

/// Brings depths to coordinates. A tank's file says where its scan lies from the beam's axis, which is then
/// what --through gives, and how deep a profile lies along z.
ScanLine place_scan(Scan& scan, const DoseFile& dose, const CompareJob& request, std::string& layout) {
  const DoseGrid& grid = dose.grid;
  const std::size_t axis = axis_of(scan, request);
  const bool has_depth = scan.is_depth || scan.in_tank_cm;
  if (request.surface_cm && !has_depth) {
    throw InputError("--surface-cm",
                     "{} has coordinates, not depths. Remove this option, or name the column depth_cm.",
                     request.reference);
  }
  if (scan.in_tank_cm && !scan.is_depth && request.axis)
    throw InputError("--axis",
                     "a tank's profile lies along x or y, with the beam along z. Remove this option.");
  const std::size_t down = scan.is_depth ? axis : 2;
  const Point through_cm = request.line.through_cm.value_or(grid.middle_cm());
  double surface_cm = request.surface_cm.value_or(0);
  if (has_depth && !request.surface_cm) surface_cm = surface_along(dose, down, through_cm);
  Point origin_cm{};
  LineArguments place = request.line;
  if (scan.in_tank_cm) origin_cm = through_cm;
  if (has_depth) origin_cm[down] = surface_cm;
  if (scan.in_tank_cm) {
    for (std::size_t i = 0; i < 3; ++i) origin_cm[(down + 1 + i) % 3] += (*scan.in_tank_cm)[i];
    place.through_cm = origin_cm;
  }
  for (ProfilePoint& point : scan.points) point.position_cm += origin_cm[axis];
  const ScanLine line = place_line(grid, axis, place);
  layout = "a scan " + format_line(line);
  if (has_depth) layout += fmt::format(", with depth 0 at {} = {:g} cm", "xyz"[down], surface_cm);
  return line;
}

Compared compare_with_scan(DoseFile& dose, const CompareJob& request) {
  Scan scan = read_scan(request.reference, request.scan);
  const DoseLabels labels = {scan.is_relative ? DoseUnit::kRelative : DoseUnit::kUnknown, "PHYSICAL"};
  dose.grid.scale(conversion_factor(dose.labels, labels, request));
  const DoseGrid& evaluated = dose.grid;
  std::string layout;
  const ScanLine line = place_scan(scan, dose, request, layout);
  Criteria criteria = request.criteria;
  criteria.scale_uncertainty = dose.scale_uncertainty;

  const Pairing pairing = pair_with_scan(evaluated, scan.points, line, Matter(dose.density_g_cm3));
  // Gamma must search what is compared.
  const Comparison comparison = line.average_cm > 0
                                    ? compare_doses(collapse_to_line(evaluated, line), pairing, criteria)
                                    : compare_doses(evaluated, pairing, criteria);
  if (comparison.outside == pairing.count) {
    throw InputError(request.reference,
                     "no point of this scan lies in the grid ({}). Check its unit and its axis.",
                     format_extent(evaluated.axes));
  }
  note_exact_doses(pairing, request);
  return {comparison, layout};
}

void note_oddities(const CompareJob& request, const Comparison& comparison) {
  if (comparison.uncovered > 0) {
    request.hooks->note(
        fmt::format("{} has no dose at {} points of {} that are above the threshold, so they fail. If it is "
                    "meant to cover only a part, make it the reference.",
                    request.evaluated, format_count(comparison.uncovered), request.reference));
  }
  const double ratio = comparison.evaluated_peak.dose / comparison.reference_peak.dose;
  if (!request.criteria.normalize_to_peak && (ratio > kSuspectPeakRatio || ratio < 1 / kSuspectPeakRatio)) {
    request.hooks->note(fmt::format(
        "the ratio of the peaks is {:.3g}. If the units differ, pass --normalize max or --scale.", ratio));
  }
}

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
  const CompareJob job{request, evaluated.name, reference.name, &hooks};
  DoseFile dose = read_noting_omissions(evaluated, hooks);
  const auto [comparison, layout] =
      is_scan(reference) ? compare_with_scan(dose, job) : compare_grids(dose, reference, job);
  if (comparison.points == 0) {
    throw InputError(reference.name,
                     "it has no dose within the grid of {}, so there is nothing to compare with.",
                     evaluated.name);
  }
  note_oddities(job, comparison);
  return {evaluated.name, reference.name, layout, request.criteria, comparison};
}

}  // namespace voxdose

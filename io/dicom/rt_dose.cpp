#include "io/dicom/rt_dose.h"

#include <fmt/ranges.h>

#include <cmath>
#include <cstring>
#include <set>

#include "io/base/numbers.h"
#include "io/dicom/file.h"
#include "sim/core/text.h"
#include "sim/result/oriented_dose.h"

namespace voxdose {
namespace {

using namespace dicom;

constexpr double kMaxPositionMm = 1e6;

std::vector<double> lengths_cm(const DataSet& file, const Tag& tag, std::optional<std::size_t> count) {
  std::vector<double> lengths = file.numbers(tag, count);
  for (double& length : lengths) {
    if (std::abs(length) > kMaxPositionMm) file.fail_at(tag, "is over a kilometre");
    length /= kMmPerCm;
  }
  return lengths;
}

StoredAxis axis_in_frame(const DataSet& file, const Point& direction, const Tag& count_tag, double step_cm) {
  const std::size_t count = file.unsigned_short(count_tag);
  if (count == 0) file.fail_at(count_tag, "is 0");
  if (step_cm <= 0) file.fail_at(kPixelSpacing, "is not positive");
  return {direction, even_offsets(count, step_cm), step_cm};
}

/// PS3.3 C.8.8.3.2: offsets that start at 0 run along the normal. Those that start at the first frame's z are
/// z coordinates, which only an unturned, axial grid may give.
StoredAxis axis_of_frames(const DataSet& file, const Point& normal, const Point& origin_cm, double pixel_cm) {
  const double frames = file.has(kNumberOfFrames) ? file.number(kNumberOfFrames) : 1;
  if (frames < 1 || frames > kMaxVoxelsPerAxis) file.fail_at(kNumberOfFrames, fmt::format("is {}", frames));
  const double thickness_cm = file.has(kSliceThickness) ? lengths_cm(file, kSliceThickness, 1)[0] : 0;
  StoredAxis axis{normal, {0}, thickness_cm > 0 ? thickness_cm : pixel_cm};
  if (frames == 1) return axis;

  axis.offsets_cm = lengths_cm(file, kGridFrameOffsetVector, static_cast<std::size_t>(frames));
  constexpr double kRoundingCm = 2e-3;
  const double first_cm = axis.offsets_cm[0];
  if (std::abs(first_cm) < kRoundingCm) return axis;
  if (std::abs(first_cm - origin_cm[2]) > kRoundingCm || normal[2] < 0.5)
    file.fail_at(kGridFrameOffsetVector, "starts neither at 0 nor at the z of an axial grid's first frame");
  for (double& offset : axis.offsets_cm) offset -= first_cm;
  return axis;
}

std::function<double(std::size_t)> pixels_of(const DataSet& file, std::size_t count) {
  const std::size_t bits = file.unsigned_short(kBitsAllocated);
  if (bits != 16 && bits != 32) file.fail_at(kBitsAllocated, fmt::format("is {}, not 16 or 32", bits));
  const std::string_view bytes = file.bytes(kPixelData);
  if (bytes.size() != count * bits / 8)
    file.fail_at(kPixelData, fmt::format("has {} bytes in place of {}", bytes.size(), count * bits / 8));
  const double scaling = file.number(kDoseGridScaling);
  const bool is_signed = file.unsigned_short(kPixelRepresentation) != 0;
  return [=](std::size_t index) {
    std::uint32_t stored = 0;
    std::memcpy(&stored, &bytes[index * bits / 8], bits / 8);
    if (!is_signed) return stored * scaling;
    return (bits == 16 ? static_cast<std::int16_t>(stored) : static_cast<std::int32_t>(stored)) * scaling;
  };
}

/// The standard has only GY and RELATIVE, but some systems write CGY.
void read_labels(const DataSet& file, DoseFile& dose) {
  DoseLabels& labels = dose.labels;
  const std::string units = lower_case(file.text(kDoseUnits));
  if (units == "cgy") dose.grid.scale(0.01);
  if (units == "gy" || units == "cgy") {
    labels.unit = DoseUnit::kGray;
  } else if (units == "relative") {
    labels.unit = DoseUnit::kRelative;
  } else if (!units.empty()) {
    file.fail_at(kDoseUnits, fmt::format("is {}, not GY or RELATIVE", in_quotes(file.text(kDoseUnits))));
  }
  labels.type = file.text(kDoseType);
  labels.summation = file.text(kDoseSummationType);
  labels.patient_id = file.text(kPatientId);
  if (const auto plans = file.items(kReferencedRtPlanSequence); plans.size() == 1)
    labels.plan_uid = plans.front().text(kReferencedSopInstanceUid);
  if (labels.plan_uid == invented_plan_uid(file)) labels.plan_uid.clear();
  labels.beams = beams_of_dose(file);
  constexpr std::string_view kOwnComment = "Monte Carlo ";
  if (std::string_view comment = file.text(kDoseComment);
      file.text(kManufacturer) == "voxdose" && comment.starts_with(kOwnComment)) {
    comment.remove_prefix(kOwnComment.size());
    labels.quantity =
        comment.substr(0, std::min({comment.find(" x "), comment.find(" for "), comment.find(';')}));
  }
  // Our own export of a phantom that is not DICOM has no patient, and a frame that was made up for it.
  const bool is_made_up =
      file.text(kManufacturer) == "voxdose" && labels.patient_id.empty() && file.text(kPatientName).empty();
  if (!is_made_up) labels.frame_of_reference_uid = file.text(kFrameOfReferenceUid);
}

}  // namespace

std::string invented_plan_uid(const DataSet& file) { return fmt::format("{}.1", file.text(kSopInstanceUid)); }

std::string beams_of_dose(const DataSet& file) {
  if (!file.text(kDoseSummationType).starts_with("BEAM")) return "";
  std::set<double> numbers;
  for (const DataSet& plan : file.items(kReferencedRtPlanSequence)) {
    for (const DataSet& group : plan.items(kReferencedFractionGroupSequence)) {
      for (const DataSet& beam : group.items(kReferencedBeamSequence)) {
        if (const auto number = parse_number(beam.text(kReferencedBeamNumber))) numbers.insert(*number);
      }
    }
  }
  return fmt::format("{:.0f}", fmt::join(numbers, " "));
}

DoseFile read_rt_dose(const std::filesystem::path& path) {
  const DataSet file = read_file(path);
  file.require_modality("RTDOSE", "an RT Dose file, whose name often starts with RD");
  if (!file.has(kPixelData))
    file.fail("it has no dose grid: it holds only DVHs or points, or is cut short. Export it with the grid.");

  const std::vector<double> position = lengths_cm(file, kImagePosition, 3);
  const Point origin_cm = {position[0], position[1], position[2]};
  const std::vector<double> cosines = file.numbers(kImageOrientation, 6);
  const Point along_row = {cosines[0], cosines[1], cosines[2]};
  const Point along_column = {cosines[3], cosines[4], cosines[5]};
  const std::vector<double> spacing_cm = lengths_cm(file, kPixelSpacing, 2);  // Between rows, then columns.
  const std::array axes = {
      axis_in_frame(file, along_row, kColumns, spacing_cm[1]),
      axis_in_frame(file, along_column, kRows, spacing_cm[0]),
      axis_of_frames(file, points::cross(along_row, along_column), origin_cm, spacing_cm[0])};
  const std::size_t count = axes[0].offsets_cm.size() * axes[1].offsets_cm.size() * axes[2].offsets_cm.size();
  DoseFile dose{in_world_order(origin_cm, axes, pixels_of(file, count), path.string())};
  read_labels(file, dose);
  return dose;
}

}  // namespace voxdose

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/base/numbers.h"
#include "io/dicom/file.h"
#include "io/dicom/rt_dose.h"
#include "io/dicom/tags.h"
#include "sim/core/text.h"
#include "sim/result/oriented_dose.h"

namespace voxdose {
namespace {

using namespace dicom;

constexpr std::size_t kMaxPixelBytes = 0xffff'fffe;
/// Rounding is worth a note if more than this share of the summed dose lies in voxels of under 50 steps,
/// which it may change by over 1%.
constexpr double kCoarseShare = 0.1;
constexpr double kCoarseSteps = 50;
/// The ends of what is prescribed, from the treatment of benign disease to that of tumours.
constexpr double kLeastFractionGray = 0.5;
constexpr double kMostCourseGray = 200;

constexpr Tag kReferencedFractionGroupNumber{0x300c'0022, "Referenced Fraction Group Number"};

DataSet read_plan(const std::filesystem::path& path, const PatientIdentity& patient, Notes& notes) {
  DataSet plan = read_file(path);
  plan.require_modality("RTPLAN", "--plan an RT Plan or RT Ion Plan, whose name often starts with RP or RN");
  for (const Tag& tag : {kSopClassUid, kSopInstanceUid}) {
    if (!plan.has(tag)) plan.fail_at(tag, "is missing");
  }
  if (patient.frame_of_reference_uid.empty()) {
    notes.emplace_back(
        "the phantom is not a DICOM CT, so the dose takes the plan's patient, study and frame of "
        "reference. Check that the phantom has the plan's coordinates.");
    return plan;
  }
  if (plan.has(kFrameOfReferenceUid) && plan.text(kFrameOfReferenceUid) != patient.frame_of_reference_uid) {
    plan.fail(
        "the plan's frame of reference, {}, is not the CT's, {}. Give the plan that was made on this CT.",
        plan.text(kFrameOfReferenceUid), patient.frame_of_reference_uid);
  }
  if (plan.text(kPatientId) != patient.patient_id) {
    plan.fail("the plan's patient ID, {}, is not the CT's, {}. Give this patient's plan.",
              in_quotes(plan.text(kPatientId)), in_quotes(patient.patient_id));
  }
  return plan;
}

void set_patient(DataSet& file, const PatientIdentity& patient, const std::optional<DataSet>& plan) {
  const bool is_from_plan = plan && patient.frame_of_reference_uid.empty();
  for (const PatientField& field : kPatientFields) {
    const std::string value = is_from_plan ? std::string(plan->text(field.tag)) : patient.*field.value;
    // Most must be there even if empty, but this one may not be.
    if (!value.empty() || field.tag.number != kSpecificCharacterSet.number) file.set(field.tag, value);
  }
  for (const Tag& tag : {kStudyInstanceUid, kFrameOfReferenceUid}) {
    if (!file.has(tag)) file.set(tag, new_uid());
  }
  file.set(kPositionReferenceIndicator, "");
}

std::string series_description(const RtDoseOptions& options) {
  if (options.is_let) return "voxdose LET in keV/um, not a dose";
  return fmt::format("voxdose {}{}{}", options.is_uncertainty ? "uncertainty" : "dose",
                     options.rbe.empty() ? "" : ", RBE ", options.rbe);
}

std::string_view dose_type(const RtDoseOptions& options) {
  if (options.is_let) return kLetDoseType;
  return options.is_uncertainty ? "ERROR" : options.rbe.empty() ? "PHYSICAL" : "EFFECTIVE";
}

void set_series(DataSet& file, const RtDoseOptions& options) {
  file.set(kSopClassUid, std::string(kRtDoseClass));
  file.set(kSopInstanceUid, new_uid());
  file.set(kSeriesInstanceUid, new_uid());
  file.set(kModality, "RTDOSE");
  file.set(kSeriesDescription, series_description(options).substr(0, kMaxDoseCommentChars));
  file.set(kSeriesNumber, "1");
  file.set(kInstanceNumber, "1");
  file.set(kOperatorsName, "");
  file.set(kManufacturer, "voxdose");
  file.set(kSoftwareVersions, options.version);
}

/// Chooses between one fraction and the plan. A prescription decides only if the other is implausible.
DoseOf find_dose_of(const DataSet& plan, const RtDoseOptions& options) {
  if (options.dose_of) return *options.dose_of;
  double fractions = 0;
  for (const DataSet& group : plan.items(kFractionGroupSequence))
    fractions += group.has(kNumberOfFractionsPlanned) ? group.number(kNumberOfFractionsPlanned) : 0;
  if (fractions <= 1 || options.is_let) return DoseOf::kPlan;
  if (const auto& gray = options.prescribed_gray) {
    const bool may_be_all = *gray / fractions >= kLeastFractionGray;
    const bool may_be_one = *gray * fractions <= kMostCourseGray;
    if (may_be_all != may_be_one) return may_be_all ? DoseOf::kPlan : DoseOf::kFraction;
  }
  plan.fail(
      "the plan has {0:g} fractions, and the dose may be that of one or of all. Add --dose-of fraction or "
      "--dose-of plan. To make one fraction's dose the plan's, add --scale {0:g} --dose-of plan.",
      fractions);
}

/// Refers to the group that has the beams or, without any, to the plan's only one.
DataSet fraction_group(const DataSet& plan, std::span<const std::string> beams) {
  const std::span<const DataSet> groups = plan.items(kFractionGroupSequence);
  const auto group = std::ranges::find_if(groups, [&](const DataSet& each) {
    if (beams.empty()) return groups.size() == 1;
    return std::ranges::any_of(each.items(kReferencedBeamSequence), [&](const DataSet& beam) {
      return beam.find_number(kReferencedBeamNumber) == parse_number(beams.front());
    });
  });
  if (group == groups.end()) {
    plan.fail(
        "the plan has {} fraction groups, and a fraction's dose must be of one. Export the dose of the "
        "whole plan, with --dose-of plan.",
        groups.size());
  }
  DataSet reference;
  reference.set(kReferencedFractionGroupNumber, fmt::format("{:.0f}", group->number(kFractionGroupNumber)));
  for (const std::string& number : beams) {
    DataSet beam;
    beam.set(kReferencedBeamNumber, number);
    reference.add_item(kReferencedBeamSequence, std::move(beam));
  }
  return reference;
}

/// The standard requires a dose to refer to a plan, so without a plan this names one that does not exist.
void set_plan(DataSet& file, const std::optional<DataSet>& plan, const RtDoseOptions& options, Notes& notes) {
  DataSet reference;
  reference.set(kReferencedSopClassUid, std::string(plan ? plan->text(kSopClassUid) : kRtPlanClass));
  reference.set(kReferencedSopInstanceUid,
                plan ? std::string(plan->text(kSopInstanceUid)) : invented_plan_uid(file));
  const bool is_fraction = plan && find_dose_of(*plan, options) == DoseOf::kFraction;
  if (plan && (is_fraction || !options.beams.empty()))
    reference.add_item(kReferencedFractionGroupSequence, fraction_group(*plan, options.beams));
  if (plan && !options.dose_of) {
    notes.push_back(
        fmt::format("the dose is labelled as that of {}.", is_fraction ? "one fraction" : "the whole plan"));
  }
  // PS3.3 C.8.8.3: FRACTION would be all the fractions of a group.
  file.set(kDoseSummationType, options.beams.empty() ? (is_fraction ? "FRACTION_SESSION" : "PLAN")
                                                     : (is_fraction ? "BEAM_SESSION" : "BEAM"));
  file.add_item(kReferencedRtPlanSequence, std::move(reference));
}

void set_geometry(DataSet& file, const Grid& grid) {
  std::vector<double> origin_mm(3);
  for (std::size_t i = 0; i < 3; ++i)
    origin_mm[i] = without_rounding(grid.corner_cm[i] + grid.voxel_cm[i] / 2) * kMmPerCm;
  file.set_decimals(kImagePosition, origin_mm);
  file.set_decimals(kImageOrientation, {1, 0, 0, 0, 1, 0});
  file.set_decimals(kPixelSpacing, {grid.voxel_cm[1] * kMmPerCm, grid.voxel_cm[0] * kMmPerCm});
  file.set_decimals(kSliceThickness, {grid.voxel_cm[2] * kMmPerCm});
  file.set_unsigned_shorts(kColumns, {static_cast<std::uint16_t>(grid.shape[0])});
  file.set_unsigned_shorts(kRows, {static_cast<std::uint16_t>(grid.shape[1])});
  if (grid.shape[2] == 1) return;  // A list of offsets must have two.
  file.set(kNumberOfFrames, std::to_string(grid.shape[2]));
  file.set_unsigned_shorts(kFrameIncrementPointer,
                           {kGridFrameOffsetVector.number >> 16, kGridFrameOffsetVector.number & 0xffff});
  file.set_decimals(kGridFrameOffsetVector,
                    even_offsets(static_cast<std::size_t>(grid.shape[2]), grid.voxel_cm[2] * kMmPerCm));
}

void set_pixels(DataSet& file, std::span<const double> gray, const RtDoseOptions& options, Notes& notes) {
  const auto bits = static_cast<std::uint16_t>(options.bits);
  const std::size_t bytes = bits / 8U;
  if (gray.size() * bytes > kMaxPixelBytes)
    throw InputError("--bits",
                     "DICOM holds 4 GB of pixels, too little for this grid. Use 16, or an image format.");
  file.set(kPhotometricInterpretation, "MONOCHROME2");
  file.set_unsigned_shorts(kSamplesPerPixel, {1});
  file.set_unsigned_shorts(kBitsAllocated, {bits});
  file.set_unsigned_shorts(kBitsStored, {bits});
  file.set_unsigned_shorts(kHighBit, {static_cast<std::uint16_t>(bits - 1)});
  // PS3.3 C.8.8.3.4.6: an error is signed, and a dose is not.
  file.set_unsigned_shorts(kPixelRepresentation, {static_cast<std::uint16_t>(options.is_uncertainty)});
  file.set(kDoseType, std::string(dose_type(options)));
  file.set(kDoseUnits, options.is_let ? "RELATIVE" : "GY");

  // Readers often take 32-bit pixels as signed, so those leave the top bit alone too.
  const double top = std::ldexp(1.0, bits == 16 && !options.is_uncertainty ? 16 : bits - 1) - 1;
  const double highest = std::ranges::max(gray);
  file.set_decimals(kDoseGridScaling, {highest > 0 ? highest / top : 1});
  const double step = file.number(kDoseGridScaling);
  std::string pixels(gray.size() * bytes, '\0');
  double sum = 0;
  double coarse_sum = 0;
  for (std::size_t voxel = 0; voxel < gray.size(); ++voxel) {
    const auto stored = static_cast<std::uint32_t>(std::min(gray[voxel] / step + 0.5, top));
    std::memcpy(&pixels[voxel * bytes], &stored, bytes);
    sum += gray[voxel];
    if (stored < kCoarseSteps) coarse_sum += gray[voxel];
  }
  file.set(kPixelData, std::move(pixels));
  if (bits == 16 && !options.is_let && coarse_sum > kCoarseShare * sum) {
    notes.push_back(
        fmt::format("16 bits round to steps of {:.3g} Gy, which is coarse for the voxels with {:.0f}% "
                    "of the summed dose. --bits 32 keeps them.",
                    step, 100 * coarse_sum / sum));
  }
}

}  // namespace

void write_rt_dose(const std::filesystem::path& path, const Grid& grid, std::span<const double> gray,
                   const RtDoseOptions& options, Notes& notes) {
  std::optional<DataSet> plan;
  if (options.plan) {
    plan = read_plan(*options.plan, options.patient, notes);
  } else {
    notes.emplace_back(
        "the dose is linked to no plan, and a planning system may refuse that. --plan links one.");
  }
  DataSet file;
  set_patient(file, options.patient, plan);
  set_series(file, options);
  set_plan(file, plan, options, notes);
  set_geometry(file, grid);
  set_pixels(file, gray, options, notes);
  file.set(kDoseComment, options.comment);
  write_file(path, file);
}

}  // namespace voxdose

#include "io/dicom/slice.h"

#include <algorithm>
#include <cstring>

#include "io/dicom/file.h"
#include "io/dicom/tags.h"
#include "sim/core/constants.h"

namespace voxdose::dicom {
namespace {

using namespace points;

constexpr std::string_view kStorageClasses = "1.2.840.10008.5.1.4.1.1.";

bool is_scan_modality(std::string_view modality) {
  return modality == "CT" || modality == "MR" || modality == "PT" || modality == "NM";
}

/// A file that ends between two elements looks whole, but for what it lacks. If it is the first or last
/// slice, nothing else would show the loss.
bool should_have_pixels(const DataSet& set) {
  const std::string_view sop_class = set.text(kSopClassUid);
  if (sop_class.empty()) return !set.has(kModality) || is_scan_modality(set.text(kModality));
  // CT, MR, NM and PET, with their enhanced forms.
  constexpr std::array<std::string_view, 9> kScans = {"2",  "2.1", "2.2",   "4",  "4.1",
                                                      "20", "128", "128.1", "130"};
  return sop_class.starts_with(kStorageClasses) &&
         std::ranges::count(kScans, sop_class.substr(kStorageClasses.size())) > 0;
}

bool is_slice_of_volume(const DataSet& set) {
  const bool is_screen_shot = set.text(kSopClassUid).starts_with(fmt::format("{}7", kStorageClasses)) &&
                              !set.has(kImagePosition) && !set.has(kPerFrameFunctionalGroupsSequence);
  return !is_screen_shot && (!set.has(kSamplesPerPixel) || set.unsigned_short(kSamplesPerPixel) == 1) &&
         !set.has_term(kImageType, "LOCALIZER");
}

PatientIdentity read_patient(const DataSet& set) {
  PatientIdentity patient;
  for (const PatientField& field : kPatientFields) patient.*field.value = set.text(field.tag);
  patient.patient_position = set.text(kPatientPosition);
  return patient;
}

bool is_signed(const DataSet& set) {
  return set.has(kPixelRepresentation) && set.unsigned_short(kPixelRepresentation) == 1;
}

std::optional<std::array<double, 2>> read_padding(const DataSet& set) {
  if (!set.has(kPixelPaddingValue)) return std::nullopt;
  const auto value = [&](const Tag& tag) -> double {
    const std::uint16_t stored = set.unsigned_short(tag);
    return is_signed(set) ? static_cast<std::int16_t>(stored) : stored;
  };
  const double first = value(kPixelPaddingValue);
  const double last = set.has(kPixelPaddingRangeLimit) ? value(kPixelPaddingRangeLimit) : first;
  return std::array{std::min(first, last), std::max(first, last)};
}

/// A SPECT file keeps its first frame's position and orientation with its detector.
std::vector<double> read_plane(const Frame& frame, const Tag& group, const Tag& tag, std::size_t count) {
  const DataSet& detector = frame.group(kDetectorInformationSequence);
  return (detector.has(tag) ? detector : frame.group(group)).numbers(tag, count);
}

Slice read_slice(const Frame& frame) {
  const std::vector<double> position = read_plane(frame, kPlanePositionSequence, kImagePosition, 3);
  const std::vector<double> cosines = read_plane(frame, kPlaneOrientationSequence, kImageOrientation, 6);
  const DataSet& measures = frame.group(kPixelMeasuresSequence);
  const std::vector<double> spacing = measures.numbers(kPixelSpacing, 2);  // Between rows, then columns.
  Slice slice;
  slice.position_mm = {position[0], position[1], position[2]};
  slice.column_step_mm = scaled(unit({cosines[0], cosines[1], cosines[2]}), spacing[1]);
  slice.row_step_mm = scaled(unit({cosines[3], cosines[4], cosines[5]}), spacing[0]);
  const double area_mm2 = length(cross(slice.column_step_mm, slice.row_step_mm));
  if (!std::isnormal(area_mm2) || spacing[0] < 0 || spacing[1] < 0)
    measures.fail(
        "its Image Orientation (Patient) and Pixel Spacing span no plane. Export the series again.");
  if (length(slice.position_mm) > kMaxLengthCm * kMmPerCm)
    measures.fail_at(kImagePosition, "is too far away");
  slice.thickness_mm = measures.find_number(kSliceThickness).value_or(0);
  slice.instance_number = frame.file->find_number(kInstanceNumber);

  const DataSet& rescale = frame.group(kPixelValueTransformationSequence);
  if (!rescale.text(kRescaleSlope).empty()) slice.slope = rescale.number(kRescaleSlope);
  if (!rescale.text(kRescaleIntercept).empty()) slice.intercept = rescale.number(kRescaleIntercept);
  if (rescale.has(kModalityLutSequence) && !rescale.has(kRescaleSlope))
    rescale.fail("a lookup table gives its values, which is not supported. Export it with a Rescale Slope.");
  return slice;
}

void read_slices(const DataSet& set, ImageInstance& file) {
  file.patient = read_patient(set);
  file.rows = set.unsigned_short(kRows);
  file.columns = set.unsigned_short(kColumns);
  if (file.modality == "CT") file.padding = read_padding(set);
  if (file.modality == "PT" || file.modality == "NM") file.emission = read_emission(set);

  std::vector<Frame> frames;
  for (const DataSet& groups : set.items(kPerFrameFunctionalGroupsSequence))
    frames.push_back({&set, &groups});
  if (frames.empty()) frames.push_back({&set});
  for (const Frame& frame : frames) {
    Slice& slice = file.slices.emplace_back(read_slice(frame));
    slice.frame = file.slices.size() - 1;
    if (file.modality == "CT") {
      file.ct_numbers = less_ordinary(file.ct_numbers, read_ct_numbers(frame));
      slice.tube_current_ma = read_tube_current_ma(frame);
      slice.exposure_ms = read_exposure_ms(frame);
    }
    if (file.emission) read_activity_scale(frame, slice);
  }
  if (file.modality == "NM" && frames.size() == 1) stack_spect_frames(set, file.slices);
  if (set.find_number(kNumberOfFrames).value_or(1) != static_cast<double>(file.slices.size()))
    set.fail("its frames do not each have a position. Export the series as one file a slice.");
}

/// Only the low `bits` of a pixel hold its value (PS3.5 8.1.1), and the highest of them its sign.
template <class Unsigned>
void unpack(std::string_view bytes, int bits, bool has_sign, std::span<float> values) {
  const int unused = 32 - bits;
  // Shifted down as a signed or as an unsigned number.
  const auto convert = [&]<class Whole>(Whole /*kind*/) {
#pragma omp simd
    for (std::size_t i = 0; i < values.size(); ++i) {
      Unsigned pixel = 0;
      std::memcpy(&pixel, bytes.data() + i * sizeof pixel, sizeof pixel);
      values[i] =
          static_cast<float>(static_cast<Whole>(static_cast<std::uint32_t>(pixel) << unused) >> unused);
    }
  };
  has_sign ? convert(std::int32_t{}) : convert(std::uint32_t{});
}

}  // namespace

std::span<const DataSet> Frame::items(const Tag& sequence) const {
  if (own_groups != nullptr && own_groups->has(sequence)) return own_groups->items(sequence);
  for (const DataSet& shared : file->items(kSharedFunctionalGroupsSequence)) {
    if (shared.has(sequence)) return shared.items(sequence);
  }
  return file->items(sequence);
}

const DataSet& Frame::group(const Tag& sequence) const {
  const std::span<const DataSet> found = items(sequence);
  return found.empty() ? *file : found.front();
}

std::optional<ImageInstance> read_instance(const std::filesystem::path& path) {
  const std::optional<Header> header = read_header(path);
  if (!header) return std::nullopt;
  const DataSet& set = header->attributes;
  if (!header->has_pixels && should_have_pixels(set)) refuse_damaged(path.string());

  ImageInstance file;
  file.path = path;
  file.modality = set.text(kModality);
  if (!header->has_pixels || !is_scan_modality(file.modality) || !is_slice_of_volume(set)) return file;
  file.series_uid = set.text(kSeriesInstanceUid);
  file.series_number = set.text(kSeriesNumber);
  file.series_description = to_utf8(set.text(kSeriesDescription), set.text(kSpecificCharacterSet));
  file.instance_uid = set.text(kSopInstanceUid);
  try {
    read_slices(set, file);
  } catch (const InputError& fault) {
    file.fault = fault;
    if (file.slices.empty()) file.slices.emplace_back();
  }
  return file;
}

std::vector<float> read_stored_values(const ImageInstance& file) {
  const DataSet set = read_file(file.path);
  const std::size_t width = bytes_per_pixel(set);
  const std::size_t frame_pixels =
      static_cast<std::size_t>(file.columns) * static_cast<std::size_t>(file.rows);
  const std::size_t pixels = frame_pixels * file.slices.size();
  const std::string_view bytes = set.bytes(kPixelData);
  if (bytes.size() < pixels * width || bytes.size() > (pixels + frame_pixels / 2) * width + 1)
    set.fail_at(kPixelData, fmt::format("has {} bytes in place of {}", bytes.size(), pixels * width));
  const std::size_t bits = set.has(kBitsStored) ? set.unsigned_short(kBitsStored) : 8 * width;
  if (bits == 0 || bits > 8 * width) set.fail_at(kBitsStored, fmt::format("is {}", bits));

  std::vector<float> values(pixels);
  const auto convert = width == 1   ? unpack<std::uint8_t>
                       : width == 2 ? unpack<std::uint16_t>
                                    : unpack<std::uint32_t>;
  convert(bytes, static_cast<int>(bits), is_signed(set), values);
  return values;
}

}  // namespace voxdose::dicom

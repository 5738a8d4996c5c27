#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <map>
#include <optional>

#include "io/dicom/file.h"
#include "io/dicom/series.h"
#include "io/dicom/tags.h"
#include "sim/core/parallel.h"
#include "sim/core/text.h"

namespace voxdose {
namespace {

using namespace dicom;
using namespace points;

constexpr Tag kFramesOfSet{0x3006'0010, "Referenced Frame of Reference Sequence"};
constexpr Tag kStudiesOfFrame{0x3006'0012, "RT Referenced Study Sequence"};
constexpr Tag kSeriesOfStudy{0x3006'0014, "RT Referenced Series Sequence"};
constexpr Tag kImagesOfSeries{0x3006'0016, "Contour Image Sequence"};
constexpr Tag kContourSlabThickness{0x3006'0044, "Contour Slab Thickness"};
constexpr Tag kSourcePlanes{0x3006'004a, "Source Pixel Planes Characteristics Sequence"};
constexpr Tag kObservations{0x3006'0080, "RT ROI Observations Sequence"};
constexpr Tag kInterpretedType{0x3006'00a4, "RT ROI Interpreted Type"};
constexpr Tag kPhysicalProperties{0x3006'00b0, "ROI Physical Properties Sequence"};
constexpr Tag kPhysicalProperty{0x3006'00b2, "ROI Physical Property"};
constexpr Tag kPhysicalPropertyValue{0x3006'00b4, "ROI Physical Property Value"};
constexpr Tag kComposition{0x3006'00b6, "ROI Elemental Composition Sequence"};
constexpr Tag kAtomicNumber{0x3006'00b7, "ROI Elemental Composition Atomic Number"};
constexpr Tag kMassFraction{0x3006'00b8, "ROI Elemental Composition Atomic Mass Fraction"};
constexpr Tag kMaterialId{0x300a'00e1, "Material ID"};

constexpr double kMaxCoordinateMm = 1e6;
constexpr double kLeastAreaCm2 = 1e-10;

/// Drops the corners that only go round again: a repeated first point, or a whole second lap.
void keep_first_lap(Contour& contour) {
  contour.erase(std::ranges::unique(contour).begin(), contour.end());
  const auto again = std::find(contour.begin() + 1, contour.end(), contour[0]);
  if (std::equal(again, contour.end(), contour.begin())) contour.erase(again, contour.end());
}

Contour read_contour(const DataSet& item) {
  const std::vector<double> mm = item.numbers(kContourData);
  const auto values = static_cast<double>(mm.size());
  // The stated count matters only as a sign of lost points. Some writers count values, or not every point.
  const double stated = item.has(kNumberOfContourPoints) ? item.number(kNumberOfContourPoints) : 0;
  if (mm.size() % 3 != 0 || (3 * stated > values && stated != values))
    item.fail_at(kContourData, fmt::format("has {} values, which is not three for each point", mm.size()));
  if (std::ranges::any_of(mm, [](double value) { return std::abs(value) > kMaxCoordinateMm; }))
    item.fail_at(kContourData, "has a point over a kilometre away");
  Contour contour;
  contour.reserve(mm.size() / 3);
  for (std::size_t i = 0; i < mm.size(); i += 3)
    contour.push_back({mm[i] / kMmPerCm, mm[i + 1] / kMmPerCm, mm[i + 2] / kMmPerCm});
  keep_first_lap(contour);
  return contour;
}

/// Writers that do not know a thickness leave it empty, or give 0.
std::optional<double> stated_thickness_cm(const DataSet& item, const Tag& tag) {
  const double mm = item.find_number(tag).value_or(0);
  return mm > 0 && mm < kMaxCoordinateMm ? std::optional(mm / kMmPerCm) : std::nullopt;
}

/// Whether its ends are no farther apart than two of its neighbouring points.
bool is_loop(const Contour& contour) {
  const double gap_cm = length(minus(contour.back(), contour.front()));
  return std::ranges::adjacent_find(contour, [&](const Point& first, const Point& second) {
           return gap_cm <= 1.01 * length(minus(second, first));
         }) != contour.end();
}

enum class ContourType : std::uint8_t { kNoArea, kClosed, kClosedXor, kOpenLoop };

struct TypedContour {
  ContourType type = ContourType::kNoArea;
  Contour contour{};
};

TypedContour read_typed_contour(const DataSet& item) {
  std::string type = lower_case(item.text(kContourGeometricType));
  std::erase_if(type, [](char c) { return c == '_' || c == ' '; });
  // INTERPOLATED_PLANAR is not in the standard. It marks a closed contour that the program filled in.
  const bool is_closed = type.starts_with("closedplanar") || type == "interpolatedplanar";
  if ((!is_closed && type != "openplanar") || item.text(kContourData).empty()) return {};
  Contour contour = read_contour(item);
  if (length(fan_area_cm2(contour)) < kLeastAreaCm2 || (!is_closed && !is_loop(contour))) return {};
  const ContourType closed = type.ends_with("xor") ? ContourType::kClosedXor : ContourType::kClosed;
  return {is_closed ? closed : ContourType::kOpenLoop, std::move(contour)};
}

void read_contours(const DataSet& roi, Structure& structure) {
  for (const DataSet& planes : roi.items(kSourcePlanes))
    structure.plane_spacing_cm = stated_thickness_cm(planes, kSpacingBetweenSlices);
  const std::span<const DataSet> items = roi.items(kContourSequence);
  std::vector<TypedContour> read =
      map_tasks(items.size(), [&](std::size_t i) { return read_typed_contour(items[i]); });
  std::vector<Contour> open_loops;
  for (std::size_t i = 0; i < items.size(); ++i) {
    auto& [type, contour] = read[i];
    if (type == ContourType::kNoArea) continue;
    if (type == ContourType::kOpenLoop) {
      open_loops.push_back(std::move(contour));
      continue;
    }
    structure.contours.push_back(std::move(contour));
    structure.is_xor = structure.is_xor || type == ContourType::kClosedXor;
    if (!structure.slab_thickness_cm)
      structure.slab_thickness_cm = stated_thickness_cm(items[i], kContourSlabThickness);
  }
  // Among closed contours, a loop that is marked as open is a slice that was drawn by hand.
  if (!structure.contours.empty())
    structure.contours.insert(structure.contours.end(), open_loops.begin(), open_loops.end());
}

/// NaN unless the attribute holds one binary number of this type.
template <class Number>
double binary_number(const DataSet& item, const Tag& tag) {
  const std::string_view bytes = item.bytes(tag);
  Number number{};
  if (bytes.size() != sizeof number) return NAN;
  std::memcpy(&number, bytes.data(), bytes.size());
  return number;
}

/// Values are judged only where they are used, so that a set with a bad override still gives its regions. An
/// effective Z or Z/A fixes no composition, and is left out.
void read_property(const DataSet& item, StatedMatter& matter) {
  const std::string name = lower_case(item.text(kPhysicalProperty));
  if (item.has(kComposition)) {
    matter.atomic_numbers.clear();
    matter.mass_fractions.clear();
  }
  for (const DataSet& element : item.items(kComposition)) {
    matter.atomic_numbers.push_back(binary_number<std::uint16_t>(element, kAtomicNumber));
    matter.mass_fractions.push_back(binary_number<float>(element, kMassFraction));
  }
  if (item.text(kPhysicalPropertyValue).empty()) return;
  const double value = item.find_number(kPhysicalPropertyValue).value_or(NAN);
  if (name == "rel_mass_density") matter.mass_density = value;
  if (name == "rel_elec_density") matter.electron_density = value;
  if (name == "rel_stop_ratio") matter.stopping_power = value;
  if (name == "mean_exci_energy") matter.mean_excitation_ev = value;
}

void read_observation(const DataSet& item, std::string_view character_set, Structure& structure) {
  const std::string type = lower_case(item.text(kInterpretedType));
  if (type == "external") structure.role = StructureRole::kOutline;
  if (type == "bolus") structure.role = StructureRole::kBolus;
  if (type == "support") structure.role = StructureRole::kSupport;
  if (type == "fixation") structure.role = StructureRole::kFixation;
  if (item.has(kMaterialId)) structure.matter.material = to_utf8(item.text(kMaterialId), character_set);
  for (const DataSet& property : item.items(kPhysicalProperties)) read_property(property, structure.matter);
}

/// Of the series that the set was drawn on, returns the one with the most images, or else an empty item.
DataSet main_series(const DataSet& file) {
  const DataSet* found = nullptr;
  for (const DataSet& frame : file.items(kFramesOfSet)) {
    for (const DataSet& study : frame.items(kStudiesOfFrame)) {
      for (const DataSet& series : study.items(kSeriesOfStudy)) {
        if (found == nullptr || series.items(kImagesOfSeries).size() > found->items(kImagesOfSeries).size())
          found = &series;
      }
    }
  }
  return found == nullptr ? DataSet() : *found;
}

}  // namespace

std::string series_of_structure_set(const std::filesystem::path& path) {
  return std::string(main_series(read_file(path)).text(kSeriesInstanceUid));
}

std::vector<Structure> read_structure_set(const std::filesystem::path& path) {
  const DataSet file = read_file(path);
  file.require_modality("RTSTRUCT", "an RT Structure Set, whose name often starts with RS");
  for (const Tag& tag : {kStructureSetRoiSequence, kRoiContourSequence}) {
    if (!file.has(tag)) file.fail_at(tag, "is missing or empty");
  }

  const std::size_t image_count = main_series(file).items(kImagesOfSeries).size();
  std::vector<Structure> structures;
  std::map<double, std::size_t> index_of_number;
  for (const DataSet& roi : file.items(kStructureSetRoiSequence)) {
    if (!index_of_number.emplace(roi.number(kRoiNumber), structures.size()).second)
      file.fail_at(kRoiNumber, fmt::format("is {} for two structures", roi.text(kRoiNumber)));
    structures.push_back({.name = to_utf8(roi.text(kRoiName), file.text(kSpecificCharacterSet)),
                          .frame_of_reference_uid = std::string(roi.text(kReferencedFrameOfReferenceUid)),
                          .image_count = image_count,
                          .number = roi.number(kRoiNumber)});
  }
  // The two sequences need not be in one order, nor of one length.
  for (const DataSet& roi : file.items(kRoiContourSequence)) {
    const auto found = index_of_number.find(roi.number(kReferencedRoiNumber));
    if (found != index_of_number.end()) read_contours(roi, structures[found->second]);
  }
  for (const DataSet& item : file.items(kObservations)) {
    const auto number = item.find_number(kReferencedRoiNumber);
    if (const auto found = number ? index_of_number.find(*number) : index_of_number.end();
        found != index_of_number.end())
      read_observation(item, file.text(kSpecificCharacterSet), structures[found->second]);
  }
  return structures;
}

}  // namespace voxdose

// Series are written here byte by byte, with implicit value representations and no preamble. GDCM only
// compresses them.

#include <gdcmImageChangeTransferSyntax.h>
#include <gdcmImageReader.h>
#include <gdcmImageWriter.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tests/phantom/phantoms.h"

namespace voxdose {
namespace {

using Elements = std::map<std::uint32_t, std::string>;

constexpr std::uint32_t kImageType = 0x0008'0008, kClass = 0x0008'0016, kInstance = 0x0008'0018,
                        kModality = 0x0008'0060, kDescription = 0x0008'103E, kThickness = 0x0018'0050,
                        kSeries = 0x0020'000E, kSeriesNumber = 0x0020'0011, kNumber = 0x0020'0013,
                        kPosition = 0x0020'0032, kOrientation = 0x0020'0037, kSpacing = 0x0028'0030,
                        kPadding = 0x0028'0120, kIntercept = 0x0028'1052, kSlope = 0x0028'1053,
                        kPixels = 0x7FE0'0010, kItem = 0xFFFE'E000;
constexpr int kColumns = 40;
constexpr int kRows = 32;

std::string encode(const Elements& elements) {
  std::string bytes;
  for (auto [tag, value] : elements) {
    if (value.size() % 2 != 0) value += value.starts_with("1.2.") ? '\0' : ' ';
    bytes += bytes_of(tag << 16 | tag >> 16) + bytes_of(static_cast<std::uint32_t>(value.size())) + value;
  }
  return bytes;
}

std::string item(const Elements& elements) { return encode({{kItem, encode(elements)}}); }
std::string short_bytes(int value) { return bytes_of(static_cast<std::int16_t>(value)); }

/// Columns lie 1 mm apart and rows 2 mm. HU = -800 + column + 10 row + 100 number, by a rescale of its own.
Elements slice(int number, double z_mm, double thickness_mm = 3) {
  std::string pixels;
  const int intercept = -700 - number;
  for (int i = 0; i < kColumns * kRows; ++i)
    pixels += short_bytes(2 * (-800 + i % kColumns + 10 * (i / kColumns) + 100 * number - intercept));
  return {{kImageType, R"(ORIGINAL\PRIMARY\AXIAL)"},
          {kClass, "1.2.840.10008.5.1.4.1.1.2"},
          {kInstance, fmt::format("1.2.3.{}", number)},
          {kModality, "CT"},
          {kDescription, "Planning"},
          {0x0010'0020, "CASE-1"},
          {kThickness, fmt::format("{}", thickness_mm)},
          {0x0018'5100, "HFS"},
          {kSeries, "1.2.4"},
          {kSeriesNumber, "2"},
          {kNumber, std::to_string(number)},
          {kPosition, fmt::format(R"(-20\-30\{})", z_mm)},
          {kOrientation, R"(1\0\0\0\1\0)"},
          {0x0020'0052, "1.2.5"},
          {0x0028'0002, short_bytes(1)},
          {0x0028'0004, "MONOCHROME2"},
          {0x0028'0010, short_bytes(kRows)},
          {0x0028'0011, short_bytes(kColumns)},
          {kSpacing, R"(2\1)"},
          {0x0028'0100, short_bytes(16)},
          {0x0028'0101, short_bytes(16)},
          {0x0028'0102, short_bytes(15)},
          {0x0028'0103, short_bytes(1)},
          {kIntercept, std::to_string(intercept)},
          {kSlope, "0.5"},
          {kPixels, pixels}};
}

Elements with(Elements elements, Elements changes) {
  changes.merge(elements);
  return changes;
}

/// Names that sort in another order than the slices.
std::string name_of_slice(int number) { return fmt::format("ct/IM{}", number * 7 % 11); }

void write_series(const ScratchFolder& folder, const std::vector<double>& z_mm,
                  const Elements& changes = {}) {
  for (int i = 0; i < std::ssize(z_mm); ++i)
    folder.write(name_of_slice(i), encode(with(slice(i, z_mm[i]), changes)));
}

Built build_series(const ScratchFolder& folder, std::string_view more = "") {
  return build(folder.path(), fmt::format(R"("ct": "ct", {}{})", kLinearCalibration, more));
}

std::string refusal(const ScratchFolder& folder, std::string_view more = "") {
  return refusal_of([&] { build_series(folder, more); });
}

double hu_at(const Built& built, const Point& mm) {
  return std::round(1000 * (density_at(built.phantom, {mm[0] / 10, mm[1] / 10, mm[2] / 10}) - 1));
}

/// Of the slices at 0, 3, 6 and 9 mm.
void expect_plain_series(const Built& built) {
  EXPECT_EQ(built.phantom.grid.shape, (std::array{kColumns, kRows, 4}));
  expect_near(built.phantom.grid.corner_cm, {-2.05, -3.1, -0.15}, 1e-12);
  for (int i = 0; i < 4; ++i) {
    EXPECT_EQ(hu_at(built, {-20, -30, 3. * i}), -800 + 100 * i);
    EXPECT_EQ(hu_at(built, {19, 30, 3. * i}), -800 + 39 + 300 + 100 * i);
  }
}

TEST(Dicom, OtherFilesLocalizersAndCopiesAreLeftOut) {
  const ScratchFolder folder;
  write_series(folder, {0, 3, 6, 9});
  folder.write("ct/notes.txt", std::string(500, 'x'));
  folder.write("ct/empty", "");
  folder.write("ct/backup/copy.dcm", folder.read(name_of_slice(1)));
  folder.write("ct/scout", encode(with(slice(7, 20), {{kImageType, R"(ORIGINAL\PRIMARY\LOCALIZER)"}})));
  folder.write("ct/A_overview", encode(with(slice(8, 0), {{kOrientation, R"(1\0\0\0\0\-1)"}})));
  folder.write("ct/dose", encode(with(slice(9, 0), {{kModality, "RTDOSE"}, {kSeries, "1.2.6"}})));
  folder.write("ct/mr",
               encode(with(slice(9, 0), {{kModality, "MR"}, {kSeries, "1.2.7"}, {kSeriesNumber, "9"}})));
  const Built built = build_series(folder);
  expect_plain_series(built);
  EXPECT_TRUE(mentions(built.notes, {"1 second copies", "A_overview lies across"}));
  const PatientIdentity patient = built.configuration.plan.phantom.patient();
  EXPECT_EQ(patient.patient_id + patient.patient_position + patient.frame_of_reference_uid, "CASE-1HFS1.2.5");
  EXPECT_TRUE(mentions(refusal(folder, R"(, "series": 9)"), {"not in Hounsfield units", "MR series 9"}));
  folder.write("ct/empty.dcm", "");
  EXPECT_TRUE(mentions(refusal(folder), {"empty.dcm", "truncated"}));
}

TEST(Dicom, SeveralSeriesNeedAChoice) {
  const ScratchFolder folder;
  write_series(folder, {0, 3, 6, 9});
  for (int i = 0; i < 2; ++i) {
    folder.write(fmt::format("ct/other{}", i),
                 encode(with(slice(i, 5 * i),
                             {{kSeries, "1.2.6"}, {kSeriesNumber, "3"}, {kDescription, "Contrast"}})));
  }
  EXPECT_TRUE(mentions(refusal(folder),
                       {"ambiguous", R"(series 2 "Planning", 4 slices)", "Contrast", R"("series")"}));
  for (const char* choice : {"2", R"("planning")", R"("1.2.4")"})
    expect_plain_series(build_series(folder, fmt::format(R"(, "series": {})", choice)));
  EXPECT_TRUE(mentions(refusal(folder, R"(, "series": 4)"), {R"(no series "4")", "Contrast"}));
  folder.write("ct/phase", encode(slice(8, 3)));
  EXPECT_TRUE(mentions(refusal(folder, R"(, "series": 2)"), {"IM7 and phase", "same position"}));
}

TEST(Dicom, ProneAndDecubitusScansLandInPatientCoordinates) {
  const ScratchFolder folder;
  write_series(folder, {9, 6, 3, 0}, {{kOrientation, R"(-1\0\0\0\-1\0)"}});
  EXPECT_EQ(hu_at(build_series(folder), {-20 - 3, -30 - 2 * 5, 6}), -800 + 3 + 50 + 100);
  write_series(folder, {0, 3, 6, 9}, {{kOrientation, R"(0\1\0\1\0\0)"}});
  EXPECT_EQ(hu_at(build_series(folder), {-20 + 2 * 5, -30 + 3, 6}), -800 + 3 + 50 + 200);
}

/// The mass of one of our slices, for each mm of its thickness.
double grams_per_mm(int number) {
  return kColumns * kRows * 0.002 * (1 + (-800 + 19.5 + 155 + 100 * number) / 1000);
}

TEST(Dicom, ATiltedGantryIsResampled) {
  const ScratchFolder folder;
  write_series(folder, {0, 3, 6, 9}, {{kOrientation, R"(1\0\0\0\0.8\-0.6)"}});
  const Built built = build_series(folder);
  EXPECT_TRUE(mentions(built.notes, {"tilted", "resampled"}));
  EXPECT_NEAR(mass_of(built.phantom), 2 * 3 * 0.8 * (grams_per_mm(0) + grams_per_mm(3)), 1e-4);
  // Row 25, midway between the second slice and the third. A box would have nothing there.
  EXPECT_NEAR(hu_at(built, {-20, -30 + 0.8 * 50, 4.5 - 0.6 * 50}), -800 + 250 + 150, 60);
}

TEST(Dicom, AChangeOfSpacingIsResampled) {
  const ScratchFolder folder;
  const std::vector<double> z_mm = {0, 4, 8, 11, 13, 15};
  for (int i = 0; i < 6; ++i) folder.write(name_of_slice(i), encode(slice(i, z_mm[i], i < 3 ? 4 : 2)));
  const Built built = build_series(folder);
  EXPECT_TRUE(mentions(built.notes, {"unequal", "0.1 x 0.2 x 0.2 cm"}));
  const std::array widths_mm = {4., 4., 3.5, 2.5, 2., 2.};
  double mass = 0;
  for (int i = 0; i < 6; ++i) mass += widths_mm.at(i) * grams_per_mm(i);
  EXPECT_NEAR(mass_of(built.phantom), mass, 1e-4);
  EXPECT_EQ(hu_at(built, {-20, -30, 13}), -400);
  std::filesystem::remove(folder / name_of_slice(1));
  EXPECT_TRUE(mentions(refusal(folder), {"missing between IM0 and IM3"}));
}

TEST(Dicom, AnyMissingSliceIsRefused) {
  for (const Elements& changes :
       {Elements{}, Elements{{kNumber, ""}}, Elements{{kNumber, ""}, {kThickness, "0"}},
        Elements{{kNumber, ""}, {kThickness, "6"}}}) {
    for (int missing = 1; missing < 5; ++missing) {
      const ScratchFolder folder;
      write_series(folder, {0, 3, 6, 9, 12, 15}, changes);
      std::filesystem::remove(folder / name_of_slice(missing));
      EXPECT_TRUE(mentions(refusal(folder), {"a slice is missing", "6 mm apart, and others 3 mm"}))
          << missing;
    }
  }
  const ScratchFolder folder;
  write_series(folder, {0, 0.63, 1.25, 1.88, 2.5});  // Steps of 0.625 mm, rounded.
  EXPECT_EQ(build_series(folder).phantom.grid.shape[2], 5);
}

TEST(Dicom, PaddingIsAirUnlessTissueCouldHaveItsValue) {
  const ScratchFolder folder;
  write_series(folder, {0, 3, 6, 9}, {{kPadding, short_bytes(-200)}});
  EXPECT_EQ(read_image(folder / "ct").values[0], -800);
  Elements first = with(slice(0, 0), {{kPadding, short_bytes(30000)}});
  first[kPixels].replace(0, 2, short_bytes(30000));
  folder.write(name_of_slice(0), encode(first));
  const Image image = read_image(folder / "ct");
  EXPECT_EQ(image.values[0], -1000);
  EXPECT_TRUE(mentions(image.notes.at(0), {"1 voxels are marked as not scanned"}));
}

TEST(Dicom, AnEnhancedFileHoldsAWholeSeries) {
  const ScratchFolder folder;
  Elements file =
      with(slice(0, 0), {{kClass, "1.2.840.10008.5.1.4.1.1.2.1"}, {0x0028'0008, "4"}, {kPixels, ""}});
  file[0x5200'9229] = item({{0x0020'9116, item({{kOrientation, file[kOrientation]}})},
                            {0x0028'9110, item({{kSpacing, file[kSpacing]}})}});
  for (const std::uint32_t tag : {kPosition, kOrientation, kSpacing, kIntercept, kSlope}) file.erase(tag);
  for (const int i : {3, 2, 1, 0}) {
    Elements frame = slice(i, 3 * i);
    file[kPixels] += frame[kPixels];
    file[0x5200'9230] +=
        item({{0x0020'9113, item({{kPosition, frame[kPosition]}})},
              {0x0028'9145, item({{kIntercept, frame[kIntercept]}, {kSlope, frame[kSlope]}})}});
  }
  folder.write("ct", encode(file));
  expect_plain_series(build_series(folder));
}

void transcode(const std::filesystem::path& path, gdcm::TransferSyntax::TSType syntax) {
  gdcm::ImageReader reader;
  reader.SetFileName(path.c_str());
  ASSERT_TRUE(reader.Read());
  gdcm::ImageChangeTransferSyntax change;
  change.SetTransferSyntax(syntax);
  change.SetInput(reader.GetImage());
  ASSERT_TRUE(change.Change());
  gdcm::ImageWriter writer;
  writer.SetFileName(path.c_str());
  writer.SetFile(reader.GetFile());
  writer.SetImage(change.GetOutput());
  ASSERT_TRUE(writer.Write());
}

TEST(Dicom, EveryTransferSyntaxIsReadAndRefusedIfCutShort) {
  using Syntax = gdcm::TransferSyntax;
  for (const auto syntax :
       {Syntax::ImplicitVRLittleEndian, Syntax::ExplicitVRLittleEndian, Syntax::ExplicitVRBigEndian,
        Syntax::DeflatedExplicitVRLittleEndian, Syntax::RLELossless, Syntax::JPEGLosslessProcess14_1,
        Syntax::JPEGLSLossless, Syntax::JPEG2000Lossless}) {
    SCOPED_TRACE(Syntax::GetTSString(syntax));
    const ScratchFolder folder;
    write_series(folder, {0, 3, 6, 9});
    for (int i = 0; i < 4; ++i) transcode(folder / name_of_slice(i), syntax);
    expect_plain_series(build_series(folder));

    // The last slice, whose loss would leave no gap.
    const std::string whole = folder.read(name_of_slice(3));
    for (std::size_t size = 132; size + 8 < whole.size(); size += size < 1000 ? 7 : 101) {
      folder.write(name_of_slice(3), whole.substr(0, size));
      ASSERT_TRUE(
          mentions(refusal_of([&] { read_image(folder / "ct", {.modality = "CT"}); }), {"IM10", "truncated"}))
          << size;
    }
  }
}

TEST(Dicom, ADamagedHeaderIsRefusedByName) {
  const ScratchFolder folder;
  write_series(folder, {0, 3, 6, 9});
  transcode(folder / name_of_slice(3), gdcm::TransferSyntax::ExplicitVRLittleEndian);
  const std::string whole = folder.read(name_of_slice(3));
  // Text that claims to be a sequence, in the file meta information and in the data set.
  for (const char* vr : {"UI", "CS", "DS"}) {
    folder.write(name_of_slice(3), std::string(whole).replace(whole.find(vr), 2, "SQ"));
    EXPECT_TRUE(mentions(refusal(folder), {"IM10", "damaged"})) << vr;
  }
  const std::size_t rows = whole.find(std::string("\x28\0\x10\0US", 6));
  folder.write(name_of_slice(3), std::string(whole).replace(rows + 4, 2, "SS"));
  EXPECT_TRUE(mentions(refusal(folder), {"IM10", "Rows", "SS"}));
  folder.write(name_of_slice(3), whole + std::string(8, '\0'));  // Padding is not damage.
  expect_plain_series(build_series(folder));
}

}  // namespace
}  // namespace voxdose

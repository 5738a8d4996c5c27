// Files from scanners and other programs, against the facts that their collection lists for them.

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <numeric>
#include <string>
#include <vector>

#include "io/base/text_file.h"
#include "io/calibration/calibration_files.h"
#include "io/image/egsphant.h"
#include "sim/core/text.h"
#include "sim/setup/phantom/calibration.h"
#include "sim/setup/solids/covering_grid.h"
#include "tests/phantom/phantoms.h"
#include "tests/support/reference.h"

namespace voxdose {
namespace {

std::filesystem::path sample(const std::string& name) { return shared_file("samples").value_or("") / name; }

class Samples : public testing::Test {
 protected:
  void SetUp() override {
    if (!shared_file("samples")) GTEST_SKIP() << "the sample files are absent";
  }
};

std::filesystem::path unpack(const ScratchFolder& folder, const std::string& name) {
  const std::string command = fmt::format(
      "tar -xf '{}' -C '{}'", sample("dicom/" + name + ".tar.xz").string(), folder.path().string());
  EXPECT_EQ(std::system(command.c_str()), 0);  // NOLINT(bugprone-command-processor, concurrency-mt-unsafe)
  return folder / name;
}

struct Probe {
  Point mm;
  float hu;
};

struct Facts {
  std::array<int, 3> shape;
  Point origin_mm;
  std::array<Point, 3> steps_mm;
  float lowest;
  float highest;
  double sum;
  std::vector<Probe> probes;
};

Point in_cm(const Point& mm) { return {mm[0] / 10, mm[1] / 10, mm[2] / 10}; }

float value_at(const Image& image, const Point& mm) {
  return image.values.at(VoxelFinder(image.lattice).voxel_at(in_cm(mm)).value_or(kMaxVoxels));
}

/// Checks the image, and then the phantom that it gives with the built-in calibration.
Built expect_facts(const std::filesystem::path& path, const Facts& facts) {
  SCOPED_TRACE(path.string());
  {
    const Image image = read_image(path);
    EXPECT_EQ(image.lattice.shape, facts.shape);
    expect_near(image.lattice.origin_cm, in_cm(facts.origin_mm), 1e-4);
    for (std::size_t i = 0; i < 3; ++i) expect_near(image.lattice.step_cm[i], in_cm(facts.steps_mm[i]), 1e-6);
    EXPECT_EQ(std::ranges::min(image.values), facts.lowest);
    EXPECT_EQ(std::ranges::max(image.values), facts.highest);
    EXPECT_EQ(std::accumulate(image.values.begin(), image.values.end(), 0.0), facts.sum);
    for (const Probe& probe : facts.probes) EXPECT_EQ(value_at(image, probe.mm), probe.hu);
  }
  Built built = build("", fmt::format(R"("ct": "{}")", path.string()));
  EXPECT_FALSE(mentions(built.notes, {"resampled"}));
  for (const Probe& probe : facts.probes)
    EXPECT_NEAR(density_at(built.phantom, in_cm(probe.mm)),
                probe.hu == 0 ? 1 : schneider_calibration().curve.density_g_cm3(probe.hu), 1e-6);
  return built;
}

std::array<Point, 3> along_axes(double x, double y, double z) { return {{{x, 0, 0}, {0, y, 0}, {0, 0, z}}}; }

TEST_F(Samples, HeadPhantom) {
  const ScratchFolder folder;
  const Built built = expect_facts(
      unpack(folder, "head_phantom_protons"),
      {{512, 512, 177},
       {-149.707, -316.207, -139},
       along_axes(0.5859375, 0.5859375, 1.5),
       -1000,
       2165,
       -33994224324,
       {{{0.293, -166.207, -7}, 43}, {{-30.176, -181.441, -59.5}, -985}, {{36.035, -145.699, 45.5}, 115}}});
  EXPECT_EQ(built.configuration.plan.phantom.patient().patient_position, "HFS");
}

TEST_F(Samples, LimbAsDicomAndAsNifti) {
  const ScratchFolder folder;
  const Facts facts{
      {134, 162, 49},
      {65.430, -60.547, 578.52},
      along_axes(0.976562, 0.976562, 3.27),
      -1000,
      1494,
      -535057372,
      {{{130.859, 18.555, 657}, 55}, {{117.187, 9.765, 624.3}, 29}, {{146.484, 29.297, 689.7}, -125}}};
  const Built dicom = expect_facts(unpack(folder, "limb_ffs"), facts);
  EXPECT_EQ(dicom.configuration.plan.phantom.patient().patient_position, "FFS");
  EXPECT_EQ(expect_facts(sample("volumes/limb_ffs.nii.gz"), facts).phantom.density_g_cm3,
            dicom.phantom.density_g_cm3);
  const Image mask = read_image(sample("volumes/limb_ffs_mask.nii.gz"));
  EXPECT_EQ(std::ranges::count(sample_at_centres(mask, dicom.phantom.grid), 1), 11175);
}

TEST_F(Samples, BoxOfWaterAmongPlansAndDoses) {
  const ScratchFolder folder;
  expect_facts(unpack(folder, "box_photons_electrons"), {{512, 171, 5},
                                                         {-149.707, -49.805, -150},
                                                         along_axes(0.585938, 0.585938, 75),
                                                         0,
                                                         0,
                                                         0,
                                                         {{{0, 0, 0}, 0}}});
}

TEST_F(Samples, GantryTilt) {
  const ScratchFolder folder;
  const Image image = read_image(unpack(folder, "gantry_tilt"));
  EXPECT_EQ(image.lattice.shape, (std::array{512, 512, 4}));
  expect_near(image.lattice.origin_cm, {-12.35, -1.5641, 80.4845}, 1e-4);
  expect_near(image.lattice.step_cm[1], {0, 0.0482422 * 0.9483237, 0.0482422 * -0.3173047}, 1e-7);
  expect_near(image.lattice.step_cm[2], {0, 0, 0.25}, 1e-6);
  EXPECT_EQ(image.values[(2 * 512 + 256) * 512 + 256], 89);
  EXPECT_EQ(value_at(image, {0, 101.477, 770.658}), 89);

  const DensityCurve curve = schneider_calibration().curve;
  double mass = 0;
  for (const float hu : image.values)
    mass += curve.density_g_cm3(hu) * 0.0482422 * 0.0482422 * 0.25 * 0.9483237;
  const Built built = build(folder.path(), R"("ct": "gantry_tilt")");
  EXPECT_TRUE(mentions(built.notes, {"tilted", "resampled"}));
  EXPECT_NEAR(mass_of(built.phantom) / mass, 1, 1e-5);
  EXPECT_NEAR(density_at(built.phantom, {0, 10.1477, 77.0658}), curve.density_g_cm3(89), 0.03);
}

TEST_F(Samples, TrunkStoredAsRas) {
  const Built built = expect_facts(sample("volumes/trunk_ras.nii.gz"), {{122, 101, 112},
                                                                        {177.956, -11.319, 94.302},
                                                                        along_axes(-3, -3, 3),
                                                                        -1207,
                                                                        3382,
                                                                        -496851173,
                                                                        {{{-5.044, -161.319, 262.302}, 164},
                                                                         {{33.956, -146.319, 193.302}, -95},
                                                                         {{-47.044, -182.319, 328.302}, 9}}});
  EXPECT_TRUE(mentions(built.notes, {"as far as -1207 HU", "as far as 3382 HU"}));
}

TEST_F(Samples, LungInThreeLayouts) {
  Facts facts{{57, 78, 64},
              {-152.461, -148.986, -1432},
              along_axes(2.732, 2.732, 5),
              -1130,
              1379,
              -99576319,
              {{{-97.821, -53.366, -1332}, -838},
               {{-43.181, -12.386, -1207}, -858},
               {{-29.521, -67.026, -1382}, 78}}};
  const Phantom plain = expect_facts(sample("volumes/lung.mha"), facts).phantom;
  facts.origin_mm = {0.531, 61.378, -1432};
  facts.steps_mm = along_axes(-2.732, -2.732, 5);
  EXPECT_EQ(expect_facts(sample("volumes/lung_xy_reversed.mhd"), facts).phantom.density_g_cm3,
            plain.density_g_cm3);
  EXPECT_EQ(read_image(sample("volumes/lung_xy_reversed.mhd")).values[(20 * 78 + 42) * 57 + 36], -838);
  facts.shape = {78, 64, 57};
  facts.origin_mm = {-152.461, -148.986, -1117};
  facts.steps_mm = {{{0, 2.732, 0}, {0, 0, -5}, {2.732, 0, 0}}};
  EXPECT_EQ(expect_facts(sample("volumes/lung_sagittal_ras.nrrd"), facts).phantom.density_g_cm3,
            plain.density_g_cm3);
  EXPECT_EQ(read_image(sample("volumes/lung_sagittal_ras.nrrd")).values[(20 * 64 + 43) * 78 + 35], -838);

  const Built coarse = build(sample("volumes"), R"("ct": "lung.mha")", R"({"voxel_cm": [0.7, 0.7, 0.7]})");
  EXPECT_NEAR(mass_of(coarse.phantom) / mass_of(plain), 1, 1e-6);
}

void expect_cube_of_30_cm(const MatterImage& voxels, const std::array<int, 3>& shape, float lightest,
                          float densest) {
  EXPECT_EQ(voxels.lattice.shape, shape);
  expect_near(extent_of(voxels.lattice).low_cm, {-15, -15, -15}, 1e-9);
  expect_near(extent_of(voxels.lattice).high_cm, {15, 15, 15}, 1e-9);
  EXPECT_NEAR(std::ranges::min(voxels.density_g_cm3), lightest, 5e-5);
  EXPECT_NEAR(std::ranges::max(voxels.density_g_cm3), densest, 5e-4);
}

TEST_F(Samples, EgsphantOfTwoMedia) {
  const MatterImage voxels = read_egsphant(sample("egs/two_media.egsphant.gz")).voxels;
  expect_cube_of_30_cm(voxels, {53, 53, 53}, 0.0012F, 0.998F);
  EXPECT_EQ(std::ranges::count(voxels.material, 1), 73034);
  EXPECT_EQ(std::ranges::count(voxels.material, 2), 75843);
  const Phantom phantom =
      build(sample("egs"),
            R"("egsphant": "two_media.egsphant.gz", "materials": {"MEDIUM_1": "water", "MEDIUM_2": "air"})")
          .phantom;
  EXPECT_NEAR(mass_of(phantom), 13399.49, 0.01);
  EXPECT_EQ(material_at(phantom, {0, 0, 0}).name, "air");
  EXPECT_NEAR(density_at(phantom, {0, 0, 0}), 0.0012, 5e-5);
}

TEST_F(Samples, EgsphantOfAnEye) {
  const Egsphant file = read_egsphant(sample("egs/eye_22_media.egsphant.gz"));
  EXPECT_EQ(file.media.size(), 22);
  expect_cube_of_30_cm(file.voxels, {116, 80, 118}, 0.001F, 2.75F);
  EXPECT_NEAR(mass_g(file.voxels), 962.483, 1e-3);
  const auto expect_voxel = [&](const Point& cm, int medium, float density) {
    const std::size_t voxel = VoxelFinder(file.voxels.lattice).voxel_at(cm).value_or(kMaxVoxels);
    EXPECT_EQ(file.voxels.material.at(voxel), medium);
    EXPECT_NEAR(file.voxels.density_g_cm3.at(voxel), density, 5e-5);
  };
  expect_voxel({0.025, 0.025, 0.025}, 15, 1.0071F);
  expect_voxel({-1.175, -0.175, 0.575}, 3, 0.95F);
  const Grid grid = covering_grid(file.voxels.lattice, {0.4, 0.4, 0.4}).value_or(Grid{});
  EXPECT_NEAR(mass_of(resample(file.voxels, grid)), 962.483, 1e-3);
}

std::string table(const std::string& name) {
  return read_text_file(sample("hu-tables/" + name), kMaxCalibrationBytes);
}

void expect_densities(const Calibration& calibration, const std::vector<std::array<double, 2>>& points,
                      double tolerance) {
  for (const auto& [hu, density] : points)
    EXPECT_NEAR(calibration.curve.density_g_cm3(hu), density, tolerance) << hu;
}

void expect_tissues_as_built_in(const Calibration& calibration) {
  const MaterialBands own = schneider_calibration().bands;
  for (std::size_t i = 0; i < own.materials.size(); ++i) {
    const Material& theirs = calibration.bands.materials[calibration.bands.index_at(own.from_hu[i] + 1)];
    EXPECT_NEAR(calibration.bands.from_hu[i], own.from_hu[i], i == 0 ? 50 : 1);
    EXPECT_TRUE(std::ranges::equal(theirs.elements, own.materials[i].elements,
                                   [](const auto& a, const auto& b) {
                                     return a.z == b.z && std::abs(a.mass_fraction - b.mass_fraction) < 1e-9;
                                   }))
        << i;
  }
}

TEST_F(Samples, TopasTable) {
  const std::string text = table("HUtoMaterialSchneider.txt");
  const Calibration corrected = parse_topas_calibration(text, "topas");
  EXPECT_EQ(corrected.bands.materials.size(), 25);
  EXPECT_EQ(corrected.curve.hu().front(), -1000);
  EXPECT_EQ(corrected.curve.hu().back(), 2995);
  expect_densities(corrected, {{-1000, 0.01132}, {-500, 0.50467}, {0, 0.98822}, {1000, 1.66171}}, 5e-6);
  const Calibration plain = parse_topas_calibration(replaced(text, "dv:Ge/Patient/DensityC", "#"), "topas");
  expect_densities(plain, {{-1000, 0.00121}, {-500, 0.51606}, {0, 1.018}, {1000, 1.609}}, 5e-6);
  expect_tissues_as_built_in(plain);
  const DensityCurve own = schneider_calibration().curve;
  for (int hu = -1000; hu <= 2000; ++hu)
    ASSERT_NEAR(own.density_g_cm3(hu), plain.curve.density_g_cm3(hu), 5e-4) << hu;
}

TEST_F(Samples, GateTables) {
  const Calibration gate = parse_gate_calibration(table("Schneider2000DensitiesTable.txt"), "densities",
                                                  table("Schneider2000MaterialsTable.txt"), "materials");
  expect_densities(gate, {{-960, 0.00121}, {-500, 0.5161}, {0, 1.0174}, {1000, 1.6088}}, 5e-5);
  EXPECT_GT(gate.curve.density_g_cm3(100), gate.curve.density_g_cm3(101));
  EXPECT_EQ(gate.bands.materials.size(), 27);
  for (const double hu : {1640, 2299}) {
    const Material& amalgam = gate.bands.materials[gate.bands.index_at(hu)];
    EXPECT_EQ(amalgam.name, "AmalgamTooth");
    EXPECT_EQ(amalgam.elements.back().z, 50);  // The last of the 17 columns.
  }
  expect_tissues_as_built_in(gate);
}

}  // namespace
}  // namespace voxdose

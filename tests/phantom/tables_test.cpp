// Calibrations and .egsphant files, from the small tables that also seed the fuzzer.

#include "io/base/text_file.h"
#include "io/calibration/calibration_files.h"
#include "io/image/egsphant.h"
#include "sim/core/text.h"
#include "sim/setup/phantom/calibration.h"
#include "tests/phantom/phantoms.h"

namespace voxdose {
namespace {

std::string seed(const std::string& name) {
  return read_text_file(VOXDOSE_SOURCE_DIR "/tests/fuzz/seeds/" + name, kMaxCalibrationBytes);
}

std::string replace_all(std::string_view text, char from, std::string_view to) {
  std::string result;
  for (const char c : text) result += c == from ? to : std::string_view(&c, 1);
  return result;
}

/// Forms that no reader may mind.
std::vector<std::string> saved_otherwise(const std::string& text) {
  return {text,
          replace_all(text, '\n', "\r\n"),
          replace_all(text, '\n', "\r"),
          replace_all(text, '\n', " \n\n"),
          replace_all(text, ' ', "\t"),
          lower_case(text)};
}

TEST(Calibration, SchneiderFollowsItsStraightLines) {
  const Calibration calibration = schneider_calibration();
  for (const auto& [hu, density] : {std::pair{-2000., 0.00121},
                                    {-500, 0.51606},
                                    {0, 1.018},
                                    {18, 1.03},
                                    {100, 1.1199},
                                    {101, 1.07679},
                                    {1000, 1.609},
                                    {9000, 2.793}})
    EXPECT_NEAR(calibration.curve.density_g_cm3(hu), density, 1e-5) << hu;
  const auto name_at = [&](double hu) {
    return calibration.bands.materials[calibration.bands.index_at(hu)].name;
  };
  EXPECT_EQ(name_at(-2000), "schneider_air");
  EXPECT_EQ(name_at(-950), "schneider_lung");
  EXPECT_EQ(name_at(79.5), "schneider_soft_tissue");
  EXPECT_EQ(name_at(9000), "schneider_bone_15");
}

TEST(Calibration, TopasTablesGiveTheirFormula) {
  const std::string text = seed("topas/table.txt");
  std::vector<std::string> forms = saved_otherwise(text);
  forms.push_back("Scanner 2, 120 kVp\n" + text);
  for (const std::string& form : forms) {
    const Calibration table = parse_topas_calibration(form, "t.txt");
    for (const auto& [hu, density] : {std::pair{-2, 0.5}, {-1, 0.6}, {0, 1}, {1, 2.02}, {2, 4.5}, {3, 4.5}})
      EXPECT_NEAR(table.curve.density_g_cm3(hu), density, 1e-12) << form;
    EXPECT_EQ(table.bands.from_hu, (std::vector<double>{-2, 2}));
    EXPECT_NEAR(table.bands.materials[0].elements[0].mass_fraction, 0.112, 1e-12);
    EXPECT_EQ(table.bands.materials[0].mean_excitation_ev, 78);
    EXPECT_EQ(table.bands.materials[1].mean_excitation_ev, 233);
  }
  const auto refusal = [&](std::string_view from, std::string_view to) {
    return refusal_of([&] { parse_topas_calibration(replaced(text, from, to), "t.txt"); });
  };
  EXPECT_TRUE(mentions(refusal("3 0.5 1.0", "3 0.5"),
                       {"t.txt: line 4: SchneiderDensityOffset", "3 values are announced"}));
  EXPECT_TRUE(mentions(refusal("5 1.0 1.0", "4 1.0"), {"DensityCorrection", "4 values for 5 CT numbers"}));
  EXPECT_TRUE(mentions(refusal("0.888", "0,888"), {"line 11", "decimal point"}));
  EXPECT_TRUE(mentions(refusal("0.888", "0.788"), {"line 11", "sum to 0.9"}));
  EXPECT_TRUE(mentions(refusal("Weight2", "Weight3"), {"SchneiderMaterialsWeight2 is missing"}));
}

TEST(Calibration, GateTablesMayComeFromASpreadsheet) {
  const std::string densities = seed("gate-densities/table.txt");
  const std::string materials = seed("gate-materials/table.txt");
  const auto forms_of = [](const std::string& text) {
    std::vector<std::string> forms = saved_otherwise(text);
    forms.insert(forms.end(),
                 {replace_all(text, ' ', ","), replace_all(text, ' ', ", "), "Scanner 2, at 120 kVp\n" + text,
                  replace_all(replace_all(text, ' ', ";"), '.', ",")});
    return forms;
  };
  const auto density_forms = forms_of(densities);
  const auto material_forms = forms_of(materials);
  for (std::size_t i = 0; i < density_forms.size(); ++i) {
    const Calibration table = parse_gate_calibration(density_forms[i], "d.txt", material_forms[i], "m.txt");
    EXPECT_NEAR(table.curve.density_g_cm3(-500), 0.5005, 1e-12) << i;
    EXPECT_NEAR(table.curve.density_g_cm3(1050), 1.675, 1e-12) << i;
    EXPECT_EQ(table.bands.from_hu, (std::vector<double>{-1000, 200}));
    EXPECT_EQ(table.bands.materials[1].elements[2].z, 15);
    EXPECT_NEAR(table.bands.materials[1].elements[0].mass_fraction, 0.055, 1e-12);
  }
  const auto refusal = [&](std::string_view from, std::string_view to) {
    return refusal_of(
        [&] { parse_gate_calibration(replaced(densities, from, to), "d.txt", materials, "m.txt"); });
  };
  EXPECT_EQ(refusal("-1000", "\u22121000"), "(accepted)");
  EXPECT_EQ(parse_gate_calibration(replaced(densities, "-1000", "-1,000"), "d.txt", materials, "m.txt")
                .curve.hu()[0],
            -1000);
  EXPECT_TRUE(mentions(refusal("-1000", "-1.000"), {"line 2", "thousands"}));
  EXPECT_TRUE(mentions(refusal("-1000", "n/a"), {"line 2", "plain number"}));
  EXPECT_TRUE(mentions(refusal("100 1.1", "0 1.1"), {"line 4", "rising order"}));
  EXPECT_TRUE(mentions(refusal("2.25", "2250"), {"line 5", "g/cm3"}));
}

TEST(Calibration, TopasForgivesWhatNoVoxelUses) {
  const std::string text = R"(iv:Ge/P/SchneiderHounsfieldUnitSections = 3 -1024 -900 3072
uv:Ge/P/SchneiderDensityOffset = 2 0 0
uv:Ge/P/SchneiderDensityFactor = 2 0.0011 0.001
uv:Ge/P/SchneiderDensityFactorOffset = 2 1000 1000
sv:Ge/P/SchneiderElements = 4 "Hydrogen" "Bor" "Nitrogen" "Oxygen"
iv:Ge/P/SchneiderHUToMaterialSections = 3 -1024 -900 3072
uv:Ge/P/SchneiderMaterialsWeight1 = 4 0 0 0.77 0.23
uv:Ge/P/SchneiderMaterialsWeight2 = 4 0.112 0 0 0.888)";
  const Calibration table = parse_topas_calibration(text, "t.txt");
  for (const auto& [hu, density] : {std::pair{-1024, 0.00121}, {-500, 0.5}, {0, 1}})
    EXPECT_NEAR(table.curve.density_g_cm3(hu), density, 1e-12) << hu;
  EXPECT_TRUE(
      mentions(refusal_of([&] { parse_topas_calibration(replaced(text, "0.112 0", "0 0.112"), "t.txt"); }),
               {"\"Bor\" is not an element"}));
}

TEST(Calibration, TopasFilesIncludeOthers) {
  const ScratchFolder folder;
  const std::string text = "includeFile = scanner.txt\ndv:Ge/Patient/DensityCorrection = 5 1 1 2 1 1 g/cm3\n";
  const auto parse = [&] { return parse_topas_calibration(text, folder / "t.txt"); };
  EXPECT_TRUE(mentions(refusal_of(parse), {"scanner.txt"}));
  folder.write("scanner.txt", seed("topas/table.txt"));
  EXPECT_NEAR(parse().curve.density_g_cm3(0), 2, 1e-12);
}

DensityCurve gate_curve(const std::string& densities) {
  return parse_gate_calibration(densities, "d.txt",
                                "[Elements]\nH N O Ca\n[/Elements]\n-1050 0 77 23 0 Air\n"
                                "-950 11.19 0 88.81 0 Water\n1000 0 0 0 100 Calcium\n",
                                "m.txt")
      .curve;
}

TEST(Calibration, GateGivesItsBandOfAirOneDensity) {
  const DensityCurve curve = gate_curve("-1000 1.21e-3\n0 1\n");
  for (const double hu : {-1024., -960., -950.5}) EXPECT_DOUBLE_EQ(curve.density_g_cm3(hu), 1.21e-3);
  EXPECT_NEAR(curve.density_g_cm3(-950), 0.05115, 1e-5);
}

TEST(Calibration, OtherQuantitiesBecomeMassDensities) {
  EXPECT_TRUE(mentions(refusal_of([] { gate_curve("0 0\n1000 1\n2000 1.6\n"); }), {"HU + 1000"}));
  const std::string rows = "\n-1000,0.001\n0,1\n1200,1.695\n3000,2.5\n";
  for (const char* header :
       {"HU,Relative electron density", "# CT number, RED", "# HU rho_e", "HU,Elektronendichte"}) {
    const DensityCurve curve = gate_curve(header + rows);
    EXPECT_NEAR(curve.density_g_cm3(999), 1.5786, 1e-3) << header;
    EXPECT_NEAR(curve.density_g_cm3(1200), 1.695 * 0.55508 / 0.49903, 1e-3)
        << header;  // Z/A of water and calcium.
  }
  // Bethe's stopping number at 100 MeV is 7.75 with water's 78 eV, and 6.85 with calcium's 191 to 216 eV.
  EXPECT_NEAR(gate_curve("HU,Stopping power ratio" + rows).density_g_cm3(1200), 1.885 * 7.75 / 6.8, 0.04);
  EXPECT_NEAR(gate_curve("HU,S/Sw" + rows).density_g_cm3(1200), 1.885 * 7.75 / 6.8, 0.04);
  EXPECT_TRUE(mentions(refusal_of([&] { gate_curve("HU,Zeff" + rows); }), {"no density"}));
  for (const char* text :
       {"HU;Density (kg/m\u00b3)\n0;1000\n1200;1900\n", "g/cm3,HU,Insert\n1,0,water\n1.9,1200,bone\n",
        "No,HU,Electron density,Mass density\n1,0,1,1\n2,1200,1.7,1.9\n", "0\t\t1\n1200\t 1.9 # bone\n"})
    EXPECT_DOUBLE_EQ(gate_curve(text).density_g_cm3(1200), 1.9) << text;
  EXPECT_TRUE(mentions(refusal_of([&] { gate_curve("Electron densities of scanner B" + rows); }),
                       {"not mass densities"}));
  EXPECT_TRUE(mentions(refusal_of([] { gate_curve("HU,Electrons (1e23/cm3)\n0,3.34\n1000,5\n"); }),
                       {"relative to water"}));
}

constexpr std::string_view kSlabs = R"("egsphant": "slabs", "materials": {"icrpbone700icru": "bone"})";

TEST(Egsphant, UnequalVoxelsKeepTheirMassInAnyForm) {
  const ScratchFolder folder;
  const std::string text = seed("egsphant/slabs.egsphant");
  std::vector<std::string> forms = saved_otherwise(text);
  write_gzipped(folder / "slabs", text);
  forms.insert(forms.end(), {folder.read("slabs"), "\xEF\xBB\xBF" + text});
  for (const std::string& form : forms) {
    folder.write("slabs", form);
    const Built built = build(folder.path(), kSlabs);
    EXPECT_TRUE(mentions(built.notes, {"unequal voxels are resampled to 1 x 1 x 1 cm", "24 g of its 24 g"}));
    EXPECT_EQ(built.phantom.density_g_cm3,
              (std::vector<float>{1, 1, 1, 1, 1, 1.5, 1.5, 0, 2, 2, 2, 2, 2, 2, 2, 2}));
    EXPECT_TRUE(material_at(built.phantom, {0.5, 0.5, 1.5}).is_vacuum());
    EXPECT_NEAR(material_at(built.phantom, {0.5, 0.5, 3}).density_g_cm3, (2 * 1.5 * 1.5 + 8 * 4) / 19, 1e-9);
  }
}

TEST(Egsphant, MistakesAreNamed) {
  const ScratchFolder folder;
  const std::string text = seed("egsphant/slabs.egsphant");
  const auto refusal = [&](const std::string& file, std::string_view phantom = kSlabs,
                           std::string_view grid = "") {
    folder.write("slabs", file);
    return refusal_of([&] { build(folder.path(), phantom, grid); });
  };
  EXPECT_TRUE(mentions(refusal(text.substr(0, text.size() - 9)), {"slabs: line 25", "truncated"}));
  EXPECT_TRUE(mentions(refusal(replaced(text, "12\n", "13\n")), {"line 12", R"("3" is not the code)"}));
  EXPECT_TRUE(mentions(refusal(replaced(text, "11\n", "0101\n")), {"line 9", "one character"}));
  EXPECT_TRUE(mentions(refusal(replaced(text, "2 2 3", "9000 9000 9000")), {"limit"}));
  EXPECT_TRUE(mentions(refusal("My phantom\n" + text), {"line 1", "the number of media"}));
  EXPECT_TRUE(mentions(refusal(text, R"("egsphant": "slabs")"), {R"(media "ICRPBONE700ICRU")"}));
  EXPECT_TRUE(mentions(refusal(text, R"("egsphant": "slabs", "materials": {"H2O": "water"})"),
                       {"no such medium", "WATER"}));
  EXPECT_TRUE(mentions(refusal(text, R"("egsphant": "slabs", "series": 1)"), {"/phantom/series", R"("ct")"}));
  EXPECT_TRUE(
      mentions(refusal(text, kSlabs, R"({"voxel_cm": [1e-4, 1e-4, 1e-4]})"), {"/grid", "larger voxels"}));
  EXPECT_TRUE(mentions(
      refusal(text, kSlabs, R"({"voxel_cm": [1, 1, 1], "shape": [1, 1, 1], "corner_cm": [0, 0, 40]})"),
      {"misses the image", "z 0 to 4 cm"}));
}

TEST(Cropping, TissueOnTheWayInIsRefused) {
  const ScratchFolder folder;
  folder.write("slabs", seed("egsphant/slabs.egsphant"));
  const auto notes = [&](int sign) {
    return build(folder.path(), kSlabs,
                 R"({"shape": [2, 2, 1], "voxel_cm": [1, 1, 1], "corner_cm": [-1, -1, 3]})",
                 fmt::format(
                     R"("type": "divergent", "position_cm": [-0.5, -0.5, {}], "target_cm": [-0.5, -0.5, 3],
                                "diameter_cm": 0.5)",
                     100 * sign))
        .notes;
  };
  EXPECT_TRUE(
      mentions(refusal_of([&] { notes(-1); }), {"/sources/0", "100% of its particles would skip 4 g/cm2"}));
  EXPECT_TRUE(mentions(notes(1), {"8 g of its 24 g"}));
}

}  // namespace
}  // namespace voxdose

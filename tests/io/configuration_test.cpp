#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "io/base/numbers.h"
#include "io/config/configuration.h"
#include "io/config/keys.h"
#include "sim/physics/spectra/spectrum.h"
#include "tests/io/fixtures.h"

namespace voxdose {
namespace {

std::string changed(std::string_view from, std::string_view to) {
  return replaced(kSmallConfiguration, from, to);
}
Configuration parse(const std::string& text) { return parse_configuration(text, "plan.json"); }
Problem problem_of(const std::string& text) {
  Configuration configuration = parse(text);
  Problem problem;
  naming_file(configuration.file_name,
              [&] { problem = build_problem(configuration.plan, configuration.notes); });
  return problem;
}

std::string with_sources(std::string_view sources) {
  std::string text = kSmallConfiguration;
  const std::size_t start = text.find(R"("sources")");
  return text.replace(start, text.find(R"("physics")") - start, fmt::format(R"("sources": [{}],)", sources));
}

/// The volume in cm3 that a shape takes of a 10 cm cube of 1 mm voxels.
double painted_volume(std::string_view shape) {
  const std::string fine =
      changed(R"([4, 5, 6], "voxel_cm": [1, 1, 1], "corner_cm": [-2, -2.5, 0])",
              R"([100, 100, 100], "voxel_cm": [0.1, 0.1, 0.1], "corner_cm": [-5, -5, -5])");
  const std::string shapes = fmt::format(R"([{{{}, "material": "bone", "density_g_cm3": 2}}])", shape);
  const Problem problem = problem_of(replaced(replaced(fine, "[0, 0, 0]", "[0, 0, -5]"), "[]", shapes));
  const std::vector<float>& densities = problem.phantom.density_g_cm3;
  return 1e-3 * (std::accumulate(densities.begin(), densities.end(), 0.0) - 1e6);
}

TEST(Counts, AreExactOrRefused) {
  EXPECT_EQ(parse_count("1e9"), 1'000'000'000U);
  EXPECT_EQ(parse_count("2.50E+3"), 2500U);
  EXPECT_EQ(parse_count("1200e-2"), 12U);
  EXPECT_EQ(parse_count("0.0"), 0U);
  EXPECT_EQ(parse_count("1.8446744073709551615e19"), 18'446'744'073'709'551'615U);
  for (const char* text :
       {"18446744073709551616", "1e20", "-1", "1.5", "5e-1", "", "1e", "nan", "1,000", "0x10"}) {
    EXPECT_EQ(parse_count(text), std::nullopt) << text;
  }
  EXPECT_EQ(parse(changed("2000", "9.007199254740993e15")).run.histories, 9'007'199'254'740'993U);
}

TEST(Formula, GivesPublishedMassFractions) {
  const auto water = parse_formula("H2O", "");
  ASSERT_EQ(water.size(), 2U);
  EXPECT_NEAR(water[0].mass_fraction, 0.111894, 2e-5);
  const auto apatite = parse_formula("Ca10[(PO4)3OH]2", "");  // 39.9% calcium and 18.5% phosphorus.
  ASSERT_EQ(apatite.size(), 4U);
  EXPECT_NEAR(apatite[2].mass_fraction, 0.185, 5e-4);
  EXPECT_NEAR(apatite[3].mass_fraction, 0.399, 5e-4);
  EXPECT_EQ(parse_formula("Co", "").size(), 1U);
  EXPECT_EQ(parse_formula("CO", "").size(), 2U);
  EXPECT_EQ(parse_formula("Cd0.9Zn0.1Te", "").size(), 3U);
  for (const char* text : {"h2o", "Xx", "C02", "(H2O", "H2O)", "(H]", "", "()", "H0", "CaSO4.2H2O", "2H"}) {
    EXPECT_TRUE(mentions(refusal_of([&] { parse_formula(text, "here"); }), {"here: "})) << text;
  }
}

TEST(Shapes, HaveTheirVolumes) {
  constexpr double kPi = std::numbers::pi;
  EXPECT_NEAR(painted_volume(R"("type": "box", "min_cm": [-9, 0, 1], "max_cm": [1, 2, 4])"), 6 * 2 * 3, 1e-9);
  EXPECT_NEAR(painted_volume(R"("type": "sphere", "center_cm": [0.3, 0, 1], "radius_cm": 3)"), 36 * kPi, 0.3);
  EXPECT_NEAR(painted_volume(R"("type": "ellipsoid", "center_cm": [0, 0, 0], "radii_cm": [1, 2, 4.5])"),
              12 * kPi, 0.2);
  EXPECT_NEAR(painted_volume(
                  R"("type": "cylinder", "start_cm": [1, 1.5, 3], "end_cm": [-1, -1.5, -3], "radius_cm": 2)"),
              28 * kPi, 0.5);
  EXPECT_NEAR(
      painted_volume(R"("type": "box", "min_cm": [-0.35, -0.35, -0.35], "max_cm": [0.35, 0.35, 0.35])"),
      0.343, 1e-6);
}

TEST(Phantom, LastShapeWinsAndOnlyMaterialsInUseRemain) {
  const Phantom phantom = problem_of(changed("[]", R"([
      {"type": "box", "min_cm": [-9, -9, 0], "max_cm": [9, 9, 9], "material": "bone", "density_g_cm3": 1.5},
      {"type": "box", "min_cm": [-1, -0.5, 3], "max_cm": [0, 0.5, 4], "material": "vacuum"}])"))
                              .phantom;
  ASSERT_EQ(phantom.materials.size(), 2U);
  EXPECT_EQ(phantom.materials[0].name, "bone");
  const std::size_t hole = (3 * 5 + 2) * 4 + 1;
  EXPECT_EQ(phantom.material[hole], 1);
  EXPECT_EQ(phantom.density_g_cm3[hole], 0);
  EXPECT_EQ(std::ranges::count(phantom.density_g_cm3, 1.5F), 119);
}

TEST(Materials, TheUsersShadowTheBuiltInOnesInAnyLetterCase) {
  const Phantom phantom =
      problem_of(
          changed("{}", R"({"Water": {"density_g_cm3": 0.9, "formula": "H2O", "mean_excitation_eV": 75}})"))
          .phantom;
  EXPECT_EQ(phantom.materials[0].mean_excitation_ev, 75);
  EXPECT_EQ(phantom.density_g_cm3[0], 0.9F);
}

TEST(Sources, FieldAxesFollowUp) {
  const auto placement_with = [](std::string_view direction) {
    return parse(changed("[0, 0, 1]", direction)).plan.sources[0].source.placement;
  };
  EXPECT_EQ(placement_with("[0, 0, 2]").first_axis, (Point{1, 0, 0}));
  EXPECT_EQ(placement_with("[0, 0, 2]").second_axis, (Point{0, 1, 0}));
  EXPECT_EQ(placement_with("[1, 0, 0]").first_axis, (Point{0, 1, 0}));
  EXPECT_EQ(placement_with("[1, 0, 0]").second_axis, (Point{0, 0, 1}));
  EXPECT_EQ(placement_with(R"([0, 0, 1], "up": [3, 0, 7])").second_axis, (Point{1, 0, 0}));
}

TEST(Sources, PositionsShareTheirEntrysWeight) {
  const auto sources = problem_of(with_sources(R"(
      {"type": "point", "particle": "photon", "energy": {"MeV": 1}, "weight": 4,
       "positions_cm": [[0, 0, 1], [0, 0, 2], [0, 0, 3]], "weights": [30, 0, 10]},
      {"type": "divergent", "particle": "photon", "energy": {"MeV": 1},
       "position_cm": [0, 30, -40], "target_cm": [0, 0, 0], "diameter_cm": 2})"))
                           .sources;
  ASSERT_EQ(sources.size(), 2U);
  EXPECT_DOUBLE_EQ(sources[0].weight, 0.8);
  ASSERT_EQ(sources[0].points().size(), 2U);
  EXPECT_DOUBLE_EQ(sources[0].points()[1].weight, 0.25);
  EXPECT_EQ(sources[0].points()[1].position_cm, (Point{0, 0, 3}));
  EXPECT_DOUBLE_EQ(sources[1].weight, 0.2);
  EXPECT_DOUBLE_EQ(sources[1].placement.field_distance_cm, 50);
  EXPECT_TRUE(sources[1].beam().round_field);
}

TEST(Energy, BinsFromZeroKeepTheirParticles) {
  const Configuration configuration =
      parse(changed(R"("MeV": 0.1)", R"("edges_MeV": [0, 0.01, 0.02], "weights": [1, 1])"));
  const Spectrum& spectrum = configuration.plan.sources[0].source.radiations[0].spectrum;
  EXPECT_EQ(std::ranges::min(spectrum.bins, {}, &SpectrumBin::low_mev).low_mev, 0.001);
  EXPECT_NEAR(mean_energy_mev(spectrum), 0.01 + 0.05 * 0.0005,
              1e-12);  // 5% go from a mean of 0.5 keV to 1 keV.
  ASSERT_EQ(configuration.notes.size(), 1U);
  EXPECT_TRUE(mentions(configuration.notes[0], {"/sources/0/energy/edges_MeV", "5%"}));
}

struct BadInput {
  std::string from;
  std::string to;
  std::string place;
  std::string cause_or_remedy;
};

std::vector<BadInput> bad_inputs() {
  const auto material = [](std::string_view keys) {
    return fmt::format(R"({{"m": {{"density_g_cm3": 1, {}}}}})", keys);
  };
  const auto shape = [](std::string_view keys) {
    return fmt::format(R"([{{"material": "vacuum", {}}}])", keys);
  };
  const std::string energy = R"("MeV": 0.1)";
  return {
      {"{},", "{}", "line 4", "commas"},
      {"2000}", "2000,}", "line 8", "Remove the comma"},
      {"2000}\n}", "2000}", "line 8", "ends too early"},
      {"0.1", "1e999", "line 5", "finite"},
      {"0.1", "NaN", "line 5", "not valid JSON"},
      {"[]", std::string(100, '['), "/phantom/shapes/0/0", "nest"},
      {"voxel_cm", "voxels_cm", "/grid/voxels_cm", R"(Did you mean "voxel_cm"?)"},
      {"voxel_cm", "voxel_mm", "/grid/voxel_mm", "Convert the value"},
      {R"("histories")", R"("seed": 1, "seed": 2, "histories")", "/run/seed", "twice"},
      {R"("fill": "water", )", "", "/phantom", "fill, ct, labels, egsphant"},
      {R"("fill")", R"("outside": "aire", "fill")", "/phantom/outside", "unknown material"},
      {"photon", "neutron", "/sources/0/particle", "proton"},
      {"photon", "positron", "/sources/0/particle", "electron_transport"},
      {"parallel", "paralel", "/sources/0/type", R"(Did you mean "parallel"?)"},
      {"water", "watr", "/phantom/fill", R"(Did you mean "water"?)"},
      {"water", "vacuum", "/phantom", "every voxel is vacuum"},
      {"{}", material(R"("mass_fractions": {"H": 0.1, "O": 0.8})"), "/materials/m/mass_fractions",
       "sum to 0.9"},
      {"{}", material(R"("mass_fractions": {"H": 11, "O": 89})"), "/materials/m/mass_fractions",
       "percentages"},
      {"{}", material(R"("mass_fractions": {"H": 0.5, "h": 0.5})"), "/materials/m/mass_fractions/h", "twice"},
      {"{}", material(R"("mass_fractions": {"Lead": 1})"), "/materials/m/mass_fractions/Lead", R"("Pb")"},
      {"{}", material(R"("mass_fractions": {"H": 1}, "formula": "H")"), "/materials/m", "exclude"},
      {"{}", R"({"a/b": {"density_g_cm3": 1000, "formula": "H2O"}})", "/materials/a~1b/density_g_cm3",
       "kg/m3"},
      {"[4, 5, 6]", "[4, 5]", "/grid/shape", "Give 3"},
      {"[4, 5, 6]", "[4, 5.5, 6]", "/grid/shape/1", "whole number"},
      {"[4, 5, 6]", "[9000, 9000, 9000]", "/grid/shape", "larger voxels"},
      {"[1, 1, 1]", "[1, 1, 0]", "/grid/voxel_cm/2", "out of range"},
      {"[]", shape(R"("type": "sphere", "center_cm": [0, 0, -1], "radius_cm": 0.4)"), "/phantom/shapes/0",
       "outside the grid"},
      {"[]", shape(R"("type": "box", "min_cm": [0, 1, 0], "max_cm": [1, 0, 1])"), "/phantom/shapes/0/max_cm",
       "along y"},
      {"[]", shape(R"("type": "sphere", "center_cm": [0, 0, 1], "radius_cm": 1, "density_g_cm3": 1)"),
       "/phantom/shapes/0/density_g_cm3", "vacuum"},
      {"0.1", "120", "/sources/0/energy/MeV", "If you meant keV, write 0.12"},
      {"0.1", R"("0.1")", "/sources/0/energy/MeV", "without quotes"},
      {"0.1", R"(0.1, "sigma_MeV": 0.05)", "/sources/0/energy/sigma_MeV", "spread"},
      {energy, R"("edges_MeV": [1, 2], "weights": [1, 1])", "/sources/0/energy/weights", "Give 1"},
      {energy, R"("edges_MeV": [2, 1], "weights": [1])", "/sources/0/energy/edges_MeV/1", "rising"},
      {energy, R"("edges_MeV": [0, 0.002], "weights": [1])", "/sources/0/energy/edges_MeV", "50%"},
      {energy, R"("lines_MeV": [1], "weights": [0])", "/sources/0/energy/weights", "every weight is 0"},
      {"[0, 0, 0]", "[50, 0, 0]", "/sources/0", "misses the grid"},
      {"[0, 0, 1]", "[0, 0, 0]", "/sources/0/direction", "no length"},
      {"[0, 0, 1]", R"([0, 0, 1], "up": [0, 0, -1])", "/sources/0/up", "along the beam"},
      {"false", R"(false, "photon_cutoff_MeV": 10)", "/physics/photon_cutoff_MeV", "keV"},
      {"false", R"(false, "step_scale": 0)", "/physics/step_scale", "0.05 to 2"},
      {"2000", "-5", "/run/histories", "whole number"},
      {"2000", "1e20", "/run/histories", "whole number"},
      {"2000", R"(2000, "overwrite": true)", "/run/overwrite", "--overwrite"},
  };
}

TEST(BadInput, IsRefusedWithItsPlaceAndCause) {
  for (const BadInput& input : bad_inputs()) {
    const std::string message = refusal_of([&] { problem_of(changed(input.from, input.to)); });
    EXPECT_TRUE(mentions(message, {"plan.json: " + input.place, input.cause_or_remedy})) << input.to;
  }
}

TEST(BadInput, RandomDamageIsAcceptedOrRefusedByName) {
  std::mt19937 random(1);
  const std::string_view characters = "{}[],:\"-.019e/\\ \xE2";
  for (int trial = 0; trial < 400; ++trial) {
    std::string text = kSmallConfiguration;
    text.replace(random() % text.size(), random() % 3, random() % 2,
                 characters[random() % characters.size()]);
    const std::string message = refusal_of([&] { parse(text); });
    EXPECT_TRUE(message == "(accepted)" || message.starts_with("plan.json: ")) << message;
  }
}

TEST(ConfigurationFile, TakesCommentsAndAByteOrderMarkButNotAnySize) {
  const ScratchFolder folder;
  folder.write("saved.json", "\xEF\xBB\xBF// Title\r\n" + changed("2000", "/* few */ 3e3"));
  EXPECT_EQ(read_configuration(folder / "saved.json").run.histories, 3000U);
  folder.write("large.json", fmt::format("{:{}}{}", "", kMaxConfigurationBytes, kSmallConfiguration));
  EXPECT_TRUE(
      mentions(refusal_of([&] { read_configuration(folder / "large.json"); }), {"large.json", "4 MB"}));
  folder.write("wide.json", std::string("\xFF\xFE{\0}\0", 6));
  EXPECT_TRUE(mentions(refusal_of([&] { read_configuration(folder / "wide.json"); }), {"UTF-16", "UTF-8"}));
}

}  // namespace
}  // namespace voxdose

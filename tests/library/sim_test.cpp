// From arrays to a dose, and again with other sources, through the engine's public header alone.

#include <gtest/gtest.h>
#include <voxdose/sim.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace voxdose {
namespace {

using enum ParticleType;

Source beam(ParticleType particle, double energy_mev, double width_cm) {
  return {.kind = Beam{.field_cm = {width_cm, width_cm}},
          .placement = {.position_cm = {0, 0, -5}},
          .radiations = {{particle, single_energy(energy_mev)}}};
}

RunSettings on_cpu(std::uint64_t histories) {
  return {.histories = histories, .device = DeviceRequest::kCpu};
}

/// Checks the voxels along a pencil of 1 MeV photons in water, which are too narrow to hold any scatter.
void expect_primary_kerma(const Result& result, std::size_t first_voxel,
                          const std::vector<double>& densities_g_cm3) {
  // Hubbell and Seltzer, NISTIR 5632.
  constexpr double kAttenuationCm2G = 0.07072;
  constexpr double kAbsorptionCm2G = 0.03103;
  const Grid& grid = result.phantom->grid;
  const auto layer = static_cast<std::size_t>(grid.shape[0]) * static_cast<std::size_t>(grid.shape[1]);
  double fluence_per_cm2 = 1 / (grid.voxel_cm[0] * grid.voxel_cm[1]);
  for (std::size_t z = 0; z < densities_g_cm3.size(); ++z) {
    const double paths = kAttenuationCm2G * densities_g_cm3[z] * grid.voxel_cm[2];
    const double gray = fluence_per_cm2 * -std::expm1(-paths) / paths * kAbsorptionCm2G * 1.602176634e-10;
    const std::size_t voxel = first_voxel + z * layer;
    EXPECT_NEAR(result.dose(voxel), gray, 0.005 * gray + 4 * result.uncertainty(voxel)) << z;
    EXPECT_LT(result.uncertainty(voxel), 0.01 * gray) << z;
    fluence_per_cm2 *= std::exp(-paths);
  }
}

TEST(Library, AHandFilledPhantomGetsTheKermaOfItsFluence) {
  const std::vector<double> densities{1, 1, 0.25, 0.5, 2, 1, 1, 1};
  Problem problem{.phantom = {.grid = {{1, 1, 8}, {0.002, 0.002, 2}, {-0.001, -0.001, 0}},
                              .materials = {built_in_material("water")},
                              .material = std::vector<std::uint8_t>(8),
                              .density_g_cm3 = {densities.begin(), densities.end()}},
                  .sources = {beam(kPhoton, 1, 0)}};
  problem.physics.electron_transport = false;
  expect_primary_kerma(Simulation(problem).run(on_cpu(300'000)), 0, densities);
}

/// 9 x 9 x 12 voxels: two of air on every side, and then a block with one CT number in each layer.
ImageFile block_ct(double width_cm, const std::vector<float>& layers_hu) {
  Image image;
  image.lattice = lattice_of({{9, 9, 12}, {width_cm, width_cm, 2}, {-4.5 * width_cm, -4.5 * width_cm, -4}});
  for (std::size_t voxel = 0; voxel < image.lattice.voxel_count(); ++voxel) {
    const bool is_inside = voxel % 9 - 2 < 5 && voxel / 9 % 9 - 2 < 5 && voxel / 81 - 2 < 8;
    image.values.push_back(is_inside ? layers_hu.at(voxel / 81 - 2) : -1000);
  }
  return as_image_file(std::move(image), "the array");
}

TEST(Library, ACtArrayGetsTheKermaOfItsFluence) {
  Calibration calibration;
  calibration.curve.add(-1000, 0.001, "the curve");
  calibration.curve.add(1000, 2, "the curve");
  calibration.bands.add(-1000, built_in_material("water"), "the bands");
  Notes notes;
  ProblemPlan plan{
      .phantom = phantom_from_ct(block_ct(0.01, {0, 0, -750, -500, 1000, 0, 0, 0}), notes, calibration),
      .sources = {{beam(kPhoton, 1, 0)}}};
  plan.physics.electron_transport = false;
  expect_primary_kerma(Simulation(build_problem(plan, notes)).run(on_cpu(300'000)), 2 * 81 + 40,
                       {1, 1, 0.25, 0.5, 2, 1, 1, 1});
}

TEST(Library, TheDoseInACtArrayHoldsTheEnergyThatDidNotEscape) {
  Notes notes;
  const ProblemPlan plan{
      .phantom = phantom_from_ct(block_ct(2, {40, -100, 900, -700, 40, 40, 40, 40}), notes),
      .sources = {{beam(kElectron, 6, 2)}}};
  const Result result = Simulation(build_problem(plan, notes)).run(on_cpu(2000));
  const Doses doses = result.doses();
  double joules = 0;
  for (std::size_t voxel = 0; voxel < doses.grid.voxel_count(); ++voxel)
    joules += doses.dose.dose[voxel] * 1e-3 * doses.density_g_cm3[voxel] * doses.grid.voxel_volume_cm3();
  const double deposited_mev = joules / 1.602176634e-13;
  EXPECT_NEAR(deposited_mev + result.energy().escaped_mev, 6, 0.01);
  EXPECT_GT(deposited_mev, 0.9 * 6);  // The electrons stop in the block, and radiate about 2%.
}

/// Layers of water, air and bone, and a speck of gold.
Problem layers() {
  Problem problem{.phantom = {.grid = {{8, 8, 8}, {0.5, 0.5, 0.5}, {-2, -2, 0}},
                              .materials = {built_in_material("water"), built_in_material("air"),
                                            built_in_material("bone"), built_in_material("gold")},
                              .material = {},
                              .density_g_cm3 = {}},
                  .sources = {beam(kPhoton, 1, 3)}};
  Phantom& phantom = problem.phantom;
  for (std::size_t voxel = 0; voxel < phantom.grid.voxel_count(); ++voxel) {
    const std::size_t material = voxel == 420 ? 3 : voxel / 128 % 3;
    phantom.material.push_back(static_cast<std::uint8_t>(material));
    phantom.density_g_cm3.push_back(static_cast<float>(phantom.materials[material].density_g_cm3));
  }
  return problem;
}

Problem layers_with_regions() {
  Problem problem = layers();
  problem.regions = {{"front", {}}, {"middle", {}}};
  problem.regions[0].mask.add(0, 300);
  problem.regions[1].mask.add(100, 300);
  return problem;
}

Source filtered_fan(const char* filter) {
  Source fan = beam(kPhoton, 0.08, 3);
  fan.beam().diverges = true;
  fan.beam().bowtie = {built_in_material(filter), {{-1, 0, 1}, {0.2, 0.05, 0.2}}};
  fan.placement.field_distance_cm = 5;
  return fan;
}

/// Each differs from the one before in its energy, its particle or its kind.
std::vector<std::vector<Source>> changing_sources(bool electron_transport) {
  Source points = beam(kPhoton, 0.4, 0);
  points.kind = PointSource{{{{0.1, 0.1, 0.3}, 0.25}, {{1.1, -1.2, 2.3}, 0.75}}};
  const Source ball = volume_source(EllipsoidShape{{0, 0, 2}, {1, 1, 1}}, {{kPhoton, single_energy(0.14)}});
  std::vector<std::vector<Source>> all{{beam(kPhoton, 1, 3)},
                                       {beam(kPhoton, 1, 1)},
                                       {beam(kPhoton, 0.03, 3)},
                                       {beam(kPhoton, 6, 3)},
                                       {beam(kPhoton, 6, 3), beam(kPhoton, 0.04, 2)},
                                       {filtered_fan("Al")},
                                       {filtered_fan("Cu")},
                                       {points},
                                       {ball, points}};
  if (!electron_transport) return all;
  const Source spots = spot_source({}, 5, {.spots = {{.energy_mev = 60}, {.energy_mev = 45}}});
  all.insert(all.end(), {{beam(kElectron, 6, 3)},
                         {beam(kPositron, 6, 3)},
                         {beam(kProton, 70, 3)},
                         {spots},
                         {beam(kElectron, 0.5, 3)},
                         {beam(kPhoton, 1, 3)}});
  return all;
}

bool same_integers(const Sums& one, const Sums& other) {
  const auto same = [](const RegionSums& a, const RegionSums& b) {
    return a.sum == b.sum && a.square == b.square;
  };
  return one.low == other.low && one.high == other.high && one.emitted == other.emitted &&
         one.escaped == other.escaped && one.histories == other.histories &&
         one.quantum_mev == other.quantum_mev && one.columns == other.columns &&
         one.let.low == other.let.low && one.let.high == other.let.high &&
         std::ranges::equal(one.regions, other.regions, same) && one.deposited() > 0;
}

class Again : public testing::TestWithParam<DeviceRequest> {
 protected:
  void SetUp() override {
    if (GetParam() == DeviceRequest::kCpu) return;
    const GpuSearch search = find_gpu();
    if (!search.gpu) GTEST_SKIP() << "no GPU: " << search.why_none;
  }

  static RunSettings settings() { return {.histories = 500, .device = GetParam()}; }

  static void expect_a_fresh_run(Simulation& used, const RunSettings& run) {
    const Result again = used.run(run);
    const Result fresh = Simulation(used.problem()).run(run);
    EXPECT_TRUE(same_integers(*again.sums, *fresh.sums));
    EXPECT_EQ(again.record.fingerprint, fresh.record.fingerprint);
    EXPECT_EQ(again.record.limits.electron_cutoff_mev, fresh.record.limits.electron_cutoff_mev);
    EXPECT_EQ(again.sums->regions.size(), used.problem().regions.size());
    EXPECT_EQ(again.sums->columns.empty(), !used.problem().influence);
  }

  static void expect_fresh_runs_of_all_sources(const Problem& problem) {
    Simulation used(problem);
    int turn = 0;
    for (const std::vector<Source>& sources : changing_sources(problem.physics.electron_transport)) {
      SCOPED_TRACE(testing::Message() << "sources " << turn++);
      used.set_sources(sources);
      expect_a_fresh_run(used, settings());
    }
  }
};
INSTANTIATE_TEST_SUITE_P(On, Again, testing::Values(DeviceRequest::kCpu, DeviceRequest::kGpu),
                         [](const auto& device) {
                           return device.param == DeviceRequest::kCpu ? "Cpu" : "Gpu";
                         });

TEST_P(Again, OtherSourcesGiveTheSumsOfAFreshSimulation) { expect_fresh_runs_of_all_sources(layers()); }

TEST_P(Again, OtherSourcesGiveTheSameKermaAndRegionsBehindAir) {
  Problem problem = layers_with_regions();
  problem.physics.electron_transport = false;
  problem.outside = built_in_material("air");
  expect_fresh_runs_of_all_sources(problem);
}

TEST_P(Again, OtherSourcesGiveTheSameMatrix) {
  Problem problem = layers_with_regions();
  problem.influence.emplace();
  expect_fresh_runs_of_all_sources(problem);
}

TEST_P(Again, OtherSourcesGiveTheSameMatrixWithAThreshold) {
  Problem problem = layers_with_regions();
  problem.physics.electron_transport = false;
  problem.influence = {.threshold = 0.05, .regions = {"middle"}};
  expect_fresh_runs_of_all_sources(problem);
}

TEST_P(Again, OtherProtonsGiveTheSameLet) {
  Problem problem = layers();
  problem.sources = {beam(kProton, 70, 3)};
  problem.score_let = true;
  Simulation used(problem);
  ASSERT_TRUE(used.run(settings()).sums->has_let());
  used.set_sources({beam(kProton, 40, 1)});
  expect_a_fresh_run(used, settings());
}

TEST_P(Again, OtherSettingsGiveTheSumsOfAFreshSimulation) {
  Simulation used(layers_with_regions());
  RunSettings run = settings();
  const Result first = used.run(run);
  EXPECT_TRUE(same_integers(*first.sums, *used.run(run).sums));
  run.seed = 2;
  EXPECT_FALSE(same_integers(*first.sums, *used.run(run).sums));  // The test can fail.
  expect_a_fresh_run(used, run);
  run.analog = true;
  expect_a_fresh_run(used, run);
  run.uncertainty = false;
  expect_a_fresh_run(used, run);
  expect_a_fresh_run(used, on_cpu(300));
  expect_a_fresh_run(used, settings());
}

TEST_P(Again, AnEarlierResultStaysAsItWas) {
  auto simulation = std::make_unique<Simulation>(layers_with_regions());
  const Result first = simulation->run(settings());
  const Sums sums = *first.sums;
  const std::vector<double> dose = first.doses().dose.dose;
  simulation->set_sources({beam(kElectron, 4, 2)});
  EXPECT_FALSE(same_integers(*simulation->run(settings()).sums, sums));
  simulation.reset();
  EXPECT_TRUE(same_integers(*first.sums, sums));
  EXPECT_EQ(first.doses().dose.dose, dose);
}

TEST(Library, BadSourcesAreRefusedAndTheOldOnesKept) {
  Simulation simulation(layers());
  const Result before = simulation.run(on_cpu(500));
  EXPECT_THROW(simulation.set_sources({beam(kPhoton, 2, 3), beam(kPhoton, 1e4, 3)}), FieldError);
  EXPECT_THROW(simulation.set_sources({}), FieldError);
  EXPECT_EQ(simulation.problem().sources.size(), 1U);
  EXPECT_TRUE(same_integers(*simulation.run(on_cpu(500)).sums, *before.sums));
}

TEST(Library, ValidateNamesTheBrokenField) {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  const std::vector<std::pair<std::string, void (*)(Problem&)>> cases{
      {"(valid)", [](Problem&) {}},
      {"/grid/shape/1", [](Problem& p) { p.phantom.grid.shape[1] = 0; }},
      {"/grid/voxel_cm/2", [](Problem& p) { p.phantom.grid.voxel_cm[2] = kNan; }},
      {"/phantom", [](Problem& p) { p.phantom.density_g_cm3.pop_back(); }},
      {"/phantom", [](Problem& p) { p.phantom.material[7] = 4; }},
      {"/phantom", [](Problem& p) { p.phantom.density_g_cm3[7] = 0; }},
      {"/materials/water", [](Problem& p) { p.phantom.materials[0].elements.pop_back(); }},
      {"/physics/step_scale", [](Problem& p) { p.physics.step_scale = 0; }},
      {"/sources", [](Problem& p) { p.sources.clear(); }},
      {"/sources/0", [](Problem& p) { p.sources[0].radiations.clear(); }},
      {"/sources/0", [](Problem& p) { p.sources[0].placement.direction = {1, 0, 0}; }},
      {"/sources/0", [](Problem& p) { p.sources[0].kind = VolumeSource{}; }},
      {"/sources/0", [](Problem& p) { p.sources[0].kind = PhaseSpaceSource{}; }},
      {"/sources/0/spots", [](Problem& p) { p.sources[0].kind = SpotSource{}; }},
      {"/sources/0/weight", [](Problem& p) { p.sources[0].weight = kNan; }},
      {"/sources/0/field_cm/1", [](Problem& p) { p.sources[0].beam().field_cm[1] = -1; }},
      {"/sources/0/fluence_map", [](Problem& p) { p.sources[0].beam().fluence_map = {{2, 2}, {1, 1}}; }},
      {"/sources/0/beamlets", [](Problem& p) { p.sources[0].beam().beamlets = {2, 2}; }},
      {"/sources/1/energy", [](Problem& p) { p.sources.push_back(beam(kPhoton, 1e4, 3)); }},
      {"/sources/1/particle",
       [](Problem& p) {
         p.sources.push_back(beam(kElectron, 6, 3));
         p.physics.electron_transport = false;
       }},
      {"/sources/1", [](Problem& p) { p.sources.push_back(beam(kProton, 70, 3)); }},
      {"/score/let", [](Problem& p) { p.score_let = true; }},
      {"/score/influence/threshold", [](Problem& p) { p.influence = {.threshold = 5}; }},
      {"/score/influence/regions/0", [](Problem& p) { p.influence = {.regions = {"back"}}; }},
      {"/regions", [](Problem& p) { p.regions[1].name = "front"; }},
      {"/regions/middle", [](Problem& p) { p.regions[1].mask.add(500, 13); }},
      {"/regions/front", [](Problem& p) { p.regions[0].mask = {}; }}};
  for (const auto& [field, change] : cases) {
    Problem problem = layers_with_regions();
    change(problem);
    std::string named = "(valid)";
    try {
      validate(problem);
    } catch (const FieldError& error) {
      named = error.field;
      EXPECT_THROW(Simulation{problem}, FieldError);
    }
    EXPECT_EQ(named, field);
  }
}

TEST(Library, PrintsNothing) {
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  Simulation simulation(layers());
  // The device is left to the library and the target is out of reach, both of which it has something to say
  // on.
  const RunResult result = simulation.run({.histories = 2000, .target_uncertainty = 1e-4});
  EXPECT_THROW(simulation.run({.histories = 0}), InputError);
  EXPECT_EQ(testing::internal::GetCapturedStdout() + testing::internal::GetCapturedStderr(), "");
  EXPECT_FALSE(result.shortfalls.empty());
}

}  // namespace
}  // namespace voxdose

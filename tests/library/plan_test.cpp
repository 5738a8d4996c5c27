// A plan that is filled in by hand gets what a configuration's plan gets.

#include <gtest/gtest.h>
#include <voxdose/sim.h>

#include <functional>
#include <vector>

namespace voxdose {
namespace {

constexpr Grid kGrid{.shape = {10, 10, 10}, .voxel_cm = {2, 2, 2}, .corner_cm = {-10, 0, -10}};

Source beam(double field_cm, ParticleType particle = ParticleType::kPhoton, double mev = 0.06) {
  return gantry_beam({}, {field_cm, field_cm}, {particle, single_energy(mev)});
}

ProblemPlan tank(std::vector<SourceEntry> sources) {
  return {{kGrid, {built_in_material("water")}}, std::move(sources)};
}

SumGrid sums_of(Simulation& simulation) {
  return simulation.run({.histories = 300, .device = DeviceRequest::kCpu}).sums->low;
}

TEST(Plan, LaterElectronFieldsAreCutAtTheirCollimatorToo) {
  const Source electrons = beam(6, ParticleType::kElectron, 6);
  ProblemPlan plan = tank({{electrons}});
  plan.phantom.outside = built_in_material("air");
  Simulation fresh = Simulation::of_plan(plan);
  plan.sources = {{beam(4)}};
  Simulation warm = Simulation::of_plan(plan);
  warm.set_sources({electrons});
  EXPECT_TRUE(warm.problem().sources[0].beam().is_cut_at_collimator);
  EXPECT_TRUE(sums_of(warm) == sums_of(fresh));

  Notes notes;
  EXPECT_THROW(Simulation(build_problem(plan, notes)).set_sources({electrons}), InputError);
}

TEST(Plan, EqualMonitorUnitsGiveEqualFluence) {
  const Simulation simulation = Simulation::of_plan(
      tank({{.source = beam(4), .monitor_units = 100}, {.source = beam(16), .monitor_units = 100}}));
  const std::vector<Source>& sources = simulation.problem().sources;
  EXPECT_NEAR(sources[1].weight / sources[0].weight, 16, 0.15);
}

TEST(Plan, AnAirKermaIsThatOfAllBeamsTogether) {
  const auto histories = [](std::size_t beams) {
    return from_air_kerma({std::vector(beams, SourceEntry{beam(10)})}, 1, {0, 0, 0}).histories;
  };
  EXPECT_NEAR(histories(4) / histories(1), 1, 1e-12);
}

TEST(Plan, AGridThatCutsTheWayInIsRefused) {
  Image ct;
  ct.lattice = lattice_of(kGrid);
  ct.values.assign(kGrid.voxel_count(), 0);
  Notes notes;
  ProblemPlan plan{phantom_from_ct(as_image_file(ct, "ct"), notes), {{beam(4)}}};
  EXPECT_NO_THROW(Simulation::of_plan(plan));
  plan.phantom.grid.corner_cm[1] = 8;
  plan.phantom.grid.shape[1] = 6;
  EXPECT_THROW(Simulation::of_plan(plan), InputError);
}

TEST(Plan, BuildersRefuseWhatTheyCannotUse) {
  const auto with_shape = [](const Shape& shape) {
    ProblemPlan plan = tank({{beam(4)}});
    plan.phantom.shapes = {{shape, 0, 2}};
    Simulation::of_plan(plan);
  };
  const std::vector<SourceEntry> iridium = {
      {.source = {.radiations = find_nuclide("Ir-192")->radiations}, .nuclide = "Ir-192"}};
  const Result result =
      Simulation::of_plan(tank({{beam(4)}})).run({.histories = 10, .device = DeviceRequest::kCpu});
  Doses doses = result.doses();
  Notes notes;
  scale_doses(doses, {.factor = 2}, notes);
  const std::vector<std::function<void()>> mistakes = {
      [&] { with_shape(BoxShape{{2, 4, 2}, {-2, 2, 4}}); },
      [&] { with_shape(BoxShape{{20, 2, 2}, {22, 4, 4}}); },
      [&] { with_shape(EllipsoidShape{{0, 5, 0}, {3}}); },
      [] { anode_spectrum(0.12, 12); },
      [] { phase_space_source({}, {}); },
      [] { from_activity({std::vector<SourceEntry>{}}, 100, {}); },
      [&] { from_activity({iridium}, 100, {.hours = -1}); },
      [&] { from_air_kerma_strength({iridium}, 100, {}); },
      [&] { static_cast<void>(result.influence()); },
      [&] { scale_doses(doses, {.factor = 2}, notes); }};
  for (std::size_t i = 0; i < mistakes.size(); ++i) EXPECT_THROW(mistakes[i](), InputError) << i;
  // 1 MBq over the mean life of 73.83 d / ln 2.
  EXPECT_NEAR(from_activity({iridium}, 1, {}).histories, 9.203e12, 1e10);
}

}  // namespace
}  // namespace voxdose

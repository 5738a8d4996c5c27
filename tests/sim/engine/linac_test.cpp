// A linac's head: its collimator against solid geometry, its particles against formulas, and the sums of
// pencil beams that commissioning uses against transport.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "sim/commission/fit.h"
#include "sim/physics/matter/library.h"
#include "sim/physics/spectra/filtration.h"
#include "sim/setup/sources/machine.h"
#include "sim/source/rays.h"
#include "sim/source/sources.h"
#include "tests/sim/engine/problems.h"

namespace voxdose {
namespace {

using namespace points;

/// It has every feature at once: flat and rounded jaws, a tongue, an air gap and tilted leaves.
Machine test_machine() {
  Collimator collimator{.jaws = {{{36.7, 44.5, 0, 0, 18}, {28, 35.8, 13.5, 31.9, 18}}},
                        .leaves = {47.8, 53.9, 8, 50.5, 18},
                        .tongue_cm = 0.04,
                        .air_gap_cm = 0.006,
                        .focus_offset_cm = 0.2};
  for (int i = -20; i <= 20; ++i) collimator.leaf_bounds_cm.push_back(0.5 * i);
  const BeamModel model{.mev_cm2_per_mu = 2.5e9,
                        .spectrum = kLinacBeams[1],
                        .focal_spot_cm = {0.2, 0.1},
                        .fluence = {{0, 4, 10, 24}, {1, 1.03, 1.06, 1}},
                        .softening = 1,
                        .primary_collimator_cm = 25,
                        .filter_distance_cm = 12.5,
                        .scatter = {{{0.6, 0.01}, {1.5, 0.05}, {4, 0.03}}},
                        .electrons = {4, 0.01},
                        .electron_mean_mev = 1.2,
                        .backscatter = 0.03};
  return {"test", collimator, {{"6X", model, 0.015, 0.15}}};
}

std::shared_ptr<const Head> head_for(const Machine& machine) {
  return std::make_shared<const Head>(head_of(machine, machine.beams[0]));
}

/// From above on a supine patient, x is the head's x, z its y, and y the depth below the isocentre.
Source beam_between(const Machine& machine, const Opening& start, const Opening& end) {
  return linac_source(make_linac(head_for(machine), {}, {{0, {}, start}, {100, {}, end}}));
}

Source open_field(const Machine& machine, const std::array<double, 4>& jaws_cm) {
  const Opening opening = opening_in(machine.collimator, jaws_cm, "test");
  return beam_between(machine, opening, opening);
}

/// The leaves at one place, within jaws of 10 x 10 cm.
Opening slit(const Machine& machine, double low_cm, double high_cm) {
  Opening opening = opening_in(machine.collimator, std::array{-5.0, 5.0, -5.0, 5.0}, "test");
  const auto pairs = std::ptrdiff_t(machine.collimator.pairs());
  std::fill_n(opening.leaves_cm.begin(), pairs, low_cm);
  std::fill_n(opening.leaves_cm.begin() + pairs, pairs, high_cm);
  return opening;
}

/// The photons' MeV per cm^2 in a rectangle of x1, x2, y1 and y2 in the plane of the isocentre.
double energy_fluence(const Source& source, const std::array<double, 4>& area_cm, std::uint64_t histories,
                      const Curve& response = {{0, 1}, {1, 1}}) {
  const SourceTables tables({&source, 1}, {{1, 1, 1}, {1, 1, 1}, {}});
  TableMemory host;
  const GeneralSourcesView view = tables.view(host);
  const auto& [x1, x2, y1, y2] = area_cm;
  double sum_mev = 0;
  for (std::uint64_t history = 0; history < histories; ++history) {
    Rng rng{.seed = 3, .history = history};
    EmissionCursor cursor = view.begin();
    Primary primary{};
    view.next(cursor, rng, primary);
    const auto& [position, direction, energy_mev, kind] = primary.emission;
    if (primary.weight == 0 || kind != Kind::kPrimaryPhoton) continue;
    const Vec3 at = position - (position.y / direction.y) * direction;
    if (at.x > x1 && at.x < x2 && at.z > y1 && at.z < y2)
      sum_mev += primary.weight * energy_mev * value_at(response, energy_mev) / direction.y;
  }
  return sum_mev * source.weight / double(histories) / ((x2 - x1) * (y2 - y1));
}

bool is_behind_edge(const Blades& blades, double edge_slope, double across_cm, double z_cm) {
  if (blades.end_radius_cm == 0) return across_cm > edge_slope * z_cm;
  const double centre_cm =
      edge_slope * blades.end_centre_cm + blades.end_radius_cm / std::cos(std::atan(edge_slope));
  return across_cm > centre_cm ||
         std::hypot(across_cm - centre_cm, z_cm - blades.end_centre_cm) < blades.end_radius_cm;
}

bool is_in_blades(const Blades& blades, double low_cm, double high_cm, double across_cm, double z_cm) {
  return z_cm > blades.top_cm && z_cm < blades.bottom_cm &&
         (is_behind_edge(blades, high_cm / 100, across_cm, z_cm) ||
          is_behind_edge(blades, -low_cm / 100, -across_cm, z_cm));
}

bool is_in_tungsten(const Collimator& head, const Opening& opening, const Point& at) {
  const auto& [x1, x2, y1, y2] = opening.jaws_cm;
  if (is_in_blades(head.jaws[0], x1, x2, at[0], at[2]) || is_in_blades(head.jaws[1], y1, y2, at[1], at[2]))
    return true;
  if (at[2] <= head.leaves.top_cm || at[2] >= head.leaves.bottom_cm) return false;
  const double plane_cm = head.leaves.middle_cm();
  const double y_cm = head.focus_offset_cm + (at[1] - head.focus_offset_cm) * plane_cm / at[2] +
                      (at[2] < plane_cm ? 0.5 : -0.5) * head.tongue_cm;
  const double width_cm = 0.5 * plane_cm / 100;
  const auto pair = static_cast<std::size_t>(std::floor(y_cm / width_cm) + 20);
  return std::abs(std::remainder(y_cm, width_cm)) > head.air_gap_cm / 2 &&
         is_in_blades(head.leaves, opening.leaves_cm[pair], opening.leaves_cm[40 + pair], at[0], at[2]);
}

TEST(Linac, ARayCrossesTheTungstenThatSmallStepsFind) {
  const Collimator head = test_machine().collimator;
  std::mt19937 random(1);
  const auto within = [&](double reach) { return std::uniform_real_distribution(-reach, reach)(random); };
  Opening opening{{-3, 4, -4, 2.5}, std::vector<double>(80)};
  for (std::size_t i = 0; i < 40; ++i) {
    opening.leaves_cm[i] = within(3) - 1;
    opening.leaves_cm[40 + i] = opening.leaves_cm[i] + 2 + within(2);
  }
  const StaticCollimator traced(head, opening);
  int grazing = 0;
  for (int ray = 0; ray < 400; ++ray) {
    const double source_cm = ray % 2 == 0 ? 0.1 : 4;
    const Point start{within(source_cm), within(source_cm), 0};
    const Point step = scaled(unit(minus({within(2.2), within(2.2), 50}, start)), 0.002);
    double g_cm2 = 0;
    for (int i = 13'000; i < 28'000; ++i)
      g_cm2 += is_in_tungsten(head, opening, plus(start, scaled(step, i))) ? 18 * 0.002 : 0;
    grazing += g_cm2 > 0 && g_cm2 < 100 ? 1 : 0;
    EXPECT_NEAR(traced.g_cm2({float(start[0]), float(step[0] / step[2])},
                             {float(start[1]), float(step[1] / step[2])}),
                g_cm2, 0.3);
  }
  EXPECT_GT(grazing, 40);
}

TEST(Linac, ThePrimaryFluenceIsTheOutputTimesTheProfile) {
  Machine machine = test_machine();
  machine.beams[0].model.scatter = {};
  EXPECT_NEAR(energy_fluence(open_field(machine, {-5, 5, -5, 5}), {-4, 4, -4, 4}, 600'000) / 2.5e11, 1.019,
              0.005);
  // Wider jaws scatter less into the monitor: 1 + 0.03 x (0.75 + 0.0625), over 1 + 0.03 x (0.4 + 0.14).
  EXPECT_NEAR(energy_fluence(open_field(machine, {4, 16, -12, 12}), {8, 12, -3, 3}, 2'000'000) / 2.5e11,
              1.057 * 1.0244 / 1.0162, 0.009);
}

TEST(Linac, ScatterIsThePartOfItsSourceThatThinJawsLeaveVisible) {
  Machine machine = test_machine();
  machine.collimator.jaws = {{{39.9, 40.1, 0, 0, 1e3}, {29.9, 30.1, 0, 0, 1e3}}};
  BeamModel& model = machine.beams[0].model;
  model.scatter = {{{2, 0.5}}};
  model.fluence.y = {0, 0, 0, 0};
  const Spectrum spectrum = linac_spectrum(model.spectrum);
  // What a rectangle of the source sends to a point, by Klein and Nishina.
  const auto sent = [&](const std::array<double, 4>& part_cm, const Point& to_cm) {
    const auto& [x1, x2, y1, y2] = part_cm;
    double sum = 0;
    for (int i = 0; i < 900; ++i) {
      const int row = i / 30;
      const Point start{std::lerp(x1, x2, (i % 30 + 0.5) / 30), std::lerp(y1, y2, (row + 0.5) / 30), 12.5};
      const Point ray = minus(to_cm, start);
      const double cosine = dot(unit(start), unit(ray));
      const double density = std::exp(-(start[0] * start[0] + start[1] * start[1]) / 8) / dot(ray, ray);
      for (const auto& [low_mev, high_mev, weight] : spectrum.bins) {
        const double mev = (low_mev + high_mev) / 2;
        const double ratio = 1 / (1 + mev / 0.511 * (1 - cosine));
        sum += density * weight * mev * std::pow(ratio, 3) * (ratio + 1 / ratio - 1 + cosine * cosine);
      }
    }
    return sum * (x2 - x1) * (y2 - y1);
  };
  const auto edge = [](double field_cm, double jaws_cm, double from_cm) {
    return from_cm + (field_cm * jaws_cm / 100 - from_cm) * (100 - 12.5) / (100 - jaws_cm);
  };
  // In the field, and beside it, where an isotropic source would give 0.09.
  for (const double middle_cm : {0.0, 9.0}) {
    double visible = 0;
    for (const double x : {middle_cm - std::numbers::sqrt3, middle_cm + std::numbers::sqrt3}) {
      const double y = std::numbers::sqrt3;  // Gauss's points of a square of 6 cm.
      visible += sent({edge(-5, 40, x), edge(5, 40, x), edge(-5, 30, y), edge(5, 30, y)}, {x, y, 100}) / 2;
    }
    EXPECT_NEAR(energy_fluence(open_field(machine, {-5, 5, -5, 5}), {middle_cm - 3, middle_cm + 3, -3, 3},
                               3'000'000) /
                    2.5e11,
                0.5 * visible / sent({-8, 8, -8, 8}, {0, 0, 100}), 0.004);
  }
}

TEST(Linac, SweepingGapsGiveTheMachinesLeafGapAndTransmission) {
  const Machine machine = test_machine();
  // Water's mass energy-absorption coefficient, from NIST, less 7 cm of it.
  Curve absorption{{0.1, 0.3, 0.5, 1, 2, 3, 4, 6},
                   {0.0255, 0.0319, 0.0330, 0.0310, 0.0261, 0.0228, 0.0207, 0.0181}};
  for (double& value : absorption.y) value *= std::exp(-7 * value);
  const auto reading = [&](const Opening& start, const Opening& end) {
    return energy_fluence(beam_between(machine, start, end), {-3, 3, -3, 3}, 800'000, absorption);
  };
  const double closed = reading(slit(machine, 8, 8), slit(machine, 8, 8));
  EXPECT_NEAR(closed / reading(slit(machine, -9, 9), slit(machine, -9, 9)), 0.015, 0.0007);
  // As in LoSasso et al., Med. Phys. 25, 1919 (1998): the readings less the leakage are a line in the gap.
  const auto swept = [&](double gap_cm) {
    return reading(slit(machine, -6 - gap_cm / 2, -6 + gap_cm / 2),
                   slit(machine, 6 - gap_cm / 2, 6 + gap_cm / 2)) -
           closed * (1 - gap_cm / 12);
  };
  const double narrow = swept(0.2);
  EXPECT_NEAR(narrow * 1.8 / (swept(2) - narrow) - 0.2, 0.15, 0.01);
}

TEST(Linac, ClosedLeavesPassTheHardPartOfTheSpectrum) {
  Machine machine = test_machine();
  machine.collimator.tongue_cm = machine.collimator.air_gap_cm = 0;
  machine.beams[0].model.scatter = {};
  machine.beams[0].model.softening = 0;
  const Source closed = beam_between(machine, slit(machine, 8, 8), slit(machine, 8, 8));
  const double g_cm2 = 6.1 * closed.linac()->head->collimator.leaves.density_g_cm3;
  Spectrum passed = closed.radiations[0].spectrum;
  filter(passed, built_in_material("W"), g_cm2 / built_in_material("W").density_g_cm3);
  EXPECT_GT(mean_energy_mev(passed), 1.5 * mean_energy_mev(closed.radiations[0].spectrum));
  const SourceTables tables({&closed, 1}, {{1, 1, 1}, {1, 1, 1}, {}});
  TableMemory host;
  const GeneralSourcesView view = tables.view(host);
  double weights = 0;
  double mev = 0;
  for (std::uint64_t history = 0; history < 100'000; ++history) {
    Rng rng{.history = history};
    const HeadParticle particle = view.linacs.emit(0, view.drawn, rng);
    weights += particle.weight;
    mev += particle.weight * particle.emission.energy_mev;
  }
  EXPECT_NEAR(mev / weights, mean_energy_mev(passed), 0.04);
}

TEST(Linac, AFieldOffTheAxisTurnsAsTheGantryDoesInEveryPosition) {
  const Machine machine = test_machine();
  const auto head = head_for(machine);
  const Opening opening = opening_in(machine.collimator, std::array{2.0, 4.0, -7.0, -5.0}, "test");
  for (std::size_t position = 0; position < kPatientPositionNames.size(); ++position) {
    const Gantry gantry{{1, -2, 3},
                        40.0 + 47.0 * double(position),
                        30.0 - 50.0 * double(position),
                        20.0 * double(position) - 70,
                        100,
                        static_cast<PatientPosition>(position)};
    const std::array angles = {gantry.gantry_deg, gantry.collimator_deg, gantry.couch_deg};
    const Source source =
        linac_source(make_linac(head, gantry, {{0, angles, opening}, {1, angles, opening}}));
    const Placement frame = on_gantry(gantry);
    const Point wanted =
        plus(gantry.isocenter_cm, plus(scaled(frame.first_axis, -3), scaled(frame.second_axis, -6)));
    double inside = 0;
    double all = 0;
    for (const Ray& ray : sample_rays(source, 2000)) {
      const double way_cm =
          dot(minus(wanted, ray.start_cm), frame.direction) / dot(ray.direction, frame.direction);
      inside +=
          length(minus(plus(ray.start_cm, scaled(ray.direction, way_cm)), wanted)) < 1.5 ? ray.weight : 0;
      all += ray.weight;
    }
    EXPECT_GT(inside / all, 0.75) << kPatientPositionNames.at(position);
  }
}

TEST(Linac, TheGantryAndTheMetersetAdvanceTogetherBetweenControlPoints) {
  const Machine machine = test_machine();
  const Opening opening = opening_in(machine.collimator, std::array{-1.0, 1.0, -1.0, 1.0}, "test");
  // A quarter of the MU from -30 to 30 degrees, none up to 60, and the rest from there to 90.
  const Source arc = linac_source(
      make_linac(head_for(machine), {},
                 {{0, {-30}, opening}, {25, {30}, opening}, {25, {60}, opening}, {100, {90}, opening}}));
  std::array<double, 8> shares{};
  double all = 0;
  for (const Ray& ray : sample_rays(arc, 60'000)) {
    if (length(cross(ray.start_cm, ray.direction)) > 0.5) continue;
    const double deg = std::atan2(ray.start_cm[0], -ray.start_cm[1]) * 180 / std::numbers::pi;
    shares.at(static_cast<std::size_t>(std::clamp((deg + 30) / 15, 0.0, 7.0))) += ray.weight;
    all += ray.weight;
  }
  constexpr std::array kWanted = {0.0625, 0.0625, 0.0625, 0.0625, 0.0, 0.0, 0.375, 0.375};
  for (std::size_t i = 0; i < shares.size(); ++i) EXPECT_NEAR(shares.at(i) / all, kWanted.at(i), 0.018) << i;
}

/// Water from an SSD of 90 cm down, in voxels of 2 cm with one on the axis.
Problem tank_under(Source source) {
  Problem problem{make_phantom({19, 17, 19}, {2, 2, 2}, {"water"}, [](int, int, int) { return 0; }),
                  {std::move(source)}};
  problem.phantom.grid.corner_cm = {-19, -10, -19};
  return problem;
}

class LinacInWater : public OnDevice {};
RUN_ON_BOTH_DEVICES(LinacInWater);

TEST_P(LinacInWater, ScattersBetweenSeedsAsItsUncertaintySaysSlow) {
  const Machine machine = test_machine();
  const Problem problem = tank_under(beam_between(machine, slit(machine, -5, -4), slit(machine, 4, 5)));
  const std::vector<Sums> runs = run_batches(problem, options(4000, false, 30), 30, Between::kSeeds);
  double ratios = 0;
  int count = 0;
  for (std::size_t voxel = 0; voxel < problem.phantom.grid.voxel_count(); ++voxel) {
    if (std::abs(int(voxel % 19) - 9) > 3 || std::abs(int(voxel / 19 / 17) - 9) > 3) continue;
    double stated = 0;
    for (const Sums& run : runs) stated += std::pow(run.standard_error_mev(voxel) / double(runs.size()), 2);
    ratios += std::pow(energy_in(runs, [&](std::size_t each) { return each == voxel; }).error, 2) / stated;
    ++count;
  }
  EXPECT_NEAR(ratios / count, 1, 0.07);
}

TEST_P(LinacInWater, GivesTheDoseOfAnalogTransportAndOfSummedPencilsSlow) {
  const Machine machine = test_machine();
  const std::array jaws_cm = {-4.0, 10.0, -5.0, 5.0};
  const Source source = open_field(machine, jaws_cm);
  const Problem problem = tank_under(source);
  const std::vector<Sums> copies = run_batches(problem, options(4e4, false, 30), 12);
  const std::vector<Sums> analog = run_batches(problem, options(3e5, true, 30), 12);
  const PencilKernels kernels(7, {.histories = 40'000, .device = DeviceRequest::kCpu}, {});
  // The middle of the field at three depths, and beside it.
  for (const std::array<int, 4> place :
       {std::array{9, 12, 0, 0}, {9, 12, 2, 6}, {9, 12, 9, 14}, {3, 5, 2, 9}}) {
    const auto holds = [&](std::size_t voxel) {
      const auto [x, y, z] = std::array{int(voxel % 19), int(voxel / 19 % 17), int(voxel / 19 / 17)};
      return x >= place[0] && x <= place[1] && y >= place[2] && y <= place[3] && std::abs(z - 9) <= 1;
    };
    std::vector<TankPoint> points;
    for (int i = 0; i < 1000; ++i) {
      const auto between = [&](int digit, int low, int high) {
        return 2 * (low + (high + 1 - low) * (digit + 0.5) / 10);
      };
      points.push_back({{jaws_cm},
                        90,
                        {between(i % 10, place[0], place[1]) - 19, between(i / 10 % 10, 8, 10) - 19,
                         between(i / 100, place[2], place[3])}});
    }
    const Head& head = *source.linac()->head;
    const std::vector<double> doses = Tank(kernels, points, head).doses(head);
    const double gray = 100 * std::reduce(doses.begin(), doses.end()) / double(doses.size());
    const double mass_g = 8.0 * 3 * (place[1] + 1 - place[0]) * (place[3] + 1 - place[2]);
    const Measured found = energy_in(copies, holds);
    const Measured plain = energy_in(analog, holds);
    EXPECT_NEAR(found.mean, plain.mean, 4 * std::hypot(found.error, plain.error));
    EXPECT_NEAR(found.mean * source.weight * kGrayPerMevPerGram / mass_g / gray, 1,
                (place[0] == 3 ? 0.04 : 0.012) + 3 * found.error / found.mean)
        << place[0] << " " << place[2];
  }
}

TEST(Commissioning, FindsAMachineAgainFromItsDosesSlow) {
  const Machine base = test_machine();
  MachineBeam truth = base.beams[0];
  truth.model.spectrum.endpoint_mev = 6.5;
  truth.model.focal_spot_cm[0] = 0.32;
  truth.model.scatter[1].share = 0.08;
  truth.model.fluence.y = {1, 1.01, 1.07, 1.01};
  truth.model.mev_cm2_per_mu = 2.2e9;
  truth.jaw_gap_cm[0] = 0.12;
  const Head head = head_of(base, truth);
  const PencilKernels kernels(highest_fitted_mev(base.beams[0]),
                              {.histories = 3000, .device = DeviceRequest::kCpu}, {});
  const auto square = [](double cm, double detector_cm) {
    return TankField{{-cm / 2, cm / 2, -cm / 2, cm / 2}, detector_cm};
  };
  const auto measure = [&](CurveKind kind, int count, const std::function<Reading(double)>& reading_at) {
    Measurement curve{"curve", kind};
    std::vector<TankPoint> points(count);
    for (int i = 0; i < count; ++i) points[i] = curve.readings.emplace_back(reading_at(i)).point;
    const std::vector<double> doses = Tank(kernels, points, head).doses(head);
    for (int i = 0; i < count; ++i) curve.readings[i].value = doses[i];
    return prepared(curve);
  };
  const TankPoint reference{square(10, 0), 90, {0, 0, 10}};
  const BeamData data{
      base.beams[0],
      {measure(CurveKind::kDepthDose, 60,
               [&](double i) { return Reading{{square(10, 0), 100, {0, 0, i / 2}}, i / 2}; }),
       measure(CurveKind::kProfile, 281,
               [&](double i) { return Reading{{square(20, 0.3), 90, {i / 10 - 14, 0, 10}}, i / 10 - 14}; }),
       measure(CurveKind::kOutputFactors, 5,
               [&](double i) { return Reading{{square(3 + 7 * i, 0), 90, {0, 0, 10}}, 3 + 7 * i}; })},
      DoseCalibration{Tank(kernels, {reference}, head).doses(head)[0], reference.field, 90, 10}};
  const BeamFit fit = fit_beam(base, data, kernels);

  EXPECT_NEAR(fit.beam.model.focal_spot_cm[0], 0.32, 0.04);  // Despite the chamber.
  EXPECT_NEAR(fit.beam.jaw_gap_cm[0], 0.12, 0.025);          // An eighth of a mm at each edge.
  EXPECT_EQ(fit.beam.model.focal_spot_cm[1], 0.1);
  EXPECT_TRUE(std::ranges::any_of(fit.unfixed, [](const std::string& line) {
    return line.find("focal spot along y") != std::string::npos;
  }));
  const std::vector<TankPoint> unseen = {{square(6, 0), 100, {0, 0, 25}}, {square(14, 0), 80, {5, 2, 3}}};
  const Head fitted = head_of(base, fit.beam);
  const std::vector<double> wanted = Tank(kernels, unseen, head).doses(head);
  const std::vector<double> found = Tank(kernels, unseen, fitted).doses(fitted);
  for (std::size_t i = 0; i < unseen.size(); ++i) EXPECT_NEAR(found[i] / wanted[i], 1, 0.005);
}

}  // namespace
}  // namespace voxdose

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <set>
#include <vector>

#include "sim/physics/spectra/spectrum.h"
#include "sim/source/rays.h"
#include "sim/source/sources.h"
#include "tests/sim/engine/problems.h"
#include "tests/support/histogram.h"

namespace voxdose {
namespace {

/// Voxels of 1 cm from the origin, so that positions read as cm.
constexpr Grid kGrid{{10, 10, 10}, {1, 1, 1}, {0, 0, 0}};

Histogram sampled(const std::vector<Source>& list, Histogram::Axis axis,
                  const std::function<double(const Emission&)>& measure) {
  const SourceTables sources(list, kGrid);
  TableMemory host;
  const SourcesView view = sources.view(host).drawn;
  Histogram histogram(axis);
  for (uint64_t history = 0; history < 200'000; ++history) {
    Rng rng{.seed = 6, .history = history};
    histogram.add(measure(view.emit(view.entries[view.draw_entry(rng)], rng)));
  }
  EXPECT_EQ(histogram.outside(), 0U);
  return histogram;
}

Source divergent(double first_cm, double second_cm) { return divergent_beam(1, {first_cm, second_cm}, 10); }

/// The solid angle of the rectangle from the axis to (x, y) in the plane z = 10.
double solid_angle(double x, double y) { return std::atan(x * y / (10 * std::sqrt(100 + x * x + y * y))); }

TEST(Sources, ARectangularFieldIsUniformInSolidAngle) {
  for (const double scale : {1e-4, 1.0, 20.0}) {
    const double a = 15 * scale;
    const double b = 4 * scale;
    const std::vector<Source> source{divergent(2 * a, 2 * b)};
    const auto across = [](double half, const std::function<double(double)>& part) {
      return [=](double at) { return 0.5 + 0.5 * part(std::clamp(at, -half, half)) / part(half); };
    };
    const Histogram xs = sampled(source, {40, -1.001 * a, 1.001 * a},
                                 [](auto& e) { return 10 * e.direction.x / e.direction.z; });
    const Histogram ys = sampled(source, {40, -1.001 * b, 1.001 * b},
                                 [](auto& e) { return 10 * e.direction.y / e.direction.z; });
    EXPECT_GT(chi_square_p_value(xs, across(a, [&](double x) { return solid_angle(x, b); })), 1e-4) << scale;
    EXPECT_GT(chi_square_p_value(ys, across(b, [&](double y) { return solid_angle(a, y); })), 1e-4) << scale;
    if (scale >= 1) {
      EXPECT_LT(chi_square_p_value(xs, across(a, [](double x) { return x; })),
                1e-9);  // Not flat in the plane.
    }
  }
}

TEST(Sources, RoundFieldsAndPointsFillTheirShapes) {
  const auto uniform = [](double) { return 1.0; };
  Source source = divergent(20, 20);
  source.beam().round_field = true;
  const auto cosine = [](const Emission& e) { return e.direction.z; };
  EXPECT_GT(chi_square_p_value_of_density(sampled({source}, {30, std::sqrt(0.5) - 1e-6, 1 + 1e-6}, cosine),
                                          uniform),
            1e-4);
  source.beam().diverges = false;
  const auto area = [](const Emission& e) { return dot(e.position, e.position); };
  EXPECT_GT(chi_square_p_value_of_density(sampled({source}, {30, 0, 100.001}, area), uniform), 1e-4);
  source.kind = PointSource{};
  const auto sideways = [](const Emission& e) { return e.direction.x; };
  EXPECT_GT(chi_square_p_value_of_density(sampled({source}, {30, -1 - 1e-6, 1 + 1e-6}, sideways), uniform),
            1e-4);
}

TEST(Sources, ShareHistoriesAndEnergiesByWeight) {
  Source first = beam(ParticleType::kPhoton, 1, 1);
  first.radiations[0].spectrum.bins = {{0, 2, 2}, {2, 3, 0}, {3, 4, 6}};
  Source second = beam(ParticleType::kPhoton, 4.5, 1);
  second.weight = 3;
  const Histogram energies = sampled({first, second}, {5, 0, 5}, [](auto& e) { return e.energy_mev; });
  EXPECT_GT(chi_square_p_value(energies.counts(), std::vector<double>{1, 1, 0, 6, 24}), 1e-4);
  EXPECT_LT(chi_square_p_value(energies.counts(), std::vector<double>{1, 1, 0, 6, 22}), 1e-9);
  EXPECT_DOUBLE_EQ(mean_energy_mev(first.radiations[0].spectrum), (2 * 1 + 6 * 3.5) / 8);
}

TEST(Sources, SpreadIsGaussian) {
  Source source = beam(ParticleType::kElectron, 10, 1);
  source.radiations[0].spectrum.sigma_mev = 0.5;
  const Histogram energies = sampled({source}, {40, 8, 12}, [](auto& e) { return e.energy_mev; });
  EXPECT_GT(
      chi_square_p_value_of_density(energies, [](double e) { return std::exp(-2 * (e - 10) * (e - 10)); }),
      1e-4);
}

TEST(Sources, ASampleOfRaysBeginsWithAnySmallerOne) {
  Source source = beam(ParticleType::kPhoton, 1, 0);
  source.kind = PointSource{};
  const std::vector<Ray> many = sample_rays(source, 70'001);
  const std::vector<Ray> few = sample_rays(source, 1500);
  ASSERT_EQ(many.size(), 70'001U);
  ASSERT_EQ(few.size(), 1500U);
  for (std::size_t i = 0; i < few.size(); ++i) ASSERT_EQ(few[i].direction, many[i].direction);
  std::set<Point> directions;
  for (const Ray& ray : many) directions.insert(ray.direction);
  EXPECT_EQ(directions.size(), many.size());
}

TEST(Sources, ShareHittingTheGridIsItsSolidAngle) {
  Source source = beam(ParticleType::kPhoton, 1, 0);
  source.kind = PointSource{};
  source.placement.position_cm = {5, 5, -10};
  EXPECT_NEAR(share_hitting_grid(source, kGrid), solid_angle(5, 5) / std::numbers::pi, 0.003);
}

}  // namespace
}  // namespace voxdose

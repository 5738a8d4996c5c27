// What shaped, turned, filtered and extended sources emit, against the laws that define them.

#include <cmath>
#include <functional>
#include <memory>
#include <numbers>
#include <vector>

#include "sim/source/rays.h"
#include "tests/sim/engine/problems.h"
#include "tests/support/histogram.h"

namespace voxdose {
namespace {

using namespace points;
using std::numbers::pi;

constexpr std::size_t kRays = 100'000;

Histogram sampled(const Source& source, Histogram::Axis axis,
                  const std::function<double(const Ray&)>& measure) {
  Histogram histogram(axis);
  for (const Ray& ray : sample_rays(source, kRays)) histogram.add(measure(ray));
  EXPECT_EQ(histogram.outside(), 0U);
  return histogram;
}

/// Where the ray meets the plane at `z_cm`.
Point at_depth(const Ray& ray, double z_cm) {
  return plus(ray.start_cm, scaled(ray.direction, (z_cm - ray.start_cm[2]) / ray.direction[2]));
}

TEST(FluenceMap, SetsTheParticlesPerSteradian) {
  Source source = divergent_beam(1, {30, 8}, 10);
  source.beam().fluence_map = {{3, 2}, {1, 0, 2, 4, 0, 3}};
  const auto strip = [](double x, double value) {  // Through half of the field's height.
    const double across = 100 + x * x;
    return value * 10 * 4 / (across * std::sqrt(across + 16));
  };
  const auto density = [&](double x) { return strip(x, x < -5 ? 1 + 4 : (x < 5 ? 0 : 2 + 3)); };
  const Histogram xs = sampled(source, {30, -15, 15}, [](const Ray& ray) { return at_depth(ray, 10)[0]; });
  EXPECT_GT(chi_square_p_value_of_density(xs, density), 1e-4);
  EXPECT_LT(chi_square_p_value_of_density(xs, [](double x) { return std::abs(x) < 5 ? 0.0 : 1.0; }), 1e-9);
  const Histogram ys = sampled(source, {2, -4, 4}, [](const Ray& ray) { return at_depth(ray, 10)[1]; });
  EXPECT_GT(chi_square_p_value(ys.counts(), std::vector<double>{3, 7}), 1e-4);

  double steradians = 0;
  for (int i = 0; i < 3000; ++i) steradians += 0.01 * density(-15 + 0.01 * (i + 0.5));
  EXPECT_NEAR(field_size(source), steradians, 1e-5 * steradians);

  source.beam().diverges = false;
  const Histogram flat = sampled(source, {6, -15, 15}, [](const Ray& ray) { return ray.start_cm[0]; });
  EXPECT_GT(chi_square_p_value(flat.counts(), std::vector<double>{1, 1, 0, 0, 1, 1}), 1e-4);
  EXPECT_DOUBLE_EQ(field_size(source), 10 * 40);
}

TEST(FocalSpot, BlursTheEdgeByItsImageThroughTheCollimator) {
  Source source = divergent_beam(1, {2, 2}, 100);
  source.beam().focal_spot_cm = {0.2, 0};
  source.beam().collimator_distance_cm = 40;
  const auto edge = [](double sigma) {
    return [=](double x) {
      return std::erf((x + 1) / sigma / std::sqrt(2)) - std::erf((x - 1) / sigma / std::sqrt(2));
    };
  };
  const double sigma = 0.2 / 2.3548;
  const Histogram xs = sampled(source, {80, -2, 2}, [](const Ray& ray) { return at_depth(ray, 100)[0]; });
  EXPECT_GT(chi_square_p_value_of_density(xs, edge(sigma * 60 / 40)), 1e-4);
  EXPECT_LT(chi_square_p_value_of_density(xs, edge(sigma)), 1e-9);
  sampled(source, {2, -0.4001, 0.4001}, [](const Ray& ray) { return at_depth(ray, 40)[0]; });
  sampled(source, {2, -1.0001, 1.0001}, [](const Ray& ray) { return at_depth(ray, 100)[1]; });
}

TEST(Rotation, FollowsARightHandedHelixWithItsOutput) {
  Source source = divergent_beam(1, {1e-4, 1e-4}, 60);
  source.placement.position_cm = {5, 2, -60};
  source.placement.rotation = {.axis = {0, 1, 0},
                               .center_cm = {5, -7, 0},
                               .feed_cm_per_turn = 3,
                               .output = {{-0.5, 1, 2.25}, {0, 2, 1}}};
  const auto turns_of = [](const Ray& ray) { return (ray.start_cm[1] - 2) / 3; };
  for (const Ray& ray : sample_rays(source, 1000)) {
    const double angle = 2 * pi * turns_of(ray);  // About y, z turns into x.
    ASSERT_LT(length(minus(ray.direction, {std::sin(angle), 0, std::cos(angle)})), 1e-4);
    ASSERT_LT(length(minus(plus(ray.start_cm, scaled(ray.direction, 60)), {5, ray.start_cm[1], 0})), 1e-3);
  }
  const Histogram turns = sampled(source, {44, -0.5001, 2.2501}, turns_of);
  EXPECT_GT(chi_square_p_value_of_density(
                turns, [](double t) { return t < 1 ? std::abs(t + 0.5) / 0.75 : 2 - (t - 1) / 1.25; }),
            1e-4);
  EXPECT_LT(chi_square_p_value_of_density(turns, [](double) { return 1.0; }), 1e-9);
}

TEST(Volume, FillsItsFormEvenly) {
  const auto uniform = [](double) { return 1.0; };
  Volume volume{
      .form = VolumeForm::kBall, .origin_cm = {1, 2, 3}, .step_cm = {{{2, 0, 0}, {0, 0, 3}, {0, 1, 0}}}};
  Source source = beam(ParticleType::kPhoton, 1, 0);
  const auto measure = [&](const std::function<double(const Point&)>& of) {
    source.kind = VolumeSource{std::make_shared<Volume>(volume)};
    return sampled(source, {24, 0, 1.00001}, [&](const Ray& ray) {
      const Point at = minus(ray.start_cm, volume.origin_cm);
      return of({at[0] / 2, at[2] / 3, at[1]});
    });
  };
  EXPECT_GT(chi_square_p_value_of_density(measure([](auto u) { return std::pow(length(u), 3); }), uniform),
            1e-4);
  volume.form = VolumeForm::kCylinder;
  EXPECT_GT(chi_square_p_value_of_density(measure([](auto u) { return u[0] * u[0] + u[1] * u[1]; }), uniform),
            1e-4);
  EXPECT_GT(chi_square_p_value_of_density(measure([](auto u) { return (u[2] + 1) / 2; }), uniform), 1e-4);

  volume.form = VolumeForm::kVoxels;
  volume.shape = {2, 3, 4};
  volume.activity.clear();
  for (int voxel = 0; voxel < 24; ++voxel) volume.activity.push_back(static_cast<float>(voxel * 7 % 5));
  const Histogram voxels = measure(
      [](auto u) { return (std::round(u[0]) + 2 * std::round(u[1]) + 6 * std::round(u[2]) + 0.5) / 24; });
  EXPECT_GT(chi_square_p_value(voxels.counts(),
                               std::vector<double>(volume.activity.begin(), volume.activity.end())),
            1e-4);
}

}  // namespace
}  // namespace voxdose

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <random>
#include <stdexcept>
#include <string>

#include "sim/core/host_memory.h"
#include "sim/core/parallel.h"
#include "sim/result/comparison.h"
#include "sim/result/dose_grid.h"
#include "sim/result/dvh.h"
#include "sim/result/gamma.h"
#include "sim/result/summary.h"

namespace voxdose {
namespace {

using Field = std::function<double(const Point&)>;

/// A cube of n^3 voxels from -2 to 2 cm.
Axes cube(int n) { return axes_of({{n, n, n}, {4.0 / n, 4.0 / n, 4.0 / n}, {-2, -2, -2}}); }

DoseGrid grid_of(const Axes& axes, const Field& field) {
  DoseGrid grid;
  grid.axes = axes;
  const std::size_t voxels = axes[0].size() * axes[1].size() * axes[2].size();
  for (std::size_t voxel = 0; voxel < voxels; ++voxel) grid.dose.push_back(field(grid.centre_cm(voxel)));
  return grid;
}

double ramp(const Point& r) { return 50 + 2 * r[0] + 3 * r[1] + 6 * r[2]; }  // Rises by 7 per cm.
double bump(const Point& r) { return std::exp(-(r[0] * r[0] + r[1] * r[1] + r[2] * r[2]) / 2); }

/// What a run would give that scored `hits` equal deposits in the hottest voxel, on average.
DoseGrid noisy_bump(double hits, unsigned seed, double scale = 1) {
  std::mt19937 random(seed);
  DoseGrid grid = grid_of(cube(16), bump);
  for (double& dose : grid.dose) {
    const double count = std::poisson_distribution<int>(hits * dose)(random);
    dose = scale * count / hits;
    grid.uncertainty.push_back(scale * std::sqrt(count) / hits);
  }
  return grid;
}

Comparison compare(const DoseGrid& evaluated, const DoseGrid& reference, const Criteria& criteria = {}) {
  return compare_doses(evaluated, pair_with_grid(evaluated, reference), criteria);
}

bool agree(const Comparison& comparison) { return comparison.verdict == Verdict::kAgree; }

double dose_at(const DoseGrid& grid, const Point& point, const Point& box = {}) {
  const auto value = sample(grid, point, box);
  return value ? value->dose : -1;
}

TEST(Sample, IsExactForALinearDoseOnUnequalVoxels) {
  const Axis uneven({-2, -1.9, -1, 0.5, 0.6, 2});
  const DoseGrid grid = grid_of({uneven, uneven, uneven}, ramp);
  EXPECT_NEAR(dose_at(grid, {0.3, -1.2, 1}), ramp({0.3, -1.2, 1}), 1e-12);
  EXPECT_NEAR(dose_at(grid, {0, 0, 2}), ramp({0, 0, 1.3}), 1e-12);  // Constant beyond the last centre.
  EXPECT_NEAR(dose_at(grid, {0, 0, 0}, {4, 4, 4}), 50, 1e-12);
  EXPECT_FALSE(sample(grid, {0, 2.01, 0}));
}

TEST(Profile, AveragesAcrossTheLineByArea) {
  DoseGrid grid = grid_of(cube(4), [](const Point& r) { return r[0] == 0.5 && r[1] == 0.5 ? 10 + r[2] : 0; });
  grid.uncertainty.assign(grid.dose.size(), 1);
  const ScanLine line{.axis = 2, .through_cm = {0, 0, 99}, .average_cm = 3};
  const auto [profile, has_uncertainty] = extract_profile(grid, line);
  ASSERT_EQ(profile.size(), 4U);
  EXPECT_EQ(profile[0].position_cm, -1.5);
  EXPECT_NEAR(profile[0].value.dose, 8.5 / 9, 1e-12);
  EXPECT_FALSE(has_uncertainty);
  EXPECT_NEAR(sample(grid, line.point_at(0.5), line.box_cm())->most_uncertainty, 1, 1e-12);
  EXPECT_TRUE(extract_profile(grid, {.axis = 2, .through_cm = {0.5, -1.5, 0}}).has_uncertainty);
}

TEST(Summary, LeavesOutFlukesAndAir) {
  DoseGrid grid;
  grid.axes = axes_of({{5, 1, 1}, {1, 1, 1}, {0, 0, 0}});
  grid.dose = {500, 40, 10, 6, 4};
  grid.uncertainty = {500, 1, 0.3, 0.24, 4};
  const std::vector<float> density = {0.0012F, 0.0012F, 1, 0.26F, 1};
  const DoseSummary summary = summarise(grid, density);
  EXPECT_EQ(summary.maximum_voxel, 1U);  // Air, but sure.
  EXPECT_EQ(summary.high_dose_voxels, 2U);
  EXPECT_NEAR(summary.relative_uncertainty.value_or(0), std::sqrt((0.03 * 0.03 + 0.04 * 0.04) / 2), 1e-12);
}

TEST(Summary, NoiseInThinMatterIsNoMaximum) {
  DoseGrid grid;
  grid.axes = axes_of({{5, 1, 1}, {1, 1, 1}, {0, 0, 0}});
  grid.dose = {6, 500, 7, 30, 10};
  grid.uncertainty = {2, 490, 2, 20, 1};
  const std::vector<float> density = {0.0012F, 0.0012F, 0.0012F, 0.04F, 1};
  EXPECT_EQ(summarise(grid, density).maximum_voxel, 4U);
  Mask air;
  air.add(0, 3);
  EXPECT_FALSE(find_maximum(air, voxel_doses(grid, density)));
  EXPECT_EQ(remove_noise_in_air(grid, density), 2U);
  EXPECT_EQ(grid.dose, (std::vector<double>{6, 7, 7, 10, 10}));
}

TEST(Gamma, IsTheDistanceToThePlaneOfALinearDose) {
  const DoseGrid grid = grid_of(cube(10), ramp);
  const Point point = {0.13, -0.27, 0.05};
  // From a flat dose, by the tolerance alone, to one so steep that a search on a lattice would miss the
  // match.
  for (const double tolerance : {100.0, 2.0, 0.5, 0.001}) {
    const double expected = 1.7 / std::hypot(tolerance, 7 * 0.2);
    EXPECT_NEAR(GammaIndex(grid)(point, ramp(point) + 1.7, tolerance, 0.2), expected, kGammaAccuracy)
        << tolerance;
  }
  EXPECT_EQ(GammaIndex(grid)(point, 1000, 1, 0.2), kMaxGamma);
}

TEST(Gamma, FindsALoneMatchAtAnyPlaceAboutThePoint) {
  // So steep a peak has the wanted dose at its foot, which is the next voxel's centre.
  const DoseGrid flat = grid_of(cube(20), [](const Point&) { return 0; });
  for (std::size_t from = 4; from < 12; ++from) {
    for (const int step : {-4, -3, 3, 4}) {
      DoseGrid grid = flat;
      grid.dose[grid.index(from + step, 9, 9)] = 1e6;
      const double gamma = GammaIndex(grid)(grid.centre_cm(grid.index(from, 9, 9)), 10, 1, 0.21);
      EXPECT_NEAR(gamma, (std::abs(step) - 1) * 0.2 / 0.21, kGammaAccuracy) << from << " " << step;
    }
  }
}

TEST(Dvh, OfALargeRegionIsItsSortedDoses) {
  constexpr std::size_t kVoxels = 300'000;
  Mask all;
  all.add(0, kVoxels);
  Dvh dvh(all, [](std::size_t voxel) { return double(voxel * 7919 % kVoxels + 1); });
  std::vector<double> percents;
  for (int percent = 1; percent <= 100; ++percent) percents.push_back(percent);
  const std::vector<double> doses = dvh.doses_covering(percents);
  for (std::size_t i = 0; i < doses.size(); ++i) EXPECT_EQ(doses[i], kVoxels + 1 - 3000 * (i + 1));
}

TEST(Tasks, ThrowWhatTheFirstToFailThrew) {
  const auto task = [](std::size_t i) {
    if (i >= 500) throw std::runtime_error(std::to_string(i));
  };
  std::string thrown;
  try {
    run_tasks(1000, task);
  } catch (const std::runtime_error& error) {
    thrown = error.what();
  }
  EXPECT_EQ(thrown, "500");
}

TEST(Tasks, NestAndStillThrowWhatTheFirstToFailThrew) {
  const std::vector<std::size_t> sums = map_tasks(7, [](std::size_t outer) {
    return add_up<std::size_t>(1000 * outer, [](std::size_t& sum, std::size_t i) { sum += i + 1; }, 3);
  });
  for (std::size_t i = 0; i < sums.size(); ++i) EXPECT_EQ(sums[i], 500 * i * (1000 * i + 1));
  std::string thrown;
  try {
    run_tasks(7, [](std::size_t outer) {
      run_tasks(100, [&](std::size_t inner) {
        if (outer >= 2 && inner >= 50) throw std::runtime_error(std::to_string(100 * outer + inner));
      });
    });
  } catch (const std::runtime_error& error) {
    thrown = error.what();
  }
  EXPECT_EQ(thrown, "250");
}

TEST(LargeVectors, HoldWhatPlainOnesDo) {
  for (const std::size_t count : {0, 1, 700'001}) {
    std::vector<int> plain(count);
    std::iota(plain.begin(), plain.end(), 1);
    EXPECT_EQ(large_copy(plain), plain);  // And leaves used memory for the next.
    EXPECT_EQ(large_vector<int>(count), std::vector<int>(count));
    std::vector<int> joined = large_join<int>(std::vector<std::vector<int>>{{}, plain, {}, {-1}});
    joined.push_back(-2);
    plain.insert(plain.end(), {-1, -2});
    EXPECT_EQ(joined, plain);
  }
}

TEST(Gamma, FindsWhatAFineExhaustiveSearchFindsInNoise) {
  std::mt19937 random(3);
  std::uniform_real_distribution<double> uniform(-1, 1);
  const Axis uneven({-2, -0.9, -0.5, -0.1, 0.2, 0.8, 2});
  const DoseGrid grid = grid_of({uneven, uneven, uneven}, [&](const Point&) { return 2 * uniform(random); });
  constexpr double kDistance = 0.3;
  constexpr int kSteps = 24;
  for (int trial = 0; trial < 12; ++trial) {
    const Point point = {uniform(random), uniform(random), uniform(random)};
    const double dose = 2 * uniform(random);
    const double gamma = GammaIndex(grid)(point, dose, 1, kDistance);
    const double step = gamma / kSteps;
    double least = kMaxGamma;
    for (int i = -kSteps; i <= kSteps; ++i) {
      for (int j = -kSteps; j <= kSteps; ++j) {
        for (int k = -kSteps; k <= kSteps; ++k) {
          const double cm = step * kDistance;
          const double there = dose_at(grid, {point[0] + i * cm, point[1] + j * cm, point[2] + k * cm});
          least = std::min(least, std::hypot(step * std::hypot(i, j, k), there - dose));
        }
      }
    }
    EXPECT_LE(gamma, least + kGammaAccuracy);
    EXPECT_GE(gamma, least - step);
  }
}

TEST(Comparison, GlobalAndLocalGammaOfAScaledStep) {
  const Axes axes = axes_of({{1, 1, 3}, {1, 1, 100}, {0, 0, 0}});  // Too coarse for distance to help.
  const Field steps = [](const Point& r) { return r[2] < 100 ? 100 : r[2] < 200 ? 50 : 5; };
  const DoseGrid reference = grid_of(axes, steps);
  DoseGrid evaluated = reference;
  evaluated.scale(1.03);

  const Comparison global = compare(evaluated, reference);
  EXPECT_EQ(global.gamma.points, 2U);
  EXPECT_EQ(global.gamma.pass_rate, 0.5);
  EXPECT_NEAR(global.gamma.mean, (1.5 + 0.75) / 2, 0.01);
  EXPECT_NEAR(global.differences.of_sums, 0.03, 1e-12);
  EXPECT_NEAR(global.differences.mean, 0.0225, 1e-12);
  EXPECT_FALSE(global.z_scores);
  EXPECT_EQ(global.verdict, Verdict::kDisagree);

  const Comparison local = compare(evaluated, reference, {.local = true, .threshold = 0.01});
  EXPECT_EQ(local.gamma.points, 3U);
  EXPECT_EQ(local.gamma.pass_rate, 0);
  EXPECT_TRUE(agree(compare(evaluated, reference, {.dose_share = 0.031, .local = true})));
  EXPECT_NEAR(compare(evaluated, reference, {.normalize_to_peak = true}).gamma.largest, 0, 1e-9);
}

TEST(Comparison, AShiftPassesWithinTheDistanceOnAnotherGrid) {
  const DoseGrid reference = grid_of(cube(12), bump);
  const auto shifted = [](double cm) {
    const Axes wider = axes_of({{60, 50, 50}, {0.1, 0.1, 0.1}, {-3, -2.5, -2.5}});
    return grid_of(wider, [cm](const Point& r) { return bump({r[0] - cm, r[1], r[2]}); });
  };
  const Comparison near = compare(shifted(0.15), reference);
  EXPECT_EQ(near.gamma.pass_rate, 1);
  EXPECT_TRUE(agree(near));
  const Comparison far = compare(shifted(0.4), reference);
  EXPECT_NEAR(far.gamma.largest, 2, 0.1);
  EXPECT_EQ(far.verdict, Verdict::kDisagree);
}

TEST(Comparison, AFineGridIsAveragedOverTheReferencesVoxels) {
  const DoseGrid fine = grid_of(cube(8), [](const Point& r) { return r[0] > 1.5 ? 8 : 0; });
  const Comparison comparison = compare(fine, grid_of(cube(1), [](const Point&) { return 1; }));
  EXPECT_NEAR(comparison.differences.largest, 0, 1e-12);
  EXPECT_TRUE(agree(comparison));
}

TEST(Comparison, IndependentRunsNeverDisagreeAndAgreeOnlyIfPrecise) {
  for (const double evaluated_hits : {0.5, 30.0, 1e5}) {
    for (const double reference_hits : {0.5, 30.0, 1e5}) {
      EXPECT_EQ(compare(noisy_bump(evaluated_hits, 1), noisy_bump(reference_hits, 2)).verdict,
                std::min(evaluated_hits, reference_hits) > 1e4 ? Verdict::kAgree : Verdict::kTooNoisy)
          << evaluated_hits << " against " << reference_hits;
    }
  }
  const ZScores z = compare(noisy_bump(1000, 1), noisy_bump(300, 2)).z_scores.value_or(ZScores{});
  EXPECT_NEAR(z.mean, 0, 0.12);
  EXPECT_NEAR(z.rms, 1, 0.07);
  EXPECT_NEAR(z.share_within_2, 0.954, 0.02);
}

TEST(Comparison, AnOffsetHiddenInNoiseIsCaughtByTheMean) {
  const Comparison comparison = compare(noisy_bump(50, 1, 1.25), noisy_bump(50, 2));
  EXPECT_GT(comparison.agreeing_share, 0.95);
  EXPECT_EQ(comparison.verdict, Verdict::kDisagree);
}

TEST(Comparison, AirIsJudgedWhereItIsPrecise) {
  const DoseGrid reference = grid_of(cube(8), [](const Point&) { return 1; });
  DoseGrid evaluated = grid_of(cube(8), [](const Point& r) { return r[2] > 0 ? 1 : 1.14; });
  std::vector<float> density(evaluated.dose.size(), 1);
  std::fill_n(density.begin(), density.size() / 2, 0.0012F);
  const auto with_noise_in_air = [&](double noise) {
    evaluated.uncertainty.assign(density.size(), 0.002);
    std::fill_n(evaluated.uncertainty.begin(), density.size() / 2, noise);
    return compare_doses(evaluated, pair_with_grid(evaluated, reference, Matter(density)), {});
  };
  EXPECT_EQ(with_noise_in_air(0.005).verdict, Verdict::kDisagree);
  EXPECT_EQ(with_noise_in_air(0.2).verdict, Verdict::kAgree);
  EXPECT_EQ(with_noise_in_air(0.2).in_air, density.size() / 2);
}

TEST(Comparison, DoseThatTheReferenceLacksIsADisagreement) {
  const DoseGrid one_beam = grid_of(cube(8), [](const Point& r) { return r[0] < -1 ? 1 : 0; });
  const DoseGrid two_beams = grid_of(cube(8), [](const Point& r) { return std::abs(r[0]) > 1 ? 1 : 0; });
  const Comparison comparison = compare(two_beams, one_beam);
  EXPECT_EQ(comparison.gamma.pass_rate, 1);
  EXPECT_EQ(comparison.verdict, Verdict::kDisagree);
}

}  // namespace
}  // namespace voxdose

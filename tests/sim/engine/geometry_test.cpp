#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <random>
#include <vector>

#include "sim/core/random.h"
#include "sim/geometry/voxels.h"
#include "tests/sim/engine/problems.h"
#include "tests/support/histogram.h"

namespace voxdose {
namespace {

TEST(Philox, GivesTheKnownAnswersOfRandom123) {
  const auto words = [](RandomWords w) { return std::array{w.a, w.b, w.c, w.d}; };
  const RandomWords digits_of_pi{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344};
  using Words = std::array<uint32_t, 4>;
  EXPECT_EQ(words(philox<10>({}, 0)), (Words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  EXPECT_EQ(words(philox<7>({}, 0)), (Words{0x5f6fb709, 0x0d893f64, 0x4f121f81, 0x4f730a48}));
  EXPECT_EQ(words(philox<7>(digits_of_pi, 0x299f31d0a4093822)),
            (Words{0x4dfccaba, 0x190a87f0, 0xc47362ba, 0xb6b5242a}));
}

TEST(ChiSquare, GivesTheTabulatedFivePercentPoints) {
  for (const auto& [degrees, value] : {std::pair{1, 3.841}, {2, 5.991}, {5, 11.070}, {100, 124.342}}) {
    EXPECT_NEAR(chi_square_p_value(value, degrees), 0.05, 1e-4) << degrees;
  }
}

TEST(Random, ExponentialsAreRightAtBothEnds) {
  for (uint64_t step = 1; step < (uint64_t{1} << 32); step += step / 3 + 1) {
    for (const auto word : {static_cast<uint32_t>(step - 1), static_cast<uint32_t>(-step)}) {
      const double expected = -std::log1p(-(word + 0.5) * 0x1p-32);
      EXPECT_NEAR(exponential_from(word), expected, 1e-5 * expected) << word;
    }
  }
  EXPECT_GT(uniform_from(0), 0);
  EXPECT_LT(uniform_from(UINT32_MAX), 1);
}

TEST(Deflection, KeepsTheAngleAndIsUniformInAzimuth) {
  for (const Vec3 axis :
       {Vec3{0, 0, 1}, Vec3{0, 0, -1}, Vec3{1, 0, 0}, normalized({1e-5f, 0, -1}), normalized({1, -2, 3})}) {
    const Vec3 across = normalized(Vec3{0, 1, 0} - axis.y * axis);
    for (const float one_minus_cos : {1e-3f, 0.3f, 1.9f}) {
      Rng rng{.seed = 4};
      Histogram projections({.bins = 20, .low = -1.001, .high = 1.001});
      for (int i = 0; i < 20'000; ++i) {
        const Vec3 turned = deflected(axis, one_minus_cos, rng.uniforms().a);
        ASSERT_NEAR(dot(turned, turned), 1, 1e-6);
        ASSERT_NEAR(1 - dot(turned, axis), one_minus_cos, 2e-6);
        projections.add(dot(turned, across) / sine_of(one_minus_cos));
      }
      const auto arcsine_law = [](double x) {
        return 0.5 + std::asin(std::clamp(x, -1.0, 1.0)) / std::numbers::pi;
      };
      EXPECT_GT(chi_square_p_value(projections, arcsine_law), 1e-4);
    }
  }
}

TEST(PathInBox, CrossesEveryVoxelOfAwkwardRaysOnce) {
  const Box grid{{0, 0, 0}, {1500, 1500, 1500}};
  struct Ray {
    Vec3 start, velocity;
    float length;
    int voxels;
  };
  for (const Ray& ray :
       {Ray{{7, 7, -900}, {0, 0, 1}, 1500, 1500}, Ray{{1500, 0, 2000}, {0, -0.f, -1}, 1500, 1500},
        Ray{{0, 0, 0}, {1, 1, 1}, 1500, 1500}, Ray{{1000.5f, 3, 3}, {-2, 0, 0}, 500.25f, 1001}}) {
    Vec3 position = ray.start;
    ASSERT_TRUE(enter_box(grid, position, ray.velocity));
    double length = 0;
    int voxels = 0;
    for (; grid.holds(position) && voxels < 10'000; ++voxels) {
      const PathInBox path(cell_at(position).box(), position, ray.velocity);
      length += path.length_cm();
      position = path.end(path.length_cm());
    }
    EXPECT_EQ(voxels, ray.voxels);
    EXPECT_NEAR(length, ray.length, 1e-4 * ray.length);
  }
  Vec3 beside{-1, 7, -900};
  EXPECT_FALSE(enter_box(grid, beside, {0, 0, 1}));
  Vec3 behind{7, 7, -900};
  EXPECT_FALSE(enter_box(grid, behind, {0, 0, -1}));
}

Phantom water_with_specks(unsigned one_in) {
  std::mt19937 random(5);
  return make_phantom({61, 45, 50}, {0.4, 0.4, 0.4}, {"water", "gold"},
                      [&](int, int, int) { return random() % one_in == 0 ? 1 : 0; });
}

const std::vector<float> kAttenuationCm2G{0.2f, 4.5f};

TEST(Zones, FenceOffMetalAndCoverEachVoxelOnce) {
  const Phantom phantom = water_with_specks(5000);
  std::vector<int> covered(phantom.material.size());
  std::size_t beside_metal = 0;
  for (const Zone& zone : cut_into_zones(phantom, kAttenuationCm2G)) {
    std::size_t voxels = 0;
    bool has_metal = false;
    for_each_row(phantom.grid, zone, [&](std::size_t first, int /*y*/, int /*z*/) {
      for (int x = 0; x < zone.high[0] - zone.low[0]; ++x, ++voxels) {
        ++covered[first + x];
        has_metal = has_metal || phantom.material[first + x] == 1;
      }
    });
    beside_metal += has_metal ? voxels : 0;
  }
  EXPECT_EQ(covered, std::vector<int>(covered.size(), 1));
  EXPECT_LT(beside_metal, covered.size() / 500);
}

TEST(Zones, AreOneForAUniformPhantom) {
  const Phantom phantom = make_phantom({9, 9, 9}, {1, 1, 1}, {"water"}, [](int, int, int) { return 0; });
  EXPECT_EQ(cut_into_zones(phantom, kAttenuationCm2G).size(), 1U);
}

TEST(Voxels, MarkTheFacesOfASpeckBesideBricksThatRepeat) {
  // Each speck lies just beyond a side of a brick that is otherwise the one before it.
  const std::vector<std::array<int, 3>> specks{
      {31, 3, 3}, {64, 3, 3}, {40, 32, 3}, {70, 20, 16}, {85, 15, 20}};
  const auto is_gold = [&](int x, int y, int z) {
    return std::ranges::count(specks, std::array{x, y, z}) > 0;
  };
  const Phantom phantom = make_phantom({112, 34, 22}, {0.4, 0.4, 0.4}, {"water", "gold"},
                                       [&](int x, int y, int z) { return is_gold(x, y, z) ? 1 : 0; });
  const Voxels voxels(phantom, {}, kAttenuationCm2G, {});
  TableMemory host;
  const VoxelsView view = voxels.view(host);
  for (uint32_t voxel = 0; voxel < phantom.material.size(); ++voxel) {
    const Cell cell = voxel_order(phantom.grid).cell(voxel);
    uint32_t faces = 0;
    for (std::size_t face = 0; face < 6; ++face) {
      std::array beyond{cell.x, cell.y, cell.z};
      const int at = beyond[face / 2] += face % 2 == 0 ? -1 : 1;
      const bool is_unlike = at < 0 || at == phantom.grid.shape[face / 2] ||
                             is_gold(beyond[0], beyond[1], beyond[2]) != is_gold(cell.x, cell.y, cell.z);
      faces |= (is_unlike ? 1U : 0U) << face;
    }
    ASSERT_EQ(view.filling(cell).unlike_faces(), faces) << voxel;
    ASSERT_EQ(view.filling(cell).material(), phantom.material[voxel]) << voxel;
  }
}

TEST(Voxels, ReturnWhatThePhantomHolds) {
  Phantom phantom = water_with_specks(3000);
  phantom.density_g_cm3[1] = 0;
  phantom.density_g_cm3[2] = static_cast<float>(kMinDensityGCm3);
  phantom.density_g_cm3[3] = static_cast<float>(kMaxDensityGCm3);
  const std::vector<Zone> zones = cut_into_zones(phantom, kAttenuationCm2G);
  const Voxels voxels(phantom, zones, kAttenuationCm2G, {});
  TableMemory host;
  const VoxelsView view = voxels.view(host);
  const VoxelOrder order = voxel_order(phantom.grid);
  for (uint32_t index = 0; index < zones.size(); ++index) {
    for_each_row(phantom.grid, zones[index], [&](std::size_t voxel, int y, int z) {
      for (int x = zones[index].low[0]; x < zones[index].high[0]; ++x, ++voxel) {
        const Filling filling = view.filling({x, y, z});
        ASSERT_EQ(order.index({x, y, z}), voxel);
        ASSERT_EQ(view.zone({x, y, z}), index);
        ASSERT_EQ(filling.material(), phantom.material[voxel]);
        ASSERT_NEAR(filling.density_g_cm3(), phantom.density_g_cm3[voxel],
                    6.2e-5 * phantom.density_g_cm3[voxel]);
        const bool top_unlike =
            z == 49 || phantom.density_g_cm3[voxel] != phantom.density_g_cm3[voxel + order.layer];
        ASSERT_EQ(filling.unlike_faces() >> 5 == 1, top_unlike);
      }
    });
  }
}

}  // namespace
}  // namespace voxdose

#include "sim/setup/regions/true_shapes.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <span>

#include "sim/core/parallel.h"

namespace voxdose {
namespace {

/// A ContourStack lowers its slices by this much, to settle the voxel centres that lie on their faces.
constexpr double kSlicesLoweredCm = 1e-3;

/// A solid that is filled in rising order of its voxels.
class SolidBuilder {
 public:
  SolidBuilder(const Grid& grid, std::size_t points)
      : solid_{.grid_shape = grid.shape, .points = static_cast<std::uint32_t>(points)},
        point_cm3_(grid.voxel_volume_cm3() / double(points)) {}

  void add_whole(std::size_t first, std::size_t count) {
    solid_.inner.add(first, count);
    held_ += count * solid_.points;
  }

  /// Adds voxels that all hold the same points.
  void add(std::size_t first, std::size_t count, std::span<const std::uint8_t> bits) {
    std::size_t held = 0;
    for (const std::uint8_t byte : bits) held += std::popcount(byte);
    if (held == solid_.points) add_whole(first, count);
    if (held == solid_.points || held == 0) return;
    for (std::size_t voxel = first; voxel < first + count; ++voxel) {
      solid_.cut.push_back(static_cast<std::uint32_t>(voxel));
      solid_.bits.insert(solid_.bits.end(), bits.begin(), bits.end());
    }
    held_ += count * held;
  }

  void append(const SolidBuilder& later) {
    for (const auto [first, count] : later.solid_.inner.runs()) solid_.inner.add(first, count);
    solid_.cut.insert(solid_.cut.end(), later.solid_.cut.begin(), later.solid_.cut.end());
    solid_.bits.insert(solid_.bits.end(), later.solid_.bits.begin(), later.solid_.bits.end());
    held_ += later.held_;
  }

  std::optional<RegionSolid> take() {
    solid_.volume_cm3 = double(held_) * point_cm3_;
    return held_ > 0 ? std::optional(std::move(solid_)) : std::nullopt;
  }

 private:
  RegionSolid solid_;
  double point_cm3_;
  std::size_t held_ = 0;
};

/// The offsets of the points from a voxel's centre, in cm.
std::vector<Point> offsets_cm(const Grid& grid, std::size_t cut_voxels, std::size_t budget) {
  std::vector<Point> offsets = points_in_voxel(std::clamp<std::size_t>(
      std::bit_floor(budget / std::max<std::size_t>(cut_voxels, 1)), kFewestSolidPoints, kMostSolidPoints));
  for (Point& offset : offsets) {
    for (std::size_t i = 0; i < 3; ++i) offset[i] *= grid.voxel_cm[i];
  }
  return offsets;
}

void flip(std::span<std::uint8_t> bits, std::size_t point) {
  bits[point / 8] ^= static_cast<std::uint8_t>(1U << point % 8);
}

// The point of a shape that lies farthest in a direction, whose components are -1, 0 or 1.

Point farthest_cm(const BoxShape& box, const Point& direction) {
  Point corner{};
  for (std::size_t i = 0; i < 3; ++i)
    corner[i] = std::lerp(box.min_cm[i], box.max_cm[i], (1 + direction[i]) / 2);
  return corner;
}

Point farthest_cm(const EllipsoidShape& ellipsoid, const Point& direction) {
  const auto stretched = [&radii = ellipsoid.radii_cm](const Point& a) {
    return Point{a[0] * radii[0], a[1] * radii[1], a[2] * radii[2]};
  };
  return points::plus(ellipsoid.center_cm, stretched(points::unit(stretched(direction))));
}

Point farthest_cm(const CylinderShape& cylinder, const Point& direction) {
  using namespace points;
  const Point axis = unit(minus(cylinder.end_cm, cylinder.start_cm));
  const Point outward = minus(direction, scaled(axis, dot(direction, axis)));
  return plus(dot(direction, axis) > 0 ? cylinder.end_cm : cylinder.start_cm,
              scaled(outward, cylinder.radius_cm / std::max(length(outward), 1e-6)));
}

Point farthest_cm(const TurnedBoxShape& box, const Point& direction) {
  using namespace points;
  Point corner = box.center_cm;
  for (std::size_t i = 0; i < 3; ++i) {
    const double half_cm = std::copysign(box.size_cm[i] / 2, dot(direction, box.axes[i]));
    corner = plus(corner, scaled(box.axes[i], half_cm));
  }
  return corner;
}

/// Gives a solid its outermost points towards a cube's faces, edges and corners.
void add_tips(std::optional<RegionSolid>& solid, const std::function<Point(const Point&)>& farthest,
              const BoxShape& bounds, const Grid& grid) {
  constexpr double kInwardVoxels = 0.005;  // So that a tip on a voxel's face is on the solid's side of it.
  constexpr std::array kSteps = {-1.0, 0.0, 1.0};
  if (!solid) return;
  std::vector<Point> directions;
  for (std::size_t code = 0; code <= kMostSolidTips; ++code) {
    const Point direction = {kSteps[code % 3], kSteps[code / 3 % 3], kSteps[code / 9]};
    if (direction != Point{}) directions.push_back(direction);
  }
  for (Point tip : map_tasks(directions.size(), [&](std::size_t i) { return farthest(directions[i]); })) {
    bool is_in_grid = true;
    for (std::size_t i = 0; i < 3; ++i) {
      const double to_middle =
          (std::midpoint(bounds.min_cm[i], bounds.max_cm[i]) - tip[i]) / grid.voxel_cm[i];
      tip[i] = (tip[i] - grid.corner_cm[i]) / grid.voxel_cm[i] +
               std::clamp(to_middle, -kInwardVoxels, kInwardVoxels);
      is_in_grid = is_in_grid && tip[i] >= 0 && tip[i] < grid.shape[i];
    }
    if (is_in_grid) solid->tips.push_back(tip);
  }
}

}  // namespace

std::size_t points_for_each(std::size_t region_count) {
  constexpr std::size_t kForOne = 1 << 19;
  constexpr std::size_t kForAll = 1 << 23;
  return std::min(kForOne, kForAll / std::max<std::size_t>(region_count, 1));
}

std::optional<RegionSolid> sample_solid(const Coverage& coverage,
                                        const std::function<bool(const Point&)>& is_inside, const Grid& grid,
                                        std::size_t budget) {
  const std::vector<CutVoxel>& cut = coverage.cut;
  const std::vector<Point> offsets = offsets_cm(grid, cut.size(), budget);
  const std::size_t bytes = offsets.size() / 8;
  std::vector<std::uint8_t> bits(cut.size() * bytes);
  const auto bits_of = [&](std::size_t place) { return std::span(bits).subspan(place * bytes, bytes); };
  const auto test = [&](std::size_t first, std::size_t end) {
    for (std::size_t place = first; place < end; ++place) {
      const Point centre_cm = centre_of(indices_of(cut[place].voxel, grid), grid);
      for (std::size_t point = 0; point < offsets.size(); ++point) {
        if (is_inside(points::plus(centre_cm, offsets[point]))) flip(bits_of(place), point);
      }
    }
  };
  run_blocks(cut.size(), test, kStepsPerTask / offsets.size());

  SolidBuilder solid(grid, offsets.size());
  std::size_t place = 0;
  const auto add_cut_below = [&](std::size_t voxel) {
    for (; place < cut.size() && cut[place].voxel < voxel; ++place)
      solid.add(cut[place].voxel, 1, bits_of(place));
  };
  for (const auto [first, count] : coverage.whole.runs()) {
    add_cut_below(first);
    solid.add_whole(first, count);
  }
  add_cut_below(grid.voxel_count());
  return solid.take();
}

std::optional<RegionSolid> sample_solid(const Shape& shape, const Coverage& coverage, const Grid& grid,
                                        std::size_t budget) {
  auto solid = sample_solid(coverage, [&](const Point& at_cm) { return holds(shape, at_cm); }, grid, budget);
  const auto farthest = [&](const Point& direction) {
    return std::visit([&](const auto& kind) { return farthest_cm(kind, direction); }, shape);
  };
  add_tips(solid, farthest, bounds_of(shape), grid);
  return solid;
}

// Contours give a row's inside at once. So each point is the centre of a shifted grid, and a sweep along the
// voxels joins what those grids hold.
std::optional<RegionSolid> sample_solid(const ContourStack& stack, const Grid& grid, std::size_t budget) {
  const BoxShape bounds = grown(stack.bounds(), 2 * kSlicesLoweredCm);
  const auto layers_along = [&](std::size_t i) {
    const auto place = [&](double cm) {
      return std::clamp<double>((cm - grid.corner_cm[i]) / grid.voxel_cm[i], 0, grid.shape[i]);
    };
    const auto first = static_cast<int>(place(bounds.min_cm[i]));
    return std::array{first, static_cast<int>(std::ceil(place(bounds.max_cm[i]))) - first};
  };
  const std::array rows = layers_along(1);  // The first, and their number.
  const std::array slices = layers_along(2);
  // A row costs as much as several points do.
  const std::vector<Point> offsets = offsets_cm(grid, std::size_t(4) * rows[1] * slices[1], budget);

  std::vector<SolidBuilder> parts(slices[1], SolidBuilder(grid, offsets.size()));
  run_tasks(parts.size(), [&](std::size_t slice) {
    const int z = slices[0] + static_cast<int>(slice);
    const Point corner_cm = {grid.corner_cm[0], grid.corner_cm[1] + rows[0] * grid.voxel_cm[1],
                             grid.corner_cm[2] + z * grid.voxel_cm[2] - kSlicesLoweredCm};
    std::vector<std::uint64_t> changes;  // A voxel in the high half, and a point that enters or leaves there.
    for (std::size_t point = 0; point < offsets.size(); ++point) {
      const Mask inside = stack.mask_on(
          {{grid.shape[0], rows[1], 1}, grid.voxel_cm, points::plus(corner_cm, offsets[point])});
      for (const auto [first, count] : inside.runs()) {
        for (const std::uint64_t voxel : {first, first + count}) changes.push_back(voxel << 32 | point);
      }
    }
    std::ranges::sort(changes);
    std::vector<std::uint8_t> bits(offsets.size() / 8);
    for (std::size_t i = 0; i + 1 < changes.size(); ++i) {
      flip(bits, changes[i] & UINT32_MAX);
      const std::size_t voxel = changes[i] >> 32;
      if (const std::size_t count = (changes[i + 1] >> 32) - voxel; count > 0)
        parts[slice].add(index_of(0, rows[0], z, grid) + voxel, count, bits);
    }
  });
  SolidBuilder whole(grid, offsets.size());
  for (const SolidBuilder& part : parts) whole.append(part);
  std::optional<RegionSolid> solid = whole.take();
  add_tips(solid, [&](const Point& direction) { return stack.farthest_cm(direction); }, bounds, grid);
  return solid;
}

}  // namespace voxdose

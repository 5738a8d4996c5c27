#include "sim/setup/phantom/walls.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "sim/setup/solids/coverage.h"
#include "sim/source/rays.h"

namespace voxdose {
namespace {

using namespace points;

constexpr double kLeastWidthVoxels = 2;
constexpr double kLeastCosine = 0.9;
constexpr double kSnapShare = 1e-4;  // Of a voxel.
constexpr double kRoundingShare = 1e-9;
constexpr std::size_t kRays = 64;
constexpr int kLines = 8;  // Along each side of a column.

}  // namespace

std::optional<std::size_t> common_axis(std::span<const Source> sources) {
  std::optional<std::size_t> common;
  for (const Source& source : sources) {
    const std::vector<Ray> rays = sample_rays(source, kRays);
    Point sum{};
    for (const Ray& ray : rays) sum = plus(sum, ray.direction);
    const auto* longest = std::ranges::max_element(sum, {}, [](double part) { return std::abs(part); });
    const auto axis = static_cast<std::size_t>(longest - sum.data());
    if (std::abs(*longest) <= kLeastCosine * double(rays.size()) || common.value_or(axis) != axis) return {};
    common = axis;
  }
  return common;
}

Walls::Walls(std::span<const Shape> shapes, std::span<const double> densities_g_cm3, const Phantom& base,
             std::size_t axis)
    : shapes_(shapes),
      densities_g_cm3_(densities_g_cm3),
      base_(&base),
      axis_(axis),
      across_{(axis + 1) % 3, (axis + 2) % 3} {}

double Walls::density_g_cm3(std::uint32_t layer, std::size_t voxel) const {
  return layer == kBaseLayer ? base_->density_g_cm3[voxel] : densities_g_cm3_[layer];
}

bool Walls::is_wide(const Shape& shape) const {
  const BoxShape bounds = bounds_of(shape);
  return std::ranges::all_of(across_, [&](std::size_t i) {
    return bounds.max_cm[i] - bounds.min_cm[i] >= kLeastWidthVoxels * base_->grid.voxel_cm[i];
  });
}

bool Walls::has_wall_in(const Shape& shape, BoxShape box) const {
  if (std::isfinite(bend_radii_cm(shape)[axis_])) return false;
  const BoxShape bounds = bounds_of(shape);
  box.min_cm[axis_] = std::lerp(bounds.min_cm[axis_], bounds.max_cm[axis_], 0.25);
  box.max_cm[axis_] = std::lerp(bounds.min_cm[axis_], bounds.max_cm[axis_], 0.75);
  for (const std::size_t i : across_) {
    box.min_cm[i] += kSnapShare * base_->grid.voxel_cm[i];
    box.max_cm[i] -= kSnapShare * base_->grid.voxel_cm[i];
  }
  return overlap_of(shape, box) == Held::kPart;
}

bool Walls::take(std::size_t voxel, std::span<const LayerShare> shares) {
  const auto density_of = [&](const LayerShare& part) { return density_g_cm3(part.layer, voxel); };
  const auto [lightest, densest] = std::ranges::minmax(shares, {}, density_of);
  if (density_of(densest) - density_of(lightest) < kLeastWallStepGCm3) return false;
  if (densest.layer != kBaseLayer && !is_wide(shapes_[densest.layer])) return false;

  const Grid& grid = base_->grid;
  CutVoxel cut;
  cut.index = voxel;
  std::array<int, 3> place{};
  for (std::size_t i = 0, rest = voxel; i < 3; rest /= grid.shape[i++]) {
    place[i] = static_cast<int>(rest % grid.shape[i]);
    cut.box.min_cm[i] = grid.corner_cm[i] + place[i] * grid.voxel_cm[i];
    cut.box.max_cm[i] = cut.box.min_cm[i] + grid.voxel_cm[i];
  }
  for (const LayerShare& part : shares) {
    cut.density_g_cm3 += part.share * density_of(part);
    if (part.layer != kBaseLayer) cut.layers.push_back(part.layer);
  }
  const auto has_wall = [&](std::uint32_t layer) { return has_wall_in(shapes_[layer], cut.box); };
  if (std::ranges::none_of(cut.layers, has_wall)) return false;
  std::ranges::sort(cut.layers);
  columns_[{place[across_[0]], place[across_[1]]}].push_back(std::move(cut));
  return true;
}

void Walls::find_shares(const CutVoxel& voxel, int line) {
  const Point& size = base_->grid.voxel_cm;
  const int row = line / kLines;
  const int step = line % kLines;
  // The lattice of lines is slanted, so that no two have the same place along either axis.
  Point start = voxel.box.min_cm;
  start[across_[0]] += (row + (step + 0.5) / kLines) / kLines * size[across_[0]];
  start[across_[1]] += (step + 1 - (row + 0.5) / kLines) / kLines * size[across_[1]];
  Point span{};
  span[axis_] = size[axis_];
  divide_segment(shapes_, voxel.layers, start, span, stretches_);
  shares_.clear();
  for (const auto& [layer, stretch] : stretches_) {
    if (const double share = stretch.to - stretch.from; share > kRoundingShare)
      shares_.push_back({layer, share});
  }
}

double Walls::paint_column(const Column& column, double owed_g_cm3, const Painter& painter) {
  for (const CutVoxel& voxel : column) owed_g_cm3 += voxel.density_g_cm3;
  int best_line = 0;
  double least_left = HUGE_VAL;
  for (int line = 0; line < kLines * kLines; ++line) {
    double left = owed_g_cm3;
    for (const CutVoxel& voxel : column) {
      find_shares(voxel, line);
      for (const auto& [layer, share] : shares_) left -= share * density_g_cm3(layer, voxel.index);
    }
    if (std::abs(left) < std::abs(least_left)) std::tie(best_line, least_left) = std::pair(line, left);
  }
  for (const CutVoxel& voxel : column) {
    find_shares(voxel, best_line);
    painter(voxel.index, shares_);
  }
  return least_left;
}

/// Walks along each wall, so that one column's mass error is made up by its neighbours.
void Walls::paint(const Painter& painter) {
  while (!columns_.empty()) {
    double owed_g_cm3 = 0;
    std::vector ahead = {columns_.begin()->first};
    while (!ahead.empty()) {
      const auto [u, v] = ahead.back();
      ahead.pop_back();
      const auto column = columns_.extract({u, v});
      if (!column) continue;
      owed_g_cm3 = paint_column(column.mapped(), owed_g_cm3, painter);
      ahead.insert(ahead.end(), {{u - 1, v - 1}, {u + 1, v - 1}, {u + 1, v + 1}, {u - 1, v + 1}});
      ahead.insert(ahead.end(), {{u - 1, v}, {u, v - 1}, {u + 1, v}, {u, v + 1}});
    }
  }
}

}  // namespace voxdose

#include "sim/setup/phantom/painting.h"

#include <algorithm>
#include <vector>

#include "sim/core/input_error.h"
#include "sim/setup/phantom/blends.h"
#include "sim/setup/phantom/walls.h"
#include "sim/setup/solids/layers.h"
#include "sim/setup/solids/region_voxels.h"

namespace voxdose {
namespace {

constexpr double kBlendTolerance = 0.005;
constexpr double kSameSurfaceShare = 0.02;  // Of a voxel.

/// Does nothing unless the region lies in the shape.
void round_to_region(std::uint32_t layer, const Coverage& shape, const Coverage& region, const Grid& grid,
                     RoundedVoxels& rounded) {
  const auto left_over = [&](const CutVoxel& cut) { return shape.share_of(cut.voxel) - cut.share; };
  if (std::ranges::any_of(region.cut,
                          [&](const CutVoxel& cut) { return left_over(cut) < -kSameSurfaceShare; }))
    return;
  const Mask mask = choose_voxels(region, grid).mask;
  for (const CutVoxel& cut : region.cut) {
    if (holds(mask, cut.voxel)) {
      rounded[{cut.voxel, layer}] = true;
    } else if (left_over(cut) < kSameSurfaceShare) {
      rounded.try_emplace({cut.voxel, layer}, false);
    }
  }
}

RoundedVoxels round_to_regions(std::span<const FilledShape> shapes, std::span<const Shape> regions,
                               const Grid& grid) {
  RoundedVoxels rounded;
  for (std::uint32_t layer = 0; layer < shapes.size(); ++layer) {
    const FilledShape& filled = shapes[layer];
    if (!follows_its_region(filled)) continue;
    const bool is_gas = filled.density_g_cm3 < kDensestGasGCm3;
    const Shape bounds = grown(bounds_of(filled.shape), 1e-7);
    std::optional<Coverage> coverage;
    for (const Shape& region : regions) {
      if (is_gas ? overlap_of(bounds, bounds_of(region)) != Held::kWhole : !are_same(filled.shape, region))
        continue;
      if (!coverage) coverage = coverage_of(filled.shape, grid);
      if (!coverage->cut.empty()) round_to_region(layer, *coverage, coverage_of(region, grid), grid, rounded);
    }
  }
  return rounded;
}

}  // namespace

std::size_t paint(std::span<const FilledShape> shapes, std::span<const Shape> regions,
                  std::optional<std::size_t> beam_axis, Phantom& phantom) {
  const auto filled = [&](std::uint32_t layer, std::size_t first, std::size_t count) {
    std::fill_n(&phantom.material[first], count, shapes[layer].material);
    std::fill_n(&phantom.density_g_cm3[first], count, static_cast<float>(shapes[layer].density_g_cm3));
  };
  Blender blender(phantom.materials, kBlendTolerance);
  std::vector<Ingredient> ingredients;
  const auto shared = [&](std::size_t voxel, std::span<const LayerShare> shares) {
    ingredients.clear();
    double density = 0;
    for (const auto& [layer, share] : shares) {
      const bool is_base = layer == kBaseLayer;
      ingredients.push_back({is_base ? phantom.material[voxel] : shapes[layer].material,
                             share * (is_base ? phantom.density_g_cm3[voxel] : shapes[layer].density_g_cm3)});
      density += ingredients.back().density_g_cm3;
    }
    const auto vacuum = std::ranges::find(ingredients, 0.0, &Ingredient::density_g_cm3);
    const bool is_empty = density < kMinDensityGCm3 && vacuum != ingredients.end();
    phantom.material[voxel] = is_empty ? vacuum->material : blender.add(voxel, ingredients);
    phantom.density_g_cm3[voxel] = is_empty ? 0 : static_cast<float>(density);
  };
  std::vector<Shape> layers(shapes.size());
  std::ranges::transform(shapes, layers.begin(), &FilledShape::shape);
  std::vector<double> densities_g_cm3(shapes.size());
  std::ranges::transform(shapes, densities_g_cm3.begin(), &FilledShape::density_g_cm3);
  const RoundedVoxels rounded = round_to_regions(shapes, regions, phantom.grid);

  std::optional<Walls> walls;
  if (beam_axis && !shapes.empty()) walls.emplace(layers, densities_g_cm3, phantom, *beam_axis);
  const auto shared_or_in_wall = [&](std::size_t voxel, std::span<const LayerShare> shares) {
    const auto next = rounded.lower_bound({voxel, 0});
    const bool is_rounded = next != rounded.end() && next->first.first == voxel;
    if (is_rounded || !walls || !walls->take(voxel, shares)) shared(voxel, shares);
  };
  visit_layers(layers, phantom.grid, {filled, shared_or_in_wall}, rounded);
  if (walls) walls->paint(shared);
  return blender.finish(phantom);
}

void check_shape(const Shape& shape, const Grid& grid, std::string_view where) {
  const BoxShape bounds = bounds_of(shape);
  const auto is_wide = [&](std::size_t axis) { return bounds.max_cm[axis] > bounds.min_cm[axis]; };
  if (!(volume_cm3(shape) > 0 && is_wide(0) && is_wide(1) && is_wide(2)))
    throw InputError(where, "this shape has no volume. Give it radii above 0, or its lower corner first.");
  if (overlap_of(shape, bounds_of(grid)) == Held::kNone) {
    throw InputError(
        where,
        "this shape lies outside the grid ({}), so it would have no effect. Move it, or extend the grid.",
        format_extent(grid));
  }
}

}  // namespace voxdose

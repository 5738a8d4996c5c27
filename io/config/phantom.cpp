// The keys "grid", "phantom" and "allow".

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "io/base/json.h"
#include "io/config/keys.h"
#include "sim/core/point.h"
#include "sim/setup/solids/covering_grid.h"

namespace voxdose {
namespace {

constexpr std::size_t kMaxShapes = 10'000;

Point read_voxel_cm(const JsonNode& grid) {
  return read_point(grid.at("voxel_cm", "a voxel's size along x, y and z"), kMinVoxelCm, kMaxVoxelCm);
}

Grid read_grid(const JsonNode& node) {
  node.allow_keys({"shape", "voxel_cm", "corner_cm"});
  Grid grid;
  const JsonNode shape = node.at("shape", "the number of voxels along x, y and z");
  const auto counts = shape.items(3, 3);
  for (std::size_t i = 0; i < 3; ++i) grid.shape[i] = static_cast<int>(counts[i].count(1, kMaxVoxelsPerAxis));
  grid.voxel_cm = read_voxel_cm(node);
  grid.corner_cm = read_point(node.at("corner_cm", "the grid's lowest corner, [x, y, z]"));
  return grid;
}

Grid read_cropping_grid(const JsonNode& node, const Lattice& lattice) {
  const Grid grid = read_grid(node);
  const Extent image = extent_of(lattice);
  for (std::size_t i = 0; i < 3; ++i) {
    const double high_cm = grid.corner_cm[i] + grid.shape[i] * grid.voxel_cm[i];
    if (high_cm <= image.low_cm[i] || grid.corner_cm[i] >= image.high_cm[i]) {
      node.fail("the grid ({}) misses the image ({}). Give its corner in the image's coordinates, in cm.",
                format_extent(grid), format_extent(natural_grid(lattice)));
    }
  }
  return grid;
}

void read_file_grid(const std::optional<JsonNode>& node, const Lattice& lattice, PhantomPlan& plan) {
  if (!node) {
    plan.grid = natural_grid(lattice);
    const auto [finest, coarsest] = std::ranges::minmax(plan.grid.voxel_cm);
    if (finest < kMinVoxelCm || coarsest > kMaxVoxelCm) {
      throw InputError(plan.where,
                       "the file's voxels measure {:g} to {:g} cm, and the limits are {:g} and {:g} cm. "
                       "Check its unit of length, or resample it with \"grid\".",
                       finest, coarsest, kMinVoxelCm, kMaxVoxelCm);
    }
    return;
  }
  node->allow_keys({"shape", "voxel_cm", "corner_cm"});
  plan.is_cropped = node->find("shape") || node->find("corner_cm");
  const auto grid =
      plan.is_cropped ? read_cropping_grid(*node, lattice) : covering_grid(lattice, read_voxel_cm(*node));
  if (!grid) {
    node->fail(
        "the image would need more than {} voxels along an axis, or {} in all. Use larger voxels, or crop "
        "it.",
        kMaxVoxelsPerAxis, kMaxVoxels);
  }
  plan.grid = *grid;
}

FilledShape read_filled_shape(const JsonNode& node, const Grid& grid, MaterialIndex& materials) {
  const Shape shape = read_shape(node, {"material", "density_g_cm3"});
  const auto [material, density_g_cm3] = read_matter(node, materials);
  check_shape(shape, grid, node.where());
  return {shape, material, density_g_cm3};
}

Allowances read_allowances(const JsonNode& node) {
  Allowances allow;
  const std::array all = {&allow.cropping, &allow.beams_inside, &allow.coarse_regions};
  Words words(all.size());
  std::ranges::transform(all, words.begin(), &Allowance::word);
  for (const JsonNode& item : node.items(0, all.size())) all.at(item.choice(words))->is_given = true;
  return allow;
}

}  // namespace

PhantomPlan read_phantom_plan(const JsonNode& root, const GivenImages& images, Notes& notes) {
  const JsonNode node = root.at("phantom", R"(for example {"fill": "water"})");
  node.allow_keys({"fill", "ct", "series", "calibration", "assume_hu", "labels", "egsphant", "materials",
                   "shapes", "outside"});
  PhantomPlan plan;
  plan.where = node.where();
  if (const auto allow = root.find("allow")) plan.allow = read_allowances(*allow);
  MaterialIndex materials = read_materials(root.find("materials"));
  plan.image = read_phantom_image(node, images, materials, notes);
  if (plan.image) {
    read_file_grid(root.find("grid"), plan.image->lattice, plan);
  } else {
    plan.grid = read_grid(root.at("grid", R"(an object with "shape", "voxel_cm" and "corner_cm")"));
    use_material(node.at("fill", "the material of the voxels that no shape holds"), materials);
  }
  if (const auto shapes = node.find("shapes")) {
    for (const JsonNode& shape : shapes->items(0, kMaxShapes)) {
      plan.shapes.push_back(read_filled_shape(shape, plan.grid, materials));
    }
  }
  plan.materials = materials.used();
  if (const auto outside = node.find("outside")) {
    const std::uint8_t index = use_material(*outside, materials);
    plan.outside = materials.used()[index];
    if (plan.outside.density_g_cm3 >= kDensestGasGCm3) {
      plan.allow.cropping.require(outside->where(),
                                  "particles cross this material only on their way in, and none that leaves "
                                  "the grid comes back, so the dose would lack its scatter.",
                                  R"(Extend the grid over the material, and keep "outside" for a gas.)",
                                  notes);
    }
  }
  return plan;
}

}  // namespace voxdose

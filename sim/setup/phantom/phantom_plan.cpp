#include "sim/setup/phantom/phantom_plan.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "sim/core/host_memory.h"
#include "sim/core/parallel.h"
#include "sim/result/summary.h"
#include "sim/setup/phantom/covered_shapes.h"

namespace voxdose {
namespace {

constexpr double kSameDensityShare = 1e-3;
constexpr double kResamplingTolerance = 0.1;
/// A calibration's materials stand for all that lies between them: half the step from soft tissue to bone.
constexpr double kCtBlendTolerance = 0.35;

void note_resampling(const PhantomPlan& plan, const MatterImage& image, const Phantom& phantom,
                     Notes& notes) {
  const Grid& grid = phantom.grid;
  const bool is_cropped =
      plan.is_cropped && overlap_of(grown(bounds_of(grid), 1e-4), bounds_of(image.lattice)) != Held::kWhole;
  const bool is_resampled = !shares_voxels(image.lattice, grid);
  if (!is_resampled && !is_cropped) return;
  std::string_view kind;
  if (!std::ranges::all_of(image.lattice.faces, &std::vector<double>::empty)) kind = "unequal ";
  if (!shears_of(image.lattice).is_aligned()) kind = "tilted or oblique ";
  const std::string resampled = fmt::format("resampled to {:.4g} cm", fmt::join(grid.voxel_cm, " x "));
  const auto add_voxel = [&](double& sum, std::size_t voxel) { sum += phantom.density_g_cm3[voxel]; };
  const double kept_g = grid.voxel_volume_cm3() * add_up<double>(grid.voxel_count(), add_voxel);
  notes.push_back(fmt::format("{}: its {}voxels are {}{}{}. The grid holds {:.6g} g of its {:.6g} g.",
                              plan.image->name, kind, is_resampled ? resampled : "",
                              is_resampled && is_cropped ? " and " : "", is_cropped ? "cropped" : "", kept_g,
                              mass_g(image)));
}

/// Sets each material's nominal density to its voxels' mean by mass, since electrons lose energy by mass.
void set_nominal_densities(Phantom& phantom) {
  const MaterialSums sums = sum_by_material(phantom.material, phantom.density_g_cm3);
  for (std::size_t i = 0; i < phantom.materials.size(); ++i) {
    if (sums.densities[i] == 0) continue;
    double& nominal = phantom.materials[i].density_g_cm3;
    const double typical = sums.squared_densities[i] / sums.densities[i];
    if (std::abs(typical / nominal - 1) > kSameDensityShare) nominal = typical;
  }
}

/// Adds a note on the mixed voxels, if any, whose blends found no room among the materials.
void note_unblended(std::size_t voxels, const PhantomPlan& plan, Notes& notes) {
  if (voxels == 0) return;
  notes.push_back(
      fmt::format("{}: a phantom may use {} materials, which leaves no room to blend those of {} mixed "
                  "voxels. Each has its true mass, but all of its main material.",
                  plan.where, kMaxMaterials, voxels));
}

/// Puts the image's voxels on the plan's grid, and notes what that changed. Each material takes the nominal
/// density of its voxels.
Phantom resampled_phantom(const MatterImage& image, const PhantomPlan& plan, Notes& notes) {
  Blender blender(plan.materials, plan.image->calibration.empty() ? kResamplingTolerance : kCtBlendTolerance);
  Phantom phantom = resample(image, plan.grid, &blender);
  note_resampling(plan, image, phantom, notes);
  phantom.materials = plan.materials;
  mark_vacuum(phantom, plan.where);
  note_unblended(blender.finish(phantom), plan, notes);
  set_nominal_densities(phantom);
  return phantom;
}

Phantom filled_phantom(const PhantomPlan& plan) {
  const std::size_t voxels = plan.grid.voxel_count();
  Phantom phantom{plan.grid, plan.materials, large_vector<std::uint8_t>(voxels), large_vector<float>(voxels)};
  const auto density = static_cast<float>(plan.materials[0].density_g_cm3);
  run_steps(voxels, [&](std::size_t voxel) { phantom.density_g_cm3[voxel] = density; });
  return phantom;
}

/// Shapes of one kind that follow each other are painted at once. Returns as `paint` does.
std::size_t paint_in_groups(const PhantomPlan& plan, std::span<const Shape> regions,
                            std::optional<std::size_t> beam_axis, Phantom& phantom, Notes& notes) {
  const bool is_ct = plan.image && !plan.image->calibration.empty();
  std::size_t unblended = 0;
  CoveredShapes covered(plan);
  for (auto first = plan.shapes.begin(); first != plan.shapes.end();) {
    const auto end = std::find_if(first, plan.shapes.end(), [&](const FilledShape& filled) {
      return filled.is_plain() != first->is_plain() || filled.is_bolus != first->is_bolus;
    });
    for (auto each = first; each != end; ++each) covered.check(each - plan.shapes.begin(), phantom, notes);
    unblended += first->is_plain() ? paint({first, end}, regions, beam_axis, phantom)
                                   : paint_solids({first, end}, is_ct ? kCtBlendTolerance : kBlendTolerance,
                                                  phantom, notes);
    first = end;
  }
  return unblended;
}

/// Each material costs tables, and the densest one slows photon tracking, even if no voxel holds it.
void keep_materials_in_use(Phantom& phantom) {
  const auto blocks = map_blocks(phantom.material.size(), [&](std::size_t first, std::size_t end) {
    std::array<bool, kMaxMaterials> is_held{};
    for (const std::uint8_t material : std::span(phantom.material).subspan(first, end - first))
      is_held[material] = true;
    return is_held;
  });
  std::array<std::uint8_t, kMaxMaterials> new_index{};
  std::vector<Material> kept;
  for (std::size_t index = 0; index < phantom.materials.size(); ++index) {
    new_index[index] = static_cast<std::uint8_t>(kept.size());
    if (std::ranges::any_of(blocks, [&](const auto& is_held) { return is_held[index]; }))
      kept.push_back(phantom.materials[index]);
  }
  if (kept.size() == phantom.materials.size()) return;
  run_steps(phantom.material.size(),
            [&](std::size_t voxel) { phantom.material[voxel] = new_index[phantom.material[voxel]]; });
  phantom.materials = std::move(kept);
}

MatterImage fill_labels(std::vector<float> values, const LabelMap& map, const std::string& path) {
  constexpr std::size_t kMaxLabelsListed = 20;
  MatterImage image;
  reserve_large(image.material, values.size());
  std::set<float> unmapped;
  std::optional<float> previous;  // Labels come in runs.
  LabelMap::Matter filling;
  for (float& value : values) {
    if (value != previous) {
      if (value != std::floor(value)) {
        throw InputError(path,
                         "it holds the value {}, so it is not an image of labels. For a CT scan, use \"ct\".",
                         value);
      }
      previous = value;
      const auto found = map.by_label.find(value);
      if (found == map.by_label.end() && !map.others && unmapped.size() < kMaxLabelsListed)
        unmapped.insert(value);
      filling = found != map.by_label.end() ? found->second : map.others.value_or(LabelMap::Matter{});
    }
    image.material.push_back(filling.material);
    value = filling.density_g_cm3;
  }
  if (!unmapped.empty()) {
    throw InputError(map.where, "no material is given for the labels {}{}. Add each, or a \"default\".",
                     fmt::join(unmapped, ", "),
                     unmapped.size() == kMaxLabelsListed ? " and perhaps more" : "");
  }
  image.density_g_cm3 = std::move(values);
  return image;
}

}  // namespace

void mark_vacuum(Phantom& phantom, const std::string& where) {
  const auto is_empty = [](float density) { return density < static_cast<float>(kMinDensityGCm3); };
  const auto count_empty = [&](std::size_t& count, std::size_t voxel) {
    count += is_empty(phantom.density_g_cm3[voxel]) ? 1 : 0;
  };
  if (add_up<std::size_t>(phantom.material.size(), count_empty) == 0) return;
  std::vector<Material>& materials = phantom.materials;
  const auto vacuum =
      static_cast<std::size_t>(std::ranges::find_if(materials, &Material::is_vacuum) - materials.begin());
  if (vacuum == kMaxMaterials)
    throw InputError(where, "a phantom may use {} materials, and its empty voxels need one. Use fewer.",
                     kMaxMaterials);
  if (vacuum == materials.size()) materials.emplace_back().name = "vacuum";
  run_steps(phantom.material.size(), [&](std::size_t voxel) {
    if (!is_empty(phantom.density_g_cm3[voxel])) return;
    phantom.density_g_cm3[voxel] = 0;
    phantom.material[voxel] = static_cast<std::uint8_t>(vacuum);
  });
}

PhantomImage label_image(const ImageFile& labels, const std::string& name, const LabelMap& map) {
  return {.name = name,
          .lattice = tidied(labels.lattice),
          .patient = labels.patient,
          .series = labels.series,
          .read = [=](Notes& notes) {
            require_image_memory(labels.lattice, sizeof(float) + 1, name);
            return fill_labels(labels.read_values(notes), map, name);
          }};
}

Phantom build_phantom(const PhantomPlan& plan, const MatterImage* image, std::span<const Shape> regions,
                      std::optional<std::size_t> beam_axis, Notes& notes) {
  const auto has_material = [&](const FilledShape& shape) { return shape.material < plan.materials.size(); };
  if (plan.materials.empty() || plan.materials.size() > kMaxMaterials ||
      !std::ranges::all_of(plan.shapes, has_material))
    throw InputError(plan.where, "give it 1 to {} materials, and each shape the index of one.",
                     kMaxMaterials);
  Phantom phantom = image != nullptr ? resampled_phantom(*image, plan, notes) : filled_phantom(plan);
  note_unblended(paint_in_groups(plan, regions, beam_axis, phantom, notes), plan, notes);
  if (plan.image || !plan.shapes.empty()) keep_materials_in_use(phantom);
  return phantom;
}

}  // namespace voxdose

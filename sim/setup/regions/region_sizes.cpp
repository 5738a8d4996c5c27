#include "sim/setup/regions/region_sizes.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <set>
#include <variant>

#include "sim/core/text.h"

namespace voxdose {
namespace {

using namespace points;

constexpr double kVolumeTolerance = 0.02;
constexpr double kLeastInsideShare = 0.4;
constexpr double kLeastInsideShareOfSlab = 0.9;
constexpr double kForeignMassShare = 0.1;
constexpr double kSameDensityShare = 1e-3;
constexpr std::size_t kMaxListed = 50;

bool lies_in(const BoxShape& box, const Grid& grid) {
  const double margin_cm = 0.02 * std::ranges::min(grid.voxel_cm);
  return overlap_of(grown(bounds_of(grid), margin_cm), box) == Held::kWhole;
}

/// A box or a cylinder that reaches past the grid stands for its part within. So does an ellipsoid along an
/// axis on which it passes both of the grid's faces.
bool has_ends_of_its_own(const RegionEntry& entry, const Grid& grid) {
  const auto* shape = std::get_if<Shape>(&entry.source);
  if (shape == nullptr) return true;
  const BoxShape own = bounds_of(*shape);
  const BoxShape box = bounds_of(grid);
  for (std::size_t i = 0; i < 3; ++i) {
    if (own.min_cm[i] < box.min_cm[i] && own.max_cm[i] > box.max_cm[i]) return false;
  }
  return std::holds_alternative<EllipsoidShape>(*shape);
}

/// Whether a region in gas has voxels at its surface that hold denser matter, whose dose would outweigh the
/// gas's.
bool has_walls(const Shape& shape, const Mask& mask, const Phantom& phantom) {
  double gas = 0;
  double wall = 0;
  mask.for_each_voxel([&](std::size_t voxel) {
    const double density = phantom.density_g_cm3[voxel];
    (density < kDensestGasGCm3 ? gas : wall) += density;
  });
  if (gas == 0 || wall <= kForeignMassShare * gas) return false;
  const Mask inner = coverage_of(shape, phantom.grid).whole;
  bool is_gas = inner.voxel_count() > 0;
  inner.for_each_voxel(
      [&](std::size_t voxel) { is_gas = is_gas && phantom.density_g_cm3[voxel] < kDensestGasGCm3; });
  return is_gas;
}

bool holds_only(const FilledShape& filled, const Mask& mask, const Phantom& phantom) {
  bool is_same = true;
  mask.for_each_voxel([&](std::size_t voxel) {
    is_same = is_same && phantom.material[voxel] == filled.material &&
              std::abs(phantom.density_g_cm3[voxel] / filled.density_g_cm3 - 1) < kSameDensityShare;
  });
  return is_same;
}

/// What is wrong with the region's voxels, or nothing.
std::string coarseness_of(const RegionEntry& entry, const RegionVoxels& voxels, const PhantomPlan& plan,
                          const Phantom& phantom) {
  const double held_cm3 = double(voxels.mask.voxel_count()) * plan.grid.voxel_volume_cm3();
  if (std::abs(held_cm3 / voxels.in_grid_cm3 - 1) > kVolumeTolerance)
    return fmt::format("{:.3g} for {:.3g} cm3", held_cm3, voxels.in_grid_cm3);
  if (voxels.inside_share < kLeastInsideShare) return "thinner than its voxels";
  const auto* shape = std::get_if<Shape>(&entry.source);
  if (shape == nullptr || voxels.inside_share == 1) return "";
  const bool is_blended_slab = std::ranges::any_of(plan.shapes, [&](const FilledShape& filled) {
    return !follows_its_region(filled) && are_same(filled.shape, *shape) &&
           !holds_only(filled, voxels.mask, phantom);
  });
  if ((is_blended_slab && voxels.inside_share < kLeastInsideShareOfSlab) ||
      has_walls(*shape, voxels.mask, phantom))
    return "its voxels hold the matter around it too";
  return "";
}

std::optional<Shape> shape_of(const Volume& volume) {
  const auto& [u, v, w] = volume.step_cm;
  const Point& centre = volume.origin_cm;
  if (volume.form == VolumeForm::kCylinder)
    return CylinderShape{minus(centre, w), plus(centre, w), length(u)};
  const Point size = {u[0], v[1], w[2]};
  if (volume.form == VolumeForm::kBall) return EllipsoidShape{centre, size};
  if (volume.activity.size() > 1) return std::nullopt;
  return BoxShape{minus(centre, scaled(size, 0.5)), plus(centre, scaled(size, 0.5))};
}

}  // namespace

void Culprits::add(const RegionEntry& entry, std::string_view detail) {
  if (count++ == 0) where = entry.where;
  if (count <= kMaxListed) names.push_back(fmt::format("{} ({})", in_quotes(entry.name), detail));
}

std::string Culprits::listed() const {
  return fmt::format("{}{}", fmt::join(names, ", "),
                     count > kMaxListed ? fmt::format(" and {} more", count - kMaxListed) : "");
}

FoundRegion find_shape(const Shape& shape, const Grid& grid) {
  return {choose_voxels(coverage_of(shape, grid), grid), volume_cm3(shape)};
}

FoundRegion find_contours(const ContourStack& stack, const Grid& grid) {
  const double own_cm3 = stack.volume_cm3();
  Mask centres = stack.mask_on(grid);
  if (centres_suffice(centres, own_cm3, grid)) return {{std::move(centres), own_cm3}, own_cm3};
  const BoxShape bounds = stack.bounds();
  const Coverage coverage =
      sampled_coverage([&](const Grid& fine) { return stack.mask_on(fine); }, bounds, grid);
  return {choose_voxels(coverage, grid, lies_in(bounds, grid) ? std::optional(own_cm3) : std::nullopt),
          own_cm3};
}

void find_labels(const Image& image, const std::multimap<float, std::size_t>& regions_of_label,
                 const Grid& grid, std::span<FoundRegion> found) {
  const std::map<float, double> label_cm3 = label_volumes_cm3(image.lattice, image.values);
  for (const auto& [label, region] : regions_of_label) found[region].own_cm3 += label_cm3.at(label);
  constexpr float kOutside = -1;
  const std::vector<float> centres = sample_at_centres(image, grid, kOutside);
  for (std::size_t first = 0, end = 0; first < centres.size(); first = end) {
    for (++end; end < centres.size() && centres[end] == centres[first];) ++end;
    for (auto [at, last] = regions_of_label.equal_range(centres[first]); at != last; ++at)
      found[at->second].voxels.mask.add(first, end - first);
  }

  const bool are_centres_exact = shares_voxels(image.lattice, grid);
  std::multimap<float, std::size_t> unsettled;
  std::set<std::size_t> unsettled_regions;
  for (const auto& [label, region] : regions_of_label) {
    auto& [voxels, own_cm3] = found[region];
    voxels.in_grid_cm3 = double(voxels.mask.voxel_count()) * grid.voxel_volume_cm3();
    if (are_centres_exact || centres_suffice(voxels.mask, own_cm3, grid)) continue;
    unsettled.emplace(label, region);
    unsettled_regions.insert(region);
  }
  if (unsettled.empty()) return;
  const std::vector<Coverage> coverages =
      coverage_of_labels(image.lattice, image.values, unsettled, found.size(), grid);
  for (const std::size_t region : unsettled_regions)
    found[region].voxels = choose_voxels(coverages[region], grid);
}

void check_regions(std::span<const RegionEntry> entries, std::span<const FoundRegion> found,
                   const PhantomPlan& plan, const Phantom& phantom, Notes& notes) {
  const std::string extent = format_extent(plan.grid);
  Culprits cut;
  Culprits coarse;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const RegionEntry& entry = entries[i];
    const auto& [voxels, own_cm3] = found[i];
    if (voxels.mask.voxel_count() == 0) {
      throw InputError(
          entry.where,
          "{} holds no voxel's centre. Check that it lies in the grid ({}), or use smaller voxels.",
          in_quotes(entry.name), extent);
    }
    if (mass_g(voxels.mask, phantom) == 0) {
      throw InputError(entry.where, "{} is all vacuum, so it has no mass and no dose. Move it, or remove it.",
                       in_quotes(entry.name));
    }
    if (voxels.in_grid_cm3 < (1 - kVolumeTolerance) * own_cm3 && has_ends_of_its_own(entry, plan.grid))
      cut.add(entry, fmt::format("{:.3g} for {:.3g} cm3", voxels.in_grid_cm3, own_cm3));
    if (const std::string fault = coarseness_of(entry, voxels, plan, phantom); !fault.empty())
      coarse.add(entry, fault);
  }
  if (cut.count > 0) {
    plan.allow.cropping.require(
        cut.where,
        fmt::format("the grid cuts off part of {}, so the doses are of the rest only.", cut.listed()),
        fmt::format("Extend the grid ({}), or leave such regions out.", extent), notes);
  }
  if (coarse.count > 0) {
    plan.allow.coarse_regions.require(
        coarse.where,
        fmt::format("a region is made of whole voxels, and some are too small for the grid: {}.",
                    coarse.listed()),
        "Use smaller voxels, put a box's faces on theirs, or leave such regions out.", notes);
  }
}

bool fill_region_of_same_shape(Source& source, std::span<const Shape> regions, const Grid& grid) {
  const auto shape = source.volume() ? shape_of(*source.volume()) : std::nullopt;
  if (!shape || !lies_in(bounds_of(*shape), grid)) return false;
  const auto region =
      std::ranges::find_if(regions, [&](const Shape& other) { return are_same(*shape, other); });
  if (region == regions.end()) return false;
  const RegionVoxels voxels = find_shape(*region, grid).voxels;
  if (voxels.inside_share < 1)
    source.kind = VolumeSource{std::make_shared<const Volume>(volume_of(voxels.mask, grid))};
  return true;
}

}  // namespace voxdose

#include "sim/setup/regions/region_sizes.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "sim/core/text.h"

namespace voxdose {
namespace {

constexpr double kVolumeTolerance = 0.02;
constexpr double kLeastInsideShare = 0.4;
constexpr double kLeastInsideShareOfSlab = 0.9;
constexpr double kForeignMassShare = 0.1;
constexpr double kSameDensityShare = 1e-3;
constexpr std::size_t kMaxListed = 50;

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

}  // namespace

std::string list_of(std::vector<std::string> words, std::size_t most) {
  const std::size_t count = words.size();
  words.resize(std::min(count, most));
  return fmt::format("{}{}", fmt::join(words, ", "),
                     count > most ? fmt::format(" and {} more", count - most) : "");
}

void Culprits::add(const RegionEntry& entry, std::string_view detail) {
  if (names.empty()) where = entry.where;
  names.push_back(fmt::format("{} ({})", in_quotes(entry.name), detail));
}

std::string Culprits::listed() const { return list_of(names, kMaxListed); }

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
  if (!cut.names.empty()) {
    plan.allow.cropping.require(
        cut.where,
        fmt::format("the grid cuts off part of {}, so the doses are of the rest only.", cut.listed()),
        fmt::format("Extend the grid ({}), or leave such regions out.", extent), notes);
  }
  if (!coarse.names.empty()) {
    plan.allow.coarse_regions.require(
        coarse.where,
        fmt::format("a region is made of whole voxels, and some are too small for the grid: {}.",
                    coarse.listed()),
        "Use smaller voxels, put a box's faces on theirs, or leave such regions out.", notes);
  }
}

}  // namespace voxdose

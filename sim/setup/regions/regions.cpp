#include "sim/setup/regions/regions.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "sim/core/parallel.h"
#include "sim/core/text.h"
#include "sim/setup/regions/region_checks.h"
#include "sim/setup/regions/true_shapes.h"

namespace voxdose {
namespace {

using namespace points;

constexpr std::size_t kMaxListedWords = 12;
/// The share of its whole voxels that a sphere about eight voxels wide fills.
constexpr double kLeastFineShare = 0.9;

/// Calls visit(value, first, count) for each stretch of equal values.
template <class Visit>
void for_each_stretch(const std::vector<float>& values, Visit visit) {
  for (std::size_t first = 0, end = 0; first < values.size(); first = end) {
    for (++end; end < values.size() && values[end] == values[first];) ++end;
    visit(values[first], first, end - first);
  }
}

/// A mask that was smoothed or resampled has fractions at its edge. Other images must hold labels.
std::map<float, std::size_t> count_labels(Image& image, const std::string& where, Notes& notes) {
  // Statistical packages mark what lies outside a mask with NaN.
  std::ranges::replace_if(image.values, [](float value) { return std::isnan(value); }, 0.0F);
  const auto is_whole = [](float value) { return value >= 0 && value == std::floor(value); };
  const auto stray = std::ranges::find_if_not(image.values, is_whole);
  if (stray != image.values.end()) {
    if (!std::ranges::all_of(image.values, [](float value) { return value >= 0 && value <= 1; })) {
      throw InputError(
          where, "it holds {:g}, so it is not a mask or a label image. Give one of whole numbers from 0.",
          *stray);
    }
    notes.push_back(fmt::format("{}: the mask has fractions, and those from 0.5 count as inside.", where));
    for (float& value : image.values) value = std::round(value);
  }
  std::map<float, std::size_t> counts;
  for_each_stretch(image.values,
                   [&](float label, std::size_t, std::size_t count) { counts[label] += count; });
  return counts;
}

/// What a region takes from a file.
struct Choice {
  std::size_t region = 0;
  std::size_t layer = 0;
  std::vector<float> labels;  ///< Empty for all but 0.
};

/// Several overlapping segments may have the same label. The region's name then tells which is meant.
std::size_t layer_of_labels(const RegionEntry& entry, const std::vector<NamedSegment>& segments) {
  const std::vector<float>& labels = std::get<ImageSelection>(entry.source).labels;
  std::vector<std::string> names;
  std::vector<std::size_t> layers;
  for (const NamedSegment& segment : segments) {
    if (std::ranges::count(labels, segment.label.value_or(1)) == 0) continue;
    names.push_back(segment.name);
    layers.push_back(segment.layer);
  }
  if (!layers.empty() && std::ranges::count(layers, layers[0]) == std::ssize(layers)) return layers[0];
  if (const auto named = matching_names(names, entry.name); named.size() == 1 && labels.size() == 1)
    return layers[named[0]];
  names.clear();
  for (const NamedSegment& segment : segments) names.push_back(in_quotes(segment.name));
  throw InputError(
      entry.where,
      "the file's segments overlap, and the label {} does not tell which is meant. Give the file "
      "as \"mask\", and set \"segment\" to one of: {}.",
      fmt::join(labels, " or "), list_of(names, kMaxListedWords));
}

Choice choose(std::size_t region, const RegionEntry& entry, const Segmentation& file) {
  const auto& selection = std::get<ImageSelection>(entry.source);
  const bool has_layers = file.layers.size() > 1;
  if (!selection.labels.empty())
    return {region, has_layers ? layer_of_labels(entry, file.segments) : 0, selection.labels};

  const std::vector<std::string> names = names_of(file.segments);
  if (!selection.segment && !has_layers && matching_names(names, entry.name).empty()) return {region, 0, {}};
  if (names.empty())
    throw InputError(entry.where, R"({} names no segments. Use "label" in place of "segment".)",
                     selection.name);
  const NamedSegment& segment =
      file.segments[find_name(names, selection.segment.value_or(entry.name), "segment", entry.where)];
  return {region, segment.layer, segment.label ? std::vector{*segment.label} : std::vector<float>()};
}

std::map<std::size_t, std::vector<Choice>> choose_by_layer(const std::vector<std::size_t>& regions,
                                                           const std::vector<RegionEntry>& entries,
                                                           const Segmentation& file) {
  std::map<std::size_t, std::vector<Choice>> choices_of_layer;
  for (const std::size_t region : regions) {
    const Choice choice = choose(region, entries[region], file);
    choices_of_layer[choice.layer].push_back(choice);
  }
  return choices_of_layer;
}

/// The labels that the region takes and the image has.
std::vector<float> labels_taken(const RegionEntry& entry, const std::vector<float>& wanted,
                                const std::map<float, std::size_t>& counts, Notes& notes) {
  const std::string& file = std::get<ImageSelection>(entry.source).name;
  std::vector<float> taken;
  for (const float label : counts | std::views::keys) {
    if (wanted.empty() ? label != 0 : std::ranges::count(wanted, label) > 0) taken.push_back(label);
  }
  if (taken.empty()) {
    std::vector<std::string> present;
    for (const float label : counts | std::views::keys) present.push_back(fmt::format("{:.0f}", label));
    throw InputError(
        entry.where, "{} is empty: {} has {}, only {}. Check the file, or remove the region.",
        in_quotes(entry.name), file,
        wanted.empty() ? "nothing marked" : fmt::format("no label {}", fmt::join(wanted, " or ")),
        list_of(present, kMaxListedWords));
  }
  if (wanted.empty() && taken.size() > 1) {
    notes.push_back(fmt::format("{}: the mask has {} labels, and all count. \"label\" picks one.",
                                entry.where, taken.size()));
  }
  return taken;
}

/// The voxels that have one of the labels or, if there are none, a value above 0.
Mask marked_voxels(const std::vector<float>& values, const std::vector<float>& labels = {}) {
  Mask mask;
  for_each_stretch(values, [&](float value, std::size_t first, std::size_t count) {
    if (labels.empty() ? value > 0 : std::ranges::count(labels, value) > 0) mask.add(first, count);
  });
  return mask;
}

Mask centres_in(const Shape& shape, const Grid& grid) {
  return marked_voxels(values_at_centres(grid, [&](const Point& at_cm) { return holds(shape, at_cm); }));
}

bool lies_in(const BoxShape& box, const Grid& grid) {
  const double margin_cm = 0.02 * std::ranges::min(grid.voxel_cm);
  return overlap_of(grown(bounds_of(grid), margin_cm), box) == Held::kWhole;
}

bool may_have_solid(const FoundRegion& found) {
  const std::size_t voxels = found.voxels.mask.voxel_count();
  return voxels > 0 && voxels <= kMostVoxelsOfASolid;
}

// A `budget` is that of `sample_solid`.

FoundRegion find_shape(const Shape& shape, const Grid& grid, std::size_t budget) {
  const Coverage coverage = coverage_of(shape, grid);
  FoundRegion found{choose_voxels(coverage, grid), volume_cm3(shape)};
  if (may_have_solid(found)) found.solid = sample_solid(shape, coverage, grid, budget);
  if (found.solid) {
    const bool is_whole = overlap_of(bounds_of(grid), bounds_of(shape)) == Held::kWhole;
    found.solid->volume_cm3 = is_whole ? found.own_cm3 : found.voxels.in_grid_cm3;
  }
  return found;
}

FoundRegion find_contours(const ContourStack& stack, const Grid& grid, std::size_t budget) {
  const double own_cm3 = stack.volume_cm3();
  const BoxShape bounds = stack.bounds();
  const bool is_whole = lies_in(bounds, grid);
  FoundRegion found{{stack.mask_on(grid), own_cm3}, own_cm3};
  if (!centres_suffice(found.voxels.mask, own_cm3, grid)) {
    const Coverage coverage =
        sampled_coverage([&](const Grid& fine) { return stack.mask_on(fine); }, bounds, grid);
    found.voxels = choose_voxels(coverage, grid, is_whole ? std::optional(own_cm3) : std::nullopt);
  }
  if (may_have_solid(found)) found.solid = sample_solid(stack, grid, budget);
  if (found.solid && is_whole) found.solid->volume_cm3 = own_cm3;
  return found;
}

/// Sets those of `found` that have labels in the image. A few passes serve them all.
void find_labels(const Image& image, const std::multimap<float, std::size_t>& regions_of_label,
                 const Grid& grid, std::span<FoundRegion> found) {
  const std::map<float, double> label_cm3 = label_volumes_cm3(image.lattice, image.values);
  for (const auto& [label, region] : regions_of_label) found[region].own_cm3 += label_cm3.at(label);
  constexpr float kOutside = -1;
  const std::vector<float> centres = sample_at_centres(image, grid, kOutside);
  for_each_stretch(centres, [&](float label, std::size_t first, std::size_t count) {
    for (auto [at, last] = regions_of_label.equal_range(label); at != last; ++at)
      found[at->second].voxels.mask.add(first, count);
  });

  const bool are_centres_exact = shares_voxels(image.lattice, grid);
  std::multimap<float, std::size_t> unsettled;
  std::map<std::size_t, std::vector<float>> labels_of_region;
  for (const auto& [label, region] : regions_of_label) {
    auto& [voxels, own_cm3, solid] = found[region];
    voxels.in_grid_cm3 = double(voxels.mask.voxel_count()) * grid.voxel_volume_cm3();
    if (are_centres_exact || (centres_suffice(voxels.mask, own_cm3, grid) && !may_have_solid(found[region])))
      continue;
    unsettled.emplace(label, region);
    labels_of_region[region].push_back(label);
  }
  if (unsettled.empty()) return;
  const std::vector<Coverage> coverages =
      coverage_of_labels(image.lattice, image.values, unsettled, found.size(), grid);
  const VoxelFinder finder(image.lattice);
  for (const auto& each : labels_of_region) {
    const Coverage& coverage = coverages[each.first];
    FoundRegion& region = found[each.first];
    RegionVoxels chosen = choose_voxels(coverage, grid);
    const double in_grid_cm3 = chosen.in_grid_cm3;
    if (!centres_suffice(region.voxels.mask, region.own_cm3, grid)) region.voxels = std::move(chosen);
    const auto is_inside = [&](const Point& at_cm) {
      const auto voxel = finder.voxel_at(at_cm);
      return voxel && std::ranges::count(each.second, image.values[*voxel]) > 0;
    };
    if (may_have_solid(region))
      region.solid = sample_solid(coverage, is_inside, grid, points_for_each(found.size()));
    if (region.solid) region.solid->volume_cm3 = in_grid_cm3;
  }
}

/// One pass over the grid serves all the regions of a layer.
void find_in_layer(Image image, const std::string& file, const std::vector<Choice>& choices,
                   const std::vector<RegionEntry>& entries, const Grid& grid, std::vector<FoundRegion>& found,
                   HotRegions& hot, Notes& notes) {
  notes.insert(notes.end(), image.notes.begin(), image.notes.end());
  const std::map<float, std::size_t> counts = count_labels(image, file, notes);
  std::multimap<float, std::size_t> regions_of_label;
  for (const auto& [region, layer, labels] : choices) {
    for (const float label : labels_taken(entries[region], labels, counts, notes))
      regions_of_label.emplace(label, region);
  }
  find_labels(image, regions_of_label, grid, found);
  for (const Choice& choice : choices) {
    hot.measure(choice.region, found[choice.region], [&](const Grid& fine) {
      return marked_voxels(sample_at_centres(image, fine, -1), choice.labels);
    });
  }
}

std::vector<FoundRegion> find_voxels(const std::vector<RegionEntry>& entries, const Grid& grid,
                                     HotRegions& hot, Notes& notes) {
  const std::size_t budget = points_for_each(entries.size());
  std::vector<FoundRegion> found = map_tasks(entries.size(), [&](std::size_t i) {
    if (const auto* shape = std::get_if<Shape>(&entries[i].source)) return find_shape(*shape, grid, budget);
    const auto* stack = std::get_if<ContourStack>(&entries[i].source);
    return stack != nullptr ? find_contours(*stack, grid, budget) : FoundRegion();
  });
  std::map<std::string, std::vector<std::size_t>> regions_of_file;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const RegionEntry& entry = entries[i];
    if (const auto* shape = std::get_if<Shape>(&entry.source)) {
      hot.measure(i, found[i], [&](const Grid& fine) { return centres_in(*shape, fine); });
    } else if (const auto* stack = std::get_if<ContourStack>(&entry.source)) {
      hot.measure(i, found[i], [&](const Grid& fine) { return stack->mask_on(fine); });
      stack->note_gaps(
          entry.is_unasked ? fmt::format("{}, {}", entry.where, in_quotes(entry.name)) : entry.where, notes);
    } else {
      regions_of_file[std::get<ImageSelection>(entry.source).name].push_back(i);
    }
  }
  for (const auto& [path, regions] : regions_of_file) {
    const Segmentation file = std::get<ImageSelection>(entries[regions.front()].source).open();
    for (const auto& [layer, choices] : choose_by_layer(regions, entries, file))
      find_in_layer(read_image(file.layers[layer]), path, choices, entries, grid, found, hot, notes);
  }
  return found;
}

/// If a volume source has the shape of a region, it is made to fill that region's voxels. Otherwise part of
/// it would lie in voxels that the region does not have, and the region's dose would be low.
/// Returns whether there is such a region. If the source had to change, its shape is added to `refilled`.
bool fill_region_of_same_shape(Source& source, std::span<const Shape> regions, const Grid& grid,
                               std::vector<Shape>& refilled) {
  const auto shape = source.volume() ? shape_of(*source.volume()) : std::nullopt;
  if (!shape || !lies_in(bounds_of(*shape), grid)) return false;
  const auto region =
      std::ranges::find_if(regions, [&](const Shape& other) { return are_same(*shape, other); });
  if (region == regions.end()) return false;
  const RegionVoxels voxels = choose_voxels(coverage_of(*region, grid), grid);
  if (voxels.inside_share < 1) {
    source.kind = VolumeSource{std::make_shared<const Volume>(volume_of(voxels.mask, grid))};
    refilled.push_back(*region);
  }
  return true;
}

/// Whether the matter of a shape ends at the faces of its region's voxels, as `paint` makes that of a cavity
/// or of a twin shape do. The voxels beyond then have the dose of other matter.
bool is_painted_in_voxels(const Shape& shape, const FoundRegion& found, std::span<const FilledShape> painted,
                          const Phantom& phantom) {
  const Mask& mask = found.voxels.mask;
  const std::size_t own = mask.runs().front().first;
  const std::vector<float>& density = phantom.density_g_cm3;
  bool is_gas = true;
  mask.for_each_voxel([&](std::size_t voxel) { is_gas = is_gas && density[voxel] < kDensestGasGCm3; });
  const bool has_twin = std::ranges::any_of(painted, [&](const FilledShape& filled) {
    return follows_its_region(filled) && are_same(filled.shape, shape);
  });
  return (is_gas || has_twin) && std::ranges::any_of(found.solid->cut, [&](std::size_t voxel) {
           if (holds(mask, voxel)) return false;
           return has_twin
                      ? phantom.material[voxel] != phantom.material[own] || density[voxel] != density[own]
                      : density[voxel] >= kDensestGasGCm3;
         });
}

}  // namespace

std::vector<Shape> shapes_of(const std::vector<RegionEntry>& regions) {
  std::vector<Shape> shapes;
  for (const RegionEntry& region : regions) {
    if (const auto* shape = std::get_if<Shape>(&region.source)) shapes.push_back(*shape);
  }
  return shapes;
}

std::vector<SharedSolid> solids_of_masks(const std::vector<RegionEntry>& entries, Notes& notes) {
  std::map<std::string, std::vector<std::size_t>> entries_of_file;
  for (std::size_t i = 0; i < entries.size(); ++i)
    entries_of_file[std::get<ImageSelection>(entries[i].source).name].push_back(i);
  std::vector<SharedSolid> solids(entries.size());
  for (const auto& [path, indices] : entries_of_file) {
    const Segmentation file = std::get<ImageSelection>(entries[indices.front()].source).open();
    for (const auto& [layer, choices] : choose_by_layer(indices, entries, file)) {
      Image image = read_image(file.layers[layer]);
      notes.insert(notes.end(), image.notes.begin(), image.notes.end());
      const std::map<float, std::size_t> counts = count_labels(image, path, notes);
      for (const Choice& choice : choices) {
        const std::vector<float> labels = labels_taken(entries[choice.region], choice.labels, counts, notes);
        solids[choice.region] = solid_of(image.lattice, marked_voxels(image.values, labels));
      }
    }
  }
  return solids;
}

std::vector<Region> build_regions(const std::vector<RegionEntry>& entries, const PhantomPlan& plan,
                                  const Phantom& phantom, bool is_on_scoring_grid, std::span<Source> sources,
                                  Notes& notes) {
  const std::vector<Shape> shapes = shapes_of(entries);
  std::vector<Source*> unfitted;
  std::vector<Shape> refilled;
  for (Source& source : sources) {
    if (source.volume() && !fill_region_of_same_shape(source, shapes, phantom.grid, refilled))
      unfitted.push_back(&source);
  }
  HotRegions hot(std::move(unfitted), entries.size(), phantom.grid);
  std::vector<FoundRegion> found = find_voxels(entries, phantom.grid, hot, notes);
  std::vector<std::string> coarsened;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const auto* shape = std::get_if<Shape>(&entries[i].source);
    if (shape == nullptr || !found[i].solid) continue;
    if (std::ranges::any_of(refilled, [&](const Shape& other) { return are_same(*shape, other); }) ||
        is_painted_in_voxels(*shape, found[i],
                             is_on_scoring_grid ? std::span<const FilledShape>() : plan.shapes, phantom)) {
      found[i].solid.reset();
      if (found[i].voxels.inside_share < kLeastFineShare) coarsened.push_back(in_quotes(entries[i].name));
    }
  }
  if (!coarsened.empty()) {
    notes.push_back(
        fmt::format("a painted shape or a source fills the whole voxels of {}, so the DVH there is that of "
                    "those voxels, and "
                    "not of the true shape. For its extremes, use smaller voxels.",
                    list_of(coarsened, kMaxListedWords)));
  }
  // First, since a region that a source is fitted to loses its solid.
  hot.settle(entries, found, plan, phantom, notes);
  check_regions(entries, found, plan, phantom, notes);
  std::vector<Region> regions;
  for (std::size_t i = 0; i < found.size(); ++i) {
    auto& [voxels, own_cm3, solid] = found[i];
    if (entries[i].is_unasked && mass_g(voxels.mask, phantom) == 0) continue;
    regions.push_back({entries[i].name, std::move(voxels.mask),
                       solid ? std::make_shared<const RegionSolid>(std::move(*solid)) : nullptr});
  }
  return regions;
}

}  // namespace voxdose

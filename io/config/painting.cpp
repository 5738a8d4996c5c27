// The keys "shapes" and "overrides" of a phantom.

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "io/config/keys.h"
#include "io/config/solid_reader.h"
#include "sim/core/text.h"
#include "sim/setup/phantom/overrides.h"
#include "sim/setup/solids/covering_grid.h"
#include "sim/setup/solids/solid_union.h"

namespace voxdose {
namespace {

constexpr std::size_t kMaxShapes = 10'000;
constexpr double kOverhangShare = 0.02;  // Of a voxel: a solid that ends with the image, but for rounding.

std::optional<bool> flag_at(const JsonNode& node, std::string_view key) {
  const auto value = node.find(key);
  return value ? std::optional(value->flag()) : std::nullopt;
}

class PaintingReader {
 public:
  PaintingReader(const GivenImages& images, StructureSets& sets, const GridPlan& asked,
                 MaterialIndex& materials, PhantomPlan& plan, Notes& notes)
      : solids_(images, sets, plan), asked_(&asked), materials_(&materials), plan_(&plan), notes_(&notes) {}

  void read_shapes(const std::vector<JsonNode>& nodes) {
    std::vector<RegionEntry> masks;
    std::vector<std::size_t> masked;
    std::vector<FilledShape>& shapes = plan_->shapes;
    for (const JsonNode& node : nodes) {
      FilledShape filled{.shape = {}, .name = fmt::format("shape {}", shapes.size())};
      Words keys = {"material", "density_g_cm3", "invert", "bolus", "extend_grid"};
      // A shape that is of no kind is most likely a geometric one, whose keys the message should name.
      if (node.find("type") || (!node.find("mask") && !node.find("structure_set"))) {
        if (const auto named = node.find("structure"); named && !node.find("type"))
          named->fail(R"(this needs its file. Add "structure_set".)");
        filled.shape = read_shape(node, keys);
      } else if (node.one_of({"mask", "structure_set"}).first == "mask") {
        keys.insert(keys.end(), {"mask", "label", "segment"});
        node.allow_keys(keys);
        masks.push_back({"", solids_.read_mask(node), node.where()});
        filled.name = masks.back().name = std::get<ImageSelection>(masks.back().source).name;
        masked.push_back(shapes.size());
      } else {
        keys.insert(keys.end(), {"structure_set", "structure", "slice_cm"});
        node.allow_keys(keys);
        read_structure(node, filled);
      }
      read_filling(node, filled);
      shapes.push_back(std::move(filled));
    }
    const std::vector<SharedSolid> solids = solids_of_masks(masks, *notes_);
    for (std::size_t i = 0; i < solids.size(); ++i) set_solid(shapes[masked[i]], solids[i]);
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      const auto is_asked = flag_at(nodes[i], "extend_grid");
      if (is_asked.value_or(false) && (asked_->exact || shapes[i].is_inverted)) {
        nodes[i].fail(
            R"("extend_grid" cannot apply to {}. Remove it.)",
            asked_->exact ? R"(a grid that has its "shape")" : "an inverted shape, which has no end");
      }
      if (is_asked.value_or(extends_grid(shapes[i]))) extend_grid(shapes[i], nodes[i].where());
    }
    for (std::size_t i = 0; i < shapes.size(); ++i) check_shape(shapes[i], plan_->grid, nodes[i].where());
  }

  /// Takes note of the structure sets in "regions", and leaves all else to its own reader.
  void find_sets(const JsonNode& regions) {
    for (const auto& [name, region] : regions.members()) {
      const auto file = region.is_object() ? region.find("structure_set") : std::nullopt;
      if (!file) continue;
      name_set(*file);
      if (const auto slice = region.find("slice_cm"))
        slices_cm_.emplace(&solids_.find_structure(region, name), *slice);
    }
    const auto whole = regions.find("structure_set");
    if (!whole || !whole->is_text()) return;
    name_set(*whole);
    if (const auto slice = regions.find("slice_cm")) {
      for (const Structure& structure : solids_.set_at(*whole)) slices_cm_.emplace(&structure, *slice);
    }
  }

  void read_choice(const JsonNode& node) {
    node.allow_keys({"structure_set", "except"});
    if (const auto file = node.find("structure_set")) name_set(*file);
    const auto names = node.find("except");
    if (!names) return;
    std::vector<const Structure*> all;
    std::vector<std::string> all_names;
    for (const NamedSet& named : sets_) {
      for (const Structure& structure : *named.set) {
        all.push_back(&structure);
        all_names.push_back(structure.name);
      }
    }
    for (const JsonNode& name : names->items(0, kMaxShapes)) {
      if (sets_.empty()) name.fail(R"(the configuration names no structure set. Add "structure_set" here.)");
      std::vector<std::size_t> found = matching_names(all_names, name.text());
      if (found.empty()) found = {find_name(all_names, name.text(), "structure", name.where())};
      for (const std::size_t index : found) replaced_.insert(all[index]);
    }
  }

  void add_overrides() {
    std::vector<StatedOverride> overrides;
    for (const auto& [set, path] : sets_) {
      std::vector<std::string> names;
      for (const Structure& structure : *set) {
        if (structure.contours.empty() || replaced_.contains(&structure)) continue;
        auto stated = override_of(structure, path, plan_->image && plan_->image->is_all_water, *materials_);
        note_role(structure, path, stated.has_value());
        if (!stated) continue;
        const auto slice = slices_cm_.find(&structure);
        const std::string where = fmt::format("{}: the override of {}", path, stated->filled.name);
        const auto slice_cm = slice != slices_cm_.end() ? std::optional(slice->second) : std::nullopt;
        set_contours(stated->filled, solids_.stack_of(*set, structure, slice_cm, where), where);
        if (extends_grid(stated->filled)) extend_grid(stated->filled, where);
        names.push_back(stated->filled.name);
        overrides.push_back(std::move(*stated));
      }
      if (names.empty()) continue;
      notes_->push_back(
          fmt::format(R"({}: it overrides the matter of {}. "overrides": false in "phantom" ignores that.)",
                      path, fmt::join(names, ", ")));
    }
    plan_->shapes = with_overrides(std::move(plan_->shapes), std::move(overrides));
  }

 private:
  struct NamedSet {
    const std::vector<Structure>* set = nullptr;
    std::string path;
  };

  static void set_solid(FilledShape& filled, SharedSolid solid) {
    filled.shape = solid->bounds();
    filled.solid = std::move(solid);
  }

  void set_contours(FilledShape& filled, ContourStack stack, std::string_view where) {
    stack.note_gaps(where, *notes_);
    set_solid(filled, std::make_shared<const ContourStack>(std::move(stack)));
  }

  void name_set(const JsonNode& file) {
    const std::vector<Structure>* set = &solids_.set_at(file);
    if (std::ranges::count(sets_, set, &NamedSet::set) == 0) sets_.push_back({set, file.path()});
  }

  /// Two inverted shapes would each paint over the other's structure, so one shape may name several.
  void read_union(const JsonNode& node, const JsonNode& names, FilledShape& filled) {
    if (!flag_at(node, "invert").value_or(false))
      names.fail(R"(a list is for "invert": true. Give each structure a shape of its own.)");
    const std::vector<Structure>& set = solids_.set_at(node.at("structure_set", ""));
    const auto slice = node.find("slice_cm");
    std::vector<SharedSolid> parts;
    std::vector<std::string> quoted;
    for (const JsonNode& name : names.items(1, set.size())) {
      const Structure& structure = set[find_name(names_of(set), name.text(), "structure", name.where())];
      set_contours(filled, solids_.stack_of(set, structure, slice, name.where()), name.where());
      parts.push_back(filled.solid);
      quoted.push_back(in_quotes(structure.name));
      if (slice) slices_cm_.emplace(&structure, *slice);
    }
    set_solid(filled, union_of(std::move(parts)));
    filled.name = fmt::format("{}", fmt::join(quoted, " and "));
  }

  void read_structure(const JsonNode& node, FilledShape& filled) {
    name_set(node.at("structure_set", "an RT Structure Set"));
    const JsonNode named = node.at("structure", "the structure's name");
    if (named.is_list()) {
      read_union(node, named, filled);
      return;
    }
    const std::string name = named.text();
    const Structure& structure = solids_.find_structure(node, name);
    set_contours(filled, solids_.read_structure(node, name), node.where());
    filled.name = in_quotes(structure.name);
    if (const auto slice = node.find("slice_cm")) slices_cm_.emplace(&structure, *slice);
    if (flag_at(node, "invert").value_or(false)) return;
    filled.is_bolus = structure.role == StructureRole::kBolus;
    replaced_.insert(&structure);
  }

  void read_filling(const JsonNode& node, FilledShape& filled) {
    filled.is_inverted = flag_at(node, "invert").value_or(false);
    filled.is_bolus = flag_at(node, "bolus").value_or(filled.is_bolus);
    if (filled.is_inverted && filled.is_bolus)
      node.fail(R"(a bolus cannot be inverted. Remove "bolus" or "invert".)");
    const auto density = node.find("density_g_cm3");
    if (!density || node.find("material")) {
      std::tie(filled.material, filled.density_g_cm3) = read_matter(node, *materials_);
      return;
    }
    filled.keeps_material = !filled.is_bolus;
    filled.density_g_cm3 = read_density_g_cm3(*density);
    filled.material = materials_->use(filled.density_g_cm3 < kDensestGasGCm3 ? "air" : "water", node.where());
  }

  /// Geometric shapes often pass the grid only to fill it, and a grid of a solid or a liquid is itself the
  /// body.
  [[nodiscard]] bool extends_grid(const FilledShape& filled) const {
    const bool is_body = !plan_->image && materials_->used()[0].density_g_cm3 >= kDensestGasGCm3;
    return !asked_->exact && !is_body && (filled.solid || asked_->like) && !filled.is_inverted &&
           filled.density_g_cm3 >= kDensestGasGCm3;
  }

  void extend_grid(const FilledShape& filled, std::string_view where) {
    const BoxShape bounds = bounds_of(filled.shape);
    const BoxShape held = bounds_of(plan_->grid);
    Extent extent{held.min_cm, held.max_cm};
    for (std::size_t i = 0; i < 3; ++i) {
      const double margin_cm = kOverhangShare * plan_->grid.voxel_cm[i];
      if (bounds.min_cm[i] < held.min_cm[i] - margin_cm) extent.low_cm[i] = bounds.min_cm[i];
      if (bounds.max_cm[i] > held.max_cm[i] + margin_cm) extent.high_cm[i] = bounds.max_cm[i];
    }
    if (extent.low_cm == held.min_cm && extent.high_cm == held.max_cm) return;
    // Nothing that matters lies as far from a patient as this, but a mask that has lost its origin may.
    constexpr double kFarthestCm = 30;
    if (filled.solid && overlap_of(grown(held, kFarthestCm), bounds) == Held::kNone) {
      throw InputError(where,
                       "it lies at {}, far from the grid ({}). Check that both have the same coordinates.",
                       format_extent(bounds.min_cm, bounds.max_cm), format_extent(plan_->grid));
    }
    const auto grid = extended_over(plan_->grid, extent);
    if (!grid) {
      throw InputError(
          where,
          R"(to hold this, the grid would need more than {} voxels along an axis, or {} in all. Use )"
          R"(larger voxels, or give the grid's "shape".)",
          kMaxVoxelsPerAxis, kMaxVoxels);
    }
    plan_->grid = *grid;
    notes_->push_back(fmt::format("{}: the grid is extended to hold it.", where));
  }

  void note_role(const Structure& structure, const std::string& path, bool is_stated) {
    const std::string name = in_quotes(structure.name);
    const bool is_bolus = structure.role == StructureRole::kBolus;
    if (!is_stated && (is_bolus || structure.role == StructureRole::kSupport)) {
      notes_->push_back(
          fmt::format(R"({}: the {} {} states no density, so it is not painted. Add it to "shapes".)", path,
                      is_bolus ? "bolus" : "support", name));
    } else if (is_bolus) {
      notes_->push_back(fmt::format(
          R"({}: the bolus {} is in place for every source. Run beams that lack it apart, with its name in )"
          R"("except" of "overrides", and add the results with `sum`.)",
          path, name));
    } else if (is_stated && structure.role == StructureRole::kOutline && plan_->image) {
      notes_->push_back(fmt::format(
          "{}: the override of the outline {} replaces all that the image shows within it.", path, name));
    }
  }

  SolidReader solids_;
  const GridPlan* asked_;
  MaterialIndex* materials_;
  PhantomPlan* plan_;
  Notes* notes_;
  std::vector<NamedSet> sets_;
  std::set<const Structure*> replaced_;  // The user paints them otherwise, or not at all.
  std::map<const Structure*, JsonNode> slices_cm_;
};

}  // namespace

void read_painting(const JsonNode& root, const GivenImages& images, StructureSets& sets,
                   const GridPlan& asked, MaterialIndex& materials, PhantomPlan& plan, Notes& notes) {
  const JsonNode phantom = root.at("phantom", "");
  PaintingReader reader(images, sets, asked, materials, plan, notes);
  if (const auto shapes = phantom.find("shapes")) reader.read_shapes(shapes->items(0, kMaxShapes));
  const auto choice = phantom.find("overrides");
  if (choice && !choice->is_object() && !choice->flag()) return;
  if (const auto regions = root.find("regions")) reader.find_sets(*regions);
  if (choice && choice->is_object()) reader.read_choice(*choice);
  reader.add_overrides();
}

}  // namespace voxdose

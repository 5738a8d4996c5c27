// The key "regions".

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "io/base/json.h"
#include "io/base/numbers.h"
#include "io/config/configuration.h"
#include "io/config/keys.h"
#include "io/config/solid_reader.h"
#include "sim/core/parallel.h"
#include "sim/core/text.h"

namespace voxdose {
namespace {

constexpr std::size_t kMaxNameBytes = 256;

using StackOrFault = std::variant<std::monostate, ContourStack, InputError>;

class RegionReader {
 public:
  RegionReader(const GivenImages& images, StructureSets& sets, const PhantomPlan& phantom)
      : solids_(images, sets, phantom) {}

  void read(const std::string& name, const JsonNode& node) {
    node.allow_keys({"type", "mask", "label", "segment", "labels", "names", "structure_set", "structure",
                     "slice_cm", "min_cm", "max_cm", "center_cm", "radius_cm", "radii_cm", "start_cm",
                     "end_cm", "turn_deg", "turn_axis"});
    const auto [kind, value] = node.one_of({"type", "mask", "labels", "structure_set"});
    if (kind == "type") {
      add(name, node, read_shape(node, {}));
    } else if (kind == "mask") {
      node.allow_keys({"mask", "label", "segment"});
      add(name, node, solids_.read_mask(node));
    } else if (kind == "labels") {
      node.allow_keys({"labels", "names"});
      read_labels(node, value);
    } else {
      node.allow_keys({"structure_set", "structure", "slice_cm"});
      add(name, node, solids_.read_structure(node, name));
      entries_.back().is_of_patient = is_of_patient(solids_.find_structure(node, name));
    }
  }

  /// Labels of one name make one region, such as two lungs.
  void read_labels(const JsonNode& node, const JsonNode& file) {
    const ImageSelection image = solids_.image_at(file);
    const JsonNode names = node.at("names", R"(the labels to score, such as {"5": "liver"})");
    const std::size_t first = entries_.size();
    std::map<std::uint64_t, std::string> seen;
    for (const auto& [key, value] : names.members()) {
      const auto label = parse_count(trimmed(key));
      if (!label || *label > kMaxImageLabel) {
        value.fail(
            R"({} is not a label. Put a whole number up to {} first, then its name: {{"5": "liver"}}.)",
            in_quotes(key), kMaxImageLabel);
      }
      if (!seen.emplace(*label, key).second)
        value.fail("this is the same label as {}. Keep one.", in_quotes(seen[*label]));
      const std::string name = value.text();
      if (const auto known = index_of_.find(name); known == index_of_.end() || known->second < first)
        add(name, value, image);
      std::get<ImageSelection>(entries_[index_of_[name]].source).labels.push_back(static_cast<float>(*label));
    }
    if (seen.empty()) names.fail(R"(no label is named. Add those to score, such as {{"5": "liver"}}.)");
  }

  /// Takes each structure that has a volume, unless a region has its name already.
  void read_all_structures(const JsonNode& file, const std::optional<JsonNode>& slice, Notes& notes) {
    const std::vector<Structure>& set = solids_.set_at(file);
    const std::size_t named = entries_.size();
    const auto is_named = [&](std::size_t index) {
      const auto known = index_of_.find(usable_name(set[index].name, index));
      return known != index_of_.end() && known->second < named;
    };
    std::vector<StackOrFault> stacks = map_tasks(set.size(), [&](std::size_t index) {
      return is_named(index) || set[index].contours.empty() ? StackOrFault()
                                                            : stack_or_fault(set, index, slice, file);
    });
    std::vector<std::string> hollow;
    std::vector<InputError> faults;
    bool has_any = false;
    for (std::size_t index = 0; index < set.size(); ++index) {
      const std::string own = usable_name(set[index].name, index);
      if (is_named(index)) {
        has_any = true;
      } else if (const auto* fault = std::get_if<InputError>(&stacks[index])) {
        faults.push_back(*fault);
      } else if (auto* stack = std::get_if<ContourStack>(&stacks[index])) {
        std::string name = own;
        for (int copy = 2; index_of_.contains(name); ++copy) name = fmt::format("{} ({})", own, copy);
        add(name, file, std::move(*stack));
        entries_.back().is_unasked = has_any = true;
        entries_.back().is_of_patient = is_of_patient(set[index]);
      } else {
        hollow.push_back(in_quotes(own));
      }
    }
    if (!has_any && !faults.empty()) throw InputError(faults.front());
    if (!has_any)
      file.fail("the set has only points, lines and empty structures. Give one with closed contours.");
    for (const InputError& fault : faults) notes.push_back(fmt::format("{} It is left out.", fault.what()));
    if (!hollow.empty()) {
      notes.push_back(fmt::format("{}: these structures have no volume, and are left out: {}.", file.where(),
                                  fmt::join(hollow, ", ")));
    }
  }

  std::vector<RegionEntry> take() { return std::move(entries_); }

 private:
  static bool is_of_patient(const Structure& structure) {
    return structure.role == StructureRole::kOther || structure.role == StructureRole::kOutline;
  }

  void add(const std::string& name, const JsonNode& node, decltype(RegionEntry::source) source) {
    if (trimmed(name).empty() || name.size() > kMaxNameBytes || has_ascii_control(name)) {
      node.fail("{} cannot name a region. Give up to {} bytes of text, with no control characters.",
                in_quotes(name), kMaxNameBytes);
    }
    if (!index_of_.emplace(name, entries_.size()).second)
      node.fail("another region is called {}. Rename one.", in_quotes(name));
    if (entries_.size() == kMaxRegions) node.fail("the limit is {} regions. Remove some.", kMaxRegions);
    entries_.push_back({name, std::move(source), node.where()});
  }

  [[nodiscard]] StackOrFault stack_or_fault(const std::vector<Structure>& set, std::size_t index,
                                            const std::optional<JsonNode>& slice,
                                            const JsonNode& file) const {
    try {
      return solids_.stack_of(set, set[index], slice, file.where());
    } catch (const InputError& fault) {
      return fault;
    }
  }

  /// DICOM lets a structure have no name. Room is left for the number that tells namesakes apart.
  static std::string usable_name(const std::string& name, std::size_t index) {
    const std::string shown = printable(name);
    const bool is_usable = !trimmed(shown).empty() && shown.size() + 8 <= kMaxNameBytes;
    return is_usable ? shown : fmt::format("structure {}", index + 1);
  }

  SolidReader solids_;
  std::vector<RegionEntry> entries_;
  std::map<std::string, std::size_t> index_of_;
};

}  // namespace

std::vector<RegionEntry> read_regions(const JsonNode& node, const GivenImages& images, StructureSets& sets,
                                      const PhantomPlan& phantom, Notes& notes) {
  RegionReader reader(images, sets, phantom);
  // "labels" and "names" may stand among the regions, and so may "structure_set" and "slice_cm". A region
  // that is called "labels" or "structure_set" is an object.
  const auto labels = node.find("labels");
  const bool has_labels = labels && labels->is_text();
  const auto set = node.find("structure_set");
  const bool has_set = set && set->is_text();
  for (const auto& [name, value] : node.members()) {
    if (has_set && (name == "structure_set" || name == "slice_cm")) continue;
    if (has_labels && name == "labels") {
      reader.read_labels(node, value);
    } else if (value.is_text()) {
      value.fail(R"(a region needs a name. Write {{"liver": {{{}: ...}}}}.)", in_quotes(name));
    } else if (!has_labels || name != "names") {
      reader.read(name, value);
    }
  }
  if (has_set) reader.read_all_structures(*set, node.find("slice_cm"), notes);
  return reader.take();
}

}  // namespace voxdose

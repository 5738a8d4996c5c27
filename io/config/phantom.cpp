// The keys "grid", "phantom" and "allow".

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/base/json.h"
#include "io/base/numbers.h"
#include "io/config/keys.h"
#include "io/image/egsphant.h"
#include "sim/core/point.h"
#include "sim/core/text.h"
#include "sim/setup/phantom/phantom_plan.h"

namespace voxdose {
namespace {

constexpr float kMaxWholeFloat = 1 << 24;  // A float holds every whole number up to here.

/// Sets the grid of a plan that has its image, if any.
GridPlan read_phantom_grid(const JsonNode& root, const GivenImages& images, PhantomPlan& plan, Notes& notes) {
  if (!plan.image) {
    const JsonNode node = root.at("grid", R"(an object with "shape", "voxel_cm" and "corner_cm")");
    GridPlan asked = read_grid_plan(node, images, {}, notes);
    plan.grid = asked.like ? *asked.like : read_exact_grid(node);
    return asked;
  }
  const auto node = root.find("grid");
  GridPlan asked = node ? read_grid_plan(*node, images, plan.patient(), notes) : GridPlan{};
  plan.is_cropped = asked.exact.has_value();
  plan.grid = grid_over(plan.image->lattice, "the image", asked);
  if (!node) check_file_voxels(plan.grid, plan.where, R"(resample it with "grid")");
  return asked;
}

// The bases that come from an image: "ct" with its "calibration", "labels" and "egsphant".

LabelMap::Matter read_filling(const JsonNode& node, MaterialIndex& materials) {
  if (node.is_text()) {
    const std::uint8_t index = use_material(node, materials);
    return {index, static_cast<float>(materials.used()[index].density_g_cm3)};
  }
  node.allow_keys({"material", "density_g_cm3"});
  const auto [index, density_g_cm3] = read_matter(node, materials);
  return {index, static_cast<float>(density_g_cm3)};
}

LabelMap read_label_map(const JsonNode& node, MaterialIndex& materials) {
  LabelMap map;
  map.where = node.where();
  for (const auto& [key, value] : node.members()) {
    if (key == "default") {
      map.others = read_filling(value, materials);
      continue;
    }
    const auto label = parse_number(key);
    if (!label || *label != std::floor(*label) || std::abs(*label) >= kMaxWholeFloat)
      value.fail("this is not a label. Give a whole number below {:.0f}, or \"default\".", kMaxWholeFloat);
    if (!map.by_label.emplace(static_cast<float>(*label), read_filling(value, materials)).second)
      value.fail("label {} is given twice. Keep one.", *label);
  }
  return map;
}

/// For each code of the file, our material. A medium that is not mapped may be the name of one.
std::vector<std::uint8_t> map_media(const JsonNode& phantom, const Egsphant& file, MaterialIndex& materials) {
  std::vector<std::optional<std::uint8_t>> mapped(file.media.size() + 1);
  if (const auto mapping = phantom.find("materials")) {
    for (const auto& [name, material] : mapping->members()) {
      bool is_known = false;
      for (std::size_t i = 0; i < file.media.size(); ++i) {
        if (lower_case(file.media[i]) != lower_case(name)) continue;
        if (mapped[i + 1])
          material.fail("this medium is mapped twice, since letter case does not count. Keep one.");
        mapped[i + 1] = use_material(material, materials);
        is_known = true;
      }
      if (!is_known)
        material.fail("the file has no such medium. It has {}.",
                      printable(fmt::format("{}", fmt::join(file.media, ", "))));
    }
  }

  std::array<bool, kMaxMaterials> in_use{};
  for (const std::uint8_t code : file.voxels.material) in_use[code] = true;
  std::vector<std::uint8_t> indices(mapped.size());
  std::vector<std::string> unmapped;
  for (std::size_t code = 1; code < mapped.size(); ++code) {
    if (!in_use[code]) continue;
    const std::string& name = file.media[code - 1];
    const auto index = mapped[code] ? mapped[code] : materials.use_if_known(name, phantom.where());
    if (!index) unmapped.push_back(in_quotes(name));
    indices[code] = index.value_or(0);
  }
  if (!unmapped.empty()) {
    phantom.fail(
        R"(no material is given for the media {}. Map each in "materials" here, such as {{{}: "water"}}.)",
        fmt::join(unmapped, ", "), unmapped[0]);
  }
  return indices;
}

/// Reads an .egsphant file whole at once, since the media in use decide which materials there are.
PhantomImage read_egs(const JsonNode& phantom, const std::filesystem::path& path, MaterialIndex& materials) {
  Egsphant file = read_egsphant(path);
  const std::vector<std::uint8_t> indices = map_media(phantom, file, materials);
  for (std::size_t voxel = 0; voxel < file.voxels.material.size(); ++voxel) {
    std::uint8_t& code = file.voxels.material[voxel];
    float& density = file.voxels.density_g_cm3[voxel];
    if (code != 0) {
      const Material& material = materials.used()[indices[code]];
      if (density == 0 || material.is_vacuum()) density = static_cast<float>(material.density_g_cm3);
    }
    code = indices[code];
  }
  const auto voxels = std::make_shared<const MatterImage>(std::move(file.voxels));
  return {.name = path.string(), .lattice = tidied(voxels->lattice), .read = [voxels](Notes&) {
            return *voxels;
          }};
}

/// Returns nothing if the phantom's base is "fill".
std::optional<PhantomImage> read_phantom_image(const JsonNode& phantom, const GivenImages& images,
                                               MaterialIndex& materials, Notes& notes) {
  const auto [base, value] = phantom.one_of({"fill", "ct", "labels", "egsphant"});
  if (base != "ct")
    refuse_keys(phantom, {"series", "calibration", "assume_hu", "seed_images"},
                R"(this goes with "ct". Remove it.)");
  if (base == "fill" || base == "ct")
    refuse_keys(phantom, {"materials"}, R"(this goes with "labels" or "egsphant". Remove it.)");
  if (base == "fill") return std::nullopt;
  if (base == "egsphant") return read_egs(phantom, value.path(), materials);

  const std::string name = read_image_name(value, images);
  if (base == "labels") {
    const LabelMap map = read_label_map(
        phantom.at("materials", R"(each label's material, such as {"0": "air", "1": "water"})"), materials);
    return label_image(open_named_image(name, images, {}, notes), name, map);
  }
  std::optional<NumberedCalibration> calibration;
  if (const auto node = phantom.find("calibration")) calibration = read_calibration(*node, materials);
  const auto assume = phantom.find("assume_hu");
  const bool assume_hu = assume && assume->flag();
  const ImageFile ct =
      open_named_image(name, images, {.modality = "CT", .series = read_series(phantom)}, notes);
  return ct_image(ct, name, calibration, assume_hu, materials, notes);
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

PhantomPlan read_phantom_plan(const JsonNode& root, const GivenImages& images, StructureSets& sets,
                              Notes& notes) {
  const JsonNode node = root.at("phantom", R"(for example {"fill": "water"})");
  node.allow_keys({"fill", "ct", "series", "calibration", "assume_hu", "labels", "egsphant", "materials",
                   "shapes", "overrides", "outside", "seed_images"});
  PhantomPlan plan;
  plan.where = node.where();
  if (const auto allow = root.find("allow")) plan.allow = read_allowances(*allow);
  MaterialIndex materials = read_materials(root.find("materials"));
  plan.image = read_phantom_image(node, images, materials, notes);
  if (const auto seeds = node.find("seed_images"))
    plan.replaces_seed_images = seeds->choice({"keep", "replace"}) == 1;
  const GridPlan asked = read_phantom_grid(root, images, plan, notes);
  if (!plan.image) use_material(node.at("fill", "the material of the voxels that no shape holds"), materials);
  read_painting(root, images, sets, asked, materials, plan, notes);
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

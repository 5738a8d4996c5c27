#include "sim/physics/matter/library.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <stdexcept>
#include <utility>

#include "sim/physics/matter/data_reader.h"
#include "sim/physics/matter/elements.h"

namespace voxdose {
namespace embedded {
std::string_view materials();
}

namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 3> kOtherSpellings{
    {{"aluminum", "aluminium"}, {"cesium", "caesium"}, {"sulphur", "sulfur"}}};

Material read_material(DataReader& reader) {
  Material material;
  material.name = reader.word();
  material.density_g_cm3 = reader.number();
  material.mean_excitation_ev = reader.number();
  material.elements.resize(reader.integer());
  double sum = 0;
  for (ElementShare& share : material.elements) {
    share = {.z = reader.integer(), .mass_fraction = reader.number()};
    sum += share.mass_fraction;
  }
  for (ElementShare& share : material.elements) share.mass_fraction /= sum;  // They are rounded in print.
  if (material.mean_excitation_ev == 0) {
    material.mean_excitation_ev = bragg_mean_excitation_ev(material.elements, material.density_g_cm3);
  }
  return material;
}

Material pure_element(int z) {
  const Element& data = element(z);
  return {.name = std::string(data.name),
          .density_g_cm3 = data.density_g_cm3,
          .elements = {{.z = z, .mass_fraction = 1}},
          .mean_excitation_ev = data.mean_excitation_ev};
}

std::vector<Material> read_library() {
  std::vector<Material> library;
  for (DataReader reader(embedded::materials()); !reader.at_end();) library.push_back(read_material(reader));
  for (int z = 1; z <= kMaxAtomicNumber; ++z) library.push_back(pure_element(z));
  return library;
}

bool same_name(std::string_view a, std::string_view b) {
  const auto fold = [](unsigned char c) { return c == '-' || c == '_' ? ' ' : std::tolower(c); };
  return std::ranges::equal(a, b, {}, fold, fold);
}

}  // namespace

const std::vector<Material>& built_in_materials() {
  static const std::vector<Material> library = read_library();
  return library;
}

std::optional<Material> find_built_in_material(std::string_view name) {
  for (const auto& [other, ours] : kOtherSpellings) {
    if (same_name(name, other)) name = ours;
  }
  for (const Material& material : built_in_materials()) {
    if (same_name(name, material.name)) return material;
  }
  if (const std::optional<int> z = atomic_number(name)) return pure_element(*z);
  return std::nullopt;
}

Material built_in_material(std::string_view name) {
  if (auto material = find_built_in_material(name)) return *std::move(material);
  throw std::logic_error("there is no built-in material " + std::string(name));
}

}  // namespace voxdose

#include "sim/setup/phantom/blends.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>

#include "sim/core/constants.h"
#include "sim/core/lanes.h"
#include "sim/physics/matter/elements.h"

namespace voxdose {
namespace {

// Slabs give a few mixtures, which stay apart if they differ by these steps. Curved surfaces give all
// mixtures, and the steps are doubled four times for them. They are doubled further only for lack of room.
constexpr double kAbsorptionStep = 0.0125;
constexpr double kStoppingStep = 0.0025;
constexpr int kUsualHalvings = 4;
constexpr int kMaxHalvings = 12;
constexpr std::size_t kFewBlends = 12;
constexpr std::size_t kMaxBlends = 64;  // Each costs tables.
constexpr std::size_t kMaxNamed = 3;
constexpr int kHeaviestInTissue = 20;  // Up to calcium, the absorption edges lie below 5 keV.

double electrons_of(const ElementShare& share) {
  return share.mass_fraction * share.z / element(share.z).atomic_weight;
}

double electrons_of(const Material& material) {
  double sum = 0;
  for (const ElementShare& share : material.elements) sum += electrons_of(share);
  return sum;
}

/// The mean excitation energy follows Bragg's rule over the ingredients. The nominal density is the mean of
/// theirs, since the density effect arises within each.
Material blend_of(const std::map<std::uint8_t, double>& masses, std::span<const Material> materials) {
  std::vector<std::pair<std::uint8_t, double>> by_mass(masses.begin(), masses.end());
  std::ranges::stable_sort(by_mass, std::greater(), [](const auto& entry) { return entry.second; });
  double total = 0;
  for (const double mass : masses | std::views::values) total += mass;

  Material blend;
  std::map<int, double> fractions;
  double electrons = 0;
  double log_excitation = 0;
  for (std::size_t i = 0; i < by_mass.size(); ++i) {
    const Material& material = materials[by_mass[i].first];
    const double fraction = by_mass[i].second / total;
    for (const ElementShare& share : material.elements) fractions[share.z] += fraction * share.mass_fraction;
    electrons += fraction * electrons_of(material);
    log_excitation += fraction * electrons_of(material) * std::log(material.mean_excitation_ev);
    blend.density_g_cm3 += fraction * material.density_g_cm3;
    if (i < kMaxNamed)
      blend.name += fmt::format("{}{:.4g}% {}", i > 0 ? " + " : "", 100 * fraction, material.name);
    if (i == kMaxNamed) blend.name += " + others";
  }
  for (const auto& [z, fraction] : fractions) blend.elements.push_back({z, fraction});
  blend.mean_excitation_ev = std::exp(log_excitation / electrons);
  return blend;
}

}  // namespace

std::uint8_t main_material(std::span<const Ingredient> ingredients) {
  return std::ranges::max(ingredients, {}, &Ingredient::density_g_cm3).material;
}

Blender::Blender(std::span<const Material> materials, double tolerance) : tolerance_(tolerance) {
  // The traits only sort mixtures, so rough laws do: Z^4 for an atom, and Bethe's logarithm at 100 MeV/u.
  constexpr double kBetheEv = 1.9e5;
  for (const Material& material : materials) {
    Traits& traits = traits_.emplace_back();
    double most = 0;
    for (const ElementShare& share : material.elements) {
      const double absorption = electrons_of(share) * share.z * share.z * share.z;
      traits.absorption += absorption;
      traits.stopping += electrons_of(share) * std::log(kBetheEv / material.mean_excitation_ev);
      if (absorption > most) traits.main_absorber = share.z;
      most = std::max(most, absorption);
    }
  }
}

double Blender::mismatch(const Traits& mixture, const Traits& material) const {
  return std::max(std::abs(material.absorption / mixture.absorption - 1),
                  std::abs(material.stopping / mixture.stopping - 1) * kAbsorptionStep / kStoppingStep) /
         tolerance_;
}

std::optional<Blender::Traits> Blender::traits_of(std::span<const Ingredient> ingredients) const {
  double mass = 0;
  for (const Ingredient& ingredient : ingredients) mass += ingredient.density_g_cm3;
  if (mass == 0) return std::nullopt;
  Traits mixture;
  const Traits* strongest = &traits_[main_material(ingredients)];
  for (const auto& [material, density] : ingredients) {
    const Traits& traits = traits_[material];
    mixture.absorption += density / mass * traits.absorption;
    mixture.stopping += density / mass * traits.stopping;
    if (density > 0 && traits.absorption > strongest->absorption) strongest = &traits;
  }
  mixture.main_absorber = strongest->main_absorber;
  return mixture;
}

std::optional<std::uint8_t> Blender::match(std::span<const Ingredient> ingredients) const {
  const std::uint8_t main = main_material(ingredients);
  const std::optional<Traits> mixture = traits_of(ingredients);
  if (!mixture || mismatch(*mixture, traits_[main]) < 1) return main;
  const auto nearest = std::ranges::min_element(traits_, {}, [&](const Traits& traits) {
    const bool has_same_edges = traits.main_absorber == mixture->main_absorber ||
                                std::max(traits.main_absorber, mixture->main_absorber) <= kHeaviestInTissue;
    return has_same_edges ? mismatch(*mixture, traits) : HUGE_VAL;
  });
  if (mismatch(*mixture, *nearest) < 1) return static_cast<std::uint8_t>(nearest - traits_.begin());
  return std::nullopt;
}

std::uint8_t Blender::add(std::size_t voxel, std::span<const Ingredient> ingredients) {
  if (const auto material = match(ingredients)) return *material;
  const Traits mixture = traits_of(ingredients).value();
  const auto steps = [](double value, double step) { return int(std::floor(std::log(value) / step)); };
  Batch& batch = batches_[{mixture.main_absorber, steps(mixture.absorption, kAbsorptionStep),
                           steps(mixture.stopping, kStoppingStep)}];
  batch.voxels.push_back(static_cast<std::uint32_t>(voxel));
  for (const auto& [material, density] : ingredients) {
    if (density > 0) batch.masses[material] += density;
  }
  return main_material(ingredients);
}

void Blender::fill(std::size_t voxel, std::span<const Ingredient> ingredients, Phantom& phantom) {
  double density = 0;
  for (const Ingredient& ingredient : ingredients) density += ingredient.density_g_cm3;
  const auto vacuum = std::ranges::find(ingredients, 0.0, &Ingredient::density_g_cm3);
  const bool is_empty = density < kMinDensityGCm3 && vacuum != ingredients.end();
  phantom.material[voxel] = is_empty ? vacuum->material : add(voxel, ingredients);
  phantom.density_g_cm3[voxel] = is_empty ? 0 : static_cast<float>(density);
}

std::map<Blender::Key, Blender::Batch> Blender::merged(int halvings) const {
  std::map<Key, Batch> batches;
  for (const auto& [key, fine] : batches_) {
    Batch& batch = batches[{key[0], key[1] >> halvings, key[2] >> halvings}];
    batch.voxels.insert(batch.voxels.end(), fine.voxels.begin(), fine.voxels.end());
    for (const auto& [material, mass] : fine.masses) batch.masses[material] += mass;
  }
  return batches;
}

std::size_t Blender::finish(Phantom& phantom) const {
  const std::size_t room = kMaxMaterials - phantom.materials.size();
  std::map<Key, Batch> batches;
  for (int halvings = 0; halvings <= kMaxHalvings; ++halvings) {
    batches = merged(halvings);
    if (batches.size() <= std::min(room, halvings < kUsualHalvings ? kFewBlends : kMaxBlends)) break;
  }
  std::size_t left_out = 0;
  for (const Batch& batch : batches | std::views::values | std::views::reverse) {  // Heavy elements first.
    if (phantom.materials.size() == kMaxMaterials) {
      left_out += batch.voxels.size();
      continue;
    }
    for (const std::uint32_t voxel : batch.voxels)
      phantom.material[voxel] = static_cast<std::uint8_t>(phantom.materials.size());
    phantom.materials.push_back(blend_of(batch.masses, phantom.materials));
  }
  return left_out;
}

}  // namespace voxdose

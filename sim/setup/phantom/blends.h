#pragma once

// Blends: the materials of voxels that hold several materials.

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "sim/problem/problem.h"

namespace voxdose {

struct Ingredient {
  std::uint8_t material = 0;
  double density_g_cm3 = 0;  ///< Its mass in the voxel over the voxel's volume.
};

/// The material that brings the most mass.
std::uint8_t main_material(std::span<const Ingredient> ingredients);

/// A voxel has one material, and a phantom has few. So mixed voxels that absorb photons and stop charged
/// particles alike share a blend. A blend has the elements of all its voxels together, which conserves the
/// mass of each element.
class Blender {
 public:
  /// A mixture needs no blend if one of the materials has its photoelectric absorption within the share
  /// `tolerance`, and its stopping power within a fifth of that. Its main material is tried first.
  Blender(std::span<const Material> materials, double tolerance);

  /// Returns the material that stands for a mixture, unless that needs a blend.
  [[nodiscard]] std::optional<std::uint8_t> match(std::span<const Ingredient> ingredients) const;

  /// Returns the voxel's material, which `finish` may replace by a blend.
  std::uint8_t add(std::size_t voxel, std::span<const Ingredient> ingredients);

  /// Gives the voxel the ingredients' mass and, by `add`, its material. Ingredients without mass are vacuum.
  void fill(std::size_t voxel, std::span<const Ingredient> ingredients, Phantom& phantom);

  /// Adds the blends to the phantom's materials and puts them in their voxels. Returns the number of voxels
  /// that keep their main material because the list of materials is full.
  std::size_t finish(Phantom& phantom) const;

 private:
  /// How a material absorbs photons and stops charged particles, per gram and on arbitrary scales.
  struct Traits {
    double absorption = 0;
    double stopping = 0;
    int main_absorber = 0;  ///< The element that gives the most absorption, whose edges show.
  };
  /// The main absorber of the most absorbing ingredient, and steps in the logarithms of the other traits.
  using Key = std::array<int, 3>;
  struct Batch {
    std::map<std::uint8_t, double> masses;
    std::vector<std::uint32_t> voxels;
  };

  /// The main absorber is that of the most absorbing ingredient. Nothing if the mixture has no mass.
  [[nodiscard]] std::optional<Traits> traits_of(std::span<const Ingredient> ingredients) const;
  /// Returns how much the two differ, in units of the tolerance.
  [[nodiscard]] double mismatch(const Traits& mixture, const Traits& material) const;
  [[nodiscard]] std::map<Key, Batch> merged(int halvings) const;

  std::vector<Traits> traits_;
  double tolerance_;
  std::map<Key, Batch> batches_;
};

}  // namespace voxdose

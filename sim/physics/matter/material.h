#pragma once

#include <string>
#include <vector>

namespace voxdose {

inline constexpr int kMaxAtomicNumber = 100;

struct ElementShare {
  int z = 0;
  double mass_fraction = 0;

  friend bool operator==(const ElementShare&, const ElementShare&) = default;
};

/// A mixture of elements. Vacuum has none, and zero density.
struct Material {
  std::string name;
  double density_g_cm3 = 0;            ///< The nominal density, which sets the density effect.
  std::vector<ElementShare> elements;  ///< By increasing Z, each once; the fractions sum to 1.
  double mean_excitation_ev = 0;

  [[nodiscard]] bool is_vacuum() const { return elements.empty(); }
  friend bool operator==(const Material&, const Material&) = default;
};

}  // namespace voxdose

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "sim/physics/matter/material.h"
#include "sim/physics/photon/element_data.h"

namespace voxdose {

struct Constituent {
  std::size_t element = 0;    ///< An index into Composition::elements.
  double cm2_g_per_barn = 0;  ///< Its atoms per gram, scaled to turn a cross section into a coefficient.
};

using Mixture = std::vector<Constituent>;

/// A problem's materials in terms of the elements that they share, so that work on an element is done once.
struct Composition {
  explicit Composition(std::span<const Material> materials);

  std::vector<PhotonElement> elements;
  std::vector<Mixture> mixtures;  ///< One for each material; vacuum's is empty.

  /// Per element, the numbers of its shells among all shells. The radiant shells of all elements come first.
  std::vector<std::vector<std::uint32_t>> shell_numbers;
  std::uint32_t radiant_shell_count = 0;
  std::uint32_t shell_count = 0;
};

/// Sums an array that each element has over a mixture's atoms.
std::vector<double> mix(const Mixture& mixture, std::span<const std::vector<double>> per_element);

}  // namespace voxdose

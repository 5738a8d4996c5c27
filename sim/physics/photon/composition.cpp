#include "sim/physics/photon/composition.h"

#include <algorithm>

#include "sim/core/constants.h"
#include "sim/physics/matter/elements.h"

namespace voxdose {

Composition::Composition(std::span<const Material> materials) {
  constexpr double kCm2PerBarn = 1e-24;
  for (const Material& material : materials) {
    Mixture& mixture = mixtures.emplace_back();
    for (const auto& [z, mass_fraction] : material.elements) {
      const auto index =
          static_cast<std::size_t>(std::ranges::find(elements, z, &PhotonElement::z) - elements.begin());
      if (index == elements.size()) elements.push_back(read_photon_element(z));
      mixture.push_back({index, mass_fraction * kAvogadro * kCm2PerBarn / element(z).atomic_weight});
    }
  }

  for (const PhotonElement& data : elements) shell_count += data.radiant_shells.size();
  for (const PhotonElement& data : elements) {
    std::vector<std::uint32_t>& numbers = shell_numbers.emplace_back();
    for (std::size_t shell = 0; shell < data.shells.size(); ++shell) {
      numbers.push_back(shell < data.radiant_shells.size() ? radiant_shell_count++ : shell_count++);
    }
  }
}

std::vector<double> mix(const Mixture& mixture, std::span<const std::vector<double>> per_element) {
  std::vector<double> sum(per_element.empty() ? 0 : per_element.front().size());
  for (const auto& [element, weight] : mixture) {
    for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += weight * per_element[element][i];
  }
  return sum;
}

}  // namespace voxdose

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "sim/core/constants.h"
#include "sim/physics/photon/inversion.h"
#include "sim/physics/photon/table_parts.h"
#include "sim/physics/photon/tables_view.h"

namespace voxdose {
namespace {

struct WeightedShell {
  double weight = 0;
  uint32_t number = 0;
  float binding_mev = 0;
};

std::vector<WeightedShell> shells_of(const Mixture& mixture, const Composition& composition) {
  std::vector<WeightedShell> found;
  for (const auto& [element, atoms] : mixture) {
    const std::vector<AtomicShell>& shells = composition.elements[element].shells;
    for (std::size_t i = 0; i < shells.size(); ++i) {
      found.push_back({atoms * shells[i].electrons, composition.shell_numbers[element][i],
                       static_cast<float>(shells[i].binding_mev)});
    }
  }
  return found;
}

/// Walker's alias method: the lightest shell left is topped up to a full column from the heaviest.
void fill_alias_table(std::vector<WeightedShell> shells, std::span<ShellChoice> columns) {
  double column_weight = 0;
  for (const WeightedShell& shell : shells)
    column_weight += shell.weight / static_cast<double>(columns.size());
  shells.resize(columns.size());
  for (ShellChoice& column : columns) {
    const auto [light, heavy] = std::ranges::minmax_element(shells, {}, &WeightedShell::weight);
    const double threshold = std::clamp(std::ldexp(light->weight / column_weight, 32), 0.0,
                                        double{std::numeric_limits<uint32_t>::max()});
    column = {static_cast<uint32_t>(threshold), light->number << 16 | heavy->number,
              bits_of(light->binding_mev), bits_of(heavy->binding_mev)};
    heavy->weight -= column_weight - light->weight;
    shells.erase(light);
  }
}

/// The profile is taken as exponential between its points, and as zero beyond the last.
void fill_profile(const PhotonCurve& profile, std::span<QuantileStep> steps) {
  constexpr int kSubdivisions = 16;
  TabulatedDensity density;
  density.add(profile.x.front(), profile.y.front());
  for (std::size_t i = 1; i < profile.x.size(); ++i) {
    for (int part = 1; part <= kSubdivisions; ++part) {
      const double fraction = 1.0 * part / kSubdivisions;
      density.add(std::lerp(profile.x[i - 1], profile.x[i], fraction),
                  profile.y[i - 1] * std::pow(profile.y[i] / profile.y[i - 1], fraction));
    }
  }
  // The atomic unit of momentum is alpha m c.
  fill_steps(steps,
             [&](uint32_t knot) { return kFineStructure * density.quantile(1.0 - ProfileGrid::node(knot)); });
}

void append_decays(const RadiantShell& shell, std::span<const uint32_t> shell_numbers,
                   std::vector<Decay>& decays) {
  const auto vacancy = [&](int in_element) {
    return in_element == 0 ? 0 : shell_numbers[in_element - 1] + 1;
  };
  double cumulative = 0;
  for (const ShellDecay& decay : shell.decays) {
    cumulative += decay.probability;
    decays.push_back({static_cast<float>(cumulative), static_cast<float>(decay.photon_mev),
                      vacancy(decay.vacancies[0]), vacancy(decay.vacancies[1])});
  }
  decays.back().cumulative_probability = 1;  // Whatever the rounding, the search ends here.
}

}  // namespace

ShellTables::ShellTables(const Composition& composition)
    : radiant_count(composition.radiant_shell_count),
      profiles(std::size_t{composition.shell_count} * ProfileGrid::kIntervals),
      vacancies(radiant_count + 1) {
  for (std::size_t index = 0; index < composition.elements.size(); ++index) {
    const PhotonElement& element = composition.elements[index];
    const std::vector<uint32_t>& numbers = composition.shell_numbers[index];
    for (std::size_t i = 0; i < element.shells.size(); ++i) {
      fill_profile(element.shells[i].profile,
                   std::span(profiles).subspan(std::size_t{numbers[i]} * ProfileGrid::kIntervals,
                                               ProfileGrid::kIntervals));
    }
    for (std::size_t i = 0; i < element.radiant_shells.size(); ++i) {
      vacancies[numbers[i] + 1] = {static_cast<float>(element.shells[i].binding_mev),
                                   static_cast<uint32_t>(decays.size())};
      append_decays(element.radiant_shells[i], numbers, decays);
    }
  }

  std::vector<std::vector<WeightedShell>> weighted;
  for (const Mixture& mixture : composition.mixtures) {
    weighted.push_back(shells_of(mixture, composition));
    columns = std::max(columns, static_cast<uint32_t>(weighted.back().size()));
  }
  choices.resize(weighted.size() * columns);
  for (std::size_t material = 0; material < weighted.size(); ++material) {
    if (weighted[material].empty()) continue;
    fill_alias_table(weighted[material], std::span(choices).subspan(material * columns, columns));
  }
}

}  // namespace voxdose

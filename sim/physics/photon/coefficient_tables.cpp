#include <algorithm>
#include <array>
#include <functional>
#include <span>
#include <vector>

#include "sim/core/parallel.h"
#include "sim/physics/photon/pair.h"
#include "sim/physics/photon/table_parts.h"

namespace voxdose {
namespace {

std::vector<float> build_nodes(const Composition& composition, uint32_t cell_count) {
  std::vector<float> nodes{kPairThresholdMev, 2 * kPairThresholdMev};
  for (uint32_t i = 0; i <= cell_count; ++i) nodes.push_back(PhotonEnergyGrid::node(i));
  for (const PhotonElement& element : composition.elements) {
    const std::vector<double>& x = element.photoelectric.x;
    for (std::size_t i = 1; i < x.size(); ++i) {
      if (x[i] == x[i - 1]) nodes.push_back(static_cast<float>(x[i]));
    }
  }
  std::erase_if(nodes, [&](float node) {
    return node < PhotonEnergyGrid::node(0) || node > PhotonEnergyGrid::node(cell_count);
  });
  std::ranges::sort(nodes);
  nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
  return nodes;
}

/// A quantity just inside the lower and the upper end of an interval.
using Ends = std::array<double, 2>;

/// Cross sections on one interval, of an atom or of a gram.
struct Sections {
  Ends compton{}, photoelectric{}, rayleigh{}, pair{};
  std::vector<double> shells;  ///< For each radiant shell, at the interval's middle. Atoms only.

  void add(double weight, const Sections& atom) {
    for (const std::size_t end : {0, 1}) {
      compton[end] += weight * atom.compton[end];
      photoelectric[end] += weight * atom.photoelectric[end];
      rayleigh[end] += weight * atom.rayleigh[end];
      pair[end] += weight * atom.pair[end];
    }
  }
};

Ends operator+(const Ends& a, const Ends& b) { return {a[0] + b[0], a[1] + b[1]}; }

double middle(const Ends& ends) { return (ends[0] + ends[1]) / 2; }

Sections atom_sections(const PhotonElement& element, const Ends& energy_mev) {
  const auto ends = [&](const PhotonCurve& curve) {
    return Ends{curve.at(energy_mev[0], Side::kAbove), curve.at(energy_mev[1], Side::kBelow)};
  };
  Sections atom{ends(element.incoherent),
                ends(element.photoelectric),
                ends(element.coherent),
                ends(element.pair) + ends(element.triplet),
                {}};
  for (const RadiantShell& shell : element.radiant_shells)
    atom.shells.push_back(middle(ends(shell.photoelectric)));
  return atom;
}

Linear line_through(const Ends& energy_mev, const Ends& value) {
  // Two close edges make an interval so narrow that its slope could swamp the value in float.
  constexpr double kNarrowest = 1e-4;
  const double width_mev = energy_mev[1] - energy_mev[0];
  const auto slope =
      static_cast<float>(width_mev < kNarrowest * energy_mev[0] ? 0 : (value[1] - value[0]) / width_mev);
  return {static_cast<float>(middle(value) - slope * middle(energy_mev)), slope};
}

PhotonChannels running_sums(const Ends& energy_mev, const Sections& gram) {
  const Ends up_to_photoelectric = gram.compton + gram.photoelectric;
  const Ends up_to_rayleigh = up_to_photoelectric + gram.rayleigh;
  return {.total = line_through(energy_mev, up_to_rayleigh + gram.pair),
          .compton = line_through(energy_mev, gram.compton),
          .up_to_photoelectric = line_through(energy_mev, up_to_photoelectric),
          .up_to_rayleigh = line_through(energy_mev, up_to_rayleigh)};
}

/// A radiant shell of one of a material's elements.
struct Absorber {
  Constituent constituent;
  std::size_t shell = 0;
  uint32_t vacancy = 0;
  double fluorescence_mev = 0;
};

/// The strongest come first, which shortens the sampler's search.
std::vector<Absorber> absorbers_of(const Mixture& mixture, const Composition& composition) {
  constexpr double kAboveAllEdgesMev = 0.2;
  std::vector<Absorber> absorbers;
  for (const Constituent& constituent : mixture) {
    const PhotonElement& element = composition.elements[constituent.element];
    for (std::size_t shell = 0; shell < element.radiant_shells.size(); ++shell) {
      absorbers.push_back({constituent, shell, composition.shell_numbers[constituent.element][shell] + 1,
                           element.mean_fluorescence_mev(shell)});
    }
  }
  std::ranges::stable_sort(absorbers, std::greater{}, [&](const Absorber& absorber) {
    const PhotonElement& element = composition.elements[absorber.constituent.element];
    return absorber.constituent.cm2_g_per_barn *
           element.radiant_shells[absorber.shell].photoelectric.at(kAboveAllEdgesMev);
  });
  return absorbers;
}

/// Appends one material's row for one interval, and returns the mean fluorescence of an absorption there.
double append_photo_row(std::span<const Absorber> absorbers, std::span<const Sections> atoms,
                        const Sections& gram, CoefficientTables& tables) {
  const auto first_shell = static_cast<uint32_t>(tables.photo_shells.size());
  double cumulative = 0;
  double fluorescence_mev = 0;
  for (const Absorber& absorber : absorbers) {
    const auto& [element, weight] = absorber.constituent;
    const double share = weight * atoms[element].shells[absorber.shell] / middle(gram.photoelectric);
    if (share == 0) continue;
    cumulative += share;
    fluorescence_mev += share * absorber.fluorescence_mev;
    tables.photo_shells.push_back({static_cast<float>(cumulative), absorber.vacancy});
  }
  tables.photo_rows.push_back({static_cast<float>(cumulative), first_shell});
  return fluorescence_mev;
}

}  // namespace

CoefficientTables::CoefficientTables(const Composition& composition, float max_energy_mev,
                                     const ComptonTransfer& transfer) {
  const uint32_t cell_count = PhotonEnergyGrid::locate(max_energy_mev).index + 1;
  nodes_mev = build_nodes(composition, cell_count);
  for (uint32_t cell = 0; cell < cell_count; ++cell) {
    const auto first = std::ranges::lower_bound(nodes_mev, PhotonEnergyGrid::node(cell));
    cells.push_back({static_cast<uint32_t>(first - nodes_mev.begin()), first[1]});
  }

  std::vector<std::vector<Absorber>> absorbers;
  absorbers.reserve(composition.mixtures.size());
  for (const Mixture& mixture : composition.mixtures) absorbers.push_back(absorbers_of(mixture, composition));

  const auto ends_of = [&](std::size_t interval) {
    return Ends{nodes_mev[interval], nodes_mev[interval + 1]};
  };
  const auto atoms_by_interval = map_tasks(nodes_mev.size() - 1, [&](std::size_t interval) {
    std::vector<Sections> atoms;
    atoms.reserve(composition.elements.size());
    for (const PhotonElement& element : composition.elements)
      atoms.push_back(atom_sections(element, ends_of(interval)));
    return atoms;
  });
  const std::size_t rows = atoms_by_interval.size() * composition.mixtures.size();
  channels.reserve(rows);
  kerma.reserve(rows);
  photo_rows.reserve(rows);
  for (std::size_t interval = 0; interval < atoms_by_interval.size(); ++interval) {
    const Ends energy_mev = ends_of(interval);
    const std::vector<Sections>& atoms = atoms_by_interval[interval];
    for (std::size_t material = 0; material < composition.mixtures.size(); ++material) {
      Sections gram;
      for (const auto& [element, weight] : composition.mixtures[material]) gram.add(weight, atoms[element]);
      channels.push_back(running_sums(energy_mev, gram));
      const double fluorescence_mev = append_photo_row(absorbers[material], atoms, gram, *this);
      Ends mev_cm2_g{};
      for (const std::size_t end : {0, 1}) {
        mev_cm2_g[end] = gram.compton[end] * transfer.mean_mev(material, nodes_mev[interval + end]) +
                         gram.photoelectric[end] * (energy_mev[end] - fluorescence_mev) +
                         gram.pair[end] * (energy_mev[end] - kPairThresholdMev);
      }
      kerma.push_back({line_through(energy_mev, mev_cm2_g)});
    }
  }
}

}  // namespace voxdose

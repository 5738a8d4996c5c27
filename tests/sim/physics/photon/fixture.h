#pragma once

#include <initializer_list>
#include <utility>
#include <vector>

#include "sim/core/constants.h"
#include "sim/physics/matter/elements.h"
#include "sim/physics/matter/library.h"
#include "sim/physics/photon/element_data.h"
#include "sim/physics/photon/tables.h"

namespace voxdose {

/// A true law must pass the first threshold, and a wrong one must fall below the second.
inline constexpr double kAccepted = 1e-4;
inline constexpr double kRejected = 1e-9;

/// Tables of built-in materials, in host memory.
struct Bench {
  Bench(std::initializer_list<const char*> names) : Bench(find_all(names)) {}
  explicit Bench(std::vector<Material> chosen)
      : materials(std::move(chosen)), tables(materials, kMaxEnergyMev), view(tables.view(memory)) {}

  static std::vector<Material> find_all(std::initializer_list<const char*> names) {
    std::vector<Material> found;
    found.reserve(names.size());
    for (const char* name : names) found.push_back(find_built_in_material(name).value());
    return found;
  }

  std::vector<Material> materials;
  PhotonTables tables;
  TableMemory memory;
  PhotonTablesView view;
};

/// An element's raw data, from which the tests compute the true laws.
struct Atom {
  double per_gram;  ///< In moles.
  PhotonElement data;
};

inline std::vector<Atom> atoms_of(const Material& material) {
  std::vector<Atom> atoms;
  atoms.reserve(material.elements.size());
  for (const auto& [z, mass_fraction] : material.elements) {
    atoms.push_back({mass_fraction / element(z).atomic_weight, read_photon_element(z)});
  }
  return atoms;
}

}  // namespace voxdose

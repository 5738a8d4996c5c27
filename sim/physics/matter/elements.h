#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "sim/physics/matter/material.h"

namespace voxdose {

struct Element {
  std::string_view symbol;
  std::string_view name;  ///< In lower case.
  double atomic_weight = 0;
  double density_g_cm3 = 0;
  double mean_excitation_ev = 0;
};

/// `z` runs from 1 to kMaxAtomicNumber.
const Element& element(int z);

/// The atomic number of a symbol in any letter case.
std::optional<int> atomic_number(std::string_view symbol);

/// The mean excitation energy of a mixture by Bragg's rule, for materials that have no measured one.
double bragg_mean_excitation_ev(std::span<const ElementShare> elements, double density_g_cm3);

}  // namespace voxdose

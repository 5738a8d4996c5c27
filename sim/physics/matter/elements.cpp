#include "sim/physics/matter/elements.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

#include "sim/core/constants.h"
#include "sim/physics/matter/data_reader.h"

namespace voxdose {
namespace embedded {
std::string_view elements();
}

namespace {

std::array<Element, kMaxAtomicNumber> read_elements() {
  std::array<Element, kMaxAtomicNumber> elements;
  for (DataReader reader(embedded::elements()); !reader.at_end();) {
    const int z = reader.integer();
    elements.at(z - 1) = {.symbol = reader.word(),
                          .name = reader.word(),
                          .atomic_weight = reader.number(),
                          .density_g_cm3 = reader.number(),
                          .mean_excitation_ev = reader.number()};
  }
  return elements;
}

/// The mean excitation energy of an element that is bound in a compound, by the rules of ICRU Report 37.
double bound_mean_excitation_ev(int z, bool gas) {
  constexpr double kCondensedFactor = 1.13;
  const double free_ev = element(z).mean_excitation_ev;
  switch (z) {
    case 1:
      return 19.2;
    case 6:
      return gas ? 70 : 81;
    case 7:
      return 82;
    case 8:
      return gas ? 97 : 106;
    case 9:
      return gas ? free_ev : 112;
    case 17:
      return gas ? free_ev : 180;
    default:
      return gas ? free_ev : kCondensedFactor * free_ev;
  }
}

}  // namespace

const Element& element(int z) {
  static const std::array<Element, kMaxAtomicNumber> elements = read_elements();
  return elements.at(z - 1);
}

std::optional<int> atomic_number(std::string_view symbol) {
  const auto lower = [](unsigned char c) { return std::tolower(c); };
  for (int z = 1; z <= kMaxAtomicNumber; ++z) {
    if (std::ranges::equal(symbol, element(z).symbol, {}, lower, lower)) return z;
  }
  return std::nullopt;
}

double bragg_mean_excitation_ev(std::span<const ElementShare> elements, double density_g_cm3) {
  if (elements.empty()) return 0;
  if (elements.size() == 1) return element(elements.front().z).mean_excitation_ev;
  double electrons = 0;
  double log_sum = 0;
  for (const auto& [z, mass_fraction] : elements) {
    const double weight = mass_fraction * z / element(z).atomic_weight;
    electrons += weight;
    log_sum += weight * std::log(bound_mean_excitation_ev(z, density_g_cm3 < kDensestGasGCm3));
  }
  return std::exp(log_sum / electrons);
}

}  // namespace voxdose

#include "sim/physics/electron/element_data.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <mutex>
#include <string_view>

#include "sim/core/constants.h"
#include "sim/physics/matter/data_reader.h"
#include "sim/physics/matter/elements.h"

namespace voxdose {

namespace embedded {
std::string_view bremsstrahlung();
std::string_view elastic();
std::string_view oscillators();
}  // namespace embedded

namespace {

/// Calls `kParse(z)` once for each element that is asked for.
template <auto kParse>
const auto& parsed(int z) {
  static std::array<std::once_flag, kMaxAtomicNumber + 1> once;
  static std::array<decltype(kParse(z)), kMaxAtomicNumber + 1> values;
  const auto index = static_cast<std::size_t>(z);
  std::call_once(once.at(index), [&] { values[index] = kParse(z); });
  return values[index];
}

std::vector<BoundShell> parse_shells(int z) {
  DataReader reader = DataReader(embedded::oscillators()).element_block(z);
  std::vector<BoundShell> shells(static_cast<std::size_t>(reader.integer()));
  for (BoundShell& shell : shells) {
    const double electrons = reader.number();
    shell = {.electrons = std::abs(electrons), .binding_ev = reader.number(), .conducts = electrons < 0};
  }
  return shells;
}

SpectrumRows parse_spectra(int z) {
  constexpr double kMicrobarnCm2 = 1e-30;
  DataReader reader = DataReader(embedded::bremsstrahlung()).element_block(z);
  SpectrumRows rows(ElectronShapeGrid::kNodes);
  for (SpectrumRow& row : rows) {
    for (double& value : row) value = kMicrobarnCm2 * reader.number();
  }
  return rows;
}

struct ElasticRows {
  std::vector<double> momenta;
  std::vector<ElasticCorrection> rows;  ///< Electrons, then positrons.
};

ElasticRows parse_elastic(int z) {
  DataReader file(embedded::elastic());
  DataReader reader = file.element_block(z);
  const auto count = static_cast<std::size_t>(file.integer());
  ElasticRows table{.momenta = file.numbers(count), .rows = std::vector<ElasticCorrection>(2 * count)};
  for (ElasticCorrection& row : table.rows) {
    row.screening_ratio = reader.number() / 1000;
    row.mott[0] = 1;
    for (std::size_t power = 1; power < row.mott.size(); ++power) row.mott[power] = reader.number() / 1000;
  }
  return table;
}

}  // namespace

const std::vector<BoundShell>& atomic_shells(int z) { return parsed<parse_shells>(z); }

const SpectrumRows& scaled_bremsstrahlung(int z) { return parsed<parse_spectra>(z); }

ElasticCorrection elastic_correction(int z, bool positron, double momentum) {
  const auto& [momenta, rows] = parsed<parse_elastic>(z);
  const auto above = static_cast<std::size_t>(
      std::upper_bound(momenta.begin() + 1, momenta.end() - 1, momentum) - momenta.begin());
  const double fraction = (momentum - momenta[above - 1]) / (momenta[above] - momenta[above - 1]);
  const std::size_t row = above + (positron ? momenta.size() : 0);
  ElasticCorrection result = rows[row - 1];
  result.screening_ratio += fraction * (rows[row].screening_ratio - result.screening_ratio);
  for (std::size_t power = 1; power < result.mott.size(); ++power) {
    result.mott[power] += fraction * (rows[row].mott[power] - result.mott[power]);
  }
  return result;
}

double atoms_per_gram(const ElementShare& share) {
  return kAvogadro * share.mass_fraction / element(share.z).atomic_weight;
}

double electrons_per_gram(const Material& material) {
  double total = 0;
  for (const ElementShare& share : material.elements) total += share.z * atoms_per_gram(share);
  return total;
}

const Material& matter_or_water(const Material& material) {
  static const Material water{.name = "water",
                              .density_g_cm3 = 1,
                              .elements = {{1, 0.111894}, {8, 0.888106}},
                              .mean_excitation_ev = 78};
  return material.is_vacuum() ? water : material;
}

}  // namespace voxdose

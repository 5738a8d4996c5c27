// GATE's tables: CT numbers with densities, and CT numbers with percentages of the elements and a name.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "io/base/text_file.h"
#include "io/calibration/calibration_files.h"
#include "io/tables/table.h"
#include "sim/core/input_error.h"
#include "sim/core/text.h"
#include "sim/physics/electron/element_data.h"
#include "sim/physics/matter/elements.h"
#include "sim/physics/matter/library.h"
#include "sim/physics/proton/stopping.h"
#include "sim/setup/phantom/calibration.h"

namespace voxdose {
namespace {

constexpr std::size_t kMaxNameBytes = 100;
constexpr double kStoppingEnergyMev = 100;  // The ratio to water changes little over a beam's energies.
constexpr double kMostAirGCm3 = 0.1;
constexpr double kBandEndHu = 1e-3;  // A band's last point lies this far below the next band.

enum class Quantity : std::uint8_t { kMass, kElectrons, kStopping };

/// What a column's name or a title says that the values are, if not mass densities.
Quantity quantity_of(const ColumnHeading& name) {
  const std::string bare = name.bare();
  const auto holds = [&](std::string_view part) { return bare.find(part) != std::string::npos; };
  if (name.has({"rsp", "spr", "rlsp", "rstp", "wepl", "wer"}) || bare == "ssw" || holds("stopping") ||
      holds("stoppow"))
    return Quantity::kStopping;
  // These stems serve several languages, whose accented letters `bare` drops.
  const bool has_electrons =
      name.has({"red", "ed", "ne"}) || bare == "ne" ||
      std::ranges::any_of(std::array{"lectr", "lektr", "elettr", "elecdens", "rhoe"}, holds) ||
      bare.starts_with("edens") || (name.has({"e", "el", "elec"}) && name.has({"density", "dens"}));
  return has_electrons ? Quantity::kElectrons : Quantity::kMass;
}

bool names_ct_numbers(const ColumnHeading& name) { return name.has({"hu", "hounsfield", "ct"}); }

bool names_mass_density(const ColumnHeading& name) {
  return quantity_of(name) == Quantity::kMass && name.has({"mass", "physical", "g", "kg", "mg"});
}

struct DensityColumns {
  std::size_t hu = 0;
  std::size_t value = 1;
  Quantity quantity = Quantity::kMass;
};

/// Like GATE, this takes the first two columns, unless the names say otherwise.
DensityColumns density_columns(const Table& table) {
  const std::vector<ColumnHeading> names(table.header().begin(), table.header().end());
  std::vector<std::size_t> columns;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names.size() == 2 || !table.is_remarks(i)) columns.push_back(i);
  }
  const auto find = [&](const auto& test) {
    return std::ranges::find_if(columns, [&](std::size_t i) { return test(names[i]); });
  };
  if (columns.size() > 2 && table.counts_rows(columns[0])) columns.erase(columns.begin());
  if (const auto hu = find(names_ct_numbers); hu != columns.end()) std::rotate(columns.begin(), hu, hu + 1);
  if (columns.size() < 2) throw InputError(table.where_row(0), "give two columns of numbers: HU, and g/cm3.");
  DensityColumns found{.hu = columns[0]};
  columns.erase(columns.begin());
  auto value = find(names_mass_density);
  if (value == columns.end())
    value = find([](const ColumnHeading& name) {
      return quantity_of(name) == Quantity::kMass && name.has({"density"});
    });
  if (value == columns.end() && columns.size() > 1) {
    throw InputError(
        table.where_row(0),
        "it is not clear which column holds the density. Keep two, HU and g/cm3, or name them so.");
  }
  found.value = value == columns.end() ? columns[0] : *value;
  if (names[found.value].has({"zeff"}) || names[found.value].bare().ends_with("atomicnumber")) {
    throw InputError(table.where_header(), "{} is no density. Give a table of HU and g/cm3.",
                     in_quotes(table.header()[found.value]));
  }
  found.quantity = quantity_of(names[found.value]);
  if (found.quantity != Quantity::kMass || names_mass_density(names[found.value])) return found;
  for (const std::string& title : table.titles()) {
    const bool is_header = title == table.titles().back() && !table.header()[found.value].empty();
    if (is_header || quantity_of(ColumnHeading(title)) == Quantity::kMass ||
        names_mass_density(ColumnHeading(title)))
      continue;
    throw InputError(
        table.where_header(),
        "{} suggests that these are not mass densities. Put a header above them: \"HU, g/cm3\", \"HU, "
        "relative electron density\" or \"HU, relative stopping power\".",
        in_quotes(title));
  }
  return found;
}

/// The curve holds the table's own quantity.
std::pair<DensityCurve, Quantity> read_densities(std::string_view text, const std::string& file_name) {
  const Table table(text, file_name, TableShape{});
  if (table.rows() < 2)
    throw InputError(file_name, "found {} rows of HU and density. Give at least two.", table.rows());
  const DensityColumns columns = density_columns(table);
  const double factor = ColumnHeading(table.header()[columns.value]).has({"kg", "mg"}) ? 1e-3 : 1;
  DensityCurve curve;
  for (std::size_t row = 0; row < table.rows(); ++row)
    curve.add(table.number(row, columns.hu), factor * table.number(row, columns.value), table.where_row(row));
  if (const double water = curve.density_g_cm3(0);
      columns.quantity != Quantity::kMass && std::abs(water - 1) > 0.2) {
    throw InputError(table.where_header(), "{} is {:g} at 0 HU. Give it relative to water, which has 0 HU.",
                     in_quotes(table.header()[columns.value]), water);
  }
  return {std::move(curve), columns.quantity};
}

/// Removes the list, and all above it, from the text.
std::vector<int> take_elements(std::string_view& text, std::size_t& line_number,
                               const std::string& file_name) {
  std::vector<int> elements;
  bool is_open = false;
  while (!text.empty()) {
    const std::string_view whole = take_line(text);
    std::string line = plain_text(whole.substr(0, whole.find('#')));
    std::ranges::replace_if(line, [](char c) { return c == ',' || c == ';' || c == '|'; }, ' ');
    const std::string where = fmt::format("{}: line {}", file_name, line_number++);
    for (const std::string& word : split_cells(line, ' ', line.size())) {
      if (is_open && lower_case(word) == "[/elements]") return elements;
      if (is_open) elements.push_back(read_element(word, where));
      is_open = is_open || lower_case(word) == "[elements]";
    }
  }
  throw InputError(file_name,
                   "found no list between [Elements] and [/Elements]. Give GATE's table of materials.");
}

MaterialBands read_materials(std::string_view text, const std::string& file_name, const DensityCurve& curve) {
  std::size_t line_number = 1;
  const std::vector<int> elements = take_elements(text, line_number, file_name);
  const Table table(text, file_name, {.max_columns = kMaxAtomicNumber + 2, .first_line = line_number});
  MaterialBands bands;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const std::string where = table.where_row(row);
    if (table.width(row) != elements.size() + 2) {
      throw InputError(where, "this row has {} cells. Give the HU, {} percentages and a name without spaces.",
                       table.width(row), elements.size());
    }
    const double hu = table.number(row, 0);
    std::vector<double> shares(elements.size());
    for (std::size_t i = 0; i < shares.size(); ++i) shares[i] = table.number(row, i + 1);
    const std::string name = table.cell(row, elements.size() + 1);
    if (name.size() > kMaxNameBytes || has_ascii_control(name))
      throw InputError(where, "a name has up to {} bytes and no control characters. Rename it.",
                       kMaxNameBytes);
    bands.add(hu, mixture_of(name, elements, shares, curve.density_g_cm3(hu), where), where);
  }
  if (table.rows() == 0)
    throw InputError(file_name, "no materials follow the elements. Check that the file is whole.");
  return bands;
}

/// A material's electrons, or its stopping power, for each gram.
double per_gram(const Material& material, Quantity quantity) {
  if (quantity == Quantity::kMass) return 1;
  if (quantity == Quantity::kStopping)
    return ProtonStopping(material).electronic_mev_cm2_g(kStoppingEnergyMev);
  return electrons_per_gram(material);
}

/// Gives each band the mass density at which its material has the table's value. A band of air has one
/// density, that at its start, as in GATE: noise in the air around a patient must not add matter.
DensityCurve mass_densities(const DensityCurve& table, Quantity quantity, const MaterialBands& bands,
                            const std::string& where) {
  const std::size_t count = bands.materials.size();
  const auto is_air = [&](std::size_t band) {
    return band + 1 < count && ColumnHeading(bands.materials[band].name).has({"air"});
  };
  const double water = per_gram(built_in_material("water"), quantity);
  std::vector<double> factors;
  std::vector<double> points = table.hu();
  for (std::size_t band = 0; band < count; ++band) {
    factors.push_back(water / per_gram(bands.materials[band], quantity));
    const bool steps = band > 0 && (quantity != Quantity::kMass || is_air(band) || is_air(band - 1));
    const double hu = bands.from_hu[band];
    if (steps && hu - kBandEndHu > table.hu().front() && hu <= table.hu().back())
      points.insert(points.end(), {hu - kBandEndHu, hu});
  }
  std::ranges::sort(points);
  points.erase(std::ranges::unique(points).begin(), points.end());
  DensityCurve curve;
  for (const double hu : points) {
    const std::size_t band = bands.index_at(hu);
    curve.add(hu, factors[band] * table.density_g_cm3(is_air(band) ? bands.from_hu[band] : hu), where);
  }
  return curve;
}

}  // namespace

Calibration parse_gate_calibration(std::string_view densities, const std::string& density_file_name,
                                   std::string_view materials, const std::string& material_file_name) {
  const auto [table, quantity] = read_densities(densities, density_file_name);
  Calibration calibration;
  calibration.bands = read_materials(materials, material_file_name, table);
  if (calibration.bands.from_hu[0] < 0 && table.hu().front() >= 0 && table.density_g_cm3(0) < kMostAirGCm3) {
    throw InputError(
        density_file_name,
        "it has air at 0, as tables of HU + 1000 or + 1024 do, but the materials start at {:g} HU. "
        "Subtract that offset from its CT numbers.",
        calibration.bands.from_hu[0]);
  }
  calibration.curve = mass_densities(table, quantity, calibration.bands, density_file_name);
  return calibration;
}

int read_element(std::string_view name, std::string_view where) {
  if (const auto z = atomic_number(name)) return *z;
  const std::string key = lower_case(name);
  for (int z = 1; z <= kMaxAtomicNumber; ++z) {
    if (element(z).name == key) return z;
  }
  // The spellings of GATE's database, and the British and American ones.
  const std::map<std::string, int> variants = {{"aluminium", 13},   {"aluminum", 13}, {"phosphor", 15},
                                               {"phosphorous", 15}, {"sulphur", 16},  {"caesium", 55},
                                               {"cesium", 55}};
  if (const auto found = variants.find(key); found != variants.end()) return found->second;
  throw InputError(where, "{} is not an element. Give its name or its symbol.", in_quotes(name));
}

}  // namespace voxdose

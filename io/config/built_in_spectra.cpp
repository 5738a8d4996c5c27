#include <fmt/ranges.h>

#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/base/json.h"
#include "io/base/numbers.h"
#include "io/config/keys.h"
#include "sim/core/text.h"
#include "sim/physics/matter/library.h"
#include "sim/physics/spectra/anode.h"
#include "sim/physics/spectra/filtration.h"
#include "sim/physics/spectra/linac.h"
#include "sim/physics/spectra/spectrum.h"

namespace voxdose {
namespace {

constexpr double kDefaultAnodeDeg = 12;
constexpr double kDefaultAluminiumMm = 2.5;
constexpr double kThickestFilterMm = 1e4;
constexpr double kMostAddedAluminiumMm = 100;
constexpr std::size_t kMaxFilters = 20;
constexpr double kLeastTransmission = 1e-12;
constexpr double kLeastShare = 1e-15;

/// The number in a name such as "120 kVp", if it has that unit.
std::optional<double> voltage_in(std::string_view name, std::string_view unit) {
  return name.ends_with(unit) ? parse_number(trimmed(name.substr(0, name.size() - unit.size())))
                              : std::nullopt;
}

Spectrum read_linac(const JsonNode& energy, const LinacBeam& beam, Notes& notes) {
  for (const std::string_view key : {"filters_mm", "anode_deg", "hvl_mm_Al"}) {
    if (const auto value = energy.find(key))
      value->fail("this goes with a kilovoltage spectrum only. Remove it.");
  }
  note_once(fmt::format(
                "\"{}MV\" is a generic spectrum, typical of a flattened beam on its axis. It is not that of "
                "your machine.",
                beam.nominal_mv),
            notes);
  return linac_spectrum(beam);
}

void apply_filters(const JsonNode& filters, Spectrum& spectrum, std::vector<std::string>& applied) {
  const auto members = filters.members();
  if (members.size() > kMaxFilters) filters.fail("a tube may have {} filters. Remove some.", kMaxFilters);
  const double unfiltered = total_weight(spectrum);
  for (const auto& [name, thickness] : members) {
    const auto material = find_built_in_material(name);
    if (!material) {
      thickness.fail(
          "{} is not a built-in material. Give an element, such as \"Al\", or a name that "
          "`voxdose materials` lists.",
          in_quotes(name));
    }
    const double mm = thickness.number(0, kThickestFilterMm);
    filter(spectrum, *material, mm / 10);
    applied.push_back(fmt::format("{:g} mm {}", mm, printable(name)));
  }
  if (total_weight(spectrum) < kLeastTransmission * unfiltered)
    filters.fail("next to nothing passes these filters. Check that their thicknesses are in mm.");
}

/// Returns the aluminium that it took, in mm.
double harden_to(const JsonNode& layer, Spectrum& spectrum) {
  const double wanted_mm = layer.number(0.01, 40);
  const double softest_mm = 10 * half_value_layer_cm(spectrum);
  const double added_cm =
      aluminium_for_half_value_layer_cm(spectrum, wanted_mm / 10, kMostAddedAluminiumMm / 10);
  filter(spectrum, built_in_material("Al"), added_cm);
  const double reached_mm = 10 * half_value_layer_cm(spectrum);
  if (std::abs(reached_mm / wanted_mm - 1) < 1e-3) return 10 * added_cm;
  if (wanted_mm < softest_mm) {
    layer.fail(
        "the half-value layer is {:.3g} mm before any aluminium is added. Give at least that, or thinner "
        "\"filters_mm\".",
        softest_mm);
  }
  layer.fail(
      "even {} mm of aluminium give a half-value layer of only {:.3g} mm. Check the voltage, or add copper "
      "or tin under \"filters_mm\".",
      kMostAddedAluminiumMm, reached_mm);
}

Spectrum read_tube(const JsonNode& energy, double kilovolts, Notes& notes) {
  const auto angle = energy.find("anode_deg");
  const auto filters = energy.find("filters_mm");
  const auto layer = energy.find("hvl_mm_Al");
  const double anode_deg = angle ? angle->number(5, 45) : kDefaultAnodeDeg;
  Spectrum spectrum = anode_spectrum(kilovolts, anode_deg);
  std::vector<std::string> applied;
  if (filters) apply_filters(*filters, spectrum, applied);
  if (layer) applied.push_back(fmt::format("{:.3g} mm Al", harden_to(*layer, spectrum)));
  if (!filters && !layer) {
    filter(spectrum, built_in_material("Al"), kDefaultAluminiumMm / 10);
    applied.push_back(fmt::format("{} mm Al", kDefaultAluminiumMm));
  }
  if (applied.empty()) applied.emplace_back("no filter");
  note_once(
      fmt::format(
          "\"{:g}kV\" is a generic spectrum: a tungsten anode at {:g} degrees behind {}, with a half-value "
          "layer of {:.3g} mm Al.{}",
          kilovolts, anode_deg, fmt::join(applied, " and "), 10 * half_value_layer_cm(spectrum),
          layer ? "" : " \"hvl_mm_Al\" matches it to your tube."),
      notes);
  return spectrum;
}

Spectrum read_named(const JsonNode& energy, Notes& notes) {
  const JsonNode name_node = energy.at("spectrum", R"(a name such as "6MV" or "120kV")");
  const std::string name = lower_case(trimmed(name_node.text()));
  std::vector<std::string> known;
  for (const LinacBeam& beam : kLinacBeams) {
    if (voltage_in(name, "mv") == beam.nominal_mv) return read_linac(energy, beam, notes);
    known.push_back(fmt::format("\"{}MV\"", beam.nominal_mv));
  }
  const auto kilovolts = voltage_in(name, name.ends_with('p') ? "kvp" : "kv");
  if (kilovolts && *kilovolts >= kLeastKilovolts && *kilovolts <= kMostKilovolts)
    return read_tube(energy, *kilovolts, notes);
  name_node.fail(
      "{} is not built in. Give {} or a voltage from \"{}kV\" to \"{}kV\"; or give a spectrum as \"file\", "
      "or a \"nuclide\".",
      in_quotes(name_node.text()), fmt::join(known, ", "), kLeastKilovolts, kMostKilovolts);
}

}  // namespace

Spectrum read_built_in_spectrum(const JsonNode& energy, Notes& notes) {
  energy.allow_keys({"spectrum", "filters_mm", "anode_deg", "hvl_mm_Al"});
  Spectrum spectrum = read_named(energy, notes);
  const double total = total_weight(spectrum);
  for (SpectrumBin& bin : spectrum.bins) bin.weight /= total;
  std::erase_if(spectrum.bins, [](const SpectrumBin& bin) { return bin.weight < kLeastShare; });
  return spectrum;
}

}  // namespace voxdose

// The spectrum of a TOPAS source: lines, or a density that is linear between its points and, as TOPAS has it,
// rises from nothing at 0 MeV to the first of them.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/spectrum/formats.h"
#include "io/tables/topas_parameters.h"
#include "sim/core/input_error.h"
#include "sim/core/text.h"

namespace voxdose {

std::optional<SpectrumFile> parse_topas_spectrum(std::string_view text, const std::string& file_name,
                                                 const SpectrumHints& hints) {
  if (lower_case(text).find("/beamenergyspectrum") == std::string::npos) return std::nullopt;
  const TopasParameters parameters(text, file_name, "A TOPAS spectrum needs its values and its weights.");
  if (parameters.find("BeamEnergySpectrumValues") == nullptr &&
      parameters.find("BeamEnergySpectrumWeights") == nullptr)
    return std::nullopt;  // A comment names them.
  const TopasParameter& values = parameters.at("BeamEnergySpectrumValues");
  const TopasParameter& shares = parameters.at("BeamEnergySpectrumWeights");
  const std::vector<double> energies =
      values.numbers({{"MeV", 1}, {"keV", 1e-3}, {"eV", 1e-6}, {"GeV", 1e3}});
  const std::vector<double> weights = shares.numbers();
  if (weights.size() != energies.size())
    throw InputError(shares.where, "there are {} weights for {} energies. Give one each.", weights.size(),
                     energies.size());
  if (energies.size() > TableShape{}.max_rows)
    throw InputError(values.where, "a spectrum may have {} rows. Thin it out.", TableShape{}.max_rows);

  bool has_lines = hints.lines.value_or(true);
  if (const TopasParameter* type = parameters.find("BeamEnergySpectrumType")) {
    const std::string name = lower_case(type->word());
    has_lines = name == "discrete";
    if (!has_lines && name != "continuous")
      throw InputError(type->where, R"(found {}. Write "Discrete" or "Continuous".)",
                       in_quotes(type->word()));
  }
  std::vector<FileBin> rows;
  if (!has_lines && energies[0] > 0) rows.push_back({0, 0, 0, values.where});
  for (std::size_t i = 0; i < energies.size(); ++i)
    rows.push_back({energies[i], energies[i], weights[i], values.where});
  SpectrumHints given = hints;
  if (given.unit && lower_case(unit_name(*given.unit)) == lower_case(values.words.back())) given.unit.reset();
  const SpectrumHints meaning = combined({EnergyUnit::kMev, has_lines, !has_lines, false}, given, file_name);
  return SpectrumFile{
      spectrum_of(has_lines ? rows : bins_between(rows), meaning, file_name),
      fmt::format("a TOPAS spectrum of {} {}", energies.size(), has_lines ? "lines" : "points")};
}

}  // namespace voxdose

#include "sim/physics/spectra/nuclides.h"

#include "sim/core/constants.h"
#include "sim/core/text.h"
#include "sim/physics/matter/data_reader.h"
#include "sim/physics/matter/elements.h"

namespace voxdose {
namespace embedded {
std::string_view nuclides();
}

namespace {

/// Makes a Radiation from bins whose weights are particles per decay.
Radiation radiation_of(ParticleType particle, std::vector<SpectrumBin> bins) {
  double yield = 0;
  for (const SpectrumBin& bin : bins) yield += bin.weight;
  for (SpectrumBin& bin : bins) bin.weight /= yield;
  return {particle, {.bins = std::move(bins)}, yield};
}

Radiation read_radiation(DataReader& reader) {
  const std::string_view particle = reader.word();
  const bool has_edges = reader.word() == "bins";
  std::vector<SpectrumBin> bins(reader.integer());
  for (SpectrumBin& bin : bins) {
    bin.low_mev = reader.number() / 1000;
    bin.high_mev = has_edges ? reader.number() / 1000 : bin.low_mev;
    bin.weight = reader.number();
  }
  const ParticleType charged = particle == "electron" ? ParticleType::kElectron : ParticleType::kPositron;
  return radiation_of(particle == "photon" ? ParticleType::kPhoton : charged, std::move(bins));
}

std::vector<Nuclide> read_nuclides() {
  std::vector<Nuclide> nuclides;
  for (DataReader reader(embedded::nuclides()); !reader.at_end();) {
    Nuclide& nuclide = nuclides.emplace_back();
    nuclide.name = reader.word();
    nuclide.half_life_hours = reader.number();
    nuclide.radiations.resize(reader.integer());
    for (Radiation& radiation : nuclide.radiations) radiation = read_radiation(reader);
  }
  return nuclides;
}

/// Returns the name in lower case, without any separator between the element and the mass number.
std::string folded(std::string_view name) {
  std::string result = lower_case(name);
  std::erase_if(result, [](char c) { return c == '-' || c == '_' || c == ' ' || c == '^'; });
  return result;
}

}  // namespace

const std::vector<Nuclide>& built_in_nuclides() {
  static const std::vector<Nuclide> nuclides = read_nuclides();
  return nuclides;
}

const Nuclide* find_nuclide(std::string_view name) {
  const std::string wanted = folded(name);
  for (const Nuclide& nuclide : built_in_nuclides()) {
    const std::size_t hyphen = nuclide.name.find('-');
    const std::string symbol = folded(nuclide.name.substr(0, hyphen));
    const std::string mass = nuclide.name.substr(hyphen + 1);
    const std::string in_full(element(atomic_number(symbol).value_or(1)).name);
    for (const std::string& word : {symbol, in_full, in_full == "caesium" ? "cesium" : in_full}) {
      if (wanted == word + mass || wanted == mass + word) return &nuclide;
    }
  }
  return nullptr;
}

Radiation sealed_photons(const Nuclide& nuclide) {
  std::vector<SpectrumBin> lines;
  for (const Radiation& radiation : nuclide.radiations) {
    if (radiation.particle == ParticleType::kPositron)
      lines.push_back({kElectronMassMev, kElectronMassMev, 2 * radiation.yield});
    if (radiation.particle != ParticleType::kPhoton) continue;
    for (const SpectrumBin& line : radiation.spectrum.bins) {
      if (line.low_mev >= kSoftestSealedPhotonMev)
        lines.push_back({line.low_mev, line.high_mev, line.weight * radiation.yield});
    }
  }
  return radiation_of(ParticleType::kPhoton, std::move(lines));
}

}  // namespace voxdose

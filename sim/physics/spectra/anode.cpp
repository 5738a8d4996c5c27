#include "sim/physics/spectra/anode.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "sim/core/constants.h"
#include "sim/core/input_error.h"
#include "sim/physics/electron/elastic.h"
#include "sim/physics/electron/element_data.h"
#include "sim/physics/electron/inelastic.h"
#include "sim/physics/electron/kinematics.h"
#include "sim/physics/electron/radiative.h"
#include "sim/physics/matter/library.h"
#include "sim/physics/spectra/filtration.h"

namespace voxdose {
namespace {

constexpr int kZ = 74;
constexpr int kBins = 240;
constexpr double kBarnCm2 = 1e-24;

struct Tungsten {
  Material material = built_in_material("W");
  double atoms_per_g = atoms_per_gram({kZ, 1});
  Attenuation attenuation{material};
  PhotonElement atom = read_photon_element(kZ);
  CollisionStopping collisions{material};
  RadiativeModel radiation{material, false};
};

/// The electrons while their energy falls through one bin. Lengths are in g/cm^2.
struct Stage {
  double energy_mev = 0;
  double path = 0;
  double mean_depth = 0;
  double depth_variance = 0;

  /// The share of the electrons that are still in the anode, each weighted by exp(-attenuation * depth).
  [[nodiscard]] double share_seen(double attenuation) const {
    // Diffusion theory lets the density vanish 0.71 transport paths outside, and the mean depth tends to one.
    constexpr double kMirror = 1 + 2 * 0.7104;
    return std::max(
        0.0, gaussian_seen(mean_depth, attenuation) - gaussian_seen(-kMirror * mean_depth, attenuation));
  }

 private:
  [[nodiscard]] double gaussian_seen(double centre, double attenuation) const {
    const double x = (attenuation * depth_variance - centre) / std::sqrt(2 * depth_variance);
    if (x < 20) return std::exp(attenuation * (attenuation * depth_variance / 2 - centre)) * std::erfc(x) / 2;
    return std::exp(-centre * centre / (2 * depth_variance)) * std::numbers::inv_sqrtpi / (2 * x);
  }
};

/// From the highest energy down. With mu the direction's cosine, z the depth and g the path in transport
/// lengths, <mu> = exp(-g), and small deflections make <mu^2> = (1 + 2 exp(-3 g)) / 3.
std::vector<Stage> slow_down(const Tungsten& tungsten, double start_mev, double step_mev) {
  std::vector<Stage> stages;
  double turns = 0;
  double covariance = 0;  // Of z and mu.
  double mean = 0;
  double variance = 0;
  for (int i = 0; i < kBins; ++i) {
    const double energy = start_mev - (i + 0.5) * step_mev;
    const double path = step_mev / (tungsten.collisions.mev_cm2_g(energy, false) +
                                    tungsten.radiation.stopping_mev_cm2_g(energy));
    const double half_turns =
        path / 2 * tungsten.atoms_per_g * atom_scattering(kZ, false, energy, 0).transport_cm2;
    for (const bool first_half : {true, false}) {
      const double cosine = std::exp(-turns - half_turns / 2);
      const double cosine_variance = (1 + 2 * std::pow(cosine, 3)) / 3 - cosine * cosine;
      covariance = std::lerp(cosine_variance * path / (2 * half_turns), covariance, std::exp(-half_turns));
      mean += cosine * path / 2;
      variance += covariance * path;
      turns += half_turns;
      if (first_half) stages.push_back({energy, path, mean, variance});
    }
  }
  return stages;
}

/// k dsigma/dk of one atom.
double bremsstrahlung_cm2(const SpectrumRows& rows, double electron_mev, double photon_mev) {
  using Shapes = ElectronShapeGrid;
  const uint32_t below = Shapes::locate(static_cast<float>(electron_mev)).index;
  const double low_mev = Shapes::node(below);
  const double along = std::log(electron_mev / low_mev) / std::log(Shapes::node(below + 1) / low_mev);
  const double place = kSpectrumCells * (1 - std::sqrt(1 - photon_mev / electron_mev));
  const auto cell = std::min<std::size_t>(static_cast<std::size_t>(place), kSpectrumCells - 1);
  const auto in_row = [&](const SpectrumRow& row) {
    return std::lerp(row[cell], row[cell + 1], place - static_cast<double>(cell));
  };
  return std::lerp(in_row(rows[below]), in_row(rows[below + 1]), along) * kZ * kZ /
         Kinematics(electron_mev).beta2;
}

/// Casnati's cross section for knocking an electron out of a shell, with Gryzinski's relativistic factor.
double ionisation_cm2(const AtomicShell& shell, double electron_mev) {
  const double u = electron_mev / shell.binding_mev;
  if (u <= 1) return 0;
  constexpr double kBohrRadiusCm = kElectronRadiusCm / (kFineStructure * kFineStructure);
  constexpr double kRydbergMev = kElectronMassMev * kFineStructure * kFineStructure / 2;
  const double b = shell.binding_mev / kElectronMassMev;
  const double t = electron_mev / kElectronMassMev;
  const double common = (2 + t) * (1 + b) * (1 + b);
  const double relativity = (2 + b) / (2 + t) * std::pow((1 + t) / (1 + b), 2) *
                            std::pow((b + t) * common / (t * common + b * (2 + b)), 1.5);
  const double power = -2.0318 + 0.3160 / u - 0.1135 / (u * u);
  return shell.electrons * kBohrRadiusCm * kBohrRadiusCm * relativity *
         std::pow(shell.binding_mev / kRydbergMev, power) * 10.57 * std::exp(-1.736 / u + 0.317 / (u * u)) *
         std::log(u) / u;
}

/// Adds the photons, by energy, that follow `vacancies` in a shell.
void add_cascade(const PhotonElement& atom, std::size_t shell, double vacancies,
                 std::map<double, double>& lines) {
  for (const ShellDecay& decay : atom.radiant_shells[shell].decays) {
    if (decay.photon_mev > 0) lines[decay.photon_mev] += vacancies * decay.probability;
    for (const int next : decay.vacancies) {
      if (next != 0) add_cascade(atom, next - 1, vacancies * decay.probability, lines);
    }
  }
}

/// Bremsstrahlung of one bin, where it is made.
struct Made {
  double energy_mev = 0;
  double attenuation_cm2_g = 0;
  double photons = 0;
};

/// The vacancies in a shell, each weighted by the chance that a photon gets out from its depth.
double vacancies_seen(const Tungsten& tungsten, std::size_t shell, const std::vector<Stage>& stages,
                      const std::vector<Made>& bremsstrahlung, double attenuation) {
  double seen = 0;
  for (const Stage& stage : stages) {
    seen += stage.path * tungsten.atoms_per_g *
            ionisation_cm2(tungsten.atom.shells[shell], stage.energy_mev) * stage.share_seen(attenuation);
  }
  // Photons go much deeper than electrons, so here they count as an isotropic source on the face.
  for (const Made& made : bremsstrahlung) {
    const double absorption = tungsten.atoms_per_g * kBarnCm2 *
                              tungsten.atom.radiant_shells[shell].photoelectric.at(made.energy_mev);
    seen += made.photons * absorption / (2 * attenuation) * std::log1p(attenuation / made.attenuation_cm2_g);
  }
  return seen;
}

}  // namespace

Spectrum anode_spectrum(double kilovolts, double anode_deg) {
  if (!(kilovolts >= kLeastKilovolts && kilovolts <= kMostKilovolts && anode_deg > 0 && anode_deg <= 90)) {
    throw InputError("anode_spectrum",
                     "found {} kV and {} degrees. Give {} to {} kV, and an angle above 0 and up to 90.",
                     kilovolts, anode_deg, kLeastKilovolts, kMostKilovolts);
  }
  static const Tungsten tungsten;
  const SpectrumRows& rows = scaled_bremsstrahlung(kZ);
  const double top_mev = kilovolts / 1000;
  const double step_mev = (top_mev - kMinEnergyMev) / kBins;
  const double slant = 1 / std::sin(anode_deg * std::numbers::pi / 180);
  const std::vector<Stage> stages = slow_down(tungsten, top_mev, step_mev);

  Spectrum spectrum;
  std::vector<Made> bremsstrahlung;
  for (int bin = 0; bin < kBins; ++bin) {
    const int last = kBins - 1 - bin;
    Made made{.energy_mev = stages[last].energy_mev};
    made.attenuation_cm2_g = tungsten.attenuation.cm2_g(made.energy_mev);
    double leaving = 0;
    for (int i = 0; i <= last; ++i) {
      const double path = i == last ? stages[i].path / 2 : stages[i].path;
      const double photons = path * tungsten.atoms_per_g * step_mev / made.energy_mev *
                             bremsstrahlung_cm2(rows, stages[i].energy_mev, made.energy_mev);
      made.photons += photons * stages[i].share_seen(0);
      leaving += photons * stages[i].share_seen(slant * made.attenuation_cm2_g);
    }
    bremsstrahlung.push_back(made);
    const auto edge = [&](int i) { return std::lerp(kMinEnergyMev, top_mev, 1.0 * i / kBins); };
    spectrum.bins.push_back({edge(bin), edge(bin + 1), leaving});
  }

  for (std::size_t shell = 0; shell < tungsten.atom.radiant_shells.size(); ++shell) {
    std::map<double, double> lines;
    if (tungsten.atom.shells[shell].binding_mev < top_mev) add_cascade(tungsten.atom, shell, 1, lines);
    for (const auto& [energy, yield] : lines) {
      const double attenuation = slant * tungsten.attenuation.cm2_g(energy);
      spectrum.bins.push_back(
          {energy, energy, yield * vacancies_seen(tungsten, shell, stages, bremsstrahlung, attenuation)});
    }
  }
  return spectrum;
}

}  // namespace voxdose

#include "sim/physics/photon/element_data.h"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "sim/physics/matter/data_reader.h"
#include "sim/physics/photon/pair.h"

namespace voxdose {
namespace embedded {
std::string_view photons();
}

namespace {

PhotonCurve read_curve(DataReader& reader) {
  const int points = reader.integer();
  PhotonCurve curve{.x = reader.numbers(points), .y = reader.numbers(points)};
  for (double& x : curve.x) x = static_cast<float>(x);
  return curve;
}

/// The library rounds its thresholds, and transport needs them exact.
PhotonCurve read_curve_from(double threshold_mev, DataReader& reader) {
  PhotonCurve curve = read_curve(reader);
  curve.x.front() = threshold_mev;
  return curve;
}

RadiantShell read_radiant_shell(DataReader& reader) {
  RadiantShell shell{.photoelectric = read_curve(reader), .decays = {}};
  shell.decays.resize(reader.integer());
  for (ShellDecay& decay : shell.decays) {
    decay = {.probability = reader.number(),
             .photon_mev = reader.number(),
             .vacancies = {reader.integer(), reader.integer()}};
  }
  return shell;
}

}  // namespace

double PhotonCurve::at(double where, Side side) const {
  const auto next =
      side == Side::kAbove ? std::ranges::upper_bound(x, where) : std::ranges::lower_bound(x, where);
  if (next == x.begin()) return 0;
  if (next == x.end()) return y.back();
  const auto high = static_cast<std::size_t>(next - x.begin());
  const std::size_t low = high - 1;
  if (x[low] == 0 || y[low] == 0 || y[high] == 0) {
    return std::lerp(y[low], y[high], (where - x[low]) / (x[high] - x[low]));
  }
  return y[low] * std::pow(y[high] / y[low], std::log(where / x[low]) / std::log(x[high] / x[low]));
}

double PhotonElement::mean_fluorescence_mev(std::size_t shell) const {
  if (shell >= radiant_shells.size()) return 0;
  double mean_mev = 0;
  for (const ShellDecay& decay : radiant_shells[shell].decays) {
    mean_mev += decay.probability * decay.photon_mev;
    for (const int vacancy : decay.vacancies) {
      if (vacancy != 0) mean_mev += decay.probability * mean_fluorescence_mev(vacancy - 1);
    }
  }
  return mean_mev;
}

PhotonElement read_photon_element(int z) {
  DataReader file(embedded::photons());
  const std::vector<double> momenta = file.numbers(file.integer());
  DataReader reader = file.element_block(z);

  PhotonElement element;
  element.z = z;
  element.coherent = read_curve(reader);
  element.incoherent = read_curve(reader);
  element.photoelectric = read_curve(reader);
  element.pair = read_curve_from(kPairThresholdMev, reader);
  element.triplet = read_curve_from(2 * kPairThresholdMev, reader);
  element.form_factor = read_curve(reader);
  element.scattering_function = read_curve(reader);
  element.radiant_shells.resize(reader.integer());
  for (RadiantShell& shell : element.radiant_shells) shell = read_radiant_shell(reader);
  element.shells.resize(reader.integer());
  for (AtomicShell& shell : element.shells) {
    shell.electrons = reader.number();
    shell.binding_mev = static_cast<float>(reader.number());
    shell.profile = {.x = momenta, .y = reader.numbers(momenta.size())};
  }
  return element;
}

}  // namespace voxdose

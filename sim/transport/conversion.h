#pragma once

// The factors that turn a deposit in a voxel's own medium into one in the material of `Problem::dose_to`.
// Each is 1 if there is none. They weigh only the score, so transport is the same with and without them.
// See docs/methods/scoring.md.

#include "sim/source/particle.h"
#include "sim/transport/model_view.h"

namespace voxdose {

template <class Mode>
HOST_DEVICE bool converts(const ModelView& model) {
  return Mode::kMayConvert && (!Mode::kHasExtras || model.conversion.is_on);
}

/// Whether electrons that are followed take their photon's ratio of kermas. That counts among the extras.
template <class Mode>
HOST_DEVICE bool electrons_convert_by_absorption(const ModelView& model) {
  return Mode::kHasExtras && model.conversion.by_absorption;
}

/// Returns the mean ratio of stopping powers while a particle loses the share `lost` of its energy. The ratio
/// is nearly linear in log E, so over a whole track its mean is its value at E / e.
template <class F>
HOST_DEVICE F stopping_ratio(const LinearPiece* ratios, Like<F, uint32_t> row, F energy_mev, F lost) {
  const F middle_mev = greater(energy_mev * (1 - 0.632f * lesser(lost, 1)), RatioGrid::node(0));
  return read_only(ratios, row * RatioGrid::kIntervals + RatioGrid::locate(middle_mev).index).at(middle_mev);
}

template <class F>
HOST_DEVICE F absorption_ratio(const ModelView& model, Like<F, uint32_t> material, F photon_mev) {
  const auto interval = model.photons.interval(photon_mev);
  const auto kerma_in = [&](Like<F, uint32_t> index) {
    return model.photons.kerma(index, interval).mev_cm2_g.at(photon_mev);
  };
  const F own = kerma_in(material);
  return choose(own > 0, kerma_in(model.conversion.photon_material) / own, 0);
}

/// Returns the kind of an electron that a photon sets in motion. It keeps the photon's energy if its factor
/// depends on that, so that the dose is the same whether it is followed or deposits on the spot.
template <class Mode, class F>
HOST_DEVICE Like<F, Kind> electron_of(const ModelView& model, F photon_mev) {
  return electrons_convert_by_absorption<Mode>(model) ? as<Kind>(bits_of(photon_mev))
                                                      : Like<F, Kind>{Kind::kElectron};
}

/// For an electron or positron in this voxel, whose place in the electron tables is `medium`.
template <class Mode, class F>
HOST_DEVICE F charged_factor(const ModelView& model, CellOf<F> cell, Like<F, uint32_t> medium,
                             Like<F, Kind> kind, F energy_mev, F lost) {
  if (!converts<Mode>(model)) [[likely]]
    return 1;
  const F factor = stopping_ratio(model.conversion.electron_ratios, medium, energy_mev, lost);
  const MaskOf<F> has_photon = as<uint32_t>(kind) > as<uint32_t>(Kind::kElectron);
  if (!Mode::kHasExtras || !any_lane(has_photon)) return factor;
  const F photon_mev = choose(has_photon, float_from_bits(as<uint32_t>(kind)), PhotonEnergyGrid::node(1));
  return choose(has_photon, absorption_ratio(model, model.voxels.filling(cell).material(), photon_mev),
                factor);
}

/// For what a photon's collision leaves on the spot, in place of an electron of about `electron_mev`.
template <class Mode, class F>
HOST_DEVICE F local_factor(const ModelView& model, CellOf<F> cell, FillingOf<F> filling, F photon_mev,
                           F electron_mev) {
  if (!converts<Mode>(model)) [[likely]]
    return 1;
  if (!Mode::kElectrons || electrons_convert_by_absorption<Mode>(model))
    return absorption_ratio(model, filling.material(), photon_mev);
  const auto medium = medium_of(model.voxels.matter(cell).medium(), Kind::kElectron);
  return stopping_ratio(model.conversion.electron_ratios, medium, electron_mev, F{1.f});
}

template <class Mode, class F>
HOST_DEVICE F proton_factor(const ModelView& model, Like<F, uint32_t> material, F energy_mev,
                            Like<F, float> lost) {
  if (!converts<Mode>(model)) [[likely]]
    return 1;
  return stopping_ratio(model.conversion.proton_ratios, material, energy_mev, lost);
}

}  // namespace voxdose

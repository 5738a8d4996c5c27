#pragma once

#include "hashing/portability.h"
#include "sim/geometry/voxels_view.h"
#include "sim/tally/sums.h"

namespace voxdose {

/// A deposit as a tally takes it.
template <class F>
struct ScoreOf {
  Like<F, uint32_t> bin;
  Like<F, uint32_t> quanta;
};
using Score = ScoreOf<float>;

/// Weighted energy in one bin of the scoring grid.
template <class F>
struct BinnedOf {
  CellOf<F> bin;
  F weighted_mev;
};

/// How the phantom's layers along one axis fall into those of a scoring grid. Places are in bins, with
/// kFractionBits after the point, and wrap around below 0.
struct BinAxis {
  static constexpr int kFractionBits = 17;

  /// For each layer, a place from which a uniform part of `span` reaches each bin as often as the layer
  /// fills it.
  const uint32_t* starts = nullptr;
  uint32_t span = 0;
  uint32_t count = 0;

  template <class Index, class Word>
  [[nodiscard]] HOST_DEVICE Word bin(Index layer, Word random) const {
    return (read_only(starts, as<uint32_t>(layer)) + wide_product(random, span).high) >> kFractionBits;
  }
};

/// The one place where a deposit of energy becomes a bin and a whole number of quanta. The bins are the
/// voxels of the scoring grid, or else the phantom's. A Result divides their energy by their mass.
struct ScoreMap {
  VoxelOrder bins;
  float quanta_per_mev;
  BinAxis x{}, y{}, z{};  ///< Without a scoring grid they have no tables.

  /// A voxel that several bins share gives its deposits to the one that holds a random point in it, so that
  /// each bin gets the mean of its voxels' doses by mass. A history keeps one such point for all voxels, and
  /// so touches no more bins than it must. Energy outside the scoring grid is dropped.
  template <class F, class Stream>
  [[nodiscard]] HOST_DEVICE BinnedOf<F> binned(CellOf<F> cell, F weighted_mev, const Stream& rng) const {
    if (x.starts == nullptr) [[likely]]
      return {cell, weighted_mev};
    const auto word = rng.word_of_history();
    const auto column = x.bin(cell.x, word);
    const auto row = y.bin(cell.y, word * 0xC13FA9A9);
    const auto layer = z.bin(cell.z, word * 0x91E10DA5);
    const MaskOf<F> is_inside = column < x.count && row < y.count && layer < z.count;
    return {choose(is_inside, CellOf<F>{as<int>(column), as<int>(row), as<int>(layer)}, CellOf<F>{}),
            choose(is_inside, weighted_mev, 0)};
  }

  /// Rounds up with the probability of the fraction, so that no size of deposit is biased. `uniform` is a
  /// random number on (0, 1).
  template <class F>
  [[nodiscard]] HOST_DEVICE Like<F, uint32_t> quanta(F weighted_mev, Like<F, float> uniform) const {
    return as<uint32_t>(weighted_mev * quanta_per_mev + uniform);
  }

  template <class F>
  [[nodiscard]] HOST_DEVICE ScoreOf<F> score(BinnedOf<F> energy, F uniform) const {
    return {bins.index(energy.bin), quanta(energy.weighted_mev, uniform)};
  }

  /// Returns a proton's energy loss in quanta, weighted by its stopping power: the numerator of the LET.
  template <class F>
  [[nodiscard]] HOST_DEVICE static Like<F, uint32_t> let_weighted(Like<F, uint32_t> loss_quanta,
                                                                  F stopping_mev_cm2_g, F uniform) {
    return as<uint32_t>(as<float>(loss_quanta) * (stopping_mev_cm2_g * (1 / kLetUnitMevCm2G)) + uniform);
  }
};

}  // namespace voxdose

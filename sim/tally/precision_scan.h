#pragma once

// One voxel's part in the uncertainty that a run has reached. The totals are integers, and no formula here
// has a product that a compiler could fuse with a sum, so they are the same in any order and on either
// processor.

#include "sim/geometry/voxels_view.h"

namespace voxdose {

/// The hottest voxel of a short run is noise, so voxels are ranked by their dose less this many standard
/// errors.
inline constexpr double kPeakSigmas = 3;

/// On a GPU a sum's high word is a count of carries: see GpuSums.
HOST_DEVICE uint64_t high_word_of(uint64_t noted_changes, uint64_t low_word) {
  return (noted_changes + ((low_word >> 63 ^ noted_changes) & 1)) / 2;
}

struct PrecisionTotals {
  static constexpr int kLimbBits = 31;  ///< So that a limb can add up every voxel's.

  /// Two floats' bits: the highest lower bound of a dose, then that dose.
  uint64_t surest = 0;
  uint64_t highest = 0;  ///< A float's bits.
  uint64_t voxels = 0;   ///< The voxels above `least_dose`, over which the next sums run.
  /// The sum of their relative variances, in units of 2^-62, as two limbs.
  uint64_t variance_low = 0;
  uint64_t variance_high = 0;
  uint64_t energy = 0;      ///< In 2^-16 quanta a history.
  uint64_t all_energy = 0;  ///< The same for every voxel.

  HOST_DEVICE void add(const PrecisionTotals& other) {
    if (other.surest > surest) surest = other.surest;
    if (other.highest > highest) highest = other.highest;
    voxels += other.voxels;
    variance_low += other.variance_low;
    variance_high += other.variance_high;
    energy += other.energy;
    all_energy += other.all_energy;
  }

  /// Returns the peak dose, in quanta per g/cm^3. If no dose is kPeakSigmas above zero, it is the highest.
  [[nodiscard]] HOST_DEVICE float peak() const {
    return float_from_bits(static_cast<uint32_t>(surest != 0 ? surest : highest));
  }
};

struct PrecisionQuery {
  double inverse_histories;
  float least_density_g_cm3;
  float least_dose;  ///< 0 asks only for the peak, and anything else only for the sums.
};

struct PrecisionScan {
  PrecisionQuery query;
  VoxelsView voxels;
  VoxelOrder bins;
  const uint64_t* low;  ///< Each voxel's sum, then its square.
  const uint64_t* high;
  bool counts_carries;

  HOST_DEVICE void add(Cell cell, PrecisionTotals& totals) const {
    const std::size_t word = 2 * std::size_t{bins.index(cell)};
    const uint64_t sum_high = counts_carries ? high_word_of(high[word], low[word]) : high[word];
    if ((sum_high | low[word]) == 0) return;
    const double sum = wide(sum_high, low[word]);
    const bool wants_peak = query.least_dose == 0;
    const auto energy = wants_peak ? 0 : static_cast<uint64_t>(sum * query.inverse_histories * 0x1p16);
    totals.all_energy += energy;

    const double density = voxels.filling(cell).density_g_cm3();
    if (density == 0 || density < query.least_density_g_cm3) return;
    // A dose under half of the best bound so far cannot be the peak, however they are rounded.
    const float floor =
        wants_peak ? float_from_bits(static_cast<uint32_t>(totals.surest >> 32)) / 2 : query.least_dose;
    if (sum <= floor * density) return;

    // The relative variance of the mean, but for a factor N/(N - 1).
    const double excess = wide(high[word + 1], low[word + 1]) / (sum * sum) - query.inverse_histories;
    const double variance = excess > 0 ? excess : 0;
    if (wants_peak) {
      const double dose = sum / density;
      const double bound = dose * (1 - sqrt(kPeakSigmas * kPeakSigmas * variance));
      const uint64_t dose_bits = bits_of(static_cast<float>(dose));
      const uint64_t key = bound > 0 ? uint64_t{bits_of(static_cast<float>(bound))} << 32 | dose_bits : 0;
      if (key > totals.surest) totals.surest = key;
      if (dose_bits > totals.highest) totals.highest = dose_bits;
      return;
    }
    const auto fixed = static_cast<uint64_t>(variance * 0x1p62);
    totals.voxels += 1;
    totals.variance_low += fixed & ((uint64_t{1} << PrecisionTotals::kLimbBits) - 1);
    totals.variance_high += fixed >> PrecisionTotals::kLimbBits;
    totals.energy += energy;
  }

 private:
  /// The product is exact, so fusing it changes nothing.
  HOST_DEVICE static double wide(uint64_t high_word, uint64_t low_word) {
    return static_cast<double>(high_word) * 0x1p64 + static_cast<double>(low_word);
  }
};

}  // namespace voxdose

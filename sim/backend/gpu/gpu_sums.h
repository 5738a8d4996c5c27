#pragma once

#include <cstdint>
#include <vector>

#include "sim/backend/gpu/device_memory.h"
#include "sim/backend/gpu/launch.h"
#include "sim/tally/precision_scan.h"
#include "sim/tally/sums.h"
#include "sim/transport/model_view.h"

namespace voxdose {

/// A run's 128-bit sums on the GPU.
///
/// Kernels add to a bin's sum without asking for a carry. Instead, the sum's high word counts how often the
/// low word's top bit has changed. That is exact if the bit is noted before the sum grows by another 2^63.
class GpuSums {
 public:
  /// The sums start at zero. `regions` is 0 without squares, since a region's sum follows from its voxels.
  GpuSums(std::size_t voxels, bool has_squares, std::uint32_t regions, bool has_let);

  void zero();
  /// Call it before each batch of at most Backend::kMaxBatch histories.
  void make_room_for(std::uint64_t histories);

  /// These two move the sums of the voxels, the regions and LET between the GPU and the host.
  void fetch(Sums& sums);
  void store(const Sums& sums);
  [[nodiscard]] std::vector<RegionSums> region_sums() const;
  /// Measures the uncertainty of the voxels, without moving their sums.
  PrecisionTotals scan(const PrecisionQuery& query, const ModelView& model);

  /// Writes each voxel's Gy per history. Both arrays are on the GPU; `fetched` gives the quantum and the
  /// count.
  void derive_dose(const Sums& fetched, const float* density_g_cm3, double voxel_cm3, double* dose) const;

  [[nodiscard]] DeviceSums dose() const { return dose_.view(); }
  [[nodiscard]] uint64_t* let() const { return let_.view().low; }
  [[nodiscard]] std::size_t bytes() const { return 2 * (dose_.low.size() + let_.low.size()); }

 private:
  /// Bins of one or two words, of which the first is a sum.
  struct Bins {
    Bins(std::size_t bin_count, int words);

    [[nodiscard]] DeviceSums view() const { return {low.as<uint64_t>(), high.as<uint64_t>()}; }
    void note_carries() const;
    /// Downloads the first `voxel_words` words. If they are one for each voxel, it spreads them out.
    void fetch(VoxelSums& sums, std::size_t voxel_words) const;
    void store(const VoxelSums& sums, std::size_t voxel_words);
    /// Turns plain high words into counts, so that kernels can go on.
    void restart_carries() const;

    std::size_t count;
    int words_per_bin;
    DeviceBytes low, high;
  };

  std::size_t voxels_;
  std::uint32_t regions_;
  Bins dose_;  ///< The voxels, then kRegionCopies times the regions.
  Bins let_;   ///< Each of a voxel's two words is a plain sum, and so a bin.
  DeviceBytes totals_{sizeof(PrecisionTotals)};
  std::uint64_t since_carries_ = 0;  ///< Histories since the carries were noted.
};

}  // namespace voxdose

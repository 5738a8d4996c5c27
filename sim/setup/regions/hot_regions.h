#pragma once

#include <optional>
#include <span>
#include <vector>

#include "sim/setup/regions/region_sizes.h"
#include "sim/setup/solids/coverage.h"

namespace voxdose {

// A region's whole voxels only approximate its solid. If the solid is radioactive, the voxels hold less of
// the activity, and the self-dose from its electrons is low by nearly as much.

/// Where a volume source's decays are. Borrows the volume.
class DecayDensity {
 public:
  explicit DecayDensity(const Volume& volume);

  /// The box around all the activity.
  [[nodiscard]] const BoxShape& bounds() const { return bounds_; }
  /// The volume that the activity fills, if its concentration is uniform.
  [[nodiscard]] std::optional<double> even_cm3() const { return even_cm3_; }
  /// The share of the decays per cm^3 at the centre of each voxel.
  [[nodiscard]] std::vector<float> at_centres(const Grid& grid) const;

 private:
  const Volume* volume_;
  Lattice lattice_;
  BoxShape bounds_;
  double total_cm3_ = 0;  // The sum of the activities, times the volume that the three steps span.
  std::optional<double> even_cm3_;
};

/// Mean shares of a source's decays per cm^3.
struct RegionActivity {
  double in_solid = 0;
  double in_voxels = 0;
  double around = 0;  ///< Near the solid.
  /// Whether the source fills just this solid evenly, apart from small differences in how the two were drawn.
  bool fills_solid = false;
};

/// Checks that the whole voxels of each region have the activity that volume sources put in its solid.
class HotRegions {
 public:
  /// Borrows the sources, which must be volumes.
  HotRegions(std::vector<Source*> sources, std::size_t region_count, const Grid& grid);

  void measure(std::size_t region, const FoundRegion& found, const CentresInside& solid);

  /// Makes a source that is a region's solid fill that region's voxels. Of the other regions it notes those
  /// that lack activity and, unless that is allowed, refuses those that lack much. Call it last.
  void settle(std::span<const RegionEntry> entries, std::span<const FoundRegion> found,
              const PhantomPlan& plan, const Phantom& phantom, Notes& notes);

 private:
  std::vector<Source*> sources_;
  std::vector<DecayDensity> densities_;
  Grid grid_;
  std::vector<std::vector<RegionActivity>> activities_;  // By region, then by source.
};

}  // namespace voxdose

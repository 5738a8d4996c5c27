#pragma once

#include <span>
#include <vector>

#include "hashing/portability.h"
#include "sim/core/table_memory.h"
#include "sim/problem/problem.h"

namespace voxdose {

/// Which regions hold each voxel. Borrowed from a RegionTables.
struct RegionsView {
  uint32_t count = 0;
  const uint32_t* group_of_voxel = nullptr;
  const uint32_t* group_starts = nullptr;  ///< Into `members`, with one more for the end.
  const uint32_t* members = nullptr;

  [[nodiscard]] HOST_DEVICE uint32_t group(uint32_t voxel) const { return read_only(group_of_voxel + voxel); }

  template <class Visit>
  HOST_DEVICE void for_each_region(uint32_t group, Visit visit) const {
    const uint32_t end = read_only(group_starts + group + 1);
    NO_UNROLL
    for (uint32_t member = read_only(group_starts + group); member < end; ++member) {
      visit(read_only(members + member));
    }
  }
};

/// Sorts the voxels into groups that lie in the same regions, so that a tally finds a voxel's regions with
/// one look-up however they overlap.
class RegionTables {
 public:
  /// The time is linear in the grid's voxels plus those of the masks.
  RegionTables(std::span<const Region> regions, std::size_t voxel_count);

  [[nodiscard]] RegionsView view(TableMemory& memory) const {
    return {count_, memory.place(group_of_voxel_), memory.place(group_starts_), memory.place(members_)};
  }

 private:
  uint32_t count_;
  std::vector<uint32_t> group_of_voxel_;      ///< Empty if there are no regions.
  std::vector<uint32_t> group_starts_{0, 0};  ///< Group 0 is in no region.
  std::vector<uint32_t> members_;
};

}  // namespace voxdose

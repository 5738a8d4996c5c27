#include "sim/tally/region_tables.h"

#include <algorithm>

namespace voxdose {

RegionTables::RegionTables(std::span<const Region> regions, std::size_t voxel_count)
    : count_(static_cast<uint32_t>(regions.size())), group_of_voxel_(regions.empty() ? 0 : voxel_count) {
  // A group is an earlier one with one more region, so that a group that ends up unused costs no list.
  struct Node {
    uint32_t parent = 0;
    uint32_t region = 0;
    uint32_t latest_child = 0;
  };
  std::vector<Node> nodes(1);
  for (uint32_t region = 0; region < count_; ++region) {
    const std::size_t first_new = nodes.size();
    regions[region].mask.for_each_voxel([&](std::size_t voxel) {
      const uint32_t node = group_of_voxel_[voxel];
      if (nodes[node].latest_child < first_new) {
        nodes[node].latest_child = static_cast<uint32_t>(nodes.size());
        nodes.push_back({.parent = node, .region = region});
      }
      group_of_voxel_[voxel] = nodes[node].latest_child;
    });
  }

  std::vector<uint32_t> group_of_node(nodes.size());
  for (uint32_t& group : group_of_voxel_) {
    if (group != 0 && group_of_node[group] == 0) {
      group_of_node[group] = static_cast<uint32_t>(group_starts_.size() - 1);
      for (uint32_t node = group; node != 0; node = nodes[node].parent)
        members_.push_back(nodes[node].region);
      std::reverse(members_.begin() + group_starts_.back(), members_.end());
      group_starts_.push_back(static_cast<uint32_t>(members_.size()));
    }
    group = group_of_node[group];
  }
}

}  // namespace voxdose

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sim/problem/problem.h"

namespace voxdose {

/// Rises whenever a change to transport gives the same problem another dose. Results of different revisions
/// are never added to each other.
inline constexpr std::uint32_t kPhysicsRevision = 6;

/// Makes a run's fingerprint: hashes of all the input that its sums depend on, as "grid=... phantom=...".
/// Only runs with equal fingerprints may be resumed or merged. File names, materials' names, and the order of
/// materials and of regions do not count.
class Fingerprinter {
 public:
  /// Hashes the voxels and the regions, which takes the most time and need be done only once.
  explicit Fingerprinter(const Problem& problem);

  /// Returns the fingerprint. `problem` may differ from the constructor's in its sources.
  [[nodiscard]] std::string operator()(const Problem& problem, bool analog, bool uncertainty) const;

 private:
  std::uint64_t phantom_hash_;
  std::uint64_t regions_hash_;
};

/// Names the parts in which two fingerprints differ, such as "the sources".
std::vector<std::string_view> differences(std::string_view one, std::string_view other);

}  // namespace voxdose

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/config/keys.h"

namespace voxdose {

inline constexpr std::uint64_t kMaxImageLabel = 1 << 24;  // Images are held as floats.

/// Reads the keys that name a mask or a structure, in a region or in a shape of the phantom. It reads each
/// structure set once. Borrows the images, the sets and the phantom, which must have its image.
class SolidReader {
 public:
  SolidReader(const GivenImages& images, StructureSets& sets, const PhantomPlan& phantom)
      : images_(&images), structure_sets_(&sets), phantom_(&phantom) {}

  /// All that is not 0 in the image that a value names.
  [[nodiscard]] ImageSelection image_at(const JsonNode& file) const;
  /// Reads "mask", "label" and "segment".
  [[nodiscard]] ImageSelection read_mask(const JsonNode& node) const;

  /// The set that a value names. It stays in place, so its address tells it from others.
  const std::vector<Structure>& set_at(const JsonNode& file);
  /// Reads "structure_set" and "structure", whose default is `name`.
  const Structure& find_structure(const JsonNode& node, const std::string& name);
  /// Reads "slice_cm" too.
  ContourStack read_structure(const JsonNode& node, const std::string& name);
  /// `structure` is one of `set`. Messages name `where`.
  [[nodiscard]] ContourStack stack_of(const std::vector<Structure>& set, const Structure& structure,
                                      const std::optional<JsonNode>& slice_cm,
                                      const std::string& where) const;

 private:
  const GivenImages* images_;
  StructureSets* structure_sets_;
  const PhantomPlan* phantom_;
};

}  // namespace voxdose

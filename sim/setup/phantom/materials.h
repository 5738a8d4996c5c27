#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/physics/matter/material.h"

namespace voxdose {

/// Resolves names to the user's materials or else the built-in ones, and numbers them as they are first used.
/// Everything throws InputError, naming `where`.
class MaterialIndex {
 public:
  /// Defines a material of the user's, which hides a built-in material of the same name.
  void define(const Material& material, std::string_view where);

  std::uint8_t use(const std::string& name, std::string_view where);
  /// Returns the material's number, or nothing if no material has the name.
  std::optional<std::uint8_t> use_if_known(const std::string& name, std::string_view where);
  /// Numbers a material that no name refers to.
  std::uint8_t add(Material material, std::string_view where);
  [[nodiscard]] const std::vector<Material>& used() const { return used_; }

 private:
  std::map<std::string, Material> defined_;
  std::map<std::string, std::uint8_t> indices_;
  std::vector<Material> used_;
};

/// Returns a built-in material. Throws InputError, which suggests similar names, if there is none.
Material require_built_in_material(std::string_view name);

}  // namespace voxdose

#pragma once

// A parameter file of TOPAS. Each parameter is "type:Path/Name = values", and may run over several lines.
// Everything here throws InputError.

#include <cstddef>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace voxdose {

/// The units that a parameter may have, with their sizes. The first is the one that messages ask for.
using TopasUnits = std::vector<std::pair<std::string_view, double>>;

struct TopasParameter {
  std::string where;
  std::vector<std::string> words;
  bool is_repeated = false;

  /// The value of a parameter that has one.
  [[nodiscard]] const std::string& word() const;
  /// The values of a vector, which follow their count.
  [[nodiscard]] std::span<const std::string> counted_words(bool has_unit = false) const;
  /// A vector's numbers, in the unit whose size is 1.
  [[nodiscard]] std::vector<double> numbers(const TopasUnits& units = {}) const;
};

/// Parameters go by the last part of their path, in any letter case.
class TopasParameters {
 public:
  /// Follows includeFile, from the file's own folder. `advice` ends the message for a missing parameter.
  TopasParameters(std::string_view text, std::string file_name, std::string_view advice);

  [[nodiscard]] const TopasParameter* find(std::string_view name) const;
  [[nodiscard]] const TopasParameter& at(std::string_view name) const;
  /// An included file is absent, so a parameter that is not found may still be meant.
  [[nodiscard]] bool lacks_include() const { return !absent_include_.empty(); }

 private:
  void read(std::string_view text, const std::string& file_name);

  std::string file_name_;
  std::string advice_;
  std::map<std::string, TopasParameter> by_name_;
  std::set<std::string> included_;
  std::string absent_include_;
};

}  // namespace voxdose

#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "sim/run/settings.h"
#include "sim/setup/problem_plan.h"
#include "sim/setup/solids/image.h"
#include "sim/setup/sources/normalization.h"

namespace voxdose {

inline constexpr std::size_t kMaxConfigurationBytes = 4'000'000;

/// Images that are in memory. A key that names an image file may give one of these names instead.
using GivenImages = std::map<std::string, ImageFile>;

/// A configuration, checked as far as it can be without allocating a voxel. `build_problem` takes its plan.
struct Configuration {
  std::string file_name;  ///< Paths in the text start from its folder.
  std::string text;
  std::string description;
  ProblemPlan plan;
  std::optional<Normalization> normalization;
  Treatment treatment;
  RunSettings run;
  Notes notes;
  GivenImages images;
};

/// Receives a configuration's "run" before any file that it names is read.
using RunPreview = std::function<void(const RunSettings&)>;

/// These throw InputError.
Configuration read_configuration(const std::filesystem::path& path, const RunPreview& preview = {});
Configuration parse_configuration(std::string text, std::string file_name, const GivenImages& images = {},
                                  const RunPreview& preview = {});

/// The configuration with the values in `changes`, a JSON object, for its "sources", "normalize" or "score".
/// A null removes a key. The phantom and the regions are not read again.
Configuration with_sources(Configuration configuration, std::string_view changes, GivenImages images = {});

/// Runs `step`, and turns a FieldError into an InputError that names the configuration's file too.
void naming_file(const std::string& file_name, const std::function<void()>& step);

/// JSON that repeats the run: the configuration with its materials spelt out, and the options as they were
/// used.
std::string resolved_configuration(const Configuration& configuration, const RunRecord& record,
                                   bool uncertainty);

}  // namespace voxdose

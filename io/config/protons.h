#pragma once

#include <span>

#include "io/config/source_entry.h"
#include "io/json.h"

namespace voxdose {

/// Refuses what does not go with protons, or needs them: other particles, `physics`, matter outside the grid,
/// and LET. `root` is the configuration, from which the sources have been read.
void check_protons(const JsonNode& root, std::span<const SourceEntry> sources, bool has_matter_outside,
                   bool score_let);

}  // namespace voxdose

#pragma once

#include <map>
#include <optional>
#include <string>

#include "io/report/blocks.h"
#include "io/report/page.h"

namespace voxdose {

// The data of a page. Private to io/report.

/// The packed data, by the names under which the page's script looks for it.
using ReportParts = std::map<std::string, std::string>;

/// The parts that do not depend on the blocks: texts, tables, DVHs and beams. They stay under half of a page.
ReportParts pack_tables(const ReportContent& content);

/// The phantom, the maps and the regions' masks, or nothing if the masks are too many for a browser.
/// `is_rounded` uses the maps' tolerances, and needs blocks of one voxel.
std::optional<ReportParts> pack_grids(const ReportContent& content, const Blocks& blocks, bool is_rounded);

}  // namespace voxdose

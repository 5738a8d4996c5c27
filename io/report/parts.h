#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "io/report/blocks.h"
#include "io/report/page.h"

namespace voxdose {

// Encodes numbers as short text for a page; page/data.js decodes it. All of it is deflated and in Base64, so
// nothing that a user wrote ever meets the HTML parser.

/// Code 0 is zero, and code c stands for exp((top - c) * step). So 1 is kept exactly.
struct LogScale {
  /// It reaches from `highest` down by 28 decades or more.
  LogScale(double highest, int digits);

  /// With a relative tolerance it keeps to fewer codes, which pack better.
  [[nodiscard]] std::uint16_t code(double value, double tolerance = 0) const;

  double step;
  double top;
};

std::string pack_text(std::string_view text);
std::string pack_labels(std::span<const std::uint8_t> labels);
/// Packs codes as differences, which are small where the values are smooth.
std::string pack_codes(std::span<const std::uint16_t> codes);
std::string pack_counts(std::span<const std::uint32_t> counts);

// The data of a page. Private to io/report.

/// The packed data, by the names under which the page's script looks for it.
using ReportParts = std::map<std::string, std::string>;

/// The parts that do not depend on the blocks: texts, tables, DVHs and beams. They stay under half of a page.
ReportParts pack_tables(const ReportContent& content);

/// The phantom, the maps and the regions' masks, or nothing if the masks are too many for a browser.
/// `is_rounded` uses the maps' tolerances, and needs blocks of one voxel.
std::optional<ReportParts> pack_grids(const ReportContent& content, const Blocks& blocks, bool is_rounded);

}  // namespace voxdose

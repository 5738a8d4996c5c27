#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/core/point.h"

namespace voxdose {

/// Lowers ASCII letters only, whatever the locale.
std::string lower_case(std::string_view text);

std::string_view trimmed(std::string_view text);

/// Whether the text has a control character, such as a tab or a line break, which no name may have.
bool has_ascii_control(std::string_view text);

/// Spells out control characters, those that reorder text, and bytes that are not UTF-8, so that the user's
/// text cannot act on a terminal.
std::string printable(std::string_view text);

/// The user's text for a message: printable, shortened and in quotes.
std::string in_quotes(std::string_view text);

/// The candidate that `word` is most likely a misspelling of, if any is close.
std::optional<std::string_view> nearest_word(std::string_view word,
                                             std::span<const std::string_view> candidates);

/// Such as "187 MB".
std::string format_bytes(std::size_t bytes);

/// Such as "1,000,000".
std::string format_count(std::uint64_t count);
/// Such as "0.42 s", "3 min 20 s" or "2 h 05 min".
std::string format_duration(double seconds);
/// A voxel centre or face at 0 comes out of a sum as 1e-16. This makes it 0 again, for printing.
double without_rounding(double cm);

/// Such as "(0, 0, 1.5) cm".
std::string format_position(const Point& position_cm);

/// The names that equal `name` or, if none does, that equal it in another letter case. Returns their indices.
std::vector<std::size_t> matching_names(std::span<const std::string> names, std::string_view name);

/// The index of the only match among the names in a file. Throws InputError otherwise, and lists the names.
/// `kind` is such as "structure".
std::size_t find_name(std::span<const std::string> names, std::string_view name, std::string_view kind,
                      std::string_view where);

}  // namespace voxdose

#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace voxdose {

/// A finite decimal number that fills the text, in any locale.
std::optional<double> parse_number(std::string_view text);

/// Fortran writes 1.0D-14, and drops the letter from an exponent of three digits: 1.0-100.
std::optional<double> parse_fortran_number(std::string_view word);

/// A whole number from 0 to 2^64 - 1, such as 250, 1e9 or 2.5e18. It never passes through floating point.
std::optional<std::uint64_t> parse_count(std::string_view text);

}  // namespace voxdose

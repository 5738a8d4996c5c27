#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace voxdose {

/// The weights of an influence matrix's columns, none negative and not all zero: plain numbers in one column
/// or one row, or a table with a column "weight". A column "column" beside it gives their order. Throws
/// InputError.
std::vector<double> parse_weights(std::string_view text, const std::string& file_name);
std::vector<double> read_weights(const std::filesystem::path& path);

}  // namespace voxdose

#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

namespace voxdose {

/// Throws InputError if the file cannot be read.
std::ifstream open_input(const std::filesystem::path& path);

/// The contents of a UTF-8 file or pipe, less any byte-order mark. Throws InputError.
std::string read_text_file(const std::filesystem::path& path, std::size_t max_bytes);

/// The line, from 1, that holds the byte at `offset`.
std::size_t line_at(std::string_view text, std::size_t offset);

/// Removes the first line, which may end in LF, CR LF or CR.
std::string_view take_line(std::string_view& rest);

}  // namespace voxdose

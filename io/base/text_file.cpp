#include "io/base/text_file.h"

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <vector>

#include "sim/core/input_error.h"
#include "sim/core/text.h"

namespace voxdose {

std::ifstream open_input(const std::filesystem::path& path) {
  const std::string where = path.string();
  std::error_code error;
  if (std::filesystem::is_directory(path, error))
    throw InputError(where, "this is a folder. Name a file in it.");
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    throw InputError(where, "cannot be read: {}. Check the path.", std::generic_category().message(errno));
  }
  return file;
}

std::string read_text_file(const std::filesystem::path& path, std::size_t max_bytes) {
  const std::string where = path.string();
  std::ifstream file = open_input(path);

  std::error_code is_pipe;
  const std::uintmax_t size = std::filesystem::file_size(path, is_pipe);
  const bool is_too_large = !is_pipe && size > max_bytes;

  // Block by block, since a pipe has no size to check beforehand.
  std::string text;
  std::vector<char> block(1 << 16);
  while (file) {
    file.read(block.data(), static_cast<std::streamsize>(block.size()));
    const std::string_view got(block.data(), static_cast<std::size_t>(file.gcount()));
    if (got.find('\0') != std::string_view::npos) {
      throw InputError(where,
                       "this is not plain text: it may be UTF-16, compressed or a workbook. "
                       "Save it as UTF-8 text.");
    }
    if (is_too_large || text.size() + got.size() > max_bytes) {
      throw InputError(where, "the file is larger than the limit of {}. Check that it is the right file.",
                       format_bytes(max_bytes));
    }
    text += got;
  }
  if (file.bad()) throw InputError(where, "reading failed: {}.", std::generic_category().message(errno));
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

std::size_t line_at(std::string_view text, std::size_t offset) {
  const std::string_view before = text.substr(0, offset);
  return 1 + static_cast<std::size_t>(
                 std::max(std::ranges::count(before, '\n'), std::ranges::count(before, '\r')));
}

std::string_view take_line(std::string_view& rest) {
  const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
  rest.remove_prefix(line.size());
  rest.remove_prefix(rest.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, rest.size()));
  return line;
}

}  // namespace voxdose

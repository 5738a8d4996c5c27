#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

struct gzFile_s;  // NOLINT(readability-identifier-naming): named by zlib.

namespace voxdose {

/// Reads a file that may be gzipped. Throws InputError if it is damaged or cut short.
class GzipReader {
 public:
  explicit GzipReader(const std::filesystem::path& path);

  /// Returns the number of bytes read, which falls short only at the end. The checksum is tested there.
  std::size_t read(std::span<char> buffer);

 private:
  std::string where_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
};

}  // namespace voxdose

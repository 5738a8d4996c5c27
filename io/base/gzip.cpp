#include "io/base/gzip.h"

#include <zlib.h>

#include "io/base/text_file.h"
#include "sim/core/input_error.h"

namespace voxdose {

GzipReader::GzipReader(const std::filesystem::path& path)
    : where_(path.string()), file_(gzopen(path.c_str(), "rb"), gzclose) {
  if (file_) return;
  open_input(path);  // Throws with the reason.
  throw InputError(where_, "cannot be read. Check the path.");
}

std::size_t GzipReader::read(std::span<char> buffer) {
  const std::size_t got = gzfread(buffer.data(), 1, buffer.size(), file_.get());
  int error = Z_OK;
  gzerror(file_.get(), &error);
  if (error == Z_ERRNO) throw InputError(where_, "reading failed. Check that this is a file, and whole.");
  if (error != Z_OK)
    throw InputError(where_, "the compressed data are truncated or damaged. Copy the file again.");
  return got;
}

}  // namespace voxdose

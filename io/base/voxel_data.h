#pragma once

// What the readers of all image formats share.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

struct gzFile_s;  // NOLINT(readability-identifier-naming): named by zlib.

namespace voxdose {

inline constexpr double kCmPerMm = 0.1;
inline constexpr std::size_t kMaxHeaderBytes = 4'000'000;

/// How a file stores one value.
struct SampleType {
  enum class Kind : std::uint8_t { kUnsigned, kSigned, kFloat };
  Kind kind = Kind::kUnsigned;
  std::size_t bytes = 1;
};

/// A value is slope x sample + intercept.
struct SampleCoding {
  SampleType type;
  bool is_swapped = false;  ///< The bytes are not in this machine's order.
  double slope = 1;
  double intercept = 0;
};

void convert_samples(const char* samples, const SampleCoding& coding, std::span<float> values);

/// `read` fills a buffer and returns the number of bytes, which falls short only at the end of the data.
void append_samples(const std::function<std::size_t(std::span<char>)>& read, const SampleCoding& coding,
                    std::size_t count, std::vector<float>& values, std::string_view where);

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

/// Reads up to kMaxHeaderBytes, for a header of text.
std::string read_file_start(const std::filesystem::path& path);

/// Makes a file's name from a pattern with one number in it, such as "slice%03d.raw".
std::string numbered_name(std::string_view pattern, std::int64_t number, std::string_view where);

/// Returns a unit of length in cm. An empty or unknown unit, written "?", is mm.
double cm_per_unit(std::string_view unit, std::string_view where);

[[noreturn]] void refuse_cut_short(std::string_view where);

}  // namespace voxdose

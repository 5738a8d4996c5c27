#include "io/base/voxel_data.h"

#include <fmt/printf.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <fstream>

#include "io/base/text_file.h"
#include "sim/core/input_error.h"
#include "sim/core/text.h"

namespace voxdose {
namespace {

template <class Sample>
void convert(const char* samples, const SampleCoding& coding, std::span<float> values) {
  for (float& value : values) {
    std::array<char, sizeof(Sample)> bytes{};
    std::memcpy(bytes.data(), samples, bytes.size());
    samples += bytes.size();
    if (coding.is_swapped) std::ranges::reverse(bytes);
    value = static_cast<float>(coding.slope * static_cast<double>(std::bit_cast<Sample>(bytes)) +
                               coding.intercept);
  }
}

auto converter(SampleType type) {
  if (type.kind == SampleType::Kind::kFloat) return type.bytes == 4 ? convert<float> : convert<double>;
  const bool is_signed = type.kind == SampleType::Kind::kSigned;
  if (type.bytes == 1) return is_signed ? convert<std::int8_t> : convert<std::uint8_t>;
  if (type.bytes == 2) return is_signed ? convert<std::int16_t> : convert<std::uint16_t>;
  if (type.bytes == 4) return is_signed ? convert<std::int32_t> : convert<std::uint32_t>;
  return is_signed ? convert<std::int64_t> : convert<std::uint64_t>;
}

}  // namespace

void convert_samples(const char* samples, const SampleCoding& coding, std::span<float> values) {
  converter(coding.type)(samples, coding, values);
}

void append_samples(const std::function<std::size_t(std::span<char>)>& read, const SampleCoding& coding,
                    std::size_t count, std::vector<float>& values, std::string_view where) {
  constexpr std::size_t kBlockSamples = 1 << 16;
  std::vector<char> block;
  while (count > 0) {
    const std::size_t taken = std::min(count, kBlockSamples);
    block.resize(taken * coding.type.bytes);
    if (read(block) < block.size()) refuse_cut_short(where);
    values.resize(values.size() + taken);
    convert_samples(block.data(), coding, std::span(values).last(taken));
    count -= taken;
  }
}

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

std::string read_file_start(const std::filesystem::path& path) {
  std::ifstream file = open_input(path);
  std::string start;
  for (std::array<char, 4000> block{}; file && start.size() < kMaxHeaderBytes;)
    start.append(block.data(), static_cast<std::size_t>(file.read(block.data(), block.size()).gcount()));
  return start;
}

std::string numbered_name(std::string_view pattern, std::int64_t number, std::string_view where) {
  const std::size_t start = pattern.find('%');
  const std::size_t letter = pattern.find_first_not_of("0123456789.", start + 1);
  const bool is_sound = start != std::string_view::npos && letter != std::string_view::npos &&
                        std::string_view("diu").find(pattern[letter]) != std::string_view::npos &&
                        pattern.find('%', letter) == std::string_view::npos && letter - start <= 4;
  constexpr std::size_t kMaxDigits = 10;
  std::string name;
  try {
    if (is_sound) name = fmt::sprintf(pattern, number);
  } catch (const fmt::format_error&) {
    name.clear();
  }
  if (name.empty() || name.size() > pattern.size() + kMaxDigits) {
    throw InputError(where,
                     "{} is no pattern for the names of its data files. Give one such as slice%03d.raw.",
                     in_quotes(pattern));
  }
  return name;
}

double cm_per_unit(std::string_view unit, std::string_view where) {
  const std::string name = lower_case(unit);
  if (name.empty() || name == "?" || name == "mm" || name.starts_with("millimet")) return kCmPerMm;
  if (name == "cm" || name.starts_with("centimet")) return 1;
  if (name == "m" || name.starts_with("met")) return 100;
  if (name == "um" || name == "µm" || name.starts_with("micro")) return 1e-4;
  throw InputError(where, "its unit of length is {}. Save it in mm.", in_quotes(unit));
}

void refuse_cut_short(std::string_view where) {
  throw InputError(where,
                   "the file is truncated or damaged: it does not hold all its voxels. Copy it again.");
}

}  // namespace voxdose

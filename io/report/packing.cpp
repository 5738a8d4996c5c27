#include "io/report/parts.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <new>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace voxdose {
namespace {

using Bytes = std::vector<std::uint8_t>;

Bytes deflated(std::span<const std::uint8_t> bytes, int strategy) {
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS, MAX_MEM_LEVEL, strategy) != Z_OK)
    throw std::bad_alloc();
  Bytes packed(deflateBound(&stream, bytes.size()));
  stream.next_in = bytes.data();
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = packed.data();
  stream.avail_out = static_cast<uInt>(packed.size());
  deflate(&stream, Z_FINISH);  // It cannot fail, given that much room.
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

std::string base64(const Bytes& bytes) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  text.reserve(bytes.size() / 3 * 4 + 4);
  for (std::size_t first = 0; first < bytes.size(); first += 3) {
    const std::size_t count = std::min<std::size_t>(3, bytes.size() - first);
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < count; ++i) bits |= std::uint32_t{bytes[first + i]} << (16 - 8 * i);
    for (std::size_t i = 0; i < 4; ++i) text += i <= count ? kDigits[(bits >> (18 - 6 * i)) & 63] : '=';
  }
  return text;
}

/// All the lowest bytes, then all the next: the high ones are mostly zero, and so cost little.
template <class Word>
Bytes planes_of(std::span<const Word> words) {
  Bytes planes(words.size_bytes());
  for (std::size_t plane = 0; plane < sizeof(Word); ++plane) {
    for (std::size_t i = 0; i < words.size(); ++i)
      planes[plane * words.size() + i] = static_cast<std::uint8_t>(words[i] >> (8 * plane));
  }
  return planes;
}

}  // namespace

LogScale::LogScale(double highest, int digits)
    : step(std::pow(10.0, -digits)), top(highest > 0 ? std::round(std::log(highest) / step) + 1 : 0) {}

std::uint16_t LogScale::code(double value, double tolerance) const {
  if (value <= 0) return 0;
  const double steps = std::exp2(std::floor(std::log2(std::max(1.0, 2 * std::log1p(tolerance) / step))));
  const double power = steps * std::round(std::log(value) / step / steps);
  return static_cast<std::uint16_t>(std::clamp<double>(top - power, 1, UINT16_MAX));
}

std::string pack_text(std::string_view text) {
  return base64(deflated(Bytes(text.begin(), text.end()), Z_DEFAULT_STRATEGY));
}

std::string pack_labels(std::span<const std::uint8_t> labels) { return base64(deflated(labels, Z_RLE)); }

std::string pack_codes(std::span<const std::uint16_t> codes) {
  std::vector<std::uint16_t> steps(codes.size());
  std::uint16_t last = 0;
  for (std::size_t i = 0; i < codes.size(); ++i) {
    // Zero stays zero, since the empty voxels of a sparse dose would otherwise cost two long jumps each.
    if (codes[i] == 0) continue;
    const auto step = static_cast<std::uint16_t>((codes[i] + UINT16_MAX - last) % UINT16_MAX);
    steps[i] = static_cast<std::uint16_t>(step <= UINT16_MAX / 2 ? 2 * step + 1 : 2 * (UINT16_MAX - step));
    last = codes[i];
  }
  // Noise has no repeats worth searching for.
  return base64(deflated(planes_of<std::uint16_t>(steps), Z_RLE));
}

std::string pack_counts(std::span<const std::uint32_t> counts) {
  return base64(deflated(planes_of(counts), Z_DEFAULT_STRATEGY));
}

}  // namespace voxdose

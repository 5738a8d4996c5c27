// DCMTK's codecs trust the offsets and sizes in a frame, and fill up one that stops early. So each frame's
// own header is checked against the image's here, and only then goes to a decoder.

#include <charls/charls.h>
#include <dcmtk/dcmdata/dcrledec.h>
#include <dcmtk/dcmjpeg/djcparam.h>
#include <dcmtk/dcmjpeg/djdijg12.h>
#include <dcmtk/dcmjpeg/djdijg16.h>
#include <dcmtk/dcmjpeg/djdijg8.h>
#include <fcntl.h>
#include <openjpeg.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "io/dicom/file.h"
#include "sim/core/host_memory.h"
#include "sim/core/text.h"

namespace voxdose::dicom {
namespace {

struct FrameFormat {
  std::size_t columns = 0;
  std::size_t rows = 0;
  std::size_t bytes_per_pixel = 0;

  [[nodiscard]] std::size_t pixels() const { return columns * rows; }
};

/// Little-endian pixels, which may be narrower than the format's. Nothing if the frame is damaged.
using Decoded = std::optional<std::string>;

/// PS3.5 annex G: a count and offsets, then one run-length coded plane for each byte, the highest first.
Decoded decode_rle(std::string& frame, const FrameFormat& format) {
  std::array<std::uint32_t, 16> header{};
  if (frame.size() < sizeof header) return std::nullopt;
  std::memcpy(header.data(), frame.data(), sizeof header);
  const std::size_t planes = format.bytes_per_pixel;
  if (header[0] != planes) return std::nullopt;
  std::string pixels(format.pixels() * planes, '\0');
  for (std::size_t plane = 0; plane < planes; ++plane) {
    const std::size_t start = header[plane + 1];
    const std::size_t end = plane + 1 < planes ? header[plane + 2] : frame.size();
    if (start < sizeof header || start >= end || end > frame.size()) return std::nullopt;
    DcmRLEDecoder decoder(format.pixels());
    decoder.decompress(&frame[start], end - start);  // Padding makes it fail, so the size decides.
    if (decoder.size() != format.pixels()) return std::nullopt;
    const auto* const bytes = static_cast<const char*>(decoder.getOutputBuffer());
    for (std::size_t i = 0; i < format.pixels(); ++i) pixels[(i + 1) * planes - 1 - plane] = bytes[i];
  }
  return pixels;
}

/// The JPEG library only warns of corrupt data, and makes up the rest of the frame.
template <class Decoder>
class WatchedDecoder : public Decoder {
 public:
  using Decoder::Decoder;
  void emitMessage(int level) const override { has_warned = has_warned || level < 0; }
  mutable bool has_warned = false;
};

template <class Decoder>
Decoded decode_jpeg_with(std::string& frame, const FrameFormat& format, bool is_lossless) {
  const DJCodecParameter parameters(ECC_lossyYCbCr, EDC_never, EUC_never, EPC_default);
  WatchedDecoder<Decoder> decoder(parameters, /*isYBR=*/false);
  std::string pixels(format.pixels() * decoder.bytesPerSample(), '\0');
  const bool is_decoded =
      decoder.init().good() &&
      decoder
          .decode(reinterpret_cast<Uint8*>(frame.data()), static_cast<Uint32>(frame.size()),
                  reinterpret_cast<Uint8*>(pixels.data()), static_cast<Uint32>(pixels.size()),
                  /*isSigned=*/false)
          .good();
  // Lossy encoders often draw harmless warnings about their scan headers.
  if (!is_decoded || (is_lossless && decoder.has_warned)) return std::nullopt;
  return pixels;
}

/// ITU-T T.81 B.2.2: the start-of-frame segment gives the size, and the precision that picks the decoder.
Decoded decode_jpeg(std::string& frame, const FrameFormat& format) {
  const auto byte = [&](std::size_t at) -> std::size_t { return static_cast<std::uint8_t>(frame[at]); };
  const auto word = [&](std::size_t at) { return byte(at) << 8 | byte(at + 1); };
  for (std::size_t at = 2; at + 10 <= frame.size() && byte(at) == 0xff;) {
    const std::size_t marker = byte(at + 1);
    if (marker < 0xc0 || marker > 0xc3) {
      at += marker == 0xff ? 1 : 2 + word(at + 2);
      continue;
    }
    if (word(at + 5) != format.rows || word(at + 7) != format.columns || byte(at + 9) != 1) break;
    const std::size_t bits = byte(at + 4);
    const auto decode = bits > 12  ? decode_jpeg_with<DJDecompressIJG16Bit>
                        : bits > 8 ? decode_jpeg_with<DJDecompressIJG12Bit>
                                   : decode_jpeg_with<DJDecompressIJG8Bit>;
    return decode(frame, format, /*is_lossless=*/marker == 0xc3);
  }
  return std::nullopt;
}

Decoded decode_jpeg_ls(std::string& frame, const FrameFormat& format) {
  try {
    charls::jpegls_decoder decoder;
    decoder.source(frame.data(), frame.size()).read_header();
    const charls::frame_info info = decoder.frame_info();
    if (info.width != format.columns || info.height != format.rows || info.component_count != 1)
      return std::nullopt;
    std::string pixels(decoder.destination_size(), '\0');
    decoder.decode(pixels.data(), pixels.size());
    return pixels;
  } catch (const charls::jpegls_error&) {
    return std::nullopt;
  }
}

template <class Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;

struct Cursor {
  std::string_view bytes;
  std::size_t at = 0;
};

Owned<opj_stream_t> stream_of(Cursor& cursor) {
  Owned<opj_stream_t> stream(opj_stream_create(1 << 16, /*is_input=*/OPJ_TRUE), opj_stream_destroy);
  if (!stream) throw std::bad_alloc();
  opj_stream_set_user_data(stream.get(), &cursor, nullptr);
  opj_stream_set_user_data_length(stream.get(), cursor.bytes.size());
  opj_stream_set_read_function(stream.get(), [](void* target, OPJ_SIZE_T most, void* data) -> OPJ_SIZE_T {
    auto& from = *static_cast<Cursor*>(data);
    if (from.at >= from.bytes.size()) return static_cast<OPJ_SIZE_T>(-1);
    const std::size_t count = from.bytes.copy(static_cast<char*>(target), most, from.at);
    from.at += count;
    return count;
  });
  opj_stream_set_skip_function(stream.get(), [](OPJ_OFF_T count, void* data) {
    static_cast<Cursor*>(data)->at += static_cast<std::size_t>(count);
    return count;
  });
  opj_stream_set_seek_function(stream.get(), [](OPJ_OFF_T to, void* data) -> OPJ_BOOL {
    static_cast<Cursor*>(data)->at = static_cast<std::size_t>(to);
    return OPJ_TRUE;
  });
  return stream;
}

Decoded decode_jpeg_2000(std::string& frame, const FrameFormat& format) {
  Cursor cursor{frame};
  const Owned<opj_stream_t> stream = stream_of(cursor);
  // The standard asks for a bare code stream, but some programs store a whole JP2 file.
  const Owned<opj_codec_t> codec(
      opj_create_decompress(frame.starts_with('\xff') ? OPJ_CODEC_J2K : OPJ_CODEC_JP2), opj_destroy_codec);
  opj_dparameters_t parameters;
  opj_set_default_decoder_parameters(&parameters);
  opj_image_t* header = nullptr;
  const bool has_header = opj_setup_decoder(codec.get(), &parameters) == OPJ_TRUE &&
                          opj_read_header(stream.get(), codec.get(), &header) == OPJ_TRUE;
  const Owned<opj_image_t> image(header, opj_image_destroy);
  const auto fits = [&] {
    return image->numcomps == 1 && image->comps->w == format.columns && image->comps->h == format.rows &&
           image->comps->prec <= 8 * format.bytes_per_pixel;
  };
  if (!has_header || !fits() || opj_decode(codec.get(), stream.get(), image.get()) != OPJ_TRUE || !fits() ||
      image->comps->data == nullptr)
    return std::nullopt;
  std::string pixels(format.pixels() * format.bytes_per_pixel, '\0');
  for (std::size_t i = 0; i < format.pixels(); ++i)
    std::memcpy(&pixels[i * format.bytes_per_pixel], &image->comps->data[i], format.bytes_per_pixel);
  return pixels;
}

using Decoder = Decoded (*)(std::string&, const FrameFormat&);

/// Returns the decoder for a transfer syntax UID of PS3.6 annex A. Null if there is none.
Decoder decoder_for(std::string_view uid) {
  const auto is_among = [&](std::initializer_list<int> endings) {
    return std::ranges::any_of(endings,
                               [&](int end) { return uid == fmt::format("1.2.840.10008.1.2.4.{}", end); });
  };
  constexpr bool kHasHighThroughput = OPJ_VERSION_MAJOR * 100 + OPJ_VERSION_MINOR >= 205;
  if (uid == "1.2.840.10008.1.2.5") return decode_rle;
  if (is_among({50, 51, 53, 55, 57, 70})) return decode_jpeg;
  if (is_among({80, 81})) return decode_jpeg_ls;
  if (is_among({90, 91}) || (kHasHighThroughput && is_among({201, 202, 203}))) return decode_jpeg_2000;
  return nullptr;
}

/// A frame may be split into several fragments. Each frame starts with the same marker.
std::vector<std::string> join_fragments(std::vector<std::string> fragments, double frame_count) {
  if (static_cast<double>(fragments.size()) <= frame_count) return fragments;
  const std::string marker = fragments.empty() ? "" : fragments.front().substr(0, 3);
  std::vector<std::string> frames;
  for (const std::string& fragment : fragments) {
    if (frames.empty() || (frame_count > 1 && fragment.starts_with(marker))) frames.emplace_back();
    frames.back() += fragment;
  }
  return frames;
}

/// Stops at the first frame that is damaged.
void write_decoded(std::span<std::string> frames, Decoder decode, const FrameFormat& format,
                   std::FILE* output) {
  for (std::string& frame : frames) {
    const Decoded decoded = decode(frame, format);
    const std::size_t width = decoded ? decoded->size() / format.pixels() : 0;
    if (width == 0 || width > format.bytes_per_pixel) return;
    std::string pixels(format.pixels() * format.bytes_per_pixel, '\0');
    for (std::size_t byte = 0; byte < width; ++byte) {
      for (std::size_t i = 0; i < format.pixels(); ++i)
        pixels[i * format.bytes_per_pixel + byte] = (*decoded)[i * width + byte];
    }
    std::fwrite(pixels.data(), 1, pixels.size(), output);
  }
}

/// OpenJPEG aborts on some damaged frames, and the other decoders have assertions too. In a process of their
/// own, that only cuts the pixels short.
std::string decode_in_child_process(std::span<std::string> frames, Decoder decode,
                                    const FrameFormat& format) {
  std::string pixels;
  pixels.reserve(frames.size() * format.pixels() * format.bytes_per_pixel);
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot open a pipe");
  const int from_child = ends[0];
  const int to_parent = ends[1];
  const pid_t child = fork();
  if (child == 0) {
    close(from_child);
    close(STDERR_FILENO);
    prctl(PR_SET_DUMPABLE, 0);  // A core file would hold the patient's data.
    [&]() noexcept {
      std::FILE* const output = fdopen(to_parent, "w");
      write_decoded(frames, decode, format, output);
      std::fflush(output);
    }();
    _exit(0);
  }
  const int fork_error = errno;
  close(to_parent);
  std::array<char, 1 << 16> buffer{};
  for (ssize_t count = 0; (count = TEMP_FAILURE_RETRY(read(from_child, buffer.data(), buffer.size()))) > 0;)
    pixels.append(buffer.data(), static_cast<std::size_t>(count));
  close(from_child);
  if (child < 0)
    throw std::system_error(fork_error, std::generic_category(), "cannot start to unpack DICOM pixels");
  TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  return pixels;
}

}  // namespace

std::string decompress(std::vector<std::string> fragments, std::string_view transfer_syntax_uid,
                       const DataSet& image) {
  const Decoder decode = decoder_for(transfer_syntax_uid);
  if (decode == nullptr) {
    image.fail("its compression, transfer syntax {}, is not supported. Export it uncompressed.",
               in_quotes(transfer_syntax_uid));
  }
  if (image.has(kSamplesPerPixel) && image.unsigned_short(kSamplesPerPixel) != 1)
    image.fail("it is a colour picture, not a scan or a dose. Check that it is the right file.");
  const FrameFormat format{image.unsigned_short(kColumns), image.unsigned_short(kRows),
                           bytes_per_pixel(image)};
  const double frame_count = image.has(kNumberOfFrames) ? image.number(kNumberOfFrames) : 1;
  std::vector<std::string> frames = join_fragments(std::move(fragments), frame_count);
  if (static_cast<double>(frames.size()) != frame_count || format.pixels() == 0)
    image.fail_at(kPixelData, fmt::format("does not have {} frames of pixels", frame_count));

  // Besides all frames, one is in memory as the decoder's 32-bit numbers and as its result.
  const std::size_t bytes = format.pixels() * format.bytes_per_pixel * frames.size();
  if (const std::size_t needed = bytes + 12 * format.pixels(); needed > available_host_bytes())
    image.fail("unpacking its pixels needs {} of memory. Give the job more.", format_bytes(needed));
  std::string pixels = decode_in_child_process(frames, decode, format);
  if (pixels.size() != bytes)
    image.fail("its compressed pixels are damaged. Copy it again, or export it uncompressed.");
  return pixels;
}

}  // namespace voxdose::dicom

#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/dicom/data_set.h"

namespace voxdose::dicom {

// DICOM files, through DCMTK. The rest of the program sees only their plain attributes.

/// Reads a file in any transfer syntax, with or without a preamble. The pixel data come back uncompressed.
/// Private sequences and long private values are left out. Throws InputError.
DataSet read_file(const std::filesystem::path& path);

struct Header {
  DataSet attributes;  ///< Without the pixel data and other values of over 64 kB.
  bool has_pixels = false;
};

/// Returns nothing for a DICOMDIR or a file that is not DICOM. Throws InputError for damaged DICOM.
std::optional<Header> read_header(const std::filesystem::path& path);

[[noreturn]] void refuse_damaged(std::string_view where);

/// Writes implicit VR little endian, which every system reads and which sets no 64 kB limit on a value.
/// Throws std::runtime_error if writing fails.
void write_file(const std::filesystem::path& path, const DataSet& data_set);

/// A UID that no other object has.
std::string new_uid();

/// Converts text in a file's Specific Character Set, which is Latin-1 if the file states none. In text that
/// does not fit its set, each byte beyond ASCII becomes a question mark.
std::string to_utf8(std::string_view text, std::string_view character_set);

/// Turns the fragments of RLE, JPEG, JPEG-LS or JPEG 2000 pixel data into the bytes that an uncompressed file
/// would hold. `image` gives their size and format. Throws InputError.
std::string decompress(std::vector<std::string> fragments, std::string_view transfer_syntax_uid,
                       const DataSet& image);

}  // namespace voxdose::dicom

#include "io/dicom/file.h"

#include <dcmtk/dcmdata/dcdatset.h>
#include <dcmtk/dcmdata/dcdeftag.h>
#include <dcmtk/dcmdata/dcdict.h>
#include <dcmtk/dcmdata/dcfilefo.h>
#include <dcmtk/dcmdata/dcistrmf.h>
#include <dcmtk/dcmdata/dcmetinf.h>
#include <dcmtk/dcmdata/dcostrmb.h>
#include <dcmtk/dcmdata/dcpixel.h>
#include <dcmtk/dcmdata/dcpixseq.h>
#include <dcmtk/dcmdata/dcpxitem.h>
#include <dcmtk/dcmdata/dcspchrs.h>
#include <dcmtk/dcmdata/dcuid.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <fstream>
#include <memory>
#include <mutex>
#include <random>
#include <stdexcept>
#include <system_error>

#include "io/base/text_file.h"
#include "sim/core/host_memory.h"
#include "sim/core/text.h"

namespace voxdose::embedded {
std::string_view dicom_dictionary();
}

namespace voxdose::dicom {
namespace {

static_assert(std::endian::native == std::endian::little, "binary values are used as DICOM stores them");

constexpr std::size_t kPreambleBytes = 128;
constexpr std::uint32_t kMaxPrivateBytes = 128;
constexpr std::uint32_t kMaxHeaderValueBytes = 1 << 16;

bool has_dictionary() { return DcmTag(DCM_ContourSequence).getEVR() == EVR_SQ; }

/// DCMTK reads its dictionary from a file, which a copied program lacks, and which a DCMDICTPATH set for some
/// other program hides. It reads only files, so the copy goes into one in memory.
void load_built_in_dictionary() {
  const std::string_view text = embedded::dicom_dictionary();
  const int file = memfd_create("dicom.dic", MFD_CLOEXEC);
  if (write(file, text.data(), text.size()) == std::ssize(text)) {
    dcmDataDict.wrlock().loadDictionary(fmt::format("/proc/self/fd/{}", file).c_str());
    dcmDataDict.wrunlock();
  }
  close(file);
  if (!has_dictionary())
    throw InputError("DCMTK",
                     "its dictionary cannot be loaded. Set DCMDICTPATH to the path of its dicom.dic.");
}

void set_up_dcmtk() {
  static std::once_flag once;
  std::call_once(once, [] {
    OFLog::getLogger("dcmtk").setLogLevel(OFLogger::OFF_LOG_LEVEL);
    dcmEnableUnknownVRConversion.set(true);  // Archives that do not know an attribute store it as UN.
    dcmIgnoreFileMetaInformationGroupLength.set(true);
    dcmStopParsingAfterElement.set(DCM_PixelData);  // Padding of any kind may follow.
    dcmUseExplLengthPixDataForEncTS.set(true);
    if (!has_dictionary()) load_built_in_dictionary();
  });
}

/// DCMTK recurses into each sequence, and inflates and keeps whatever a file holds. This stream fails before
/// that exhausts the stack or the memory.
class BoundedStream : public DcmInputFileStream {
 public:
  explicit BoundedStream(const std::filesystem::path& path) : DcmInputFileStream(path.c_str()) {}

  [[nodiscard]] OFBool good() const override { return status().good(); }
  [[nodiscard]] OFCondition status() const override {
    return is_too_deep_ || is_too_large() ? OFCondition(EC_InvalidStream) : DcmInputFileStream::status();
  }
  /// DCMTK marks the start of each element and item.
  void mark() override {
    is_too_deep_ = is_too_deep_ || stack_start_ - stack_position() > kMaxStackBytes;
    count(kBytesPerElement);
    DcmInputFileStream::mark();
  }
  offile_off_t read(void* buffer, offile_off_t length) override {
    if (length > kBytesPerElement) count(static_cast<std::size_t>(length));
    return is_too_large() ? 0 : DcmInputFileStream::read(buffer, length);
  }

  void count(std::size_t bytes) {
    bytes_ += bytes;
    if (bytes_ > kAlwaysAvailableBytes && !most_bytes_) most_bytes_ = available_host_bytes() / kCopies;
  }
  [[nodiscard]] bool is_too_large() const { return most_bytes_ && bytes_ > *most_bytes_; }

 private:
  static constexpr std::intptr_t kMaxStackBytes = 128 << 10;  // Several dozen levels of sequences.
  static constexpr offile_off_t kBytesPerElement = 128;
  static constexpr std::size_t kAlwaysAvailableBytes = 4 << 20;
  static constexpr std::size_t kCopies = 4;  // DCMTK's, ours, and the numbers that they become.

  static std::intptr_t stack_position() {
    return reinterpret_cast<std::intptr_t>(__builtin_frame_address(0));
  }

  std::intptr_t stack_start_ = stack_position();
  bool is_too_deep_ = false;
  std::size_t bytes_ = 0;
  std::optional<std::size_t> most_bytes_;
};

bool starts_like_dicom(const std::filesystem::path& path) {
  std::string start(kPreambleBytes + 4, '\0');
  open_input(path).read(start.data(), std::ssize(start));
  // Without the preamble, a file starts with a tag of group 2 or 8, at the latest with its modality.
  return start.ends_with("DICM") || ((start[0] == 2 || start[0] == 8) && start[1] == 0 &&
                                     static_cast<std::uint8_t>(start[2]) <= 0x60 && start[3] == 0);
}

E_TransferSyntax syntax_to_parse(const std::string& uid) {
  // Uncompressed files often misstate their transfer syntax, or state none, so their first element decides.
  if (uid.empty() || uid == UID_LittleEndianImplicitTransferSyntax ||
      uid == UID_LittleEndianExplicitTransferSyntax || uid == UID_BigEndianExplicitTransferSyntax)
    return EXS_Unknown;
  // All kinds of compression, those newer than DCMTK too, lay out their elements alike.
  const E_TransferSyntax known = DcmXfer(uid.c_str()).getXfer();
  return known == EXS_Unknown ? EXS_JPEG2000 : known;
}

template <class Child, class Container>
Child* next_in(Container& container, const Child* previous) {
  return dynamic_cast<Child*>(container.nextInContainer(previous));
}

/// A file that DCMTK has parsed. Long values stay on the disk until they are asked for.
class ParsedFile {
 public:
  ParsedFile(const std::filesystem::path& path, bool is_wanted_whole)
      : where_(path.string()), is_wanted_whole_(is_wanted_whole) {
    BoundedStream stream(path);
    if (std::error_code error; is_wanted_whole && std::filesystem::is_regular_file(path, error))
      stream.count(std::filesystem::file_size(path));
    bool is_whole = false;
    try {
      is_whole = parse(stream);
    } catch (const std::logic_error&) {  // DCMTK's text handling can run out of range.
      is_whole = false;
    }
    if (stream.is_too_large()) {
      throw InputError(where_,
                       "the DICOM file is too large for the memory available, or damaged. Give the job more "
                       "memory, or copy the file again.");
    }
    if (!is_whole) refuse_damaged(where_);
  }

  [[nodiscard]] bool has_pixels() const { return pixels_ != nullptr && pixels_->getLengthField() > 0; }

  /// A DICOMDIR, which only lists other files, and whose attributes are not read.
  [[nodiscard]] bool is_index() const { return is_index_; }

  DataSet attributes() { return attributes_of(data_set_); }

  /// `image` has this file's attributes.
  std::string pixels(const DataSet& image) {
    if (data_set_.getOriginalXfer() == EXS_BigEndianExplicit && image.unsigned_short(kBitsAllocated) > 16) {
      image.fail(
          "programs disagree on the order of a big-endian 32-bit pixel's halves. Export it as little "
          "endian.");
    }
    if (pixels_->getLengthField() != DCM_UndefinedLength) return bytes_of(*pixels_);

    auto* const compressed = dynamic_cast<DcmPixelData*>(pixels_);
    DcmPixelSequence* sequence = nullptr;
    if (compressed == nullptr ||
        compressed->getEncapsulatedRepresentation(data_set_.getOriginalXfer(), nullptr, sequence).bad())
      refuse_damaged(where_);
    std::vector<std::string> fragments;
    auto* item = next_in<DcmPixelItem>(*sequence, nullptr);  // The table of offsets, which is optional.
    while (item != nullptr && (item = next_in(*sequence, item)) != nullptr)
      fragments.push_back(bytes_of(*item));
    return decompress(std::move(fragments), syntax_uid_, image);
  }

 private:
  /// Whether the file is whole.
  bool parse(BoundedStream& stream) {
    DcmMetaInfo meta;
    meta.transferInit();
    if (meta.read(stream).bad()) return false;
    if (OFString uid; meta.findAndGetOFString(DCM_TransferSyntaxUID, uid).good())
      syntax_uid_.assign(uid.data(), uid.size());
    OFString sop_class;
    meta.findAndGetOFString(DCM_MediaStorageSOPClassUID, sop_class);
    is_index_ = sop_class == UID_MediaStorageDirectoryStorage;
    if (is_index_) return true;

    data_set_.transferInit();
    if (data_set_.read(stream, syntax_to_parse(syntax_uid_)).bad() || !stream.good()) return false;
    if (data_set_.getOriginalXfer() == EXS_DeflatedLittleEndianExplicit) {
      // Only its end shows that a deflated stream is whole.
      constexpr offile_off_t kMaxPaddingBytes = 1 << 24;
      stream.skip(kMaxPaddingBytes);
      if (!stream.eos() || !stream.good()) return false;
    }
    // DCMTK takes a file that ends right after a sequence's header for whole.
    DcmElement* element = nullptr;
    while (pixels_ == nullptr && (element = next_in(data_set_, element)) != nullptr) {
      if (element->transferState() != ERW_ready && element->getLengthField() > 0) return false;
      if (element->getTag() == DCM_PixelData) pixels_ = element;
    }
    return data_set_.card() > 0;
  }

  std::string bytes_of(DcmElement& element) const {
    const std::uint32_t length = element.getLengthField();
    if (length == DCM_UndefinedLength || !element.isLeaf()) refuse_damaged(where_);
    std::string bytes(length, '\0');
    if (element.getPartialValue(bytes.data(), 0, length, nullptr, EBO_LittleEndian).bad())
      refuse_damaged(where_);
    return bytes;
  }

  DataSet attributes_of(DcmItem& item) const {
    DataSet data_set(where_);
    DcmElement* element = nullptr;
    while ((element = next_in(item, element)) != nullptr && element != pixels_) {
      const bool is_zeroed = element->getGTag() == 0 && &item != &data_set_;
      if (is_zeroed) refuse_damaged(where_);
      if (element->getLengthField() > 0 && element->getTag() != DCM_PixelData) add(*element, data_set);
    }
    return data_set;
  }

  void add(DcmElement& element, DataSet& data_set) const {
    const Tag tag{static_cast<std::uint32_t>(element.getGTag()) << 16 | element.getETag(), ""};
    if (element.getTag().isPrivate()) {
      if (element.isLeaf() && element.getLengthField() <= kMaxPrivateBytes)
        data_set.set(tag, bytes_of(element));
      return;
    }
    const DcmVR stored = element.getTag().getVR();
    const DcmVR standard = DcmTag(element.getGTag(), element.getETag()).getVR();
    if (standard.getEVR() == EVR_UNKNOWN) return;
    if (!standard.isEquivalent(stored) && !(standard.isaString() && stored.isaString())) {
      data_set.set_wrong_type(tag, stored.getValidVRName());
    } else if (auto* const sequence = dynamic_cast<DcmSequenceOfItems*>(&element)) {
      for (DcmItem* item = nullptr; (item = next_in(*sequence, item)) != nullptr;)
        data_set.add_item(tag, attributes_of(*item));
    } else if (is_wanted_whole_ || element.getLengthField() <= kMaxHeaderValueBytes) {
      data_set.set(tag, bytes_of(element));
    }
  }

  std::string where_;
  bool is_wanted_whole_;
  bool is_index_ = false;
  std::string syntax_uid_;
  DcmDataset data_set_;
  DcmElement* pixels_ = nullptr;
};

void check(const OFCondition& outcome) {
  if (outcome.bad())
    throw std::runtime_error(fmt::format("cannot encode the DICOM file: {}", outcome.text()));
}

void to_dcmtk(const DataSet& source, DcmItem& target) {
  for (const auto& [number, value] : source.elements()) {
    const DcmTag tag(static_cast<Uint16>(number >> 16), static_cast<Uint16>(number));
    const auto length = static_cast<Uint32>(value.bytes.size());
    if (tag.getEVR() == EVR_SQ) {
      check(target.insertEmptyElement(tag));
      for (const DataSet& item : value.items) {
        DcmItem* added = nullptr;
        check(target.findOrCreateSequenceItem(tag, added, /*append*/ -2));
        to_dcmtk(item, *added);
      }
    } else if (tag.getVR().isaString()) {
      check(target.putAndInsertString(tag, value.bytes.data(), length));
    } else {
      // The file will not state the type, so any binary value can pass as bytes.
      auto element = std::make_unique<DcmOtherByteOtherWord>(DcmTag(tag, EVR_OB));
      check(element->putUint8Array(reinterpret_cast<const Uint8*>(value.bytes.data()), length));
      check(target.insert(element.release()));
    }
  }
}

}  // namespace

void refuse_damaged(std::string_view where) {
  throw InputError(where, "the DICOM file is damaged or truncated. Copy it again.");
}

DataSet read_file(const std::filesystem::path& path) {
  if (!starts_like_dicom(path)) {
    throw InputError(path.string(),
                     "this is not a DICOM file. Check that it is the right file, and not packed.");
  }
  set_up_dcmtk();
  ParsedFile file(path, /*is_wanted_whole=*/true);
  DataSet data_set = file.attributes();
  if (file.has_pixels()) data_set.set(kPixelData, file.pixels(data_set));
  return data_set;
}

std::optional<Header> read_header(const std::filesystem::path& path) {
  if (!starts_like_dicom(path)) {
    std::error_code ignored;
    const bool is_too_short_to_tell = std::filesystem::file_size(path, ignored) < kPreambleBytes + 4;
    if (is_too_short_to_tell && lower_case(path.extension().string()) == ".dcm")
      refuse_damaged(path.string());
    return std::nullopt;
  }
  set_up_dcmtk();
  ParsedFile file(path, /*is_wanted_whole=*/false);
  if (file.is_index()) return std::nullopt;
  return Header{file.attributes(), file.has_pixels()};
}

void write_file(const std::filesystem::path& path, const DataSet& data_set) {
  set_up_dcmtk();
  DcmFileFormat file;
  to_dcmtk(data_set, *file.getDataset());

  // Through a stream of our own, since DCMTK's does not notice if closing the file fails.
  std::ofstream stream(path, std::ios::binary);
  std::vector<char> buffer(1 << 20);
  DcmOutputBufferStream encoded(buffer.data(), std::ssize(buffer));
  OFCondition outcome = EC_StreamNotifyClient;
  file.transferInit();
  while (stream && outcome == EC_StreamNotifyClient) {
    outcome = file.write(encoded, EXS_LittleEndianImplicit, EET_UndefinedLength, nullptr);
    void* start = nullptr;
    offile_off_t length = 0;
    encoded.flushBuffer(start, length);
    stream.write(static_cast<const char*>(start), length);
  }
  stream.close();
  if (!stream)
    throw std::system_error(errno, std::generic_category(), "cannot write in " + path.parent_path().string());
  check(outcome);
}

std::string new_uid() {
  // A random UUID as a number (PS3.5 B.2). DCMTK's own UIDs tell the machine and the time.
  std::random_device random;
  __uint128_t uuid = random();
  uuid = uuid << 32 | (random() & 0xffff'0fff) | 0x4000;       // Version 4.
  uuid = uuid << 32 | (random() & 0x3fff'ffff) | 0x8000'0000;  // The usual variant.
  return fmt::format("2.25.{}", uuid << 32 | random());
}

std::string to_utf8(std::string_view text, std::string_view character_set) {
  set_up_dcmtk();
  std::string terms(character_set.empty() || character_set == "ISO_IR 6" ? "ISO_IR 100" : character_set);
  // DCMTK takes a term with code extensions only as one of several.
  if (terms.starts_with("ISO 2022") && terms.find('\\') == std::string::npos) terms += "\\ISO 2022 IR 6";
  OFString converted;
  const auto convert = [&](auto& converter) {
    return converter.convertString(text.data(), text.size(), converted);
  };
  bool is_converted = false;
  if (terms.find("IR 87") != std::string::npos) {  // The C library has Japanese only under this name.
    OFCharacterEncoding converter;
    is_converted = converter.selectEncoding("ISO-2022-JP-3", "UTF-8").good() && convert(converter).good();
  } else {
    DcmSpecificCharacterSet converter;
    is_converted = converter.selectCharacterSet(OFString(terms.data(), terms.size())).good() &&
                   convert(converter).good();
  }
  if (is_converted) return {converted.data(), converted.size()};
  std::string ascii(text);
  std::ranges::replace_if(ascii, [](char byte) { return (byte & 0x80) != 0; }, '?');
  return ascii;
}

}  // namespace voxdose::dicom

// The number of media; their names; as many unused numbers; the voxel counts; the boundaries along x, y and z
// in cm; a character for each voxel's medium; each voxel's density. x varies fastest. DOSXYZnrc
// reads the numbers as Fortran lists, one for each axis or row, and egs++ reads them as one stream.

#include "io/image/egsphant.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "io/base/numbers.h"
#include "io/base/voxel_data.h"
#include "sim/core/input_error.h"
#include "sim/core/text.h"
#include "sim/setup/solids/image.h"

namespace voxdose {
namespace {

constexpr std::string_view kCodes = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
constexpr std::size_t kMaxNameBytes = 100;
constexpr std::size_t kNameColumns = 24;

/// Reads as it goes, since the text is several times the size of its voxels.
class WordStream {
 public:
  /// Returns the next part of the text, and nothing at its end.
  using NextBlock = std::function<std::string_view()>;

  WordStream(NextBlock next_block, std::string file_name)
      : next_block_(std::move(next_block)), file_name_(std::move(file_name)) {
    if (has_more() && block_.starts_with("\xEF\xBB\xBF")) block_.remove_prefix(3);
  }

  [[nodiscard]] std::string where() const {
    return fmt::format("{}: line {}", file_name_, 1 + std::max(line_feeds_, returns_));
  }

  bool at_end() {
    for (; has_more() && is_space(block_.front()); block_.remove_prefix(1)) {
      line_feeds_ += block_.front() == '\n' ? 1 : 0;
      returns_ += block_.front() == '\r' ? 1 : 0;
    }
    return block_.empty();
  }

  std::string_view word(std::string_view what) { return take(what, is_space); }
  std::string_view line(std::string_view what) { return trimmed(take(what, is_line_end)); }

  /// As in Fortran, a comma may follow it, and 3*1.0 stands for three of them.
  double number(std::string_view what) {
    if (repeats_ > 0) {
      --repeats_;
      return last_number_;
    }
    if (!at_end() && block_.front() == ',') block_.remove_prefix(1);
    const std::string_view text = take(what, [](char c) { return is_space(c) || c == ','; });
    const std::size_t star = text.find('*');
    const auto copies = star == std::string_view::npos ? 1 : parse_count(text.substr(0, star)).value_or(0);
    const auto value = parse_fortran_number(text.substr(star + 1));
    if (!value || copies == 0) {
      throw InputError(
          where(), "found {} in place of {}. Give plain numbers with a decimal point, and spaces between.",
          in_quotes(text), what);
    }
    repeats_ = copies - 1;
    return last_number_ = *value;
  }

  void skip_line() {
    repeats_ = 0;
    while (has_more() && !is_line_end(block_.front())) block_.remove_prefix(1);
  }

  /// Skips a remark after a list's last number. If numbers follow on its line, they start the next list.
  void end_list() {
    while (has_more() && (block_.front() == ' ' || block_.front() == '\t' || block_.front() == ','))
      block_.remove_prefix(1);
    if (repeats_ > 0 || at_number()) {
      lists_end_lines_ = false;
    } else {
      skip_line();
    }
  }

  /// Whether numbers are left over that may belong to the phantom. They cannot if each list had its own
  /// lines.
  bool has_stray_numbers() { return !lists_end_lines_ && (repeats_ > 0 || (!at_end() && at_number())); }

  /// Reaches the checksum of a gzipped file.
  void skip_rest() {
    while (!next_block_().empty()) {
    }
  }

  int count(std::string_view what, int most) {
    const double value = number(what);
    if (value < 1 || value > most || value != std::floor(value))
      throw InputError(where(), "found {:g} in place of {}. Give a whole number from 1 to {}.", value, what,
                       most);
    return static_cast<int>(value);
  }

 private:
  static bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

  static bool is_line_end(char c) { return c == '\n' || c == '\r'; }

  bool at_number() {
    return has_more() && std::string_view("0123456789+-.").find(block_.front()) != std::string_view::npos;
  }

  bool has_more() {
    if (!block_.empty()) return true;
    block_ = next_block_();
    if (block_.find('\0') != std::string_view::npos)
      throw InputError(file_name_,
                       "this is not plain text: it may be UTF-16 or binary. Save it as ASCII text.");
    return !block_.empty();
  }

  template <class Test>
  std::string_view take(std::string_view what, Test is_end) {
    if (at_end())
      throw InputError(where(), "the file is truncated: it ends before all of {}. Copy it again.", what);
    word_.clear();
    for (; has_more() && !is_end(block_.front()); block_.remove_prefix(1)) {
      if (word_.size() > kMaxVoxelsPerAxis)
        throw InputError(
            where(), "found an overlong word in place of {}. Check that this is an .egsphant file.", what);
      word_ += block_.front();
    }
    return word_;
  }

  NextBlock next_block_;
  std::string file_name_;
  std::string_view block_;
  std::string word_;
  std::size_t line_feeds_ = 0;
  std::size_t returns_ = 0;
  double last_number_ = 0;
  std::uint64_t repeats_ = 0;
  bool lists_end_lines_ = true;
};

std::vector<std::string> read_media(WordStream& words) {
  std::vector<std::string> media(
      static_cast<std::size_t>(words.count("the number of media", kCodes.size() - 1)));
  words.skip_line();
  for (std::string& name : media) {
    name = words.line("the names of the media");
    // A remark may follow a name that is padded to its full width.
    if (name.size() > kNameColumns && name.compare(kNameColumns - 2, 2, "  ") == 0)
      name = std::string(trimmed(std::string_view(name).substr(0, kNameColumns)));
    if (name.size() > kMaxNameBytes)
      throw InputError(words.where(), "a medium's name may have {} bytes. Give one name a line.",
                       kMaxNameBytes);
  }
  for (std::size_t i = 0; i < media.size(); ++i) words.number("the media's ESTEPE values");
  words.skip_line();
  return media;
}

Lattice read_lattice(WordStream& words) {
  std::array<std::int64_t, 3> sizes{};
  for (std::int64_t& size : sizes) size = words.count("the voxel counts", kMaxVoxelsPerAxis);
  Lattice lattice{.shape = checked_shape(sizes, words.where())};
  words.end_list();
  for (std::size_t axis = 0; axis < 3; ++axis) {
    lattice.step_cm[axis][axis] = 1;
    std::vector<double>& faces = lattice.faces[axis];
    while (std::ssize(faces) <= sizes[axis]) {
      const double face = words.number("the voxel boundaries");
      if (std::abs(face) > kMaxLengthCm || (!faces.empty() && face < faces.back() + kMinLengthCm)) {
        throw InputError(words.where(),
                         "found {:g} among the {} boundaries. {} voxels need {} rising ones, in cm and with "
                         "decimal points.",
                         face, "xyz"[axis], sizes[axis], sizes[axis] + 1);
      }
      faces.push_back(face);
    }
    words.end_list();
  }
  return lattice;
}

/// Grows as it reads, so that a wrong count in a short file allocates nothing. EGSnrc's 2021 release counted
/// on from 9 through ASCII, so that its tenth medium is a colon.
std::vector<std::uint8_t> read_codes(WordStream& words, const Lattice& lattice, std::size_t media) {
  const auto columns = static_cast<std::size_t>(lattice.shape[0]);
  std::vector<std::uint8_t> codes;
  bool fits_letters = true;
  bool fits_ascii = true;
  while (codes.size() < lattice.voxel_count()) {
    const std::string_view row = words.word("the voxels' media");
    if (codes.size() % columns + row.size() > columns) {
      throw InputError(words.where(),
                       "{} does not end a row of {} voxels. Give one character for each voxel's medium, and "
                       "check the voxel counts.",
                       in_quotes(row), columns);
    }
    for (const char code : row) {
      fits_letters = fits_letters && kCodes.find(code) <= media;
      fits_ascii = fits_ascii && static_cast<std::size_t>(code - '0') <= media;
      if (!fits_letters && !fits_ascii) {
        throw InputError(
            words.where(),
            "{} is not the code of one of the {} media. They are 1 to 9, A to Z and a to z, and 0 "
            "is vacuum.",
            in_quotes({&code, 1}), media);
      }
      codes.push_back(static_cast<std::uint8_t>(code));
    }
  }
  words.skip_line();
  for (std::uint8_t& code : codes)
    code = static_cast<std::uint8_t>(fits_letters ? kCodes.find(static_cast<char>(code)) : code - '0');
  return codes;
}

Egsphant parse(WordStream words) {
  Egsphant phantom;
  phantom.media = read_media(words);
  MatterImage& voxels = phantom.voxels;
  voxels.lattice = read_lattice(words);
  // Twice over, since the phantom's plan keeps a copy.
  require_image_memory(voxels.lattice, 2 * (sizeof(float) + 1), words.where());
  voxels.material = read_codes(words, voxels.lattice, phantom.media.size());
  voxels.density_g_cm3.reserve(voxels.material.size());
  for (const std::uint8_t medium : voxels.material) {
    const double density = words.number("the densities");
    if (density < 0 || density > kMaxDensityGCm3)
      throw InputError(words.where(), "found the density {:g}. Give it in g/cm3, from 0 to {:g}.", density,
                       kMaxDensityGCm3);
    voxels.density_g_cm3.push_back(medium == 0 ? 0 : static_cast<float>(density));
    if (voxels.density_g_cm3.size() % static_cast<std::size_t>(voxels.lattice.shape[0]) == 0)
      words.end_list();
  }
  if (words.has_stray_numbers()) {
    throw InputError(
        words.where(),
        "more follows the last voxel's density. Check the voxel counts, and that the numbers have "
        "decimal points.");
  }
  words.skip_rest();
  return phantom;
}

}  // namespace

Egsphant read_egsphant(const std::filesystem::path& path) {
  GzipReader file(path);
  std::vector<char> block(1 << 16);
  return parse(WordStream([&] { return std::string_view(block.data(), file.read(block)); }, path.string()));
}

Egsphant parse_egsphant(std::string_view text, const std::string& file_name) {
  return parse(WordStream([&] { return std::exchange(text, {}); }, file_name));
}

}  // namespace voxdose

#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace voxdose {

/// Reads the text files of data/: words and numbers between white space. A '#' starts a comment that runs to
/// the end of its line, and a line "@Z" starts the block of element Z. Text that does not hold what is asked
/// for throws std::logic_error, since the files are part of the program.
class DataReader {
 public:
  /// The text must outlive the reader and every word that it returns.
  explicit DataReader(std::string_view text) : text_(text) {}

  /// A reader of one element's block, found without parsing the others.
  [[nodiscard]] DataReader element_block(int z) const;

  bool at_end();
  /// The next word, or the text between a pair of double quotes.
  std::string_view word();
  double number();
  int integer();
  std::vector<double> numbers(std::size_t count);

 private:
  std::string_view text_;
};

}  // namespace voxdose

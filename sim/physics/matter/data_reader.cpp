#include "sim/physics/matter/data_reader.h"

#include <algorithm>
#include <charconv>
#include <stdexcept>
#include <string>

namespace voxdose {
namespace {

bool is_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

template <class T>
T parse(std::string_view word) {
  T value{};
  const auto result = std::from_chars(word.data(), word.data() + word.size(), value);
  if (result.ec != std::errc{} || result.ptr != word.data() + word.size()) {
    throw std::logic_error("the built-in data holds '" + std::string(word) + "' where a number belongs");
  }
  return value;
}

}  // namespace

DataReader DataReader::element_block(int z) const {
  const auto next_marker = [this](std::size_t from) {
    std::size_t at = text_.find('@', from);
    while (at != std::string_view::npos && at > 0 && text_[at - 1] != '\n') at = text_.find('@', at + 1);
    return std::min(at, text_.size());
  };
  for (std::size_t begin = next_marker(0); begin < text_.size();) {
    const std::size_t end = next_marker(begin + 1);
    DataReader block(text_.substr(begin + 1, end - begin - 1));
    if (block.integer() == z) return block;
    begin = end;
  }
  throw std::logic_error("the built-in data has no block for Z = " + std::to_string(z));
}

bool DataReader::at_end() {
  while (!text_.empty() && (is_space(text_.front()) || text_.front() == '#')) {
    text_.remove_prefix(text_.front() == '#' ? std::min(text_.find('\n'), text_.size()) : 1);
  }
  return text_.empty();
}

std::string_view DataReader::word() {
  if (at_end()) throw std::logic_error("the built-in data ends too early");
  if (text_.front() == '"') {
    const std::size_t close = text_.find('"', 1);
    if (close == std::string_view::npos) throw std::logic_error("the built-in data has an unclosed quote");
    const std::string_view quoted = text_.substr(1, close - 1);
    text_.remove_prefix(close + 1);
    return quoted;
  }
  const std::string_view found = text_.substr(0, std::ranges::find_if(text_, is_space) - text_.begin());
  text_.remove_prefix(found.size());
  return found;
}

double DataReader::number() { return parse<double>(word()); }

int DataReader::integer() { return parse<int>(word()); }

std::vector<double> DataReader::numbers(std::size_t count) {
  std::vector<double> values(count);
  for (double& value : values) value = number();
  return values;
}

}  // namespace voxdose

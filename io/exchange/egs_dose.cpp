#include <algorithm>
#include <array>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "io/base/numbers.h"
#include "io/base/text_file.h"
#include "io/exchange/dose_file.h"
#include "sim/core/host_memory.h"
#include "sim/core/input_error.h"
#include "sim/core/text.h"

namespace voxdose {
namespace {

constexpr std::size_t kMaxFileBytes = 8'000'000'000;

/// Line ends mean nothing in this format: they are white space like any other.
class NumberStream {
 public:
  NumberStream(std::string_view text, std::string_view file_name) : text_(text), file_name_(file_name) {}

  /// The line of the number last read.
  [[nodiscard]] std::string where() const {
    return fmt::format("{}: line {}", file_name_, line_at(text_, start_));
  }
  [[nodiscard]] bool at_end() const { return next_start() == text_.size(); }

  double next(std::string_view what) {
    if (at_end())
      throw InputError(where(), "the file ends among the {}: it is cut short. Copy it again.", what);
    start_ = next_start();
    for (end_ = start_; end_ < text_.size() && !is_space(text_[end_]);) ++end_;
    const std::string_view word = text_.substr(start_, end_ - start_);
    const auto number = parse_fortran_number(word);
    if (!number) {
      throw InputError(where(),
                       "found {} among the {}. A .3ddose file holds only finite numbers, written as 1.5e-14.",
                       in_quotes(word), what);
    }
    return *number;
  }

 private:
  static bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
  [[nodiscard]] std::size_t next_start() const {
    std::size_t at = end_;
    while (at < text_.size() && is_space(text_[at])) ++at;
    return at;
  }

  std::string_view text_;
  std::string_view file_name_;
  std::size_t start_ = 0;
  std::size_t end_ = 0;
};

std::size_t read_count(NumberStream& numbers) {
  const double count = numbers.next("voxel counts");
  if (count < 1 || count > kMaxVoxelsPerAxis || count != static_cast<int>(count)) {
    throw InputError(numbers.where(),
                     "{} is not a voxel count. The file must start with three, each from 1 to {}.", count,
                     kMaxVoxelsPerAxis);
  }
  return static_cast<std::size_t>(count);
}

Axis read_axis(NumberStream& numbers, std::size_t count, char name) {
  std::vector<double> edges;
  while (edges.size() <= count) {
    const double edge = numbers.next("voxel boundaries");
    if (!edges.empty() && edge <= edges.back()) {
      throw InputError(numbers.where(),
                       "the {} boundary {} is not above {}. {} voxels need {} rising boundaries.", name, edge,
                       edges.back(), count, count + 1);
    }
    edges.push_back(edge);
  }
  return Axis(std::move(edges));
}

/// Grows as it reads, so that a wrong count in a short file allocates nothing.
std::vector<double> read_values(NumberStream& numbers, std::size_t count, std::string_view what) {
  std::vector<double> values;
  while (values.size() < count) {
    values.push_back(numbers.next(what));
    if (values.back() < 0) {
      throw InputError(numbers.where(),
                       "found {} among the {}, which cannot be negative. Check the voxel counts.",
                       values.back(), what);
    }
  }
  return values;
}

}  // namespace

DoseGrid read_3ddose(const std::filesystem::path& path) {
  // The text and its numbers are in memory together, and each may double while it grows.
  return parse_3ddose(read_text_file(path, std::min(kMaxFileBytes, available_host_bytes() / 4)),
                      path.string());
}

DoseGrid parse_3ddose(std::string_view text, std::string_view file_name) {
  NumberStream numbers(text, file_name);
  const std::array counts = {read_count(numbers), read_count(numbers), read_count(numbers)};
  DoseGrid grid;
  for (std::size_t i = 0; i < 3; ++i) grid.axes[i] = read_axis(numbers, counts[i], "xyz"[i]);
  const std::size_t voxels = counts[0] * counts[1] * counts[2];
  grid.dose = read_values(numbers, voxels, "doses");
  if (numbers.at_end()) return grid;

  grid.uncertainty = read_values(numbers, voxels, "uncertainties");
  for (std::size_t voxel = 0; voxel < voxels; ++voxel) grid.uncertainty[voxel] *= grid.dose[voxel];
  if (!numbers.at_end()) {
    throw InputError(numbers.where(),
                     "more follows the last uncertainty of {} x {} x {} voxels. Check the counts.", counts[0],
                     counts[1], counts[2]);
  }
  return grid;
}

}  // namespace voxdose

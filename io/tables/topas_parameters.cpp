#include "io/tables/topas_parameters.h"

#include <algorithm>
#include <filesystem>
#include <optional>

#include "io/base/numbers.h"
#include "io/base/text_file.h"
#include "io/tables/cells.h"
#include "sim/core/input_error.h"
#include "sim/core/text.h"

namespace voxdose {
namespace {

constexpr std::size_t kMaxIncludes = 20;
constexpr std::size_t kMaxIncludedBytes = 4'000'000;

void add_words(std::string_view line, std::vector<std::string>& words) {
  for (std::size_t start = 0; start < line.size();) {
    const std::size_t end = std::min(line.find_first_of(" \t\";", start), line.size());
    if (end > start) words.emplace_back(line.substr(start, end - start));
    start = end + 1;
  }
}

}  // namespace

const std::string& TopasParameter::word() const {
  if (words.size() != 1) throw InputError(where, "found {} values. Give one.", words.size());
  return words[0];
}

std::span<const std::string> TopasParameter::counted_words(bool has_unit) const {
  const std::size_t others = has_unit ? 2 : 1;
  const auto count = words.size() > others ? parse_count(words[0]) : std::nullopt;
  if (!count) throw InputError(where, "give the number of values, then the values, with spaces between.");
  if (*count != words.size() - others) {
    throw InputError(where, "{} values are announced, but {} follow{}. Check that the file is whole.", *count,
                     words.size() - others, has_unit ? " before the unit" : "");
  }
  return std::span(words).subspan(1, *count);
}

std::vector<double> TopasParameter::numbers(const TopasUnits& units) const {
  double factor = 1;
  const auto values = counted_words(!units.empty());
  if (!units.empty()) {
    const auto unit = std::ranges::find(units, lower_case(words.back()),
                                        [](const auto& known) { return lower_case(known.first); });
    if (unit == units.end())
      throw InputError(where, "found the unit {}. Write the values in {}.", in_quotes(words.back()),
                       units[0].first);
    factor = unit->second;
  }
  std::vector<double> numbers;
  for (const std::string& word : values) {
    const auto number = parse_number(word);
    if (!number)
      throw InputError(where, "found {}. Give a plain number with a decimal point.", in_quotes(word));
    numbers.push_back(*number * factor);
  }
  return numbers;
}

TopasParameters::TopasParameters(std::string_view text, std::string file_name, std::string_view advice)
    : file_name_(std::move(file_name)), advice_(advice) {
  read(text, file_name_);
}

void TopasParameters::read(std::string_view text, const std::string& file_name) {
  std::map<std::string, TopasParameter> own;
  TopasParameter includes;
  TopasParameter* open = nullptr;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view whole = take_line(text);
    const std::string plain = plain_text(whole.substr(0, whole.find('#')));
    std::string_view line = plain;
    if (const std::size_t equals = line.find('='); equals != std::string_view::npos) {
      const std::string_view path = trimmed(line.substr(0, equals));
      const std::string_view name = path.substr(path.find_last_of('/') + 1);
      open = lower_case(name) == "includefile" ? &includes : &own[lower_case(name)];
      open->is_repeated = !open->where.empty();
      open->where = fmt::format("{}: line {}: {}", file_name, number, printable(name));
      line.remove_prefix(equals + 1);
    }
    if (open != nullptr) add_words(line, open->words);
  }
  by_name_.merge(own);  // A file overrides those that it includes.
  for (const std::string& name : includes.words) {
    const std::string path =
        (std::filesystem::path(file_name).parent_path() / name).lexically_normal().string();
    if (!included_.insert(path).second) continue;
    if (included_.size() > kMaxIncludes)
      throw InputError(includes.where, "{} files may be included. Put the parameters in one.", kMaxIncludes);
    if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored)) {
      read(read_text_file(path, kMaxIncludedBytes), path);
    } else {
      absent_include_ = name;
    }
  }
}

const TopasParameter* TopasParameters::find(std::string_view name) const {
  const auto found = by_name_.find(lower_case(name));
  if (found == by_name_.end()) return nullptr;
  if (found->second.is_repeated) throw InputError(found->second.where, "this is set twice. Keep one.");
  return &found->second;
}

const TopasParameter& TopasParameters::at(std::string_view name) const {
  if (const TopasParameter* parameter = find(name)) return *parameter;
  if (lacks_include()) {
    throw InputError(file_name_, "{} is missing, and may be in the included {}. Copy that beside this file.",
                     name, in_quotes(absent_include_));
  }
  throw InputError(file_name_, "the parameter {} is missing. {}", name, advice_);
}

}  // namespace voxdose

#include "io/dicom/data_set.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "io/base/numbers.h"
#include "sim/core/text.h"

namespace voxdose::dicom {
namespace {

constexpr std::size_t kMaxDecimalChars = 16;

/// Formats a number with as many digits as a decimal string holds, up to 12.
std::string format_decimal(double value) {
  for (int digits = 12;; --digits) {
    std::string text = fmt::format("{:.{}g}", value, digits);
    if (text.size() <= kMaxDecimalChars) return text;
  }
}

/// Backslashes separate the values of a text.
std::vector<std::string_view> values_in(std::string_view text) {
  std::vector<std::string_view> values;
  values.reserve(std::ranges::count(text, '\\') + 1);
  for (std::size_t start = 0, end = 0; start <= text.size(); start = end + 1) {
    end = std::min(text.find('\\', start), text.size());
    values.push_back(trimmed(text.substr(start, end - start)));
  }
  return values;
}

}  // namespace

void DataSet::fail_at(const Tag& tag, std::string_view problem) const {
  fail("{} ({:04X},{:04X}) {}. The file is damaged or incomplete: export it again.", tag.name,
       tag.number >> 16, tag.number & 0xffff, problem);
}

void DataSet::require_modality(std::string_view modality, std::string_view kind) const {
  if (text(kModality) != modality)
    fail("its modality is {}, not {}. Give {}.", in_quotes(text(kModality)), modality, kind);
}

const Element* DataSet::find(const Tag& tag) const {
  const auto found = elements_.find(tag.number);
  if (found == elements_.end()) return nullptr;
  if (const std::string& type = found->second.wrong_type; !type.empty())
    fail_at(tag, fmt::format("has the value representation {}, against the standard", type));
  return &found->second;
}

std::string_view DataSet::bytes(const Tag& tag) const {
  const Element* element = find(tag);
  return element == nullptr ? std::string_view() : element->bytes;
}

std::string_view DataSet::text(const Tag& tag) const {
  const std::string_view value = bytes(tag);
  return trimmed(value.substr(0, value.find('\0')));
}

std::span<const DataSet> DataSet::items(const Tag& tag) const {
  const Element* element = find(tag);
  return element == nullptr ? std::span<const DataSet>() : element->items;
}

std::vector<double> DataSet::numbers(const Tag& tag, std::optional<std::size_t> count) const {
  const std::string_view value = text(tag);
  if (value.empty()) fail_at(tag, "is missing");
  const std::vector<std::string_view> words = values_in(value);
  std::vector<double> found;
  found.reserve(words.size());
  for (const std::string_view word : words) {
    const auto parsed = parse_number(word);
    if (!parsed) fail_at(tag, fmt::format("holds {}, which is not a number", in_quotes(word)));
    found.push_back(*parsed);
  }
  if (count && found.size() != *count)
    fail_at(tag, fmt::format("has {} values in place of {}", found.size(), *count));
  return found;
}

std::optional<double> DataSet::find_number(const Tag& tag) const { return parse_number(text(tag)); }

std::uint16_t DataSet::unsigned_short(const Tag& tag) const {
  const std::string_view value = bytes(tag);
  if (value.size() != 2) fail_at(tag, value.empty() ? "is missing" : "is not one 16-bit number");
  std::uint16_t number = 0;
  std::memcpy(&number, value.data(), sizeof number);
  return number;
}

double DataSet::binary_double(const Tag& tag) const {
  const std::string_view value = bytes(tag);
  double number = NAN;
  if (value.size() == sizeof number) std::memcpy(&number, value.data(), sizeof number);
  if (!std::isfinite(number)) fail_at(tag, value.empty() ? "is missing" : "is not one number");
  return number;
}

std::vector<double> DataSet::binary_floats(const Tag& tag, std::optional<std::size_t> count) const {
  const std::string_view value = bytes(tag);
  if (value.empty()) fail_at(tag, "is missing");
  std::vector<float> floats(count.value_or(value.size() / sizeof(float)));
  if (value.size() != floats.size() * sizeof(float))
    fail_at(tag, fmt::format("is not {} numbers", floats.size()));
  std::memcpy(floats.data(), value.data(), value.size());
  if (!std::ranges::all_of(floats, [](float number) { return std::isfinite(number); }))
    fail_at(tag, "has a value that is not finite");
  return {floats.begin(), floats.end()};
}

bool DataSet::has_term(const Tag& tag, std::string_view term) const {
  return std::ranges::count(values_in(text(tag)), term) > 0;
}

void DataSet::set_decimals(const Tag& tag, const std::vector<double>& values) {
  std::string joined;
  for (const double value : values) joined += (joined.empty() ? "" : "\\") + format_decimal(value);
  set(tag, std::move(joined));
}

void DataSet::set_unsigned_shorts(const Tag& tag, const std::vector<std::uint16_t>& values) {
  set(tag, std::string(reinterpret_cast<const char*>(values.data()), std::span(values).size_bytes()));
}

PatientIdentity patient_of(const DataSet& file) {
  PatientIdentity patient;
  for (const PatientField& field : kPatientFields) patient.*field.value = file.text(field.tag);
  return patient;
}

std::size_t bytes_per_pixel(const DataSet& image) {
  const std::size_t bits = image.unsigned_short(kBitsAllocated);
  if (bits != 8 && bits != 16 && bits != 32)
    image.fail_at(kBitsAllocated, fmt::format("is {}, not 8, 16 or 32", bits));
  return bits / 8;
}

}  // namespace voxdose::dicom

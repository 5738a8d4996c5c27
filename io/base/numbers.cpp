#include "io/base/numbers.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string>

namespace voxdose {
namespace {

template <class Number>
std::optional<Number> parse_whole_text(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number number{};
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || stop != text.data() + text.size()) return std::nullopt;
  return number;
}

}  // namespace

std::optional<double> parse_number(std::string_view text) {
  constexpr std::string_view kMinusSign = "\u2212";
  const auto number = text.starts_with(kMinusSign)
                          ? parse_whole_text<double>("-" + std::string(text.substr(kMinusSign.size())))
                          : parse_whole_text<double>(text);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::optional<double> parse_fortran_number(std::string_view word) {
  if (const auto number = parse_number(word)) return number;
  std::string spelt(word);
  const std::size_t sign = spelt.find_last_of("+-");
  if (const std::size_t letter = spelt.find_first_of("dD"); letter != std::string::npos) {
    spelt[letter] = 'e';
  } else if (sign != std::string::npos && sign + 4 == spelt.size()) {
    spelt.insert(sign, 1, 'e');
  }
  return parse_number(spelt);
}

std::optional<std::uint64_t> parse_count(std::string_view text) {
  if (!parse_number(text)) return std::nullopt;
  const std::size_t mark = text.find_first_of("eE");
  const auto exponent =
      mark == std::string_view::npos ? 0 : parse_whole_text<std::int16_t>(text.substr(mark + 1));
  if (!exponent) return std::nullopt;

  // Move the decimal point in the digits themselves.
  std::string digits(text.substr(0, mark));
  const std::size_t point = std::min(digits.find('.'), digits.size());
  digits.erase(point, 1);
  const auto whole =
      static_cast<std::size_t>(std::max<std::int64_t>(0, static_cast<std::int64_t>(point) + *exponent));
  if (digits.find_first_not_of('0', whole) != std::string::npos) return std::nullopt;
  digits.resize(std::max<std::size_t>(whole, 1), '0');
  return parse_whole_text<std::uint64_t>(digits);
}

}  // namespace voxdose

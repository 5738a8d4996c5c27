#pragma once

// Options are taken as text and converted here: CLI11 would round 1e18, wrap -1 and accept "nan". CLI11 is
// slow to compile, so only arguments.cpp includes this.

#include <fmt/ranges.h>
#include <CLI/CLI.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "io/base/json.h"
#include "io/base/numbers.h"
#include "sim/core/constants.h"
#include "sim/core/input_error.h"
#include "sim/core/text.h"

namespace voxdose::options {

/// Adds an input or an output that the command needs.
template <class Paths>
void add_file(CLI::App& command, const std::string& name, Paths& target, const std::string& help,
              const std::string& type_name = "") {
  command.add_option(name, target, help)->required()->type_name(type_name);
}

inline void add_count(CLI::App& command, const std::string& name, std::optional<std::uint64_t>& target,
                      std::uint64_t least, std::uint64_t most, const std::string& help) {
  const auto store = [=, &target](const std::string& text) {
    target = parse_count(text);
    if (!target || *target < least || *target > most) {
      throw InputError(name, "found {}. Give a whole number from {} to {}.", in_quotes(text), least, most);
    }
  };
  command.add_option_function<std::string>(name, store, help)->type_name("N");
}

/// Stores the index of the word, which suits an enumeration in the same order.
template <class Value>
CLI::Option* add_choice(CLI::App& command, const std::string& name, std::optional<Value>& target,
                        const Words& words, const std::string& help) {
  const auto store = [=, &target](const std::string& text) {
    const auto found = std::ranges::find(words, lower_case(text));
    if (found == words.end())
      throw InputError(name, "found {}. Use one of: {}.", in_quotes(text), fmt::join(words, ", "));
    target = static_cast<Value>(found - words.begin());
  };
  return command.add_option_function<std::string>(name, store, help)
      ->type_name(fmt::format("{}", fmt::join(words, "|")));
}

inline CLI::Option* add_text(CLI::App& command, const std::string& name, std::optional<std::string>& target,
                             const std::string& help) {
  return command.add_option_function<std::string>(
      name, [&target](const std::string& text) { target = text; }, help);
}

inline void add_flag(CLI::App& command, const std::string& name, std::optional<bool>& target,
                     const std::string& help) {
  command.add_flag_function(name, [&target](std::int64_t count) { target = count > 0; }, help);
}

inline double read_number(const std::string& name, const std::string& text, double least, double most) {
  const auto number = parse_number(text);
  if (!number || *number < least || *number > most) {
    throw InputError(name, "found {}. Give a number from {} to {}.", in_quotes(text), least, most);
  }
  return *number;
}

inline CLI::Option* add_number(CLI::App& command, const std::string& name, std::optional<double>& target,
                               double least, double most, const std::string& help) {
  const auto store = [=, &target](const std::string& text) { target = read_number(name, text, least, most); };
  return command.add_option_function<std::string>(name, store, help)->type_name("X");
}

/// Takes 10% or 0.1.
inline std::optional<double> parse_share(std::string_view text) {
  const bool in_percent = text.ends_with('%');
  const auto number = parse_number(text.substr(0, text.size() - (in_percent ? 1 : 0)));
  return number && in_percent ? *number / 100 : number;
}

/// Adds an option for a share. A bare 10 is refused, since a bare 1 could then mean 1% or 100%.
inline void add_share(CLI::App& command, const std::string& name, double& target, const std::string& help) {
  const auto store = [=, &target](const std::string& text) {
    target = parse_share(text).value_or(-1);
    if (target < 0 || target > 1)
      throw InputError(name, "found {}. Give 0% to 100% with the % sign, or 0 to 1.", in_quotes(text));
  };
  command.add_option_function<std::string>(name, store, help)->type_name("P%");
}

inline CLI::Option* add_point(CLI::App& command, const std::string& name, std::optional<Point>& target,
                              const std::string& help) {
  const auto store = [=, &target](const std::array<std::string, 3>& texts) {
    Point& point = target.emplace();
    for (std::size_t i = 0; i < 3; ++i) point[i] = read_number(name, texts[i], -kMaxLengthCm, kMaxLengthCm);
  };
  return command.add_option_function<std::array<std::string, 3>>(name, store, help)->type_name("X Y Z");
}

}  // namespace voxdose::options

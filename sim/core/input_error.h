#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace voxdose {

/// Something that the user must change. The message says where, what is wrong and what to try.
class InputError : public std::runtime_error {
 public:
  explicit InputError(const std::string& whole_message) : std::runtime_error(whole_message) {}
  template <class... Args>
  InputError(std::string_view where, fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format("{}: {}", where, fmt::format(format, std::forward<Args>(args)...))) {}
};

/// An InputError in one field of a Problem or of its RunSettings. Fields are named as in a configuration,
/// such as "/sources/0/beamlets", so that the reader of a file need only add the file's name.
class FieldError : public InputError {
 public:
  template <class... Args>
  FieldError(std::string field_name, fmt::format_string<Args...> format, Args&&... args)
      : InputError(field_name, format, std::forward<Args>(args)...), field(std::move(field_name)) {}

  /// The message without the field's name.
  [[nodiscard]] std::string_view fault() const { return std::string_view(what()).substr(field.size() + 2); }

  std::string field;
};

/// The message for a value, its lower limit and its upper limit.
inline constexpr std::string_view kOutOfRange = "{} is out of range. Give a number from {} to {}.";

/// Remarks on input that is accepted, but that the user may not have meant.
using Notes = std::vector<std::string>;

/// Adds a remark that many sources may give rise to, unless it is there already.
inline void note_once(std::string note, Notes& notes) {
  if (std::ranges::find(notes, note) == notes.end()) notes.push_back(std::move(note));
}

}  // namespace voxdose

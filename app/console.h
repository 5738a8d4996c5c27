#pragma once

#include <exception>
#include <optional>
#include <string>
#include <string_view>

#include "io/job/output.h"

namespace voxdose {

// Results go to stdout and all else to stderr. A note or an error may hold the user's text, so control
// characters are spelt out.

inline constexpr int kExitSuccess = 0;
inline constexpr int kExitFailure = 1;
inline constexpr int kExitBadInput = 2;

void print_note(std::string_view text);
void print_error(std::string_view text);
/// Prints the error after `prefix`, and returns the exit status that it calls for.
int report_failure(const std::exception_ptr& failure, const std::string& prefix = "");

/// Hooks that print notes, and remove drafts if a signal ends the program.
JobHooks console_hooks();

/// A run's progress, on stderr. On a terminal it is one line, which is erased at the end; a log gets a line
/// every half minute.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { erase(); }

  [[nodiscard]] bool is_on_terminal() const { return on_terminal_; }
  void update(const Progress& progress);
  void erase();

 private:
  bool on_terminal_;
  std::optional<double> drawn_at_seconds_;
};

}  // namespace voxdose

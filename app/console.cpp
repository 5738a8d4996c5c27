#include "app/console.h"

#include <unistd.h>

#include <cstdio>

#include "app/signals.h"
#include "io/report/summaries.h"
#include "sim/core/text.h"

namespace voxdose {
namespace {

constexpr double kRedrawSeconds = 0.1;
constexpr double kLogSeconds = 30;
constexpr const char* kEraseLine = "\r\x1b[K";

}  // namespace

void print_note(std::string_view text) { fmt::print(stderr, "note: {}\n", printable(text)); }

// Not through fmt::print, which throws if stderr is closed: this is called where nothing could catch that.
void print_error(std::string_view text) { std::fputs(("error: " + printable(text) + "\n").c_str(), stderr); }

int report_failure(const std::exception_ptr& failure, const std::string& prefix) {
  try {
    std::rethrow_exception(failure);
  } catch (const InputError& error) {
    print_error(prefix + error.what());
    return kExitBadInput;
  } catch (const std::bad_alloc&) {
    print_error(prefix + "out of memory. Use a smaller grid, or give the job more memory.");
  } catch (const std::exception& error) {
    print_error(prefix + error.what());
  }
  return kExitFailure;
}

JobHooks console_hooks() {
  JobHooks hooks;
  hooks.on_note = print_note;
  hooks.on_draft = remove_on_signal;
  return hooks;
}

ProgressBar::ProgressBar() : on_terminal_(isatty(STDERR_FILENO) == 1) {}

void ProgressBar::erase() {
  if (on_terminal_ && drawn_at_seconds_) std::fputs(kEraseLine, stderr);
  drawn_at_seconds_.reset();
}

void ProgressBar::update(const Progress& progress) {
  const double seconds = progress.elapsed_seconds;
  if (seconds - drawn_at_seconds_.value_or(0) < (on_terminal_ ? kRedrawSeconds : kLogSeconds)) return;
  drawn_at_seconds_ = seconds;

  const std::string line = on_terminal_
                               ? kEraseLine + format_progress_bar(progress)
                               : fmt::format("progress: {} histories  {}\n", format_count(progress.histories),
                                             format_progress(progress));
  std::fputs(line.c_str(), stderr);  // A terminal that has gone away must not end the run.
}

}  // namespace voxdose

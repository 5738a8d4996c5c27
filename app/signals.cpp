#include "app/signals.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>

namespace voxdose {
namespace {

// A signal handler takes no argument of ours, so these have to be global.
std::array<std::atomic<const char*>, 2> doomed_paths{};
std::atomic<std::int64_t> raised_at_ms = 0;
std::atomic<bool> is_warned = false;

/// A signal that is ignored, as under nohup, stays so.
void handle(int signal, void (*handler)(int)) {
  struct sigaction action{};
  sigaction(signal, nullptr, &action);
  if (action.sa_handler == SIG_IGN) return;
  action = {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(signal, &action, nullptr);
}

void remove_and_end(int signal) {
  for (const auto& doomed : doomed_paths) {
    if (const char* path = doomed.load()) unlink(path);
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void warn(int /*signal*/) { is_warned = true; }

void ask_to_stop(int signal) {
  // Wrappers such as `timeout` deliver one signal twice.
  constexpr std::int64_t kEchoMs = 500;
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  const std::int64_t now_ms = std::int64_t{now.tv_sec} * 1000 + now.tv_nsec / 1'000'000 + 1;
  std::int64_t first_ms = 0;
  if (raised_at_ms.compare_exchange_strong(first_ms, now_ms)) return;
  if (signal == SIGINT && now_ms - first_ms >= kEchoMs) remove_and_end(signal);
}

}  // namespace

std::shared_ptr<void> remove_on_signal(const std::filesystem::path& path,
                                       const std::filesystem::path& other) {
  const auto paths = std::make_shared<std::array<std::filesystem::path, 2>>(std::array{path, other});
  for (std::size_t i = 0; i < paths->size(); ++i) doomed_paths[i] = (*paths)[i].c_str();
  for (const int signal :
       {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXCPU, SIGPIPE, SIGUSR1, SIGUSR2, SIGALRM, SIGABRT})
    handle(signal, remove_and_end);
  return {nullptr, [paths](void* /*nothing*/) {
            for (auto& doomed : doomed_paths) doomed = nullptr;
          }};
}

void catch_stop_signals() {
  // Batch systems warn with SIGUSR1 or SIGXCPU.
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGXCPU}) handle(signal, ask_to_stop);
  handle(SIGCONT, warn);
  handle(SIGPIPE, SIG_IGN);  // Ctrl-C also ends a `tee` that we write to.
}

bool is_stop_asked() { return raised_at_ms != 0; }

bool take_stop_warning() { return is_warned.exchange(false); }

}  // namespace voxdose

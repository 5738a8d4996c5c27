#pragma once

// What every bound function needs: arrays without copies, options, and calls that release the GIL.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <exception>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "app/arguments.h"

namespace voxdose::python {

namespace nb = nanobind;
using Path = std::filesystem::path;

/// A command's options as the command line spells them. They are paths, since one may name a file.
using Options = std::vector<Path>;

/// Reads them with the program's own parser, and so with its messages.
Arguments parse_options(const std::string& command, const Options& options);

/// Bytes that are not UTF-8 become U+FFFD.
nb::str as_str(std::string_view text);

inline std::optional<std::string> as_text(const std::optional<Path>& path) {
  return path ? std::optional(path->string()) : std::nullopt;
}

/// A Python object that keeps `owner` alive.
nb::capsule capsule_of(std::shared_ptr<const void> owner);

/// A NumPy array over memory that `owner` keeps. It is read-only if T is const.
template <class T>
nb::object view(T* values, const std::vector<std::size_t>& shape, std::shared_ptr<const void> owner) {
  return nb::ndarray<nb::numpy, T>(values, shape.size(), shape.data(), capsule_of(std::move(owner))).cast();
}

/// A NumPy array that takes over the values.
template <class T>
nb::object as_array(std::vector<T> values) {
  const auto owner = std::make_shared<std::vector<T>>(std::move(values));
  return view(owner->data(), {owner->size()}, owner);
}

template <class Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release release;
  return work();
}

/// One call into the library. Its notes become warnings, and Ctrl-C ends a run after the batch in hand.
class Call {
 public:
  /// `on_progress` is a callable or None.
  explicit Call(nb::handle on_progress = nb::none());
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() = default;

  /// Returns `work(hooks)`, which runs without the GIL.
  template <class Work>
  auto operator()(const Work& work) {
    try {
      auto result = without_gil([&] { return work(hooks_); });
      if (!interruption_) return result;
    } catch (...) {
      if (!interruption_) throw;
    }
    std::rethrow_exception(interruption_);
  }

 private:
  /// Keeps what `step` raises for later, so that the run can end in good order and be saved.
  void defer_failure(const std::function<void()>& step);

  JobHooks hooks_;
  std::exception_ptr interruption_;
};

}  // namespace voxdose::python

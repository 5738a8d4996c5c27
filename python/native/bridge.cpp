#include "python/native/bridge.h"

#include <functional>

#include "sim/core/text.h"

namespace voxdose::python {
namespace {

void check_signals() {
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

}  // namespace

Arguments parse_options(const std::string& command, const Options& options) {
  std::vector<std::string> words = {command};
  words.insert(words.end(), options.begin(), options.end());
  return parse_arguments(words, Files::kOptional);
}

nb::str as_str(std::string_view text) {
  // NOLINTNEXTLINE(*-stringview-data-usage): it takes the size.
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

nb::capsule capsule_of(std::shared_ptr<const void> owner) {
  using Owner = std::shared_ptr<const void>;
  return {std::make_unique<Owner>(std::move(owner)).release(),
          [](void* held) noexcept { const std::unique_ptr<Owner> ending(static_cast<Owner*>(held)); }};
}

Call::Call(nb::handle on_progress) {
  hooks_.on_note = [this](const std::string& note) {
    const nb::gil_scoped_acquire gil;
    if (!interruption_) nb::module_::import_("voxdose._notes").attr("warn")(as_str(printable(note)));
  };
  // An interruption during the set-up must not save an empty run over an earlier result.
  hooks_.on_start = [] {
    const nb::gil_scoped_acquire gil;
    check_signals();
  };
  hooks_.is_interrupted = [this] {
    defer_failure(check_signals);
    return interruption_ != nullptr;
  };
  if (on_progress.is_none()) return;
  hooks_.wants_precision = true;
  hooks_.on_progress = [this, on_progress](const Progress& progress) {
    defer_failure([&] { on_progress(nb::cast(progress, nb::rv_policy::copy)); });
  };
}

void Call::defer_failure(const std::function<void()>& step) {
  const nb::gil_scoped_acquire gil;
  try {
    if (!interruption_) step();
  } catch (const nb::python_error&) {
    interruption_ = std::current_exception();
  }
}

}  // namespace voxdose::python

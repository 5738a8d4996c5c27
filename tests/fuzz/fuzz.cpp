// The entry point for libFuzzer. VOXDOSE_PARSER names the parser.

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "sim/core/input_error.h"
#include "tests/fuzz/parsers.h"

namespace {

const voxdose::Parser& chosen_parser() {
  const char* const name = std::getenv("VOXDOSE_PARSER");  // NOLINT(concurrency-mt-unsafe)
  const auto all = voxdose::parsers();
  const auto found =
      std::ranges::find(all, std::string_view(name != nullptr ? name : ""), &voxdose::Parser::name);
  if (found != all.end()) return *found;
  fmt::print(stderr, "Set VOXDOSE_PARSER to one of:\n");
  for (const voxdose::Parser& parser : all) fmt::print(stderr, "  {}\n", parser.name);
  std::_Exit(2);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const voxdose::Parser& parser = chosen_parser();
  const std::vector<char> text(data, data + size);
  try {
    parser.check({text.data(), text.size()});
  } catch (const voxdose::InputError&) {
    return 0;
  }
  return 0;
}

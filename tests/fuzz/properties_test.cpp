// What the fuzzer tries, with a fixed seed and any compiler: a damaged input is accepted whole or refused by
// name.

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>
#include <string>

#include "io/base/text_file.h"
#include "sim/core/text.h"
#include "tests/fuzz/parsers.h"
#include "tests/io/fixtures.h"

namespace voxdose {
namespace {

constexpr int kTrials = 1000;

std::string damaged(std::string text, std::mt19937& random) {
  constexpr std::array kWords = {"0",     "1",   "-1", "7", "1e308", "1e-320", "nan", "99999999999999999999",
                                 "-",     ".",   ",",  ";", "\"",    "\n",     "\r",  " ",
                                 "#",     "[",   "}",  "=", "e",     "",       "\t",  "\xFF",
                                 "16384", "null"};
  for (std::size_t edits = 1 + random() % 3; edits > 0 && !text.empty(); --edits) {
    const std::size_t at = random() % text.size();
    const std::size_t kind = random() % 8;
    const std::size_t from = random() % text.size();
    const std::size_t length = random() % 40;
    const char* const word = kWords[random() % kWords.size()];
    const std::size_t digit = std::min(text.find_first_of("0123456789", at), text.size());
    if (kind == 0) {
      text.resize(at);
    } else if (kind == 1) {
      text.insert(at, text.substr(from, length));
    } else if (kind == 2) {
      text.erase(at, length);
    } else {
      text.replace(kind < 5 ? at : digit, length % 2, word);
    }
  }
  return text;
}

class Parsers : public testing::TestWithParam<std::size_t> {};

TEST_P(Parsers, KeepTheirPromisesOrRefuseByName) {
  const Parser& parser = parsers()[GetParam()];
  int accepted = 0;
  int refused = 0;
  const std::filesystem::path seeds = VOXDOSE_SOURCE_DIR "/tests/fuzz/seeds";
  for (const auto& entry : std::filesystem::directory_iterator(seeds / parser.name)) {
    std::ifstream file = open_input(entry.path());
    const std::string seed(std::istreambuf_iterator<char>(file), {});
    ASSERT_NO_THROW(parser.check(seed)) << entry.path();
    std::mt19937 random(1);
    for (int trial = 0; trial < kTrials; ++trial) {
      const std::string text = damaged(seed, random);
      SCOPED_TRACE(text);
      const std::string message = refusal_of([&] { parser.check(text); });
      ++(message == "(accepted)" ? accepted : refused);
      ASSERT_TRUE(message == "(accepted)" || mentions(message, {"input"})) << message;
    }
  }
  EXPECT_GT(accepted, kTrials / 100);
  EXPECT_GT(refused, kTrials / 4);
}

std::string test_name(const testing::TestParamInfo<std::size_t>& info) {
  std::string name(parsers()[info.param].name);
  std::erase(name, '-');
  return name;
}

INSTANTIATE_TEST_SUITE_P(Damaged, Parsers, testing::Range<std::size_t>(0, parsers().size()), test_name);

}  // namespace
}  // namespace voxdose

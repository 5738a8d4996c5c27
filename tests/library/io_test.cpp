// Result files, through the public header of voxdose::io.

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <voxdose/io.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <stdexcept>
#include <string>

#include "tests/io/fixtures.h"

namespace voxdose {
namespace {

void limit_file_size(rlim_t bytes) {
  rlimit limit{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &limit), 0);
  limit.rlim_cur = std::min(bytes, limit.rlim_max);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

/// Returns what went wrong, if anything.
std::string fail_to_save_and_then_save() {
  std::signal(SIGXFSZ, SIG_IGN);
  const ScratchFolder folder;
  const std::string path = folder / "dose.h5";
  const Result result =
      Job(parse_configuration(kSmallConfiguration, "plan.json")).run({.device = DeviceRequest::kCpu});
  ResultOutput(path, false, {}).save(result);
  const rlim_t whole = std::filesystem::file_size(path);
  std::filesystem::remove(path);

  for (const rlim_t room : {rlim_t{0}, rlim_t{1000}, whole / 2, whole - 1}) {
    std::string message = "(saved)";
    limit_file_size(room);
    try {
      ResultOutput(path, false, {}).save(result);
    } catch (const std::runtime_error& error) {
      message = error.what();
    }
    limit_file_size(RLIM_INFINITY);
    if (!mentions(message, {"cannot write the result"}) || folder.file_count() != 0)
      return fmt::format("with {} bytes: {} files, and {}", room, folder.file_count(), message);
  }

  ResultOutput(path, false, {}).save(result);
  return read_doses(path).dose.dose == result.doses().dose.dose ? "" : "the saved dose differs";
}

/// It takes a process of its own, since HDF5 meets a file that it could not close only when that exits.
TEST(Library, ASaveWithoutRoomLeavesNoFileAndAHealthyProcess) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto process = [] {
    const std::string fault = fail_to_save_and_then_save();
    std::cerr << fault;
    std::exit(fault.empty() ? 0 : 1);  // NOLINT(concurrency-mt-unsafe): no other thread is at work.
  };
  EXPECT_EXIT(process(), testing::ExitedWithCode(0), "^$");
}

}  // namespace
}  // namespace voxdose

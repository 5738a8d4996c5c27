// The program as a user meets it: through a shell, in a scratch folder.

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>

#include "app/signals.h"
#include "io/base/json.h"
#include "io/config/configuration.h"
#include "io/exchange/scan.h"
#include "io/result/result_file.h"
#include "sim/run/resources.h"
#include "tests/io/fixtures.h"

namespace voxdose {
namespace {

struct Reply {
  int status = 0;
  std::string out;
  std::string err;
};

class Program : public testing::Test {
 protected:
  void SetUp() override { folder().write("plan.json", kSmallConfiguration); }

  [[nodiscard]] const ScratchFolder& folder() const { return folder_; }

  /// `setting` is shell text that comes before the program's name.
  [[nodiscard]] Reply voxdose(std::string_view arguments, std::string_view setting = "") const {
    const std::string command =
        fmt::format("cd '{}' && {} '{}' {} >'{}' 2>'{}'", folder_.path().string(), setting, VOXDOSE_PROGRAM,
                    arguments, (streams_ / "out").string(), (streams_ / "err").string());
    // NOLINTNEXTLINE(bugprone-command-processor, concurrency-mt-unsafe): our own command, on one thread.
    const int status = std::system(command.c_str());
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, streams_.read("out"), streams_.read("err")};
  }

  /// Runs on the CPU, which must succeed.
  // NOLINTNEXTLINE(modernize-use-nodiscard): some tests want only the file.
  Doses run(std::string_view config, std::string_view output, std::string_view options = "") const {
    const Reply reply = voxdose(fmt::format("run '{}' -o {} --device cpu {}", config, output, options));
    EXPECT_EQ(reply.status, 0) << reply.err;
    return read_doses(folder_ / output);
  }

  [[nodiscard]] testing::AssertionResult refuses(std::string_view arguments,
                                                 std::initializer_list<std::string_view> parts,
                                                 std::string_view setting = "") const {
    const Reply reply = voxdose(arguments, setting);
    if (reply.status != 2 || !reply.out.empty()) {
      return testing::AssertionFailure() << "status " << reply.status << ": " << reply.out << reply.err;
    }
    return mentions(reply.err, parts);
  }

 private:
  ScratchFolder folder_;
  ScratchFolder streams_;
};

double number_in(const std::string& json, const Words& path) {
  const JsonDocument document(json, "output");
  JsonNode node = document.root();
  for (const std::string_view key : path) node = node.at(key, "");
  return node.number();
}

TEST_F(Program, RunsEveryExample) {
  int examples = 0;
  for (const auto& file : std::filesystem::directory_iterator(VOXDOSE_SOURCE_DIR "/configs")) {
    if (file.path().extension() != ".json") continue;
    SCOPED_TRACE(file.path().string());
    const Doses result =
        run(file.path().string(), fmt::format("{}.h5", ++examples), "--histories 500 --analog");
    const EnergyBalance& energy = result.energy;
    EXPECT_GT(std::ranges::max(result.dose.dose), 0);
    EXPECT_NEAR(energy.deposited_mev + energy.escaped_mev, energy.emitted_mev, 1e-5 * energy.emitted_mev);
  }
  EXPECT_GE(examples, 5);
}

TEST_F(Program, TheBitsDependOnTheHistoriesAlone) {
  const Doses one = run("plan.json", "one.h5", "--threads 1");
  const Doses three = run("plan.json", "three.h5", "--threads 3");
  EXPECT_EQ(one.dose.dose, three.dose.dose);
  EXPECT_EQ(one.dose.uncertainty, three.dose.uncertainty);
  EXPECT_NE(one.dose.dose, run("plan.json", "seed.h5", "--seed 2").dose.dose);

  const Doses first = run("plan.json", "first.h5", "--histories 1e3");
  const Doses second = run("plan.json", "second.h5", "--histories 1e3 --first-history 1e3");
  for (std::size_t voxel = 0; voxel < one.dose.dose.size(); ++voxel) {
    EXPECT_NEAR((first.dose.dose[voxel] + second.dose.dose[voxel]) / 2, one.dose.dose[voxel],
                1e-12 * one.dose.dose[voxel]);
  }
}

TEST_F(Program, TheStoredConfigurationRepeatsTheRun) {
  folder().write("plan.json", replaced(kSmallConfiguration, "water", "Bone"));
  const Doses original =
      run("plan.json", "a.h5", "--seed 18446744073709551615 --first-history 5e9 --no-uncertainty");
  EXPECT_TRUE(original.dose.uncertainty.empty());
  EXPECT_TRUE(mentions(original.record.config, {"mass_fractions", "18446744073709551615"}));
  folder().write("stored.json", original.record.config);
  const Doses repeated = run("stored.json", "b.h5");
  EXPECT_EQ(repeated.dose.dose, original.dose.dose);
  EXPECT_EQ(repeated.record.config, original.record.config);
}

TEST_F(Program, ReplacesNothingUnasked) {
  folder().write("dose.h5", "precious");
  EXPECT_TRUE(refuses("run plan.json -o dose.h5", {"dose.h5", "exists", "--overwrite"}));
  EXPECT_TRUE(refuses("run plan.json -o plan.json --overwrite", {"configuration itself"}));
  EXPECT_TRUE(refuses("run plan.json -o . --overwrite", {"not a plain file"}));
  EXPECT_TRUE(refuses("run plan.json -o no/dose.h5", {"no/dose.h5", "does not exist"}));

  const Reply full = voxdose("run plan.json -o dose.h5 --overwrite --device cpu", "ulimit -f 8 &&");
  EXPECT_EQ(full.status, 1);
  EXPECT_TRUE(mentions(full.err, {"cannot write the result"}));
  EXPECT_EQ(folder().read("dose.h5"), "precious");
  EXPECT_EQ(folder().file_count(), 2);
  EXPECT_EQ(run("plan.json", "dose.h5", "--overwrite").record.histories, 2000U);
}

TEST_F(Program, AnInterruptRemovesTheDraft) {
  const auto interrupt = [&] {
    const auto cleanup = remove_on_signal(folder() / "plan.json", {});
    std::raise(SIGTERM);
  };
  EXPECT_EXIT(interrupt(), testing::KilledBySignal(SIGTERM), "");
  EXPECT_EQ(folder().file_count(), 0);
}

TEST_F(Program, RefusesBadUsageBeforeWriting) {
  EXPECT_TRUE(refuses("", {"run", "inspect"}));
  EXPECT_TRUE(refuses("chek plan.json", {R"(Did you mean "check"?)"}));
  EXPECT_TRUE(refuses("run plan.json", {"--output", "run --help"}));
  EXPECT_TRUE(refuses("run absent.json -o a.h5", {"absent.json", "cannot be read"}));
  EXPECT_TRUE(refuses("run plan.json -o a.h5 --histories 1.5", {"--histories", "whole number"}));
  EXPECT_TRUE(refuses("run plan.json -o a.h5 --seed -1", {"--seed", "whole number"}));
  EXPECT_TRUE(refuses("run plan.json -o a.h5 --device tpu", {"--device", "auto, cpu, gpu"}));
  EXPECT_TRUE(refuses("run plan.json -o a.h5 --first-history 18446744073709551000", {"overflow"}));
  EXPECT_TRUE(refuses("run plan.json -o a.h5 --device gpu", {"no GPU"}, "CUDA_VISIBLE_DEVICES="));
  EXPECT_TRUE(refuses("inspect plan.json", {"plan.json", "not an HDF5 file"}));
  folder().write("plan.json", replaced(kSmallConfiguration, R"("histories": 2000)", ""));
  EXPECT_TRUE(refuses("run plan.json -o a.h5", {"plan.json: /run/histories", "--histories"}));
  EXPECT_EQ(folder().file_count(), 1);
}

TEST_F(Program, RefusesAGridBeyondItsMemoryLimit) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "the address sanitizer cannot start under a memory limit";
#endif
  folder().write("plan.json", replaced(kSmallConfiguration, "[4, 5, 6]", "[400, 500, 600]"));
  EXPECT_TRUE(refuses("run plan.json -o a.h5 --device cpu", {"plan.json: /grid/shape", "GB of memory"},
                      "ulimit -v 500000 &&"));
  EXPECT_TRUE(refuses("check plan.json", {"GB of memory"}, "ulimit -v 500000 &&"));
}

TEST(DeviceChoice, OnlyAutoFallsBackFromAFullGpu) {
  const Problem problem = parse_configuration(kSmallConfiguration, "plan.json").plan.outline();
  const GpuSearch roomy{GpuInfo{"Roomy", std::size_t{1} << 36}, ""};
  const GpuSearch full{GpuInfo{"Full", 1000}, ""};
  EXPECT_EQ(choose_device(problem, DeviceRequest::kAuto, roomy).device, Device::kGpu);
  EXPECT_EQ(choose_device(problem, DeviceRequest::kAuto, full).device, Device::kCpu);
  EXPECT_TRUE(
      mentions(choose_device(problem, DeviceRequest::kAuto, full).explanation, {"CPU", "Full", "1 kB free"}));
  EXPECT_TRUE(mentions(refusal_of([&] { choose_device(problem, DeviceRequest::kGpu, full); }),
                       {"/grid/shape", "GPU memory"}));
}

TEST(DeviceChoice, KeepsLongHistoriesFromAGpuWithAWatchdog) {
  struct Crowded final : PhaseSpace {
    PhaseSpaceSummary facts{.primaries = 10, .particles = 1000, .radiations = {}};
    [[nodiscard]] const PhaseSpaceSummary& summary() const override { return facts; }
    [[nodiscard]] PhaseSpaceChunk read(std::uint64_t /*first*/, std::uint32_t /*count*/,
                                       std::size_t /*max_records*/) const override {
      return {};
    }
  };
  Problem problem = parse_configuration(kSmallConfiguration, "plan.json").plan.outline();
  const auto choice = [&](std::uint32_t recycle, bool has_watchdog, DeviceRequest request) {
    problem.sources[0].kind = PhaseSpaceSource{std::make_shared<Crowded>(), recycle};
    return choose_device(problem, request, {GpuInfo{"Card", std::size_t{1} << 36, 0, has_watchdog}, ""})
        .device;
  };
  EXPECT_EQ(choice(10, true, DeviceRequest::kAuto), Device::kGpu);
  EXPECT_EQ(choice(11, true, DeviceRequest::kAuto), Device::kCpu);
  EXPECT_EQ(choice(1000, false, DeviceRequest::kAuto), Device::kGpu);
  EXPECT_TRUE(
      mentions(refusal_of([&] { choice(11, true, DeviceRequest::kGpu); }), {"1100", "display", "recycle"}));
}

TEST_F(Program, DescribesProblemsAndMaterials) {
  folder().write("plan.json", replaced(replaced(kSmallConfiguration, "[3, 3]", "[8, 5]"), "{",
                                       R"({"description": "a\u001b[2J",)"));
  EXPECT_TRUE(mentions(voxdose("check plan.json").out,
                       {"a\\x1b[2J", "x -2 to 2", "120 g", "0.1 MeV", "enter the grid"}));
  EXPECT_TRUE(mentions(voxdose("run plan.json -o a.h5", "CUDA_VISIBLE_DEVICES=").err, {"using the CPU: "}));
  EXPECT_TRUE(mentions(voxdose("materials").out, {"water", "pmma", "lead"}));
  EXPECT_TRUE(mentions(voxdose("materials WATER").out, {"78 eV", "0.888"}));
  EXPECT_TRUE(refuses("materials tungstn", {"tungsten"}));
  EXPECT_TRUE(voxdose("--version").out.starts_with("voxdose 0."));
  EXPECT_TRUE(mentions(voxdose("run --help").out, {"--first-history", "Example"}));
}

TEST_F(Program, InspectReadsOutTheResult) {
  const DoseGrid dose = run("plan.json", "a.h5").dose;
  const std::string summary = voxdose("inspect a.h5 --json").out;
  EXPECT_EQ(number_in(summary, {"maximum", "dose"}), std::ranges::max(dose.dose));
  EXPECT_EQ(number_in(summary, {"histories"}), 2000);
  EXPECT_GT(number_in(summary, {"transport_seconds"}), 0);
  EXPECT_TRUE(mentions(voxdose("inspect a.h5").out, {"Maximum", "% rms", "0.1 MeV emitted", "2,000"}));

  const double between = 0.75 * dose.dose[dose.index(1, 1, 2)] + 0.25 * dose.dose[dose.index(1, 1, 3)];
  EXPECT_DOUBLE_EQ(number_in(voxdose("inspect --at -0.5 -1 2.75 a.h5 --json").out, {"at", "dose"}), between);
  const Scan profile = parse_scan(voxdose("inspect a.h5 --profile y --through -0.5 0 2.75").out, "output");
  ASSERT_EQ(profile.points.size(), 5U);
  EXPECT_EQ(profile.points[1].position_cm, -1);
  EXPECT_NEAR(profile.points[1].value.dose, between, 1e-8 * between);

  EXPECT_TRUE(refuses("inspect a.h5 --at 0 0 60", {"outside the grid", "z 0 to 6"}));
  EXPECT_TRUE(refuses("inspect a.h5 --profile z --through 9 0 0", {"misses the grid"}));
  EXPECT_TRUE(refuses("inspect a.h5 --average-cm 1", {"--profile"}));
}

TEST_F(Program, CompareTellsIndependentRunsFromAnotherDose) {
  run("plan.json", "a.h5", "--histories 2e5");
  run("plan.json", "b.h5", "--histories 1e5 --seed 2");
  const Reply same = voxdose("compare a.h5 b.h5 --json");
  EXPECT_EQ(same.status, 0) << same.out;
  EXPECT_NEAR(number_in(same.out, {"z_scores", "rms"}), 1, 0.3);
  const Reply scaled = voxdose("compare a.h5 b.h5 --scale 1.2 --gamma 1%/1mm --local --threshold 20%");
  EXPECT_EQ(scaled.status, 1);
  EXPECT_TRUE(mentions(scaled.out, {"1%/1mm local", "above 20%", "DISAGREE"}));
  EXPECT_TRUE(refuses("compare a.h5 b.h5 --gamma 2/2", {"2%/2mm"}));
  EXPECT_TRUE(refuses("compare a.h5 b.h5 --threshold 10", {"% sign"}));

  folder().write("scan.csv", voxdose("inspect b.h5 --profile z --average-cm 3").out);
  EXPECT_EQ(voxdose("compare a.h5 scan.csv --average-cm 3").status, 0);
  EXPECT_EQ(voxdose("compare a.h5 scan.csv --through 1.9 2 0").status, 1);
}

TEST_F(Program, ComparePlacesAMeasuredDepthDose) {
  folder().write("egs.3ddose", "1 1 3\n-5 5\n-5 5\n10 11 13 17\n4e-12 2e-12 1e-12\n");
  folder().write("pdd.csv", "Depth (mm);Dose (%)\n5;100\n12,5;75\n50;25\n900;1\n");
  const Reply normalised = voxdose("compare egs.3ddose pdd.csv --normalize max --json");
  EXPECT_EQ(normalised.status, 0);
  EXPECT_NEAR(number_in(normalised.out, {"difference", "rms"}), 0, 1e-12);
  EXPECT_EQ(number_in(normalised.out, {"points_outside"}), 1);
  EXPECT_EQ(voxdose("compare egs.3ddose pdd.csv --normalize max --surface-cm 11").status, 1);
  const Reply raw = voxdose("compare egs.3ddose pdd.csv");
  EXPECT_EQ(raw.status, 1);
  EXPECT_TRUE(mentions(raw.err, {"--normalize max"}));
}

}  // namespace
}  // namespace voxdose

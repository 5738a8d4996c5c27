#include <gtest/gtest.h>
#include <hdf5.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <memory>
#include <numeric>
#include <string>
#include <string_view>
#include <vector>

#include "io/base/output_file.h"
#include "io/exchange/dose_file.h"
#include "io/exchange/scan.h"
#include "io/result/result_file.h"
#include "sim/core/host_memory.h"
#include "tests/io/fixtures.h"
#include "tests/support/reference.h"

namespace voxdose {
namespace {

/// A grid whose chunks overhang, with a part that is empty, a part that is sparse and a part that is full.
class ResultFile : public testing::Test {
 protected:
  static constexpr std::size_t kSlice = std::size_t{35} * 33;
  static constexpr std::size_t kVoxels = kSlice * 70;
  static constexpr std::size_t kInVacuum = kVoxels - 2;
  static constexpr std::size_t kHot = kVoxels - 1;

  /// One of the two histories left this many quanta, and the other none.
  static std::uint64_t quanta_in(std::size_t voxel) {
    if (voxel == kHot) return std::uint64_t{1} << 40;
    return voxel >= 48 * kSlice || voxel == 30 * kSlice + 7 ? voxel : 0;
  }

  void SetUp() override {
    Phantom phantom{.grid = {{35, 33, 70}, {1, 2, 0.25}, {-1, 0, 3}},
                    .materials = std::vector<Material>(2),
                    .material = std::vector<std::uint8_t>(kVoxels),
                    .density_g_cm3 = std::vector<float>(kVoxels, 4)};
    phantom.material[kInVacuum] = 1;
    phantom.density_g_cm3[kInVacuum] = 0;
    Sums sums;
    sums.quantum_mev = 1e-6;
    sums.histories = 2;
    sums.emitted = 8'000'000;
    sums.low.assign(kVoxels, {});
    sums.high.assign(kVoxels, {});
    for (std::size_t voxel = 0; voxel < kVoxels; ++voxel) {
      const Uint128 square = Uint128{quanta_in(voxel)} * quanta_in(voxel);
      sums.low[voxel] = {quanta_in(voxel), static_cast<std::uint64_t>(square)};
      sums.high[voxel] = {0, static_cast<std::uint64_t>(square >> 64)};
    }
    RunRecord record;
    record.cover(std::array{HistoryRange{.seed = ~std::uint64_t{0}, .first = 0, .count = 2}});
    // More than a plain attribute holds.
    record.config = fmt::format(R"({{"description": "{}"}})", std::string(100'000, 'c'));
    write_result(path(), Result{record,
                                std::make_shared<Phantom>(std::move(phantom)),
                                std::make_shared<Sums>(std::move(sums)),
                                {}});
  }

  [[nodiscard]] std::filesystem::path path() const { return folder_ / "dose.h5"; }

  /// Not through our reader, so that a mistake in both does not cancel.
  [[nodiscard]] std::vector<std::uint64_t> words(const char* name) const {
    std::vector<std::uint64_t> values(kVoxels);
    const hid_t file = H5Fopen(path().c_str(), H5F_ACC_RDONLY, H5P_DEFAULT);
    const hid_t dataset = H5Dopen2(file, name, H5P_DEFAULT);
    EXPECT_GE(H5Dread(dataset, H5T_NATIVE_UINT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()), 0);
    H5Dclose(dataset);
    H5Fclose(file);
    return values;
  }

 private:
  ScratchFolder folder_;
};

TEST_F(ResultFile, HoldsDoseInGrayPerHistory) {
  const Doses result = read_doses(path());
  ASSERT_EQ(result.grid.shape, (std::array{35, 33, 70}));
  EXPECT_EQ(result.dose.centre_cm(kSlice + 35 + 1), (Point{0.5, 3, 3.375}));
  for (std::size_t voxel = 0; voxel < kVoxels; ++voxel) {
    const double joule = static_cast<double>(quanta_in(voxel)) / 2 * 1.602176634e-19;  // A quantum is 1 eV.
    const double gray = voxel == kInVacuum ? 0 : joule / 0.002;
    ASSERT_NEAR(result.dose.dose[voxel], gray, 1e-12 * gray) << voxel;
    ASSERT_NEAR(result.dose.uncertainty[voxel], gray, 1e-12 * gray)
        << voxel;  // Of x and 0, the error is x/2 too.
    ASSERT_EQ(result.density_g_cm3[voxel], voxel == kInVacuum ? 0 : 4);
  }
  EXPECT_DOUBLE_EQ(result.energy.emitted_mev, 4);
  EXPECT_EQ(result.record.seed, ~std::uint64_t{0});
  EXPECT_TRUE(mentions(result.record.config, {std::string(100'000, 'c')}));
}

TEST_F(ResultFile, HoldsTheIntegerSumsInLittleRoom) {
  const auto sums = words("/sums/sum_low");
  for (std::size_t voxel = 0; voxel < kVoxels; ++voxel) ASSERT_EQ(sums[voxel], quanta_in(voxel));
  EXPECT_EQ(words("/sums/square_high")[kHot], 1U << 16);
  EXPECT_EQ(words("/material")[kInVacuum], 1U);
  EXPECT_LT(std::filesystem::file_size(path()),
            kVoxels * 14);  // Four full grids of 8 bytes, on a third of the voxels.
}

TEST_F(ResultFile, IsRefusedIfNewerOrCutShort) {
  const hid_t file = H5Fopen(path().c_str(), H5F_ACC_RDWR, H5P_DEFAULT);
  const hid_t attribute = H5Aopen(file, "format_version", H5P_DEFAULT);
  const int future = 99;
  H5Awrite(attribute, H5T_NATIVE_INT, &future);
  H5Aclose(attribute);
  H5Fclose(file);
  EXPECT_TRUE(mentions(refusal_of([&] { read_doses(path()); }), {"dose.h5", "format 99", "newer"}));
  std::filesystem::resize_file(path(), std::filesystem::file_size(path()) / 2);
  EXPECT_TRUE(mentions(refusal_of([&] { read_doses(path()); }), {"dose.h5", "cut short"}));
}

TEST(OutputFile, LeavesTheOldFileUntilTheCommit) {
  const ScratchFolder folder;
  folder.write("dose.h5", "old");
  {
    const OutputFile abandoned(folder / "dose.h5", true);
    std::ofstream(abandoned.draft_path()) << "half";
  }
  EXPECT_EQ(folder.read("dose.h5"), "old");
  EXPECT_EQ(folder.file_count(), 1);

  OutputFile output(folder / "dose.h5", true);
  std::ofstream(output.draft_path()) << "new";
  output.commit();
  EXPECT_EQ(folder.read("dose.h5"), "new");
  EXPECT_EQ(folder.file_count(), 1);
}

TEST(OutputFile, KeepsBothIfAFileAppearsMeanwhile) {
  const ScratchFolder folder;
  OutputFile output(folder / "dose.h5", false);
  std::ofstream(output.draft_path()) << "ours";
  folder.write("dose.h5", "theirs");
  const std::string message = refusal_of([&] { output.commit(); });
  EXPECT_EQ(folder.read("dose.h5"), "theirs");
  ASSERT_TRUE(mentions(message, {"appeared", "dose-"}));
  EXPECT_EQ(folder.read(message.substr(message.rfind("dose-"), std::string_view("dose-12345678.h5").size())),
            "ours");
}

TEST(HostMemory, IsTheLeastThatTheMachineAndItsGroupsLeave) {
  const ScratchFolder root;
  root.write("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable: 5000 kB\n");
  EXPECT_EQ(available_host_bytes(root.path()), 5000U * 1024);

  root.write("proc/self/cgroup", "4:memory:/old\n0::/job/step\n");
  root.write("sys/fs/cgroup/job/step/memory.max", "max\n");
  root.write("sys/fs/cgroup/job/memory.max", "800000\n");
  root.write("sys/fs/cgroup/job/memory.current", "500000\n");
  root.write("sys/fs/cgroup/job/memory.stat", "anon 300000\ninactive_file 150000\nactive_file 50000\n");
  EXPECT_EQ(available_host_bytes(root.path()), 500'000U);

  root.write("sys/fs/cgroup/memory/old/memory.limit_in_bytes", "1234\n");
  EXPECT_EQ(available_host_bytes(root.path()), 1234U);
}

TEST(EgsDose, ReproducesTheSeedSample) {
  const auto path = shared_file("samples/egs/seed_in_water.3ddose");
  if (!path) GTEST_SKIP() << "the sample files are not present";
  const DoseGrid grid = read_3ddose(*path);
  ASSERT_EQ(grid.dose.size(), 11U * 11 * 11);
  EXPECT_EQ(grid.axes[2].edges_cm().front(), -1.1);
  EXPECT_EQ(grid.axes[0].edges_cm().back(), 1.1);
  EXPECT_EQ(grid.dose[0], 4.00055e-14);
  EXPECT_DOUBLE_EQ(grid.uncertainty[0] / grid.dose[0], 0.00190564);
  EXPECT_EQ(std::ranges::max(grid.dose), 7.92402e-12);
  EXPECT_EQ(grid.dose[grid.index(5, 5, 5)], 7.92402e-12);
  EXPECT_NEAR(std::accumulate(grid.dose.begin(), grid.dose.end(), 0.0), 3.221373e-10, 1e-16);
}

TEST(EgsDose, TakesUnequalVoxelsAndFortranNumbers) {
  const std::string text = "2 1 2\r\n0 1 4\r\n-1 1\r\n0 2 3\r\n1.0D-2 .2E-01 3.0-100 4\r\n";
  const DoseGrid grid = parse_3ddose(text, "a");
  EXPECT_EQ(grid.dose, (std::vector{0.01, 0.02, 3e-100, 4.0}));
  EXPECT_EQ(grid.centre_cm(1), (Point{2.5, 0, 1}));
  EXPECT_TRUE(grid.uncertainty.empty());
  EXPECT_EQ(parse_3ddose(text + "0 0 0 0.5", "a").uncertainty[3], 2);

  const auto refusal = [](const std::string& bad) { return refusal_of([&] { parse_3ddose(bad, "a"); }); };
  EXPECT_TRUE(mentions(refusal(text + "0 0"), {"a: line 6", "cut short"}));
  EXPECT_TRUE(mentions(refusal(text + "0 0 0 0 0"), {"more follows"}));
  EXPECT_TRUE(mentions(refusal(replaced(text, "0 1 4", "0 4 1")), {"line 2", "rising"}));
  EXPECT_TRUE(mentions(refusal(replaced(text, "1.0D-2", "NaN")), {"line 5", "NaN"}));
  EXPECT_TRUE(mentions(refusal(replaced(text, "2 1 2", "2 1 99999")), {"line 1", "voxel count"}));
}

TEST(Scan, IsTheSameHoweverItWasSaved) {
  for (const char* text : {
           "depth_cm,dose\n0.5,80.5\n1.5,100\n",
           "Depth dose, x-rays, 6 MV\r\n\r\n\"Depth [mm]\";\"PDD (%)\";\r\n5;80,5;\r\n;;\r\n15;100;\r\n",
           "# exported\rDOSE\tnote\tdepth (mm)\r80.5\ta, b\t+5\r1.0E+02\t\t15",
           "# depth_cm dose\n# from numpy\n0.5 80.5\n1.5 100\n",
           "Depth,Dose\n[mm],%\n5,80.5\n15,100\n",
           "  depth_cm   reading\n  0.5   80.5\n  1.5   100\n",
           ",depth_cm,relative dose\n0,\"0,5\",\"80,5\"\n1,\"1,5\",100\n",
       }) {
    const Scan scan = parse_scan(text, "a");
    ASSERT_EQ(scan.points.size(), 2U) << text;
    EXPECT_TRUE(scan.is_depth);
    EXPECT_DOUBLE_EQ(scan.points[0].position_cm, 0.5) << text;
    EXPECT_DOUBLE_EQ(scan.points[0].value.dose, 80.5) << text;
    EXPECT_DOUBLE_EQ(scan.points[1].value.dose, 100) << text;
  }
}

TEST(Scan, UncertaintyIsInTheDosesUnitUnlessItSaysOtherwise) {
  const auto uncertainty = [](const std::string& header) {
    return parse_scan(header + "\n1,50,2\n", "a").points[0].value.uncertainty;
  };
  EXPECT_EQ(uncertainty("y_cm,dose,dose uncertainty"), 2);
  EXPECT_EQ(uncertainty("y_cm,dose (%),sigma (%)"), 2);
  EXPECT_EQ(uncertainty("y_cm,dose (Gy),sigma (%)"), 1);
  EXPECT_EQ(uncertainty("y_cm,dose,relative error"), 100);
}

TEST(Scan, IsRefusedWhereItIsAmbiguous) {
  const auto refusal = [](const char* text) { return refusal_of([&] { parse_scan(text, "a"); }); };
  EXPECT_TRUE(mentions(refusal("1,2\n3,4\n"), {"no header", "depth_cm"}));
  EXPECT_TRUE(mentions(refusal("depth,dose\n1,2\n"), {"line 1", "cm or mm"}));
  EXPECT_TRUE(mentions(refusal("x_cm,dose A,dose B\n1,2,3\n"), {"dose A", "dose B"}));
  EXPECT_TRUE(mentions(refusal("x_cm,dose\n1,5,80,5\n"), {"line 2", "decimal point"}));
  EXPECT_TRUE(mentions(refusal("x_cm\tdose\n1\t987\n2\t1,234\n"), {"line 3", "thousands"}));
  EXPECT_TRUE(mentions(refusal("x_cm;dose\n1;98,5\n2;1.234\n"), {"line 3", "thousands"}));
  EXPECT_TRUE(mentions(refusal("x_cm,dose\n1,2\n#DIV/0!,3\n"), {"line 3", "#DIV/0!"}));
  EXPECT_TRUE(mentions(refusal("x_cm relative dose time\n1 2 3\n"), {"line 2", "without spaces"}));
  EXPECT_TRUE(mentions(refusal("x_cm,dose\n1,2\n2,\n"), {"line 3", "nothing"}));
}

}  // namespace
}  // namespace voxdose

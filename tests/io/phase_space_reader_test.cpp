#include <random>

#include "sim/physics/spectra/spectrum.h"
#include "tests/io/phase_space_files.h"

namespace voxdose {
namespace {

using Starts = std::vector<std::uint32_t>;

/// Each particle's x is its primary's number. One primary spans more than a block.
std::vector<Written> showers(int primaries, int first = 0) {
  std::mt19937 random(first);
  std::vector<Written> particles;
  int last = -1;
  for (int primary = 0; primary < primaries; ++primary) {
    const std::size_t count = primary == 1000            ? 2 * kBlockRecords
                              : primary + 1 == primaries ? 1
                                                         : random() % 4;
    for (std::size_t i = 0; i < count; ++i) {
      particles.push_back({.new_primaries = primary - last, .x = static_cast<float>(first + primary)});
      last = primary;
    }
  }
  return particles;
}

TEST(PhaseSpaceReader, ChunksHoldWholePrimariesWhereverTheyStartAndEnd) {
  const ScratchFolder folder;
  const IaeaForm form{.counts_primaries = true};
  std::vector<Written> particles = showers(6000);
  const std::vector<Written> more = showers(3000, 6000);
  const Opened opened =
      open_all({write_iaea(folder, particles, 6000, form), write_iaea(folder, more, 3000, form, "b")});
  particles.insert(particles.end(), more.begin(), more.end());
  std::vector<std::uint32_t> counts(9000);
  for (const Written& particle : particles) ++counts[static_cast<std::size_t>(particle.x)];
  EXPECT_EQ(opened.summary().primaries, 9000U);
  EXPECT_EQ(opened.summary().max_primary_mev, 2 * kBlockRecords);

  for (const auto& [count, most] : {std::pair(97U, 100'000U), {5000, 300}, {4000, 100'000}}) {
    for (std::size_t first = 0; first < counts.size();) {
      const PhaseSpaceChunk chunk = opened.phase_space->read(first, count, most);
      const std::size_t read = chunk.starts.size() - 1;
      ASSERT_TRUE(read >= 1 && read <= count && (read == 1 || chunk.records.size() <= most));
      ASSERT_EQ(chunk.starts.back(), chunk.records.size());
      for (std::size_t i = 0; i < read; ++i) {
        ASSERT_EQ(chunk.starts[i + 1] - chunk.starts[i], counts.at(first + i));
        for (std::size_t k = chunk.starts[i]; k < chunk.starts[i + 1]; ++k)
          ASSERT_EQ(chunk.records[k].x_cm, first + i);
      }
      first += read;
      ASSERT_TRUE(read == count || first == counts.size() || chunk.records.size() + counts[first] > most);
    }
  }
}

TEST(PhaseSpaceReader, EmptyPrimariesAreSpreadEvenly) {
  const ScratchFolder folder;
  constexpr std::uint64_t kPrimaries = 7'000'000'003;
  const Opened opened = open_one(write_iaea(folder, std::vector<Written>(10'000), kPrimaries));
  for (const std::uint64_t first : {std::uint64_t{0}, kPrimaries / 3, kPrimaries - 2'100'000})
    EXPECT_NEAR(opened.phase_space->read(first, 2'100'000, 100).records.size(), 3, 1);
  EXPECT_EQ(open_one(write_iaea(folder, std::vector<Written>(3), 10)).all().starts,
            (Starts{0, 1, 1, 1, 2, 2, 2, 3, 3, 3, 3}));
}

TEST(PhaseSpaceReader, AFileWithoutMarksNeedsToBeToldItsHistories) {
  const ScratchFolder folder;
  const auto path = write_iaea(folder, std::vector<Written>(5, {.new_primaries = 0}), 3);
  EXPECT_TRUE(mentions(refusal_of([&] { open_one(path); }), {"does not mark", "particles_per_history"}));
  EXPECT_EQ(open_one(path, {.particles_per_history = 2}).all().starts, (Starts{0, 2, 4, 5}));
  EXPECT_TRUE(mentions(refusal_of([&] { open_one(path, {.particles_per_history = 1}); }), {"to 2 or more"}));
  // A file may start in the middle of a history.
  EXPECT_EQ(open_one(write_iaea(folder, {{.new_primaries = 0}, {}}, 2)).all().starts, (Starts{0, 1, 2}));
}

TEST(PhaseSpaceReader, OnlyANegligibleShareIsLeftOutUnasked) {
  const ScratchFolder folder;
  const auto with = [&](const Written& other) {
    return write_iaea(folder, {other, {.new_primaries = 0}, {}}, 2);
  };
  const Opened few = open_one(with({.type = 4, .weight = 1e-5F}));
  EXPECT_EQ(few.all().starts, (Starts{0, 1, 2}));
  EXPECT_TRUE(mentions(few.notes, {"neutrons or protons", "0.0005%"}));
  const auto many = with({.type = 5, .energy_mev = 198});
  EXPECT_TRUE(mentions(refusal_of([&] { open_one(many); }), {"99% of the energy", "\"particles\""}));
  EXPECT_EQ(open_one(many, {.particles = {{true, true, true}}}).summary().particles, 2U);
  EXPECT_TRUE(
      mentions(refusal_of([&] { open_one(many, {.particles = {{false, true, true}}}); }), {"none of"}));

  EXPECT_TRUE(mentions(open_one(with({.energy_mev = 1e-4F})).notes, {"below the 1 keV"}));
  EXPECT_TRUE(mentions(refusal_of([&] { open_one(with({.energy_mev = 1e-4F, .weight = 100})); }), {"1 keV"}));
  EXPECT_EQ(open_one(with({.weight = 0})).summary().particles, 2U);
}

TEST(PhaseSpaceReader, TheSummaryHasExactMeansAndExtremes) {
  const ScratchFolder folder;
  const PhaseSpaceSummary summary =
      open_one(
          write_iaea(folder, {{1, 50, 1, 0.125}, {1, 0.001F, 1, 1}, {1, 49, 1, 0.0625}, {3, 2, 0, 2}}, 8))
          .summary();
  ASSERT_EQ(summary.radiations.size(), 2U);
  const Radiation& photons = summary.radiations[0];
  EXPECT_NEAR(photons.yield, 1.1875 / 8, 1e-12);
  EXPECT_NEAR(mean_energy_mev(photons.spectrum), (6.25 + 0.001 + 3.0625) / 1.1875, 1e-9);
  EXPECT_EQ(max_energy_mev(photons.spectrum), 50);
  EXPECT_EQ(summary.radiations[1].particle, ParticleType::kPositron);
  EXPECT_NEAR(summary.max_primary_mev, 3.0625 + 2 * (2 + 1.022), 1e-4);
}

TEST(PhaseSpaceReader, TheHashFollowsTheHistoriesAndNotTheName) {
  const ScratchFolder folder;
  const std::vector<Written> particles = {{}, {.type = 2}};
  const auto path = write_iaea(folder, particles, 5);
  const auto copy = write_iaea(folder, particles, 5, {}, "copy");
  const auto hash = open_one(path).summary().content_hash;
  EXPECT_EQ(open_one(copy).summary().content_hash, hash);
  EXPECT_TRUE(mentions(refusal_of([&] { open_all({path, copy}); }), {"copy.IAEAphsp", "same particles"}));
  for (const PhaseSpaceOptions& options : {PhaseSpaceOptions{.plane_cm = 70},
                                           {.particles = {{true, false, true}}},
                                           {.particles_per_history = 2}})
    EXPECT_NE(open_one(path, options).summary().content_hash, hash);
  EXPECT_NE(open_one(write_iaea(folder, particles, 6)).summary().content_hash, hash);
  EXPECT_NE(open_one(write_iaea(folder, {{}, {.type = 3}}, 5)).summary().content_hash, hash);
}

TEST(PhaseSpaceReader, AChangeDuringTheRunIsNoticed) {
  const ScratchFolder folder;
  const auto path = write_iaea(folder, {{}, {}}, 2);
  const Opened opened = open_one(path);
  write_iaea(folder, {{}, {.x = 1}}, 2);
  EXPECT_THROW(static_cast<void>(opened.all()), std::runtime_error);
  std::filesystem::remove(path);
  EXPECT_THROW(static_cast<void>(opened.all()), std::runtime_error);
}

}  // namespace
}  // namespace voxdose

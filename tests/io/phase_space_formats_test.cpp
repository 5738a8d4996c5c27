#include <cmath>
#include <limits>

#include "sim/physics/spectra/spectrum.h"
#include "tests/io/phase_space_files.h"
#include "tests/support/reference.h"

namespace voxdose {
namespace {

using Starts = std::vector<std::uint32_t>;

/// From primaries 1, 1, 4 and 5 of 6, counted from 0.
const std::vector<Written> kFour = {{1, 2, 2, 0.5, 1, -2, 70, 0.6F, 0},
                                    {2, 3, 0, 0.5, 3, 4, 71, 0, -0.8F, true},
                                    {3, 4, 3, 2, 5, 6, 72, 0, 0},
                                    {1, 0.01F, 1, 1, 7, 8, 73, 0.6F, 0.80001F}};

void expect_four(const Opened& opened, const Starts& starts, std::optional<float> z_cm,
                 std::optional<float> weight = {}) {
  const PhaseSpaceChunk chunk = opened.all();
  EXPECT_EQ(chunk.starts, starts);
  ASSERT_EQ(chunk.records.size(), 4U);
  for (std::size_t i = 0; i < 4; ++i) {
    const PhaseSpaceRecord& found = chunk.records[i];
    const Written& written = kFour[i];
    EXPECT_EQ(static_cast<int>(found.particle) + 1, written.type);
    EXPECT_NEAR(found.energy_mev, written.energy_mev, 2e-6);
    EXPECT_EQ(std::tuple(found.x_cm, found.y_cm, found.z_cm, found.weight),
              std::tuple(written.x, written.y, z_cm.value_or(written.z), weight.value_or(written.weight)));
    EXPECT_NEAR(found.u, written.u, 1e-4);
    EXPECT_NEAR(found.v, written.v, 1e-4);
    EXPECT_NEAR(found.w, (std::array{0.8, -0.6, 1.0, 0.0}[i]), 1e-6);
    EXPECT_NEAR(std::hypot(found.u, found.v, found.w), 1, 1e-6);
  }
  EXPECT_EQ(opened.notes, "");
}

const Starts kSpread = {0, 2, 2, 3, 3, 4, 4};
const Starts kCounted = {0, 0, 2, 2, 2, 3, 4};

TEST(Iaea, EveryLayoutGivesTheSameParticles) {
  const ScratchFolder folder;
  for (int bits = 0; bits < 16; ++bits) {
    SCOPED_TRACE(bits);
    const IaeaForm form{(bits & 1) != 0, (bits & 2) != 0, (bits & 4) != 0, (bits & 8) != 0};
    expect_four(open_one(write_iaea(folder, kFour, 6, form)), form.counts_primaries ? kCounted : kSpread,
                form.stores_z ? std::nullopt : std::optional(80.F),
                form.stores_weight ? std::nullopt : std::optional(0.25F));
  }
}

TEST(Iaea, EitherFileOrTheirStemNamesThePair) {
  const ScratchFolder folder;
  write_iaea(folder, kFour, 6, {}, "6.5MV");
  for (const char* name : {"6.5MV", "6.5MV.IAEAheader"}) expect_four(open_one(folder / name), kSpread, 80);
  std::filesystem::rename(folder / "6.5MV.IAEAheader", folder / "6.5MV.iaeaheader");
  expect_four(open_one(folder / "6.5MV.IAEAphsp"), kSpread, 80);
  std::filesystem::remove(folder / "6.5MV.iaeaheader");
  EXPECT_TRUE(
      mentions(refusal_of([&] { open_one(folder / "6.5MV.IAEAphsp"); }), {"6.5MV.IAEAheader is missing"}));
}

class IaeaHeader : public testing::Test {
 protected:
  Opened open_with(std::string_view from, std::string_view to) {
    const auto path = write_iaea(folder_, kFour, 6);
    folder_.write("beam.IAEAheader", replaced(iaea_header(4, 6), from, to));
    return open_one(path);
  }
  std::string refusal_with(std::string_view from, std::string_view to) {
    return refusal_of([&] { open_with(from, to); });
  }

  ScratchFolder folder_;
};

TEST_F(IaeaHeader, MayBeTypedInOtherWays) {
  for (const char* text : {"$orig_histories: 6", " $ORIG_HISTORIES :\r\n\r\n\t6.0E+00 electrons\r",
                           "$ORIG_HISTORIES:\n/* 7\n 8 */ 6// 9", "$ORIG_HISTORIES:\n// 7\n6 /* 8 */"})
    expect_four(open_with("$ORIG_HISTORIES:\n6", text), kSpread, 80);
  expect_four(open_with("$TITLE:", "\xEF\xBB\xBF$TITLE:\nCaf\xE9"), kSpread, 80);
}

TEST_F(IaeaHeader, ConstantDirectionsAndAMissingWeight) {
  folder_.write("beam.IAEAphsp", '\1' + stored(-2.F));
  // The IAEA's routines give such a record of 5 bytes the length 1.
  folder_.write("beam.IAEAheader",
                "$RECORD_CONTENTS:\n0\n0\n0\n0\n0\n0\n0\n0\n0\n$RECORD_CONSTANT:\n1\n2\n3\n0.6\n0\n-0.8\n"
                "$RECORD_LENGTH:\n1\n$ORIG_HISTORIES:\n1\n$PARTICLES:\n1\n");
  const Opened opened = open_one(folder_ / "beam");
  const PhaseSpaceRecord record = opened.all().records.at(0);
  EXPECT_EQ((std::array{record.x_cm, record.y_cm, record.z_cm, record.u, record.weight}),
            (std::array<float, 5>{1, 2, 3, 0.6F, 1}));
  EXPECT_NEAR(record.w, -0.8, 1e-6);
  EXPECT_TRUE(mentions(opened.notes, {"gives no weight", "towards -z"}));
}

TEST_F(IaeaHeader, FaultsAreNamed) {
  EXPECT_TRUE(mentions(refusal_with("HISTORIES:\n6", "HISTORIES:\n0"), {"ORIG_HISTORIES", "missing or 0"}));
  EXPECT_TRUE(mentions(refusal_with("HISTORIES:\n6", "HISTORIES:\n6 000"), {"IAEAheader:28", "\"6 000\""}));
  EXPECT_TRUE(mentions(refusal_with("HISTORIES:\n6", "HISTORIES:\n2"), {"3 histories", "only 2 primaries"}));
  EXPECT_TRUE(mentions(refusal_with("80.0000", "80,0"), {"\"80,0\"", "RECORD_CONSTANT"}));
  EXPECT_TRUE(mentions(refusal_with("80.0000", ""), {"Z is not stored"}));
  EXPECT_TRUE(mentions(refusal_with("80.0000", "1\n80"), {"more lines"}));
  EXPECT_TRUE(mentions(refusal_with("LENGTH:\n25", "LENGTH:\n29"), {"is 29", "25 bytes"}));
  EXPECT_TRUE(mentions(refusal_with("1234", "3412"), {"BYTE_ORDER"}));
  EXPECT_TRUE(mentions(refusal_with("TYPE:\n0", "TYPE:\n1"), {"event generator"}));
  EXPECT_TRUE(mentions(refusal_with("PARTICLES:\n4", "PARTICLES:\n5"), {"5 particles", "truncated"}));
  EXPECT_TRUE(mentions(refusal_with("PARTICLES:\n4", "PARTICLES:\n3"), {"too long"}));
  EXPECT_TRUE(mentions(refusal_with("$PARTICLES:", "$PARTICLES:\n4\n$PARTICLES:"), {"twice"}));
  EXPECT_TRUE(mentions(refusal_with("$RECORD_CONTENTS", "$CONTENTS"), {"needs nine"}));
  EXPECT_TRUE(mentions(refusal_with("1234", "4321"), {"cannot be right"}));
  EXPECT_TRUE(
      mentions(open_with("$PARTICLES:", "$PHOTONS:\n3\n$PARTICLES:").notes, {"2 photons", "states 3"}));
}

TEST(Iaea, DamagedRecordsAreNamed) {
  const ScratchFolder folder;
  const auto refusal = [&](const Written& second) {
    return refusal_of([&] { open_one(write_iaea(folder, {{}, second}, 5, {.counts_primaries = true})); });
  };
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  EXPECT_TRUE(mentions(refusal({.type = 0}), {"beam.IAEAphsp", "particle 2", "type"}));
  EXPECT_TRUE(mentions(refusal({.type = 6}), {"type"}));
  EXPECT_TRUE(mentions(refusal({.energy_mev = kNan}), {"energy"}));
  EXPECT_TRUE(mentions(refusal({.energy_mev = 120}), {"120 MeV", "50 MeV"}));
  EXPECT_TRUE(mentions(refusal({.new_primaries = -1}), {"incremental"}));
  EXPECT_TRUE(mentions(refusal({.weight = -1}), {"weight"}));
  EXPECT_TRUE(mentions(refusal({.y = kNan}), {"position"}));
  EXPECT_TRUE(mentions(refusal({.u = 0.9F, .v = 0.9F}), {"direction"}));
}

Opened open_egsnrc(const ScratchFolder& folder, const std::string& bytes) {
  folder.write("beam.egsphsp1", bytes);
  return open_one(folder / "beam.egsphsp1", {.plane_cm = 90});
}

TEST(Egsnrc, BothModesInBothByteOrders) {
  const ScratchFolder folder;
  std::vector<Written> particles = kFour;
  particles[1].latch = (1U << 30) - 1;  // An electron keeps bit 29 if it had it.
  for (int bits = 0; bits < 4; ++bits)
    expect_four(open_egsnrc(folder, egsnrc_file(particles, 6, (bits & 1) != 0, (bits & 2) != 0)), kSpread,
                90);
}

TEST(Egsnrc, SecondCrossingsAndRecordsBeyondTheCountAreLeftOut) {
  const ScratchFolder folder;
  const Opened opened = open_egsnrc(
      folder, egsnrc_file({{.latch = 1U << 31}, {.new_primaries = 0}, {}}, 2) + std::string(56, '\0'));
  EXPECT_EQ(opened.all().starts, (Starts{0, 1, 2}));
  EXPECT_TRUE(mentions(opened.notes, {"crossed the plane before", "2 records follow"}));
}

TEST(Egsnrc, AFractionOfAPrimaryGoesIntoTheWeights) {
  const ScratchFolder folder;
  EXPECT_NEAR(open_egsnrc(folder, egsnrc_file({{}}, 2.5)).summary().radiations.at(0).yield, 1 / 2.5, 1e-7);
}

TEST(Egsnrc, FaultsAreNamed) {
  const ScratchFolder folder;
  const auto refusal = [&](const std::string& bytes) {
    return refusal_of([&] { open_egsnrc(folder, bytes); });
  };
  const std::string whole = egsnrc_file(kFour, 6);
  EXPECT_TRUE(mentions(refusal(whole.substr(0, whole.size() - 1)), {"states 4", "holds 3", "truncated"}));
  EXPECT_TRUE(mentions(refusal(whole.substr(0, 20)), {"truncated"}));
  EXPECT_TRUE(mentions(refusal(whole.substr(0, 112) + std::string(28, '\0')), {"particle 4", "zeros"}));
  EXPECT_TRUE(mentions(refusal(""), {"not a phase space"}));
  EXPECT_TRUE(mentions(refusal("\x1f\x8b" + whole), {"gunzip"}));
  EXPECT_TRUE(mentions(refusal(egsnrc_file(kFour, 0)), {"0 primaries"}));
  EXPECT_TRUE(mentions(refusal(egsnrc_file({{.type = 2, .energy_mev = -0.2F}}, 1)), {"rest mass"}));
  folder.write("beam.egsphsp1", whole);
  EXPECT_TRUE(mentions(refusal_of([&] { open_one(folder / "beam.egsphsp1"); }), {"plane_cm"}));
}

struct Facts {
  std::array<int, 3> counts{};
  int histories = 0;
  double weight = 0;
  float least_weight = 1e9;
  float most_weight = 0;
};

Facts facts_of(const Opened& opened, float z_cm) {
  const PhaseSpaceChunk chunk = opened.all();
  Facts facts;
  for (std::size_t i = 1; i < chunk.starts.size(); ++i)
    facts.histories += chunk.starts[i] > chunk.starts[i - 1] ? 1 : 0;
  for (const PhaseSpaceRecord& record : chunk.records) {
    ++facts.counts.at(static_cast<std::size_t>(record.particle));
    facts.weight += record.weight;
    facts.least_weight = std::min(facts.least_weight, record.weight);
    facts.most_weight = std::max(facts.most_weight, record.weight);
    EXPECT_EQ(record.z_cm, z_cm);
  }
  EXPECT_EQ(opened.notes, "");
  return facts;
}

TEST(PhaseSpaceSamples, Iaea) {
  const auto path = shared_file("samples/phase-space/test.IAEAphsp");
  if (!path) GTEST_SKIP() << "no sample";
  Notes notes;
  EXPECT_EQ(open_stored_file(*path, notes).layout.record_bytes, 29U);
  const Opened opened = open_one(*path);
  EXPECT_EQ(opened.summary().primaries, 50000U);
  EXPECT_EQ(opened.summary().particles, 8193U);
  const Facts facts = facts_of(opened, 80);
  EXPECT_EQ(facts.counts, (std::array{5958, 2232, 3}));
  EXPECT_EQ(facts.histories, 6964);
  EXPECT_EQ(std::pair(facts.least_weight, facts.most_weight), std::pair(1.F, 1.F));
  for (std::size_t i = 0; i < 3; ++i) {
    const Radiation& radiation = opened.summary().radiations.at(i);
    EXPECT_NEAR(mean_energy_mev(radiation.spectrum), (std::array{1.5251, 8.8831, 2.5051}[i]), 5e-5);
    EXPECT_NEAR(radiation.yield, facts.counts[i] / 50000., 1e-12);
  }
}

TEST(PhaseSpaceSamples, Egsnrc) {
  const auto path = shared_file("samples/phase-space/EX16MVp.egsphsp1");
  if (!path) GTEST_SKIP() << "no sample";
  Notes notes;
  EXPECT_EQ(open_stored_file(*path, notes).layout.record_bytes, 32U);
  const Opened opened = open_one(*path, {.plane_cm = 100});
  EXPECT_EQ(opened.summary().primaries, 15000U);
  EXPECT_EQ(opened.summary().particles, 3882U);
  const Facts facts = facts_of(opened, 100);
  EXPECT_EQ(facts.counts, (std::array{2542, 1239, 101}));
  EXPECT_EQ(facts.histories, 1480);
  EXPECT_NEAR(facts.weight, 88.763, 5e-4);
  EXPECT_NEAR(facts.least_weight, 8.9e-5, 5e-7);
  EXPECT_NEAR(facts.most_weight, 0.05, 5e-4);
  const std::vector<Radiation>& radiations = opened.summary().radiations;
  EXPECT_NEAR(mean_energy_mev(radiations.at(0).spectrum), 3.5114, 5e-5);
  // The file's own header gives the least kinetic energy of its charged particles.
  EXPECT_NEAR(std::min(radiations.at(1).spectrum.bins[0].low_mev, radiations.at(2).spectrum.bins[0].low_mev),
              0.185182, 1e-5);
}

/// In both of TOPAS's forms, with an optional column. A weight of -n stands for n empty histories.
std::filesystem::path write_topas(const ScratchFolder& folder, const std::vector<Written>& particles,
                                  int primaries, bool is_ascii) {
  std::string records;
  for (const Written& p : particles) {
    const int code = std::array{0, 22, 11, -11}.at(p.type);
    const bool is_new = p.new_primaries > 0;
    if (is_ascii) {
      records += fmt::format(" {} {} {} {} {} {} {} {} {:d} {:d} Primary\r\n", p.x, p.y, p.z, p.u, p.v,
                             p.energy_mev, p.weight, code, p.goes_back, is_new);
      continue;
    }
    for (const float value : {p.x, p.y, p.z, p.u, p.v, p.energy_mev, p.weight})
      records += stored(value, false);
    records += stored(code, false) + char{p.goes_back} + char{is_new} + "time";
  }
  folder.write("beam.phsp", records);
  folder.write(
      "beam.header",
      fmt::format(
          "TOPAS {} Phase Space\n\nNumber of Original Histories: {}\nNumber of Original Histories that "
          "Reached Phase Space: 3\nNumber of Scored Particles: {}\nNumber of Bytes per Particle: 38\n",
          is_ascii ? "ASCII" : "Binary", primaries,
          std::ranges::count_if(particles, [](const Written& p) { return p.weight > 0; })));
  return folder / "beam.phsp";
}

TEST(TopasPhaseSpace, EveryFormGivesTheSameParticles) {
  const ScratchFolder folder;
  std::vector<Written> marked = kFour;
  marked.push_back({0, 0, 1, -3, 0, 0, 0, 0, 0});
  for (const bool is_ascii : {true, false}) {
    expect_four(open_one(write_topas(folder, marked, 6, is_ascii)), {0, 2, 2, 3, 3, 4, 4}, std::nullopt);
    folder.write("beam.header", replaced(folder.read("beam.header"), "Particles: 4", "Particles: 5"));
    EXPECT_TRUE(mentions(refusal_of([&] { open_one(folder / "beam"); }), {"states 5 particles", "holds 4"}));
  }
  const IaeaForm limited{.stores_z = true, .stores_weight = true, .counts_primaries = false};
  folder.write("beam.header", iaea_header(4, 6, limited));
  folder.write("beam.phsp", iaea_records(kFour, limited));
  expect_four(open_one(folder / "beam.header"), {0, 2, 2, 3, 3, 4, 4}, std::nullopt);
  EXPECT_TRUE(mentions(refusal_of([&] { open_one(folder / "beam", {.plane_cm = 50}); }), {"not in a plane"}));
}

TEST(TopasPhaseSpace, APlaneIsPutOnTheBeamAndAnyLineIsFound) {
  const ScratchFolder folder;
  std::vector<Written> down(5000, {1, 2, 1, 1, 1, 2, 30, 0.6F, 0, true});
  down[4500].energy_mev = 3;
  const PhaseSpaceRecord found = open_one(write_topas(folder, down, 5000, true), {.plane_cm = 70})
                                     .phase_space->read(4500, 1, 1)
                                     .records.at(0);
  EXPECT_EQ(std::tuple(found.energy_mev, found.x_cm, found.y_cm, found.z_cm, found.u),
            std::tuple(3.F, -1.F, 2.F, 70.F, -0.6F));
  EXPECT_NEAR(found.w, 0.8, 1e-6);
}

}  // namespace
}  // namespace voxdose

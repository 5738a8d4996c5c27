// Whole histories of protons: ranges, widths, LET, spots and the tally that the GPU keeps of them.

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numbers>
#include <utility>
#include <vector>

#include "hashing/level_table.h"
#include "sim/setup/sources/sources.h"
#include "sim/transport/model.h"
#include "sim/transport/proton_steps.h"
#include "tests/sim/engine/problems.h"

namespace voxdose {
namespace {

Problem pencil_in_water(double energy_mev, std::array<int, 3> shape, Point voxel_cm) {
  return {make_phantom(shape, voxel_cm, {"water"}, [](int, int, int) { return 0; }),
          {beam(ParticleType::kProton, energy_mev, 0)},
          {}};
}

class Protons : public OnDevice {};
RUN_ON_BOTH_DEVICES(Protons);

/// ICRU 90's CSDA ranges, for water of 78 eV. That of 230 MeV is interpolated.
TEST_P(Protons, TheDistal80PercentDepthIsTheRangeSlow) {
  for (const auto& [energy_mev, range_cm] : {std::pair{70., 4.104}, {150., 15.87}, {230., 33.13}}) {
    const double layer_cm = range_cm / 200;
    const Sums sums =
        simulate(pencil_in_water(energy_mev, {1, 1, 220}, {40, 40, layer_cm}), options(2e4, true, 100));
    std::vector<double> dose(220);
    for (std::size_t z = 0; z < dose.size(); ++z) dose[z] = sums.mean_mev(z);
    const double level = 0.8 * std::ranges::max(dose);
    std::size_t last = dose.size() - 2;
    while (dose[last] < level) --last;
    const double depth_cm =
        layer_cm * (static_cast<double>(last) + 0.5 + (dose[last] - level) / (dose[last] - dose[last + 1]));
    std::printf("%3.0f MeV: R80 = %.3f cm, CSDA range %.3f cm\n", energy_mev, depth_cm, range_cm);
    EXPECT_NEAR(depth_cm, range_cm, std::max(0.003 * range_cm, 0.03));
  }
}

/// What any grid of voxels that divide 4 mm can tell of a 100 MeV pencil beam.
struct Peak {
  double beyond_mev = 0;  ///< Deposited past 7.6 cm, where that changes by 40 MeV for each cm of range.
  double within = 0;      ///< The share within 2 mm of the axis along x, from 7.2 cm on.

  Peak(double voxel_cm, const RunOptions& options) {
    const auto voxels = [&](double cm) { return static_cast<int>(std::lround(cm / voxel_cm)); };
    const int row = voxels(4.4);
    const Sums sums =
        simulate(pencil_in_water(100, {row, 1, voxels(8.4)}, {voxel_cm, 10, voxel_cm}), options);
    double all_mev = 0;
    for (int voxel = voxels(7.2) * row; voxel < voxels(8.4) * row; ++voxel) {
      const double mev = sums.mean_mev(voxel);
      all_mev += mev;
      if (voxel >= voxels(7.6) * row) beyond_mev += mev;
      if (voxel % row >= voxels(2) && voxel % row < voxels(2.4)) within += mev;
    }
    within /= all_mev;
  }

  /// Of the Gaussian with that share.
  [[nodiscard]] double sigma_cm() const {
    double sigma = 0.2;
    for (int i = 0; i < 100; ++i) sigma *= std::erf(0.2 / (std::numbers::sqrt2 * sigma)) / within;
    return sigma;
  }
};

TEST_P(Protons, NeitherRangeNorWidthDependsOnTheVoxelsSlow) {
  const RunOptions run = options(5e4, true, 100);
  const Peak finest(0.05, run);
  // Preston and Koehler's rule for the end of the range in water.
  EXPECT_NEAR(finest.sigma_cm() / (0.0225 * 7.759), 1, 0.07);
  for (const double voxel_cm : {0.1, 0.2, 0.4}) {
    const Peak peak(voxel_cm, run);
    const double shift_mm = 10 * (peak.beyond_mev - finest.beyond_mev) / 40;
    const double widening = peak.sigma_cm() / finest.sigma_cm() - 1;
    std::printf("%.0f mm against 0.5 mm: range %+.3f mm, width %+.2f%%\n", 10 * voxel_cm, shift_mm,
                100 * widening);
    EXPECT_NEAR(shift_mm, 0, 0.03);
    EXPECT_NEAR(widening, 0, 0.02);
  }
}

TEST_P(Protons, LetIsWatersStoppingPowerInAnyThinMatter) {
  // 3 MeV is too little for nuclear collisions. Water stops it with 116 MeV cm^2/g.
  Problem problem{
      make_phantom({1, 1, 3}, {1, 1, 0.001}, {"air", "vacuum"}, [](int, int, int z) { return z % 2; }),
      {beam(ParticleType::kProton, 3, 0)},
      {}};
  problem.score_let = true;
  const Sums sums = simulate(problem, options(1000, true));
  EXPECT_NEAR(sums.let_kev_um(0), 11.6, 0.15);
  EXPECT_EQ(sums.let_kev_um(1), 0);
  EXPECT_NEAR(sums.let_kev_um(2), sums.let_kev_um(0), 0.01);
}

/// Whether a run's sums and squares in a voxel are those of its histories, each run alone.
bool is_squared_whole(const Sums& whole, const std::vector<Sums>& singles, std::size_t voxel) {
  RegionSums dose;
  for (const Sums& one : singles) dose += {one.sum(voxel), one.sum(voxel) * one.sum(voxel)};
  return dose.sum == whole.sum(voxel) && dose.square == whole.square(voxel);
}

/// On a GPU the first problem outgrows the level table and then its log, and the second carries its squares.
TEST_P(Protons, LongAndHeavyHistoriesAreSquaredWhole) {
  for (Problem problem :
       {pencil_in_water(110, {5, 5, 1000}, {0.2, 0.2, 0.01}), pencil_in_water(7.9, {1, 1, 2}, {1, 1, 1})}) {
    problem.score_let = true;
    const std::vector<Sums> singles = run_batches(problem, options(1, true), 60);
    const Sums whole = simulate(problem, options(60, true));
    for (std::size_t voxel = 0; voxel < whole.low.size(); ++voxel) {
      ASSERT_TRUE(is_squared_whole(whole, singles, voxel)) << voxel;
      // A replay that scored LET again would count its losses twice.
      ASSERT_TRUE(whole.let.sum(voxel) <= whole.sum(voxel) + 1000) << voxel;
    }
    EXPECT_TRUE(whole.low.size() > 2 || whole.high[0].square > 0);
  }
}

/// On a GPU their knock-on electrons fill the stack, outgrow the log, and run in another order when alone.
TEST_P(Protons, HistoriesInLungAndAirAreSquaredWhole) {
  Problem problem{make_phantom({9, 9, 100}, {0.2, 0.2, 0.2}, {"lung", "air"},
                               [](int, int, int z) { return z % 3 == 0 ? 1 : 0; }),
                  {beam(ParticleType::kProton, 150, 0.4)},
                  {}};
  problem.regions = {region_where("half", 8100, [](std::size_t voxel) { return voxel % 2 == 0; })};
  const std::vector<Sums> singles = run_batches(problem, options(1, true), 50);
  const Sums whole = simulate(problem, options(50, true));
  for (std::size_t voxel = 0; voxel < whole.low.size(); ++voxel) {
    ASSERT_TRUE(is_squared_whole(whole, singles, voxel)) << voxel;
  }
  RegionSums half;
  for (const Sums& one : singles) half += {one.regions[0].sum, one.regions[0].sum * one.regions[0].sum};
  EXPECT_TRUE(half.sum == whole.regions[0].sum && half.square == whole.regions[0].square);
  EXPECT_NEAR(whole.mev_per_history(whole.deposited() + whole.escaped), 150, 1e-3);
}

TEST_P(Protons, ARegionOfOneVoxelHasThatVoxelsSums) {
  Problem problem = pencil_in_water(100, {3, 3, 40}, {0.3, 0.3, 0.2});
  const std::size_t voxel = 20 * 9 + 4;
  problem.regions = {region_where("all", 360, [](std::size_t) { return true; }),
                     region_where("one", 360, [&](std::size_t other) { return other == voxel; })};
  const Sums sums = simulate(problem, options(2000, true, 100));
  EXPECT_TRUE(sums.regions[0].sum == sums.deposited());
  EXPECT_TRUE(sums.regions[1].sum == sums.sum(voxel) && sums.regions[1].square == sums.square(voxel));
  EXPECT_NEAR(sums.mev_per_history(sums.deposited() + sums.escaped), 100, 1e-4);
}

/// Does on the host what a GpuLevelTally does, beside plain totals.
struct LevelTallyModel {
  using Totals = std::map<uint32_t, uint64_t>;

  std::vector<LevelTable::SlotPair> pairs = std::vector<LevelTable::SlotPair>(50);
  LevelTable table{pairs.data(), 100};
  Totals spilled, totals;
  std::map<uint32_t, int> levels;
  std::map<uint32_t, Uint128> squares, true_squares;
  int deposits = 0, returns = 0, spills = 0;

  static bool scores_let() { return false; }
  void add_let(uint32_t /*voxel*/, uint32_t /*quanta*/, uint32_t /*weighted*/) {}

  void add(uint32_t voxel, int level, uint32_t quanta) {
    ++deposits;
    totals[voxel] += quanta;
    if (table.note(voxel, level, quanta)) {
      squares[voxel] += Uint128{quanta} * quanta;
    } else {
      spilled[voxel] += quanta;
      levels[voxel] = level;
      ++spills;
    }
  }

  void end_history() {
    table.flush();
    for (const auto& [voxel, total] : std::exchange(spilled, {})) {
      const uint64_t first = table.noted(voxel, levels[voxel]);
      squares[voxel] += Uint128{total} * (2 * first + total);
      returns += first != 0 ? 1 : 0;
    }
    for (const auto& [voxel, total] : std::exchange(totals, {}))
      true_squares[voxel] += Uint128{total} * total;
    table.clear();
  }
};

TEST(ProtonLevels, GiveTheTrueSquaresAndSpillLittleInAnyDirection) {
  for (const Point& direction : {Point{0, 0, 1}, Point{-1, 0, 0}, Point{0.48, -0.6, -0.64}}) {
    Problem problem{make_phantom({100, 100, 100}, {0.2, 0.2, 0.2}, {"water", "vacuum"},
                                 [](int x, int y, int z) { return (x + y + z) % 40 == 0 ? 1 : 0; }),
                    {beam(ParticleType::kProton, 110, 0)},
                    {}};
    problem.sources[0].placement.position_cm = {0.1, 0.1, 10.1};
    problem.sources[0].placement.direction = direction;
    const Model model(problem);
    TableMemory host;
    const ModelView view = model.view(host);
    std::array<Waiting<Proton>, kProtonStackCapacity> stack{};
    LevelTallyModel tally;
    Ledger ledger;
    ProtonHistory<ProtonMode<false>, LevelTallyModel> history(view, 1, {stack.data(), 1}, 0, tally, ledger);
    for (uint64_t number = 0; number < 4000; ++number) {
      for (begin_history(history, number); history.action != ProtonAction::kNone; history.resume()) {
        proton_step(history);
        if (history.action == ProtonAction::kCollide) proton_collision(history);
      }
      history.release_deposit();
      tally.end_history();
    }
    EXPECT_TRUE(tally.squares == tally.true_squares);
    EXPECT_GT(tally.returns, 100);
    EXPECT_GT(tally.spills, 100);
    EXPECT_LT(tally.spills, 0.15 * tally.deposits);
  }
}

/// The first two moments of place and slope along one axis, in a plane across the beam.
struct Moments2 {
  double place = 0, slope = 0, place2 = 0, slope2 = 0, product = 0;

  void add(double x, double dx, double weight) {
    *this = {place + weight * x, slope + weight * dx, place2 + weight * x * x, slope2 + weight * dx * dx,
             product + weight * x * dx};
  }

  void expect(const SpotAxis& axis, double start_cm, double mean_slope) const {
    EXPECT_NEAR(place, start_cm, 0.02 * axis.sigma_cm);
    EXPECT_NEAR(slope, mean_slope, 0.02 * axis.divergence_rad);
    EXPECT_NEAR(std::sqrt(place2 - place * place) / axis.sigma_cm, 1, 0.015);
    EXPECT_NEAR(std::sqrt(slope2 - slope * slope) / axis.divergence_rad, 1, 0.015);
    EXPECT_NEAR((product - place * slope) / (axis.sigma_cm * axis.divergence_rad), axis.correlation, 0.02);
  }
};

TEST(Spots, HaveTheirEnergyOpticsAndShare) {
  const Spot spot{.weight = 0.75,
                  .energy_mev = 150,
                  .sigma_mev = 1.2,
                  .axes = {{{4, 0.3, 0.004, 0.6}, {-2, 0.5, 0.002, -0.9}}}};
  const Source source = spot_source(
      {.position_cm = {50, 0, 20}, .direction = {1, 0, 0}, .first_axis = {0, 1, 0}, .second_axis = {0, 0, 1}},
      50,
      {.spots = {{.weight = 0.25, .energy_mev = 70}, {.weight = 0, .energy_mev = 250}, spot},
       .scan_distance_cm = {200, 0}});
  const Problem problem{make_phantom({1, 1, 1}, {40, 40, 40}, {"water"}, [](int, int, int) { return 0; }),
                        {beam(ParticleType::kProton, 10, 0), source},
                        {}};
  const Model model(problem);
  TableMemory host;
  const ModelView view = model.view(host);
  LevelTallyModel tally;
  Ledger ledger;
  ProtonHistory<ProtonMode<false>, LevelTallyModel> history(view, 1, {nullptr, 1}, 0, tally, ledger);

  constexpr int kHistories = 160'000;
  std::map<float, int> others;
  std::vector<Proton> protons;
  for (uint64_t number = 0; number < kHistories; ++number) {
    begin_history(history, number);
    if (history.particle.energy_mev > 100) protons.push_back(history.particle);
    if (history.particle.energy_mev < 100) ++others[history.particle.energy_mev];
  }
  EXPECT_EQ(others.size(), 2);
  EXPECT_NEAR(others[10], kHistories / 2., 800);
  EXPECT_NEAR(others[70], kHistories / 8., 550);
  Moments2 first;
  Moments2 second;
  Moments2 energy;
  const double share = 1 / static_cast<double>(protons.size());
  for (const Proton& p : protons) {
    first.add(40 * p.position.y - 20, p.direction.y / p.direction.x, share);
    second.add(40 * p.position.z - 20, p.direction.z / p.direction.x, share);
    energy.add(p.energy_mev - 150, 0, share);
  }
  first.expect(spot.axes[0], 3, 0.02);
  second.expect(spot.axes[1], -2, 0);
  EXPECT_NEAR(energy.place, 0, 0.02);
  EXPECT_NEAR(std::sqrt(energy.place2), 1.2, 0.02);
}

}  // namespace
}  // namespace voxdose

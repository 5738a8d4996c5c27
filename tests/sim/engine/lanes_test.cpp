// The CPU's vectors: the dose of one particle at a time, as a GPU's lane runs them, from vectors of any
// width, whichever histories share a vector.

#include <cmath>
#include <map>
#include <vector>

#include "sim/transport/model.h"
#include "sim/transport/steps.h"
#include "tests/sim/engine/problems.h"

namespace voxdose {
namespace {

using enum ParticleType;
using enum Sampling;

/// Makes each layer along z a region.
Problem with_layers(Problem problem) {
  const auto [columns, rows, layers] = problem.phantom.grid.shape;
  const std::size_t in_layer = static_cast<std::size_t>(columns) * rows;
  for (int layer = 0; layer < layers; ++layer) {
    problem.regions.push_back(region_where(std::to_string(layer), in_layer * layers, [&](std::size_t voxel) {
      return static_cast<int>(voxel / in_layer) == layer;
    }));
  }
  return problem;
}

/// Photons above the K edge of lead, whose cascade gives several lines.
Problem fluorescing_problem(bool electron_transport) {
  Problem problem{make_phantom({8, 8, 8}, {0.3, 0.3, 0.3}, {"water", "lead", "air"},
                               [](int x, int, int z) { return z == 3 || z == 7 ? x % 3 : 0; }),
                  {beam(kPhoton, 0.1, 1.6)}};
  problem.physics.electron_transport = electron_transport;
  return problem;
}

Problem in_field(Problem problem) {
  problem.magnetic_field = {.tesla = {0, 3, 0}};
  return problem;
}

Problem proton_problem() { return layered_problem(kProton, 100, true, 1); }

struct LayerTally {
  uint32_t voxels_in_layer;
  std::map<uint32_t, uint64_t> totals{};

  void add(uint32_t voxel, uint32_t quanta) { totals[voxel / voxels_in_layer] += quanta; }
  static bool scores_let() { return false; }
  static void add_let(uint32_t /*voxel*/, uint32_t /*quanta*/, uint32_t /*weighted*/) {}
};

template <class Mode>
void run_to_end(ShowerHistory<Mode, LayerTally>& h) {
  for (; !h.is_over(); h.resume()) {
    if (phase_of(h.particle.action) == Phase::kPhoton) photon_step(h);
    if (phase_of(h.particle.action) == Phase::kCharged) slow_down(h);
    if (phase_of(h.particle.action) == Phase::kRare) rare_step(h);
  }
}

template <class Mode>
void run_to_end(ProtonHistory<Mode, LayerTally>& h) {
  for (; h.action != ProtonAction::kNone; h.resume()) {
    proton_step(h);
    if (h.action == ProtonAction::kCollide) proton_collision(h);
    KnockOnTrack track(h);
    while (track.is_busy()) track.step();
    track.leave();
  }
}

/// Runs the histories one particle at a time, on a stack of the size that a GPU gives them.
template <class Mode>
Sums layers_alone(const Model& model, uint64_t histories, bool analog) {
  TableMemory host;
  const ModelView view = model.view(host);
  using History = HistoryOf<Mode, LayerTally>;
  std::vector<typename History::Entry> stack(model.stack_bytes(analog) / sizeof(typename History::Entry) + 1);
  LayerTally tally{static_cast<uint32_t>(view.scores.bins.layer)};
  Sums sums = zero_sums(model.quantum_mev(), true, 1, false);
  sums.histories = histories;
  sums.regions.resize(view.voxels.shape.z);
  Ledger ledger;
  History h(view, 12345, {stack.data(), 1}, 0, tally, ledger);
  for (uint64_t number = 0; number < histories; ++number) {
    begin_history(h, number);
    run_to_end(h);
    h.release_deposit();
    for (const auto& [layer, total] : std::exchange(tally.totals, {}))
      sums.regions[layer] += {total, Uint128{total} * total};
  }
  EXPECT_EQ(ledger.stack_overflows, 0U);
  return sums;
}

template <class Mode>
void expect_dose_of_single_particles(const Problem& bare, double histories) {
  const Problem problem = with_layers(bare);
  const Model model(problem);
  const bool analog = !Mode::kScoresPoints;
  ASSERT_EQ(model.mode(analog).sampling, Mode::flags().sampling);
  ASSERT_EQ(model.mode(analog).electrons, Mode::kElectrons);
  const auto count = static_cast<uint64_t>(histories);
  const Sums alone = layers_alone<Mode>(model, count, analog);
  const Sums together = simulate(problem, {.histories = count, .analog = analog});
  for (std::size_t layer = 0; layer < alone.regions.size(); ++layer) {
    const auto [sum, square] = alone.regions[layer];
    const auto [lanes_sum, lanes_square] = together.regions[layer];
    const double error = alone.standard_error_mev(sum, square);
    const double lanes_error = together.standard_error_mev(lanes_sum, lanes_square);
    EXPECT_NEAR(together.mev_per_history(lanes_sum), alone.mev_per_history(sum),
                4 * std::hypot(error, lanes_error))
        << "layer " << layer;
  }
}

TEST(Vectors, GiveTheKermaOfSingleParticles) {
  expect_dose_of_single_particles<KermaMode<kPoints, true>>(fluorescing_problem(false), 2e5);
  expect_dose_of_single_particles<KermaMode<kPoints, true>>(scanner_problem(false), 1e5);
}

TEST(Vectors, GiveTheCollisionSitesOfSingleParticles) {
  expect_dose_of_single_particles<CoupledMode<kPoints, true>>(fluorescing_problem(true), 1e5);
}

TEST(Vectors, GiveTheShowersOfSingleParticles) {
  using Analog = CoupledMode<kAnalog, true>;
  expect_dose_of_single_particles<Analog>(layered_problem(kElectron, 12, true, 0.7), 2e4);
  expect_dose_of_single_particles<Analog>(shower_problem(), 1000);
  expect_dose_of_single_particles<InField<Analog>>(in_field(layered_problem(kElectron, 12, true, 0.1)), 1e4);
}

TEST(Vectors, GiveTheDoseOfSingleProtons) {
  expect_dose_of_single_particles<ProtonMode<true>>(proton_problem(), 3e4);
  expect_dose_of_single_particles<InField<ProtonMode<true>>>(in_field(proton_problem()), 1e4);
}

std::vector<Problem> problems_of_each_mode() {
  return {layered_problem(kPhoton, 6, true, 0.5),
          scanner_problem(true),
          fluorescing_problem(false),
          fluorescing_problem(true),
          decay_problem(),
          in_field(layered_problem(kElectron, 6, true, 0.2)),
          proton_problem()};
}

TEST(Vectors, OfEveryWidthGiveTheSameDose) {
  for (const Problem& problem : problems_of_each_mode()) {
    const Sums widest = simulate(problem, {.histories = 2000});
    for (const VectorSet set : {VectorSet::kPortable, VectorSet::kAvx2}) {
      const Sums narrower = simulate(problem, {.histories = 2000, .widest_vectors = set});
      // Each particle has the same random numbers, and only rounding sends a rare one another way.
      const double deposited = widest.mev_per_history(widest.deposited());
      EXPECT_NEAR(narrower.mev_per_history(narrower.deposited()), deposited, 0.003 * deposited);
      for (std::size_t voxel = 0; voxel < widest.low.size(); ++voxel) {
        ASSERT_NEAR(narrower.mean_mev(voxel), widest.mean_mev(voxel),
                    3 * widest.standard_error_mev(voxel) + 1e-4 * deposited);
      }
    }
  }
}

TEST(Vectors, GiveAHistoryTheSameBitsAloneAndInCompany) {
  constexpr uint64_t kHistories = 1500;
  for (Problem problem : problems_of_each_mode()) {
    problem.score_let = has_protons(problem);
    const Model model(problem);
    const auto in_batches_of = [&](uint64_t batch) {
      const std::unique_ptr<Backend> backend = make_backend(Device::kCpu);
      backend->start(model, {.threads = 1});
      for (uint64_t first = 0; first < kHistories; first += batch) backend->run(first, batch);
      return Sums(backend->fetch_sums());
    };
    const Sums alone = in_batches_of(1);
    const Sums together = in_batches_of(kHistories);
    EXPECT_TRUE(together.has_any_deposit());
    EXPECT_TRUE(alone.low == together.low && alone.let.low == together.let.low);
    EXPECT_TRUE(alone.emitted == together.emitted && alone.escaped == together.escaped);
  }
}

}  // namespace
}  // namespace voxdose

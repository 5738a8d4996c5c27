// Which histories a run takes from a phase space.

#include <gtest/gtest.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "sim/run/plan.h"
#include "tests/io/fixtures.h"

namespace voxdose {
namespace {

constexpr std::uint64_t kPrimaries = 5000;

/// Only its count of primaries matters.
class EmptyPhaseSpace final : public PhaseSpace {
 public:
  EmptyPhaseSpace() { summary_.primaries = kPrimaries; }

  [[nodiscard]] const PhaseSpaceSummary& summary() const override { return summary_; }
  [[nodiscard]] PhaseSpaceChunk read(std::uint64_t /*first_primary*/, std::uint32_t /*count*/,
                                     std::size_t /*max_records*/) const override {
    return {};
  }

 private:
  PhaseSpaceSummary summary_;
};

HistoryPlan plan(const RunSettings& settings, const RunContext& context = {}) {
  Problem problem;
  problem.sources = {{.kind = PhaseSpaceSource{std::make_shared<EmptyPhaseSpace>()}}};
  return plan_histories(problem, settings, context);
}

TEST(PhaseSpacePlan, IsOnePassAndNoMore) {
  RunSettings settings;
  settings.first_history = 1000;
  settings.target_uncertainty = 0.01;
  EXPECT_EQ(plan(settings).range, (HistoryRange{1, 1000, 4000}));
  EXPECT_TRUE(plan(settings).ends_with_phase_space);
  settings.histories = 3999;
  EXPECT_FALSE(plan(settings).ends_with_phase_space);
  settings.histories = 4001;
  EXPECT_TRUE(mentions(refusal_of([&] { plan(settings); }), {"5,000", "4,000", "recycle"}));
  settings.first_history = kPrimaries;
  EXPECT_TRUE(mentions(refusal_of([&] { plan(settings); }), {"/run/first_history", "5,000"}));
}

TEST(PhaseSpacePlan, ResumesAfterEveryPrimaryUsedWhateverItsSeed) {
  EarlierRun earlier;
  earlier.record.shares_primaries = true;
  earlier.record.cover(std::vector<HistoryRange>{{1, 0, 1000}, {2, 1000, 2000}});
  RunContext context{.earlier = &earlier};
  EXPECT_EQ(plan({}, context).range, (HistoryRange{2, 3000, 2000}));
  context.resumed_seed = 1;
  EXPECT_EQ(plan({}, context).range, (HistoryRange{1, 3000, 2000}));
}

}  // namespace
}  // namespace voxdose

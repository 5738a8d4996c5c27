#include <gtest/gtest.h>

#include <memory_resource>
#include <random>
#include <unordered_map>

#include "tests/hashing/shared_tables.h"

namespace voxdose {

#ifndef VOXDOSE_HAS_CUDA
std::string why_no_gpu() { return "this build has no CUDA"; }
TableRun run_on_gpu(const HostTable<uint64_t>& /*start*/, std::span<const Total> /*amounts*/,
                    std::span<const uint64_t> /*queries*/, KeepOdd /*keep*/) {
  throw std::logic_error(why_no_gpu());
}
#endif

namespace {

TableRun run_on_cpu(HostTable<uint64_t> table, std::span<const Total> amounts,
                    std::span<const uint64_t> queries, KeepOdd keep) {
  table.add(amounts);
  TableRun run{.size = table.size(), .capacity = table.shape().capacity, .answers = {}, .sorted = {}};
  for (const uint64_t key : queries) run.answers.push_back(Lookup<uint64_t>::of(table.view().find(key)));
  table.take_sorted(run.sorted, keep);
  std::vector<Total> rest;
  table.take_sorted(rest);
  run.size_after_taking = table.size() + rest.size();
  return run;
}

/// The key that mixes to `hash`.
uint64_t unmix(uint64_t hash) {
  hash = (hash ^ hash >> 33) * 0x9CB4B2F8129337DB;
  hash = (hash ^ hash >> 33) * 0x4F74430C22A54005;
  return hash ^ hash >> 33;
}

/// A quarter each: random, in runs, in strides of 2^32, and starting at one of 256 slots of any table. A few
/// have the same steps too, and some are the keys that a table might take for a free slot.
std::vector<uint64_t> awkward_keys(std::mt19937_64& random, std::size_t count) {
  std::vector<uint64_t> keys{0, 1, UINT64_MAX, UINT64_MAX - 1, uint64_t{1} << 63};
  for (uint64_t i = 0; i < 200; ++i) keys.push_back(unmix(i << 56 | 5));
  for (uint64_t i = 2; keys.size() < count; ++i)
    keys.insert(keys.end(), {random(), i, i << 32, unmix(random() << 32 | i % 256)});
  std::ranges::shuffle(keys, random);
  return keys;
}

/// Each key once, and half as many again at random.
std::vector<Total> amounts_for(std::mt19937_64& random, std::span<const uint64_t> keys) {
  std::vector<Total> amounts;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    amounts.push_back({keys[i], random() % 1000});
    if (i % 2 == 0) amounts.push_back({keys[random() % keys.size()], random() >> 20});
  }
  return amounts;
}

class SharedTables : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    if (GetParam() && !why_no_gpu().empty()) GTEST_SKIP() << "no GPU: " << why_no_gpu();
  }

  /// The table gets `earlier` on the host, and `amounts` on the device under test.
  static TableRun expect_agreement(TableSize shape, std::span<const Total> earlier,
                                   std::span<const Total> amounts, std::span<const uint64_t> queries,
                                   KeepOdd keep = {false}) {
    HostTable<uint64_t> start(shape);
    start.add(earlier);
    TableRun run =
        GetParam() ? run_on_gpu(start, amounts, queries, keep) : run_on_cpu(start, amounts, queries, keep);

    std::pmr::monotonic_buffer_resource memory;  // Ten million nodes are slow to free one by one.
    std::pmr::unordered_map<uint64_t, uint64_t> expected(earlier.size() + amounts.size(), &memory);
    for (const auto list : {earlier, amounts}) {
      for (const auto& [key, amount] : list) expected[key] += amount;
    }
    EXPECT_EQ(run.size, expected.size());
    EXPECT_EQ(run.size_after_taking, 0U);
    std::size_t wrong = 0;
    for (std::size_t i = 0; i < queries.size(); ++i) {
      const auto found = expected.find(queries[i]);
      wrong +=
          run.answers[i] == Lookup<uint64_t>::of(found == expected.end() ? nullptr : &found->second) ? 0 : 1;
    }
    EXPECT_EQ(wrong, 0U);
    std::vector<Total> sorted;
    for (const auto& [key, total] : expected) {
      if (keep({key, total}, 0)) sorted.push_back({key, total});
    }
    std::ranges::sort(sorted, {}, &Total::key);
    EXPECT_TRUE(run.sorted == sorted);
    return run;
  }

  /// A tenth of the keys are only asked for.
  static void expect_agreement_through_growth(std::size_t count) {
    std::mt19937_64 random(1);
    const std::vector<uint64_t> keys = awkward_keys(random, count + count / 10);
    const TableRun run = expect_agreement({}, {}, amounts_for(random, std::span(keys).first(count)),
                                          std::span(keys).last(keys.size() / 5));
    EXPECT_GT(run.capacity, count);
  }
};

TEST(MixKey, HasTheInverseThatTheTestsUse) {
  for (const uint64_t hash : {uint64_t{5}, uint64_t{0xDEADBEEF} << 32}) EXPECT_EQ(mix_key(unmix(hash)), hash);
}

TEST_P(SharedTables, AgreeWithAMapThroughGrowth) { expect_agreement_through_growth(50'000); }

TEST_P(SharedTables, SlowAgreeWithAMapOverTenMillionKeys) { expect_agreement_through_growth(kManyKeys); }

TEST_P(SharedTables, LoseNothingWhenAllThreadsAddToOneKey) {
  for (const uint64_t key : {uint64_t{0}, UINT64_MAX}) {
    const std::vector<Total> amounts(GetParam() ? 2'000'000 : 100'000, {key, 3});
    expect_agreement({}, {}, amounts, std::vector<uint64_t>{0, 1, UINT64_MAX});
  }
}

TEST_P(SharedTables, AnswerForATableBuiltOnTheHostAtHighLoad) {
  std::mt19937_64 random(2);
  const std::vector<uint64_t> keys = awkward_keys(random, 8000);
  std::vector<Total> earlier;
  for (const uint64_t key : std::span(keys).first(3800)) earlier.push_back({key, key % 3});
  EXPECT_EQ(expect_agreement({4096, 0.999}, earlier, {}, keys).capacity, 4096U);
}

TEST_P(SharedTables, AddToATableBuiltOnTheHostAndKeepOnlyWhatIsWanted) {
  std::mt19937_64 random(3);
  const std::vector<uint64_t> keys = awkward_keys(random, 5000);
  const std::vector<Total> earlier = amounts_for(random, std::span(keys).first(2000));
  expect_agreement({}, earlier, amounts_for(random, keys), keys, {true});
}

TEST(HostTable, RefusesAllOfAnAdditionOrNone) {
  HostTable<uint64_t> table({8, 0.5});
  EXPECT_TRUE(table.try_add(std::vector<Total>{{1, 10}, {1, 10}, {2, 5}}));
  EXPECT_FALSE(table.try_add(std::vector<Total>{{1, 100}, {3, 1}, {4, 1}}));
  EXPECT_TRUE(table.try_add(std::vector<Total>{{3, 1}, {4, 1}}));
  std::vector<Total> entries;
  table.take_sorted(entries);
  EXPECT_TRUE((entries == std::vector<Total>{{1, 20}, {2, 5}, {3, 1}, {4, 1}}));
}

INSTANTIATE_TEST_SUITE_P(On, SharedTables, testing::Bool(), [](const testing::TestParamInfo<bool>& is_gpu) {
  return is_gpu.param ? "Gpu" : "Cpu";
});

}  // namespace
}  // namespace voxdose

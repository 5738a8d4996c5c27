#include "sim/run/run.h"

#include <algorithm>
#include <numeric>

#include "sim/backend.h"
#include "sim/run/pooling.h"
#include "sim/transport/model.h"

namespace voxdose {
namespace {

/// A launcher leaves its ranks little time to save.
constexpr double kSharedBatchSeconds = 0.25;
constexpr double kCheckpointSeconds = 60;
constexpr double kMaxCheckpointShare = 0.05;
constexpr double kMaxGlanceShare = 0.002;
/// Less than one hit in so many histories would need 1e12 of them for 1%.
constexpr std::uint64_t kHistoriesWithoutDose = 100'000'000;

/// Only a region's square needs the tally: its sum is that of its voxels.
void sum_regions(const Regions& regions, Sums& sums) {
  sums.regions.assign(regions.count, {});
  std::vector<Uint128> group_sums(regions.groups.size());
  for (std::size_t voxel = 0; voxel < regions.group.size(); ++voxel)
    group_sums[regions.group[voxel]] += sums.sum(voxel);
  for (std::size_t group = 0; group < group_sums.size(); ++group) {
    for (const std::uint32_t region : regions.groups[group]) sums.regions[region].sum += group_sums[group];
  }
}

}  // namespace

/// What the ranks have agreed to do next.
struct Run::Round {
  std::vector<std::uint64_t> offers;
  std::optional<StopReason> stop;
  bool checkpoint = false;
};

Run::Run(const Problem& problem, const RunOptions& options, Ranks& ranks)
    : problem_(&problem),
      options_(options),
      ranks_(&ranks),
      model_(std::make_unique<Model>(problem)),
      backend_(make_backend(*model_, options)),
      sizer_(backend_->smallest_batch()),
      next_history_(options.first_history) {}

Run::~Run() = default;

std::string Run::device_name() const { return backend_->name(); }
std::size_t Run::device_bytes() const { return backend_->device_bytes(); }

void Run::continue_from(const std::function<void(Sums&)>& add, std::uint64_t next_test) {
  collect();
  add(*sums_);
  backend_->store_sums();
  state_.histories = sums_->histories;
  state_.next_test = next_test;
}

RunState Run::finish(const StopRules& rules, const RunHooks& hooks) {
  const bool has_threshold = problem_->influence && problem_->influence->threshold > 0;
  return has_threshold ? finish_by_columns(rules, hooks) : finish_by_histories(rules, hooks);
}

RunState Run::finish_by_histories(const StopRules& rules, const RunHooks& hooks) {
  state_ = ranks_->share(state_).front();
  const std::uint64_t earlier = state_.histories;
  const std::uint64_t end = earlier + options_.histories;
  if (!rules.target) {
    state_.next_test = 0;
  } else if (state_.next_test < earlier || state_.next_test == 0) {
    state_.next_test = std::max(earlier, first_test(*rules.target, model_->voxel_count()));
  }
  start_ = last_checkpoint_ = Clock::now();

  std::optional<StopReason> stop = test(rules, end);
  for (bool has_run = false; !stop; has_run = true) {
    Round round = agree(rules, hooks);
    // Even so, one batch is run, for a result needs histories.
    if (has_run && round.stop) {
      stop = round.stop;
      break;
    }
    if (has_run && round.checkpoint) checkpoint(rules, hooks);
    run_batch(round, end);
    stop = test(rules, end);
    if (hooks.wants_precision && !stop) glance(rules);
    state_.elapsed_seconds = seconds_since(start_);
    if (!stop) require_matrix_to_fit(rules, end);
    if (ranks_->is_root() && hooks.on_progress) hooks.on_progress(state_);
  }
  state_.reason = *stop;
  if (rules.target) measure(rules);
  pool();
  if (ranks_->is_root()) collect();
  return state_;
}

Run::Round Run::agree(const StopRules& rules, const RunHooks& hooks) {
  struct Vote {
    std::uint64_t offer;
    bool is_interrupted;
    bool is_out_of_time;
    bool checkpoint;
  };
  const double interval = hooks.checkpoint_seconds.value_or(
      std::max(kCheckpointSeconds, checkpoint_cost_seconds_ / kMaxCheckpointShare));
  const double longest = ranks_->count() > 1 ? kSharedBatchSeconds : kBatchSeconds;
  const double left = rules.max_seconds ? *rules.max_seconds - seconds_since(start_) : longest;
  const bool is_due =
      (hooks.wants_checkpoint && hooks.wants_checkpoint()) || seconds_since(last_checkpoint_) >= interval;
  const std::vector<Vote> votes = ranks_->share(
      Vote{.offer = sizer_.batch_for(std::min({longest, left, interval > 0 ? interval : longest})),
           .is_interrupted = hooks.is_interrupted && hooks.is_interrupted(),
           .is_out_of_time = left <= 0,
           .checkpoint = hooks.on_checkpoint && is_due});

  Round round;
  for (const Vote& vote : votes) round.offers.push_back(vote.offer);
  round.checkpoint = votes.front().checkpoint;
  if (votes.front().is_out_of_time) round.stop = StopReason::kMaxSeconds;
  if (std::ranges::any_of(votes, &Vote::is_interrupted)) round.stop = StopReason::kInterrupted;
  return round;
}

void Run::run_batch(Round& round, std::uint64_t end) {
  const bool leads_to_test = state_.next_test != 0 && state_.next_test < end;
  const std::uint64_t most = (leads_to_test ? state_.next_test : end) - state_.histories;
  // The first tests come close together, and need no pooling if the root runs their histories alone.
  if (leads_to_test && is_pooled_ && most <= round.offers.front())
    std::fill(round.offers.begin() + 1, round.offers.end(), 0);
  const std::vector<std::uint64_t> counts = divide_batch(round.offers, most);
  const auto mine = counts.begin() + ranks_->rank();

  const Clock::time_point start = Clock::now();
  if (*mine > 0) {
    backend_->run(next_history_ + std::reduce(counts.begin(), mine), *mine);
    sizer_.record(*mine, seconds_since(start));
  }
  state_.transport_seconds += std::ranges::max(ranks_->share(seconds_since(start)));

  const std::uint64_t total = std::reduce(counts.begin(), counts.end());
  is_pooled_ = is_pooled_ && total == counts.front();
  next_history_ += total;
  state_.histories += total;
}

std::optional<StopReason> Run::test(const StopRules& rules, std::uint64_t end) {
  if (rules.target && state_.histories == state_.next_test) {
    measure(rules);
    const Precision& precision = *state_.precision;
    if (precision.relative && *precision.relative <= rules.target->uncertainty) return StopReason::kTarget;
    state_.next_test = next_test(*rules.target, precision);
    const bool is_endless = !rules.has_ceiling && !rules.max_seconds;
    if (!precision.relative && is_endless && state_.histories >= kHistoriesWithoutDose)
      return StopReason::kNoDose;
  }
  if (state_.histories == end) return StopReason::kHistories;
  return std::nullopt;
}

void Run::measure(const StopRules& rules) {
  if (!options_.uncertainty || (state_.precision && state_.precision->histories == state_.histories)) return;
  const std::optional<std::size_t> region = rules.target ? rules.target->region : std::nullopt;
  if (!region) pool();
  const Clock::time_point start = Clock::now();
  Precision precision;
  if (region) {
    RegionSums total;
    for (const RegionSums& part : ranks_->share(backend_->region_sums().at(*region))) total += part;
    precision = region_precision(total, state_.histories);
  } else if (ranks_->is_root()) {
    if (!least_density_g_cm3_) least_density_g_cm3_ = least_judged_density(problem_->phantom.density_g_cm3);
    precision = voxel_precision(*backend_, state_.histories, *least_density_g_cm3_);
  }
  state_.precision = ranks_->share(precision).front();
  state_.check_seconds += seconds_since(start);
}

/// A measure for the display alone, each time that the histories have doubled. Several ranks would have to
/// pool their sums for it, so they wait for a checkpoint.
void Run::glance(const StopRules& rules) {
  const std::uint64_t last = state_.precision ? state_.precision->histories : 0;
  const bool is_affordable = state_.transport_seconds >= kBatchSeconds &&
                             state_.check_seconds <= kMaxGlanceShare * state_.transport_seconds;
  if (ranks_->count() == 1 && state_.histories / 2 >= last && is_affordable) measure(rules);
}

void Run::pool() {
  if (is_pooled_) return;
  const Clock::time_point start = Clock::now();
  pool_sums(*ranks_, backend_->fetch_sums());
  backend_->store_sums();
  is_pooled_ = true;
  state_.pooling_seconds += seconds_since(start);
}

/// Brings this rank's sums to the host, and completes them.
void Run::collect() {
  sums_ = &backend_->fetch_sums();
  sums_->quantum_mev = model_->quantum_mev();
  sums_->histories = state_.histories;
  if (!options_.uncertainty) sum_regions(problem_->regions, *sums_);
}

void Run::checkpoint(const StopRules& rules, const RunHooks& hooks) {
  const Clock::time_point start = Clock::now();
  pool();
  if (hooks.wants_precision && ranks_->count() > 1) measure(rules);
  if (ranks_->is_root()) {
    collect();
    hooks.on_checkpoint(*sums_, state_);
  }
  checkpoint_cost_seconds_ = std::ranges::max(ranks_->share(seconds_since(start)));
  last_checkpoint_ = Clock::now();
}

}  // namespace voxdose

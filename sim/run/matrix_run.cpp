#include "sim/run/matrix_run.h"

#include <algorithm>
#include <cmath>

#include "sim/core/text.h"
#include "sim/run/batches.h"

namespace voxdose {
namespace {

/// Sizes each group by those before it. A wrong guess costs only time and the host's memory.
class GroupSizer {
 public:
  GroupSizer(std::uint64_t room, std::uint64_t rows) : room_(room), rows_(rows) {}

  [[nodiscard]] std::uint64_t next_count() const {
    constexpr double kFill = 0.7;  // Columns differ, and a light load keeps the searches short.
    constexpr std::uint64_t kMaxGrowth = 8;
    const std::uint64_t sure = std::max<std::uint64_t>(room_ / rows_, 1);
    if (most_per_column_ == 0) return sure;
    const double likely = kFill * static_cast<double>(room_) / most_per_column_;
    return std::max(sure,
                    static_cast<std::uint64_t>(std::min(likely, static_cast<double>(kMaxGrowth * last_))));
  }

  [[nodiscard]] std::uint64_t expected_entries(std::uint64_t count, double histories_per_column) const {
    constexpr double kRowsPerHistory = 4;  // A low guess, as the table can grow.
    const double per_column =
        most_per_column_ > 0 ? most_per_column_ : kRowsPerHistory * histories_per_column;
    return static_cast<std::uint64_t>(static_cast<double>(count) *
                                      std::min(per_column, static_cast<double>(rows_)));
  }

  void record(std::uint64_t count, std::uint64_t entries) {
    last_ = count;
    most_per_column_ = std::max(most_per_column_, static_cast<double>(entries) / static_cast<double>(count));
  }

 private:
  std::uint64_t room_;
  std::uint64_t rows_;
  std::uint64_t last_ = 0;
  double most_per_column_ = 0;
};

/// False if it was interrupted.
bool run_own_columns(Backend& backend, const Columns& columns, const RunOptions& options, const Ranks& ranks,
                     const RunHooks& hooks) {
  const auto first_of = [&](int rank) {
    return static_cast<std::uint32_t>(std::uint64_t{columns.count()} * rank / ranks.count());
  };
  const ColumnRange own{first_of(ranks.rank()), first_of(ranks.rank() + 1)};
  const auto histories = static_cast<double>(options.histories);
  MatrixTally& tally = *backend.matrix();
  GroupSizer groups(tally.room(), columns.row_count());
  Batches batches(backend);
  const Stopwatch watch;
  for (ColumnRange group{own.first, own.first}; group.end != own.end;) {
    group = {group.end,
             static_cast<std::uint32_t>(std::min<std::uint64_t>(group.end + groups.next_count(), own.end))};
    tally.begin_group(group, groups.expected_entries(group.count(), histories / columns.count()));
    for (std::uint64_t done = 0; done < options.histories;) {
      if (hooks.is_interrupted && hooks.is_interrupted()) return false;
      const std::uint64_t count = std::min(batches.histories_in(kBatchSeconds), options.histories - done);
      batches.run(options.first_history + done, count);
      done += count;
      if (!ranks.is_root() || !hooks.on_progress) continue;
      const double share =
          (group.first - own.first + group.count() * static_cast<double>(done) / histories) / own.count();
      const double seconds = watch.seconds();
      hooks.on_progress({static_cast<std::uint64_t>(share * histories), share * histories / seconds, seconds,
                         seconds * (1 / share - 1), std::nullopt});
    }
    groups.record(group.count(), tally.end_group());

    // The columns so far tell what the whole will come to, if they are a fair part of it.
    const double part = static_cast<double>(group.end - own.first) / columns.count();
    const double forecast = static_cast<double>(tally.stored_entries()) / part;
    if (part * ranks.count() >= 0.02 && forecast > 1.5 * static_cast<double>(options.max_matrix_entries))
      throw MatrixTooLarge(forecast);
  }
  return true;
}

}  // namespace

EntryForecast::EntryForecast(std::span<const ColumnSums> columns, std::uint64_t rows, double histories) {
  const auto is_of_one_history = [](const MatrixEntry& entry) {
    return entry.value == Moments::of(entry.value.sum);
  };
  double so_far = 0;
  double singles = 0;
  for (const ColumnSums& column : columns) {
    so_far += static_cast<double>(column.histories);
    singles += static_cast<double>(std::ranges::count_if(column.entries, is_of_one_history));
  }
  const auto entries = static_cast<double>(count_entries(columns));
  constexpr double kUnseen = 100;  // Where hits are rare, the first histories may have had none.
  most_per_history = (entries + kUnseen) / std::max(so_far, 1.0);
  if (entries == 0) return;

  // By Good and Turing's rule, the share of single hits is the power of the histories by which the entries
  // now grow. It falls with each doubling.
  constexpr double kSlowing = 0.93;
  const double doublings = std::log2(histories / so_far);
  const double growth =
      std::exp2(singles / entries * kSlowing * (1 - std::pow(kSlowing, doublings)) / (1 - kSlowing));
  for (const ColumnSums& column : columns)
    likely += std::min(growth * static_cast<double>(column.entries.size()), static_cast<double>(rows));

  constexpr double kMarginPerDoubling = 1.1;
  constexpr double kWidestMargin = 1.5;
  least = likely / std::min(std::pow(kMarginPerDoubling, doublings), kWidestMargin);
}

void run_by_columns(Backend& backend, const Columns& columns, const RunOptions& options, Ranks& ranks,
                    const RunHooks& hooks) {
  const bool is_whole = run_own_columns(backend, columns, options, ranks, hooks);
  if (std::ranges::count(ranks.share<int>(is_whole ? 1 : 0), 0) != 0) throw MatrixInterrupted();
}

void MatrixWatch::check(MatrixTally& matrix, const Columns& columns, std::uint64_t max_entries,
                        std::uint64_t histories, double foreseen) {
  if (histories / 2 < last_histories_ || columns.count() * columns.row_count() <= max_entries ||
      foreseen <= static_cast<double>(histories))
    return;
  // Emptying the table takes time, which is spared once the matrix is sure to fit.
  const auto limit = static_cast<double>(max_entries);
  if (last_histories_ > 0 && foreseen * most_per_history_ <= limit) return;

  matrix.drain();
  const EntryForecast forecast(matrix.columns(), columns.row_count(), foreseen);
  if (forecast.least > limit) throw MatrixTooLarge(forecast.likely);
  last_histories_ = histories;
  most_per_history_ = forecast.most_per_history;
}

MatrixBudget::MatrixBudget(const Problem& problem, std::size_t spare_bytes, std::size_t disk_bytes,
                           RunOptions& options)
    : has_threshold_(problem.influence && problem.influence->threshold > 0), disk_bytes_(disk_bytes) {
  // A larger table would spare few passes through the histories.
  constexpr std::size_t kMaxCpuTableBytes = std::size_t{4} << 30;
  const std::size_t table_bytes =
      options.device == Device::kCpu ? std::min(spare_bytes / 4, kMaxCpuTableBytes) : 0;
  memory_bytes_ = spare_bytes - table_bytes - table_bytes / 2;  // The table is held twice while it grows.
  options.matrix_table_bytes = table_bytes;
  options.max_matrix_entries = std::min(memory_bytes_ / kMemoryPerMatrixEntry,
                                        disk_bytes_ / stored_bytes_per_matrix_entry(has_threshold_));
}

void MatrixBudget::refuse(const MatrixTooLarge& error) const {
  const auto entries = static_cast<std::size_t>(error.entries);
  const bool is_memory = entries > memory_bytes_ / kMemoryPerMatrixEntry;
  throw FieldError(
      "/score/influence",
      R"(the matrix would have {:.2g} entries or more, which need {} of {}, and {} is free. {}, keep )"
      R"(only the rows of some "regions", or use larger voxels, fewer columns or a shorter run.)",
      error.entries,
      format_bytes(entries *
                   (is_memory ? kMemoryPerMatrixEntry : stored_bytes_per_matrix_entry(has_threshold_))),
      is_memory ? "memory" : "disk", format_bytes(is_memory ? memory_bytes_ : disk_bytes_),
      has_threshold_ ? "Raise the threshold"
                     : R"(Give it a threshold, as in "influence": {"threshold": 0.001})");
}

}  // namespace voxdose

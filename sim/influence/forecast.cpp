#include "sim/influence/forecast.h"

#include <omp.h>

#include <algorithm>
#include <cmath>

#include "sim/backend.h"
#include "sim/influence/columns.h"
#include "sim/influence/matrix_tally.h"
#include "sim/transport/model.h"

namespace voxdose {
namespace {

constexpr int kSamples = 6;
constexpr double kEnoughEntries = 30'000;
constexpr uint64_t kEnoughHistories = 4000;
constexpr uint64_t kLeastHistories = 100;
/// Among many columns, most of the time goes into finding the histories of one.
constexpr uint64_t kEnoughDrawsPerThread = 4'000'000;

/// Each doubling of the histories adds a smaller share of new rows than the one before.
double grown(double entries, double exponent, double doublings, double rows) {
  constexpr double kSlowing = 0.93;
  const double growth = exponent * kSlowing * (1 - std::pow(kSlowing, doublings)) / (1 - kSlowing);
  return std::min(entries * std::exp2(growth), rows);
}

}  // namespace

EntryForecast::Sample EntryForecast::sample_column(const Model& model, const RunOptions& options,
                                                   uint32_t number) {
  const auto backend = make_cpu_backend(model, options);
  backend->matrix()->begin_group({number, number + 1}, 0);
  double before = 0;
  for (uint64_t done = 0;;) {
    const uint64_t count =
        std::min({std::max<uint64_t>(done, 64), options.histories - done, Backend::kMaxBatch});
    backend->run(options.first_history + done, count);
    done += count;
    const ColumnSums& column = backend->fetch_sums().columns[number];
    const auto entries = static_cast<double>(column.entries.size());
    const bool is_enough = column.histories >= kLeastHistories &&
                           (column.histories >= kEnoughHistories || entries >= kEnoughEntries ||
                            done >= kEnoughDrawsPerThread * options.threads);
    if (is_enough || done == options.histories) {
      return {.draws = static_cast<double>(done),
              .share = static_cast<double>(column.histories) / static_cast<double>(done),
              .entries = entries,
              .exponent = before > 0 ? std::min(std::log2(entries / before), 1.0) : 1};
    }
    before = entries;
  }
}

EntryForecast::EntryForecast(const Model& model, const RunOptions& options)
    : rows_(static_cast<double>(model.columns()->row_count())) {
  RunOptions pilot = options;
  if (options.device == Device::kGpu || options.threads == 0) pilot.threads = omp_get_max_threads();
  pilot.max_matrix_entries = UINT64_MAX;
  TableMemory host;
  const ColumnsView columns = model.columns()->view(host, model.sources().view(host), options.seed);
  for (uint64_t i = 0; i < std::min<uint64_t>(kSamples, options.histories); ++i) {
    const uint32_t column = columns.column_of(options.first_history + i, {0, model.columns()->count()});
    samples_.push_back(sample_column(model, pilot, column));
  }
}

double EntryForecast::entries_after(double histories) const {
  // The columns of the first histories are drawn by their shares, which are divided out again.
  double total = 0;
  for (const Sample& sample : samples_)
    total +=
        grown(sample.entries, sample.exponent, std::log2(histories / sample.draws), rows_) / sample.share;
  return total / static_cast<double>(samples_.size());
}

bool may_outgrow_limit(const Model& model, const RunOptions& options) {
  const Columns* columns = model.columns();
  return columns != nullptr && columns->threshold() == 0 &&
         columns->count() * columns->row_count() > options.max_matrix_entries;
}

}  // namespace voxdose

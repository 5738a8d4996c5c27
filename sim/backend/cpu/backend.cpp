#include <fmt/format.h>
#include <omp.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sim/backend/backend.h"
#include "sim/backend/cpu/matrix.h"
#include "sim/backend/cpu/worker.h"
#include "sim/tally/precision_scan.h"
#include "sim/transport/model.h"

namespace voxdose {
namespace {

constexpr std::size_t kTableBytes = std::size_t{1} << 30;

class CpuBackend final : public Backend {
 public:
  void start(const Model& model, const RunOptions& options) override {
    workers_.clear();
    matrix_.reset();
    sources_ = &model.sources();
    view_ = model.view(memory_);
    view_.sources.window = &window_;
    const RegionsView regions = model.regions(memory_);
    sums_ =
        zero_sums(model.quantum_mev(), options.uncertainty, model.voxel_count(), model.problem().score_let);
    sums_.regions.resize(regions.count);
    const int threads = options.threads > 0 ? options.threads : omp_get_max_threads();
    if (const auto& columns = model.columns(); columns && options.scores_matrix) {
      const std::size_t bytes = options.matrix_table_bytes != 0 ? options.matrix_table_bytes : kTableBytes;
      matrix_.emplace(MatrixSetup{*columns, sums_.columns, columns->density_g_cm3().data(), bytes,
                                  options.max_matrix_entries},
                      view_.sources, options.seed, threads);
    }
    for (int thread = 0; thread < threads; ++thread) {
      workers_.push_back(std::make_unique<Worker>(
          WorkerSetup{model.mode(options.analog), view_, regions, sums_, sources_->salted(options.seed),
                      threads, options.widest_vectors, matrix_ ? matrix_->writer(thread) : nullptr}));
    }
  }

  void run(std::uint64_t first_history, std::uint64_t count) override {
    for_each_window(*sources_, first_history, count, [&](const PhaseSpaceWindow& window, auto, auto) {
      window_ = window;
      for (std::uint64_t done = 0; done < window.histories;)
        done += run_some(window.first_history + done, window.histories - done);
    });
  }

  Sums& fetch_sums() override {
    if (matrix_) matrix_->drain();
    return sums_;
  }

  MatrixTally* matrix() override { return matrix_ ? &*matrix_ : nullptr; }

  PrecisionTotals scan(const PrecisionQuery& query) override {
    const PrecisionScan voxels{query,
                               view_.scored_voxels,
                               view_.scores.bins,
                               reinterpret_cast<const uint64_t*>(sums_.low.data()),
                               reinterpret_cast<const uint64_t*>(sums_.high.data()),
                               false};
    const Cell shape = view_.scored_voxels.shape;
    PrecisionTotals all;
#pragma omp parallel num_threads(workers_.size())
    {
      PrecisionTotals totals;
#pragma omp for schedule(dynamic, 256) nowait
      for (int row = 0; row < shape.y * shape.z; ++row) {
        const int y = row % shape.y;
        const int z = row / shape.y;
        for (int x = 0; x < shape.x; ++x) voxels.add({x, y, z}, totals);
      }
#pragma omp critical(precision_totals)
      all.add(totals);
    }
    return all;
  }

  std::vector<RegionSums> region_sums() override { return sums_.regions; }

  [[nodiscard]] std::uint64_t smallest_batch() const override { return 16 * workers_.size(); }

  [[nodiscard]] std::string name() const override {
    return fmt::format("CPU, {} thread{}", workers_.size(), workers_.size() == 1 ? "" : "s");
  }

 private:
  /// Returns how many histories it has run: all, unless a matrix's table fills. The totals that wait for room
  /// are then at most one chunk's for each thread.
  std::uint64_t run_some(std::uint64_t first_history, std::uint64_t count) {
    std::atomic<std::uint64_t> next = 0;
    // The vectors run part empty at the end of a chunk. So chunks are long, and shrink towards the end.
    const auto next_chunk = [&] {
      const std::uint64_t left = count - std::min(count, next.load(std::memory_order_relaxed));
      const std::uint64_t least = std::min<std::uint64_t>(64, count / (8 * workers_.size()) + 1);
      return std::clamp<std::uint64_t>(left / (4 * workers_.size()), least, matrix_ ? 512 : 4096);
    };
    std::uint64_t emitted = 0;
    std::uint64_t escaped = 0;
    std::uint32_t overflows = 0;
#pragma omp parallel num_threads(workers_.size()) reduction(+ : emitted, escaped) reduction(| : overflows)
    {
      const int thread = omp_get_thread_num();
      Worker& worker = *workers_[thread];
      while (!matrix_ || !matrix_->writer(thread)->is_refused()) {
        const std::uint64_t chunk = next_chunk();
        const std::uint64_t first = next.fetch_add(chunk, std::memory_order_relaxed);
        if (first >= count) break;
        const std::uint64_t part = std::min(chunk, count - first);
        const Ledger ledger = matrix_ ? matrix_->run(thread, worker, first_history + first, part)
                                      : worker.run({first_history + first, part});
        emitted += ledger.emitted;
        escaped += ledger.escaped;
        overflows |= ledger.stack_overflows;
      }
      worker.flush();
    }
    add_ledger(sums_, {emitted, escaped, overflows});
    if (matrix_) matrix_->flush();
    return std::min(next.load(), count);
  }

  const SourceTables* sources_ = nullptr;
  PhaseSpaceWindow window_;
  TableMemory memory_;
  ModelView view_{};
  Sums sums_;
  std::optional<CpuMatrix> matrix_;
  std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend() { return std::make_unique<CpuBackend>(); }

}  // namespace voxdose

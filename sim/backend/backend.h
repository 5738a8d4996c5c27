#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sim/tally/sums.h"

namespace voxdose {

class MatrixTally;
class Model;
struct Phantom;
struct PrecisionQuery;
struct PrecisionTotals;

enum class Device : std::uint8_t { kCpu, kGpu };

/// The CPU's vector instructions, from the narrowest. The portable ones are those that every processor of its
/// kind has.
enum class VectorSet : std::uint8_t { kPortable, kAvx2, kAvx512 };

/// What a back end needs to know of a run.
struct RunOptions {
  std::uint64_t histories = 0;
  std::uint64_t seed = 1;
  std::uint64_t first_history = 0;
  Device device = Device::kCpu;
  int threads = 0;  ///< CPU threads or GPU threads; 0 takes all that the processor has.
  bool analog = false;
  bool uncertainty = true;
  int gpu_index = 0;
  VectorSet widest_vectors = VectorSet::kAvx512;  ///< Tests lower it, to reach the code of older CPUs.

  // For a problem with an influence matrix.
  bool scores_matrix = true;
  std::size_t matrix_table_bytes = 0;             ///< The most for its table; 0 leaves that to the back end.
  std::uint64_t max_matrix_entries = UINT64_MAX;  ///< Beyond them, the run throws MatrixTooLarge.
};

/// A dose in a GPU's memory, in Gy per history with x fastest. Copies share the memory.
struct GpuDose {
  std::shared_ptr<double> values;  ///< Null if there is none.
  int gpu_index = 0;
};

/// Throws std::runtime_error if the GPU has no room.
GpuDose copy_to_gpu(std::span<const double> dose, int gpu_index);

/// Runs histories on one kind of processor, and keeps their sums.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  /// The most histories in one call of `run`. Their deposits then add less than 2^63 to any sum.
  static constexpr std::uint64_t kMaxBatch = std::uint64_t{1} << 29;

  /// Begins a run with sums of zero. It keeps whatever memory and tables of the last run still serve. The
  /// model may not change or end until the run does.
  virtual void start(const Model& model, const RunOptions& options) = 0;
  virtual void run(std::uint64_t first_history, std::uint64_t count) = 0;

  /// Brings the sums so far to the host, without their quantum and count of histories. They belong to the
  /// back end, and are valid until the next batch. The caller may move them out once the run has ended.
  virtual Sums& fetch_sums() = 0;
  /// Goes on from the sums just fetched, whose values the caller has changed.
  virtual void store_sums() {}

  /// These two measure the uncertainty where the sums are. The run must score squares.
  virtual PrecisionTotals scan(const PrecisionQuery& query) = 0;
  virtual std::vector<RegionSums> region_sums() = 0;

  /// Derives the dose where the sums are, if that is a GPU. `fetched` are the sums as last fetched, with
  /// their quantum and count. The values are those of Result::dose.
  virtual GpuDose dose_on_gpu(const Sums& /*fetched*/, const Phantom& /*phantom*/) { return {}; }

  /// Null unless the run scores an influence matrix.
  virtual MatrixTally* matrix() = 0;

  /// A number of histories that keeps the processor busy for a moment.
  [[nodiscard]] virtual std::uint64_t smallest_batch() const = 0;
  /// Such as "CPU, 8 threads".
  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual std::size_t device_bytes() const { return 0; }
};

std::unique_ptr<Backend> make_cpu_backend();
std::unique_ptr<Backend> make_gpu_backend();

inline std::unique_ptr<Backend> make_backend(Device device) {
  return device == Device::kGpu ? make_gpu_backend() : make_cpu_backend();
}

struct GpuInfo {
  std::string name;
  std::size_t free_bytes = 0;
  int index = 0;
  bool has_watchdog = false;  ///< It drives a display, and ends any kernel that runs for seconds.
};

struct GpuSearch {
  std::optional<GpuInfo> gpu;
  std::string why_none;  ///< Such as "this build has no CUDA".
};

/// Looks for a GPU that this build can run on. It starts the driver, which takes a good part of a second.
/// Processes that share a machine take its GPUs in turn. One that lacks `needed_bytes` is passed over for the
/// next; if all do, the result is the one with most room. `may_reset` frees all that the process holds on a
/// GPU that is passed over, and so is only for a program that has no other use of CUDA.
GpuSearch find_gpu(int turn = 0, std::size_t needed_bytes = 0, bool may_reset = false);

}  // namespace voxdose

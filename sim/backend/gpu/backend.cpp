#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "sim/backend/backend.h"
#include "sim/backend/gpu/device_memory.h"
#include "sim/backend/gpu/kernels.h"
#include "sim/backend/gpu/launcher.h"
#include "sim/backend/gpu/matrix.h"
#include "sim/tally/precision_scan.h"
#include "sim/transport/model.h"

namespace voxdose {
namespace {

std::string gpu_name() {
  int device = 0;
  cudaDeviceProp properties{};
  check_cuda(cudaGetDevice(&device), "starting");
  check_cuda(cudaGetDeviceProperties(&properties, device), "describing itself");
  return static_cast<const char*>(properties.name);
}

template <int... kParts>
std::vector<TransportKernel> all_kernels(std::integer_sequence<int, kParts...> /*parts*/) {
  std::vector<TransportKernel> all;
  (std::ranges::copy(kernels_of_part<kParts>(), std::back_inserter(all)), ...);
  return all;
}

/// Of the mode's kernels that score all that is needed, the one that does the least.
TransportKernel kernel_for(ModeFlags mode, Scoring needed, unsigned features) {
  std::vector<TransportKernel> kernels = all_kernels(std::make_integer_sequence<int, kKernelParts>());
  std::erase_if(kernels, [&](const TransportKernel& row) {
    const bool serves =
        row.features == kConversion ? features == kConversion : (row.features & features) == features;
    return row.mode != mode || row.scoring < needed || !serves;
  });
  if (kernels.empty()) throw std::logic_error("no kernel is compiled for this mode");
  return std::ranges::min(kernels, {},
                          [](const TransportKernel& row) { return std::pair(row.scoring, row.features); });
}

unsigned features_for(const Model& model) {
  const Problem& problem = model.problem();
  const bool keeps_photon_energies =
      problem.dose_to && problem.physics.electron_transport && converts_by_absorption(problem);
  return (problem.dose_to ? kConversion : 0) |
         (problem.scoring || keeps_photon_energies || model.sources().need_extras() ? kExtras : 0) |
         (model.sources().has_capsules() ? kCapsules : 0);
}

Scoring scoring_for(const Problem& problem, const RunOptions& options) {
  if (problem.influence && options.scores_matrix) return Scoring::kMatrix;
  if (!options.uncertainty) return Scoring::kDose;
  return problem.regions.empty() ? Scoring::kVoxels : Scoring::kRegions;
}

constexpr Schedule kSchedule{.ended_weight = 8,
                             .photon_weight = 8,
                             .charged_weight = 8,
                             .rare_weight = 10,
                             .photon_repeat = 28,
                             .charged_repeat = 18};

/// A PhaseSpaceWindow on the GPU.
class DeviceWindow {
 public:
  /// The result is valid until the next call.
  const PhaseSpaceWindow* upload(PhaseSpaceWindow window, std::span<const std::uint32_t> starts,
                                 std::span<const PhaseSpaceRecord> records) {
    window.starts = upload(starts_, starts);
    window.records = upload(records_, records);
    return upload(window_, std::span<const PhaseSpaceWindow>(&window, 1));
  }

  [[nodiscard]] std::size_t size() const { return starts_.size() + records_.size() + window_.size(); }

 private:
  template <class T>
  static const T* upload(DeviceBytes& memory, std::span<const T> items) {
    // The next may be a little larger.
    if (memory.size() < items.size_bytes()) memory.require(items.size_bytes() + items.size_bytes() / 8);
    memory.upload(items.data(), items.size_bytes());
    return memory.as<T>();
  }

  DeviceBytes starts_;
  DeviceBytes records_;
  DeviceBytes window_;
};

GpuDose as_gpu_dose(DeviceBytes bytes, int gpu_index) {
  const auto owner = std::make_shared<DeviceBytes>(std::move(bytes));
  return {{owner, owner->as<double>()}, gpu_index};
}

class GpuBackend final : public Backend {
 public:
  void start(const Model& model, const RunOptions& options) override {
    check_cuda(cudaSetDevice(options.gpu_index), "starting");
    gpu_index_ = options.gpu_index;
    if (name_.empty()) name_ = gpu_name();
    matrix_.reset();
    tables_.drop_unowned();
    sources_ = &model.sources();
    work_.model = model.view(tables_);
    work_.seed = sources_->salted(options.seed);

    const Problem& problem = model.problem();
    const Scoring scoring = scoring_for(problem, options);
    const TransportKernel kernel = kernel_for(model.mode(options.analog), scoring, features_for(model));
    wants_squares_ = scoring != Scoring::kDose;
    if (launcher_ && kernel.function == kernel_function_) {
      launcher_->restart();
    } else {
      launcher_.emplace(kernel, model.voxel_count(), model.regions(tables_), options.threads,
                        problem.score_let);
      kernel_function_ = kernel.function;
    }
    const std::size_t in_flight = launcher_->histories_in_flight();
    const std::size_t stack_bytes = model.stack_bytes(options.analog);
    stacks_.require((kernel.in_step ? in_flight / kernel.histories_per_warp : in_flight) * stack_bytes);
    work_.stacks = {
        stacks_.as<void>(),
        static_cast<uint32_t>(kernel.in_step ? stack_bytes / sizeof(Waiting<Particle>) : in_flight)};
    if (kernel.mode.protons && (kernel.scoring == Scoring::kVoxels || kernel.scoring == Scoring::kRegions))
      levels_.require(in_flight * kProtonLevels * sizeof(KeyAmount));
    work_.levels = levels_.as<LevelTable::SlotPair>();
    if (kernel.scoring == Scoring::kMatrix) add_matrix(model.columns(), options);
    check_cuda(cudaDeviceSynchronize(), "setting up");
  }

  void run(std::uint64_t first_history, std::uint64_t count) override {
    for_each_window(*sources_, first_history, count,
                    [&](const PhaseSpaceWindow& window, auto starts, auto records) {
                      if (!starts.empty())
                        work_.model.sources.window = window_.upload(window, starts, records);
                      launcher_->run(window.first_history, window.histories, &work_);
                    });
  }

  Sums& fetch_sums() override {
    if (matrix_) matrix_->tally().drain();
    Sums& sums = launcher_->fetch_sums();
    sums.has_squares = wants_squares_;
    return sums;
  }

  void store_sums() override { launcher_->store_sums(); }

  PrecisionTotals scan(const PrecisionQuery& query) override {
    return launcher_->gpu_sums().scan(query, work_.model);
  }

  std::vector<RegionSums> region_sums() override { return launcher_->gpu_sums().region_sums(); }

  GpuDose dose_on_gpu(const Sums& fetched, const Phantom& phantom) override {
    const std::size_t voxels = phantom.grid.voxel_count();
    if (density_.size() == 0) {
      density_.require(voxels * sizeof(float));
      density_.upload(phantom.density_g_cm3.data(), density_.size());
    }
    GpuDose dose = as_gpu_dose(DeviceBytes(voxels * sizeof(double)), gpu_index_);
    launcher_->gpu_sums().derive_dose(fetched, density_.as<float>(), phantom.grid.voxel_volume_cm3(),
                                      dose.values.get());
    check_cuda(cudaDeviceSynchronize(), "deriving the dose");
    return dose;
  }

  MatrixTally* matrix() override { return matrix_ ? &matrix_->tally() : nullptr; }

  [[nodiscard]] std::uint64_t smallest_batch() const override { return launcher_->smallest_batch(); }
  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] std::size_t device_bytes() const override {
    return tables_.size() + launcher_->peak_bytes() + stacks_.size() + levels_.size() + window_.size() +
           (matrix_ ? matrix_->peak_bytes() : 0);
  }

 private:
  void add_matrix(const std::shared_ptr<const Columns>& columns, const RunOptions& options) {
    // Selecting histories and sorting entries may take as much again. A larger table would spare few passes.
    const std::size_t table_bytes = options.matrix_table_bytes != 0
                                        ? options.matrix_table_bytes
                                        : std::min(std::size_t{8} << 30, free_gpu_bytes() / 3);
    TableMemory& memory = tables_.of(columns);
    const float* density = columns->threshold() > 0 ? memory.place(columns->density_g_cm3()) : nullptr;
    matrix_ =
        make_gpu_matrix({*columns, launcher_->columns(), density, table_bytes, options.max_matrix_entries},
                        columns->view(memory, work_.model.sources, options.seed), columns->rows(memory));
    launcher_->score_matrix(*matrix_);
  }

  std::string name_;
  const SourceTables* sources_ = nullptr;
  DeviceWindow window_;
  DeviceTables tables_;
  TransportWork work_{.model = {}, .seed = 0, .stacks = {}, .schedule = kSchedule, .levels = nullptr};
  const void* kernel_function_ = nullptr;  ///< The launcher's.
  std::optional<Launcher> launcher_;
  DeviceBytes stacks_, levels_;
  bool wants_squares_ = true;  ///< The kernel may score them anyway.
  DeviceBytes density_;        ///< A back end only ever serves one phantom.
  int gpu_index_ = 0;
  std::unique_ptr<GpuMatrix> matrix_;
};

GpuSearch try_gpu(int index) {
  // Loading a kernel shows whether the build has code for this GPU.
  cudaFuncAttributes attributes{};
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  cudaError_t status = cudaSetDevice(index);
  if (status == cudaSuccess)
    status = cudaFuncGetAttributes(&attributes, kernel_for({}, Scoring::kDose, 0).function);
  if (status == cudaSuccess) status = cudaMemGetInfo(&free_bytes, &total_bytes);
  int has_watchdog = 0;
  if (status == cudaSuccess)
    status = cudaDeviceGetAttribute(&has_watchdog, cudaDevAttrKernelExecTimeout, index);
  if (status == cudaSuccess)
    return {.gpu = GpuInfo{gpu_name(), free_bytes, index, has_watchdog != 0}, .why_none = {}};
  return {.gpu = std::nullopt,
          .why_none = fmt::format("the GPU cannot be used: {}", cudaGetErrorString(status))};
}

}  // namespace

GpuSearch find_gpu(int turn, std::size_t needed_bytes, bool may_reset) {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    const bool no_driver = status == cudaErrorInsufficientDriver;
    return {.gpu = std::nullopt,
            .why_none = no_driver ? "there is no NVIDIA driver, or it is older than this build's CUDA"
                                  : cudaGetErrorString(status)};
  }
  GpuSearch roomiest{.gpu = std::nullopt, .why_none = "there is no GPU"};
  for (int tried = 0; tried < count; ++tried) {
    GpuSearch found = try_gpu((turn + tried) % count);
    if (found.gpu && found.gpu->free_bytes >= needed_bytes) return found;
    if (!roomiest.gpu || (found.gpu && found.gpu->free_bytes > roomiest.gpu->free_bytes))
      roomiest = std::move(found);
    if (may_reset) static_cast<void>(cudaDeviceReset());
    static_cast<void>(cudaGetLastError());
  }
  return roomiest;
}

GpuDose copy_to_gpu(std::span<const double> dose, int gpu_index) {
  check_cuda(cudaSetDevice(gpu_index), "starting");
  DeviceBytes bytes(dose.size_bytes());
  bytes.upload(dose.data(), dose.size_bytes());
  check_cuda(cudaDeviceSynchronize(), "taking a dose");
  return as_gpu_dose(std::move(bytes), gpu_index);
}

std::unique_ptr<Backend> make_gpu_backend() { return std::make_unique<GpuBackend>(); }

}  // namespace voxdose

#include "sim/backend/gpu/gpu_sums.h"

#include <algorithm>
#include <span>

#include "hashing/table_kernels.cuh"
#include "sim/backend/backend.h"
#include "sim/core/constants.h"
#include "sim/core/host_memory.h"

namespace voxdose {
namespace {

constexpr int kScanWarps = 8192;

/// Notes the changes of each sum's top bit. With `any_high`, it also turns the counts into plain high words,
/// and tells whether any high word, of a sum or a square, is not zero.
__global__ void count_top_bits(DeviceSums sums, std::size_t bins, int words_per_bin, int* any_high) {
  const std::size_t bin = on_gpu::item_index();
  if (bin >= bins) return;
  const std::size_t word = bin * words_per_bin;
  const uint64_t noted = sums.high[word];
  const uint64_t changes = noted + ((sums.low[word] >> 63 ^ noted) & 1);
  sums.high[word] = any_high == nullptr ? changes : changes / 2;
  if (any_high != nullptr && (changes / 2 != 0 || sums.high[word + words_per_bin - 1] != 0)) *any_high = 1;
}

__global__ void restore_counts(DeviceSums sums, std::size_t bins, int words_per_bin) {
  const std::size_t bin = on_gpu::item_index();
  if (bin >= bins) return;
  const std::size_t word = bin * words_per_bin;
  sums.high[word] = 2 * sums.high[word] + (sums.low[word] >> 63);
}

__device__ void raise_to(uint64_t* word, uint64_t value) {
  atomicMax(reinterpret_cast<unsigned long long*>(word), value);
}

/// Each warp takes whole rows.
__global__ void scan_voxels(PrecisionScan scan, PrecisionTotals* all) {
  const Cell shape = scan.voxels.shape;
  const auto thread = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  const int lane = thread % kWarpSize;
  PrecisionTotals totals;
  for (int row = thread / kWarpSize; row < shape.y * shape.z; row += kScanWarps) {
    for (int x = lane; x < shape.x; x += kWarpSize) scan.add({x, row % shape.y, row / shape.y}, totals);
  }
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    const auto other = [&](uint64_t word) { return __shfl_xor_sync(~0U, word, distance); };
    totals.add({other(totals.surest), other(totals.highest), other(totals.voxels), other(totals.variance_low),
                other(totals.variance_high), other(totals.energy), other(totals.all_energy)});
  }
  if (lane != 0) return;
  raise_to(&all->surest, totals.surest);
  raise_to(&all->highest, totals.highest);
  atomic_add(&all->voxels, totals.voxels);
  atomic_add(&all->variance_low, totals.variance_low);
  atomic_add(&all->variance_high, totals.variance_high);
  atomic_add(&all->energy, totals.energy);
  atomic_add(&all->all_energy, totals.all_energy);
}

struct DoseUnits {
  double quantum_mev;
  double histories;
  double voxel_cm3;
};

/// The arithmetic is in the order of Result::dose, so that the bits are the same.
__global__ void sums_to_gray(DeviceSums sums, std::size_t voxels, int words_per_bin, DoseUnits units,
                             const float* density_g_cm3, double* dose) {
  const std::size_t voxel = on_gpu::item_index();
  if (voxel >= voxels) return;
  const uint64_t low = sums.low[voxel * words_per_bin];
  const auto high = static_cast<double>(high_word_of(sums.high[voxel * words_per_bin], low));
  const double mev = (high * 0x1p64 + static_cast<double>(low)) * units.quantum_mev / units.histories;
  const double density = density_g_cm3[voxel];
  dose[voxel] = density > 0 ? mev * (kGrayPerMevPerGram / (density * units.voxel_cm3)) : 0;
}

}  // namespace

GpuSums::Bins::Bins(std::size_t bin_count, int words)
    : count(bin_count), words_per_bin(words), low(bin_count * words * sizeof(uint64_t)), high(low.size()) {}

void GpuSums::Bins::note_carries() const {
  on_gpu::launch(count_top_bits, count, view(), count, words_per_bin, static_cast<int*>(nullptr));
}

void GpuSums::Bins::restart_carries() const {
  on_gpu::launch(restore_counts, count, view(), count, words_per_bin);
}

void GpuSums::Bins::fetch(VoxelSums& sums, std::size_t voxel_words) const {
  const auto download = [&](const DeviceBytes& words, SumGrid& grid) {
    claim_pages(std::as_writable_bytes(std::span(grid)));
    words.download(grid.data(), voxel_words * sizeof(uint64_t));
    if (voxel_words != grid.size()) return;
    for (std::size_t voxel = grid.size(); voxel-- > 0;)  // In place, from the far end.
      grid[voxel] = {voxel % 2 == 0 ? grid[voxel / 2].sum : grid[voxel / 2].square, 0};
  };
  const DeviceBytes flag(sizeof(int));
  on_gpu::launch(count_top_bits, count, view(), count, words_per_bin, flag.as<int>());
  int any_high = 0;
  flag.download(&any_high, sizeof any_high);
  // If the GPU has no high words then neither has the host, since sums only grow from those last stored.
  if (any_high != 0) download(high, sums.high);
  download(low, sums.low);
  restart_carries();
}

void GpuSums::Bins::store(const VoxelSums& sums, std::size_t voxel_words) {
  const auto upload = [&](const SumGrid& grid, DeviceBytes& words) {
    if (voxel_words != grid.size()) {
      words.upload(grid.data(), voxel_words * sizeof(uint64_t));
      return;
    }
    std::vector<uint64_t> packed(std::min(grid.size(), std::size_t{1} << 20));
    for (std::size_t first = 0; first < grid.size(); first += packed.size()) {
      const std::size_t part = std::min(packed.size(), grid.size() - first);
      for (std::size_t i = 0; i < part; ++i) packed[i] = grid[first + i].sum;
      words.upload(packed.data(), part * sizeof(uint64_t), first * sizeof(uint64_t));
    }
  };
  upload(sums.low, low);
  upload(sums.high, high);
}

GpuSums::GpuSums(std::size_t voxels, bool has_squares, std::uint32_t regions, bool has_let)
    : voxels_(voxels),
      regions_(regions),
      dose_(voxels + std::size_t{kRegionCopies} * regions, has_squares ? 2 : 1),
      let_(has_let ? 2 * voxels : 0, 1) {}

void GpuSums::zero() {
  for (DeviceBytes* words : {&dose_.low, &dose_.high, &let_.low, &let_.high}) words->zero();
  since_carries_ = 0;
}

void GpuSums::make_room_for(std::uint64_t histories) {
  if (since_carries_ + histories > Backend::kMaxBatch) {
    dose_.note_carries();
    let_.note_carries();
    since_carries_ = 0;
  }
  since_carries_ += histories;
}

std::vector<RegionSums> GpuSums::region_sums() const {
  std::vector<RegionSums> regions(regions_);
  std::vector<SumWords> low(dose_.count - voxels_);
  std::vector<SumWords> high(low.size());
  dose_.low.download(low.data(), low.size() * sizeof(SumWords), voxels_ * sizeof(SumWords));
  dose_.high.download(high.data(), high.size() * sizeof(SumWords), voxels_ * sizeof(SumWords));
  for (std::size_t i = 0; i < low.size(); ++i) {
    regions[i % regions.size()] += {Uint128{high_word_of(high[i].sum, low[i].sum)} << 64 | low[i].sum,
                                    Uint128{high[i].square} << 64 | low[i].square};
  }
  return regions;
}

void GpuSums::fetch(Sums& sums) {
  sums.regions = region_sums();
  sums.resize(voxels_);
  dose_.fetch(sums, voxels_ * dose_.words_per_bin);
  if (let_.count != 0) {
    sums.let.resize(voxels_);
    let_.fetch(sums.let, let_.count);
  }
  since_carries_ = 0;
}

void GpuSums::store(const Sums& sums) {
  dose_.store(sums, voxels_ * dose_.words_per_bin);
  // A region's sums go in its first copy.
  std::vector<SumWords> words(dose_.count - voxels_);
  for (const int shift : {0, 64}) {
    for (std::size_t region = 0; region < regions_; ++region) {
      words[region] = {static_cast<uint64_t>(sums.regions[region].sum >> shift),
                       static_cast<uint64_t>(sums.regions[region].square >> shift)};
    }
    (shift == 0 ? dose_.low : dose_.high)
        .upload(words.data(), words.size() * sizeof(SumWords), voxels_ * sizeof(SumWords));
  }
  let_.store(sums.let, let_.count);
  dose_.restart_carries();
  let_.restart_carries();
  since_carries_ = 0;
}

void GpuSums::derive_dose(const Sums& fetched, const float* density_g_cm3, double voxel_cm3,
                          double* dose) const {
  on_gpu::launch(sums_to_gray, voxels_, dose_.view(), voxels_, dose_.words_per_bin,
                 DoseUnits{fetched.quantum_mev, static_cast<double>(std::max<uint64_t>(1, fetched.histories)),
                           voxel_cm3},
                 density_g_cm3, dose);
}

PrecisionTotals GpuSums::scan(const PrecisionQuery& query, const ModelView& model) {
  totals_.zero();
  on_gpu::launch(scan_voxels, std::size_t{kScanWarps} * kWarpSize,
                 PrecisionScan{query, model.scored_voxels, model.scores.bins, dose().low, dose().high, true},
                 totals_.as<PrecisionTotals>());
  PrecisionTotals totals;
  totals_.download(&totals, sizeof totals);
  return totals;
}

}  // namespace voxdose

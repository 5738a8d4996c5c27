#include "sim/gpu/proton_device.h"

#include "sim/backend.h"
#include "sim/gpu/carries.h"

namespace voxdose {

ProtonDevice::ProtonDevice(const ProtonModelView& model, uint64_t seed, ProtonScoring scoring,
                           uint32_t threads, std::size_t let_voxels)
    : let_words_(2 * let_voxels),
      stacks_(std::size_t{threads} * kProtonStackCapacity * sizeof(WaitingProton)),
      levels_(scoring == ProtonScoring::kByLevel ? std::size_t{threads} * kProtonLevels * sizeof(KeyAmount)
                                                 : 0),
      let_low_(let_words_ * sizeof(uint64_t)),
      let_high_(let_low_.size()),
      work_{.model = model,
            .seed = seed,
            .stacks = stacks_.as<WaitingProton>(),
            .stack_stride = threads,
            .levels = levels_.as<LevelTable::SlotPair>(),
            .let_sums = let_voxels != 0 ? let_low_.as<uint64_t>() : nullptr} {}

// Each of a voxel's two words is a plain sum, to which a history adds less than 2^34. So their carries are
// found between launches, as those of the dose are.
void* ProtonDevice::work_for(std::uint64_t histories) {
  if (let_words_ != 0 && since_carries_ + histories > Backend::kMaxBatch) {
    note_carries(let_sums(), let_words_, 1);
    since_carries_ = 0;
  }
  since_carries_ += histories;
  return &work_;
}

void ProtonDevice::fetch_let(VoxelSums& let) {
  if (let_words_ == 0) return;
  let.resize(let_words_ / 2);
  if (finish_carries(let_sums(), let_words_, 1)) let_high_.download(let.high.data(), let_high_.size());
  let_low_.download(let.low.data(), let_low_.size());
  restart_carries(let_sums(), let_words_, 1);
  since_carries_ = 0;
}

void ProtonDevice::store_let(const VoxelSums& let) {
  if (let_words_ == 0) return;
  let_low_.upload(let.low.data(), let_low_.size());
  let_high_.upload(let.high.data(), let_high_.size());
  restart_carries(let_sums(), let_words_, 1);
  since_carries_ = 0;
}

}  // namespace voxdose

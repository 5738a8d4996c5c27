#include "sim/geometry/voxels.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <stdexcept>
#include <unordered_map>

#include "sim/core/host_memory.h"
#include "sim/core/parallel.h"

namespace voxdose {
namespace {

constexpr int kSide = VoxelsView::kBrickSide;
constexpr std::size_t kBrickVoxels = std::size_t{kSide} * kSide * kSide;

int bricks_along(int voxels) { return (voxels + kSide - 1) / kSide; }

struct Brick {
  std::array<Filling, kBrickVoxels> fillings{};
  std::array<uint16_t, kBrickVoxels> zones{};
  std::array<Filling, kBrickVoxels> media{};

  [[nodiscard]] bool is_uniform() const {
    return std::ranges::all_of(fillings, [&](Filling filling) { return filling.word == fillings[0].word; }) &&
           std::ranges::all_of(zones, [&](uint16_t zone) { return zone == zones[0]; }) &&
           std::ranges::all_of(media, [&](Filling matter) { return matter.word == media[0].word; });
  }

  [[nodiscard]] std::size_t hash() const {
    return std::hash<std::string_view>{}({reinterpret_cast<const char*>(this), sizeof(Brick)});
  }
};

class BrickCutter {
 public:
  BrickCutter(const Phantom& phantom, std::span<const Zone> zones, std::span<const float> kerma,
              std::span<const uint16_t> media)
      : phantom_(phantom), order_(voxel_order(phantom.grid)), kerma_(kerma), media_(media) {
    zone_of_voxel_ = large_vector<uint16_t>(phantom.grid.voxel_count());
    run_tasks(phantom.grid.shape[2], [&](std::size_t layer) {
      const auto z = static_cast<int>(layer);
      for (std::size_t index = 1; index < zones.size(); ++index) {
        const Zone& zone = zones[index];
        for (int y = zone.low[1]; z >= zone.low[2] && z < zone.high[2] && y < zone.high[1]; ++y) {
          std::fill_n(&zone_of_voxel_[order_.index(Cell{zone.low[0], y, z})], zone.high[0] - zone.low[0],
                      static_cast<uint16_t>(index));
        }
      }
    });
  }

  /// Whether a brick and the voxels around it are those of the brick before it along x. Most of the air
  /// around a patient is, and so needs no cutting.
  [[nodiscard]] bool repeats(Cell first) const {
    const std::array<int, 3>& shape = phantom_.grid.shape;
    if (first.x <= kSide || first.x + kSide >= shape[0]) return false;
    for (int z = std::max(first.z - 1, 0); z < std::min(first.z + kSide + 1, shape[2]); ++z) {
      for (int y = std::max(first.y - 1, 0); y < std::min(first.y + kSide + 1, shape[1]); ++y) {
        const std::size_t voxel = order_.index(Cell{first.x - 1, y, z});
        const auto is_same = [&](const auto& values) {
          const auto row = std::as_bytes(std::span(values).subspan(voxel, kSide + 2));
          const auto before = std::as_bytes(std::span(values).subspan(voxel - kSide));
          return std::memcmp(row.data(), before.data(), row.size()) == 0;
        };
        if (!is_same(phantom_.density_g_cm3) || !is_same(phantom_.material) || !is_same(zone_of_voxel_) ||
            (!media_.empty() && !is_same(media_)))
          return false;
      }
    }
    return true;
  }

  [[nodiscard]] Brick cut(Cell first) const {
    const std::array<int, 3>& shape = phantom_.grid.shape;
    Brick brick;
    for (int z = 0; z < kSide; ++z) {
      for (int y = 0; y < kSide; ++y) {
        for (int x = 0; x < kSide; ++x) {
          // Past the grid's end its last voxel is repeated, so that a uniform brick stays so.
          const Cell cell{std::min(first.x + x, shape[0] - 1), std::min(first.y + y, shape[1] - 1),
                          std::min(first.z + z, shape[2] - 1)};
          const std::size_t voxel = order_.index(cell);
          const uint32_t place = VoxelsView::place_in_brick({x, y, z});
          brick.fillings[place] = Filling::of(phantom_.material[voxel], phantom_.density_g_cm3[voxel],
                                              kerma_.empty() ? 0 : unlike_faces(cell, voxel));
          brick.zones[place] = zone_of_voxel_[voxel];
          if (!media_.empty()) brick.media[place] = brick.fillings[place].with_medium(media_[voxel]);
        }
      }
    }
    return brick;
  }

 private:
  /// The vacuum outside the grid is unlike anything in it.
  [[nodiscard]] uint32_t unlike_faces(Cell cell, std::size_t voxel) const {
    const auto axis_faces = [&](int at, int count, std::size_t stride) {
      return (at == 0 || unlike(voxel, voxel - stride) ? 1U : 0U) |
             (at == count - 1 || unlike(voxel, voxel + stride) ? 2U : 0U);
    };
    const std::array<int, 3>& shape = phantom_.grid.shape;
    return axis_faces(cell.x, shape[0], 1) | axis_faces(cell.y, shape[1], order_.row) << 2 |
           axis_faces(cell.z, shape[2], order_.layer) << 4;
  }

  [[nodiscard]] bool unlike(std::size_t first, std::size_t second) const {
    const auto differ = [](float a, float b) { return std::max(a, b) > 1.5f * std::min(a, b); };
    const uint8_t material = phantom_.material[first];
    const uint8_t other = phantom_.material[second];
    return differ(phantom_.density_g_cm3[first], phantom_.density_g_cm3[second]) ||
           (material != other && differ(kerma_[material], kerma_[other]));
  }

  const Phantom& phantom_;
  VoxelOrder order_;
  std::span<const float> kerma_;
  std::span<const uint16_t> media_;
  std::vector<uint16_t> zone_of_voxel_;
};

}  // namespace

VoxelsView empty_voxels_view(const Grid& grid) {
  const auto each_axis = [](auto value) {
    return Vec3{static_cast<float>(value(0)), static_cast<float>(value(1)), static_cast<float>(value(2))};
  };
  VoxelsView view{};
  view.shape = {grid.shape[0], grid.shape[1], grid.shape[2]};
  view.extent = each_axis([&](int axis) { return grid.shape[axis]; });
  view.voxel_cm = each_axis([&](int axis) { return grid.voxel_cm[axis]; });
  view.voxels_per_cm = each_axis([&](int axis) { return 1 / grid.voxel_cm[axis]; });
  view.brick_row = bricks_along(grid.shape[0]);
  view.brick_layer = view.brick_row * bricks_along(grid.shape[1]);
  return view;
}

Voxels::Voxels(const Phantom& phantom, std::span<const Zone> zones, std::span<const float> kerma,
               std::span<const uint16_t> media)
    : shape_(empty_voxels_view(phantom.grid)) {
  const BrickCutter cutter(phantom, zones, kerma, media);
  std::unordered_map<std::size_t, uint32_t> start_of_hash;
  const auto store = [&](const Brick& brick, std::size_t hash) {
    const auto [known, is_new] = start_of_hash.try_emplace(hash, static_cast<uint32_t>(fillings_.size()));
    if (!is_new &&
        std::memcmp(&fillings_[known->second], brick.fillings.data(), sizeof brick.fillings) == 0 &&
        std::memcmp(&zones_[known->second], brick.zones.data(), sizeof brick.zones) == 0 &&
        (media.empty() || std::memcmp(&media_[known->second], brick.media.data(), sizeof brick.media) == 0)) {
      return known->second;
    }
    if (fillings_.size() + kBrickVoxels > INT32_MAX) throw std::length_error("the phantom is too large");
    fillings_.insert(fillings_.end(), brick.fillings.begin(), brick.fillings.end());
    zones_.insert(zones_.end(), brick.zones.begin(), brick.zones.end());
    if (!media.empty()) media_.insert(media_.end(), brick.media.begin(), brick.media.end());
    return static_cast<uint32_t>(fillings_.size() - kBrickVoxels);
  };

  const auto first_of = [&](std::size_t index) {
    const auto brick = static_cast<int>(index);
    return Cell{brick % shape_.brick_row * kSide, brick % shape_.brick_layer / shape_.brick_row * kSide,
                brick / shape_.brick_layer * kSide};
  };
  constexpr uint32_t kRepeated = UINT32_MAX;
  brick_starts_.resize(std::size_t(shape_.brick_layer) * bricks_along(phantom.grid.shape[2]));
  const auto list_new = [&](std::size_t first, std::size_t end) {
    std::vector<std::size_t> own;
    for (std::size_t brick = first; brick < end; ++brick) {
      if (cutter.repeats(first_of(brick))) {
        brick_starts_[brick] = kRepeated;
      } else {
        own.push_back(brick);
      }
    }
    return own;
  };
  const auto to_cut =
      large_join<std::size_t>(map_blocks(brick_starts_.size(), list_new, kStepsPerTask / kBrickVoxels));

  // The bricks of a very thin grid could hold many times its voxels.
  const std::size_t room = std::min(to_cut.size() * kBrickVoxels, 2 * phantom.grid.voxel_count());
  claim_pages(reserve_large(fillings_, room));
  claim_pages(reserve_large(zones_, room));
  if (!media.empty()) claim_pages(reserve_large(media_, room));
  constexpr std::size_t kBricksAtOnce = 128;
  std::vector<Brick> bricks = large_vector<Brick>(std::min(to_cut.size(), kBricksAtOnce));
  std::vector<std::size_t> hashes(bricks.size());
  for (std::size_t first = 0; first < to_cut.size(); first += kBricksAtOnce) {
    const std::size_t size = std::min(to_cut.size() - first, kBricksAtOnce);
    run_tasks(size, [&](std::size_t i) {
      bricks[i] = cutter.cut(first_of(to_cut[first + i]));
      hashes[i] = bricks[i].hash();
      brick_starts_[to_cut[first + i]] = bricks[i].is_uniform() ? VoxelsView::kUniform : 0;
    });
    for (std::size_t i = 0; i < size; ++i) brick_starts_[to_cut[first + i]] |= store(bricks[i], hashes[i]);
  }
  for (std::size_t brick = 1; brick < brick_starts_.size(); ++brick) {
    if (brick_starts_[brick] == kRepeated) brick_starts_[brick] = brick_starts_[brick - 1];
  }
}

VoxelsView Voxels::view(TableMemory& memory) const {
  VoxelsView view = shape_;
  view.brick_starts = memory.place(brick_starts_);
  view.fillings = memory.place(fillings_);
  view.zones = memory.place(zones_);
  view.media = memory.place(media_);
  return view;
}

}  // namespace voxdose

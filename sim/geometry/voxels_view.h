#pragma once

#include "sim/geometry/box.h"

namespace voxdose {

/// What fills a voxel, in 32 bits: a float density with 5 exponent and 13 fraction bits (6e-5 relative),
/// six flags for the faces that border unlike matter, and the material.
struct Filling {
  static constexpr uint32_t kDensityBias = (127U - 25) << 23;  // Code 0, 3e-8 g/cm^3, stands for vacuum.

  uint32_t word;

  [[nodiscard]] HOST_DEVICE uint32_t material() const { return word & 0xFF; }
  /// Bit 2 * axis is the lower face, and the next bit the upper.
  [[nodiscard]] HOST_DEVICE uint32_t unlike_faces() const { return word >> 8 & 0x3F; }
  [[nodiscard]] HOST_DEVICE float density_g_cm3() const {
    const uint32_t code = word >> 14;
    return code == 0 ? 0 : float_from_bits((code << 10) + kDensityBias);
  }

  HOST_DEVICE static Filling of(uint32_t material, float density_g_cm3, uint32_t unlike_faces = 0) {
    const uint32_t code = density_g_cm3 == 0 ? 0 : (bits_of(density_g_cm3) - kDensityBias + 512) >> 10;
    return {code << 14 | unlike_faces << 8 | material};
  }
};

struct Cell {
  int x, y, z;

  [[nodiscard]] HOST_DEVICE Box box() const {
    const Vec3 low{static_cast<float>(x), static_cast<float>(y), static_cast<float>(z)};
    return {low, low + Vec3{1, 1, 1}};
  }
};

/// Returns the voxel of a position, which must be inside the grid.
HOST_DEVICE Cell cell_at(Vec3 position) {
  return {static_cast<int>(position.x), static_cast<int>(position.y), static_cast<int>(position.z)};
}

/// The order of a result's voxels, with x fastest.
struct VoxelOrder {
  int row, layer;  ///< The strides along y and z.

  [[nodiscard]] HOST_DEVICE uint32_t index(Cell c) const {
    return static_cast<uint32_t>(c.z * layer + c.y * row + c.x);
  }
  [[nodiscard]] HOST_DEVICE Cell cell(uint32_t voxel) const {
    const auto at = static_cast<int>(voxel);
    return {at % row, at % layer / row, at / layer};
  }
};

/// The phantom as transport reads it. Voxels are stored in bricks of 16^3, and equal bricks only once:
/// neighbours in any direction share cache lines, and uniform parts take no room.
struct VoxelsView {
  static constexpr int kBrickBits = 4;
  static constexpr int kBrickSide = 1 << kBrickBits;

  /// Marks the start of a brick that is the same throughout, and of which only one voxel is read.
  static constexpr uint32_t kUniform = 1;

  Cell shape;
  Vec3 extent;  ///< The same as floats.
  Vec3 voxel_cm;
  Vec3 voxels_per_cm;
  int brick_row, brick_layer;  ///< Strides of `brick_starts`.
  const uint32_t* brick_starts;
  const Filling* fillings;
  const uint16_t* zones;  ///< Laid out as `fillings`.
  const uint16_t* media;  ///< Laid out as `fillings`.

  [[nodiscard]] HOST_DEVICE Box bounds() const { return {{0, 0, 0}, extent}; }
  [[nodiscard]] HOST_DEVICE bool holds(Cell c) const {
    const auto below = [](int at, int count) {
      return static_cast<uint32_t>(at) < static_cast<uint32_t>(count);
    };
    return below(c.x, shape.x) && below(c.y, shape.y) && below(c.z, shape.z);
  }
  [[nodiscard]] HOST_DEVICE Filling filling(Cell c) const { return read_only(fillings + place(c)); }
  /// The zone of Woodcock tracking that holds the voxel.
  [[nodiscard]] HOST_DEVICE uint32_t zone(Cell c) const { return read_only(zones + place(c)); }
  /// The index of the voxel's ElectronMedium.
  [[nodiscard]] HOST_DEVICE uint32_t medium(Cell c) const { return read_only(media + place(c)); }

  HOST_DEVICE static uint32_t place_in_brick(Cell c) {
    constexpr int kMask = kBrickSide - 1;
    return static_cast<uint32_t>(((c.z & kMask) * kBrickSide + (c.y & kMask)) * kBrickSide + (c.x & kMask));
  }

 private:
  [[nodiscard]] HOST_DEVICE uint32_t place(Cell c) const {
    const int brick =
        (c.z >> kBrickBits) * brick_layer + (c.y >> kBrickBits) * brick_row + (c.x >> kBrickBits);
    const uint32_t start = read_only(brick_starts + brick);
    return start + (place_in_brick(c) & ((start & kUniform) - 1));
  }
};

/// The signs of a direction. A voxel's level is the sum of its indices with these signs, and so rises by one
/// at each face that is crossed along that direction.
struct Heading {
  int x = 0, y = 0, z = 0;

  HOST_DEVICE static Heading of(Vec3 direction) {
    const auto sign = [](float component) { return component < 0 ? -1 : 1; };
    return {sign(direction.x), sign(direction.y), sign(direction.z)};
  }

  [[nodiscard]] HOST_DEVICE int level(Cell cell) const { return x * cell.x + y * cell.y + z * cell.z; }
};

}  // namespace voxdose

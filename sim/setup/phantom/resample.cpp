#include "sim/setup/phantom/resample.h"

#include <cmath>
#include <utility>

#include "sim/core/host_memory.h"
#include "sim/core/parallel.h"
#include "sim/setup/solids/covering_grid.h"
#include "sim/setup/solids/overlaps.h"

namespace voxdose {
namespace {

constexpr double kSameFaceShare = 1e-3;  // Of a voxel.
constexpr double kSliverShare = 1e-4;    // Of a voxel: an overlap so small is rounding at the image's edge.

void copy_voxels(const MatterImage& image, Phantom& phantom) {
  constexpr std::size_t kOutside = kMaxVoxels;  // Above any sum of offsets that lie inside.
  const Grid& grid = phantom.grid;
  const Lattice& lattice = image.lattice;
  const Shears shears = shears_of(lattice);
  const auto strides = strides_of(lattice, shears);
  std::array<std::vector<std::size_t>, 3> offsets;
  for (std::size_t i = 0; i < 3; ++i) {
    const std::size_t axis = shears.axis[i];
    for (int index = 0; index < grid.shape[i]; ++index) {
      const double centre_cm = grid.corner_cm[i] + (index + 0.5) * grid.voxel_cm[i];
      const int own = lattice.index_at(axis, (centre_cm - lattice.origin_cm[i]) / lattice.step_cm[axis][i]);
      offsets[i].push_back(
          own < 0 || own >= lattice.shape[axis] ? kOutside : static_cast<std::size_t>(own) * strides[i]);
    }
  }
  run_tasks(offsets[2].size(), [&](std::size_t layer) {
    const std::size_t z = offsets[2][layer];
    std::size_t voxel = layer * offsets[1].size() * offsets[0].size();
    for (const std::size_t y : offsets[1]) {
      for (const std::size_t x : offsets[0]) {
        if (const std::size_t from = x + y + z; from < kOutside) {
          phantom.material[voxel] = image.material[from];
          phantom.density_g_cm3[voxel] = image.density_g_cm3[from];
        }
        ++voxel;
      }
    }
  });
}

float kept_density(double density_g_cm3, double covered) {
  return covered < kSliverShare ? 0 : static_cast<float>(density_g_cm3);
}

/// What has fallen into one voxel of the grid.
class Mixture {
 public:
  void add(std::uint8_t material, double density_g_cm3, double share) {
    const double part = share * density_g_cm3;
    if (part <= 0) return;
    if (parts_[material] == 0) present_[count_++] = material;
    parts_[material] += part;
  }

  /// Appends the materials to `ingredients`, returns the density, and starts afresh.
  double pour(std::vector<Ingredient>& ingredients) {
    double total = 0;
    for (std::size_t i = 0; i < count_; ++i) {
      ingredients.push_back({present_[i], std::exchange(parts_[present_[i]], 0)});
      total += ingredients.back().density_g_cm3;
    }
    count_ = 0;
    return total;
  }

 private:
  std::array<double, kMaxMaterials> parts_{};
  std::array<std::uint8_t, kMaxMaterials> present_{};
  std::size_t count_ = 0;
};

/// A first look at a voxel of the grid, which settles most: those that hold one material.
struct Poured {
  double density_g_cm3 = 0;
  double covered = 0;
  /// The bits that any of its materials' numbers has, and above them those that any lacks.
  std::uint32_t material_bits = 0;

  void add(std::uint32_t material, double density, double share) {
    covered += share;
    const double part = share * density;
    density_g_cm3 += part > 0 ? part : 0;
    material_bits |= material | (material ^ UINT8_MAX) << 8;
  }
  [[nodiscard]] bool is_mixed() const { return (material_bits & material_bits >> 8) != 0; }
};

/// The voxels of a layer that need a blend.
struct Unblended {
  std::vector<Ingredient> ingredients;
  std::vector<std::pair<std::size_t, std::size_t>> ends;  ///< Voxels, and where their ingredients end.
};

Unblended mix_layer(const MatterImage& image, const Overlaps& overlaps, int z, const Blender* blender,
                    Phantom& phantom) {
  const std::array<int, 3>& shape = phantom.grid.shape;
  const std::uint8_t* const materials = image.material.data();
  const float* const densities = image.density_g_cm3.data();
  Unblended left;
  Mixture mixture;
  std::vector<Poured> row;
  std::size_t voxel = phantom.grid.voxel_count() / shape[2] * z;
  for (int y = 0; y < shape[1]; ++y) {
    row.assign(shape[0], {});
    overlaps.visit_row(y, z, [=, poured = row.data()](int x, std::size_t from, double share) {
      poured[x].add(materials[from], densities[from], share);
    });
    for (int x = 0; x < shape[0]; ++x, ++voxel) {
      if (const Poured& plain = row[x]; !plain.is_mixed()) {
        phantom.density_g_cm3[voxel] = kept_density(plain.density_g_cm3, plain.covered);
        if (plain.density_g_cm3 > 0) phantom.material[voxel] = static_cast<std::uint8_t>(plain.material_bits);
        continue;
      }
      overlaps.visit(x, y, z, [&](std::size_t from, double share) {
        mixture.add(materials[from], densities[from], share);
      });
      const std::size_t first = left.ingredients.size();
      const float density = phantom.density_g_cm3[voxel] =
          kept_density(mixture.pour(left.ingredients), row[x].covered);
      const auto own = std::span(left.ingredients).subspan(first);
      if (own.empty()) continue;
      const bool may_blend =
          blender != nullptr && own.size() > 1 && density >= static_cast<float>(kMinDensityGCm3);
      if (const auto material = may_blend ? blender->match(own) : main_material(own)) {
        phantom.material[voxel] = *material;
        left.ingredients.resize(first);
      } else {
        left.ends.emplace_back(voxel, left.ingredients.size());
      }
    }
  }
  return left;
}

void mix_voxels(const MatterImage& image, Phantom& phantom, Blender* blender) {
  const Overlaps overlaps(image.lattice, phantom.grid);
  const auto mix = [&](std::size_t z) {
    return mix_layer(image, overlaps, static_cast<int>(z), blender, phantom);
  };
  // In order, so that the blends do not depend on the threads.
  for (const Unblended& layer : map_tasks(phantom.grid.shape[2], mix)) {
    for (std::size_t first = 0; const auto& [voxel, end] : layer.ends) {
      phantom.material[voxel] = blender->add(voxel, std::span(layer.ingredients).subspan(first, end - first));
      first = end;
    }
  }
}

}  // namespace

double mass_g(const MatterImage& image) {
  const Lattice& lattice = image.lattice;
  const auto width = [&](std::size_t axis, int i) {
    return lattice.face(axis, i + 1) - lattice.face(axis, i);
  };
  std::vector<double> widths(lattice.shape[0]);
  for (int i = 0; i < lattice.shape[0]; ++i) widths[i] = width(0, i);
  const auto add_layer = [&](double& sum, int k) {
    const float* densities = &image.density_g_cm3[lattice.voxel_count() / lattice.shape[2] * k];
    for (int j = 0; j < lattice.shape[1]; ++j, densities += widths.size()) {
      double row = 0;
#pragma omp simd reduction(+ : row)
      for (std::size_t i = 0; i < widths.size(); ++i) row += densities[i] * widths[i];
      sum += row * width(1, j) * width(2, k);
    }
  };
  return add_up<double>(lattice.shape[2], add_layer, 1) * std::abs(lattice.determinant_cm3());
}

bool shares_voxels(const Lattice& lattice, const Grid& grid) {
  if (!is_regular(lattice)) return false;
  const Shears shears = shears_of(lattice);
  const Extent extent = extent_of(lattice);
  for (std::size_t i = 0; i < 3; ++i) {
    const double own_cm = std::abs(lattice.step_cm[shears.axis[i]][i]);
    const double start = (grid.corner_cm[i] - extent.low_cm[i]) / own_cm;
    const double drift = grid.shape[i] * (grid.voxel_cm[i] / own_cm - 1);
    if (std::abs(start - std::round(start)) + std::abs(drift) > kSameFaceShare) return false;
  }
  return true;
}

Phantom resample(const MatterImage& image, const Grid& grid, Blender* blender) {
  Phantom phantom{.grid = grid,
                  .materials = {},
                  .material = large_vector<std::uint8_t>(grid.voxel_count()),
                  .density_g_cm3 = large_vector<float>(grid.voxel_count())};
  if (shares_voxels(image.lattice, grid)) {
    copy_voxels(image, phantom);
  } else {
    mix_voxels(image, phantom, blender);
  }
  return phantom;
}

}  // namespace voxdose

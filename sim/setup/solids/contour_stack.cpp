#include "sim/setup/solids/contour_stack.h"

#include <algorithm>
#include <cmath>

namespace voxdose {
namespace {

using namespace points;

/// A voxel's centre on a face between two slices goes to the upper one, however it was rounded.
constexpr double kFaceShiftCm = 1e-3;

/// The first of the positions start + i * step, for i from 0 to `count`, that is at least `bound`.
std::size_t first_from(double bound, double start, double step, int count) {
  const double index = step > 0 ? std::ceil((bound - start) / step) : start >= bound ? 0 : count;
  return static_cast<std::size_t>(std::clamp<double>(index, 0, count));
}

}  // namespace

ContourStack::ContourStack(std::span<const Structure> set, std::size_t index, const SliceHints& hints,
                           std::string_view where) {
  const Slicing slicing = find_slices(set, index, hints, where);
  normal_ = slicing.normal;
  const bool rows_cross_squarely = normal_[1] == 0 && normal_[2] == 0;
  across_ = rows_cross_squarely ? Point{0, 0, 1} : unit(cross(normal_, {1, 0, 0}));
  along_ = cross(across_, normal_);

  for (const ContourSlice& slice : slicing.slices) {
    std::vector<Polygon> polygons;
    for (const Contour* contour : slice.contours) {
      std::vector<Polygon::Corner> corners;
      for (const Point& corner : *contour) corners.push_back({dot(corner, along_), dot(corner, across_)});
      polygons.emplace_back(std::move(corners));
    }
    slabs_.push_back({slice.low_cm - kFaceShiftCm, slice.high_cm - kFaceShiftCm,
                      Section(std::move(polygons), set[index].is_xor)});
  }
}

void ContourStack::add_row(const Point& start_cm, const Grid& grid, std::size_t first_voxel,
                           Mask& mask) const {
  // Neither position falls along a row, so its runs come in order.
  const auto first_beyond = [&](const Point& axis, double cm) {
    return first_from(cm, dot(start_cm, axis), axis[0] * grid.voxel_cm[0], grid.shape[0]);
  };
  auto slab = std::ranges::upper_bound(slabs_, dot(start_cm, normal_), {}, &Slab::high_cm);
  for (; slab != slabs_.end(); ++slab) {
    const std::size_t enters = first_beyond(normal_, slab->low_cm);
    const std::size_t leaves = first_beyond(normal_, slab->high_cm);
    if (enters == static_cast<std::size_t>(grid.shape[0])) return;
    if (enters >= leaves) continue;
    const Crossings crossings = slab->section.crossings_at(dot(start_cm, across_));
    for (std::size_t i = 1; i < crossings.size(); i += 2) {
      const std::size_t first = std::max(enters, first_beyond(along_, crossings[i - 1]));
      const std::size_t end = std::min(leaves, first_beyond(along_, crossings[i]));
      if (first < end) mask.add(first_voxel + first, end - first);
    }
  }
}

Mask ContourStack::mask_on(const Grid& grid) const {
  const auto centre = [&](std::size_t axis, int index) {
    return grid.corner_cm[axis] + (index + 0.5) * grid.voxel_cm[axis];
  };
  Mask mask;
  std::size_t first_voxel = 0;
  for (int z = 0; z < grid.shape[2]; ++z) {
    for (int y = 0; y < grid.shape[1]; ++y) {
      add_row({centre(0, 0), centre(1, y), centre(2, z)}, grid, first_voxel, mask);
      first_voxel += static_cast<std::size_t>(grid.shape[0]);
    }
  }
  return mask;
}

BoxShape ContourStack::bounds() const {
  BoxShape box{{HUGE_VAL, HUGE_VAL, HUGE_VAL}, {-HUGE_VAL, -HUGE_VAL, -HUGE_VAL}};
  for (const Slab& slab : slabs_) {
    for (const auto& polygon : slab.section.polygons()) {
      for (const auto& [along_cm, across_cm] : polygon.corners()) {
        for (std::size_t i = 0; i < 3; ++i) {
          const double cm = along_cm * along_[i] + across_cm * across_[i];
          const std::array ends = {cm + slab.low_cm * normal_[i], cm + slab.high_cm * normal_[i]};
          box.min_cm[i] = std::min({box.min_cm[i], ends[0], ends[1]});
          box.max_cm[i] = std::max({box.max_cm[i], ends[0], ends[1]});
        }
      }
    }
  }
  return box;
}

double ContourStack::volume_cm3() const {
  double volume = 0;
  for (const Slab& slab : slabs_) volume += slab.section.area_cm2() * (slab.high_cm - slab.low_cm);
  return volume;
}

std::size_t ContourStack::gap_count() const {
  std::size_t gaps = 0;
  for (std::size_t i = 1; i < slabs_.size(); ++i)
    gaps += slabs_[i].low_cm > slabs_[i - 1].high_cm + kFaceShiftCm ? 1 : 0;
  return gaps;
}

}  // namespace voxdose

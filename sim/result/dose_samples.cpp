#include "sim/result/dose_samples.h"

#include <algorithm>
#include <bit>
#include <cassert>
#include <iterator>

#include "sim/core/host_memory.h"
#include "sim/result/mask_blocks.h"

namespace voxdose {
namespace {

bool has_known_dose(std::size_t voxel, const VoxelDoses& doses) {
  return doses.known.empty() || doses.known[voxel] != 0;
}

bool has_known_doses(const Mask& mask, const VoxelDoses& doses) {
  bool is_known = true;
  if (!doses.known.empty())
    mask.for_each_voxel([&](std::size_t voxel) { is_known = is_known && doses.known[voxel] != 0; });
  return is_known;
}

/// The dose within one voxel.
struct SlopedDose {
  double mean = 0;
  Point slope{};  ///< Per voxel.

  [[nodiscard]] double at(const Point& offset) const { return mean + points::dot(slope, offset); }
  /// How far the dose at the corners is from the mean.
  [[nodiscard]] double reach() const {
    return (std::abs(slope[0]) + std::abs(slope[1]) + std::abs(slope[2])) / 2;
  }
};

/// A voxel's dose is its mean, so this keeps that and adds a slope, as finite-volume methods do. Trilinear
/// interpolation would blur a penumbra a second time, and mix the doses on both sides of an interface.
///
/// The slope is van Leer's monotonized central one (J. Comput. Phys. 23, 276), which is exact in a linear
/// gradient and 0 at a peak. It is then reduced until no corner lies outside the neighbours' doses. Air and
/// voxels without a known dose have no slope, and give none to their neighbours.
SlopedDose sloped_dose(std::size_t voxel, const std::array<int, 3>& shape, const VoxelDoses& doses) {
  const auto is_trusted = [&](std::size_t at) {
    return !doses.matter.is_thin(at) && has_known_dose(at, doses);
  };
  SlopedDose dose{doses.dose(voxel)};
  if (dose.mean == 0 || !is_trusted(voxel)) return dose;
  double rise = 0;
  double fall = 0;
  std::size_t uphill = voxel;  // The neighbour beyond the highest corner.
  std::size_t stride = 1;
  auto rest = static_cast<std::uint32_t>(voxel);
  for (std::size_t i = 0; i < 3; stride *= shape[i++]) {
    const auto size = static_cast<std::uint32_t>(shape[i]);
    const std::uint32_t index = rest % size;
    rest /= size;
    if (index == 0 || index + 1 == size || !is_trusted(voxel - stride) || !is_trusted(voxel + stride))
      continue;
    const double before = dose.mean - doses.dose(voxel - stride);
    const double after = doses.dose(voxel + stride) - dose.mean;
    if (before == 0 || after == 0 || (before > 0) != (after > 0)) continue;
    dose.slope[i] = std::copysign(
        std::min({2 * std::abs(before), 2 * std::abs(after), std::abs(before + after) / 2}), after);
    rise = std::max({rise, after, -before});
    fall = std::max({fall, before, -after});
    uphill = after > 0 ? uphill + stride : uphill - stride;
  }
  const double reach = dose.reach();
  const std::size_t downhill = 2 * voxel - uphill;
  if (reach > rise && is_trusted(uphill)) rise = std::max(rise, doses.dose(uphill) - dose.mean);
  if (reach > fall && is_trusted(downhill)) fall = std::max(fall, dose.mean - doses.dose(downhill));
  if (const double room = std::min(rise, fall); reach > room)
    dose.slope = points::scaled(dose.slope, room / reach);
  return dose;
}

/// How many of a voxel's points become samples: all in a small solid, and one in a very large one.
std::size_t samples_per_voxel(const RegionSolid& solid) {
  constexpr std::size_t kEnough = 1 << 19;
  constexpr std::size_t kMost = 1 << 21;
  const std::size_t voxels = solid.inner.voxel_count() + solid.cut.size();
  const std::size_t wanted = std::max(kEnough / voxels, std::min<std::size_t>(8, kMost / voxels));
  return std::clamp<std::size_t>(std::bit_floor(wanted), 1, solid.points);
}

/// Tells the cut voxels that lend a region no dose. Beside a region of tissue these are the air and the
/// vacuum outside its own voxels, whose dose is noise or 0. It borrows both arguments.
auto air_beside(const Mask& mask, const Matter& matter) {
  std::size_t thin = 0;
  mask.for_each_voxel([&](std::size_t voxel) { thin += matter.is_thin(voxel) ? 1 : 0; });
  return [&mask, &matter, is_tissue = 2 * thin < mask.voxel_count()](std::size_t voxel) {
    if (is_tissue ? !matter.is_thin(voxel) : matter.density_g_cm3(voxel) > 0) return false;
    const auto next = std::ranges::upper_bound(mask.runs(), voxel, {}, &VoxelRun::first);
    return next == mask.runs().begin() || voxel - std::prev(next)->first >= std::prev(next)->count;
  };
}

/// The samples of a part of a region. Their mean is not set.
struct PartSamples : DoseSamples {
  double sum = 0;        ///< Of the doses at all its points,
  std::size_t held = 0;  ///< and their number.
  double highest_in_tissue = 0;

  void widen(double low, double high, bool is_tissue) {
    lowest = std::min(lowest, low);
    highest = std::max(highest, high);
    if (is_tissue) highest_in_tissue = std::max(highest_in_tissue, high);
  }
};

DoseSamples pooled(const std::vector<PartSamples>& parts) {
  DoseSamples all{large_join<double>(parts, &PartSamples::doses)};
  double sum = 0;
  std::size_t held = 0;
  for (const PartSamples& part : parts) {
    all.count += part.count;
    all.lowest = std::min(all.lowest, part.lowest);
    all.highest = std::max(all.highest, part.highest);
    sum += part.sum;
    held += part.held;
  }
  if (held > 0) all.mean = sum / double(held);
  return all;
}

/// Also raises `highest_in_tissue` to the highest dose outside thin matter.
DoseSamples sample_true_shape(const Region& region, const VoxelDoses& doses, double& highest_in_tissue) {
  const RegionSolid& solid = *region.solid;
  const std::vector<Point> offsets = points_in_voxel(solid.points);
  const std::size_t stride = solid.points / samples_per_voxel(solid);
  const auto widen = [&](PartSamples& part, std::size_t voxel, double lowest, double highest) {
    part.widen(std::max(lowest, 0.0), highest, !doses.matter.is_thin(voxel));
  };
  // The voxels take turns at the points, so that the doses do not come in steps.
  std::vector<PartSamples> parts = map_blocks(solid.inner, [&](const Mask& voxels, std::size_t turn) {
    PartSamples part;
    part.doses.reserve(voxels.voxel_count() * (solid.points / stride));
    part.held = voxels.voxel_count() * solid.points;
    voxels.for_each_voxel([&](std::size_t voxel) {
      const SlopedDose dose = sloped_dose(voxel, solid.grid_shape, doses);
      part.sum += dose.mean * solid.points;
      widen(part, voxel, dose.mean - dose.reach(), dose.mean + dose.reach());
      for (std::size_t point = turn++ & (stride - 1); point < solid.points; point += stride)
        part.add(dose.at(offsets[point]));
    });
    return part;
  });

  const auto is_left_out = air_beside(region.mask, doses.matter);
  std::vector<std::size_t> places;
  for (std::size_t place = 0; place < solid.cut.size(); ++place) {
    if (!is_left_out(solid.cut[place])) places.push_back(place);
  }
  const auto sample_cut = [&](std::size_t first, std::size_t end) {
    PartSamples part;
    for (std::size_t i = first; i < end; ++i) {
      const std::size_t voxel = solid.cut[places[i]];
      const SlopedDose dose = sloped_dose(voxel, solid.grid_shape, doses);
      const std::size_t turn = solid.inner.voxel_count() + i;
      for (std::size_t point = 0; point < solid.points; ++point) {
        if (!solid.holds(places[i], point)) continue;
        const double here = dose.at(offsets[point]);
        part.sum += here;
        ++part.held;
        widen(part, voxel, here, here);
        if (((point ^ turn) & (stride - 1)) == 0) part.add(here);
      }
    }
    return part;
  };
  std::ranges::move(map_blocks(places.size(), sample_cut, kStepsPerTask / solid.points),
                    std::back_inserter(parts));

  PartSamples& tips = parts.emplace_back();
  for (Point offset : solid.tips) {
    std::size_t voxel = 0;
    for (const std::size_t i : {2U, 1U, 0U}) {
      voxel = voxel * solid.grid_shape[i] + static_cast<std::size_t>(offset[i]);
      offset[i] -= std::floor(offset[i]) + 0.5;
    }
    if (!has_known_dose(voxel, doses) || is_left_out(voxel)) continue;
    const double here = sloped_dose(voxel, solid.grid_shape, doses).at(offset);
    widen(tips, voxel, here, here);
  }
  for (const PartSamples& part : parts)
    highest_in_tissue = std::max(highest_in_tissue, part.highest_in_tissue);
  return pooled(parts);
}

}  // namespace

void DoseSamples::limit_to(double ceiling) {
  if (highest <= ceiling) return;
  run_steps(doses.size(), [&](std::size_t i) { doses[i] = std::min(doses[i], ceiling); });
  lowest = std::min(lowest, ceiling);
  highest = ceiling;
}

DoseSamples sample_voxels(const Mask& mask, const DoseAt& dose_at) {
  assert(mask.voxel_count() > 0);
  return pooled(map_blocks(mask, [&](const Mask& voxels, std::size_t /*before*/) {
    PartSamples part;
    part.held = voxels.voxel_count();
    voxels.for_each_voxel([&](std::size_t voxel) {
      const double dose = dose_at(voxel);
      part.add(dose);
      part.sum += dose;
      part.widen(dose, dose, false);
    });
    return part;
  }));
}

std::optional<DoseSamples> sample_region(const Region& region, const VoxelDoses& doses) {
  if (!has_known_doses(region.mask, doses)) return std::nullopt;
  const auto hottest = find_maximum(region.mask, doses);
  double maximum = hottest ? doses.dose(*hottest) : HUGE_VAL;
  DoseSamples samples;
  if (region.solid && has_known_doses(region.solid->inner, doses) &&
      std::ranges::all_of(region.solid->cut, [&](std::size_t voxel) { return has_known_dose(voxel, doses); }))
    samples = sample_true_shape(region, doses, maximum);
  if (samples.count == 0) samples = sample_voxels(region.mask, doses.dose);
  samples.limit_to(maximum);
  samples.is_highest_noise = !hottest && samples.highest > 0;
  return samples;
}

}  // namespace voxdose

#include "sim/setup/solids/coverage.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "sim/core/parallel.h"
#include "sim/setup/solids/overlaps.h"

namespace voxdose {
namespace {

constexpr float kSliverShare = 2e-4F;  // Of a voxel: so little is the rounding of a file's positions.
constexpr double kSampledRows = 1e5;

/// The voxels that a box meets.
Block voxels_in(const BoxShape& box, const Grid& grid) {
  Block range;
  for (std::size_t i = 0; i < 3; ++i) {
    const auto place = [&](double cm) {
      return std::clamp<double>((cm - grid.corner_cm[i]) / grid.voxel_cm[i], 0, grid.shape[i]);
    };
    range.low[i] = static_cast<int>(place(box.min_cm[i]));
    range.high[i] = static_cast<int>(std::ceil(place(box.max_cm[i])));
  }
  return range;
}

/// How many points of each voxel of a row lie inside, where `inside` is on a grid of n^3 points a voxel.
std::vector<int> count_points(const Mask& inside, std::uint32_t voxels, std::uint32_t n) {
  std::vector<int> counts(voxels);
  for (const auto [first, count] : inside.runs()) {
    for (std::uint32_t from = first, to = 0; from < first + count; from = to) {
      to = std::min(first + count, (from / n + 1) * n);
      counts[from / n % voxels] += static_cast<int>(to - from);
    }
  }
  return counts;
}

/// Calls visit(label, lowest corner, highest corner), in the lattice's coordinates, for each run of one label
/// in a row.
template <class Visit>
void for_each_run(const Lattice& lattice, std::span<const float> labels, Visit visit) {
  const auto corner = [&](int x, int y, int z) {
    return Point{lattice.face(0, x), lattice.face(1, y), lattice.face(2, z)};
  };
  const float* row = labels.data();
  for (int z = 0; z < lattice.shape[2]; ++z) {
    for (int y = 0; y < lattice.shape[1]; ++y, row += lattice.shape[0]) {
      for (int first = 0, end = 0; first < lattice.shape[0]; first = end) {
        for (++end; end < lattice.shape[0] && row[end] == row[first];) ++end;
        visit(row[first], corner(first, y, z), corner(end, y + 1, z + 1));
      }
    }
  }
}

/// Labels and their shares of one voxel of the grid. A label may come more than once.
using LabelShares = std::vector<std::pair<float, double>>;

/// Adds the voxel to the solids that have its labels. `centre` is the label at its centre, if it has one.
void add_voxel(std::uint32_t voxel, const LabelShares& labels, std::optional<float> centre,
               const std::multimap<float, std::size_t>& solids_of_label, std::vector<Coverage>& coverages) {
  const auto solids_of = [&](float label) {
    const auto [first, end] = solids_of_label.equal_range(label);
    return std::ranges::subrange(first, end) | std::views::values;
  };
  std::map<std::size_t, double> shares;
  for (const auto& [label, share] : labels) {
    if (share <= 0) continue;
    for (const std::size_t solid : solids_of(label)) shares[solid] += share;
  }
  for (const auto& [solid, share] : shares) {
    const bool holds_centre = centre && std::ranges::count(solids_of(*centre), solid) > 0;
    coverages[solid].add({voxel, static_cast<float>(share), holds_centre});
  }
}

}  // namespace

void Coverage::add(const CutVoxel& voxel) {
  if (voxel.share > 1 - kSliverShare) {
    whole.add(voxel.voxel, 1);
  } else if (voxel.share > 0) {
    cut.push_back(voxel);
  }
}

double Coverage::share_of(std::size_t voxel) const {
  const auto found = std::ranges::lower_bound(cut, voxel, {}, &CutVoxel::voxel);
  if (found != cut.end() && found->voxel == voxel) return found->share;
  return holds(whole, voxel) ? 1 : 0;
}

std::array<int, 3> indices_of(std::size_t voxel, const Grid& grid) {
  const auto columns = static_cast<std::size_t>(grid.shape[0]);
  const auto rows = static_cast<std::size_t>(grid.shape[1]);
  return {int(voxel % columns), int(voxel / columns % rows), int(voxel / columns / rows)};
}

Point centre_of(const std::array<int, 3>& indices, const Grid& grid) {
  Point centre = grid.corner_cm;
  for (std::size_t i = 0; i < 3; ++i) centre[i] += (indices[i] + 0.5) * grid.voxel_cm[i];
  return centre;
}

std::optional<Shape> shape_of(const Volume& volume) {
  using namespace points;
  const auto& [u, v, w] = volume.step_cm;
  const Point& centre = volume.origin_cm;
  if (volume.form == VolumeForm::kCylinder)
    return CylinderShape{minus(centre, w), plus(centre, w), length(u)};
  const Point size = {u[0], v[1], w[2]};
  if (volume.form == VolumeForm::kBall) return EllipsoidShape{centre, size};
  if (volume.activity.size() > 1) return std::nullopt;
  return BoxShape{minus(centre, scaled(size, 0.5)), plus(centre, scaled(size, 0.5))};
}

Coverage coverage_of(const Shape& shape, const Grid& grid) {
  Coverage coverage;
  std::vector<VoxelRun> runs;
  const auto filled = [&](std::uint32_t /*layer*/, std::size_t first, std::size_t count) {
    runs.push_back({static_cast<std::uint32_t>(first), static_cast<std::uint32_t>(count)});
  };
  const auto shared = [&](std::size_t voxel, std::span<const LayerShare> shares) {
    coverage.cut.push_back({static_cast<std::uint32_t>(voxel),
                            static_cast<float>(shares[shares[0].layer == kBaseLayer ? 1 : 0].share),
                            holds(shape, centre_of(indices_of(voxel, grid), grid))});
  };
  visit_layers({&shape, 1}, grid, {filled, shared});
  std::ranges::sort(runs, {}, &VoxelRun::first);
  for (const VoxelRun& run : runs) coverage.whole.add(run.first, run.count);
  std::ranges::sort(coverage.cut, {}, &CutVoxel::voxel);
  return coverage;
}

Coverage sampled_coverage(const CentresInside& centres_inside, const BoxShape& bounds, const Grid& grid) {
  const auto [low, high] = voxels_in(bounds, grid);
  const int voxels = high[0] - low[0];
  const double rows = std::max(1, (high[1] - low[1]) * (high[2] - low[2]));
  const int n = std::clamp(static_cast<int>(std::sqrt(kSampledRows / rows)), 3, 15) | 1;  // One is central.
  const int row_points = voxels * n;
  const auto cover_layer = [&](std::size_t layer) {
    const int z = low[2] + static_cast<int>(layer);
    Coverage coverage;
    for (int y = low[1]; y < high[1]; ++y) {
      const Point corner_cm =
          points::minus(centre_of({low[0], y, z}, grid), points::scaled(grid.voxel_cm, 0.5));
      const Mask inside =
          centres_inside({{row_points, n, n}, points::scaled(grid.voxel_cm, 1.0 / n), corner_cm});
      if (inside.voxel_count() == 0) continue;
      const std::vector<int> counts = count_points(inside, voxels, n);
      for (int x = 0; x < voxels; ++x) {
        const bool is_cut = counts[x] > 0 && counts[x] < n * n * n;
        coverage.add({index_of(low[0] + x, y, z, grid), float(counts[x]) / float(n * n * n),
                      is_cut && holds(inside, n * n / 2 * row_points + x * n + n / 2)});
      }
    }
    return coverage;
  };
  Coverage all;
  for (const Coverage& layer : map_tasks(voxels > 0 ? std::max(0, high[2] - low[2]) : 0, cover_layer)) {
    for (const auto [first, count] : layer.whole.runs()) all.whole.add(first, count);
    all.cut.insert(all.cut.end(), layer.cut.begin(), layer.cut.end());
  }
  return all;
}

std::map<float, double> label_volumes_cm3(const Lattice& lattice, std::span<const float> labels) {
  const double unit_cm3 = std::abs(lattice.determinant_cm3());
  std::map<float, double> volumes;
  for_each_run(lattice, labels, [&](float label, const Point& low, const Point& high) {
    double run_cm3 = unit_cm3;
    for (std::size_t i = 0; i < 3; ++i) run_cm3 *= high[i] - low[i];
    volumes[label] += run_cm3;
  });
  return volumes;
}

std::vector<Coverage> coverage_of_labels(const Lattice& lattice, std::span<const float> labels,
                                         const std::multimap<float, std::size_t>& solids_of_label,
                                         std::size_t count, const Grid& grid) {
  std::vector<Coverage> coverages(count);
  BoxShape labelled = kNoBox;
  for_each_run(lattice, labels, [&](float label, const Point& low, const Point& high) {
    if (solids_of_label.contains(label)) labelled = enclosing(enclosing(labelled, low), high);
  });
  if (labelled.min_cm == kNoBox.min_cm) return coverages;
  // The overlaps of a slanted image blur its edge.
  const double blur_cm = shears_of(lattice).is_aligned() ? 0 : points::length(grid.voxel_cm);
  const auto [low, high] =
      voxels_in(grown(bounds_of(lattice, labelled.min_cm, labelled.max_cm), blur_cm), grid);
  const Overlaps overlaps(lattice, grid);
  const VoxelFinder finder(lattice);
  LabelShares shares;
  for (int z = low[2]; z < high[2]; ++z) {
    for (int y = low[1]; y < high[1]; ++y) {
      for (int x = low[0]; x < high[0]; ++x) {
        shares.clear();
        overlaps.visit(x, y, z, [&](std::size_t from, double share) {
          // Labels come in runs, so a run's shares are summed before its solids are looked up.
          if (shares.empty() || shares.back().first != labels[from]) shares.emplace_back(labels[from], 0);
          shares.back().second += share;
        });
        const auto centre = finder.voxel_at(centre_of({x, y, z}, grid));
        add_voxel(index_of(x, y, z, grid), shares, centre ? std::optional(labels[*centre]) : std::nullopt,
                  solids_of_label, coverages);
      }
    }
  }
  return coverages;
}

}  // namespace voxdose

#include "sim/setup/solids/contour_stack.h"
#include "sim/core/parallel.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <memory>

namespace voxdose {
namespace {

using namespace points;

/// A voxel's centre on a face between two slices goes to the upper one, however it was rounded.
constexpr double kFaceShiftCm = 1e-3;

/// An edge whose slope to the lines is below this would be stepped by them, unless they part at its ends.
constexpr double kFlatSlope = 0.5;

// What the contours of one slice enclose is found line by line: each line runs "along" the plane, at one
// position "across" it.

constexpr std::size_t kEdgesPerBand = 8;
constexpr std::size_t kMaxBands = 64;
constexpr std::size_t kUsualCrossings = 8;
constexpr double kLinesForArea = 500;
/// Two outlines that lie this close together on average are one outline, rounded in two ways.
constexpr double kSameOutlineCm = 0.005;
/// A hole may stick out of its outline by this share of its own area, and of the area that it leaves.
constexpr double kMaxShareOutside = 0.02;

/// The parts of a line for which keep(is in a, is in b) holds.
template <class Keep>
Crossings combined(const Crossings& a, const Crossings& b, Keep keep) {
  Crossings both;
  for (std::size_t i = 0, j = 0; i < a.size() || j < b.size();) {
    const bool is_next_in_a = j == b.size() || (i < a.size() && a[i] < b[j]);
    const double at = is_next_in_a ? a[i++] : b[j++];
    if (keep(i % 2 == 1, j % 2 == 1) != (both.size() % 2 == 1)) both.push_back(at);
  }
  return both;
}

/// Sums strips, each as long as the line through its middle. That is exact if the strips are bounded at every
/// corner and no edges cross. Strips far narrower than the whole are joined.
template <class CrossingsAt>
double area_between(std::vector<double> bounds_cm, CrossingsAt crossings_at) {
  std::ranges::sort(bounds_cm);
  bounds_cm.erase(std::ranges::unique(bounds_cm).begin(), bounds_cm.end());
  const double widest_cm = (bounds_cm.back() - bounds_cm.front()) / kLinesForArea;
  double area = 0;
  for (std::size_t low = 0, high = 1; high < bounds_cm.size(); low = high++) {
    while (high + 1 < bounds_cm.size() && bounds_cm[high + 1] - bounds_cm[low] < widest_cm) ++high;
    const Crossings crossings = crossings_at((bounds_cm[low] + bounds_cm[high]) / 2);
    for (std::size_t i = 1; i < crossings.size(); i += 2)
      area += (crossings[i] - crossings[i - 1]) * (bounds_cm[high] - bounds_cm[low]);
  }
  return area;
}

/// A point is inside if a ray from it crosses an odd number of edges, so a keyhole may wind either way.
class Polygon {
 public:
  using Corner = std::array<double, 2>;  ///< Along and across, in cm.

  explicit Polygon(std::vector<Corner> corners)
      : corners_(std::move(corners)),
        low_(corners_[0]),
        high_(corners_[0]),
        bands_(std::min(1 + corners_.size() / kEdgesPerBand, kMaxBands)) {
    for (const Corner& corner : corners_) {
      low_ = {std::min(low_[0], corner[0]), std::min(low_[1], corner[1])};
      high_ = {std::max(high_[0], corner[0]), std::max(high_[1], corner[1])};
    }
    for (std::size_t i = 0; i < corners_.size(); ++i) {
      const Corner& from = corners_[i];
      const Corner& to = corners_[(i + 1) % corners_.size()];
      perimeter_cm_ += std::hypot(to[0] - from[0], to[1] - from[1]);
      if (from[1] == to[1]) continue;
      const std::size_t last = band_at(std::max(from[1], to[1]));
      for (std::size_t band = band_at(std::min(from[1], to[1])); band <= last; ++band)
        bands_[band].push_back(i);
    }
    std::vector<double> bounds_cm;
    add_corners_across(bounds_cm);
    area_cm2_ = area_between(std::move(bounds_cm), [&](double cm) { return crossings_at(cm); });
  }

  [[nodiscard]] Crossings crossings_at(double across_cm) const {
    Crossings crossings;
    if (across_cm < low_[1] || across_cm >= high_[1]) return crossings;
    crossings.reserve(kUsualCrossings);
    for (const std::size_t i : bands_[band_at(across_cm)]) {
      const Corner& from = corners_[i];
      const Corner& to = corners_[i + 1 < corners_.size() ? i + 1 : 0];
      // An edge owns its lower end only, so a line through a corner still crosses an even number.
      if ((from[1] <= across_cm) != (to[1] <= across_cm))
        crossings.push_back(from[0] + (across_cm - from[1]) / (to[1] - from[1]) * (to[0] - from[0]));
    }
    std::ranges::sort(crossings);
    return crossings;
  }

  /// Whether it lies within a larger polygon, but for the rounding of their corners.
  [[nodiscard]] bool is_within(const Polygon& outer) const {
    for (std::size_t i = 0; i < 2; ++i) {
      const double middle_cm = (low_[i] + high_[i]) / 2;
      if (middle_cm < outer.low_[i] || middle_cm > outer.high_[i]) return false;
    }
    std::vector<double> bounds_cm;
    outer.add_corners_across(bounds_cm);
    std::erase_if(bounds_cm, [&](double cm) { return cm < low_[1] || cm > high_[1]; });
    add_corners_across(bounds_cm);
    const double outside_cm2 = area_between(std::move(bounds_cm), [&](double cm) {
      return combined(crossings_at(cm), outer.crossings_at(cm), std::greater());
    });
    const double left_cm2 = outer.area_cm2_ - (area_cm2_ - outside_cm2);
    return left_cm2 > kSameOutlineCm * perimeter_cm_ &&
           outside_cm2 <= kMaxShareOutside * std::min(area_cm2_, left_cm2);
  }

  [[nodiscard]] double area_cm2() const { return area_cm2_; }

  void add_corners_across(std::vector<double>& across_cm) const {
    for (const Corner& corner : corners_) across_cm.push_back(corner[1]);
  }

 private:
  [[nodiscard]] std::size_t band_at(double across_cm) const {
    const double share = (across_cm - low_[1]) / (high_[1] - low_[1]);
    return std::min(static_cast<std::size_t>(share * static_cast<double>(bands_.size())), bands_.size() - 1);
  }

  std::vector<Corner> corners_;
  Corner low_{};
  Corner high_{};
  /// For each of some equal bands across the polygon, the first corners of the edges that reach into it.
  std::vector<std::vector<std::size_t>> bands_;
  double perimeter_cm_ = 0;
  double area_cm2_ = 0;
};

/// A polygon within another is a hole, and one within a hole is an island. Polygons that cross or coincide
/// are joined.
class Section {
 public:
  /// With `is_xor`, a point is instead inside if an odd number of the polygons hold it.
  Section(std::vector<Polygon> polygons, bool is_xor) : polygons_(std::move(polygons)), is_xor_(is_xor) {
    std::ranges::sort(polygons_, std::greater(), &Polygon::area_cm2);
    std::vector<Part> nested;  // For each polygon, those directly within it.
    std::vector<std::size_t> depths;
    for (std::size_t i = 0; i < polygons_.size(); ++i) {
      // The depth is that of the longest chain of polygons around it, so a second copy of one adds nothing.
      std::vector<std::size_t> around;
      std::size_t depth = 0;
      for (std::size_t larger = 0; larger < i && !is_xor; ++larger) {
        if (!polygons_[i].is_within(polygons_[larger])) continue;
        around.push_back(larger);
        depth = std::max(depth, depths[larger] + 1);
      }
      for (const std::size_t larger : around) {
        if (depths[larger] + 1 == depth) nested[larger].holes.push_back(i);
      }
      nested.push_back({.outline = i});
      depths.push_back(depth);
    }
    for (Part& part : nested) {
      if (depths[part.outline] % 2 == 0) parts_.push_back(std::move(part));
    }
  }

  [[nodiscard]] Crossings crossings_at(double across_cm) const {
    Crossings all;
    for (const Part& part : parts_) {
      Crossings own = polygons_[part.outline].crossings_at(across_cm);
      if (own.empty()) continue;
      for (const std::size_t hole : part.holes) {
        if (const Crossings cut = polygons_[hole].crossings_at(across_cm); !cut.empty())
          own = combined(own, cut, std::greater());
      }
      all = all.empty() ? std::move(own)
                        : combined(all, own, [&](bool a, bool b) { return is_xor_ ? a != b : a || b; });
    }
    return all;
  }

  /// Accurate to about 0.1%.
  [[nodiscard]] double area_cm2() const {
    if (polygons_.size() == 1) return polygons_[0].area_cm2();
    std::vector<double> bounds_cm;
    for (const Polygon& polygon : polygons_) polygon.add_corners_across(bounds_cm);
    return area_between(std::move(bounds_cm), [&](double cm) { return crossings_at(cm); });
  }

 private:
  /// Indices into the polygons.
  struct Part {
    std::size_t outline = 0;
    std::vector<std::size_t> holes{};
  };

  std::vector<Polygon> polygons_;
  std::vector<Part> parts_;
  bool is_xor_;
};

}  // namespace

ContourStack::ContourStack(std::span<const Structure> set, std::size_t index, const SliceHints& hints,
                           std::string_view where) {
  const Slicing slicing = find_slices(set, index, hints, where);
  normal_ = slicing.normal;
  const bool rows_cross_squarely = normal_[1] == 0 && normal_[2] == 0;
  across_ = rows_cross_squarely ? Point{0, 0, 1} : unit(cross(normal_, {1, 0, 0}));
  along_ = cross(across_, normal_);

  slabs_.resize(slicing.slices.size());
  std::vector<BoxShape> boxes(slabs_.size());
  std::vector<double> areas_cm2(slabs_.size());
  run_tasks(slabs_.size(), [&](std::size_t place) {
    const ContourSlice& slice = slicing.slices[place];
    BoxShape box = kNoBox;
    std::vector<Polygon> polygons;
    std::vector<double> flat_corners_cm;
    std::vector<Polygon::Corner> all_corners;
    for (const Contour* contour : slice.contours) {
      std::vector<Polygon::Corner> corners;
      corners.reserve(contour->size());
      for (const Point& corner : *contour) {
        const auto [along_cm, across_cm] =
            corners.emplace_back(Polygon::Corner{dot(corner, along_), dot(corner, across_)});
        const Point in_plane = plus(scaled(along_, along_cm), scaled(across_, across_cm));
        for (const double cm : {slice.low_cm, slice.high_cm})
          box = enclosing(box, plus(in_plane, scaled(normal_, cm)));
      }
      for (std::size_t i = 0; i < corners.size(); ++i) {
        const Polygon::Corner& from = corners[i];
        const Polygon::Corner& to = corners[(i + 1) % corners.size()];
        if (std::abs(to[1] - from[1]) < kFlatSlope * std::abs(to[0] - from[0]))
          flat_corners_cm.insert(flat_corners_cm.end(), {from[1], to[1]});
      }
      all_corners.insert(all_corners.end(), corners.begin(), corners.end());
      polygons.emplace_back(std::move(corners));
    }
    // Shared, since a plan and its structures are copied several times.
    auto section = std::make_shared<const Section>(std::move(polygons), set[index].is_xor);
    boxes[place] = box;
    areas_cm2[place] = section->area_cm2();
    slabs_[place] = {slice.low_cm - kFaceShiftCm, slice.high_cm - kFaceShiftCm,
                     std::bind_front(&Section::crossings_at, std::move(section)), std::move(flat_corners_cm),
                     std::move(all_corners)};
  });
  for (std::size_t i = 0; i < slabs_.size(); ++i) {
    bounds_ = enclosing(enclosing(bounds_, boxes[i].min_cm), boxes[i].max_cm);
    volume_cm3_ += areas_cm2[i] * (slabs_[i].high_cm - slabs_[i].low_cm);
    if (i > 0 && slabs_[i].low_cm > slabs_[i - 1].high_cm + kFaceShiftCm) ++gap_count_;
  }
}

Point ContourStack::farthest_cm(const Point& direction) const {
  const Point rate = {dot(direction, along_), dot(direction, across_), dot(direction, normal_)};
  Point best{};
  double most = -HUGE_VAL;
  for (const Slab& slab : slabs_) {
    const double face_cm = (rate[2] > 0 ? slab.high_cm : slab.low_cm) + kFaceShiftCm;
    for (const auto [along_cm, across_cm] : slab.corners) {
      const double reach = dot({along_cm, across_cm, face_cm}, rate);
      if (reach <= most) continue;
      most = reach;
      best = {along_cm, across_cm, face_cm};
    }
  }
  const auto [along_cm, across_cm, normal_cm] = best;
  return plus(plus(scaled(along_, along_cm), scaled(across_, across_cm)), scaled(normal_, normal_cm));
}

void ContourStack::note_gaps(std::string_view where, Notes& notes) const {
  constexpr std::size_t kGapsWorthANote = 3;
  if (gap_count_ < kGapsWorthANote) return;
  notes.push_back(
      fmt::format("{}: the contours skip slices in {} places, which are left out. If they "
                  "should not be, set \"slice_cm\" to the distance between the contours.",
                  where, gap_count_));
}

template <class PlaceOf, class Visit>
void ContourStack::for_each_stretch(const Point& start_cm, PlaceOf place_of, Visit visit) const {
  // Neither position falls along a line, so its stretches come in order.
  const auto passes = [&](const Point& axis, double cm) {
    return place_of(cm - dot(start_cm, axis), axis[0]);
  };
  const auto never = place_of(1.0, 0.0);
  auto slab = std::ranges::upper_bound(slabs_, dot(start_cm, normal_), {}, &Slab::high_cm);
  for (; slab != slabs_.end(); ++slab) {
    const auto enters = passes(normal_, slab->low_cm);
    const auto leaves = passes(normal_, slab->high_cm);
    if (enters == never) return;
    if (enters >= leaves) continue;
    const Crossings crossings = slab->crossings_at(dot(start_cm, across_));
    for (std::size_t i = 1; i < crossings.size(); i += 2) {
      const auto from = std::max(enters, passes(along_, crossings[i - 1]));
      const auto to = std::min(leaves, passes(along_, crossings[i]));
      if (from < to) visit(from, to);
    }
  }
}

Mask ContourStack::mask_on(const Grid& grid) const {
  const auto first_beyond = [&](double ahead_cm, double rate) {
    const int count = grid.shape[0];
    const double index = rate > 0        ? std::ceil(ahead_cm / (rate * grid.voxel_cm[0]))
                         : ahead_cm <= 0 ? 0
                                         : count;
    return static_cast<std::size_t>(std::clamp<double>(index, 0, count));
  };
  constexpr std::size_t kRowsPerTask = 2048;
  const auto mask_of_rows = [&](std::size_t first_row, std::size_t end_row) {
    Mask mask;
    for (auto row = static_cast<int>(first_row); row < static_cast<int>(end_row); ++row) {
      const int y = row % grid.shape[1];
      const int z = row / grid.shape[1];
      for_each_stretch(centre_of({0, y, z}, grid), first_beyond, [&](std::size_t first, std::size_t end) {
        mask.add(index_of(0, y, z, grid) + first, end - first);
      });
    }
    return mask;
  };
  const std::size_t rows = std::size_t(grid.shape[1]) * grid.shape[2];
  if (rows <= kRowsPerTask) return mask_of_rows(0, rows);
  Mask whole;
  for (const Mask& part : map_blocks(rows, mask_of_rows, kRowsPerTask)) {
    for (const auto [first, count] : part.runs()) whole.add(first, count);
  }
  return whole;
}

// A solid has the slices' true faces, so these shift their points as the slabs are shifted.

Crossings ContourStack::crossings_at(double y_cm, double z_cm) const {
  const auto x_beyond = [&](double ahead_cm, double rate) {
    return bounds_.min_cm[0] + (rate > 0 ? ahead_cm / rate : ahead_cm <= 0 ? -HUGE_VAL : HUGE_VAL);
  };
  Crossings crossings;
  for_each_stretch(
      minus({bounds_.min_cm[0], y_cm, z_cm}, scaled(normal_, kFaceShiftCm)), x_beyond,
      [&](double from_cm, double to_cm) { crossings.insert(crossings.end(), {from_cm, to_cm}); });
  return crossings;
}

const ContourStack::Slab* ContourStack::slab_at(const Point& point_cm) const {
  const double cm = dot(point_cm, normal_) - kFaceShiftCm;
  const auto slab = std::ranges::upper_bound(slabs_, cm, {}, &Slab::high_cm);
  return slab != slabs_.end() && slab->low_cm <= cm ? &*slab : nullptr;
}

bool ContourStack::holds(const Point& point_cm) const {
  const Slab* slab = slab_at(point_cm);
  if (slab == nullptr) return false;
  const Crossings crossings = slab->crossings_at(dot(point_cm, across_));
  return (std::ranges::upper_bound(crossings, dot(point_cm, along_)) - crossings.begin()) % 2 == 1;
}

Breaks ContourStack::faces_across(std::size_t world_axis) const {
  if (normal_[world_axis] != 1) return {};
  Breaks breaks{{}, true};
  for (const Slab& slab : slabs_)
    breaks.at_cm.insert(breaks.at_cm.end(), {slab.low_cm + kFaceShiftCm, slab.high_cm + kFaceShiftCm});
  return breaks;
}

Breaks ContourStack::breaks_along_y(double z_cm) const {
  if (normal_[2] != 1) return faces_across(1);
  const Slab* slab = slab_at({0, 0, z_cm});
  return slab != nullptr ? Breaks{slab->flat_corners_cm} : Breaks{{}, true};
}

}  // namespace voxdose

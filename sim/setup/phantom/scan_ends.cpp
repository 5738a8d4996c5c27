#include "sim/setup/phantom/scan_ends.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "sim/setup/phantom/scene.h"
#include "sim/source/rays.h"

namespace voxdose {
namespace {

/// A contour on the last slice, or along the edge of the field of view, may pass the image by this.
constexpr double kScanSlackCm = 0.3;

/// What has been outlined beyond the CT, where no shape gives it matter.
class UnscannedParts {
 public:
  UnscannedParts(const PhantomPlan& plan, const BoxShape& scanned, std::span<const PatientPart> parts)
      : scanned_(scanned), painted_(nullptr, plan.shapes, plan.grid) {
    for (const PatientPart& part : parts) {
      const BoxShape bounds = part.solid->bounds();
      if (overlap_of(scanned_, bounds) == Held::kWhole || !is_partly_missing(*part.solid)) continue;
      solids_.push_back(part.solid);
      if (std::ranges::count(names_, part.name) == 0) names_.push_back(part.name);
      bounds_ = enclosing(enclosing(bounds_, bounds.min_cm), bounds.max_cm);
    }
  }

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  /// Whether the ray meets them within `reach_cm` of its start.
  [[nodiscard]] bool are_met_by(const Ray& ray, double reach_cm) const {
    constexpr double kStepCm = 0.5;
    if (solids_.empty()) return false;
    const auto [from, to] = chord_of(bounds_, ray.start_cm, points::scaled(ray.direction, reach_cm));
    for (int step = 0; (step + 0.5) * kStepCm < (to - from) * reach_cm; ++step) {
      const Point at_cm =
          points::plus(ray.start_cm, points::scaled(ray.direction, from * reach_cm + (step + 0.5) * kStepCm));
      if (std::ranges::any_of(solids_, [&](const Solid* solid) { return is_missing(*solid, at_cm); }))
        return true;
    }
    return false;
  }

 private:
  [[nodiscard]] bool is_missing(const Solid& solid, const Point& point_cm) const {
    return !holds(scanned_, point_cm) && solid.holds(point_cm) &&
           painted_.density_g_cm3(point_cm) < kDensestGasGCm3;
  }

  [[nodiscard]] bool is_partly_missing(const Solid& solid) const {
    constexpr int kPoints = 40;  // Along each axis.
    const BoxShape bounds = solid.bounds();
    for (int point = 0; point < kPoints * kPoints * kPoints; ++point) {
      const std::array steps = {point % kPoints, point / kPoints % kPoints, point / kPoints / kPoints};
      Point at_cm{};
      for (std::size_t i = 0; i < 3; ++i)
        at_cm[i] = std::lerp(bounds.min_cm[i], bounds.max_cm[i], (steps.at(i) + 0.5) / kPoints);
      if (is_missing(solid, at_cm)) return true;
    }
    return false;
  }

  Shape scanned_;
  Scene painted_;
  std::vector<const Solid*> solids_;
  std::vector<std::string> names_;
  BoxShape bounds_ = kNoBox;
};

template <class Predicate>
double share_of_rays(std::span<const Ray> rays, Predicate counts) {
  double all = 0;
  double counted = 0;
  for (const Ray& ray : rays) {
    all += ray.weight;
    if (counts(ray)) counted += ray.weight;
  }
  return all > 0 ? counted / all : 0;
}

}  // namespace

void check_scan_ends(const PhantomPlan& plan, std::span<const PatientPart> parts,
                     std::span<const SourceEntry> sources, Notes& notes) {
  constexpr std::size_t kAllRays = 5000;
  constexpr std::size_t kFewestRays = 16;
  constexpr std::size_t kMostRays = 500;
  constexpr double kRefusedShare = 0.05;  // Above what leaks through a head.
  constexpr double kBeamReachCm = 1000;
  constexpr double kSealedReachCm = 1;
  if (!plan.image || plan.image->calibration.empty()) return;
  const BoxShape image = bounds_of(plan.image->lattice);
  const BoxShape scanned = grown(image, kScanSlackCm);
  const UnscannedParts unscanned(plan, scanned, parts);
  const std::string names = fmt::format("{}", fmt::join(unscanned.names(), ", "));
  const std::string extent = format_extent(image.min_cm, image.max_cm);
  const std::string remedy =
      fmt::format("The CT covers {}. Export all of its slices, or paint what it lacks.", extent);
  const auto is_past_ends = [&](const Point& point_cm) {
    return point_cm[2] < scanned.min_cm[2] || point_cm[2] > scanned.max_cm[2];
  };

  bool passes_ends = false;
  for (const SourceEntry& entry : sources) {
    const Source& source = entry.source;
    const bool is_beam = source.is<Linac>() || source.is<SpotSource>();
    if (!is_beam && !source.is<SealedSource>()) continue;
    if (!source.is<Linac>() && unscanned.names().empty()) continue;
    const std::vector<Ray> rays =
        sample_rays(source, std::clamp(kAllRays / sources.size(), kFewestRays, kMostRays));
    const double share = share_of_rays(rays, [&](const Ray& ray) {
      return unscanned.are_met_by(ray, is_beam ? kBeamReachCm : kSealedReachCm);
    });
    if (share >= kRefusedShare) {
      plan.allow.cropping.require(entry.where,
                                  fmt::format("{:.0f}% of its particles would cross parts of {} that lie "
                                              "beyond the CT, and so have no matter.",
                                              100 * share, names),
                                  remedy, notes);
      return;
    }
    if (!source.is<Linac>()) continue;
    const Point& isocenter_cm = std::get<Linac>(source.kind).isocenter_cm;
    const double aimed_past = share_of_rays(rays, [&](const Ray& ray) {
      const double nearest_cm = points::dot(points::minus(isocenter_cm, ray.start_cm), ray.direction);
      return is_past_ends(points::plus(ray.start_cm, points::scaled(ray.direction, nearest_cm)));
    });
    // The isocentre of a beam along the patient's axis may lie in the air before the head.
    const bool is_along = std::abs(source.placement.direction[2]) > 0.5;
    if (is_past_ends(isocenter_cm) && !is_along && aimed_past >= kRefusedShare) {
      plan.allow.cropping.require(
          entry.where, fmt::format("its isocentre, at z = {:g} cm, lies beyond the CT.", isocenter_cm[2]),
          remedy, notes);
      return;
    }
    passes_ends = passes_ends || aimed_past >= kRefusedShare;
  }
  if (!names.empty()) {
    notes.push_back(fmt::format("{}: parts of {} lie beyond it, and have no matter. {}", plan.image->name,
                                names, remedy));
  } else if (passes_ends) {
    notes.push_back(
        fmt::format("{}: beams pass beyond its ends, where there is no matter. It covers {}. Check that it "
                    "has all of its slices.",
                    plan.image->name, extent));
  }
}

}  // namespace voxdose

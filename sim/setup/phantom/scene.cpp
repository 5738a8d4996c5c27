#include "sim/setup/phantom/scene.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace voxdose {
namespace {

using namespace points;

constexpr double kLightestTissueGCm3 = 0.1;
constexpr double kNegligibleTissueGCm2 = 0.1;
constexpr double kNegligibleShapeGCm2 = 0.01;
constexpr int kSteps = 1000;

}  // namespace

Scene::Scene(const MatterImage* image, std::span<const FilledShape> shapes)
    : image_(image), bounds_{{HUGE_VAL, HUGE_VAL, HUGE_VAL}, {-HUGE_VAL, -HUGE_VAL, -HUGE_VAL}} {
  if (image) {
    finder_.emplace(image->lattice);
    bounds_ = image_bounds_ = bounds_of(image->lattice);
  }
  for (const FilledShape& filled : shapes) {
    layers_.push_back(static_cast<std::uint32_t>(shapes_.size()));
    shapes_.push_back(filled.shape);
    densities_g_cm3_.push_back(filled.density_g_cm3 < kDensestGasGCm3 ? 0 : filled.density_g_cm3);
    const BoxShape box = bounds_of(filled.shape);
    for (std::size_t i = 0; i < 3; ++i) {
      bounds_.min_cm[i] = std::min(bounds_.min_cm[i], box.min_cm[i]);
      bounds_.max_cm[i] = std::max(bounds_.max_cm[i], box.max_cm[i]);
    }
  }
}

double Scene::image_density_g_cm3(const Point& point_cm) const {
  const auto voxel = finder_ ? finder_->voxel_at(point_cm) : std::nullopt;
  return voxel && image_->density_g_cm3[*voxel] >= kLightestTissueGCm3 ? image_->density_g_cm3[*voxel] : 0;
}

double Scene::density_g_cm3(const Point& point_cm) const {
  for (const std::uint32_t layer : layers_ | std::views::reverse) {
    if (holds(shapes_[layer], point_cm)) return densities_g_cm3_[layer];
  }
  return image_density_g_cm3(point_cm);
}

/// Integrates by the midpoint rule.
double Scene::tissue_g_cm2(const Point& start_cm, const Point& span_cm) const {
  if (!image_) return 0;
  const auto [from, to] = chord_of(image_bounds_, start_cm, span_cm);
  const double length_cm = (to - from) * length(span_cm);
  if (length_cm <= 0) return 0;
  double sum = 0;
  for (int step = 0; step < kSteps; ++step)
    sum += image_density_g_cm3(plus(start_cm, scaled(span_cm, std::lerp(from, to, (step + 0.5) / kSteps))));
  return sum * length_cm / kSteps;
}

double Scene::matter_g_cm2(const Point& start_cm, const Point& span_cm) const {
  std::vector<LayerChord> stretches;
  divide_segment(shapes_, layers_, start_cm, span_cm, stretches);
  double tissue = 0;
  double painted = 0;
  for (const auto& [layer, stretch] : stretches) {
    const Point part_cm = scaled(span_cm, stretch.to - stretch.from);
    if (layer == kBaseLayer) {
      tissue += tissue_g_cm2(plus(start_cm, scaled(span_cm, stretch.from)), part_cm);
    } else {
      painted += densities_g_cm3_[layer] * length(part_cm);
    }
  }
  return tissue > kNegligibleTissueGCm2 || painted > kNegligibleShapeGCm2 ? tissue + painted : 0;
}

}  // namespace voxdose

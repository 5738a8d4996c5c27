#include "sim/physics/electron/hinge_table.h"

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "sim/physics/electron/goudsmit_saunderson.h"

namespace voxdose {
namespace {

constexpr uint32_t kQuantiles = HingeTailGrid::kIntervals;

/// A mean of 1 - cos(theta), and its derivative by the logarithm of the width.
struct MeanDeflection {
  double value, slope;
};

/// One distribution in the variable v of `sample_hinge`.
class Shape {
 public:
  Shape(const GoudsmitSaunderson& distribution, std::span<LinearPiece> chords) {
    // With v = 1/2 a little beyond the median, v is nearly uniform and neighbouring shapes are alike.
    width_ = distribution.tan2_half_angle(0.4 * distribution.scattered());
    double low_tail = 0;
    double low_v = 0;
    for (uint32_t i = 0; i < kQuantiles; ++i) {
      const double tail = HingeTailGrid::node(i + 1);
      const double v = width_ / (width_ + distribution.tan2_half_angle(tail));
      const double slope = (v - low_v) / (tail - low_tail);
      chords[i] = {static_cast<float>(low_v - slope * low_tail), static_cast<float>(slope)};
      probability_[i] = static_cast<float>(tail - low_tail);
      middle_[i] = static_cast<float>((v + low_v) / 2);
      variance_[i] = static_cast<float>((v - low_v) * (v - low_v) / 12);
      low_tail = tail;
      low_v = v;
    }
  }

  /// The width that gives back the distribution that the shape came from.
  [[nodiscard]] double width() const { return width_; }

  /// The mean that the sampler gives, to the fourth order in each interval's length.
  [[nodiscard]] MeanDeflection mean(double width) const {
    const auto w = static_cast<float>(width);
    float sum = 0;
    float slope = 0;
#pragma omp simd reduction(+ : sum, slope)
    for (std::size_t i = 0; i < kQuantiles; ++i) {
      const float inverse = 1 / (w + (1 - w) * middle_[i]);
      const float spread = (1 - w) * variance_[i] * inverse * inverse;
      const float term =
          probability_[i] * inverse * (1 - middle_[i] + spread * (1 + 1.8f * (1 - w) * spread));
      sum += term;
      slope += term * middle_[i] * inverse;
    }
    return {2 * width * sum, 2 * width * slope};
  }

 private:
  double width_ = 0;
  std::array<float, kQuantiles> probability_{};
  std::array<float, kQuantiles> middle_{};
  std::array<float, kQuantiles> variance_{};
};

/// The width at which a mixture of two shapes has the wanted mean, by Newton's method in logarithms.
double solve_width(const Shape& low, const Shape& high, double fraction, double wanted_mean, double guess) {
  constexpr int kMaxSteps = 20;
  double width = guess;
  for (int step = 0; step < kMaxSteps; ++step) {
    const MeanDeflection below = low.mean(width);
    const MeanDeflection above = high.mean(width);
    const double mean = std::lerp(below.value, above.value, fraction);
    const double change = std::log(wanted_mean / mean) * mean / std::lerp(below.slope, above.slope, fraction);
    width *= std::exp(std::clamp(change, -1., 1.));
    if (std::abs(change) < 0.02) break;  // What is left is of the second order.
  }
  return width;
}

double mean_one_minus_cos(const HingeSpan& span) {
  const double k = span.spacing_g_cm2 * span.transport_cm2_g;
  return 2 * k / (2 + k);
}

}  // namespace

double hinge_path_g_cm2(double spacing_g_cm2, double transport_cm2_g) {
  return 2 * std::atanh(spacing_g_cm2 * transport_cm2_g / 2) / transport_cm2_g;
}

void tabulate_hinges(std::span<const HingeSpan> spans,
                     const std::function<SingleScattering(uint32_t)>& law_at_node,
                     std::span<HingeInterval> hinges, std::span<LinearPiece> shapes) {
  const auto row = [&](std::size_t shape) { return shapes.subspan(shape * kQuantiles, kQuantiles); };
  const auto last = static_cast<uint32_t>(spans.size() - 1);
  std::vector<Shape> made;
  made.reserve(ElectronShapeGrid::kNodes);
  for (uint32_t node = 0; node <= last; node += kIntervalsPerShape) {
    const double path = hinge_path_g_cm2(spans[node].spacing_g_cm2, spans[node].transport_cm2_g);
    made.emplace_back(GoudsmitSaunderson(law_at_node(node), path), row(made.size()));
  }
  for (std::size_t shape = made.size(); shape < ElectronShapeGrid::kNodes; ++shape) {
    std::ranges::copy(row(made.size() - 1), row(shape).begin());
  }

  double width_per_mean = made[0].width() / mean_one_minus_cos(spans[0]);
  double previous = 0;
  for (uint32_t node = 0; node <= last; ++node) {
    const Shape& low = made[node / kIntervalsPerShape];
    const Shape& high = made[(node + kIntervalsPerShape - 1) / kIntervalsPerShape];
    const double fraction = static_cast<double>(node % kIntervalsPerShape) / kIntervalsPerShape;
    const double mean = mean_one_minus_cos(spans[node]);
    const double width = solve_width(low, high, fraction, mean, width_per_mean * mean);
    if (node > 0) {
      const double start_mev = ElectronGrid::node(node - 1);
      const double slope = (width - previous) / (ElectronGrid::node(node) - start_mev);
      hinges[node - 1].width = {static_cast<float>(previous - slope * start_mev), static_cast<float>(slope)};
    }
    width_per_mean = width / mean;
    previous = width;
  }
  for (HingeInterval& hinge : hinges.subspan(last)) hinge.width = {static_cast<float>(previous), 0};
}

}  // namespace voxdose

#include "tests/support/histogram.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <stdexcept>

#include "sim/result/dose_grid.h"

namespace voxdose {

Histogram::Histogram(Axis axis) : axis_(axis), counts_(axis.bins) {}

void Histogram::add(double value) {
  if (value >= axis_.low && value <= axis_.high) {
    const auto bin = static_cast<int>((value - axis_.low) / (axis_.high - axis_.low) * axis_.bins);
    ++counts_[std::min(bin, axis_.bins - 1)];
  } else {
    ++outside_;
  }
}

double Histogram::edge(int bin) const { return std::lerp(axis_.low, axis_.high, 1.0 * bin / axis_.bins); }

double chi_square_p_value(double chi_square, int degrees_of_freedom) {
  // Each two degrees of freedom add the term x^a exp(-x) / a! to the tail (Abramowitz and Stegun, 26.4.4-5).
  if (std::isinf(chi_square)) return 0;
  if (chi_square == 0) return 1;
  const double x = chi_square / 2;
  const bool odd = degrees_of_freedom % 2 == 1;
  double tail = odd ? std::erfc(std::sqrt(x)) : 0;
  double log_term = odd ? 0.5 * std::log(4 * x / std::numbers::pi) - x : -x;
  for (int twice_a = odd ? 1 : 0; twice_a < degrees_of_freedom; twice_a += 2) {
    tail += std::exp(log_term);
    log_term += std::log(2 * x / (twice_a + 2));
  }
  return tail;
}

double chi_square_p_value(std::span<const std::uint64_t> counts, std::span<const double> weights) {
  constexpr double kLeastExpected = 10;
  if (counts.size() != weights.size()) throw std::invalid_argument("each count needs one weight");
  const double scale = std::accumulate(counts.begin(), counts.end(), 0.0) /
                       std::accumulate(weights.begin(), weights.end(), 0.0);

  struct Pool {
    double observed = 0, expected = 0;
  };
  std::vector<Pool> pools(1);
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (weights[i] <= 0 && counts[i] > 0) return 0;
    if (pools.back().expected >= kLeastExpected) pools.emplace_back();
    pools.back().observed += static_cast<double>(counts[i]);
    pools.back().expected += weights[i] * scale;
  }
  if (pools.size() > 1 && pools.back().expected < kLeastExpected) {
    const Pool rest = pools.back();
    pools.pop_back();
    pools.back().observed += rest.observed;
    pools.back().expected += rest.expected;
  }
  if (pools.size() < 2) throw std::invalid_argument("a chi-square test needs counts in at least two bins");

  double chi_square = 0;
  for (const Pool& pool : pools) chi_square += std::pow(pool.observed - pool.expected, 2) / pool.expected;
  return chi_square_p_value(chi_square, static_cast<int>(pools.size()) - 1);
}

double chi_square_p_value(const Histogram& histogram, const std::function<double(double)>& cdf) {
  std::vector<std::uint64_t> counts = histogram.counts();
  const auto bins = static_cast<int>(counts.size());
  std::vector<double> weights(bins);
  for (int bin = 0; bin < bins; ++bin) weights[bin] = cdf(histogram.edge(bin + 1)) - cdf(histogram.edge(bin));
  counts.push_back(histogram.outside());
  weights.push_back(std::max(0.0, 1 - cdf(histogram.edge(bins)) + cdf(histogram.edge(0))));
  return chi_square_p_value(counts, weights);
}

double chi_square_p_value_of_density(const Histogram& histogram, const std::function<double(double)>& density,
                                     int steps) {
  const auto bins = static_cast<int>(histogram.counts().size());
  std::vector<double> weights(bins);
  for (int bin = 0; bin < bins; ++bin) {
    for (int step = 0; step < steps; ++step) {
      weights[bin] += density(std::lerp(histogram.edge(bin), histogram.edge(bin + 1), (step + 0.5) / steps));
    }
  }
  return chi_square_p_value(histogram.counts(), weights);
}

}  // namespace voxdose

#include "sim/physics/electron/goudsmit_saunderson.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <numeric>
#include <span>

// A narrow distribution would need thousands of Legendre terms. At small angles, though, multiple scattering
// does not depend on their scale. So all angles are magnified until a fixed number of terms is enough, and
// the result is shrunk again. Its far tail, where one collision makes the angle, comes from the true law.
// Throughout, t is tan^2(theta / 2).

namespace voxdose {
namespace {

constexpr std::size_t kTerms = 192;
constexpr double kLastTerm = 1e-6;  // Relative to the first.

// The law is sampled on rings: evenly spaced at wide angles, geometrically towards 1e-6 rad.
constexpr std::size_t kRings = 182;
constexpr std::size_t kBackwardRings = 80;
constexpr double kRingSpacing = std::numbers::pi / (2 * kBackwardRings);

// The series is summed at even steps of ln(t).
constexpr std::size_t kAngles = 132;
constexpr std::size_t kRightAngle = 84;
constexpr double kLogStep = 0.15;

constexpr double log_tan2_at(std::size_t angle) {
  return kLogStep * (static_cast<double>(angle) - kRightAngle);
}

using Terms = std::array<double, kTerms>;
using Tails = std::array<double, kAngles>;

/// 1 - P_l for l from 0 to kTerms, by a recurrence that keeps its precision at small angles.
std::array<double, kTerms + 1> legendre_deficits(double tan2) {
  const double x = 2 * tan2 / (1 + tan2);
  std::array<double, kTerms + 1> deficit{0, x};
  for (std::size_t l = 1; l < kTerms; ++l) {
    const auto n = static_cast<double>(l);
    deficit[l + 1] = ((2 * n + 1) * (x + deficit[l] * (1 - x)) - n * deficit[l - 1]) / (n + 1);
  }
  return deficit;
}

/// All that does not depend on the law.
struct Basis {
  struct Ring {
    double angle = 0;
    double width = 0;
    Terms deficits{};
  };
  std::vector<Ring> rings = std::vector<Ring>(kRings);  ///< From straight back.
  Tails angles{};
  std::vector<Tails> tails = std::vector<Tails>(kTerms);  ///< (l + 1/2) P_l, integrated over wider angles.

  Basis() {
    constexpr double kStep = 0.5;
    constexpr double kKnee = kRingSpacing / kStep;
    for (std::size_t i = 0; i < kRings; ++i) {
      const double growth = std::exp(std::numbers::pi / kKnee - kStep * (static_cast<double>(i) + 0.5));
      Ring& ring = rings[i];
      ring.angle = kKnee * std::log1p(growth);
      ring.width = kRingSpacing * growth / (1 + growth);
      std::copy_n(legendre_deficits(std::pow(std::tan(ring.angle / 2), 2)).begin(), kTerms,
                  ring.deficits.begin());
    }
    for (std::size_t angle = 0; angle < kAngles; ++angle) {
      const double tan2 = std::exp(log_tan2_at(angle));
      const auto deficit = legendre_deficits(tan2);
      angles[angle] = 2 * std::atan(std::sqrt(tan2));
      tails[0][angle] = 1 / (1 + tan2);
      for (std::size_t l = 1; l < kTerms; ++l) tails[l][angle] = (deficit[l - 1] - deficit[l + 1]) / 2;
    }
  }
};

const Basis& basis() {
  static const Basis shared;
  return shared;
}

/// Returns the sum of `row(i)` times `factors[i]`, added in order. Four rows at a time halve the time.
template <class Sum, class Row>
Sum weighted_sum(std::span<const double> factors, Row row) {
  Sum sum{};
  std::size_t i = 0;
  for (; i + 4 <= factors.size(); i += 4) {
    const std::array f = {factors[i], factors[i + 1], factors[i + 2], factors[i + 3]};
    const std::array rows = {row(i).data(), row(i + 1).data(), row(i + 2).data(), row(i + 3).data()};
#pragma omp simd
    for (std::size_t j = 0; j < sum.size(); ++j)
      sum[j] = sum[j] + f[0] * rows[0][j] + f[1] * rows[1][j] + f[2] * rows[2][j] + f[3] * rows[3][j];
  }
  for (; i < factors.size(); ++i) {
    const double* const last = row(i).data();
#pragma omp simd
    for (std::size_t j = 0; j < sum.size(); ++j) sum[j] += factors[i] * last[j];
  }
  return sum;
}

/// dsigma / d ln(t).
double per_log_tan2(const SingleScattering& law, double tan2) {
  const double s = tan2 / (1 + tan2);
  return law.density_cm2_g(s) * s / (1 + tan2);
}

/// The least screening at which the series converges. A collision's Legendre moments are close to x K1(x),
/// with x = 2 l sqrt(screening).
double screening_for_convergence(double collisions) {
  const double unscattered = std::exp(-collisions);
  const double moment = 1 + std::log(unscattered + kLastTerm * (1 - unscattered)) / collisions;
  double low = 1e-5;
  double high = 20;
  while (high > 1.02 * low) {
    const double x = std::sqrt(low * high);
    (x * std::cyl_bessel_k(1., x) > moment ? low : high) = x;
  }
  return std::pow(high / (2 * kTerms), 2);
}

struct Series {
  double scattered = 0;
  Tails tails{};
};

/// `backward` is the mean number of collisions beyond a right angle once magnified. Those that go past
/// 180 degrees are put on the widest ring.
Series sum_series(const SingleScattering& law, double path_g_cm2, double magnification, double backward) {
  const Basis& shared = basis();
  std::array<double, kRings> counts{};
  for (std::size_t i = 0; i < kRings; ++i) {
    const Basis::Ring& ring = shared.rings[i];
    const double sine = std::sin(ring.angle / (2 * magnification));
    const double s = sine * sine;
    counts[i] = path_g_cm2 * law.density_cm2_g(s) * std::sqrt(s * (1 - s)) * ring.width / magnification;
  }
  if (magnification > 1) counts[0] += backward - std::reduce(counts.begin(), counts.begin() + kBackwardRings);

  const double collisions = std::reduce(counts.begin(), counts.end());
  const auto exponents =
      weighted_sum<Terms>(counts, [&](std::size_t i) -> const Terms& { return shared.rings[i].deficits; });
  const double unscattered = std::exp(-collisions);
  const double scattered = 1 - unscattered;
  Terms coefficients{};
  std::size_t terms = 0;
  for (; terms < kTerms; ++terms) {
    coefficients[terms] = std::exp(-exponents[terms]) - unscattered;
    if (coefficients[terms] < 1e-6 * kLastTerm * scattered) break;
  }
  return {scattered, weighted_sum<Tails>(std::span(coefficients).first(terms),
                                         [&](std::size_t l) -> const Tails& { return shared.tails[l]; })};
}

/// The cross section beyond ln(t) = start + i * step, for each i up to within a degree of straight back.
std::vector<double> single_tails(const SingleScattering& law, double start, double step) {
  constexpr double kEnd = 9.5;
  std::vector<double> tails(static_cast<std::size_t>((kEnd - start) / step) + 2);
  const double growth = std::exp(step);
  const double gauss = std::exp(step / (2 * std::numbers::sqrt3));
  const double last = std::exp(start + step * static_cast<double>(tails.size() - 1));
  tails.back() = per_log_tan2(law, last);
  double middle = last / std::sqrt(growth);
  for (std::size_t i = tails.size() - 1; i > 0; --i) {
    tails[i - 1] =
        tails[i] + step / 2 * (per_log_tan2(law, middle * gauss) + per_log_tan2(law, middle / gauss));
    middle /= growth;
  }
  return tails;
}

}  // namespace

GoudsmitSaunderson::GoudsmitSaunderson(const SingleScattering& law, double path_g_cm2) {
  const double needed = screening_for_convergence(path_g_cm2 * law.total_cm2_g());
  const double magnification = std::sqrt(needed / law.mean_screening());
  if (magnification <= 1) {
    const Series series = sum_series(law, path_g_cm2, 1, 0);
    scattered_ = series.scattered;
    for (std::size_t angle = 0; angle < kAngles; ++angle) append(log_tan2_at(angle), series.tails[angle]);
    return;
  }

  constexpr double kStep = 2 * kLogStep;
  const auto shrunk = [&](std::size_t angle) {
    return 2 * std::log(std::tan(basis().angles[angle] / (2 * magnification)));
  };
  const double joint = shrunk(kRightAngle);
  const std::vector<double> single = single_tails(law, joint, kStep);
  const Series series = sum_series(law, path_g_cm2, magnification, path_g_cm2 * single[0]);
  scattered_ = series.scattered;
  for (std::size_t angle = 0; angle <= kRightAngle; ++angle) append(shrunk(angle), series.tails[angle]);

  // The other collisions add to the tail of a single one, by a share that goes as 1 / sin^2(theta / 2).
  const double excess = (series.tails[kRightAngle] / (path_g_cm2 * single[0]) - 1) / (1 + std::exp(-joint));
  for (std::size_t i = 1; i < single.size(); ++i) {
    const double log_tan2 = joint + kStep * static_cast<double>(i);
    append(log_tan2, path_g_cm2 * single[i] * (1 + excess * (1 + std::exp(-log_tan2))));
  }
}

void GoudsmitSaunderson::append(double log_tan2, double tail) {
  if (tail <= 0 || tail >= scattered_) return;
  const double log_odds = std::log((scattered_ - tail) / tail);
  if (!log_odds_.empty() && log_odds <= log_odds_.back()) return;
  log_odds_.push_back(log_odds);
  log_tan2_.push_back(log_tan2);
}

double GoudsmitSaunderson::tan2_half_angle(double tail) const {
  if (tail >= scattered_) return 0;
  const double log_odds = std::log((scattered_ - tail) / tail);
  // Around either pole the distribution is flat, so the odds go as t.
  if (log_odds <= log_odds_.front()) return std::exp(log_tan2_.front() + log_odds - log_odds_.front());
  if (log_odds >= log_odds_.back()) return std::exp(log_tan2_.back() + log_odds - log_odds_.back());
  const auto above =
      static_cast<std::size_t>(std::ranges::upper_bound(log_odds_, log_odds) - log_odds_.begin());
  const double fraction = (log_odds - log_odds_[above - 1]) / (log_odds_[above] - log_odds_[above - 1]);
  return std::exp(log_tan2_[above - 1] + fraction * (log_tan2_[above] - log_tan2_[above - 1]));
}

}  // namespace voxdose

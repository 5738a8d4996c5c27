#include "sim/result/dvh.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <iterator>
#include <numeric>

#include "sim/core/host_memory.h"
#include "sim/core/parallel.h"

namespace voxdose {
namespace {

/// So that 7% of 100 voxels is 7, though the product may round to just above it.
constexpr double kRankRounding = 1e-12;

/// Returns the doses that would stand at these rising places, if all were sorted from the highest down. It
/// counts them into narrow bins, and sorts only the bins that hold such a place. So a thousand places cost
/// little more than one.
std::vector<double> doses_of_ranks(std::span<const double> doses, std::span<const std::size_t> ranks) {
  if (ranks.empty()) return {};
  // The bits of positive numbers are in the order of the numbers.
  const auto bits = [](double dose) { return std::bit_cast<std::uint64_t>(dose); };
  // Few blocks, since each has its own counts.
  constexpr std::size_t kMostBlocks = 16;
  const std::size_t block = std::max(kStepsPerTask, doses.size() / kMostBlocks + 1);
  const auto each_block = [&](auto task) {
    return map_blocks(
        doses.size(),
        [&](std::size_t first, std::size_t end) { return task(doses.subspan(first, end - first)); }, block);
  };
  const auto ends_of = [](std::span<const double> part) {
    std::pair ends(part[0], part[0]);
    for (const double dose : part) ends = {std::min(ends.first, dose), std::max(ends.second, dose)};
    return ends;
  };
  std::uint64_t top = 0;
  std::uint64_t bottom = UINT64_MAX;
  for (const auto& [low, high] : each_block(ends_of)) {
    top = std::max(top, bits(high));
    bottom = std::min(bottom, bits(low));
  }
  const int bin_bits = std::min<int>(16, std::bit_width(doses.size()));
  const int shift = std::max(0, int(std::bit_width(top - bottom)) - bin_bits);
  const auto bin_of = [&](double dose) { return (top - bits(dose)) >> shift; };
  std::vector<std::uint32_t> counts(std::size_t{1} << bin_bits);
  const auto count = [&](std::span<const double> part) {
    std::vector<std::uint32_t> own(counts.size());
    for (const double dose : part) ++own[bin_of(dose)];
    return own;
  };
  for (const std::vector<std::uint32_t>& own : each_block(count))
    std::ranges::transform(counts, own, counts.begin(), std::plus());

  std::vector<std::uint8_t> is_wanted(counts.size());
  std::vector<std::size_t> places;  // Among the doses of the wanted bins.
  std::size_t bin = 0;
  std::size_t before = 0;
  std::size_t skipped = 0;
  for (const std::size_t rank : ranks) {
    for (; before + counts[bin] <= rank; before += counts[bin++])
      skipped += is_wanted[bin] == 0 ? counts[bin] : 0;
    is_wanted[bin] = 1;
    places.push_back(rank - skipped);
  }
  std::vector<double> wanted = large_join<double>(each_block([&](std::span<const double> part) {
    std::vector<double> own;
    std::ranges::copy_if(part, std::back_inserter(own),
                         [&](double dose) { return is_wanted[bin_of(dose)] != 0; });
    return own;
  }));
  std::ranges::sort(wanted, std::greater());
  std::vector<double> found(ranks.size());
  std::ranges::transform(places, found.begin(), [&](std::size_t place) { return wanted[place]; });
  return found;
}

VoxelFigures figures_of(const ScoredRegion& region, const VoxelDoses& doses, const Dvh& dvh) {
  VoxelFigures figures;
  figures.mean = dvh.mean();
  if (doses.lacks_energy && region.mean.dose > 0) {
    double energy = 0;
    double mass = 0;
    region.mask.for_each_voxel([&](std::size_t voxel) {
      energy += doses.dose(voxel) * doses.matter.density_g_cm3(voxel);
      mass += doses.matter.density_g_cm3(voxel);
    });
    const double kept = energy / mass / region.mean.dose;
    figures.missing_energy = std::max(1 - kept, 0.0);
    figures.mean = kept > 0 ? figures.mean / kept : region.mean.dose;
  }
  figures.minimum = dvh.dose_covering(100);
  const std::vector<double> rising(kCoveredPercents.rbegin(), kCoveredPercents.rend());
  std::ranges::copy(dvh.doses_covering(rising), figures.covering.rbegin());
  figures.maximum = dvh.maximum();
  return figures;
}

std::optional<double> value_of(const DvhMetric& metric, const RegionSummary& region, const Dvh& dvh) {
  using enum DvhMetric::Kind;
  if (!metric.fits(region.volume_cm3)) return std::nullopt;
  if (metric.kind == kMean) return region.by_volume->mean;
  if (!metric.is_dose()) return metric.volume_of(dvh.percent_reaching(metric.amount), region.volume_cm3);
  if (metric.amount == 0) return dvh.maximum();
  return dvh.dose_covering(metric.percent_of(region.volume_cm3));
}

}  // namespace

bool DvhMetric::fits(double region_cm3) const {
  constexpr double kVolumeRounding = 1e-6;
  return kind != Kind::kDoseAtCm3 || amount <= region_cm3 * (1 + kVolumeRounding);
}

std::size_t Dvh::rank_of(double percent) const {
  const double hottest = std::ceil(percent / 100 * static_cast<double>(samples_.count) * (1 - kRankRounding));
  return static_cast<std::size_t>(std::max(hottest, 1.0)) - 1;
}

std::vector<double> Dvh::doses_covering(std::span<const double> percents) const {
  std::vector<double> found(std::ranges::upper_bound(percents, 0.0) - percents.begin(), samples_.highest);
  const auto inner = static_cast<std::size_t>(std::ranges::lower_bound(percents, 100.0) - percents.begin());
  std::vector<std::size_t> ranks;
  for (std::size_t i = found.size(); i < inner && rank_of(percents[i]) < samples_.doses.size(); ++i)
    ranks.push_back(rank_of(percents[i]));
  std::ranges::copy(doses_of_ranks(samples_.doses, ranks), std::back_inserter(found));
  found.resize(inner, 0);
  found.resize(percents.size(), samples_.lowest);
  return found;
}

double Dvh::dose_covering(double percent) const { return doses_covering({&percent, 1}).front(); }

double Dvh::percent_reaching(double dose) const {
  if (dose <= 0) return 100;
  // So that a prescription to D95 gives a V100% of at least 95%, however the scale was rounded.
  const double least = dose * (1 - kRankRounding);
  const auto count = std::ranges::count_if(samples_.doses, [&](double own) { return own >= least; });
  return 100 * static_cast<double>(count) / static_cast<double>(samples_.count);
}

std::vector<std::size_t> Dvh::cumulative(double step, std::size_t steps) const {
  std::vector<std::size_t> counts(steps + 1);
  counts[0] = samples_.count - samples_.doses.size();
  for (const double dose : samples_.doses)
    ++counts[static_cast<std::size_t>(
        std::min(dose / step * (1 + kRankRounding), static_cast<double>(steps)))];
  std::partial_sum(counts.rbegin(), counts.rend(), counts.rbegin());
  return counts;
}

double mean_by_mass(const Mask& mask, std::span<const double> dose, std::span<const float> density_g_cm3) {
  double density = 0;
  double energy = 0;
  mask.for_each_voxel([&](std::size_t voxel) {
    density += density_g_cm3[voxel];
    energy += density_g_cm3[voxel] * dose[voxel];
  });
  return density > 0 ? energy / density : 0;
}

std::optional<Dvh> region_dvh(const Region& region, const VoxelDoses& doses) {
  std::optional<DoseSamples> samples = sample_region(region, doses);
  return samples ? std::optional(Dvh(std::move(*samples))) : std::nullopt;
}

RegionSummary summarise_region(const ScoredRegion& region, const Grid& grid, const VoxelDoses& doses,
                               std::span<const DvhMetric> metrics) {
  std::optional<Dvh> dvh = region_dvh(region, doses);
  RegionSummary summary{.name = region.name,
                        .voxels = region.mask.voxel_count(),
                        .volume_cm3 = volume_cm3(region, grid),
                        .mass_g = region.mass_g,
                        .mean_by_mass = region.mean,
                        .by_volume = dvh ? std::optional(figures_of(region, doses, *dvh)) : std::nullopt};
  summary.alpha_mean_by_mass = region.alpha_mean;
  for (const DvhMetric& metric : metrics)
    summary.metrics.push_back(dvh ? value_of(metric, summary, *dvh) : std::nullopt);
  return summary;
}

std::vector<RegionSummary> summarise_regions(std::span<const ScoredRegion> regions, const Grid& grid,
                                             const VoxelDoses& doses, std::span<const DvhMetric> metrics) {
  return map_tasks(regions.size(),
                   [&](std::size_t i) { return summarise_region(regions[i], grid, doses, metrics); });
}

double voxel_noise(const Mask& mask, const VoxelDoses& doses) {
  if (!doses.uncertainty) return 0;
  double sum = 0;
  double variance = 0;
  mask.for_each_voxel([&](std::size_t voxel) {
    const double uncertainty = doses.uncertainty(voxel);
    sum += doses.dose(voxel);
    variance += uncertainty * uncertainty;
  });
  return sum > 0 ? std::sqrt(variance * static_cast<double>(mask.voxel_count())) / sum : 0;
}

}  // namespace voxdose

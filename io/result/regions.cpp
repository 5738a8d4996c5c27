#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "io/result/groups.h"

namespace voxdose::hdf5 {
namespace {

struct RegionWords {
  const char* name;
  Uint128 RegionSums::* field;
  int shift;
};

constexpr std::array<RegionWords, 4> kRegionWords = {{{"region_sum_low", &RegionSums::sum, 0},
                                                      {"region_sum_high", &RegionSums::sum, 64},
                                                      {"region_square_low", &RegionSums::square, 0},
                                                      {"region_square_high", &RegionSums::square, 64}}};

void write_table(const H5::Group& group, std::span<const ScoredRegion> regions, bool has_uncertainty,
                 const char* dose_units) {
  const H5::DataSet names = write_text_list(group, "name", list_of(regions, &ScoredRegion::name));
  make_scale(names, "name");
  const auto write = [&](const char* name, const char* units, auto project) {
    const H5::DataSet list = write_list(group, name, list_of(regions, project));
    write_text(list, "units", units);
    attach_scale(list, names);
  };
  write("mass_g", "g", &ScoredRegion::mass_g);
  write("dose", dose_units, [](const ScoredRegion& region) { return region.mean.dose; });
  if (has_uncertainty)
    write("uncertainty", dose_units, [](const ScoredRegion& region) { return region.mean.uncertainty; });
}

void write_masks(const H5::Group& group, std::span<const ScoredRegion> regions) {
  std::vector<std::uint64_t> offsets = {0};
  std::vector<std::uint32_t> firsts;
  std::vector<std::uint32_t> counts;
  for (const ScoredRegion& region : regions) {
    for (const auto [first, count] : region.mask.runs()) {
      firsts.push_back(first);
      counts.push_back(count);
    }
    offsets.push_back(firsts.size());
  }
  write_scale(group, "offset", offsets);
  const H5::DataSet first = write_scale(group, "first", firsts);
  attach_scale(write_list(group, "count", counts), first);
}

void write_region_sums(const H5::Group& group, std::span<const ScoredRegion> regions, const Sums& sums) {
  const H5::DataSet names = write_text_list(group, "region", list_of(regions, &ScoredRegion::name));
  make_scale(names, "region");
  for (const RegionWords& words : kRegionWords) {
    if (words.field == &RegionSums::square && !sums.has_squares) continue;
    const auto word = [&](const RegionSums& region) {
      return static_cast<std::uint64_t>(region.*words.field >> words.shift);
    };
    attach_scale(write_list(group, words.name, list_of(sums.regions, word)), names);
  }
}

std::vector<double> read_column(const H5::Group& group, const char* name, std::size_t count) {
  return checked_amounts(read_exactly<double>(group, name, count, "the lists of /regions differ in length"),
                         "/regions");
}

std::vector<Mask> read_masks(const H5::Group& group, std::size_t region_count, std::size_t voxel_count) {
  const auto offsets = read_list<std::uint64_t>(group, "offset", region_count + 1);
  const auto firsts = read_list<std::uint32_t>(group, "first", kMaxVoxels);
  const auto counts = read_list<std::uint32_t>(group, "count", firsts.size());
  require(offsets.size() == region_count + 1 && std::ranges::is_sorted(offsets) &&
              offsets.back() == firsts.size() && counts.size() == firsts.size(),
          "the lists of /masks do not fit each other");
  std::vector<Mask> masks(region_count);
  for (std::size_t region = 0; region < region_count; ++region) {
    std::size_t end = 0;
    for (std::size_t run = offsets[region]; run < offsets[region + 1]; ++run) {
      require(firsts[run] >= end, "a mask's runs overlap");
      end = std::size_t{firsts[run]} + counts[run];
      require(end <= voxel_count, "a mask leaves the grid");
      masks[region].add(firsts[run], counts[run]);
    }
    require(masks[region].voxel_count() > 0, "a mask is empty");
  }
  return masks;
}

}  // namespace

void write_region_doses(const H5::Group& root, std::span<const ScoredRegion> regions, bool has_uncertainty,
                        const char* units) {
  if (regions.empty()) return;
  write_table(root.createGroup("regions"), regions, has_uncertainty, units);
  write_masks(root.createGroup("masks"), regions);
}

void write_regions(const H5::Group& root, std::span<const ScoredRegion> regions, const Sums& sums) {
  write_region_doses(root, regions, sums.has_squares, kDoseUnits);
  if (!regions.empty()) write_region_sums(root.openGroup("sums"), regions, sums);
}

std::vector<ScoredRegion> read_regions(const H5::Group& root, const Grid& grid) {
  if (!root.nameExists("regions")) return {};
  const H5::Group group = root.openGroup("regions");
  std::vector<std::string> names = read_text_list(group, "name", kMaxRegions);
  const std::vector<double> masses = read_column(group, "mass_g", names.size());
  const std::vector<double> doses = read_column(group, "dose", names.size());
  const std::vector<double> uncertainties = group.nameExists("uncertainty")
                                                ? read_column(group, "uncertainty", names.size())
                                                : std::vector<double>(names.size());
  std::vector<Mask> masks = read_masks(root.openGroup("masks"), names.size(), grid.voxel_count());
  std::vector<ScoredRegion> regions;
  regions.reserve(names.size());
  for (std::size_t i = 0; i < names.size(); ++i)
    regions.push_back({{std::move(names[i]), std::move(masks[i])}, masses[i], {doses[i], uncertainties[i]}});
  return regions;
}

void add_region_sums(const H5::Group& group, std::span<const ScoredRegion> regions, Sums& sums) {
  require(regions.empty() != group.nameExists("region"), "its regions do not fit its problem");
  if (regions.empty()) return;
  std::map<std::string, std::size_t> places;
  for (std::string& name : read_text_list(group, "region", regions.size()))
    places.emplace(std::move(name), places.size());
  for (const RegionWords& words : kRegionWords) {
    if (words.field == &RegionSums::square && !sums.has_squares) continue;
    const auto values = read_list<std::uint64_t>(group, words.name, regions.size());
    for (std::size_t i = 0; i < regions.size(); ++i) {
      const auto place = places.find(regions[i].name);
      require(place != places.end() && place->second < values.size(), "a region's sums are missing");
      sums.regions.at(i).*words.field += Uint128{values[place->second]} << words.shift;
    }
  }
}

}  // namespace voxdose::hdf5

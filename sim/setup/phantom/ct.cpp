// A phantom from a CT scan and a calibration.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "sim/core/host_memory.h"
#include "sim/core/parallel.h"
#include "sim/core/text.h"
#include "sim/setup/phantom/phantom_plan.h"
#include "sim/setup/solids/covering_grid.h"

namespace voxdose {
namespace {

constexpr float kNarrowHu = 30;  // Less than the noise of one tissue, to either side.
constexpr double kAirSideHu = -500;
constexpr double kNoisyWaterHu = 50;
constexpr double kWaterDriftHu = 5;  // Scanners are kept within about this of 0 HU in water.
constexpr std::string_view kDefaultName = "Schneider 2000 and metals, for 120 kVp";

struct Census {
  float lowest = std::numeric_limits<float>::infinity();
  float highest = -std::numeric_limits<float>::infinity();
  std::size_t below = 0;  ///< Voxels below the calibration's range.
  std::size_t above = 0;
  std::size_t beyond_tissue = 0;  ///< Above the range, or above the tissues of the default calibration.
  std::size_t not_finite = 0;
  std::size_t solid = 0;       ///< Nearer to water than to air.
  std::size_t near_water = 0;  ///< Within the noise of 0 HU.
  double near_water_sum = 0;

  void operator+=(const Census& part) {
    lowest = std::min(lowest, part.lowest);
    highest = std::max(highest, part.highest);
    below += part.below;
    above += part.above;
    beyond_tissue += part.beyond_tissue;
    not_finite += part.not_finite;
    solid += part.solid;
    near_water += part.near_water;
    near_water_sum += part.near_water_sum;
  }

  /// Most of a patient is fat or muscle, which lie to either side of water.
  [[nodiscard]] bool is_water_phantom() const {
    return 3 * near_water > 2 * solid && std::abs(near_water_sum) < kWaterDriftHu * double(near_water);
  }
};

/// Schneider's calibration is one of tissues, and has a mixture of fat and gland at 0 HU. That number is
/// water's by definition, and is what users give to the water that they draw.
struct WaterBand {
  std::uint8_t material = 0;
  double within_hu = 0.5;
};

/// The highest float that is not above a number. A float exceeds both or neither.
float float_at_most(double number) {
  const auto near = static_cast<float>(number);
  return near > number ? std::nextafter(near, -HUGE_VALF) : near;
}

/// All in 32 bits, for the vector unit. A block's whole numbers near water add up exactly in a float.
Census census_of_block(const float* values, std::size_t count, float low, float high, float densest_tissue) {
  float lowest = HUGE_VALF;
  float highest = -HUGE_VALF;
  float sum = 0;
  unsigned below = 0;
  unsigned above = 0;
  unsigned beyond = 0;
  unsigned finite = 0;
  unsigned solid = 0;
  unsigned near = 0;
#pragma omp simd reduction(min : lowest) reduction(max : highest) \
    reduction(+ : sum, below, above, beyond, finite, solid, near)
  for (std::size_t voxel = 0; voxel < count; ++voxel) {
    const float value = values[voxel];
    lowest = value < lowest ? value : lowest;
    highest = value > highest ? value : highest;
    below += value < low ? 1 : 0;
    above += value > high ? 1 : 0;
    beyond += value > densest_tissue ? 1 : 0;
    finite += std::abs(value) < HUGE_VALF ? 1 : 0;
    solid += value > float{kAirSideHu} ? 1 : 0;
    const std::uint32_t is_near_water = std::abs(value) < float{kNoisyWaterHu} ? 1 : 0;
    near += is_near_water;
    sum += std::bit_cast<float>(std::bit_cast<std::uint32_t>(value) & -is_near_water);
  }
  return {lowest, highest, below, above, beyond, count - finite, solid, near, sum};
}

Census take_census(std::span<const float> values, const NumberedCalibration& plan) {
  const float low = -float_at_most(-plan.table.curve.hu().front());
  const float high = float_at_most(plan.table.curve.hu().back());
  const float densest_tissue = plan.is_built_in ? float_at_most(kSchneiderEndHu) : high;
  return sum_of_all(map_blocks(values.size(), [&](std::size_t first, std::size_t end) {
    return census_of_block(&values[first], end - first, low, high, densest_tissue);
  }));
}

/// What the values look like, if not like CT numbers. All zeros are a water phantom.
std::optional<std::string_view> unlike_hu(const Census& census, std::size_t voxels,
                                          const DensityCurve& curve) {
  if (census.lowest == 0 && census.highest == 0) return std::nullopt;
  if (census.beyond_tissue > voxels / 2) return "most lie above the calibration";
  if (curve.hu().front() > kAirSideHu) return std::nullopt;  // The table is for another scale.
  if (census.lowest > -kNarrowHu && census.highest < kNarrowHu)
    return "they look like a mask, labels, densities or a normalised image";
  if (census.lowest >= 0)
    return "none is negative, as in an MR or PET image, or a CT without its offset of -1024";
  return std::nullopt;
}

void note_clamping(const Census& census, std::size_t voxels, const DensityCurve& curve,
                   const std::string& path, Notes& notes) {
  const auto note = [&](std::size_t count, std::string_view side, double end, float extreme,
                        std::string_view advice) {
    if (count == 0) return;
    notes.push_back(fmt::format(
        "{}: {} voxels ({:.2g}%) lie {} the calibration, as far as {:g} HU, and are clamped to {:g} HU.{}",
        path, count, 100 * static_cast<double>(count) / static_cast<double>(voxels), side, extreme, end,
        advice));
  };
  note(census.below, "below", curve.hu().front(), census.lowest, "");
  note(census.above, "above", curve.hu().back(), census.highest,
       " If their metal is known, paint it over them.");
}

/// Twelve bits end at 3071 HU, or at 3095 where a scanner counts from -1000. Some writers are one off.
bool is_end_of_scale(float hu) { return (hu >= 3069 && hu <= 3072) || hu == 3095; }

/// On a scale of twelve bits every metal has the highest number. Titanium is the commonest in implants, and
/// the lightest, so it errs least where the number is that of enamel or of a metal's blurred edge.
void find_metal(std::span<float> values, const Census& census, const std::string& path, Notes& notes) {
  if (census.beyond_tissue == 0) return;
  if (!is_end_of_scale(census.highest)) {
    notes.push_back(
        fmt::format("{}: {} voxels lie above {:g} HU, as far as {:g} HU. They get densities that rise to "
                    "titanium's and steel's.",
                    path, census.beyond_tissue, kSchneiderEndHu, census.highest));
    return;
  }
  const auto count = add_up<std::size_t>(values.size(), [&](std::size_t& sum, std::size_t voxel) {
    if (values[voxel] != census.highest) return;
    values[voxel] = kTitaniumHu;
    ++sum;
  });
  notes.push_back(fmt::format(
      "{}: {} voxels are at {:g} HU, where the scan's scale ends, and get the density of titanium. Steel and "
      "dental metals are denser: if they are in a beam, paint them.",
      path, count, census.highest));
}

/// Refuses a series which says that the calibration is not for its values.
void check_ct_numbers(const CtNumbers& numbers, const DensityCurve& curve, bool is_default_calibration,
                      const std::string& path, Notes& notes) {
  if (!numbers.other_quantity.empty() && curve.hu().front() <= kAirSideHu) {
    throw InputError(path,
                     "its {}, so its values are not the patient's Hounsfield units. Name the conventional CT "
                     "series or, if the calibration does fit these values, set \"assume_hu\": true.",
                     numbers.other_quantity);
  }
  if (numbers.other_spectrum.empty() || !is_default_calibration) return;
  if (numbers.needs_own_calibration) {
    throw InputError(
        path,
        "it is {}, and the default calibration is for 120 kVp, so the densities of bone and fat "
        "would be wrong. Give this scan's \"calibration\" or, to use the default all the same, set "
        "\"assume_hu\": true.",
        numbers.other_spectrum);
  }
  notes.push_back(
      fmt::format("{}: it is {}, and the default calibration is for 120 kVp. A \"calibration\" of "
                  "its own gives truer densities of bone.",
                  path, numbers.other_spectrum));
}

MatterImage calibrate(std::vector<float> values, const NumberedCalibration& plan,
                      std::optional<WaterBand> water) {
  const Calibration& table = plan.table;
  const auto matter_at = [&](double hu) {
    if (water && std::abs(hu) < water->within_hu)
      return std::pair(water->material, float(table.water->density_g_cm3(hu)));
    const std::size_t band = table.bands.index_at(hu);
    const bool is_vacuum = table.bands.materials[band].is_vacuum();
    return std::pair(plan.band_materials[band],
                     is_vacuum ? 0 : static_cast<float>(table.curve.density_g_cm3(hu)));
  };
  // Nearly every scan holds whole numbers only, which need no search.
  const double low = table.curve.hu().front();
  const double high = table.curve.hu().back();
  const int first = static_cast<int>(std::floor(low));
  std::vector<std::pair<std::uint8_t, float>> by_whole_hu;
  for (int hu = first; hu <= high; ++hu) by_whole_hu.push_back(matter_at(hu));

  MatterImage image;
  image.material = large_vector<std::uint8_t>(values.size());
  run_blocks(values.size(), [&](std::size_t start, std::size_t end) {
    // Copies, which the compiler knows that no stored byte can change.
    const std::span listed(by_whole_hu);
    const std::span materials(image.material);
    const std::span densities(values);
    const int lowest = first;
    const float from = -float_at_most(-low);
    const float to = float_at_most(high);
    for (std::size_t i = start; i < end; ++i) {
      const float hu = densities[i];
      if (hu >= from && hu <= to && hu == float(static_cast<int>(hu))) {
        std::tie(materials[i], densities[i]) = listed[static_cast<int>(hu) - lowest];
      } else {
        std::tie(materials[i], densities[i]) = matter_at(hu);
      }
    }
  });
  image.density_g_cm3 = std::move(values);
  return image;
}

MatterImage read_matter(const ImageFile& image, const NumberedCalibration& plan,
                        std::optional<WaterBand> water, bool assume_hu, const std::string& path,
                        Notes& notes) {
  require_image_memory(image.lattice, sizeof(float) + 1, path);
  std::vector<float> values = image.read_values(notes);
  const Census census = take_census(values, plan);
  if (census.not_finite > 0) {
    throw InputError(path, "{} voxels are NaN or infinite, not Hounsfield units. Set them to -1000.",
                     census.not_finite);
  }
  if (const auto reason = unlike_hu(census, values.size(), plan.table.curve); reason && !assume_hu) {
    throw InputError(
        path,
        "the values, {:g} to {:g}, are not in Hounsfield units: {}. Convert them, use \"labels\" or, "
        "if they are HU after all, set \"assume_hu\": true.",
        census.lowest, census.highest, *reason);
  }
  note_clamping(census, values.size(), plan.table.curve, path, notes);
  if (plan.is_built_in) find_metal(values, census, path, notes);
  if (water && census.is_water_phantom()) {
    water->within_hu = kNoisyWaterHu;
    if (census.near_water > static_cast<std::size_t>(std::ranges::count(values, 0.0F))) {
      notes.push_back(fmt::format(
          "{}: this is a scan of water, so all within {:g} of 0 HU is taken as water.", path, kNoisyWaterHu));
    }
  }
  return calibrate(std::move(values), plan, water);
}

}  // namespace

NumberedCalibration number_materials(Calibration table, std::string name, MaterialIndex& materials,
                                     std::string_view where) {
  if (table.curve.hu().empty() || table.bands.materials.empty())
    throw InputError(where,
                     "the calibration lacks densities or materials. Take those from schneider_calibration.");
  NumberedCalibration plan{std::move(table), std::move(name), {}};
  const std::vector<Material>& own = plan.table.bands.materials;
  for (std::size_t i = 0; i < own.size(); ++i) {
    const bool repeats = i > 0 && own[i - 1].name == own[i].name && own[i - 1].elements == own[i].elements;
    plan.band_materials.push_back(repeats ? plan.band_materials.back() : materials.add(own[i], where));
    plan.unnamed_materials += repeats ? 0 : 1;
  }
  return plan;
}

NumberedCalibration water_calibration(const std::optional<DensityTable>& table, std::string_view name,
                                      MaterialIndex& materials, std::string_view where) {
  const std::uint8_t water = materials.use("water", where);
  NumberedCalibration plan{.table = table ? Calibration{table->curve, {}} : default_calibration(),
                           .name = fmt::format("water at the densities of {}", table ? name : kDefaultName),
                           .band_materials = {water},
                           .is_built_in = !table};
  plan.table.bands = {{plan.table.curve.hu().front()}, {materials.used()[water]}};
  if (table) check_table(*table, plan.table.bands, where);
  return plan;
}

PhantomImage ct_image(const ImageFile& ct, const std::string& name,
                      const std::optional<NumberedCalibration>& calibration, bool assume_hu,
                      MaterialIndex& materials, Notes& notes) {
  NumberedCalibration used =
      calibration ? *calibration
                  : number_materials(default_calibration(), std::string(kDefaultName), materials, name);
  used.is_built_in = used.is_built_in || !calibration;
  std::optional<WaterBand> water;
  if (used.table.water) water = {materials.use("water", name)};
  if (!assume_hu) check_ct_numbers(ct.ct_numbers, used.table.curve, used.is_built_in, name, notes);
  const auto is_water = [](const Material& material) { return lower_case(material.name) == "water"; };
  return {
      .name = name,
      .lattice = tidied(ct.lattice),
      .patient = ct.patient,
      .series = ct.series,
      .calibration = used.name,
      .unnamed_materials = used.unnamed_materials,
      .read = [=](Notes& later_notes) { return read_matter(ct, used, water, assume_hu, name, later_notes); },
      .is_all_water = std::ranges::all_of(used.table.bands.materials, is_water)};
}

PhantomPlan phantom_from_ct(const ImageFile& ct, Notes& notes,
                            const std::optional<Calibration>& calibration) {
  MaterialIndex materials;
  std::optional<NumberedCalibration> numbered;
  if (calibration) numbered = number_materials(*calibration, "given", materials, "the calibration");
  PhantomImage image = ct_image(ct, "the CT", numbered, false, materials, notes);
  return {.grid = natural_grid(image.lattice), .materials = materials.used(), .image = std::move(image)};
}

}  // namespace voxdose

// From monitor units to histories, by way of a reference run.

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "sim/core/text.h"
#include "sim/setup/sources/normalization.h"

namespace voxdose {
namespace {

constexpr double kNoiseWorthANote = 0.01;
constexpr double kMaxNoise = 0.05;
/// A lower dose is that of scatter beside the field, or of photons behind an electron beam's range.
constexpr double kLeastShareOfPeak = 0.05;
/// The phase spaces of one beam differ in their mean energy from field to field, and yet share their dose per
/// primary.
constexpr double kMeanEnergyRatio = 1.3;

const Radiation& main_radiation(const Source& source) {
  return *std::ranges::max_element(source.radiations, {}, [](const Radiation& radiation) {
    return radiation.yield * mean_energy_mev(radiation.spectrum);
  });
}

/// Describes a source's beam quality. Empty if the source can have no monitor units.
std::string quality_of(const SourceEntry& entry) {
  const Source& source = entry.source;
  if (source.phase_space())
    return fmt::format("phase spaces of {}s", name_of(main_radiation(source).particle));
  if (!source.is<Beam>() || size_for_monitor_units(source) == 0) return {};
  if (!entry.nuclide.empty()) return fmt::format("{} {}", type_name(source), entry.nuclide);
  const Radiation& radiation = source.radiations.front();
  return fmt::format("{} {}s of mean energy {:.3g} MeV", type_name(source), name_of(radiation.particle),
                     mean_energy_mev(radiation.spectrum));
}

/// What a beam's particles are counted per, and the unit of its field's size.
std::pair<std::string_view, std::string_view> units_of(const Source& source) {
  if (source.phase_space()) return {"primaries", ""};
  if (!source.beam().diverges) return {"particles per cm2", " cm2"};
  return {"particles per sr", " sr"};
}

void require_same_beam(const Irradiation& given, const Doses& reference) {
  const std::string where = given.where + "/reference";
  const std::string& quality = reference.record.exposure.output.quality;
  if (quality.empty())
    throw InputError(where, "this is not a run of one kind of beam. Calibrate with a single open field.");
  for (const SourceEntry& entry : given.sources) {
    const auto refuse = [&](const std::string& own, const std::string& other) {
      throw InputError(entry.where,
                       "this has {}, and the reference has {}. Calibrate and run each beam quality apart.",
                       own, other);
    };
    if (quality_of(entry) != quality) refuse(quality_of(entry), printable(quality));
    const double own_mev = mean_energy_mev(main_radiation(entry.source).spectrum);
    const double other_mev = reference.record.exposure.output.mean_mev;
    if (std::max(own_mev / other_mev, other_mev / own_mev) > kMeanEnergyRatio)
      refuse(fmt::format("a mean energy of {:.3g} MeV", own_mev), fmt::format("{:.3g} MeV", other_mev));
  }
  const Source& beam = given.sources.front().source;
  if (reference.record.physics_revision == 1 && beam.is<Beam>() && !given.outside.is_vacuum() &&
      beam.radiations[0].particle != ParticleType::kPhoton) {
    throw InputError(
        where, "version {} formed this electron field before the air, which lowers its output. Run it again.",
        printable(reference.record.version));
  }
}

struct CalibrationDose : Estimate {
  bool is_exact = true;  ///< If false, the uncertainty is the most that is likely.
};

/// The uncertainty is exact for one voxel, and for the voxels of a region, which then has the same dose.
CalibrationDose with_standard_error(const Sample& dose, const Doses& reference) {
  constexpr double kRounding = 1e-9;
  for (const ScoredRegion& region : reference.regions) {
    if (std::abs(region.mean.dose / dose.dose - 1) < kRounding) return {{dose.dose, region.mean.uncertainty}};
  }
  return {{dose.dose, dose.cautious_error()}, dose.is_one_voxel};
}

CalibrationDose reference_dose(const Doses& reference, const MonitorCalibration& point,
                               const std::string& where, Notes& notes) {
  const std::optional<Point>& average = point.average_cm;
  const auto dose = sample(reference.dose, point.at_cm, average.value_or(Point{}));
  if (!dose)
    throw InputError(where, "this lies outside the reference's grid ({}).",
                     format_extent(reference.dose.axes));
  if (dose->dose == 0) throw InputError(where, "the reference has no dose here. Give a point in its field.");
  if (reference.dose.uncertainty.empty())
    throw InputError(
        where,
        "the reference has no uncertainty, so its noise here is not known. Run it without --no-uncertainty.");
  const CalibrationDose calibration = with_standard_error(*dose, reference);
  const double noise = calibration.uncertainty / dose->dose;
  if (noise > kNoiseWorthANote) {
    const std::string text = fmt::format(
        "the reference has {}{:.2g}% of noise here, which would scale every dose. Run it for longer, {}.",
        calibration.is_exact ? "" : "up to ", 100 * noise,
        average && !calibration.is_exact ? "or with this box as a region, whose noise is known exactly"
                                         : R"(or average it over more voxels with "average_cm")");
    if ((calibration.is_exact ? calibration.uncertainty : dose->uncertainty) > kMaxNoise * dose->dose)
      throw InputError(where, "{}", text);
    notes.push_back(fmt::format("{}: {}", where, text));
  }
  if (const double peak = summarise(reference.dose, reference.density_g_cm3).peak;
      dose->dose < kLeastShareOfPeak * peak) {
    throw InputError(
        where,
        "the reference has only {:.2g}% of its peak dose here. Give a point in its field, and in its "
        "coordinates.",
        100 * dose->dose / peak);
  }
  return calibration;
}

}  // namespace

BeamOutput beam_output(std::span<const SourceEntry> sources) {
  BeamOutput output{quality_of(sources.front()), 0,
                    mean_energy_mev(main_radiation(sources.front().source).spectrum)};
  for (const SourceEntry& entry : sources) {
    if (output.quality.empty() || quality_of(entry) != output.quality) return {};
    output.intensity += entry.source.weight / size_for_monitor_units(entry.source);
  }
  return output;
}

Normalization from_monitor_units(const Irradiation& given, const Doses& reference,
                                 const MonitorCalibration& calibration, Notes& notes) {
  const SourceEntry& first = given.sources.front();
  if (!first.monitor_units) {
    throw InputError(first.where,
                     R"(/normalize/reference calibrates monitor units. Give each beam "monitor_units".)");
  }
  require_same_beam(given, reference);
  const double gray_per_unit = calibration.gray_per_unit;
  const CalibrationDose dose = reference_dose(reference, calibration, given.where + "/at_cm", notes);
  const double intensity = reference.record.exposure.output.intensity;
  const double per_unit = gray_per_unit / dose.dose * intensity;

  double units = 0;
  double units_times_size = 0;
  for (const SourceEntry& entry : given.sources) {
    units += entry.monitor_units.value_or(0);
    units_times_size += entry.monitor_units.value_or(0) * size_for_monitor_units(entry.source);
  }
  const auto [particles, size_unit] = units_of(first.source);
  Normalization result{
      per_unit * units_times_size,
      {fmt::format("{:g} Gy per MU at the calibration point", gray_per_unit),
       fmt::format("/ {:.6g} Gy per history there in the reference (+- {}{:.2g}%, common to all doses)",
                   dose.dose, dose.is_exact ? "" : "up to ", 100 * dose.uncertainty / dose.dose)}};
  result.relative_uncertainty = dose.uncertainty / dose.dose;
  if (!size_unit.empty())
    result.steps.push_back(fmt::format("/ {:.6g}{}, the reference's field", 1 / intensity, size_unit));
  result.steps.push_back(fmt::format("= {:.6g} {} per MU", per_unit, particles));
  result.steps.push_back(fmt::format("x {:.6g} MU", units));
  if (!size_unit.empty()) {
    result.steps.push_back(fmt::format("x {:.6g}{}, the {}", units_times_size / units, size_unit,
                                       given.sources.size() == 1 ? "field" : "fields' mean by MU"));
  }
  return result;
}

}  // namespace voxdose

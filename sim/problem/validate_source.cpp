// The rules for one source, of any kind.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <numeric>
#include <ranges>
#include <variant>
#include <vector>

#include "sim/problem/phase_space.h"
#include "sim/problem/validation.h"

namespace voxdose::validation {
namespace {

using namespace points;

void check_curve(const Curve& curve, const Field& field) {
  field.require(curve.x.size() >= 2 && curve.x.size() == curve.y.size() && std::ranges::is_sorted(curve.x) &&
                    std::isfinite(std::reduce(curve.x.begin(), curve.x.end())) &&
                    std::ranges::all_of(curve.y, is_amount),
                "a curve needs two points or more, with rising x and with no negative y.");
}

void check_placement(const Placement& placement, const Field& field) {
  field.require(is_place(placement.position_cm) && is_amount(placement.field_distance_cm),
                "its position is too far from the origin, or its distance is negative. Give both in cm.");
  field.require(
      is_unit(placement.direction) && is_unit(placement.first_axis) && is_unit(placement.second_axis) &&
          std::abs(std::abs(dot(cross(placement.first_axis, placement.second_axis), placement.direction)) -
                   1) < kRounding,
      "its direction and its two axes must have length 1, and be at right angles.");
  if (const auto& rotation = placement.rotation) {
    (field / "rotation")
        .require(is_unit(rotation->axis) && is_place(rotation->center_cm) &&
                     std::isfinite(rotation->feed_cm_per_turn),
                 "its axis must have length 1, and its centre and feed must be in cm.");
    check_curve(rotation->output, field / "rotation");
    check_weights(rotation->output.y, field / "rotation");
  }
}

void check_radiation(const Radiation& radiation, const Field& field) {
  const Spectrum& spectrum = radiation.spectrum;
  check_weights(spectrum.bins, field, &SpectrumBin::weight);
  field.require(radiation.yield > 0 && radiation.yield <= kMaxYield,
                "the yield must be above 0, and at most {}.", kMaxYield);
  const auto is_in_tables = [](const SpectrumBin& bin) {
    return bin.low_mev >= kMinEnergyMev * (1 - kRounding) && bin.low_mev <= bin.high_mev;
  };
  const double highest_mev = highest_energy_mev(radiation.particle);
  field.require(std::ranges::all_of(spectrum.bins, is_in_tables) && is_amount(spectrum.sigma_mev) &&
                    max_energy_mev(spectrum) <= highest_mev * (1 + kRounding),
                "the energies must lie within the physics tables, from {} to {} MeV.", kMinEnergyMev,
                highest_mev);
}

void check_alphas(const Source& source, const Problem& problem, const Field& field) {
  const auto [yield, own_mev, recoil_mev] = source.alphas;
  if (yield == 0 && own_mev == 0 && recoil_mev == 0) return;
  field.require(is_amount(yield) && is_amount(own_mev) && is_amount(recoil_mev) && yield > 0 && own_mev > 0,
                "the yield and the energy of its alphas must be above 0.");
  field.require(source.is<PointSource>() || source.is<VolumeSource>(),
                "only a point or a volume can emit alphas.");
  field.require(!problem.influence,
                "its alphas are not transported, so an influence matrix would lack their dose. Remove "
                "/score/influence, run each source by itself, and weight the results with `voxdose sum`.");
}

void check_beamlets(const Source& source, const Problem& problem, const Field& field) {
  const Beam& beam = source.beam();
  if (beam.beamlets == std::array{1, 1}) return;
  field.require(problem.influence.has_value(),
                R"(beamlets are the columns of an influence matrix. Add "score": {{"influence": true}}.)");
  field.require(
      source.radiations.size() == 1 && source.radiations[0].yield == 1,
      R"(a decay's particles would fall in several beamlets. Give "particle" and "energy" instead.)");
  for (std::size_t axis = 0; axis < 2; ++axis) {
    (field / axis).require_within(beam.beamlets[axis], 1, kMaxMatrixColumns);
    (field / axis)
        .require(beam.beamlets[axis] == 1 || beam.field_cm[axis] > 0,
                 "the field has no width along this axis. Give 1, or widen the field.");
  }
}

// One function for each kind of source.

void check_kind(const Beam& beam, const Source& source, const Field& field) {
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const Field width = beam.round_field ? field / "diameter_cm" : field / "field_cm" / axis;
    width.require_within(beam.field_cm[axis], 0, kMaxLengthCm);
    width.require(!beam.diverges || beam.field_cm[axis] >= kMinLengthCm,
                  R"(a divergent beam needs a width. For a pencil beam, use the type "parallel".)");
    (field / "focal_spot_cm").require_within(beam.focal_spot_cm[axis], 0, 10);
  }
  field.require(!beam.diverges || source.placement.field_distance_cm >= kMinLengthCm,
                "a divergent beam needs the distance at which its field has the stated size.");
  const bool needs_collimator = beam.is_cut_at_collimator || std::ranges::max(beam.focal_spot_cm) > 0;
  (field / "collimator_distance_cm")
      .require_within(beam.collimator_distance_cm, needs_collimator ? kMinLengthCm / 2 : 0,
                      10 * kMaxLengthCm);
  if (const FluenceMap& map = beam.fluence_map; !map.values.empty()) {
    // Sampling a map by rejection slows down as a field nears a half space.
    constexpr double kMaxHalfAngleDeg = 80;
    const Field named = field / "fluence_map";
    named.require(!beam.round_field && std::ranges::min(beam.field_cm) >= kMinLengthCm,
                  R"(a map covers a rectangle. Give the beam a "field_cm" with two widths above 0.)");
    named.require(
        !beam.diverges || std::ranges::max(beam.field_cm) / 2 / source.placement.field_distance_cm <=
                              std::tan(kMaxHalfAngleDeg * std::numbers::pi / 180),
        "a map may reach {} degrees from the beam's axis. Make the field smaller.", kMaxHalfAngleDeg);
    named.require(map.shape[0] > 0 && std::ssize(map.values) == std::int64_t{map.shape[0]} * map.shape[1],
                  "its shape does not fit its {} values.", map.values.size());
    check_weights(map.values, named);
  }
  if (!beam.bowtie) return;
  (field / "bowtie")
      .require(std::ranges::count(source.radiations, ParticleType::kPhoton, &Radiation::particle) ==
                   std::ssize(source.radiations),
               "a bowtie filters photons only. Remove it, or put the filter in the phantom.");
  (field / "bowtie/material")
      .require(!beam.bowtie->material.is_vacuum(),
               "vacuum filters nothing. Remove the bowtie, or name its material.");
  check_material(beam.bowtie->material, field / "bowtie/material");
  check_curve(beam.bowtie->path_cm, field / "bowtie");
}

void check_kind(const PointSource& source, const Source& /*whole*/, const Field& field) {
  if (source.points.empty()) return;
  check_weights(source.points, field / "weights", &WeightedPoint::weight);
  (field / "positions_cm")
      .require(std::ranges::all_of(source.points, is_place, &WeightedPoint::position_cm),
               "a position is too far from the origin. Give it in cm.");
}

void check_sealed_part(const SealedPart& part, const Field& field) {
  const auto is_near = [](double cm) { return std::abs(cm) <= 2 * kMaxSealedSizeCm; };
  field.require(std::ranges::all_of(part.z_cm, is_near) && part.z_cm[0] < part.z_cm[1] &&
                    std::ranges::all_of(part.radius_cm, is_near) && std::ranges::min(part.radius_cm) >= 0 &&
                    is_near(part.center_cm),
                "a part needs rising ends and radii that are not negative, within {:g} cm.",
                kMaxSealedSizeCm);
  check_material(part.material, field / "material");
}

void check_kind(const SealedSource& source, const Source& whole, const Field& field) {
  check_kind(PointSource{source.points}, whole, field);
  field.require(
      source.model && !source.points.empty() && source.directions.size() == source.points.size() &&
          std::ranges::all_of(source.directions, is_unit) && !whole.placement.rotation &&
          whole.radiations.size() == 1 && whole.emits(ParticleType::kPhoton),
      "a sealed source has a model and a unit direction for each position, does not turn, and emits "
      "only photons. Use sealed_source.");
  const Field model = field / "model";
  const std::vector<SealedPart>& parts = source.model->parts;
  model.require(parts.size() <= kMaxSealedParts, "a model may have {} parts.", kMaxSealedParts);
  for (std::size_t i = 0; i < parts.size(); ++i) check_sealed_part(parts[i], model / "parts" / i);
  model.require(!active_rings(*source.model).empty(), "no active part shows.");
  (model / "aperture_deg").require_within(source.model->aperture_deg, 0, kWidestApertureDeg);
}

void check_kind(const VolumeSource& source, const Source& /*whole*/, const Field& field) {
  field.require(source.volume != nullptr, "it has no volume.");
  const Volume& volume = *source.volume;
  field.require(std::ranges::min(volume.shape) > 0 &&
                    volume.activity.size() == Grid{volume.shape}.voxel_count() &&
                    (volume.slice_faces.empty() || std::ssize(volume.slice_faces) == volume.shape[2] + 1) &&
                    is_place(volume.origin_cm) && std::ranges::all_of(volume.step_cm, is_place),
                "the shape of its volume does not fit its activities or slices, or it is not in cm.");
  check_weights(volume.activity, field / "activity");
}

void check_collimator(const Collimator& collimator, double filter_cm, const Field& field) {
  const std::vector<double>& bounds = collimator.leaf_bounds_cm;
  field.require(collimator.leaves.exist() && bounds.size() >= 2 && bounds.size() <= kMaxLeafPairs + 1 &&
                    std::ranges::is_sorted(bounds),
                "a head needs 1 to {} pairs of leaves, with rising bounds.", kMaxLeafPairs);
  for (const Blades& blades : {collimator.jaws[0], collimator.jaws[1], collimator.leaves}) {
    if (!blades.exist()) continue;
    field.require(blades.top_cm > filter_cm + 1 && blades.bottom_cm < collimator.sad_cm &&
                      blades.density_g_cm3 > 0 && std::isfinite(blades.retraction_cm),
                  "jaws and leaves must lie between the filter and the isocentre, and have a density.");
    field.require(blades.end_radius_cm == 0 ||
                      blades.end_radius_cm >= std::max(blades.end_centre_cm - blades.top_cm,
                                                       blades.bottom_cm - blades.end_centre_cm),
                  "a rounded end must reach from its centre to the top and the bottom. Raise its radius.");
  }
}

void check_linac(const Linac& linac, const Field& field) {
  field.require(linac.head != nullptr, "it has no head.");
  const Field machine = field / "machine";
  const BeamModel& beam = linac.head->beam;
  check_collimator(linac.head->collimator, beam.filter_distance_cm, machine);
  check_curve(beam.fluence, machine);
  const auto is_sound = [](const WideSource& wide) {
    return is_amount(wide.sigma_cm) && is_amount(wide.share);
  };
  machine.require(beam.mev_cm2_per_mu > 0 && beam.filter_distance_cm > 0 && is_amount(beam.softening) &&
                      is_amount(beam.backscatter) && std::ranges::all_of(beam.focal_spot_cm, is_amount) &&
                      std::ranges::all_of(beam.scatter, is_sound) && is_sound(beam.electrons),
                  "its beam needs an output and a filter's distance, and no size or share may be negative.");
  field.require(is_place(linac.isocenter_cm) && std::ranges::all_of(linac.room, is_unit),
                "its isocentre must be in cm, and the room's axes of length 1.");
  field.require(linac.points.size() >= 2 && linac.monitor_units() > 0 &&
                    std::ranges::is_sorted(linac.points, {}, &ControlPoint::monitor_units),
                "it needs two control points or more, with rising monitor units.");
  const auto is_in_head = [](double cm) { return std::abs(cm) <= kHeadReachCm; };
  for (const auto& [monitor_units, angles_deg, opening] : linac.points) {
    field.require(opening.leaves_cm.size() == 2 * linac.head->collimator.pairs() &&
                      std::ranges::all_of(opening.leaves_cm, is_in_head) &&
                      std::ranges::all_of(opening.jaws_cm, is_in_head) && is_place(angles_deg),
                  "a control point needs its angles, and every jaw and leaf within {} cm of the axis.",
                  kHeadReachCm);
  }
}

void check_kind(const Linac& linac, const Source& whole, const Field& field) {
  check_linac(linac, field);
  field.require(whole.radiations[0].particle == ParticleType::kPhoton && whole.radiations.size() <= 2 &&
                    !whole.placement.rotation,
                "it emits photons and then electrons, and its control points turn it. Use linac_source.");
}

void check_kind(const PhaseSpaceSource& source, const Source& /*whole*/, const Field& field) {
  field.require(source.file != nullptr, "it has no file.");
  if (source.collimator) check_linac(*source.collimator, field);
  (field / "recycle").require_within(source.recycle, 1, kMaxRecycle);
}

void check_kind(const SpotSource& source, const Source& whole, const Field& field) {
  const Field spots = field / "spots";
  check_weights(source.spots, spots, &Spot::weight);
  field.require(whole.emits(ParticleType::kProton) && std::ranges::all_of(source.scan_distance_cm, is_amount),
                "spots are of protons, and their scan distances are not negative. Use spot_source.");
  const auto is_sound = [](const SpotAxis& axis) {
    return std::abs(axis.position_cm) <= kMaxLengthCm && is_amount(axis.sigma_cm) &&
           is_amount(axis.divergence_rad) && std::abs(axis.correlation) <= 1;
  };
  for (const Spot& spot : source.spots) {
    validate_energy(spot, spots.name);
    spots.require(spot.halo.share >= 0 && spot.halo.share <= 1, "the share of a spot's halo is not 0 to 1.");
    spots.require(std::ranges::all_of(spot.axes, is_sound) && std::ranges::all_of(spot.halo.axes, is_sound),
                  "a spot has a negative size or divergence, or a correlation beyond -1 to 1.");
  }
}

void check_beamline(const Beamline& beamline, const Source& source, const Field& field) {
  field.require(
      (source.is<Beam>() || source.is<SpotSource>()) && !source.emits(ParticleType::kPhoton) &&
          !source.placement.rotation && beamline.devices.size() <= kMaxDevices,
      "only spots, and beams of charged particles that do not turn, may have devices, and {} at most.",
      kMaxDevices);
  check_material(beamline.gas, field);
  double above_cm = source.placement.field_distance_cm;
  for (const BeamDevice& device : beamline.devices) {
    check_material(device.material, field);
    field.require(device.thickness_cm > 0 && device.thickness_cm <= kThickestDeviceCm &&
                      device.distance_cm >= -kMaxLengthCm &&
                      device.distance_cm + device.thickness_cm <= above_cm + kRounding,
                  "its devices must follow one another behind its start, and be {:g} cm thick at most.",
                  kThickestDeviceCm);
    above_cm = device.distance_cm;
    const auto is_near = [](const auto& corner) {
      return std::hypot(corner[0], corner[1]) <= 2 * kMaxLengthCm;
    };
    const auto is_open = [&](double taper) { return is_amount(taper) && taper * device.thickness_cm < 1; };
    field.require(device.corner_count() <= kMaxOpeningCorners &&
                      std::ranges::all_of(device.openings_cm | std::views::join, is_near) &&
                      std::ranges::all_of(device.taper_per_cm, is_open),
                  "an aperture may have {} corners, in cm, and must not taper to a point.",
                  kMaxOpeningCorners);
  }
}

}  // namespace

void check_source(const Source& source, const Problem& problem, const Field& field) {
  (field / "weight").require(is_amount(source.weight) && source.weight > 0, "the weight must be above 0.");
  check_placement(source.placement, field);
  field.require(!source.radiations.empty(), "it emits nothing. Give it a particle and an energy.");
  for (const Radiation& radiation : source.radiations) {
    if (!source.is<SpotSource>()) check_radiation(radiation, field / "energy");
    (source.is<PhaseSpaceSource>() ? field : field / "particle")
        .require(
            problem.physics.electron_transport || radiation.particle == ParticleType::kPhoton,
            "{}s cannot move while /physics/electron_transport is false. Set it to true, or {}.",
            name_of(radiation.particle),
            source.is<PhaseSpaceSource>() ? R"(leave them out with "particles": ["photon"])" : "use photons");
  }
  check_alphas(source, problem, field / "nuclide");
  std::visit([&](const auto& kind) { check_kind(kind, source, field); }, source.kind);
  if (source.beamline) check_beamline(*source.beamline, source, field);
  if (source.is<Beam>()) check_beamlets(source, problem, field / "beamlets");
  Field{"/phantom/outside"}.require(
      !source.is<Linac>() || problem.outside.is_vacuum(),
      "a linac's beam model already has what the air adds and takes away. Remove this key.");
}

}  // namespace voxdose::validation

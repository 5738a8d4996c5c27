#include "sim/transport/model.h"

#include <algorithm>
#include <cmath>

#include "sim/core/input_error.h"
#include "sim/core/parallel.h"
#include "sim/geometry/voxels.h"
#include "sim/geometry/zones.h"
#include "sim/physics/proton/kinematics.h"
#include "sim/tally/bin_tables.h"
#include "sim/transport/pool_sizes.h"
#include "sim/transport/proton_history.h"
#include "sim/transport/sampling.h"
#include "sim/transport/shower_history.h"

namespace voxdose {
namespace {

/// The quantum is 2^-30 of the power of two above the largest energy. A deposit then fits 32 bits, and so
/// does an analog history's total, while an air voxel's share of a 50 MeV history is still thousands of
/// quanta.
constexpr int kQuantumBits = 30;

template <class First, class Second>
std::vector<double> joined(const First& first, const Second& second) {
  std::vector<double> all(first.begin(), first.end());
  all.insert(all.end(), second.begin(), second.end());
  return all;
}

/// Returns what the materials' tables depend on.
std::vector<double> inputs_of(std::span<const Material> materials) {
  std::vector<double> inputs;
  for (const Material& material : materials) {
    inputs.insert(inputs.end(), {material.density_g_cm3, material.mean_excitation_ev});
    for (const auto [z, mass_fraction] : material.elements)
      inputs.insert(inputs.end(), {double(z), mass_fraction});
  }
  return inputs;
}

bool has_source_of(const Problem& problem, ParticleType type) {
  return std::ranges::any_of(problem.sources, [&](const Source& source) { return source.emits(type); });
}

/// Returns the most energy that one particle of a history can have.
double max_available_mev(const Problem& problem) {
  return max_source_energy_mev(problem) +
         (has_source_of(problem, ParticleType::kPositron) ? 2 * kElectronMassMev : 0);
}

/// Returns a bound on any particle's energy times its weight, which also bounds a history's mean.
double max_weighted_mev(const Problem& problem) {
  double total_weight = 0;
  double drawn_weight = 0;
  double recorded_mev = 0;
  double drawn_mev = max_available_mev(problem);
  for (const Source& source : problem.sources) {
    total_weight += source.weight;
    if (source.phase_space()) {
      recorded_mev += source.weight * source.phase_space()->summary().max_primary_mev;
    } else {
      drawn_weight += source.weight;
      drawn_mev = std::max(drawn_mev, emitted_energy_mev(source.radiations));
      if (const Linac* linac = source.linac())
        drawn_mev = std::max(drawn_mev, largest_weight(*linac) * linac->head->beam.spectrum.endpoint_mev);
    }
  }
  return recorded_mev / total_weight + drawn_weight / total_weight * drawn_mev;
}

/// Where most of the photons' steps are taken: scattered photons pile up near 100 keV whatever the source.
float typical_photon_mev(const Problem& problem) {
  double softest = 0.15;
  for (const Source& source : problem.sources) {
    const auto photons = std::ranges::find(source.radiations, ParticleType::kPhoton, &Radiation::particle);
    const Radiation& radiation = photons != source.radiations.end() ? *photons : source.radiations.front();
    softest = std::min(softest, 0.8 * mean_energy_mev(radiation.spectrum));
  }
  return static_cast<float>(std::max(softest, kMinEnergyMev));
}

/// On each interval, the chord of the largest attenuation in the zone. That of each material is linear there,
/// so their maximum is convex and lies below its chord.
void append_majorants(std::span<const float> max_density, const PhotonTablesView& tables,
                      std::vector<Linear>& majorants) {
  for (uint32_t interval = 0; interval < tables.interval_count; ++interval) {
    constexpr double kMargin = 1 + 1e-4;  // Covers the rounding of densities and of the lines.
    const float low_mev = tables.nodes_mev[interval];
    const float high_mev = tables.nodes_mev[interval + 1];
    double low = 1e-20;
    double high = 1e-20;
    for (uint32_t material = 0; material < max_density.size(); ++material) {
      const Linear total = tables.total(material, interval);
      low = std::max(low, kMargin * max_density[material] * total.at(low_mev));
      high = std::max(high, kMargin * max_density[material] * total.at(high_mev));
    }
    const double slope = (high - low) / (high_mev - low_mev);
    const bool keeps_its_digits = std::abs(slope) * high_mev < 20 * std::min(low, high);
    majorants.push_back(keeps_its_digits
                            ? Linear{static_cast<float>(low - slope * low_mev), static_cast<float>(slope)}
                            : Linear{static_cast<float>(std::max(low, high)), 0});
  }
}

/// The mean free paths along the grid's diagonal, at its voxels' mean attenuation.
double optical_thickness(const Phantom& phantom, std::span<const float> attenuation_cm2_g) {
  const Grid& grid = phantom.grid;
  const auto total = add_up<double>(grid.voxel_count(), [&](double& sum, std::size_t voxel) {
    sum += phantom.density_g_cm3[voxel] * attenuation_cm2_g[phantom.material[voxel]];
  });
  const auto side_cm = [&](int axis) { return grid.shape[axis] * grid.voxel_cm[axis]; };
  return total / static_cast<double>(grid.voxel_count()) * std::hypot(side_cm(0), side_cm(1), side_cm(2));
}

}  // namespace

struct Model::VoxelTables {
  std::vector<Zone> zones;
  std::vector<MediumKey> media;
  Voxels voxels;
};

struct Model::ZoneTables {
  std::vector<ZoneBox> boxes;
  std::vector<Linear> majorants;
  double optical_thickness = 0;
};

struct Model::ChargedTables {
  ElectronTables electrons;
  StoppingRatios ratios;
  std::vector<float> knock_on_thresholds_mev{};
};

struct Model::ScoringTables {
  BinTables bins;
  Voxels voxels;
};

template <class Tables>
template <class Make>
void Model::Kept<Tables>::update(std::vector<double> new_inputs, Make make) {
  if (tables && new_inputs == inputs) return;
  tables.reset();
  tables = std::make_shared<const Tables>(make());
  inputs = std::move(new_inputs);
}

Model::Model(const Problem& problem)
    : problem_(&problem),
      survey_(problem.phantom),
      regions_(std::make_shared<RegionTables>(problem.regions, voxel_count())) {
  if (problem.magnetic_field) field_ = std::make_shared<FieldTables>(*problem.magnetic_field);
  update_scoring();
  update();
}

void Model::update_scoring() {
  if (const auto& scoring = problem_->scoring) {
    scoring_ = std::make_shared<ScoringTables>(
        ScoringTables{{problem_->phantom.grid, scoring->grid}, {*scoring, {}, {}, {}}});
  }
}

void Model::update_densities() {
  survey_ = PhantomSurvey(problem_->phantom);
  limits_ = {};
  voxels_ = {};
  zones_ = {};
  local_limits_ = {};
  electrons_ = {};
  kinks_ = {};
  update_scoring();
  update();
}

void Model::update() {
  const Problem& problem = *problem_;
  sources_.reset();
  sources_ = std::make_shared<SourceTables>(problem.sources, problem.phantom.grid);
  if (problem.influence) columns_ = std::make_shared<Columns>(problem);
  settings_ = {};
  settings_.conversion.is_on = problem.dose_to.has_value();
  settings_.conversion.by_absorption = problem.dose_to && converts_by_absorption(problem);
  const StepPolicy policy(problem, survey_);
  limits_.update(policy.source_inputs(), [&] { return policy.limits(problem.phantom); });
  if (has_protons(problem)) {
    update_protons(policy);
  } else {
    update_showers(policy);
  }
  if (field_ && mode(false).electrons) {
    kinks_.update(joined(voxels_.inputs, std::array{typical_momentum_mev(problem)}),
                  [&] { return field_->kink_spacings_cm(problem, voxels_.tables->media); });
  }
  const int exponent = std::ilogb(max_weighted_mev(problem) * largest_factor());
  settings_.scores = {voxel_order(problem.scored().grid), std::ldexp(1.f, kQuantumBits - exponent - 1)};
}

double Model::largest_factor() const {
  double largest = 1;
  if (mode(false).electrons) largest = electrons_.tables->ratios.largest;
  if (has_protons(*problem_)) largest = std::max(largest, proton_ratios_.tables->largest);
  if (!settings_.conversion.by_absorption) return largest;
  TableMemory host;
  return std::max(largest,
                  largest_absorption_ratio(photons_.tables->view(host), settings_.conversion.photon_material,
                                           problem_->phantom.materials.size()));
}

StoppingRatios Model::ratios_for(std::span<const ElectronMedium> media) const {
  return problem_->dose_to ? electron_ratios(*problem_->dose_to, media) : StoppingRatios{};
}

void Model::update_showers(const StepPolicy& policy) {
  const Problem& problem = *problem_;
  const double max_mev = max_available_mev(problem);
  settings_.photon_cutoff_mev = static_cast<float>(policy.photon_cutoff_mev());
  // See ShowerHistory. The last product of a chain may be softer than any threshold.
  settings_.stack_capacity = static_cast<uint32_t>(1.5 * std::log2(max_mev / kMinEnergyMev)) + 6;
  settings_.outside = {.material = static_cast<uint32_t>(problem.phantom.materials.size()),
                       .medium = 0,
                       .density_g_cm3 = static_cast<float>(problem.outside.density_g_cm3)};
  if (mode(false).general_sources) ++settings_.stack_capacity;  // For the emitter.
  update_photons(max_mev);
  if (problem.physics.electron_transport) update_electrons(policy, max_mev);
  const SamplingPlan plan =
      plan_sampling(problem, settings_.local_below_mev, zones_.tables->optical_thickness);
  sampling_ = plan.sampling;
  spread_of_copies_ = plan.spread;
  settings_.copies = plan.copies;
}

void Model::update_voxels(std::span<const float> attenuation_cm2_g, std::span<const float> kerma,
                          bool needs_media) {
  const Phantom& phantom = problem_->phantom;
  voxels_.update(joined(attenuation_cm2_g, kerma), [&] {
    MediaMap media = needs_media ? map_media(phantom, field_ != nullptr) : MediaMap{};
    if (media.keys.size() > Filling::kMaxMedia) {
      throw FieldError(
          "phantom",
          "has too many combinations of material and density for the electron tables. Use fewer materials.");
    }
    std::vector<Zone> zones;
    if (!attenuation_cm2_g.empty()) zones = cut_into_zones(phantom, attenuation_cm2_g);
    Voxels voxels(phantom, zones, kerma, media.of_voxel);
    return VoxelTables{std::move(zones), std::move(media.keys), std::move(voxels)};
  });
}

void Model::update_photons(double max_mev) {
  const Problem& problem = *problem_;
  std::vector<Material> materials = transport_materials(problem);
  settings_.first_source_material = static_cast<uint32_t>(materials.size());
  std::ranges::copy(sources_->materials(), std::back_inserter(materials));
  if (problem.dose_to) {
    settings_.conversion.photon_material = static_cast<uint32_t>(materials.size());
    materials.push_back(*problem.dose_to);
  }
  photons_.update(joined(std::array{max_mev}, inputs_of(sources_->materials())),
                  [&] { return PhotonTables(materials, max_mev); });

  TableMemory host;
  const PhotonTablesView tables = photons_.tables->view(host);
  const float typical_mev = typical_photon_mev(problem);
  const float soft_mev = std::min(typical_mev, 0.05f);
  std::vector<float> attenuation;
  std::vector<float> kerma;
  for (uint32_t material = 0; material < problem.phantom.materials.size(); ++material) {
    attenuation.push_back(tables.total(material, tables.interval(typical_mev)).at(typical_mev));
    if (problem.physics.electron_transport)
      kerma.push_back(tables.kerma(material, tables.interval(soft_mev)).mev_cm2_g.at(soft_mev));
  }
  update_voxels(attenuation, kerma, problem.physics.electron_transport);

  zones_.update(joined(photons_.inputs, voxels_.inputs), [&] {
    const auto corner = [](const std::array<int, 3>& voxel) {
      return Cell{voxel[0], voxel[1], voxel[2]}.box().low;
    };
    ZoneTables made;
    for (const Zone& zone : voxels_.tables->zones) {
      made.boxes.push_back({{corner(zone.low), corner(zone.high)}});
      append_majorants(zone.max_densities_g_cm3, tables, made.majorants);
    }
    made.optical_thickness = optical_thickness(problem.phantom, attenuation);
    return made;
  });
  // In a phantom that most photons cross untouched, the points lie as close as its size asks.
  constexpr double kPointsPerPath = 12;
  settings_.point_share =
      static_cast<float>(std::min(1.0, zones_.tables->optical_thickness) / kPointsPerPath);
  // That is two collisions in a cubic voxel, whose faces would stop a photon about as often.
  const auto [x_cm, y_cm, z_cm] = problem.phantom.grid.voxel_cm;
  settings_.most_majorant = static_cast<float>(2.0 / 3 * (1 / x_cm + 1 / y_cm + 1 / z_cm));
}

void Model::update_electrons(const StepPolicy& policy, double max_mev) {
  const Problem& problem = *problem_;
  const std::vector<MediumKey>& keys = voxels_.tables->media;
  if (!problem.outside.is_vacuum()) settings_.outside.medium = static_cast<uint32_t>(keys.size());
  settings_.first_source_medium = static_cast<uint32_t>(keys.size() + (problem.outside.is_vacuum() ? 0 : 1));
  const auto crossed = sources_->has_beamlines() ? sources_->materials() : std::span<const Material>();
  electrons_.update(joined(joined(policy.source_inputs(), std::array{max_mev}), inputs_of(crossed)), [&] {
    std::vector<ElectronMedium> media = policy.media(problem.phantom, keys);
    if (!problem.outside.is_vacuum()) media.push_back(policy.outside_medium(problem.outside, keys));
    for (const Material& material : crossed) media.push_back(policy.beamline_medium(material, keys));
    return ChargedTables{ElectronTables(media, {.max_energy_mev = max_mev,
                                                .photon_threshold_mev = policy.bremsstrahlung_threshold_mev(),
                                                .radiation = problem.physics.radiation,
                                                .positrons = max_mev > 2 * kElectronMassMev}),
                         ratios_for(media)};
  });

  local_limits_.update(photons_.inputs,
                       [&] { return make_local_limits(problem, survey_, *photons_.tables); });
  settings_.local_below_mev = local_limits_.tables->below_mev;
  settings_.stack_capacity += kMaxPointsPerFlight + 1;
}

void Model::update_protons(const StepPolicy& policy) {
  const Phantom& phantom = problem_->phantom;
  settings_.stack_capacity = kProtonStackCapacity;
  settings_.first_source_material = static_cast<uint32_t>(phantom.materials.size());
  protons_.update(inputs_of(sources_->materials()), [&] {
    std::vector<Material> materials = phantom.materials;
    std::ranges::copy(sources_->materials(), std::back_inserter(materials));
    return ProtonTables(materials);
  });
  proton_ratios_.update({}, [&] {
    return problem_->dose_to ? proton_ratios(*problem_->dose_to, phantom.materials) : StoppingRatios{};
  });
  update_voxels({}, {}, survey_.has_thin_matter);
  // Without thin matter, knock-on electrons deposit where they start.
  if (!survey_.has_thin_matter) return;
  electrons_.update(policy.source_inputs(), [&] {
    // No proton passes the end of its tables, whatever the spread of its spot's energy.
    const double max_mev = ProtonMotion(ProtonGrid::node(ProtonGrid::kIntervals)).max_transfer_mev();
    std::vector<ElectronMedium> media = policy.media(phantom, voxels_.tables->media);
    std::vector<float> thresholds_mev;
    for (ElectronMedium& medium : media) {
      thresholds_mev.push_back(static_cast<float>(medium.delta_threshold_mev));
      medium.delta_threshold_mev = max_mev;  // The electrons have no hard events of their own.
    }
    return ChargedTables{ElectronTables(media, {.max_energy_mev = max_mev,
                                                .photon_threshold_mev = max_mev,
                                                .radiation = false,
                                                .positrons = false}),
                         ratios_for(media), std::move(thresholds_mev)};
  });
}

ModeFlags Model::mode(bool analog) const {
  const bool magnetic = field_ != nullptr;
  if (has_protons(*problem_))
    return {.electrons = survey_.has_thin_matter, .protons = true, .magnetic = magnetic};
  const Sampling sampling = analog ? Sampling::kAnalog : sampling_;
  // In a field, only the commonest kind of run has kernels for plain sources.
  const bool has_plain_kernel = !magnetic || (sampling == Sampling::kLockStep && !problem_->influence);
  return {
      .electrons = problem_->physics.electron_transport,
      .sampling = sampling,
      .general_sources = !sources_->are_plain() || problem_->outside.density_g_cm3 > 0 || !has_plain_kernel,
      .magnetic = magnetic};
}

std::size_t Model::stack_bytes(bool analog) const {
  if (mode(analog).sampling == Sampling::kLockStep) {
    const bool has_records = std::ranges::any_of(problem_->sources, [](const Source& source) {
      return source.is<Beam>() && source.beam().is_cut_at_collimator;
    });
    return (kPhotonCapacity + kChargedCapacity + (has_records ? kMaxSlots * kCopies : 0)) *
           sizeof(Waiting<Particle>);
  }
  if (!has_protons(*problem_)) return settings_.stack_capacity * sizeof(Waiting<Particle>);
  static_assert(kKnockOnCapacity * sizeof(Waiting<Particle>) % sizeof(Waiting<Proton>) == 0);
  return settings_.stack_capacity * sizeof(Waiting<Proton>) +
         (survey_.has_thin_matter ? kKnockOnCapacity * sizeof(Waiting<Particle>) : 0);
}

ModelView Model::view(TableMemory& memory) const {
  const ModeFlags needs = mode(false);
  ModelView view = settings_;
  view.voxels = voxels_.tables->voxels.view(memory.of(voxels_.tables));
  view.scored_voxels = scoring_ ? scoring_->voxels.view(memory.of(scoring_)) : view.voxels;
  if (scoring_) scoring_->bins.lend(memory.of(scoring_), view.scores);
  view.sources = sources_->view(memory.of(sources_));
  view.sources.drawn.spread_of_copies = spread_of_copies_;
  if (field_) view.field = field_->view(*problem_, memory.of(field_));
  if (kinks_.tables) view.field.kink_spacings_cm = memory.of(kinks_.tables).place(*kinks_.tables);
  if (needs.electrons) {
    TableMemory& own = memory.of(electrons_.tables);
    view.electrons = electrons_.tables->electrons.view(own);
    view.conversion.electron_ratios = own.place(electrons_.tables->ratios.pieces);
    view.knock_on_thresholds_mev = own.place(electrons_.tables->knock_on_thresholds_mev);
  }
  if (needs.protons) {
    view.protons = protons_.tables->view(memory.of(protons_.tables));
    view.conversion.proton_ratios = memory.of(proton_ratios_.tables).place(proton_ratios_.tables->pieces);
    return view;
  }
  view.photons = photons_.tables->view(memory.of(photons_.tables));
  view.zone_boxes = memory.of(zones_.tables).place(zones_.tables->boxes);
  view.majorants = memory.of(zones_.tables).place(zones_.tables->majorants);
  if (needs.electrons)
    view.local_limits = memory.of(local_limits_.tables).place(local_limits_.tables->limits);
  return view;
}

}  // namespace voxdose

// Every rule that transport relies on, whoever built the problem.

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "sim/problem/phase_space.h"
#include "sim/problem/validation.h"

namespace voxdose {

void validation::check_material(const Material& material, const Field& field) {
  double sum = 0;
  int last_z = 0;
  for (const auto [z, mass_fraction] : material.elements) {
    field.require(z > last_z && z <= kMaxAtomicNumber && mass_fraction > 0,
                  "list each element once, by rising Z up to {}, with a fraction above 0.", kMaxAtomicNumber);
    last_z = z;
    sum += mass_fraction;
  }
  field.require(std::abs(sum - 1) < 100 * kRounding, "the mass fractions sum to {:.6g}, not 1.", sum);
  (field / "density_g_cm3").require_within(material.density_g_cm3, 0.1 * kMinDensityGCm3, kMaxDensityGCm3);
  (field / "mean_excitation_eV").require_within(material.mean_excitation_ev, 10, 1500);
}

namespace {

using namespace points;
using namespace validation;

void check_grid(const Grid& grid, const Field& field) {
  for (std::size_t i = 0; i < 3; ++i) {
    (field / "shape" / i).require_within(grid.shape[i], 1, kMaxVoxelsPerAxis);
    (field / "voxel_cm" / i).require_within(grid.voxel_cm[i], kMinVoxelCm, kMaxVoxelCm);
  }
  (field / "corner_cm").require(is_place(grid.corner_cm), "this is too far from the origin. Give it in cm.");
  (field / "shape")
      .require(grid.voxel_count() <= kMaxVoxels,
               "{} voxels need too much memory: the limit is {}. Use fewer and larger voxels.",
               grid.voxel_count(), kMaxVoxels);
}

void check_scores(const Problem& problem) {
  if (problem.dose_to) {
    const Field field{"/score/dose_to"};
    field.require(!problem.dose_to->is_vacuum(),
                  R"(vacuum takes no dose. Give a material, such as "water".)");
    check_material(*problem.dose_to, field);
  }
  if (!problem.scoring) return;
  constexpr double kMostParts = 100;
  const Field field{"/score/grid"};
  const Grid& grid = problem.scoring->grid;
  check_grid(grid, field);
  for (std::size_t i = 0; i < 3; ++i) {
    (field / "voxel_cm" / i)
        .require(
            kMostParts * grid.voxel_cm[i] >= problem.phantom.grid.voxel_cm[i],
            "{:g} cm would cut each of the phantom's voxels of {:g} cm into over {} parts with one dose. "
            "Use larger voxels.",
            grid.voxel_cm[i], problem.phantom.grid.voxel_cm[i], kMostParts);
  }
}

void check_physics(const PhysicsSettings& physics) {
  constexpr double kMaxCutoffMev = 1;
  const Field field{"/physics"};
  for (const auto& [key, mev] : {std::pair{"electron_cutoff_MeV", physics.electron_cutoff_mev},
                                 {"delta_threshold_MeV", physics.delta_threshold_mev},
                                 {"photon_cutoff_MeV", physics.photon_cutoff_mev}}) {
    if (!mev) continue;
    (field / key)
        .require(*mev <= kMaxCutoffMev, "{} MeV is above the limit of {} MeV. If you meant keV, write {:g}.",
                 *mev, kMaxCutoffMev, *mev / 1000);
    (field / key).require_within(*mev, kMinEnergyMev, kMaxCutoffMev);
  }
  (field / "step_scale").require_within(physics.step_scale, 0.05, 2);
  (field / "cutoff_scale").require_within(physics.cutoff_scale, 0.05, 2);
}

void check_protons(const Problem& problem) {
  for (std::size_t i = 0; i < problem.sources.size(); ++i) {
    const Source& source = problem.sources[i];
    const bool is_one_proton = source.emits(ParticleType::kProton) && source.radiations.size() == 1 &&
                               source.radiations[0].yield == 1 && !source.is<PhaseSpaceSource>();
    (Field{"/sources"} / i)
        .require(has_protons(problem) ? is_one_proton : !source.emits(ParticleType::kProton),
                 "protons cannot share a run with other particles. Give each kind a run of its own, and add "
                 "the doses.");
  }
  Field{"/score/let"}.require(has_protons(problem) || !problem.score_let,
                              "LET is scored for protons only. Remove this key.");
  Field{"/phantom/outside"}.require(
      !has_protons(problem) || problem.outside.is_vacuum(),
      "protons cross air if their source has a machine or a device, and else vacuum. Remove this key and, if "
      "the gap matters, extend the grid over it.");
}

void check_matrix(const Problem& problem) {
  constexpr double kMaxThreshold = 0.5;
  const auto& [threshold, regions] = *problem.influence;
  const Field field{"/score/influence"};
  (field / "threshold")
      .require(threshold <= kMaxThreshold || threshold > 100,
               "this is a share of each column's maximum. If you meant {}%, write {:g}.", threshold,
               threshold / 100);
  (field / "threshold").require_within(threshold, 0, kMaxThreshold);
  const std::vector<std::string> names = names_of(problem.regions);
  for (std::size_t i = 0; i < regions.size(); ++i)
    find_region(regions[i], names, (field / "regions" / i).name);
  std::size_t columns = 0;
  for (std::size_t i = 0; i < problem.sources.size(); ++i) {
    const Field source = Field{"/sources"} / i;
    source.require(
        !problem.sources[i].is<PhaseSpaceSource>(),
        "a phase space takes part in every history, so it cannot be a column of an influence matrix. "
        "Run it by itself, without /score/influence.");
    columns += problem.sources[i].column_count();
    source.require(columns <= kMaxMatrixColumns,
                   "an influence matrix may have {} columns. Split the sources between runs.",
                   kMaxMatrixColumns);
  }
}

}  // namespace

void validate_energy(const Spot& spot, const std::string& field) {
  Field{field}.require(spot.energy_mev != 0,
                       R"(this spot has no energy. Give it "energy_MeV", or the source an "energy".)");
  Field{field}.require_within(spot.energy_mev, kMinEnergyMev, kMaxProtonEnergyMev);
  const double widest_mev =
      std::min(spot.energy_mev - kMinEnergyMev, kMaxProtonEnergyMev - spot.energy_mev) / kSpreadCutSigmas;
  Field{field}.require(
      spot.sigma_mev >= 0 && spot.sigma_mev <= widest_mev,
      "the spread must stay between {} and {} MeV out to {} sigma. Give a sigma_MeV of 0 to {:.4g}.",
      kMinEnergyMev, kMaxProtonEnergyMev, kSpreadCutSigmas, widest_mev);
}

void validate_without_voxels(const Problem& problem) {
  check_grid(problem.phantom.grid, {"/grid"});
  check_scores(problem);
  check_physics(problem.physics);
  if (!problem.outside.is_vacuum()) check_material(problem.outside, {"/phantom/outside"});
  const Field sources{"/sources"};
  sources.require(!problem.sources.empty(), "there is no source. Add one.");
  for (std::size_t i = 0; i < problem.sources.size(); ++i)
    check_source(problem.sources[i], problem, sources / i);
  check_protons(problem);
  if (problem.magnetic_field) {
    validate(*problem.magnetic_field, problem.phantom.grid);
    Field{"/magnetic_field"}.require(
        problem.physics.electron_transport,
        R"(a field bends only charged particles, which kerma does not follow. Remove it, or "electron_transport".)");
  }
  Field{"/regions"}.require(problem.regions.size() <= kMaxRegions, "the limit is {} regions. Remove some.",
                            kMaxRegions);
  std::set<std::string_view> names;
  for (const Region& region : problem.regions) {
    Field{"/regions"}.require(names.insert(region.name).second, "two regions are called {}. Rename one.",
                              in_quotes(region.name));
  }
  if (problem.influence) check_matrix(problem);
}

void validate_voxels(const Phantom& phantom, const std::string& where) {
  const Field field{where};
  const std::size_t voxels = phantom.grid.voxel_count();
  field.require(phantom.material.size() == voxels && phantom.density_g_cm3.size() == voxels,
                "it has {} materials and {} densities for {} voxels. Give one of each for every voxel.",
                phantom.material.size(), phantom.density_g_cm3.size(), voxels);
  field.require(phantom.materials.size() <= kMaxMaterials, "a phantom may use {} materials.", kMaxMaterials);
  std::array<std::pair<float, float>, kMaxMaterials> limits;  // On the density of each material.
  limits.fill({1, 0});
  for (std::size_t i = 0; i < phantom.materials.size(); ++i) {
    const Material& material = phantom.materials[i];
    limits[i] = {};
    if (material.is_vacuum()) continue;
    check_material(material, Field{"/materials"} / material.name);
    limits[i] = {kMinDensityGCm3 * (1 - kRounding), kMaxDensityGCm3 * (1 + kRounding)};
  }
  std::size_t first_bad = voxels;
#pragma omp parallel for reduction(min : first_bad)
  for (std::size_t voxel = 0; voxel < voxels; ++voxel) {
    const std::pair<float, float> limit = limits[phantom.material[voxel]];
    const float density = phantom.density_g_cm3[voxel];
    if (!(density >= limit.first && density <= limit.second)) first_bad = std::min(first_bad, voxel);
  }
  if (first_bad < voxels) {
    throw FieldError(
        field.name,
        "voxel {} has material {} at {} g/cm3. Give one of the {} materials, with a density of 0 "
        "if it is vacuum, and else of {} to {}.",
        first_bad, phantom.material[first_bad], phantom.density_g_cm3[first_bad], phantom.materials.size(),
        kMinDensityGCm3, kMaxDensityGCm3);
  }
  field.require(
      std::ranges::any_of(phantom.density_g_cm3, [](float density) { return density > 0; }),
      R"(every voxel is vacuum, so there can be no dose. Check the grid's place, and the phantom's shapes and "fill".)");
}

void validate(const Problem& problem) {
  validate_without_voxels(problem);
  validate_voxels(problem.phantom);
  if (problem.scoring) validate_voxels(*problem.scoring, "/score/grid");
  for (const auto& [name, mask, solid] : problem.regions) {
    const Field field = Field{"/regions"} / name;
    field.require(mask.voxel_count() > 0 && mask.runs().back().first + mask.runs().back().count <=
                                                problem.scored().grid.voxel_count(),
                  "its mask is empty, or leaves the grid. Give it voxels of this grid.");
    field.require(mass_g(mask, problem.scored()) > 0,
                  "{} is all vacuum, so it has no mass and no dose. Move it, or remove it.", in_quotes(name));
  }
}

}  // namespace voxdose

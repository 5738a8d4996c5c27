#include <fmt/format.h>

#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <system_error>
#include <tuple>
#include <vector>

#include "io/base/json.h"
#include "io/result/chunked_grid.h"
#include "io/result/groups.h"
#include "io/result/result_file.h"
#include "sim/core/text.h"

namespace voxdose {
namespace {

using namespace hdf5;

void write_record(const H5::Group& root, const Grid& grid, const RunRecord& record,
                  const InfluenceSettings& matrix) {
  write_number(root, "format_version", kResultFormatVersion);
  write_text(root, "version", record.version);
  write_number(root, "physics_revision", record.physics_revision);
  write_text(root, "description", record.description);
  write_text(root, "config", stored_configuration(record, matrix));
  write_text(root, "device", record.device);
  write_number(root, "histories", record.histories);
  write_number(root, "seed", record.seed);
  write_number(root, "first_history", record.first_history);
  write_number(root, "analog", static_cast<std::uint8_t>(record.analog));
  write_number(root, "electron_transport", static_cast<std::uint8_t>(record.electron_transport));
  write_text(root, "dose_to", record.dose_to);
  if (record.dose_to != kDoseToMedium)
    write_number(root, "converts_by_absorption", static_cast<std::uint8_t>(record.converts_by_absorption));
  if (const Treatment& treatment = record.treatment; !treatment.machine.empty()) {
    write_text(root, "machine", treatment.machine);
    write_number(root, "generic_machine", static_cast<std::uint8_t>(treatment.is_generic));
    write_text(root, "plan_uid", treatment.plan_uid);
    write_text(root, "plan_beams", treatment.beams);
    write_number(root, "plan_one_fraction", static_cast<std::uint8_t>(treatment.is_one_fraction));
    write_number(root, "plan_beam_count", treatment.beam_count);
  }
  if (record.treatment.fractions > 0) write_number(root, "fractions", record.treatment.fractions);
  if (!record.magnetic_field.empty()) write_text(root, "magnetic_field", record.magnetic_field);
  if (record.transport_voxel_cm)
    write_numbers<double>(root, "transport_voxel_cm", *record.transport_voxel_cm);
  write_number(root, "transport_seconds", record.transport_seconds);
  write_number(root, "device_bytes", record.device_bytes);
  write_number(root, "photon_cutoff_MeV", record.limits.photon_cutoff_mev);
  write_number(root, "delta_threshold_MeV", record.limits.delta_threshold_mev);
  write_number(root, "electron_cutoff_MeV", record.limits.electron_cutoff_mev);
  const auto& [histories_delivered, scale_uncertainty, output] = record.exposure;
  if (histories_delivered) write_number(root, "histories_delivered", *histories_delivered);
  if (scale_uncertainty > 0) write_number(root, "scale_uncertainty", scale_uncertainty);
  if (!output.quality.empty()) {
    write_text(root, "beam_quality", output.quality);
    write_number(root, "beam_intensity", output.intensity);
    write_number(root, "beam_mean_MeV", output.mean_mev);
  }
  // The centres alone do not give the width of an axis with one voxel.
  write_numbers<double>(root, "voxel_cm", grid.voxel_cm);
  write_numbers<double>(root, "corner_cm", grid.corner_cm);
  const RunEnding& ending = record.ending;
  write_text(root, "stop_reason", std::string(name_of(ending.reason)));
  if (ending.target_uncertainty) {
    write_number(root, "target_uncertainty", *ending.target_uncertainty);
    if (ending.target_region) write_text(root, "target_region", *ending.target_region);
    write_number(root, "next_test", ending.next_test);
  }
  // The frame of reference names no one. The rest of the patient's identity stays out.
  if (const std::string& frame = record.patient.frame_of_reference_uid; !frame.empty())
    write_text(root.createGroup("patient"), "frame_of_reference_uid", frame);
}

/// In double precision: a float would underflow when users square an uncertainty of 1e-23 Gy.
void write_dose(const H5::Group& root, const GridWriter& grids, const Result& result) {
  const Sums& sums = *result.sums;
  grids.write(root, "dose", kDoseUnits, 0.0, [&](std::size_t voxel) { return result.dose(voxel); });
  if (result.alphas)
    grids.write(root, "alpha_dose", kDoseUnits, 0.0,
                [&](std::size_t voxel) { return result.alphas->gray[voxel]; });
  if (sums.has_let())
    grids.write(root, "let", "keV/um", 0.F,
                [&](std::size_t voxel) { return static_cast<float>(sums.let_kev_um(voxel)); });
  if (!sums.has_squares) return;
  grids.write(root, "uncertainty", kDoseUnits, 0.0,
              [&](std::size_t voxel) { return result.uncertainty(voxel); });
}

void write_matter(const H5::Group& root, const GridWriter& grids, const std::vector<float>& density_g_cm3,
                  const std::vector<std::uint8_t>& material, const std::vector<std::string>& names) {
  grids.write(root, "density", "g/cm3", density_g_cm3[0],
              [&](std::size_t voxel) { return density_g_cm3[voxel]; });
  write_texts(
      grids.write(root, "material", "1", material[0], [&](std::size_t voxel) { return material[voxel]; }),
      "names", names);
}

void write_contents(const H5::Group& root, const Result& result) {
  const Phantom& phantom = *result.phantom;
  const std::optional<MatrixLayout>& matrix = result.record.matrix;
  write_record(root, phantom.grid, result.record,
               matrix ? InfluenceSettings{matrix->threshold, matrix->row_regions} : InfluenceSettings{});
  const GridWriter grids(root, phantom.grid);
  write_dose(root, grids, result);
  write_matter(root, grids, phantom.density_g_cm3, phantom.material, names_of(phantom.materials));
  const EnergyBalance energy = result.energy();
  const H5::Group balance = root.createGroup("energy");
  write_number(balance, "emitted_MeV", energy.emitted_mev);
  write_number(balance, "deposited_MeV", energy.deposited_mev);
  write_number(balance, "escaped_MeV", energy.escaped_mev);
  if (result.alphas) {
    write_number(balance, "alpha_emitted_MeV", result.alphas->emitted_mev);
    write_number(balance, "alpha_escaped_MeV", result.alphas->escaped_mev);
  }
  write_sums(root.createGroup("sums"), grids, *result.sums, result.record);
  write_regions(root, result.regions, *result.sums);
  if (matrix) write_influence(root, result);
  if (result.scenarios) write_scenarios(root, grids, result);
}

void write_weighted(const H5::Group& root, const Doses& result) {
  write_record(root, result.grid, result.record, {result.omissions.threshold, result.omissions.row_regions});
  const GridWriter grids(root, result.grid);
  grids.write(root, "dose", "Gy", 0.0, [&](std::size_t voxel) { return result.dose.dose[voxel]; });
  const bool has_uncertainty = !result.dose.uncertainty.empty();
  if (has_uncertainty)
    grids.write(root, "uncertainty", "Gy", 0.0, [&](std::size_t at) { return result.dose.uncertainty[at]; });
  if (result.record.has_alphas)
    grids.write(root, "alpha_dose", "Gy", 0.0, [&](std::size_t voxel) { return result.alpha_dose[voxel]; });
  if (!result.let_kev_um.empty())
    grids.write(root, "let", "keV/um", 0.F, [&](std::size_t voxel) { return result.let_kev_um[voxel]; });
  write_matter(root, grids, result.density_g_cm3, result.material, result.material_names);
  write_region_doses(root, result.regions, has_uncertainty, "Gy");
  if (result.record.summed.empty()) {
    write_scale(root, "weights", result.weights);
  } else {
    write_summed_runs(root, result.record.summed);
  }
  const Omissions& omissions = result.omissions;
  if (!omissions.scored.empty())
    grids.write(root, "scored", "1", std::uint8_t{0}, [&](std::size_t at) { return omissions.scored[at]; });
  if (omissions.dropped_energy) write_number(root, "dropped_energy", *omissions.dropped_energy);
}

void write_file(const std::filesystem::path& path, std::size_t most_bytes,
                const std::function<void(const H5::Group&)>& write) {
  try {
    create_file(path, write);
  } catch (const std::system_error& error) {
    throw std::runtime_error(fmt::format("cannot write the result in {}: {}. It needs up to {}.",
                                         path.parent_path().string(), error.code().message(),
                                         format_bytes(most_bytes)));
  }
}

}  // namespace

std::string stored_configuration(const RunRecord& record, const InfluenceSettings& matrix) {
  JsonDocument document(record.config.empty() ? "{}" : record.config, "the result's configuration");
  document.set({"run", "histories"}, record.histories);
  document.set({"run", "seed"}, record.seed);
  document.set({"run", "first_history"}, record.first_history);
  if (record.config.empty() && matrix.threshold > 0)
    document.set({"score", "influence", "threshold"}, matrix.threshold);
  if (record.config.empty() && !matrix.regions.empty())
    document.set({"score", "influence", "regions"}, matrix.regions);
  return document.dump();
}

void write_result(const std::filesystem::path& path, const Result& result) {
  const Sums& sums = *result.sums;
  const std::optional<MatrixLayout>& matrix = result.record.matrix;
  const std::size_t matrix_bytes =
      matrix ? count_entries(sums.columns) * stored_bytes_per_matrix_entry(matrix->threshold > 0) : 0;
  write_file(
      path,
      full_result_bytes(result.phantom->grid, sums.has_squares, sums.has_let(), result.scenarios != nullptr) +
          matrix_bytes + (result.alphas ? result.alphas->gray.size() * sizeof(double) : 0),
      [&](const H5::Group& root) { write_contents(root, result); });
}

void write_result(const std::filesystem::path& path, const Doses& weighted) {
  write_file(path, full_result_bytes(weighted.grid, false),
             [&](const H5::Group& root) { write_weighted(root, weighted); });
}

std::size_t full_result_bytes(const Grid& grid, bool uncertainty, bool let, bool scenarios) {
  constexpr std::size_t kPerMoment = sizeof(double) + sizeof(Uint128);
  constexpr std::size_t kForLet = sizeof(float) + 2 * sizeof(Uint128);
  constexpr std::size_t kMetadata = 100'000;
  return kMetadata +
         grid.voxel_count() * ((uncertainty ? 2 : 1) * kPerMoment + (let ? kForLet : 0) +
                               (scenarios ? 2 * sizeof(double) : 0) + sizeof(float) + sizeof(std::uint8_t));
}

}  // namespace voxdose

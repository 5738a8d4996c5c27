#include <algorithm>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/base/json.h"
#include "io/base/text_file.h"
#include "io/dicom/data_set.h"
#include "io/result/groups.h"
#include "io/result/result_file.h"
#include "sim/core/host_memory.h"
#include "sim/core/input_error.h"
#include "sim/core/parallel.h"
#include "sim/core/text.h"

namespace voxdose {
namespace {

using namespace hdf5;

void check_format(const H5::Group& root, const std::string& where) {
  const bool has_version = root.attrExists("format_version");
  const std::uint64_t format = has_version ? read_number<std::uint64_t>(root, "format_version") : 0;
  if (format > kResultFormatVersion) {
    throw InputError(where, "the result has format {}, and this version reads up to {}. Use a newer voxdose.",
                     format, kResultFormatVersion);
  }
  if (!has_version || !root.nameExists("dose")) {
    throw InputError(where, "this HDF5 file is not a voxdose result. Give a file that `voxdose run` wrote.");
  }
}

Exposure read_exposure(const H5::Group& root) {
  Exposure exposure;
  const auto positive = [&](const char* name) {
    const auto value = read_number<double>(root, name);
    require(std::isfinite(value) && value > 0, "its normalization is impossible");
    return value;
  };
  if (root.attrExists("histories_delivered")) exposure.histories_delivered = positive("histories_delivered");
  if (root.attrExists("scale_uncertainty")) exposure.scale_uncertainty = positive("scale_uncertainty");
  if (root.attrExists("beam_quality"))
    exposure.output = {read_text(root, "beam_quality"), positive("beam_intensity"),
                       positive("beam_mean_MeV")};
  return exposure;
}

PatientIdentity read_patient(const H5::Group& root) {
  PatientIdentity patient;
  if (!root.nameExists("patient")) return patient;
  const H5::Group group = root.openGroup("patient");
  // Format 1 has them all, unless a user has deleted some.
  for (const dicom::PatientField& field : dicom::kPatientFields) {
    if (group.attrExists(field.name)) patient.*field.value = read_text(group, field.name);
  }
  return patient;
}

RunEnding read_ending(const H5::Group& root) {
  const auto reason = stop_reason_named(read_text(root, "stop_reason"));
  require(reason.has_value(), "its stop_reason is unknown");
  RunEnding ending;
  ending.reason = *reason;
  if (!root.attrExists("target_uncertainty")) return ending;
  ending.target_uncertainty = read_number<double>(root, "target_uncertainty");
  if (root.attrExists("target_region")) ending.target_region = read_text(root, "target_region");
  ending.next_test = read_number<std::uint64_t>(root, "next_test");
  return ending;
}

/// Calls `read` with the root group. Throws InputError if the file is not a result, has a newer format, or is
/// damaged, which is what an H5::Exception from `read` is taken to mean.
void with_result(const std::filesystem::path& path, const std::function<void(const H5::Group&)>& read) {
  const std::string where = path.string();
  open_input(path);  // For its messages, which say more than HDF5's.
  H5::Exception::dontPrint();
  try {
    if (!H5::H5File::isHdf5(where)) {
      throw InputError(where, "this is not an HDF5 file. Give a result that `voxdose run` wrote.");
    }
    // A result never changes under its name, so it needs no lock. Some file systems have none to give, and
    // h5py holds one on a file that it has open.
    const H5::FileAccPropList access;
    check(H5Pset_file_locking(access.getId(), false, true), "H5Pset_file_locking");
    const H5::H5File file(where, H5F_ACC_RDONLY, H5::FileCreatPropList::DEFAULT, access);
    const H5::Group root = file.openGroup("/");
    check_format(root, where);
    read(root);
  } catch (const H5::Exception& error) {
    throw InputError(where, "the result is damaged or cut short ({}). Copy it again, or repeat the run.",
                     error.getDetailMsg());
  }
}

/// Reads the run's record, except for the part that /sums holds.
RunRecord read_record(const H5::Group& root) {
  RunRecord record{.version = read_text(root, "version"),
                   .physics_revision = root.attrExists("physics_revision")
                                           ? read_number<std::uint32_t>(root, "physics_revision")
                                           : 1,
                   .description = read_text(root, "description"),
                   .config = read_text(root, "config"),
                   .device = read_text(root, "device"),
                   .histories = read_number<std::uint64_t>(root, "histories"),
                   .seed = read_number<std::uint64_t>(root, "seed"),
                   .first_history = read_number<std::uint64_t>(root, "first_history"),
                   .analog = read_number<std::uint8_t>(root, "analog") != 0,
                   .electron_transport = read_number<std::uint8_t>(root, "electron_transport") != 0,
                   .transport_seconds = read_number<double>(root, "transport_seconds"),
                   .device_bytes = read_number<std::uint64_t>(root, "device_bytes"),
                   .limits = {.photon_cutoff_mev = read_number<double>(root, "photon_cutoff_MeV"),
                              .delta_threshold_mev = read_number<double>(root, "delta_threshold_MeV"),
                              .electron_cutoff_mev = read_number<double>(root, "electron_cutoff_MeV")},
                   .patient = read_patient(root),
                   .has_whole_patient = read_number<std::uint64_t>(root, "format_version") == 1,
                   .ending = read_ending(root),
                   .exposure = read_exposure(root),
                   .matrix = read_matrix_layout(root),
                   .is_weighted = root.nameExists("weights") || root.nameExists("summed"),
                   .summed = read_summed_runs(root)};
  if (root.attrExists("dose_to")) record.dose_to = read_text(root, "dose_to");
  if (record.dose_to != kDoseToMedium)
    record.converts_by_absorption = read_number<std::uint8_t>(root, "converts_by_absorption") != 0;
  if (root.attrExists("machine")) {
    record.treatment = {read_text(root, "machine"),
                        read_number<std::uint8_t>(root, "generic_machine") != 0,
                        read_text(root, "plan_uid"),
                        read_text(root, "plan_beams"),
                        read_number<std::uint8_t>(root, "plan_one_fraction") != 0,
                        read_number<std::uint32_t>(root, "plan_beam_count")};
  }
  if (root.attrExists("fractions")) {
    const double fractions = record.treatment.fractions = read_number<double>(root, "fractions");
    require(std::isfinite(fractions) && fractions > 0, "its number of fractions is impossible");
  }
  if (root.attrExists("magnetic_field")) record.magnetic_field = read_text(root, "magnetic_field");
  if (root.attrExists("transport_voxel_cm"))
    read_numbers<double>(root, "transport_voxel_cm", record.transport_voxel_cm.emplace());
  record.has_alphas = root.nameExists("alpha_dose") ||
                      (root.nameExists("energy") && root.openGroup("energy").attrExists("alpha_emitted_MeV"));
  return record;
}

Grid read_grid(const H5::Group& root) {
  Grid grid;
  read_numbers<double>(root, "voxel_cm", grid.voxel_cm);
  read_numbers<double>(root, "corner_cm", grid.corner_cm);
  const auto shape = shape_of(root.openDataSet("dose"));
  for (std::size_t i = 0; i < 3; ++i) {
    const hsize_t count = shape[2 - i];
    const double far_cm = grid.corner_cm[i] + static_cast<double>(count) * grid.voxel_cm[i];
    require(count <= kMaxVoxelsPerAxis && std::isfinite(far_cm) && far_cm > grid.corner_cm[i],
            "its grid is impossible");
    grid.shape[i] = static_cast<int>(count);
  }
  return grid;
}

template <class T>
std::vector<T> read_values(const H5::Group& root, const char* name, const Grid& grid, const VoxelBox& box) {
  const std::string path = "/" + std::string(name);
  std::vector<T> values = large_vector<T>(box.voxel_count());
  read_rows<T>(root.openDataSet(name), grid, box, [&](std::size_t first, std::span<T> row) {
    check_amounts(row, path);
    std::ranges::copy(row, &values[first]);
  });
  return values;
}

/// Returns the names of the materials.
std::vector<std::string> read_matter(const H5::Group& root, const Grid& grid,
                                     std::vector<float>& density_g_cm3, std::vector<std::uint8_t>& material) {
  density_g_cm3 = read_values<float>(root, "density", grid, {.high = grid.shape});
  material = read_values<std::uint8_t>(root, "material", grid, {.high = grid.shape});
  std::vector<std::string> names = read_texts(root.openDataSet("material"), "names", kMaxMaterials);
  require(
      highest_of(material.size(), [&](std::size_t voxel) { return material[voxel]; }) < double(names.size()),
      "a material has no name");
  return names;
}

/// Cuts the axes down to the parts' box, with one more voxel on each side, and returns what is left.
VoxelBox crop(Axes& axes, const GridParts& parts) {
  VoxelBox box;
  for (std::size_t i = 0; i < 3; ++i) {
    const Axis& axis = axes[i];
    const double centre_cm = parts.centre_cm ? (*parts.centre_cm)[i] : axis.middle_cm();
    const double half_cm = (*parts.box_cm)[i] / 2;
    box.low[i] = std::max(static_cast<int>(axis.index_at(centre_cm - half_cm)) - 1, 0);
    box.high[i] = static_cast<int>(std::min(axis.index_at(centre_cm + half_cm) + 2, axis.size()));
    std::vector edges(axis.edges_cm().begin() + box.low[i], axis.edges_cm().begin() + box.high[i] + 1);
    edges.front() = axis.edges_cm().front();
    edges.back() = axis.edges_cm().back();
    axes[i] = Axis(edges, {axis.centres_cm().begin() + box.low[i], axis.centres_cm().begin() + box.high[i]});
  }
  return box;
}

Doses read_contents(const H5::Group& root, const std::string& where, const GridParts& parts) {
  Doses result;
  result.record = read_record(root);
  // A user may have deleted the sums, to save room.
  if (root.nameExists("sums")) read_coverage(root.openGroup("sums"), result.record);
  if (!result.record.is_weighted) {
    const H5::Group energy = root.openGroup("energy");
    result.energy = {read_number<double>(energy, "emitted_MeV"), read_number<double>(energy, "deposited_MeV"),
                     read_number<double>(energy, "escaped_MeV")};
    if (result.record.has_alphas) result.energy.alpha_mev = read_number<double>(energy, "alpha_emitted_MeV");
  }
  result.matrix = read_matrix_summary(root);

  result.grid = read_grid(root);
  const Grid& grid = result.grid;
  const InfluenceSettings matrix =
      result.record.is_weighted ? read_matrix_settings(root) : InfluenceSettings{};
  result.dose.axes = axes_of(grid);
  const bool is_cropped = parts.box_cm && !parts.has_matter && matrix.regions.empty();
  const VoxelBox box = is_cropped ? crop(result.dose.axes, parts) : VoxelBox{.high = grid.shape};
  const bool has_let = parts.has_matter && root.nameExists("let");
  const bool has_scenarios = parts.has_matter && root.nameExists("scenarios");
  const std::size_t matter_bytes =
      parts.has_matter ? (has_let ? 2 : 1) * sizeof(float) + sizeof(std::uint8_t) : 0;
  const std::size_t dose_grids =
      (parts.has_uncertainty ? 2 : 1) + (has_scenarios ? 2 : 0) + (result.record.has_alphas ? 1 : 0);
  require_memory(box.voxel_count() * (dose_grids * sizeof(double) + matter_bytes), where,
                 "reading this result");
  result.dose.dose = read_values<double>(root, "dose", grid, box);
  if (parts.has_uncertainty && root.nameExists("uncertainty") && result.record.histories > 1)
    result.dose.uncertainty = read_values<double>(root, "uncertainty", grid, box);
  if (result.record.has_alphas) result.alpha_dose = read_values<double>(root, "alpha_dose", grid, box);
  if (has_let) result.let_kev_um = read_values<float>(root, "let", grid, box);
  if (parts.has_matter)
    result.material_names = read_matter(root, grid, result.density_g_cm3, result.material);
  if (parts.has_density && !parts.has_matter)
    result.density_g_cm3 = read_values<float>(root, "density", grid, box);
  result.regions = read_regions(root, grid);
  if (has_scenarios) {
    result.scenarios = read_scenario_tables(root, result.regions);
    result.scenarios->minimum = read_values<double>(root, "minimum_dose", grid, box);
    result.scenarios->maximum = read_values<double>(root, "maximum_dose", grid, box);
  }
  result.omissions = omissions_of(matrix, result.regions, grid);
  if (root.attrExists("dropped_energy"))
    result.omissions.dropped_energy = read_number<double>(root, "dropped_energy");
  return result;
}

/// What it takes to add a file's sums to others. It is quick to read, as it has no voxels.
struct StoredRun {
  std::filesystem::path path;
  RunRecord record;
  Grid grid;
  double quantum_mev = 0;
  bool has_squares = true;
  bool has_let = false;
  bool has_scenarios = false;
};

StoredRun read_stored_run(const std::filesystem::path& path) {
  StoredRun stored;
  stored.path = path;
  with_result(path, [&](const H5::Group& root) {
    stored.record = read_record(root);
    if (stored.record.is_weighted)
      throw InputError(path.string(),
                       "`voxdose {}` made this dose, and it has no sums. Give the result of a run.",
                       stored.record.summed.empty() ? "apply" : "sum");
    if (stored.record.matrix && stored.record.matrix->threshold > 0)
      throw InputError(path.string(), "{}", kFinalMatrix);
    stored.grid = read_grid(root);
    const H5::Group sums = root.openGroup("sums");
    read_coverage(sums, stored.record);
    stored.quantum_mev = read_number<double>(sums, "quantum_MeV");
    require(std::isfinite(stored.quantum_mev) && stored.quantum_mev > 0, "its quantum is impossible");
    stored.has_squares = root.nameExists("uncertainty");
    require(stored.has_squares == sums.nameExists("square_low"), "a part of it is missing");
    stored.has_let = root.nameExists("let") || sums.nameExists("let_loss_low");
    stored.has_scenarios = root.nameExists("scenarios");
  });
  return stored;
}

void add_stored_sums(const StoredRun& stored, std::span<const ScoredRegion> regions, Sums& sums) {
  with_result(stored.path, [&](const H5::Group& root) {
    const H5::Group group = root.openGroup("sums");
    RunRecord now = read_record(root);
    read_coverage(group, now);
    if (now.ranges != stored.record.ranges || now.fingerprint != stored.record.fingerprint) {
      throw InputError(stored.path.string(),
                       "the file changed while it was being read. Try again, or wait for its run to end.");
    }
    require(stored.grid.voxel_count() == sums.low.size() && stored.quantum_mev == sums.quantum_mev &&
                stored.has_squares == sums.has_squares && stored.has_let == sums.has_let(),
            "its sums do not fit its problem");
    add_sums(group, stored.grid, sums);
    add_region_sums(group, regions, sums);
    if (!sums.columns.empty()) add_column_sums(group, regions, now.matrix && now.matrix->has_let, sums);
    sums.histories += now.histories;
  });
}

Result read_stored_geometry(const StoredRun& stored) {
  Result geometry;
  with_result(stored.path, [&](const H5::Group& root) {
    Phantom phantom;
    phantom.grid = stored.grid;
    for (std::string& name : read_matter(root, stored.grid, phantom.density_g_cm3, phantom.material))
      phantom.materials.emplace_back().name = std::move(name);
    geometry.phantom = std::make_shared<const Phantom>(std::move(phantom));
    geometry.regions = read_regions(root, stored.grid);
    if (!stored.record.has_alphas) return;
    const H5::Group energy = root.openGroup("energy");
    geometry.alphas = std::make_shared<const AlphaDose>(AlphaDose{
        read_values<double>(root, "alpha_dose", stored.grid, {.high = stored.grid.shape}),
        read_number<double>(energy, "alpha_emitted_MeV"), read_number<double>(energy, "alpha_escaped_MeV")});
  });
  return geometry;
}

Sums zero_sums_for(const StoredRun& stored) {
  // A matrix's entries take about as much in memory as in their file.
  const std::size_t matrix_bytes = stored.record.matrix ? std::filesystem::file_size(stored.path) : 0;
  const std::size_t voxel_bytes =
      (stored.has_let ? 4 : 2) * sizeof(SumWords) + sizeof(float) + sizeof(std::uint8_t);
  require_memory(matrix_bytes + stored.grid.voxel_count() * voxel_bytes, stored.path.string(),
                 "merging this");
  return zero_sums(stored.quantum_mev, stored.has_squares, stored.grid.voxel_count(), stored.has_let);
}

}  // namespace

Doses read_doses(const std::filesystem::path& path, const GridParts& parts) {
  Doses result;
  with_result(path, [&](const H5::Group& root) { result = read_contents(root, path.string(), parts); });
  return result;
}

void refuse_without_matrix(std::string_view where) {
  throw InputError(where, R"(this result has no influence matrix. Add "score": {{"influence": true}} )"
                          "to the configuration, and run again.");
}

std::optional<InfluenceSettings> read_influence_settings(const JsonNode& node) {
  InfluenceSettings settings;
  if (!node.is_object()) return node.flag() ? std::optional(settings) : std::nullopt;
  node.allow_keys({"threshold", "regions"});
  if (const auto threshold = node.find("threshold")) settings.threshold = threshold->number();
  if (const auto names = node.find("regions")) {
    for (const JsonNode& name : names->items(1, kMaxRegions)) settings.regions.push_back(name.text());
  }
  return settings;
}

InfluenceMatrix read_influence_matrix(const std::filesystem::path& path) {
  InfluenceMatrix matrix;
  with_result(path, [&](const H5::Group& root) {
    const std::optional<MatrixSummary> summary = read_matrix_summary(root);
    if (!summary) refuse_without_matrix(path.string());
    const std::size_t lists = root.nameExists("let") ? 3 : 2;
    require_memory(summary->entries * (lists * sizeof(double) + sizeof(std::int32_t)), path.string(),
                   "reading this result");
    const Grid grid = read_grid(root);
    matrix = read_influence(root, grid);
    if (!matrix.layout.row_regions.empty())
      matrix.scored = omissions_of({0, matrix.layout.row_regions}, read_regions(root, grid), grid).scored;
  });
  return matrix;
}

bool may_be_result(const std::filesystem::path& path) {
  const std::string suffix = lower_case(std::filesystem::canonical(path).extension().string());
  if (suffix == ".h5" || suffix == ".hdf5" || std::filesystem::is_empty(path)) return true;
  H5::Exception::dontPrint();
  return H5Fis_hdf5(path.c_str()) > 0;
}

EarlierRun read_earlier_run(const std::filesystem::path& path) {
  StoredRun whole = read_stored_run(path);
  RunRecord record = whole.record;
  whole.record.config = {};  // It may take megabytes.
  const auto stored = std::make_shared<const StoredRun>(std::move(whole));
  return {path.string(),
          std::move(record),
          [stored](std::span<const ScoredRegion> regions, Sums& sums) {
            add_stored_sums(*stored, regions, sums);
          },
          [stored] { return read_stored_geometry(*stored); },
          [stored] { return zero_sums_for(*stored); },
          stored->has_scenarios};
}

}  // namespace voxdose

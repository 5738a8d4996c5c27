#include <algorithm>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "io/base/json.h"
#include "io/result/groups.h"
#include "io/result/opening.h"
#include "io/result/result_file.h"
#include "sim/core/host_memory.h"
#include "sim/core/input_error.h"
#include "sim/core/text.h"

namespace voxdose {
namespace {

using namespace hdf5;

Doses read_contents(const H5::Group& root, const std::string& where) {
  Doses result;
  result.record = read_record(root);
  // A user may have deleted the sums, to save room.
  if (root.nameExists("sums")) read_coverage(root.openGroup("sums"), result.record);
  if (!result.record.is_weighted) {
    const H5::Group energy = root.openGroup("energy");
    result.energy = {read_number<double>(energy, "emitted_MeV"), read_number<double>(energy, "deposited_MeV"),
                     read_number<double>(energy, "escaped_MeV")};
  }
  result.matrix = read_matrix_summary(root);

  result.grid = read_grid(root);
  const bool has_let = root.nameExists("let");
  require_memory(result.grid.voxel_count() *
                     (2 * sizeof(double) + (has_let ? 2 : 1) * sizeof(float) + sizeof(std::uint8_t)),
                 where, "reading this result");
  result.dose.axes = axes_of(result.grid);
  result.dose.dose = read_values<double>(root, "dose", result.grid);
  if (root.nameExists("uncertainty") && result.record.histories > 1) {
    result.dose.uncertainty = read_values<double>(root, "uncertainty", result.grid);
  }
  if (has_let) result.let_kev_um = read_values<float>(root, "let", result.grid);
  result.density_g_cm3 = read_values<float>(root, "density", result.grid);
  result.material = read_values<std::uint8_t>(root, "material", result.grid);
  result.material_names = read_texts(root.openDataSet("material"), "names", kMaxMaterials);
  check(std::ranges::max(result.material) < result.material_names.size() ? 0 : -1, "naming the materials");
  result.regions = read_regions(root, result.grid);
  if (result.record.is_weighted)
    result.omissions = omissions_of(read_matrix_settings(root), result.regions, result.grid);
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
};

StoredRun read_stored_run(const std::filesystem::path& path) {
  StoredRun stored;
  stored.path = path;
  with_result(path, [&](const H5::Group& root) {
    stored.record = read_record(root);
    if (stored.record.is_weighted)
      throw InputError(path.string(),
                       "`voxdose apply` made this dose, and it has no sums. Give the result of a run.");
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
    if (!sums.columns.empty()) add_column_sums(group, regions, sums);
    sums.histories += now.histories;
  });
}

Result read_stored_geometry(const StoredRun& stored) {
  Result geometry;
  with_result(stored.path, [&](const H5::Group& root) {
    Phantom phantom;
    phantom.grid = stored.grid;
    phantom.density_g_cm3 = read_values<float>(root, "density", stored.grid);
    phantom.material = read_values<std::uint8_t>(root, "material", stored.grid);
    for (std::string& name : read_texts(root.openDataSet("material"), "names", kMaxMaterials))
      phantom.materials.emplace_back().name = std::move(name);
    require(std::ranges::max(phantom.material) < phantom.materials.size(), "a material has no name");
    geometry.phantom = std::make_shared<const Phantom>(std::move(phantom));
    geometry.regions = read_regions(root, stored.grid);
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

Doses read_doses(const std::filesystem::path& path) {
  Doses result;
  with_result(path, [&](const H5::Group& root) { result = read_contents(root, path.string()); });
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
    require_memory(summary->entries * (2 * sizeof(double) + sizeof(std::int32_t)), path.string(),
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
  return {path.string(), std::move(record),
          [stored](std::span<const ScoredRegion> regions, Sums& sums) {
            add_stored_sums(*stored, regions, sums);
          },
          [stored] { return read_stored_geometry(*stored); }, [stored] { return zero_sums_for(*stored); }};
}

}  // namespace voxdose

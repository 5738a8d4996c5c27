#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/core/input_error.h"
#include "sim/problem/problem.h"
#include "sim/result/dvh.h"
#include "sim/result/influence.h"
#include "sim/result/run_record.h"

namespace voxdose {

/// In MeV per history.
struct EnergyBalance {
  double emitted_mev = 0;
  double deposited_mev = 0;
  double escaped_mev = 0;
};

/// What the voxels lack in a dose that was made from a part of a matrix. Each region's `mean`, its energy
/// over its mass, lacks nothing.
struct Omissions {
  std::vector<std::string> row_regions;  ///< The regions whose voxels have a dose. Empty if all voxels have.
  std::vector<std::uint8_t> scored;      ///< For each voxel, 1 in those regions. Empty if all have a dose.
  double threshold = 0;                  ///< Above 0, the doses of the voxels are too low.
  std::optional<double> dropped_energy;  ///< The share that the threshold took. Format 1 does not have it.

  /// One sentence for each thing that the dose lacks.
  [[nodiscard]] Notes describe() const;
};

/// What a matrix leaves out, less `dropped_energy`, which depends on the weights.
Omissions omissions_of(const InfluenceSettings& matrix, std::span<const ScoredRegion> regions,
                       const Grid& grid);

/// The doses of a result as floating-point grids, for looking at, scaling, comparing and exporting. They come
/// from a Result, from a result file, or from weights on an influence matrix.
struct Doses {
  RunRecord record;
  EnergyBalance energy;
  Grid grid;
  DoseGrid dose;                  ///< In Gy per history, until it is scaled. One history has no uncertainty.
  std::vector<float> let_kev_um;  ///< Empty unless it was scored.
  std::vector<float> density_g_cm3;
  std::vector<std::uint8_t> material;
  std::vector<std::string> material_names;
  std::vector<ScoredRegion> regions;
  std::optional<MatrixSummary> matrix;
  std::vector<double> weights;  ///< Those that `apply_weights` has just made the dose from.
  Omissions omissions;

  /// Where this is false the dose is unknown, though `dose` holds 0.
  [[nodiscard]] bool is_scored(std::size_t voxel) const {
    return omissions.scored.empty() || omissions.scored[voxel] != 0;
  }
  /// Whether all its voxels are. If not, only its `mean` is known: it has no DVH, minimum or maximum.
  [[nodiscard]] bool is_scored(const ScoredRegion& region) const;

  /// Throws InputError, naming `where`, if there is no such region.
  [[nodiscard]] const ScoredRegion& region(std::string_view name, const std::string& where) const;
  /// It borrows from these doses.
  [[nodiscard]] VoxelDoses voxel_doses() const;
  [[nodiscard]] std::vector<RegionSummary> region_summaries() const;
};

/// Replaces a run's doses by those of its matrix, in Gy, when each column has so many histories. Throws
/// InputError, naming `where`, if the weights do not fit the matrix.
void apply_weights(Doses& doses, const InfluenceMatrix& matrix, std::vector<double> weights,
                   const std::string& where);

enum class DoseUnit : std::uint8_t { kUnknown, kGray, kGrayPerHistory, kRelative };

/// What a file says about its dose. A text is empty if it does not say.
struct DoseLabels {
  DoseUnit unit = DoseUnit::kUnknown;
  std::string type{};       ///< DICOM's Dose Type: PHYSICAL, EFFECTIVE or ERROR.
  std::string summation{};  ///< DICOM's Dose Summation Type, such as PLAN or BEAM.
  std::string patient_id{};
  std::string frame_of_reference_uid{};
};

/// A dose of any origin, as `compare` takes it.
struct DoseFile {
  DoseGrid grid;
  DoseLabels labels{};
  // Only a result has the rest.
  std::vector<float> density_g_cm3{};
  double scale_uncertainty = 0;  ///< As in Exposure.
  Omissions omissions{};
};

/// In Gy if the run says how many histories were delivered.
DoseFile as_dose_file(Doses doses);

/// Where the line through a point along an axis passes from air into matter, or else the grid's lower face.
double surface_along(const DoseFile& dose, std::size_t down, Point point_cm);

}  // namespace voxdose

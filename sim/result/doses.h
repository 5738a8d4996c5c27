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
#include "sim/result/scenarios.h"

namespace voxdose {

/// In MeV per history.
struct EnergyBalance {
  double emitted_mev = 0;
  double deposited_mev = 0;
  double escaped_mev = 0;
  double alpha_mev = 0;  ///< The part of `emitted_mev` that alphas and their recoils carry.
};

/// What is missing from a dose that was made from an influence matrix with a threshold, or with rows for only
/// some regions. Each region's `mean`, its energy over its mass, is complete.
struct Omissions {
  std::vector<std::string> row_regions;  ///< The regions whose voxels have a dose. Empty if all voxels have.
  std::vector<std::uint8_t> scored;      ///< For each voxel, 1 in those regions. Empty if all have a dose.
  double threshold = 0;                  ///< Above 0, the doses of the voxels are too low.
  std::optional<double> dropped_energy;  ///< The share lost to the threshold. Not in format 1.

  /// One sentence for each thing that the dose lacks.
  [[nodiscard]] Notes describe() const;
};

/// Returns what a matrix leaves out, except `dropped_energy`, which depends on the weights.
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
  std::vector<double> weights;  ///< The columns' weights, if `apply_weights` has just made the dose.
  Omissions omissions;
  bool is_scaled = false;            ///< `scale_doses` has brought the doses to Gy.
  std::vector<DvhMetric> metrics{};  ///< What `region_summaries` gives besides the usual figures.
  std::optional<ScenarioDoses> scenarios{};
  std::vector<double>
      alpha_dose{};  ///< The part of `dose` that alphas left. Empty unless the record has any.

  /// Where this is false the dose is unknown, though `dose` holds 0.
  [[nodiscard]] bool is_scored(std::size_t voxel) const {
    return omissions.scored.empty() || omissions.scored[voxel] != 0;
  }
  /// Whether all the region's voxels are scored. If not, only its `mean` is known: it has no DVH or extremes.
  [[nodiscard]] bool is_scored(const ScoredRegion& region) const;

  /// Throws InputError, naming `where`, if there is no such region.
  [[nodiscard]] const ScoredRegion& region(std::string_view name, const std::string& where) const;
  /// Returns a view, which must not outlive this object.
  [[nodiscard]] VoxelDoses voxel_doses() const;
  [[nodiscard]] std::vector<RegionSummary> region_summaries() const;
};

/// Replaces a run's doses by the weighted sum of its matrix's columns, in Gy. A weight is a number of
/// histories. Throws InputError, naming `where`, if the weights do not fit the matrix.
void apply_weights(Doses& doses, const InfluenceMatrix& matrix, std::vector<double> weights,
                   const std::string& where);

enum class DoseUnit : std::uint8_t { kUnknown, kGray, kGrayPerHistory, kRelative };

/// What a file says about its dose. A text is empty if it does not say.
struct DoseLabels {
  DoseUnit unit = DoseUnit::kUnknown;
  std::string type{};       ///< DICOM's Dose Type: PHYSICAL, EFFECTIVE or ERROR, or our LET.
  std::string summation{};  ///< DICOM's Dose Summation Type, such as PLAN or BEAM.
  std::string patient_id{};
  std::string frame_of_reference_uid{};
  std::string format{};    ///< Such as "RT Dose".
  std::string quantity{};  ///< Such as "dose to medium" or "kerma".
  std::string plan_uid{};
  std::string beams{};  ///< Their numbers, with spaces between them, if it is the dose of only some.
};

/// A dose of any origin, as `compare` takes it.
struct DoseFile {
  DoseGrid grid;
  DoseLabels labels{};
  // Only a result has the rest.
  std::vector<float> density_g_cm3{};
  double scale_uncertainty = 0;  ///< As in Exposure.
  Omissions omissions{};
  std::vector<ScoredRegion> regions{};
  std::optional<RunRecord> record{};
  std::vector<float> let_kev_um{};
};

/// Converts a result's doses for `compare`: to Gy, if the run says how many histories were delivered.
DoseFile as_dose_file(Doses doses);

/// Returns the coordinate at which a line along the axis `down`, through the point, passes from air into
/// matter, or the grid's lower face if it starts in matter. Throws InputError if there are several surfaces.
double surface_along(const DoseFile& dose, std::size_t down, Point point_cm);

}  // namespace voxdose

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/core/patient.h"
#include "sim/transport/step_policy.h"

namespace voxdose {

/// Histories `first` to `first + count - 1` of one random stream.
struct HistoryRange {
  std::uint64_t seed = 0;
  std::uint64_t first = 0;
  std::uint64_t count = 0;

  [[nodiscard]] std::uint64_t end() const { return first + count; }
  friend auto operator<=>(const HistoryRange&, const HistoryRange&) = default;
};

/// Returns the ranges sorted, with neighbours joined, so that they do not show how a run was divided.
std::vector<HistoryRange> joined(std::vector<HistoryRange> ranges);

/// Two ranges, by their places in a list, that hold the same histories.
struct Overlap {
  std::size_t one = 0;
  std::size_t other = 0;
  HistoryRange shared;
};

/// Finds two ranges that share histories. With `across_seeds`, equal numbers are the same history whatever
/// the seed, as they are in a phase space.
std::optional<Overlap> find_overlap(std::span<const HistoryRange> ranges, bool across_seeds);

/// The quality and output of a run's beams, with which it can calibrate the monitor units of another run.
struct BeamOutput {
  std::string quality;  ///< Such as "divergent photons of mean energy 1.85 MeV". Empty if the sources differ.
  /// Particles per steradian, per cm^2 or per primary for each history, over all beams.
  double intensity = 0;
  double mean_mev = 0;  ///< The mean energy of the first beam's main particles.
};

/// A result's scale to Gy: the number of histories in the real irradiation.
struct Exposure {
  std::optional<double> histories_delivered;
  /// The standard error of `histories_delivered`, as a share of it. All doses in Gy have this error in
  /// common, and the uncertainties of the voxels and regions do not include it. 0 if the scale is exact.
  double scale_uncertainty = 0;
  BeamOutput output;
};

/// Such as "0.2.0".
std::string_view version();

inline constexpr std::size_t kMaxRanges = 1'000'000;

enum class StopReason : std::uint8_t {
  kCheckpoint,  ///< The run had not stopped.
  kHistories,
  kTarget,
  kMaxSeconds,
  kInterrupted,
  kPhaseSpaceEnd,
  kNoDose,  ///< Nothing scored where the target is judged, and nothing else would have ended the run.
  kMerged,
};

/// Returns the reason's name in a result file.
std::string_view name_of(StopReason reason);
std::optional<StopReason> stop_reason_named(std::string_view name);

/// What is known of each column of a matrix: its place in the world, its place along the two axes of its
/// field, its mean energy, and the histories that deliver its monitor units. A fact is NaN where the column
/// has none.
inline constexpr std::array kColumnFactNames = {"x_cm", "y_cm",       "z_cm",     "u_cm",
                                                "v_cm", "energy_MeV", "delivered"};
using ColumnFacts = std::array<std::vector<double>, kColumnFactNames.size()>;

/// What a matrix's columns and rows stand for.
struct MatrixLayout {
  std::vector<std::uint32_t> source;  ///< For each column, the index of its source.
  std::vector<std::uint32_t> part;    ///< For each column, its beamlet, position or spot in that source.
  double threshold = 0;
  std::vector<std::string> row_regions{};  ///< Only these regions' voxels have rows. Empty for all.
  /// The rising voxel centres along x, y and z of the image that the phantom came from, on which a planning
  /// program has its structures. Empty without an image, or if that is oblique.
  std::array<std::vector<double>, 3> image_centres_cm{};
  ColumnFacts facts{};   ///< Empty in a result of format 1.
  bool has_let = false;  ///< Whether there is a second matrix, of dose times LET.
};

/// Why a run ended, and the target that it had.
struct RunEnding {
  StopReason reason = StopReason::kHistories;
  std::optional<double> target_uncertainty{};
  std::optional<std::string> target_region{};
  std::uint64_t next_test = 0;  ///< The count of histories at which the target is next tested, or was met.
};

inline constexpr std::string_view kDoseToMedium = "medium";

/// One of the results in a sum.
struct SummedRun {
  std::string name;   ///< Without its folder.
  double factor = 1;  ///< What its dose was multiplied by: a weight, times any histories delivered.
  std::vector<HistoryRange> ranges{};
  std::vector<std::string> phase_spaces{};  ///< The names of the files from which it took its primaries.
};

/// What a result knows of the linac and the plan that it simulates.
struct Treatment {
  std::string machine{};  ///< Such as "elekta-agility 6X". Empty without a linac.
  bool is_generic = false;
  /// The rest is set only if the dose is that of one plan, over one of its fractions or all.
  std::string plan_uid{};
  std::string beams{};  ///< Their numbers, with spaces between them. Empty for all.
  bool is_one_fraction = false;
  std::uint32_t beam_count = 0;  ///< Of those that were run.
  /// The equal fractions that the dose in Gy is the sum of. 0 if that is not known. It needs no `plan_uid`.
  double fractions = 0;

  void add_machine(const std::string& name, bool is_generic_too);
  [[nodiscard]] std::string describe_machine() const;
};

/// How a result came about.
struct RunRecord {
  std::string version;
  std::uint32_t physics_revision = 1;
  std::string description;
  std::string config;  ///< The resolved configuration as JSON, or empty if the problem was built in C++.
  std::string device;  ///< Such as "CPU, 8 threads". Several are separated by semicolons.
  std::uint64_t histories = 0;
  std::uint64_t seed = 0;  ///< With `first_history`, the start of the first range.
  std::uint64_t first_history = 0;
  bool analog = false;
  bool electron_transport = true;
  double transport_seconds = 0;
  std::uint64_t device_bytes = 0;
  TransportLimits limits;
  /// In a result that was read from a file, only the frame of reference is known, unless `has_whole_patient`.
  PatientIdentity patient{};
  bool has_whole_patient = false;  ///< As in a result that has not been saved, or one of format 1.
  RunEnding ending{};
  Exposure exposure{};
  std::vector<HistoryRange> ranges{};
  std::string fingerprint{};
  /// With a phase space: equal history numbers then overlap whatever the seed.
  bool shares_primaries = false;
  std::optional<MatrixLayout> matrix{};
  /// The folder of the run's configuration, if it had one. It is not among the contents of a result file.
  std::string configuration_folder{};
  bool is_on_gpu = false;               ///< Whether the last run used a GPU. A file has it in `config`.
  bool is_weighted = false;             ///< `voxdose apply` or `sum` made the dose, which is then in Gy.
  std::vector<SummedRun> summed{};      ///< Empty unless `sum` made it.
  std::string dose_to{kDoseToMedium};   ///< Or the name of the material that the doses were converted to.
  bool converts_by_absorption = false;  ///< The photons' dose took the ratio of energy absorption.
  std::optional<Point> transport_voxel_cm{};  ///< The phantom's, if the doses are on a scoring grid.
  Treatment treatment{};
  std::string magnetic_field{};  ///< Its description. Empty without one.
  bool has_alphas = false;       ///< The dose includes that of alphas, which is also kept apart.

  /// Takes from the problem which dose it scores, on which voxels and in what field.
  void set_scoring(const Problem& problem);
  /// Such as "dose to medium" or "kerma in air".
  [[nodiscard]] std::string quantity() const;
  /// The same, with how it was converted and in which voxels particles were transported.
  [[nodiscard]] std::string describe_scoring() const;
  /// Whether the sums are all the energy that was deposited. Converted doses are not energy, and a scoring
  /// grid may leave some of the phantom out.
  [[nodiscard]] bool counts_energy() const { return dose_to == kDoseToMedium && !transport_voxel_cm; }

  /// Adds ranges of histories, which must be new to the record.
  void cover(std::span<const HistoryRange> more);
  /// Adds to `device` those of the semicolon-separated names that it lacks.
  void add_devices(const std::string& names);
};

/// Such as "1,000 from number 0 of seed 1".
std::string format_histories(const RunRecord& record);

}  // namespace voxdose

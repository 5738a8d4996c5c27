#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/core/input_error.h"
#include "sim/core/patient.h"
#include "sim/result/doses.h"

namespace voxdose {

/// Reads a DICOM RT Dose file, in Gy unless it says RELATIVE. Throws InputError.
DoseFile read_rt_dose(const std::filesystem::path& path);

namespace dicom {
class DataSet;
}

/// An RT Dose must refer to a plan. One of ours that has none refers to this UID, which is made from its own.
std::string invented_plan_uid(const dicom::DataSet& file);

/// The numbers of the beams that an RT Dose is of, with spaces between them. Empty if it is of a whole plan
/// or fraction, or does not say.
std::string beams_of_dose(const dicom::DataSet& file);

inline constexpr std::size_t kMaxDoseCommentChars = 64;

enum class DoseOf : std::uint8_t { kPlan, kFraction };

/// The Dose Type of a grid of LET. The standard's list of types may be extended, and that of units may not,
/// so its unit is RELATIVE.
inline constexpr std::string_view kLetDoseType = "LET";

struct RtDoseOptions {
  PatientIdentity patient;
  std::optional<std::filesystem::path> plan;
  std::optional<DoseOf> dose_of;          ///< One fraction or the whole plan, if the user said.
  std::vector<std::string> beams{};       ///< Their numbers, if it is the dose of only some.
  std::optional<double> prescribed_gray;  ///< Its size may show which of the two it is.
  bool is_uncertainty = false;
  bool is_let = false;  ///< The values are in keV/um, and not in Gy.
  std::string rbe{};    ///< The RBE in a few words, if the dose is effective.
  int bits = 16;        ///< 16 or 32.
  std::string version;
  std::string comment;  ///< ASCII, up to kMaxDoseCommentChars.
};

/// Writes a DICOM RT Dose file in the patient's study and frame of reference: those of the CT, else those of
/// the plan, else new ones. Throws InputError if the plan is for another CT or the dose may be that of one
/// fraction or of all, and std::runtime_error if writing fails.
void write_rt_dose(const std::filesystem::path& path, const Grid& grid, std::span<const double> gray,
                   const RtDoseOptions& options, Notes& notes);

}  // namespace voxdose

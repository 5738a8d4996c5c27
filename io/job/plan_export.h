#pragma once

// Finds a plan, and what belongs to it, in the folder that a planning system exported. All throws InputError.

#include <string>
#include <vector>

#include "io/dicom/rt_plan.h"
#include "io/dicom/series.h"

namespace voxdose {

/// What tells a file of an export from the others.
struct ExportedFile {
  std::string path;
  std::string modality{};
  std::string uid{};
  std::string series_uid{};
  std::string frame_uid{};
  std::string plan_uid{};  ///< That of a dose.
  std::string summation{};
  std::string beams{};
};

/// The parts of an export that belong to one plan. A path is empty if there is no such part.
struct PlanExport {
  std::string plan;
  std::string ct{};
  std::string series{};  ///< Only if the CT's folder has others.
  std::string structure_set{};
  std::vector<Structure> structures{};
  std::vector<ExportedFile> doses{};  ///< Those of the whole plan come first.
  bool is_other_set = false;          ///< The plan names another structure set.
};

std::vector<ExportedFile> survey_export(const std::string& folder);

/// Returns the path of the only RT Plan.
std::string find_plan(const std::vector<ExportedFile>& files, const std::string& folder);

/// Adds the plan's structures, doses and CT to `found`.
PlanExport find_parts(const std::vector<ExportedFile>& files, const RtPlan& plan, PlanExport found,
                      const std::string& folder);

}  // namespace voxdose

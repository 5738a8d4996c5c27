#include "io/job/plan_export.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "io/dicom/file.h"
#include "io/dicom/rt_dose.h"
#include "sim/core/parallel.h"

namespace voxdose {
namespace {

namespace fs = std::filesystem;

std::vector<ExportedFile> of_modality(std::vector<ExportedFile> files, std::string_view modality) {
  std::set<std::string> seen;
  std::erase_if(files, [&](const ExportedFile& file) {
    return file.modality != modality || !seen.insert(file.uid).second;
  });
  return files;
}

void find_ct(const std::vector<ExportedFile>& files, const std::string& frame, const std::string& folder,
             PlanExport& found) {
  std::map<std::string, std::size_t> slices;
  std::set<std::string> all;
  for (const ExportedFile& file : of_modality(files, "CT")) {
    all.insert(file.series_uid);
    if (frame.empty() || file.frame_uid == frame) ++slices[file.series_uid];
  }
  if (all.empty()) return;
  if (slices.empty())
    throw InputError(folder, "no CT in it has the plan's frame of reference. Export the planning CT.");
  if (slices.size() > 1 && !found.structure_set.empty()) {
    const std::string drawn_on = series_of_structure_set(found.structure_set);
    if (slices.contains(drawn_on)) slices = {*slices.find(drawn_on)};
  }
  if (slices.size() > 1)
    throw InputError(folder,
                     "it holds {} CT series, and nothing says which was planned on. Remove the others.",
                     slices.size());
  found.ct = folder;
  if (all.size() > 1) found.series = slices.begin()->first;
}

}  // namespace

std::vector<ExportedFile> survey_export(const std::string& folder) {
  using namespace dicom;
  if (std::error_code error; !fs::is_directory(folder, error))
    throw InputError(folder, "{}. Name the folder that holds the plan, the CT and the structures.",
                     error ? error.message() : "this is not a folder");
  const std::vector<fs::path> paths = list_files(folder);
  std::vector<ExportedFile> files(paths.size());
  run_tasks(paths.size(), [&](std::size_t i) {
    const std::optional<Header> header = read_header(paths[i]);
    if (!header) return;
    const DataSet& file = header->attributes;
    files[i] = {paths[i].string(), std::string(file.text(kModality)), std::string(file.text(kSopInstanceUid)),
                std::string(file.text(kSeriesInstanceUid)), std::string(file.text(kFrameOfReferenceUid))};
    const bool is_planned_dose = header->has_pixels && file.text(kManufacturer) != "voxdose";
    if (file.has_term(kImageType, "LOCALIZER") || (files[i].modality == "RTDOSE" && !is_planned_dose))
      files[i].modality.clear();
    for (const DataSet& plan : file.items(kReferencedRtPlanSequence))
      files[i].plan_uid = plan.text(kReferencedSopInstanceUid);
    files[i].beams = beams_of_dose(file);
    files[i].summation = file.text(kDoseSummationType);
  });
  return files;
}

std::string find_plan(const std::vector<ExportedFile>& files, const std::string& folder) {
  std::vector<std::string> paths;
  for (const ExportedFile& plan : of_modality(files, "RTPLAN")) paths.push_back(plan.path);
  if (paths.empty()) throw InputError(folder, "it holds no RT Plan. Export the plan too, or pass --plan.");
  if (paths.size() > 1)
    throw InputError(folder, "it holds several plans: {}. Pass --plan with one.", fmt::join(paths, ", "));
  return paths.front();
}

PlanExport find_parts(const std::vector<ExportedFile>& files, const RtPlan& plan, PlanExport found,
                      const std::string& folder) {
  const std::vector<ExportedFile> sets = of_modality(files, "RTSTRUCT");
  const auto set = std::ranges::find(sets, plan.structure_set_uid, &ExportedFile::uid);
  const std::string& frame = plan.patient.frame_of_reference_uid;
  if (set != sets.end() || sets.size() == 1) {
    found.structure_set = (set != sets.end() ? *set : sets.front()).path;
    found.structures = read_structure_set(found.structure_set);
  }
  // A verification plan names a copy of its phantom's structure set, which has the same frame of reference.
  found.is_other_set = set == sets.end() && !sets.empty() && !plan.structure_set_uid.empty();
  const bool has_frame =
      !frame.empty() && !found.structures.empty() && found.structures.front().frame_of_reference_uid == frame;
  if ((found.is_other_set && !has_frame) || (!sets.empty() && found.structure_set.empty())) {
    throw InputError(
        folder,
        "the plan was not made on any structure set in it. Export the plan's own, or remove the others.");
  }
  found.doses = of_modality(files, "RTDOSE");
  std::erase_if(found.doses, [&](const ExportedFile& dose) { return dose.plan_uid != plan.uid; });
  std::ranges::stable_sort(found.doses, {},
                           [](const ExportedFile& dose) { return dose.summation != "PLAN"; });
  find_ct(
      files,
      frame.empty() && !found.structures.empty() ? found.structures.front().frame_of_reference_uid : frame,
      folder, found);
  return found;
}

}  // namespace voxdose

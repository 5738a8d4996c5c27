// Finds the patient to whom an RT Dose belongs.

#include <filesystem>
#include <optional>
#include <string>

#include "io/base/json.h"
#include "io/config/keys.h"
#include "io/dicom/data_set.h"
#include "io/dicom/file.h"
#include "io/image/image.h"
#include "io/job/commands.h"
#include "io/result/result_file.h"

namespace voxdose {
namespace {

PatientIdentity patient_of_ct(const std::filesystem::path& path, const std::optional<JsonNode>& phantom) {
  return open_image(path, {.modality = "CT", .series = phantom ? read_series(*phantom) : ""}).patient;
}

/// The CT's path starts from the configuration's folder, which a copied result does not know. That is nearly
/// always the result's own folder, or the current one.
std::optional<PatientIdentity> patient_of_configured_ct(const std::optional<JsonNode>& phantom,
                                                        const RunRecord& record, const std::string& name) {
  const auto typed = phantom ? phantom->find("ct") : std::nullopt;
  if (!typed) return std::nullopt;
  for (const std::filesystem::path& folder :
       {std::filesystem::path(record.configuration_folder), std::filesystem::path(name).parent_path(),
        std::filesystem::path()}) {
    try {
      PatientIdentity patient = patient_of_ct(folder / typed->text(), phantom);
      if (patient.frame_of_reference_uid == record.patient.frame_of_reference_uid) return patient;
    } catch (const InputError&) {
      continue;  // The CT is elsewhere.
    }
  }
  return std::nullopt;
}

PatientIdentity patient_of_plan(const std::filesystem::path& path) {
  const dicom::DataSet plan = dicom::read_file(path);
  PatientIdentity patient;
  for (const dicom::PatientField& field : dicom::kPatientFields) patient.*field.value = plan.text(field.tag);
  return patient;
}

/// An RT Dose is often written into the CT's folder, where only the slices' names are not to be taken.
void refuse_slice_as_output(const std::string& output) {
  try {
    if (!std::filesystem::exists(output) || dicom::read_file(output).text(dicom::kModality) != "CT") return;
  } catch (const InputError&) {
    return;  // It is not DICOM.
  }
  throw InputError(output, "this is a CT image, and so may be an input. Give the output another name.");
}

}  // namespace

PatientIdentity find_patient(const RunRecord& record, const std::string& name, const ExportRequest& request) {
  refuse_slice_as_output(request.output);
  const std::string& frame = record.patient.frame_of_reference_uid;
  if (!request.ct && (record.has_whole_patient || frame.empty())) return record.patient;

  const JsonDocument config(stored_configuration(record), name + ": config");
  const auto phantom = config.root().find("phantom");
  const auto of_this_frame = [&](PatientIdentity patient, const std::string& path) {
    if (frame.empty() || patient.frame_of_reference_uid == frame) return patient;
    throw InputError(path,
                     "its frame of reference, {}, is not the result's, {}. Pass --ct with the run's CT.",
                     patient.frame_of_reference_uid.empty() ? "none" : patient.frame_of_reference_uid, frame);
  };
  if (request.ct) return of_this_frame(patient_of_ct(*request.ct, phantom), *request.ct);
  if (const auto patient = patient_of_configured_ct(phantom, record, name)) return *patient;
  if (request.plan) return of_this_frame(patient_of_plan(*request.plan), *request.plan);
  throw InputError(
      name,
      "an RT Dose needs the patient's name and study, which a result does not keep, and the run's "
      "CT is not where it was, nor beside the result or in this folder. Pass `voxdose export` --ct with the "
      "CT's folder, or --plan.");
}

}  // namespace voxdose

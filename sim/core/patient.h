#pragma once

#include <string>

namespace voxdose {

/// What an RT Dose must repeat from its CT, and how the patient lay. The texts are the DICOM values less
/// their padding, in the CT's own character set. All are empty for an image that is not DICOM.
struct PatientIdentity {
  std::string character_set;
  std::string patient_name;
  std::string patient_id;
  std::string patient_birth_date;
  std::string patient_sex;
  std::string study_uid;
  std::string study_id;
  std::string study_date;
  std::string study_time;
  std::string accession_number;
  std::string referring_physician;
  std::string frame_of_reference_uid;
  std::string patient_position;  ///< Such as "HFS".
};

}  // namespace voxdose

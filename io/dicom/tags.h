#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "sim/core/patient.h"

namespace voxdose::dicom {

// The attributes of RT objects that we read or write, named as in DICOM PS3.6.

struct Tag {
  std::uint32_t number = 0;  ///< The group, then the element.
  std::string_view name;
};

inline constexpr Tag kSpecificCharacterSet{0x0008'0005, "Specific Character Set"};
inline constexpr Tag kSopClassUid{0x0008'0016, "SOP Class UID"};
inline constexpr Tag kSopInstanceUid{0x0008'0018, "SOP Instance UID"};
inline constexpr Tag kStudyDate{0x0008'0020, "Study Date"};
inline constexpr Tag kStudyTime{0x0008'0030, "Study Time"};
inline constexpr Tag kAccessionNumber{0x0008'0050, "Accession Number"};
inline constexpr Tag kModality{0x0008'0060, "Modality"};
inline constexpr Tag kManufacturer{0x0008'0070, "Manufacturer"};
inline constexpr Tag kReferringPhysicianName{0x0008'0090, "Referring Physician's Name"};
inline constexpr Tag kSeriesDescription{0x0008'103e, "Series Description"};
inline constexpr Tag kOperatorsName{0x0008'1070, "Operators' Name"};
inline constexpr Tag kReferencedSopClassUid{0x0008'1150, "Referenced SOP Class UID"};
inline constexpr Tag kReferencedSopInstanceUid{0x0008'1155, "Referenced SOP Instance UID"};
inline constexpr Tag kPatientName{0x0010'0010, "Patient's Name"};
inline constexpr Tag kPatientId{0x0010'0020, "Patient ID"};
inline constexpr Tag kPatientBirthDate{0x0010'0030, "Patient's Birth Date"};
inline constexpr Tag kPatientSex{0x0010'0040, "Patient's Sex"};
inline constexpr Tag kSliceThickness{0x0018'0050, "Slice Thickness"};
inline constexpr Tag kSoftwareVersions{0x0018'1020, "Software Versions"};
inline constexpr Tag kStudyInstanceUid{0x0020'000d, "Study Instance UID"};
inline constexpr Tag kSeriesInstanceUid{0x0020'000e, "Series Instance UID"};
inline constexpr Tag kStudyId{0x0020'0010, "Study ID"};
inline constexpr Tag kSeriesNumber{0x0020'0011, "Series Number"};
inline constexpr Tag kInstanceNumber{0x0020'0013, "Instance Number"};
inline constexpr Tag kImagePosition{0x0020'0032, "Image Position (Patient)"};
inline constexpr Tag kImageOrientation{0x0020'0037, "Image Orientation (Patient)"};
inline constexpr Tag kFrameOfReferenceUid{0x0020'0052, "Frame of Reference UID"};
inline constexpr Tag kPositionReferenceIndicator{0x0020'1040, "Position Reference Indicator"};
inline constexpr Tag kSamplesPerPixel{0x0028'0002, "Samples per Pixel"};
inline constexpr Tag kPhotometricInterpretation{0x0028'0004, "Photometric Interpretation"};
inline constexpr Tag kNumberOfFrames{0x0028'0008, "Number of Frames"};
inline constexpr Tag kFrameIncrementPointer{0x0028'0009, "Frame Increment Pointer"};
inline constexpr Tag kRows{0x0028'0010, "Rows"};
inline constexpr Tag kColumns{0x0028'0011, "Columns"};
inline constexpr Tag kPixelSpacing{0x0028'0030, "Pixel Spacing"};
inline constexpr Tag kBitsAllocated{0x0028'0100, "Bits Allocated"};
inline constexpr Tag kBitsStored{0x0028'0101, "Bits Stored"};
inline constexpr Tag kHighBit{0x0028'0102, "High Bit"};
inline constexpr Tag kPixelRepresentation{0x0028'0103, "Pixel Representation"};
inline constexpr Tag kDoseUnits{0x3004'0002, "Dose Units"};
inline constexpr Tag kDoseType{0x3004'0004, "Dose Type"};
inline constexpr Tag kDoseComment{0x3004'0006, "Dose Comment"};
inline constexpr Tag kDoseSummationType{0x3004'000a, "Dose Summation Type"};
inline constexpr Tag kGridFrameOffsetVector{0x3004'000c, "Grid Frame Offset Vector"};
inline constexpr Tag kDoseGridScaling{0x3004'000e, "Dose Grid Scaling"};
inline constexpr Tag kStructureSetRoiSequence{0x3006'0020, "Structure Set ROI Sequence"};
inline constexpr Tag kRoiNumber{0x3006'0022, "ROI Number"};
inline constexpr Tag kReferencedFrameOfReferenceUid{0x3006'0024, "Referenced Frame of Reference UID"};
inline constexpr Tag kRoiName{0x3006'0026, "ROI Name"};
inline constexpr Tag kRoiContourSequence{0x3006'0039, "ROI Contour Sequence"};
inline constexpr Tag kContourSequence{0x3006'0040, "Contour Sequence"};
inline constexpr Tag kContourGeometricType{0x3006'0042, "Contour Geometric Type"};
inline constexpr Tag kNumberOfContourPoints{0x3006'0046, "Number of Contour Points"};
inline constexpr Tag kContourData{0x3006'0050, "Contour Data"};
inline constexpr Tag kReferencedRoiNumber{0x3006'0084, "Referenced ROI Number"};
inline constexpr Tag kReferencedRtPlanSequence{0x300c'0002, "Referenced RT Plan Sequence"};
inline constexpr Tag kFractionGroupSequence{0x300a'0070, "Fraction Group Sequence"};
inline constexpr Tag kFractionGroupNumber{0x300a'0071, "Fraction Group Number"};
inline constexpr Tag kNumberOfFractionsPlanned{0x300a'0078, "Number of Fractions Planned"};
inline constexpr Tag kReferencedFractionGroupSequence{0x300c'0020, "Referenced Fraction Group Sequence"};
inline constexpr Tag kReferencedBeamSequence{0x300c'0004, "Referenced Beam Sequence"};
inline constexpr Tag kReferencedBeamNumber{0x300c'0006, "Referenced Beam Number"};
inline constexpr Tag kPixelData{0x7fe0'0010, "Pixel Data"};

// The further attributes of CT, PET and SPECT images that we read.
inline constexpr Tag kImageType{0x0008'0008, "Image Type"};
inline constexpr Tag kSeriesDate{0x0008'0021, "Series Date"};
inline constexpr Tag kAcquisitionDate{0x0008'0022, "Acquisition Date"};
inline constexpr Tag kAcquisitionDateTime{0x0008'002a, "Acquisition DateTime"};
inline constexpr Tag kSeriesTime{0x0008'0031, "Series Time"};
inline constexpr Tag kAcquisitionTime{0x0008'0032, "Acquisition Time"};
inline constexpr Tag kCodeValue{0x0008'0100, "Code Value"};
inline constexpr Tag kCodeMeaning{0x0008'0104, "Code Meaning"};
inline constexpr Tag kFrameType{0x0008'9007, "Frame Type"};
inline constexpr Tag kKvp{0x0018'0060, "KVP"};
inline constexpr Tag kSpacingBetweenSlices{0x0018'0088, "Spacing Between Slices"};
inline constexpr Tag kRadiopharmaceuticalStartTime{0x0018'1072, "Radiopharmaceutical Start Time"};
inline constexpr Tag kRadionuclideHalfLife{0x0018'1075, "Radionuclide Half Life"};
inline constexpr Tag kRadiopharmaceuticalStartDateTime{0x0018'1078, "Radiopharmaceutical Start DateTime"};
inline constexpr Tag kActualFrameDuration{0x0018'1242, "Actual Frame Duration"};
inline constexpr Tag kPatientPosition{0x0018'5100, "Patient Position"};
inline constexpr Tag kFrameAcquisitionDateTime{0x0018'9074, "Frame Acquisition DateTime"};
inline constexpr Tag kFrameAcquisitionDuration{0x0018'9220, "Frame Acquisition Duration"};
inline constexpr Tag kCtXRayDetailsSequence{0x0018'9325, "CT X-Ray Details Sequence"};
inline constexpr Tag kCtImageFrameTypeSequence{0x0018'9329, "CT Image Frame Type Sequence"};
inline constexpr Tag kMultienergyCtCharacteristicsSequence{0x0018'9364,
                                                           "Multi-energy CT Characteristics Sequence"};
inline constexpr Tag kMonoenergeticEnergyEquivalent{0x0018'937c, "Monoenergetic Energy Equivalent"};
inline constexpr Tag kDecayCorrectionDateTime{0x0018'9701, "Decay Correction DateTime"};
inline constexpr Tag kDecayCorrected{0x0018'9758, "Decay Corrected"};
inline constexpr Tag kAttenuationCorrected{0x0018'9759, "Attenuation Corrected"};
inline constexpr Tag kImageComments{0x0020'4000, "Image Comments"};
inline constexpr Tag kFrameContentSequence{0x0020'9111, "Frame Content Sequence"};
inline constexpr Tag kPlanePositionSequence{0x0020'9113, "Plane Position Sequence"};
inline constexpr Tag kPlaneOrientationSequence{0x0020'9116, "Plane Orientation Sequence"};
inline constexpr Tag kCorrectedImage{0x0028'0051, "Corrected Image"};
inline constexpr Tag kPixelPaddingValue{0x0028'0120, "Pixel Padding Value"};
inline constexpr Tag kPixelPaddingRangeLimit{0x0028'0121, "Pixel Padding Range Limit"};
inline constexpr Tag kRescaleIntercept{0x0028'1052, "Rescale Intercept"};
inline constexpr Tag kRescaleSlope{0x0028'1053, "Rescale Slope"};
inline constexpr Tag kRescaleType{0x0028'1054, "Rescale Type"};
inline constexpr Tag kModalityLutSequence{0x0028'3000, "Modality LUT Sequence"};
inline constexpr Tag kPixelMeasuresSequence{0x0028'9110, "Pixel Measures Sequence"};
inline constexpr Tag kPixelValueTransformationSequence{0x0028'9145, "Pixel Value Transformation Sequence"};
inline constexpr Tag kMeasurementUnitsCodeSequence{0x0040'08ea, "Measurement Units Code Sequence"};
inline constexpr Tag kRealWorldValueMappingSequence{0x0040'9096, "Real World Value Mapping Sequence"};
inline constexpr Tag kRealWorldValueIntercept{0x0040'9224, "Real World Value Intercept"};
inline constexpr Tag kRealWorldValueSlope{0x0040'9225, "Real World Value Slope"};
inline constexpr Tag kRadiopharmaceuticalInformationSequence{0x0054'0016,
                                                             "Radiopharmaceutical Information Sequence"};
inline constexpr Tag kDetectorInformationSequence{0x0054'0022, "Detector Information Sequence"};
inline constexpr Tag kSliceVector{0x0054'0080, "Slice Vector"};
inline constexpr Tag kRadionuclideCodeSequence{0x0054'0300, "Radionuclide Code Sequence"};
inline constexpr Tag kUnits{0x0054'1001, "Units"};
inline constexpr Tag kDecayCorrection{0x0054'1102, "Decay Correction"};
inline constexpr Tag kSharedFunctionalGroupsSequence{0x5200'9229, "Shared Functional Groups Sequence"};
inline constexpr Tag kPerFrameFunctionalGroupsSequence{0x5200'9230, "Per-frame Functional Groups Sequence"};

inline constexpr std::string_view kRtDoseClass = "1.2.840.10008.5.1.4.1.1.481.2";
inline constexpr std::string_view kRtPlanClass = "1.2.840.10008.5.1.4.1.1.481.5";

inline constexpr double kMmPerCm = 10;

struct PatientField {
  const char* name;  ///< The field's name in a result of format 1.
  std::string PatientIdentity::* value;
  Tag tag;
};

/// What the patient, study and frame of reference modules of an RT Dose require.
inline constexpr std::array<PatientField, 12> kPatientFields = {{
    {"character_set", &PatientIdentity::character_set, kSpecificCharacterSet},
    {"patient_name", &PatientIdentity::patient_name, kPatientName},
    {"patient_id", &PatientIdentity::patient_id, kPatientId},
    {"patient_birth_date", &PatientIdentity::patient_birth_date, kPatientBirthDate},
    {"patient_sex", &PatientIdentity::patient_sex, kPatientSex},
    {"study_uid", &PatientIdentity::study_uid, kStudyInstanceUid},
    {"study_id", &PatientIdentity::study_id, kStudyId},
    {"study_date", &PatientIdentity::study_date, kStudyDate},
    {"study_time", &PatientIdentity::study_time, kStudyTime},
    {"accession_number", &PatientIdentity::accession_number, kAccessionNumber},
    {"referring_physician", &PatientIdentity::referring_physician, kReferringPhysicianName},
    {"frame_of_reference_uid", &PatientIdentity::frame_of_reference_uid, kFrameOfReferenceUid},
}};

}  // namespace voxdose::dicom

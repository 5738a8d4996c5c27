#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "io/dicom/rt_brachy_plan.h"
#include "sim/core/input_error.h"
#include "sim/core/patient.h"
#include "sim/problem/beamline.h"
#include "sim/setup/sources/machine.h"

namespace voxdose {

/// A control point, with all that it takes over from those before it.
struct PlannedPoint {
  double meterset_share = 0;           ///< From 0 to 1.
  std::array<double, 3> angles_deg{};  ///< As in ControlPoint.
  StatedOpening opening{};
};

struct PlannedSpot {
  double nominal_mev = 0;
  std::array<double, 2> position_cm{};  ///< At the isocentre, in the IEC GANTRY system.
  double meterset_share = 0;
};

struct PlannedShifter {
  std::string id;
  double distance_cm = 0;  ///< From its downstream face to the isocentre.
  std::optional<double> water_cm{};
  bool is_whole = true;  ///< False for one that is set to a thickness.

  friend bool operator==(const PlannedShifter&, const PlannedShifter&) = default;
};

struct PlannedAperture {
  std::string material;
  double thickness_cm = 0;
  double distance_cm = 0;  ///< From its downstream face to the isocentre.
  bool is_divergent = false;
  std::vector<OpeningCorners> openings_cm{};  ///< At the isocentre, in the IEC BEAM LIMITING DEVICE system.
};

/// Consecutive energy layers with the same angles and range shifters.
struct PlannedScan {
  std::array<double, 3> angles_deg{};  ///< As in ControlPoint.
  std::vector<PlannedShifter> shifters{};
  std::vector<PlannedSpot> spots{};  ///< Only those with a weight.
};

struct PlannedProtons {
  bool counts_particles = false;  ///< The meterset is a number of protons, and not MU.
  std::optional<std::array<double, 2>> scan_distance_cm{};
  std::vector<PlannedAperture> apertures{};
  std::vector<PlannedScan> scans{};
};

/// A beam's part in one fraction group.
struct BeamCourse {
  int group = 0;
  std::optional<double> fractions{};
  double monitor_units = 0;  ///< In each fraction.
};

struct PlannedBeam {
  int number = 0;
  std::string name{};                 ///< In UTF-8.
  std::string where{};                ///< For messages.
  bool is_setup = false;              ///< It only serves to position the patient.
  std::vector<BeamCourse> courses{};  ///< Only those with monitor units.
  /// Why it cannot be simulated. The rest is then incomplete.
  std::optional<InputError> refusal{};

  std::string machine{};
  std::string quality{};  ///< Such as "6X" or "10FFF".
  bool states_filter = false;
  /// What speaks for an unflattened beam, if `quality` is that of a flattened one.
  std::string filter_doubt{};
  std::optional<double> sad_cm{};
  std::vector<double> leaf_bounds_cm{};  ///< Empty if it uses no leaves.
  std::vector<double> boluses{};         ///< The numbers of their structures, rising.
  Point isocenter_cm{};
  std::string patient_position{};      ///< Empty if the plan does not say.
  std::vector<PlannedPoint> points{};  ///< Only for photons.
  std::optional<PlannedProtons> protons{};

  [[nodiscard]] bool is_delivered() const { return !is_setup && (!courses.empty() || refusal); }
};

struct RtPlan {
  std::string uid;
  std::string structure_set_uid;
  PatientIdentity patient;
  std::vector<PlannedBeam> beams;
  bool is_of_ions = false;
  std::optional<PlannedImplant> implant{};  ///< A brachytherapy plan has this, and no beams.
};

/// Reads an RT Plan or an RT Ion Plan. Throws InputError, except for what is wrong with a
/// single beam.
RtPlan read_rt_plan(const std::filesystem::path& path);

}  // namespace voxdose

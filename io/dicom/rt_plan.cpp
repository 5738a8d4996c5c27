// The RT Beams and RT Fraction Scheme modules of DICOM PS3.3 C.8.8.13 and C.8.8.14.

#include "io/dicom/rt_plan.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "io/base/numbers.h"
#include "io/dicom/beam_items.h"
#include "io/dicom/file.h"
#include "sim/core/text.h"

namespace voxdose {
namespace {

using namespace dicom;

constexpr Tag kModelName{0x0008'1090, "Manufacturer's Model Name"};
constexpr Tag kFluenceModes{0x3002'0050, "Primary Fluence Mode Sequence"};
constexpr Tag kFluenceMode{0x3002'0051, "Fluence Mode"};
constexpr Tag kFluenceModeId{0x3002'0052, "Fluence Mode ID"};
constexpr Tag kEnhancedDevices{0x3008'00a1, "Enhanced RT Beam Limiting Device Sequence"};
constexpr Tag kBeamMeterset{0x300a'0086, "Beam Meterset"};
constexpr Tag kBeams{0x300a'00b0, "Beam Sequence"};
constexpr Tag kMachineName{0x300a'00b2, "Treatment Machine Name"};
constexpr Tag kSourceAxisDistance{0x300a'00b4, "Source-Axis Distance"};
constexpr Tag kDevices{0x300a'00b6, "Beam Limiting Device Sequence"};
constexpr Tag kDeviceType{0x300a'00b8, "RT Beam Limiting Device Type"};
constexpr Tag kLeafBounds{0x300a'00be, "Leaf Position Boundaries"};
constexpr Tag kBeamNumber{0x300a'00c0, "Beam Number"};
constexpr Tag kBeamName{0x300a'00c2, "Beam Name"};
constexpr Tag kBeamDescription{0x300a'00c3, "Beam Description"};
constexpr Tag kBeamType{0x300a'00c4, "Beam Type"};
constexpr Tag kDeliveryType{0x300a'00ce, "Treatment Delivery Type"};
constexpr Tag kControlPoints{0x300a'0111, "Control Point Sequence"};
constexpr Tag kDoseRate{0x300a'0115, "Dose Rate Set"};
constexpr Tag kDevicePositions{0x300a'011a, "Beam Limiting Device Position Sequence"};
constexpr Tag kLeafJawPositions{0x300a'011c, "Leaf/Jaw Positions"};
constexpr Tag kGantryDirection{0x300a'011f, "Gantry Rotation Direction"};
constexpr Tag kPatientSetups{0x300a'0180, "Patient Setup Sequence"};
constexpr Tag kPatientSetupNumber{0x300a'0182, "Patient Setup Number"};
constexpr Tag kIonBeams{0x300a'03a2, "Ion Beam Sequence"};
constexpr Tag kReferencedStructureSets{0x300c'0060, "Referenced Structure Set Sequence"};
constexpr Tag kReferencedPatientSetup{0x300c'006a, "Referenced Patient Setup Number"};
constexpr Tag kReferencedBoluses{0x300c'00b0, "Referenced Bolus Sequence"};

constexpr std::array<Accessory, 3> kAccessories = {
    {{"a wedge", {0x300a'00d1, "Wedge Sequence"}, {0x300a'00d0, "Number of Wedges"}},
     {"a compensator", {0x300a'00e3, "Compensator Sequence"}, {0x300a'00e0, "Number of Compensators"}},
     {"a block", {0x300a'00f4, "Block Sequence"}, {0x300a'00f0, "Number of Blocks"}}}};

constexpr std::size_t kMaxBeams = 1000;
constexpr std::size_t kMaxPointsInAll = 100'000;

int whole_number(const DataSet& item, const Tag& tag) {
  const double number = item.number(tag);
  if (std::abs(number) > 1e9) item.fail_at(tag, "is too large");
  return static_cast<int>(number);
}

void refuse_equipment(const DataSet& file, const DataSet& item, const PlannedBeam& beam) {
  if (const std::string type = lower_case(item.text(kRadiationType)); type != "photon")
    refuse_unmodelled(beam, fmt::format("the radiation type {}", in_quotes(item.text(kRadiationType))));
  refuse_accessories(item, kAccessories, beam);
  const std::string makers =
      lower_case(fmt::format("{} {} {} {}", file.text(kManufacturer), file.text(kModelName),
                             item.text(kManufacturer), item.text(kModelName)));
  for (const std::string_view maker : {"accuray", "cyberknife", "tomotherapy", "viewray", "gammaplan"}) {
    if (makers.find(maker) != std::string::npos)
      refuse_unmodelled(beam, fmt::format("a robot or another machine that is no C-arm linac ({})", maker));
  }
  if (item.has(kEnhancedDevices)) refuse_unmodelled(beam, "an enhanced beam limiting device");
  if (item.has(kDosimeterUnit) && item.text(kDosimeterUnit) != "MU")
    refuse_unmodelled(beam, fmt::format("a meterset in {}", in_quotes(item.text(kDosimeterUnit))));
}

std::string quality_of(const DataSet& item, const DataSet& first_point) {
  std::string mode = "X";
  for (const DataSet& fluence : item.items(kFluenceModes)) {
    if (fluence.text(kFluenceMode) != "NON_STANDARD") continue;
    mode = printable(fluence.text(kFluenceModeId));
    if (lower_case(mode).find("fff") != std::string::npos) mode = "FFF";
  }
  return fmt::format("{:g}{}", first_point.number(kNominalEnergy), mode);
}

/// The fluence mode is optional, and some systems leave it out of an unflattened beam.
void read_filter(const DataSet& item, PlannedBeam& beam) {
  constexpr double kMostFlattenedRate = 1000;  // MU/min, which only modes for radiosurgery reach.
  const auto look_in = [&](const DataSet& owner, const Tag& tag) {
    if (lower_case(owner.text(tag)).find("fff") != std::string::npos)
      beam.filter_doubt = fmt::format("its {} is {}", tag.name, in_quotes(owner.text(tag)));
  };
  for (const DataSet& fluence : item.items(kFluenceModes)) {
    beam.states_filter = !fluence.text(kFluenceMode).empty();
    if (fluence.text(kFluenceMode) == "NON_STANDARD") return;
    look_in(fluence, kFluenceModeId);
  }
  if (!beam.states_filter) {
    for (const Tag& tag : {kMachineName, kBeamDescription, kBeamName}) look_in(item, tag);
  }
  for (const DataSet& point : item.items(kControlPoints)) {
    if (const double rate = parse_number(point.text(kDoseRate)).value_or(0); rate > kMostFlattenedRate)
      beam.filter_doubt = fmt::format("its dose rate is {:g} MU/min", rate);
  }
}

/// Returns 0 for x jaws, 1 for y jaws and 2 for leaves.
std::size_t kind_of_device(const DataSet& device, const PlannedBeam& beam) {
  const std::string_view type = device.text(kDeviceType);
  if (type == "X" || type == "ASYMX") return 0;
  if (type == "Y" || type == "ASYMY") return 1;
  if (type != "MLCX") refuse_unmodelled(beam, fmt::format("a collimator of the type {}", in_quotes(type)));
  return 2;
}

void read_positions(const DataSet& item, const PlannedBeam& beam, StatedOpening& opening) {
  for (const DataSet& device : item.items(kDevicePositions)) {
    const std::size_t kind = kind_of_device(device, beam);
    if (kind < 2) {
      const std::vector<double> jaws_cm = in_cm(device.numbers(kLeafJawPositions, 2));
      opening.jaws_cm.at(kind) = {jaws_cm[0], jaws_cm[1]};
    } else if (beam.leaf_bounds_cm.empty()) {
      item.fail_at(kLeafBounds, "is missing");
    } else {
      opening.leaves_cm = in_cm(device.numbers(kLeafJawPositions, 2 * beam.leaf_bounds_cm.size() - 2));
    }
  }
}

/// Returns the gantry's way to a control point, from the one before, whose direction applies. An arc of two
/// points may go the long way round, and is a whole turn if its ends are equal.
double gantry_step_deg(const DataSet& item, double shortest_deg, std::string_view direction,
                       const PlannedBeam& beam) {
  constexpr double kJitterDeg = 0.2;
  const bool is_only_segment = item.items(kControlPoints).size() == 2;
  const double sense = direction == "CW" ? 1 : -1;
  const bool is_still = std::abs(shortest_deg) < kRoundingDeg;
  const bool is_directed = direction == "CW" || direction == "CC";
  if (!is_directed && is_still) return shortest_deg;
  if (!is_directed) item.fail_at(kGantryDirection, "is neither CW nor CC where the gantry turns");
  if (is_still && is_only_segment) {
    if (item.text(kBeamType) == "DYNAMIC") return 360 * sense;
    throw InputError(
        beam.where,
        "it is not DYNAMIC, but its gantry's direction is {}, which between equal angles means a "
        "whole turn. Correct the plan.",
        direction);
  }
  if (sense * shortest_deg > (is_only_segment ? 0 : -kJitterDeg)) return shortest_deg;
  if (is_only_segment || std::abs(shortest_deg) > 180 - kRoundingDeg) return shortest_deg + 360 * sense;
  throw InputError(
      beam.where,
      "its gantry goes {:g} degrees against its direction, {}, at control point {}. Correct the plan.",
      std::abs(shortest_deg), direction, beam.points.size());
}

void read_points(const DataSet& item, PlannedBeam& beam) {
  const std::span<const DataSet> items = control_points_of(item, kControlPoints, 2);
  const double total = items.back().number(kCumulativeWeight);
  if (total <= 0 || std::abs(item.find_number(kFinalWeight).value_or(total) / total - 1) > 1e-3 ||
      items.front().number(kCumulativeWeight) != 0)
    item.fail_at(kCumulativeWeight, "does not rise from 0 to the final weight");
  std::ranges::copy(in_cm(items.front().numbers(kIsocenter, 3)), beam.isocenter_cm.begin());
  beam.quality = quality_of(item, items.front());

  PlannedPoint point;
  std::string_view direction;
  for (const DataSet& each : items) {
    const bool is_first = beam.points.empty();
    refuse_motions(items.front(), each, beam);
    if (each.has(kNominalEnergy) && quality_of(item, each) != beam.quality)
      refuse_unmodelled(beam, fmt::format("a {} that changes during the beam", kNominalEnergy.name));
    const double share = each.number(kCumulativeWeight) / total;
    if (share < point.meterset_share) item.fail_at(kCumulativeWeight, "falls");
    for (std::size_t i = 0; i < kAngles.size(); ++i) {
      const bool is_given = is_first || each.has(kAngles[i]);
      double step_deg = is_given ? std::remainder(each.number(kAngles[i]) - point.angles_deg[i], 360) : 0;
      if (i == 0 && share > point.meterset_share) step_deg = gantry_step_deg(item, step_deg, direction, beam);
      point.angles_deg[i] += step_deg;
    }
    if (each.has(kGantryDirection)) direction = each.text(kGantryDirection);
    point.meterset_share = share;
    read_positions(each, beam, point.opening);
    if (point.opening.leaves_cm.empty() != beam.leaf_bounds_cm.empty())
      item.fail_at(kLeafJawPositions, "is missing for the leaves");
    beam.points.push_back(point);
  }
}

void read_photon_delivery(const DataSet& file, const DataSet& item, PlannedBeam& beam) {
  refuse_equipment(file, item, beam);
  if (item.has(kSourceAxisDistance)) beam.sad_cm = item.number(kSourceAxisDistance) / kMmPerCm;
  for (const DataSet& device : item.items(kDevices)) {
    if (kind_of_device(device, beam) != 2) continue;
    if (!beam.leaf_bounds_cm.empty()) refuse_unmodelled(beam, "two layers of leaves");
    beam.leaf_bounds_cm = in_cm(device.numbers(kLeafBounds));
    if (beam.leaf_bounds_cm.size() < 2 || beam.leaf_bounds_cm.size() > kMaxLeafPairs + 1)
      item.fail_at(kLeafBounds, fmt::format("has {} values", beam.leaf_bounds_cm.size()));
  }
  read_filter(item, beam);
  read_points(item, beam);
}

void read_delivery(const DataSet& file, const DataSet& item, PlannedBeam& beam) {
  beam.machine = item.text(kMachineName);
  for (const DataSet& bolus : item.items(kReferencedBoluses))
    beam.boluses.push_back(bolus.number(kReferencedRoiNumber));
  std::ranges::sort(beam.boluses);
  const std::span<const DataSet> setups = file.items(kPatientSetups);
  for (const DataSet& setup : setups) {
    if (setups.size() == 1 ||
        setup.find_number(kPatientSetupNumber) == item.find_number(kReferencedPatientSetup))
      beam.patient_position = setup.text(kPatientPosition);
  }
  if (file.has(kIonBeams)) {
    read_ion_delivery(item, beam);
  } else {
    read_photon_delivery(file, item, beam);
  }
}

/// Returns the beams that a group names without saying their monitor units.
std::vector<int> read_courses(const DataSet& file, std::map<int, std::vector<BeamCourse>>& courses) {
  std::vector<int> without_units;
  for (const DataSet& group : file.items(kFractionGroupSequence)) {
    std::optional<double> fractions = group.find_number(kNumberOfFractionsPlanned);
    // Beside other groups, 0 means none. Alone, it means that the number has not been set.
    if (fractions == 0 && file.items(kFractionGroupSequence).size() > 1) continue;
    if (fractions && *fractions < 1) fractions.reset();
    for (const DataSet& beam : group.items(kReferencedBeamSequence)) {
      const int number = whole_number(beam, kReferencedBeamNumber);
      std::vector<BeamCourse>& own = courses[number];
      if (beam.text(kBeamMeterset).empty()) {
        without_units.push_back(number);
      } else if (const double units = beam.number(kBeamMeterset); units < 0) {
        beam.fail_at(kBeamMeterset, "is negative");
      } else if (units > 0) {
        own.push_back({whole_number(group, kFractionGroupNumber), fractions, units});
      }
    }
  }
  return without_units;
}

}  // namespace

RtPlan read_rt_plan(const std::filesystem::path& path) {
  const DataSet file = read_file(path);
  file.require_modality("RTPLAN", "an RT Plan, whose name often starts with RP or RN");
  const std::span<const DataSet> items = file.items(file.has(kIonBeams) ? kIonBeams : kBeams);
  std::size_t points = 0;
  for (const DataSet& item : items)
    points += item.items(kControlPoints).size() + item.items(kIonControlPoints).size();
  if (items.size() > kMaxBeams || points > kMaxPointsInAll)
    file.fail("a plan may have {} beams, with {} control points in all. Split it.", kMaxBeams,
              kMaxPointsInAll);

  RtPlan plan{std::string(file.text(kSopInstanceUid)), {}, patient_of(file), {}, file.has(kIonBeams)};
  for (const DataSet& set : file.items(kReferencedStructureSets))
    plan.structure_set_uid = set.text(kReferencedSopInstanceUid);
  plan.implant = read_implant(file, path.string());
  if (plan.implant && !items.empty())
    file.fail("it has both beams and brachytherapy. Export them as two plans.");
  if (plan.implant) return plan;
  if (items.empty()) file.fail("it has no beams. Export the plan with its beams.");
  std::map<int, std::vector<BeamCourse>> courses;
  const std::vector<int> without_units = read_courses(file, courses);
  for (const DataSet& item : items) {
    PlannedBeam beam{.number = whole_number(item, kBeamNumber),
                     .name = to_utf8(item.text(kBeamName), file.text(kSpecificCharacterSet)),
                     .is_setup = item.text(kDeliveryType) == "SETUP"};
    if (std::ranges::count(plan.beams, beam.number, &PlannedBeam::number) > 0)
      file.fail_at(kBeamNumber, fmt::format("is {} for two beams", beam.number));
    beam.where = fmt::format("{}: beam {} {}", path.string(), beam.number, in_quotes(beam.name));
    if (auto own = courses.extract(beam.number)) beam.courses = std::move(own.mapped());
    const bool is_treatment = !item.has(kDeliveryType) || item.text(kDeliveryType) == "TREATMENT";
    try {
      if (is_treatment && std::ranges::count(without_units, beam.number) > 0)
        throw InputError(beam.where,
                         "it has no monitor units. Export the plan after its dose has been calculated.");
      if (beam.is_delivered()) read_delivery(file, item, beam);
    } catch (const InputError& error) {
      beam.refusal = error;
    }
    plan.beams.push_back(std::move(beam));
  }
  if (!courses.empty())
    file.fail_at(kReferencedBeamNumber, fmt::format("is {}, which no beam has", courses.begin()->first));
  return plan;
}

}  // namespace voxdose

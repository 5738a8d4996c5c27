#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/base/json.h"
#include "io/config/configuration.h"
#include "io/dicom/series.h"
#include "io/phase_space/stored_file.h"
#include "io/tables/readers.h"
#include "sim/core/constants.h"
#include "sim/core/point.h"
#include "sim/problem/phase_space.h"
#include "sim/problem/problem.h"
#include "sim/setup/solids/grid_plan.h"
#include "sim/setup/solids/shape.h"
#include "sim/setup/sources/beamline.h"
#include "sim/setup/sources/proton_machine.h"

namespace voxdose {

// The readers of a configuration's keys. Each turns JSON into the arguments of a builder in sim/setup, and
// throws InputError. Private to io/config.

inline constexpr double kMaxWeight = 1e100;  // Any unit will do, as long as sums stay finite.

/// Fails with `reason` at the first of these keys that the object has.
void refuse_keys(const JsonNode& node, const Words& keys, std::string_view reason);
Point read_point(const JsonNode& node, double least = -kMaxLengthCm, double most = kMaxLengthCm);
/// Reads a direction, which may have any length above 0.
Point read_direction(const JsonNode& node);
/// One number for both axes, or a list of one for each.
std::vector<JsonNode> both_axes(const JsonNode& node);
/// Reads `count` relative weights, one for each `item`, and scales them to a sum of 1.
std::vector<double> read_shares(const JsonNode& node, std::size_t count, std::string_view item);
double sum_of_numbers(const JsonNode& list);
/// `other_keys` are those that the caller reads from the same object.
Shape read_shape(const JsonNode& node, const Words& other_keys);
/// Reads two lists from an object, or two columns from the CSV file that its "file" names.
NamedCurve read_curve(const JsonNode& node, const CurveColumns& columns, const Words& other_keys);

struct Scenario;
/// Reads "scenarios". The nominal one comes first, whether it is given or not.
std::vector<Scenario> read_scenarios(const JsonNode& node, Notes& notes);

/// The path of a file or a folder that is there.
std::string existing_path(const JsonNode& node);
/// The key "series" of an object, as a SeriesChoice takes it.
std::string read_series(const JsonNode& node);
/// The name of a given image, or else the path of a file.
std::string read_image_name(const JsonNode& node, const GivenImages& images);
/// Opens the image of a name from `read_image_name`, and adds its notes.
ImageFile open_named_image(const std::string& name, const GivenImages& images, const SeriesChoice& choice,
                           Notes& notes);

/// Reads the keys of "grid", wherever they stand. `patient` is the phantom's. `grid_over` makes the grid.
GridPlan read_grid_plan(const JsonNode& node, const GivenImages& images, const PatientIdentity& patient,
                        Notes& notes);
/// Reads "shape", "voxel_cm" and "corner_cm", which must all be there.
Grid read_exact_grid(const JsonNode& node);
/// Refuses a file's voxels if they are too small or too large for a grid.
void check_file_voxels(const Grid& grid, std::string_view where, std::string_view remedy);

/// Checks every one of the user's definitions, used or not.
MaterialIndex read_materials(const std::optional<JsonNode>& definitions);
inline std::uint8_t use_material(const JsonNode& name, MaterialIndex& materials) {
  return materials.use(name.text(), name.where());
}
double read_density_g_cm3(const JsonNode& node);
/// Reads "material" and "density_g_cm3" from an object.
std::pair<std::uint8_t, double> read_matter(const JsonNode& node, MaterialIndex& materials);
/// Writes the definition under "materials", as `read_materials` reads it.
void write_material(JsonDocument& document, const Material& material);

/// The mass fractions of a chemical formula such as "Ca10(PO4)6(OH)2", by increasing Z. Counts may be
/// fractional, and round or square brackets nest. Throws InputError at `where`.
std::vector<ElementShare> parse_formula(std::string_view formula, std::string_view where);

/// Reads a source's "energy". The bins' weights sum to 1, and none is 0.
Spectrum read_spectrum(const JsonNode& node, Notes& notes, double max_mev = kMaxEnergyMev);
/// Reads the anode and the filters of an "energy" that names a tube voltage, and notes the beam's quality.
Spectrum read_tube(const JsonNode& energy, double kilovolts, Notes& notes);

NumberedCalibration read_calibration(const JsonNode& node, MaterialIndex& materials);

/// The structure sets that a configuration's keys have read so far, by their canonical paths.
using StructureSets = std::map<std::filesystem::path, std::vector<Structure>>;

/// Reads the phantom's "shapes" and "overrides", and the overrides of each structure set that the
/// configuration names. The plan must have its image and its grid, which grows over the shapes as `asked`
/// lets it.
void read_painting(const JsonNode& root, const GivenImages& images, StructureSets& sets,
                   const GridPlan& asked, MaterialIndex& materials, PhantomPlan& plan, Notes& notes);

/// Reads "grid", "materials", "phantom" and "allow", and of the phantom's image only its header.
PhantomPlan read_phantom_plan(const JsonNode& root, const GivenImages& images, StructureSets& sets,
                              Notes& notes);

/// Reads "magnetic_field", with all of its map. A uniform field of 0 is none.
std::optional<MagneticField> read_magnetic_field(const JsonNode& node, const GivenImages& images,
                                                 const Grid& grid, Notes& notes);

/// Reads "regions", and the structure sets that it names.
std::vector<RegionEntry> read_regions(const JsonNode& node, const GivenImages& images, StructureSets& sets,
                                      const PhantomPlan& phantom, Notes& notes);

// The readers of "sources".

struct OpenedPhaseSpace {
  std::vector<std::filesystem::path> paths;
  PhaseSpaceOptions options;
  std::shared_ptr<const PhaseSpace> phase_space;
};

/// What reading a source needs from the rest of the configuration.
struct SourceContext {
  const PhysicsSettings& physics;
  const GivenImages& images;
  PatientIdentity patient;  ///< From the phantom's DICOM series, or empty.
  MaterialIndex materials;
  Notes& notes;
  bool has_air_kerma_strength = false;  ///< In "normalize", so that a nuclide emits only its photons.
  bool has_matrix = false;              ///< An influence matrix is scored.
  std::vector<OpenedPhaseSpace> phase_spaces{};
  std::size_t boluses = 0;         ///< In the phantom.
  std::size_t stated_boluses = 0;  ///< Those that a structure set has painted by itself.
  Treatment treatment{};           ///< The readers fill it in.
  Grid grid{};                     ///< The phantom's.
};

/// Reads "sources". The weights are left as the user gave them.
std::vector<SourceEntry> read_sources(const JsonNode& node, SourceContext& context);

/// Refuses any key that is neither common to all sources nor in the lists.
void allow_source_keys(const JsonNode& node, std::initializer_list<Words> lists);

/// Whether a source is placed by a plane and a direction, or by a point and a target.
enum class Aim : std::uint8_t { kByDirection, kAtTarget };

Words placement_keys(Aim aim);
PatientPosition read_patient_position(const JsonNode& node, const SourceContext& context);
Gantry read_gantry(const JsonNode& node, Aim aim, const SourceContext& context);
/// Reads a placement from the gantry's angles or from points in the world. Sets the entry's `gantry_deg`.
Placement read_placement(const JsonNode& node, Aim aim, SourceContext& context, SourceEntry& entry);
/// Reads a rotation's "modulation", for a tube that goes between two positions along the axis.
NamedCurve read_modulation(const JsonNode& node, const Point& axis, double first_cm, double last_cm,
                           SourceContext& context);
/// If the source is an axial scan, replaces the last entry, which is that source, by one for each of its
/// steps.
void add_couch_steps(const JsonNode& source, SourceContext& context, std::vector<SourceEntry>& entries);

inline Words radiation_keys() {
  return {"particle", "energy", "nuclide", "emissions", "daughters", "parent"};
}
/// Sets what the source emits, and the entry's nuclide. The source must have its kind.
void read_radiations(const JsonNode& node, SourceContext& context, SourceEntry& entry);

/// Reads the "activity" of a volume source that has its radiations.
void read_activity(const JsonNode& node, SourceContext& context, SourceEntry& entry);

inline Words device_keys() { return {"range_shifter", "aperture"}; }
/// The source must have its kind, its placement and its particles.
std::vector<StatedDevice> read_devices(const JsonNode& node, const Source& source, MaterialIndex& materials);
/// Reads a proton machine, and records it in the context's treatment.
ProtonMachine use_proton_machine(const JsonNode& node, SourceContext& context);

// One reader for each "type". sources.cpp lists them.
void read_parallel_beam(const JsonNode& node, SourceContext& context, SourceEntry& entry);
void read_divergent_beam(const JsonNode& node, SourceContext& context, SourceEntry& entry);
void read_spots(const JsonNode& node, SourceContext& context, SourceEntry& entry);
void read_linac_source(const JsonNode& node, SourceContext& context, SourceEntry& entry);
/// A plan gives a linac for each photon beam, and spots for each part of a proton beam that has its own
/// angles or range shifter. A brachytherapy plan gives one sealed source.
std::vector<SourceEntry> read_plan_source(const JsonNode& node, SourceContext& context);

/// Gives a phase space its jaws and leaves, if the node names a "machine".
void read_collimator_below(const JsonNode& node, SourceContext& context, Source& source);

}  // namespace voxdose

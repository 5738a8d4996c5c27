#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <vector>

#include "io/base/json.h"
#include "io/config/configuration.h"
#include "io/phase_space/stored_file.h"
#include "sim/problem/phase_space.h"
#include "sim/problem/problem.h"

namespace voxdose {

// The readers of "sources". Private to io/config.

/// Opens the phase spaces of one configuration, each once however many sources name it.
class PhaseSpaceFiles {
 public:
  std::shared_ptr<const PhaseSpace> open(const JsonNode& files, const PhaseSpaceOptions& options,
                                         bool is_on_gantry, Notes& all_notes);

 private:
  struct Known {
    std::vector<std::filesystem::path> paths;
    PhaseSpaceOptions options;
    std::shared_ptr<const PhaseSpace> phase_space;
  };

  std::vector<Known> known_;
};

/// What reading a source needs from the rest of the configuration.
struct SourceContext {
  const PhysicsSettings& physics;
  const GivenImages& images;
  PatientIdentity patient;  ///< From the phantom's DICOM series, or empty.
  MaterialIndex materials;
  Notes& notes;
  bool has_air_kerma_strength = false;  ///< In "normalize", which makes every nuclide a sealed source.
  bool has_matrix = false;              ///< An influence matrix is scored.
  PhaseSpaceFiles phase_spaces{};
};

/// Reads "sources". The weights are left as the user gave them.
std::vector<SourceEntry> read_sources(const JsonNode& node, SourceContext& context);

/// Refuses any key that is neither common to all sources nor in the lists.
void allow_source_keys(const JsonNode& node, std::initializer_list<Words> lists);

/// Whether a source is placed by a plane and a direction, or by a point and a target.
enum class Aim : std::uint8_t { kByDirection, kAtTarget };

Words placement_keys(Aim aim);
/// Reads a placement from the gantry's angles or from points in the world. Sets the entry's `gantry_deg`.
Placement read_placement(const JsonNode& node, Aim aim, SourceContext& context, SourceEntry& entry);

inline Words radiation_keys() { return {"particle", "energy", "nuclide", "emissions"}; }
/// Sets what the source emits, and the entry's nuclide. The source must have its kind.
void read_radiations(const JsonNode& node, SourceContext& context, SourceEntry& entry);

// One reader for each "type". sources.cpp lists them.
void read_parallel_beam(const JsonNode& node, SourceContext& context, SourceEntry& entry);
void read_divergent_beam(const JsonNode& node, SourceContext& context, SourceEntry& entry);
void read_phase_space(const JsonNode& node, SourceContext& context, SourceEntry& entry);
void read_spots(const JsonNode& node, SourceContext& context, SourceEntry& entry);

}  // namespace voxdose

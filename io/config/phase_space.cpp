// Sources of the type "phase_space".

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <vector>

#include "io/config/sources.h"

namespace voxdose {
namespace {

constexpr std::size_t kMaxParts = 10'000;
constexpr std::size_t kMaxPhaseSpaces = 64;  // Each has a share of a run's buffers.

PhaseSpaceOptions read_options(const JsonNode& node) {
  PhaseSpaceOptions options;
  if (const auto plane = node.find("plane_cm"))
    options.plane_cm = static_cast<float>(plane->number(-kMaxLengthCm, kMaxLengthCm));
  if (const auto group = node.find("particles_per_history"))
    options.particles_per_history = static_cast<std::uint32_t>(group->count(1, kMaxRecordsPerPrimary));
  if (const auto particles = node.find("particles")) {
    const Words names(kStoredKinds.begin(), kStoredKinds.begin() + kTransportedKinds);
    auto& wanted = options.particles.emplace();
    for (const JsonNode& name :
         particles->is_text() ? std::vector{*particles} : particles->items(1, names.size()))
      wanted.at(name.choice(names)) = true;
  }
  return options;
}

}  // namespace

void read_phase_space(const JsonNode& node, SourceContext& context, SourceEntry& entry) {
  allow_source_keys(node,
                    {{"file", "plane_cm", "recycle", "particles", "particles_per_history", "monitor_units"},
                     placement_keys(Aim::kAtTarget)});
  const Placement placement = read_placement(node, Aim::kAtTarget, context, entry);
  PhaseSpaceSource recorded;
  if (const auto recycle = node.find("recycle"))
    recorded.recycle = static_cast<std::uint32_t>(recycle->count(1, kMaxRecycle));
  recorded.file = context.phase_spaces.open(
      node.at("file", "an IAEA, EGSnrc or TOPAS phase space, or a list of its parts"), read_options(node),
      node.find("isocenter_cm").has_value(), context.notes);
  entry.source = phase_space_source(placement, std::move(recorded));
}

std::shared_ptr<const PhaseSpace> PhaseSpaceFiles::open(const JsonNode& files,
                                                        const PhaseSpaceOptions& options, bool is_on_gantry,
                                                        Notes& all_notes) {
  Notes notes;
  std::vector<StoredFile> parts;
  std::vector<std::filesystem::path> paths;
  for (const JsonNode& name : files.is_text() ? std::vector{files} : files.items(1, kMaxParts)) {
    parts.push_back(open_stored_file(name.path(), notes));
    if (is_on_gantry && parts.back().layout.has_world_coordinates && !options.plane_cm) {
      name.fail(
          "a TOPAS file does not say where the linac's target is. Set \"plane_cm\" to the plane's distance "
          "from it.");
    }
    paths.push_back(std::filesystem::weakly_canonical(parts.back().name));
  }
  for (const Known& known : known_) {
    if (known.paths == paths && known.options == options) return known.phase_space;
    // A primary must be the same history in every source, or histories would not be independent.
    const bool numbers_alike =
        known.paths == paths && known.options.particles_per_history == options.particles_per_history;
    if (!numbers_alike && std::ranges::find_first_of(paths, known.paths) != paths.end()) {
      files.fail(
          "an earlier source reads the same particles as other histories, which would make the uncertainty "
          "too small. Give both the same \"file\" and \"particles_per_history\".");
    }
  }
  if (known_.size() == kMaxPhaseSpaces)
    files.fail("a run may read {} different phase spaces. Split it into several runs.", kMaxPhaseSpaces);

  const auto phase_space = make_phase_space(std::move(parts), options, notes);
  const std::uint64_t primaries = phase_space->summary().primaries;
  if (!known_.empty() && known_[0].phase_space->summary().primaries != primaries) {
    notes.push_back(
        fmt::format("{}: this has {} primaries and the first phase space {}. A run ends with the fewest.",
                    files.where(), primaries, known_[0].phase_space->summary().primaries));
  }
  all_notes.insert(all_notes.end(), notes.begin(), notes.end());
  known_.push_back({std::move(paths), options, phase_space});
  return phase_space;
}

}  // namespace voxdose

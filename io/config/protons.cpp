#include "io/config/protons.h"

#include "sim/source/spectrum.h"

namespace voxdose {

void check_protons(const JsonNode& root, std::span<const SourceEntry> sources, bool has_matter_outside,
                   bool score_let) {
  const bool has_protons = emits_protons(sources.front().source);
  for (const SourceEntry& entry : sources) {
    if (emits_protons(entry.source) != has_protons) {
      throw InputError(
          entry.where,
          "protons cannot share a run with other particles. Give each kind a run of its own, and add "
          "the doses.");
    }
  }
  if (!has_protons) {
    if (score_let)
      root.at("score", "").at("let", "").fail("LET is scored for protons only. Remove this key.");
    return;
  }
  if (const auto physics = root.find("physics"); physics && !physics->members().empty()) {
    physics->members().front().second.fail(
        "this is for photons and electrons. Protons have no settings and no kerma mode, so remove it.");
  }
  if (has_matter_outside) {
    root.at("phantom", "")
        .at("outside", "")
        .fail(
            "protons reach the grid through vacuum. Remove this key and, if the gap matters, extend the grid "
            "over it.");
  }
}

}  // namespace voxdose

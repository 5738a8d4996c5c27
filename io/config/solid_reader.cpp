#include "io/config/solid_reader.h"

#include "io/dicom/series.h"
#include "io/image/image.h"
#include "sim/core/text.h"

namespace voxdose {

ImageSelection SolidReader::image_at(const JsonNode& file) const {
  if (const auto given = images_->find(file.text()); given != images_->end())
    return {given->first, [image = given->second] { return Segmentation{{image}, {}}; }};
  return {existing_path(file), [path = file.path()] { return open_segmentation(path); }};
}

ImageSelection SolidReader::read_mask(const JsonNode& node) const {
  ImageSelection selection = image_at(node.at("mask", "an image"));
  if (const auto label = node.find("label"))
    selection.labels = {static_cast<float>(label->count(0, kMaxImageLabel))};
  if (const auto segment = node.find("segment")) {
    if (!selection.labels.empty()) segment->fail(R"(this and "label" both choose the voxels. Keep one.)");
    selection.segment = segment->text();
  }
  return selection;
}

const std::vector<Structure>& SolidReader::set_at(const JsonNode& file) {
  const std::string path = existing_path(file);
  const std::filesystem::path key = std::filesystem::weakly_canonical(path);
  if (!structure_sets_->contains(key)) structure_sets_->emplace(key, read_structure_set(path));
  return structure_sets_->at(key);
}

const Structure& SolidReader::find_structure(const JsonNode& node, const std::string& name) {
  const std::vector<Structure>& set = set_at(node.at("structure_set", "an RT Structure Set"));
  const auto named = node.find("structure");
  return set[find_name(names_of(set), named ? named->text() : name, "structure",
                       named.value_or(node).where())];
}

ContourStack SolidReader::read_structure(const JsonNode& node, const std::string& name) {
  return stack_of(set_at(node.at("structure_set", "an RT Structure Set")), find_structure(node, name),
                  node.find("slice_cm"), node.find("structure").value_or(node).where());
}

ContourStack SolidReader::stack_of(const std::vector<Structure>& set, const Structure& structure,
                                   const std::optional<JsonNode>& slice_cm, const std::string& where) const {
  constexpr double kMinSliceCm = 1e-4;
  constexpr double kMaxSliceCm = 100;
  const std::string& drawn_in = structure.frame_of_reference_uid;
  const std::string of_ct = phantom_->patient().frame_of_reference_uid;
  if (!drawn_in.empty() && !of_ct.empty() && drawn_in != of_ct) {
    throw InputError(
        where,
        "{} was drawn in the frame of reference {}, and the CT has {}, so it would be misplaced. Give the "
        "structure set of this CT.",
        in_quotes(structure.name), drawn_in, of_ct);
  }
  SliceHints hints;
  if (const auto& file = phantom_->image)
    hints = {.image = &file->lattice, .is_dicom = !file->series.empty()};
  if (slice_cm) hints.thickness_cm = slice_cm->number(kMinSliceCm, kMaxSliceCm);
  return {set, static_cast<std::size_t>(&structure - set.data()), hints, where};
}

}  // namespace voxdose

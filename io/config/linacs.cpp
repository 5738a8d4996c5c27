// The source "linac", the photon beams of a plan, and the collimator of a phase space.

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>

#include "io/config/machine.h"
#include "io/config/plans.h"
#include "sim/core/text.h"
#include "sim/source/rays.h"

namespace voxdose {
namespace {

JsonNode machine_key(const JsonNode& node) {
  return node.at("machine", fmt::format("a file that `voxdose commission` wrote, or one of {}",
                                        fmt::join(kBuiltInMachines, ", ")));
}

std::shared_ptr<const Head> use_head(const Machine& machine, std::string_view quality,
                                     const std::string& where, SourceContext& context) {
  const MachineBeam* beam = machine.find_beam(quality);
  if (beam == nullptr) {
    throw InputError(where,
                     "the machine {} has no beam {}, only {}. Commission that beam, or use another machine.",
                     in_quotes(machine.name), in_quotes(quality), fmt::join(names_of(machine.beams), ", "));
  }
  auto head = std::make_shared<const Head>(head_of(machine, *beam));
  context.treatment.add_machine(head->name, head->is_generic);
  return head;
}

void note_if_generic(const Head& head, Notes& notes) {
  if (!head.is_generic) return;
  note_once(
      fmt::format("{} is a generic beam, and may differ from your linac's by several percent, or by more if "
                  "that is calibrated at another depth. `voxdose commission` fits it to your measurements.",
                  head.name),
      notes);
}

/// Takes DICOM's order, a list for each bank, or a list for each pair.
std::vector<double> read_leaves_cm(const JsonNode& node, std::size_t pairs) {
  const std::vector<JsonNode> items = node.items(1, 2 * kMaxLeafPairs);
  std::vector<double> leaves_cm;
  if (!items.front().is_list()) {
    for (const JsonNode& item : items) leaves_cm.push_back(item.number());
  } else if (items.size() == 2) {
    for (const JsonNode& bank : items) {
      for (const JsonNode& item : bank.items(pairs, pairs)) leaves_cm.push_back(item.number());
    }
  } else {
    for (std::size_t bank = 0; bank < 2; ++bank) {
      for (const JsonNode& pair : items) leaves_cm.push_back(pair.items(2, 2)[bank].number());
    }
  }
  return leaves_cm;
}

Opening read_opening(const JsonNode& node, const Collimator& collimator) {
  const auto [key, value] = node.one_of({"field_cm", "jaws_cm"});
  StatedOpening stated;
  const std::vector<JsonNode> items = key == "field_cm" ? both_axes(value) : value.items(4, 4);
  for (std::size_t axis = 0; axis < 2; ++axis) {
    if (key == "field_cm") {
      const double half_cm = items[axis].number(0, 2 * kHeadReachCm) / 2;
      stated.jaws_cm.at(axis) = {-half_cm, half_cm};
    } else {
      stated.jaws_cm.at(axis) = {items[2 * axis].number(), items[2 * axis + 1].number()};
    }
  }
  if (const auto leaves = node.find("leaves_cm"))
    stated.leaves_cm = read_leaves_cm(*leaves, collimator.pairs());
  return opening_in(collimator, stated, node.where());
}

std::shared_ptr<const Head> read_head(const JsonNode& node, SourceContext& context) {
  const Machine machine = read_machine(machine_key(node));
  const JsonNode beam = node.at("beam", fmt::format("one of {}", fmt::join(names_of(machine.beams), ", ")));
  return use_head(machine, beam.text(), beam.where(), context);
}

void require_this_machine(const PlannedBeam& beam, const Machine& machine) {
  const Collimator& collimator = machine.collimator;
  if (!has_leaves_of(beam, machine)) {
    const std::vector<double>& bounds = beam.leaf_bounds_cm;
    throw InputError(
        beam.where,
        "its {} pairs of leaves, over {:g} cm, do not have the widths of the {} of {}, over {:g} cm. "
        "Give the machine that it was planned for.",
        bounds.size() - 1, bounds.back() - bounds.front(), collimator.pairs(), in_quotes(machine.name),
        collimator.leaf_bounds_cm.back() - collimator.leaf_bounds_cm.front());
  }
  if (beam.leaf_bounds_cm.empty() && beam.points.front().opening.jaws_cm[0] && !collimator.jaws[0].exist()) {
    throw InputError(
        beam.where,
        "x jaws form its field, without leaves, and {} has no x jaws. Give the machine that it was "
        "planned for.",
        in_quotes(machine.name));
  }
  if (std::abs(beam.sad_cm.value_or(collimator.sad_cm) - collimator.sad_cm) > 0.1) {
    throw InputError(beam.where,
                     "its source is {:g} cm from the isocentre, and the machine's {:g}. Give the machine "
                     "that it was planned for.",
                     *beam.sad_cm, collimator.sad_cm);
  }
}

/// The name of the machine's beam that delivers a planned one.
std::string planned_quality(const PlannedBeam& beam, const JsonNode& node) {
  const auto filter = node.find("flattening_filter");
  if (!filter && !beam.filter_doubt.empty()) {
    throw InputError(
        beam.where,
        R"(the plan does not mark it as unflattened, but {}. Add "flattening_filter": false to the )"
        "source if it is unflattened, or else true.",
        beam.filter_doubt);
  }
  if (!filter || filter->flag() || (beam.states_filter && beam.filter_doubt.empty())) return beam.quality;
  return beam.quality.substr(0, beam.quality.size() - 1) + "FFF";
}

}  // namespace

void read_linac_source(const JsonNode& node, SourceContext& context, SourceEntry& entry) {
  node.allow_keys({"type", "machine", "beam", "field_cm", "jaws_cm", "leaves_cm", "monitor_units",
                   "isocenter_cm", "gantry_deg", "collimator_deg", "couch_deg", "patient_position", "arc"});
  const auto head = read_head(node, context);
  note_if_generic(*head, context.notes);
  const Gantry gantry = read_gantry(node, Aim::kAtTarget, context);
  const ControlPoint start{
      0, {gantry.gantry_deg, gantry.collimator_deg, gantry.couch_deg}, read_opening(node, head->collimator)};
  ControlPoint end = start;
  end.monitor_units = node.at("monitor_units", "such as 100").number(1 / kMostUnits, kMostUnits);
  if (const auto arc = read_placement(node, Aim::kAtTarget, context, entry).rotation)
    end.angles_deg[0] += 360 * (arc->output.x.front() + arc->output.x.back());
  entry.source = linac_source(make_linac(head, gantry, {start, end}), context.physics.electron_transport);
}

void read_collimator_below(const JsonNode& node, SourceContext& context, Source& source) {
  if (!node.find("machine")) {
    refuse_keys(node, {"beam", "field_cm", "jaws_cm", "leaves_cm"},
                R"(this needs the collimator's "machine". Add it.)");
    return;
  }
  const auto head = read_head(node, context);
  const Collimator& collimator = head->collimator;
  double top_cm = collimator.leaves.top_cm;
  for (const Blades& jaws : collimator.jaws) top_cm = jaws.exist() ? std::min(top_cm, jaws.top_cm) : top_cm;
  Source unturned = source;
  unturned.placement = {};
  const std::vector<Ray> rays = sample_rays(unturned, 100);
  if (std::ranges::any_of(
          rays, [&](const Ray& ray) { return ray.start_cm[2] > top_cm + 0.01 || ray.start_cm[2] <= 0; })) {
    node.fail(
        R"(the phase space must lie between the target and the collimator, which starts at {:g} cm. Check its "plane_cm".)",
        top_cm);
  }
  const Opening opening = read_opening(node, collimator);
  std::get<PhaseSpaceSource>(source.kind).collimator =
      make_linac(head, {}, {{0, {}, opening}, {1, {}, opening}});
}

std::vector<SourceEntry> linacs_of(std::span<const ChosenBeam> beams, const JsonNode& node,
                                   SourceContext& context) {
  const auto columns = node.find("columns");
  if (columns && !context.has_matrix)
    columns->fail(R"(these are the columns of an influence matrix. Add "score": {{"influence": true}}.)");
  const bool is_by_segment = columns && columns->choice({"beams", "control_points"}) == 1;
  const Machine machine = read_machine(machine_key(node));

  std::map<std::string, std::shared_ptr<const Head>> heads;
  std::vector<SourceEntry> entries;
  for (const ChosenBeam& chosen : beams) {
    const PlannedBeam* beam = chosen.planned;
    require_this_machine(*beam, machine);
    const std::string quality = planned_quality(*beam, node);
    std::shared_ptr<const Head>& head = heads[quality];
    if (!head) head = use_head(machine, quality, beam->where, context);
    note_if_generic(*head, context.notes);
    std::vector<ControlPoint> points;
    points.reserve(beam->points.size());
    for (const auto& [share, angles_deg, opening] : beam->points) {
      points.push_back({share * chosen.units, angles_deg,
                        opening_in(head->collimator, opening,
                                   fmt::format("{}, control point {}", beam->where, points.size()))});
    }
    const auto add = [&](std::vector<ControlPoint> own, const std::string& part) {
      entries.push_back({.source = linac_source(make_linac(head, chosen.gantry, std::move(own)),
                                                context.physics.electron_transport),
                         .where = beam->where + part,
                         .label = chosen.label + part});
    };
    for (std::size_t i = 1; is_by_segment && i < points.size(); ++i) {
      if (points[i].monitor_units > points[i - 1].monitor_units)
        add({points[i - 1], points[i]}, fmt::format(", control points {} to {}", i - 1, i));
    }
    if (!is_by_segment) add(std::move(points), "");
  }
  return entries;
}

}  // namespace voxdose

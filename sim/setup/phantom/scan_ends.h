#pragma once

// Finds parts of a patient that a CT lacks, and that transport would take for vacuum.

#include <span>
#include <string>

#include "sim/setup/phantom/phantom_plan.h"

namespace voxdose {

/// An outline, a target or an organ.
struct PatientPart {
  std::string name;  ///< In quotes.
  const Solid* solid = nullptr;
};

/// Notes the parts that reach beyond the phantom's CT. Unless cropping is allowed, it refuses a linac's or a
/// scanned beam that passes through those or is aimed beyond the CT's ends, and sealed sources that lie
/// there.
void check_scan_ends(const PhantomPlan& plan, std::span<const PatientPart> parts,
                     std::span<const SourceEntry> sources, Notes& notes);

}  // namespace voxdose

#pragma once

// The first pass over a phase space, which checks every record, sums them up and indexes them.

#include <array>
#include <cstdint>
#include <vector>

#include "io/phase_space/stored_file.h"

namespace voxdose {

struct IndexedBlock {
  std::uint64_t histories_before = 0;  ///< How many the records before it have opened.
  std::uint64_t hash = 0;
};

struct IndexedFile : StoredFile {
  /// The histories that the records count: the primaries, less any empty ones that the file leaves out.
  std::uint64_t histories = 0;
  std::vector<IndexedBlock> blocks{};
  bool is_turned = false;  ///< Turned by 180 degrees about y, so that a beam along -z goes along z.
};

struct Survey {
  std::vector<IndexedFile> files;
  PhaseSpaceSummary summary;
};

/// The files are parts of one phase space. Throws InputError.
Survey survey_files(std::vector<StoredFile> files, const PhaseSpaceOptions& options, Notes& notes);

}  // namespace voxdose

// The first record of an EGSnrc phase space, as EGSnrc's phsp_macros.mortran writes it.

#include <limits>

#include "io/phase_space/layout.h"

namespace voxdose {
namespace {

struct Counts {
  bool is_big_endian = false;
  std::uint32_t particles = 0;  ///< Unsigned, since EGSnrc lets it pass 2^31.
  std::uint32_t photons = 0;
  float highest_mev = 0;
  float primaries = 0;

  Counts(std::string_view start, bool big_endian)
      : is_big_endian(big_endian),
        particles(load_number<std::uint32_t>(&start[5], big_endian)),
        photons(load_number<std::uint32_t>(&start[9], big_endian)),
        highest_mev(load_number<float>(&start[13], big_endian)),
        primaries(load_number<float>(&start[21], big_endian)) {}

  /// Scores the evidence for this byte order, which the file does not state.
  [[nodiscard]] int evidence(std::uint64_t records) const {
    return (particles == records ? 2 : 0) + (particles <= records ? 1 : 0) + (photons <= particles ? 1 : 0) +
           (highest_mev > 1e-4F && highest_mev < 1e6F ? 2 : 0) + (has_primaries() ? 2 : 0);
  }
  [[nodiscard]] bool has_primaries() const {
    return primaries >= 1 && primaries <= static_cast<float>(kMaxPrimaries);
  }
};

}  // namespace

RecordLayout parse_egsnrc_header(std::string_view start, std::uint64_t data_bytes, const std::string& where,
                                 Notes& notes) {
  if (start.starts_with("\x1f\x8b"))
    throw InputError(where, "this file is compressed. Unpack it with gunzip.");
  if (!start.starts_with("MODE0") && !start.starts_with("MODE2")) {
    throw InputError(
        where,
        "this is not a phase space: EGSnrc's start with MODE0 or MODE2, the IAEA's are named "
        ".IAEAphsp and .IAEAheader, and TOPAS's .phsp needs its .header beside it. Check the path.");
  }
  const std::size_t record_bytes = start[4] == '2' ? 32 : 28;  // MODE2 adds ZLAST.
  if (start.size() < kEgsnrcHeaderBytes || data_bytes < record_bytes)
    throw InputError(where, "the file is truncated within its header. Copy it again.");
  const std::uint64_t records = data_bytes / record_bytes - 1;
  const Counts little(start, false);
  const Counts big(start, true);
  const Counts& counts = big.evidence(records) > little.evidence(records) ? big : little;

  if (counts.particles == 0 || !counts.has_primaries()) {
    throw InputError(where,
                     "its header states {} particles from {:g} primaries. Check that the run that wrote it "
                     "has finished.",
                     counts.particles, counts.primaries);
  }
  if (counts.particles > records) {
    throw InputError(
        where,
        "its header states {} particles, but it holds {}: it is truncated, and the dose would be "
        "too low. Copy it again.",
        counts.particles, records);
  }
  if (records > std::numeric_limits<std::uint32_t>::max()) {
    throw InputError(where, "it holds {} particles, more than its header can count. List its parts instead.",
                     records);
  }
  // The count of primaries goes with the count of particles, so what follows those belongs to none.
  if (counts.particles < records) {
    notes.push_back(fmt::format("{}: {} records follow the {} that its header states, and are not used.",
                                where, records - counts.particles, counts.particles));
  }

  // A second stage that used a part of another phase space states a fraction.
  const float primaries = std::round(counts.primaries);
  return {.is_egsnrc = true,
          .is_big_endian = counts.is_big_endian,
          .first_byte = record_bytes,
          .record_bytes = record_bytes,
          .records = counts.particles,
          .primaries = static_cast<std::uint64_t>(primaries),
          .stated_counts = {counts.photons},
          .x = {8},
          .y = {12},
          .u = {16},
          .v = {20},
          .weight = {24},
          .weight_factor = primaries / counts.primaries};
}

}  // namespace voxdose

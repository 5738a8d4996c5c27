#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "sim/physics/spectra/spectrum.h"

namespace voxdose {

/// Together, these two limits keep the count of a history's particles within 32 bits.
inline constexpr std::size_t kMaxRecordsPerPrimary = 1'000'000;
inline constexpr std::uint32_t kMaxRecycle = 1000;

/// One particle, in the file's own coordinates.
struct PhaseSpaceRecord {
  float x_cm = 0, y_cm = 0, z_cm = 0;
  float u = 0, v = 0, w = 1;  ///< Direction cosines.
  float energy_mev = 0;       ///< Kinetic, and within the physics tables.
  float weight = 1;           ///< Above 0.
  ParticleType particle = ParticleType::kPhoton;
};

/// The particles of consecutive primaries. Those of the i-th are records[starts[i]] to before starts[i + 1].
struct PhaseSpaceChunk {
  std::vector<std::uint32_t> starts;
  std::vector<PhaseSpaceRecord> records;
};

struct PhaseSpaceSummary {
  std::uint64_t primaries = 0;  ///< Including primaries that left no particle.
  std::uint64_t particles = 0;
  /// The largest sum, over one primary's particles, of weight times energy; a positron's has 2mc^2 added.
  double max_primary_mev = 0;
  /// An energy histogram for each kind of particle in the file, up to that kind's highest energy. Its yield
  /// is the total weight of those particles per primary.
  std::vector<Radiation> radiations;
  std::array<std::uint64_t, 2> content_hash{};  ///< A hash of the records and their primaries.
  /// Is added to the run's seed. Otherwise two files would share the random numbers of each primary, and
  /// their doses would agree better than their uncertainties say. It does not depend on the file's format.
  std::uint64_t seed_salt = 0;
};

/// A phase-space file, read a chunk at a time. History number i is primary number i.
class PhaseSpace {
 public:
  PhaseSpace() = default;
  PhaseSpace(const PhaseSpace&) = delete;
  PhaseSpace& operator=(const PhaseSpace&) = delete;
  virtual ~PhaseSpace() = default;

  [[nodiscard]] virtual const PhaseSpaceSummary& summary() const = 0;

  /// Reads `count` primaries, or fewer if they have more than `max_records` particles, but at least one.
  /// Throws std::runtime_error if the file has changed since it was summarised.
  [[nodiscard]] virtual PhaseSpaceChunk read(std::uint64_t first_primary, std::uint32_t count,
                                             std::size_t max_records) const = 0;
};

}  // namespace voxdose

#pragma once

// What the header of a phase space says about its records, and the decoding of one.

#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/core/constants.h"
#include "sim/core/input_error.h"

namespace voxdose {

/// The kinds of particle that a file may hold, in the IAEA's order. The first three are those of
/// ParticleType.
inline constexpr std::array<std::string_view, 5> kStoredKinds = {"photon", "electron", "positron", "neutron",
                                                                 "proton"};
inline constexpr std::uint64_t kMaxPrimaries = std::uint64_t{1} << 62;

/// A number that each record holds, or that all share.
struct RecordField {
  std::optional<std::size_t> offset;
  float constant = 0;
};

struct RecordLayout {
  bool is_egsnrc = false;
  bool is_topas = false;  ///< In its ASCII or Binary form. Its Limited form has the IAEA's records.
  /// The origin need not be a linac's target, nor z the beam's direction.
  bool has_world_coordinates = false;
  bool is_big_endian = false;
  std::size_t first_byte = 0;
  std::size_t record_bytes = 0;
  std::uint64_t records = 0;
  std::uint64_t primaries = 0;
  std::array<std::optional<std::uint64_t>, kStoredKinds.size()> stated_counts{};
  std::optional<std::uint64_t> stated_particles{};  ///< Set if not all records are particles.
  /// Where each block starts, in a file whose records are lines of text.
  std::shared_ptr<const std::vector<std::uint64_t>> line_starts{};

  RecordField x{}, y{}, z{}, u{}, v{}, weight{};
  bool all_go_back = false;  ///< The header gives a constant, negative w.
  float weight_factor = 1;
  /// The offset of the field that counts the primaries since the record before. Without it, a negative energy
  /// stands for one.
  std::optional<std::size_t> increment_offset{};
};

/// `data_bytes` is the size of the file of records. These throw InputError.
RecordLayout parse_iaea_header(std::string_view text, std::uint64_t data_bytes, const std::string& where,
                               Notes& notes);
/// `start` holds the first kEgsnrcHeaderBytes of the file, or all of a shorter one.
RecordLayout parse_egsnrc_header(std::string_view start, std::uint64_t data_bytes, const std::string& where,
                                 Notes& notes);
inline constexpr std::size_t kEgsnrcHeaderBytes = 25;
inline constexpr std::size_t kTopasRecordBytes = 34;  // Without the optional columns.

template <class Number>
Number load_number(const char* bytes, bool is_big_endian) {
  std::uint32_t bits = 0;
  std::memcpy(&bits, bytes, sizeof bits);
  return std::bit_cast<Number>(
      is_big_endian == (std::endian::native == std::endian::big) ? bits : __builtin_bswap32(bits));
}

/// A record as it is stored, unchecked, in the same terms for all formats.
struct StoredParticle {
  int kind = 0;  ///< An index of kStoredKinds, if the record is sound.
  std::int32_t new_primaries = 0;
  float energy_mev = 0;  ///< Kinetic.
  float weight = 0;
  float x_cm = 0, y_cm = 0, z_cm = 0, u = 0, v = 0;
  bool goes_back = false;
  bool has_crossed_before = false;
  bool is_placeholder = false;  ///< For primaries that left no particle.
};

/// Particles that are neither of the first four kinds nor neutrinos, which give no dose, count as protons.
inline void decode_topas_kind(const char* record, bool is_big_endian, StoredParticle& particle) {
  const auto code = load_number<std::int32_t>(record + 28, is_big_endian);
  particle.kind = code == 22 ? 0 : code == 11 ? 1 : code == -11 ? 2 : code == 2112 ? 3 : 4;
  particle.goes_back = record[32] != 0;
  // Placeholders may all stand at the file's end. Without them, the empty primaries are spread evenly.
  particle.is_placeholder = particle.weight < 0;
  particle.new_primaries = record[33] != 0 && !particle.is_placeholder ? 1 : 0;
  if (particle.is_placeholder || code == 12 || code == -12 || code == 14 || code == -14) particle.weight = 0;
}

inline StoredParticle decode_record(const char* record, const RecordLayout& layout) {
  const auto value = [&](const RecordField& field) {
    return field.offset ? load_number<float>(record + *field.offset, layout.is_big_endian) : field.constant;
  };
  const std::size_t energy_offset = layout.is_topas ? 20 : layout.is_egsnrc ? 4 : 1;
  const auto energy = load_number<float>(record + energy_offset, layout.is_big_endian);
  StoredParticle particle{.new_primaries = std::signbit(energy) ? 1 : 0,
                          .energy_mev = std::abs(energy),
                          .weight = value(layout.weight) * layout.weight_factor,
                          .x_cm = value(layout.x),
                          .y_cm = value(layout.y),
                          .z_cm = value(layout.z),
                          .u = value(layout.u),
                          .v = value(layout.v)};
  if (layout.is_topas) {
    decode_topas_kind(record, layout.is_big_endian, particle);
    return particle;
  }
  if (layout.is_egsnrc) {
    const auto latch = load_number<std::uint32_t>(record, layout.is_big_endian);
    particle.has_crossed_before = (latch >> 31) != 0;
    // An electron may have both bits.
    particle.kind = (latch >> 30 & 1) != 0 ? 1 : (latch >> 29 & 1) != 0 ? 2 : 0;
    if (particle.kind != 0) particle.energy_mev -= kElectronMassMevF;
    particle.goes_back = std::signbit(particle.weight);
    particle.weight = std::abs(particle.weight);
    return particle;
  }
  const auto type = std::bit_cast<std::int8_t>(*record);
  particle.kind = std::abs(type) - 1;
  particle.goes_back = type < 0 || layout.all_go_back;
  if (layout.increment_offset)
    particle.new_primaries =
        load_number<std::int32_t>(record + *layout.increment_offset, layout.is_big_endian);
  return particle;
}

}  // namespace voxdose

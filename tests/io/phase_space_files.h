#pragma once

// Phase spaces written byte by byte, on a little-endian machine.

#include <algorithm>
#include <bit>
#include <string>
#include <vector>

#include "io/phase_space/stored_file.h"
#include "tests/io/fixtures.h"

namespace voxdose {

struct Written {
  int type = 1;           ///< The IAEA's: 1 photon, 2 electron, 3 positron, 4 neutron, 5 proton.
  float energy_mev = 1;   ///< Kinetic.
  int new_primaries = 1;  ///< 0 for a further particle of the same one.
  float weight = 1;
  float x = 0, y = 0, z = 0, u = 0, v = 0;
  bool goes_back = false;
  std::uint32_t latch = 0;
};

template <class Number>
std::string stored(Number number, bool is_big_endian = false) {
  auto bytes = std::bit_cast<std::array<char, 4>>(number);
  if (is_big_endian) std::ranges::reverse(bytes);
  return {bytes.begin(), bytes.end()};
}

struct IaeaForm {
  bool stores_z = false;
  bool stores_weight = true;
  bool counts_primaries = false;  ///< Adds a float and two longs, the last with the incremental number.
  bool is_big_endian = false;
};

inline std::string iaea_records(const std::vector<Written>& particles, const IaeaForm& form = {}) {
  std::string bytes;
  const auto put = [&](auto number) { bytes += stored(number, form.is_big_endian); };
  for (const Written& p : particles) {
    bytes += static_cast<char>(p.goes_back ? -p.type : p.type);
    for (const float value : {p.new_primaries > 0 ? -p.energy_mev : p.energy_mev, p.x, p.y}) put(value);
    if (form.stores_z) put(p.z);
    for (const float value : {p.u, p.v}) put(value);
    if (form.stores_weight) put(p.weight);
    if (!form.counts_primaries) continue;
    put(-7.F);
    put(12345);
    put(p.new_primaries);
  }
  return bytes;
}

inline std::string iaea_header(std::size_t particles, std::uint64_t primaries, const IaeaForm& form = {}) {
  return fmt::format(
      "$TITLE:\nFrom runs/*.egsinp\n\n$FILE_TYPE:\n0\n\n$RECORD_CONTENTS:\n 1 // X\n 1 // Y\n {:d} // Z\n "
      "1\n 1\n 1\n"
      " {:d} // Weight\n{}\n$RECORD_CONSTANT:\n{}{}\n$RECORD_LENGTH:\n{}\n\n$BYTE_ORDER:\n{}\n\n"
      "$ORIG_HISTORIES:\n{}\n\n$PARTICLES:\n{}\n",
      form.stores_z, form.stores_weight,
      form.counts_primaries ? " 1\n 2\n 1 // XLAST\n 2 // LATCH\n 1\n" : " 0\n 0\n",
      form.stores_z ? "" : " 80.0000 // Constant Z\n", form.stores_weight ? "" : " 0.2500\n",
      iaea_records({{}}, form).size(), form.is_big_endian ? 4321 : 1234, primaries, particles);
}

inline std::filesystem::path write_iaea(const ScratchFolder& folder, const std::vector<Written>& particles,
                                        std::uint64_t primaries, const IaeaForm& form = {},
                                        const std::string& stem = "beam") {
  folder.write(stem + ".IAEAheader", iaea_header(particles.size(), primaries, form));
  folder.write(stem + ".IAEAphsp", iaea_records(particles, form));
  return folder / (stem + ".IAEAphsp");
}

inline std::string egsnrc_file(const std::vector<Written>& particles, float primaries, bool has_zlast = false,
                               bool is_big_endian = false) {
  std::string bytes = has_zlast ? "MODE2" : "MODE0";
  const auto put = [&](auto number) { bytes += stored(number, is_big_endian); };
  put(static_cast<int>(particles.size()));
  put(static_cast<int>(std::ranges::count(particles, 1, &Written::type)));
  for (const float value : {6.F, 0.2F, primaries}) put(value);
  bytes.resize(has_zlast ? 32 : 28);
  for (const Written& p : particles) {
    put(p.latch | (p.type == 2 ? 1U << 30 : p.type == 3 ? 1U << 29 : 0));
    const float total_mev = p.energy_mev + (p.type == 1 ? 0 : 0.511F);
    for (const float value : {p.new_primaries > 0 ? -total_mev : total_mev, p.x, p.y, p.u, p.v,
                              p.goes_back ? -p.weight : p.weight})
      put(value);
    if (has_zlast) put(3.F);
  }
  return bytes;
}

struct Opened {
  std::shared_ptr<const PhaseSpace> phase_space;
  std::string notes;

  [[nodiscard]] const PhaseSpaceSummary& summary() const { return phase_space->summary(); }
  [[nodiscard]] PhaseSpaceChunk all() const {
    return phase_space->read(0, static_cast<std::uint32_t>(summary().primaries), summary().particles);
  }
};

inline Opened open_all(const std::vector<std::filesystem::path>& paths,
                       const PhaseSpaceOptions& options = {}) {
  Notes notes;
  std::vector<StoredFile> files;
  files.reserve(paths.size());
  for (const auto& path : paths) files.push_back(open_stored_file(path, notes));
  Opened opened{make_phase_space(std::move(files), options, notes), ""};
  for (const std::string& note : notes) opened.notes += note + "\n";
  return opened;
}

inline Opened open_one(const std::filesystem::path& path, const PhaseSpaceOptions& options = {}) {
  return open_all({path}, options);
}

}  // namespace voxdose

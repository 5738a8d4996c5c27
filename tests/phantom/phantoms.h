#pragma once

#include <zlib.h>

#include <array>
#include <bit>
#include <filesystem>
#include <numeric>
#include <string>
#include <string_view>

#include "io/config/configuration.h"
#include "io/image/image.h"
#include "tests/io/fixtures.h"

namespace voxdose {

/// Makes the density 1 + HU / 1000, so that it shows which value landed where.
inline constexpr std::string_view kLinearCalibration =
    R"("calibration": {"hu": [-900, 9000], "density_g_cm3": [0.1, 10],
                       "materials": [{"from_hu": -900, "material": "water"}]})";

struct Built {
  Phantom phantom;
  std::string notes;
  Configuration configuration;
};

/// `phantom` holds the members of that key, and `grid` is an object or empty. Paths start from the folder.
inline Built build(const std::filesystem::path& folder, std::string_view phantom, std::string_view grid = "",
                   std::string_view source = "") {
  constexpr std::string_view kWideSource =
      R"("type": "parallel", "center_cm": [0, 0, -500], "direction": [0, 0, 1], "field_cm": [100, 100])";
  Built built;
  built.configuration = parse_configuration(
      fmt::format(
          R"({{"phantom": {{{}}}, {} "sources": [{{"particle": "photon", "energy": {{"MeV": 1}}, {}}}]}})",
          phantom, grid.empty() ? "" : fmt::format(R"("grid": {},)", grid),
          source.empty() ? kWideSource : source),
      (folder / "plan.json").string());
  naming_file(built.configuration.file_name, [&] {
    built.phantom = build_problem(built.configuration.plan, built.configuration.notes).phantom;
  });
  for (const std::string& note : built.configuration.notes) built.notes += note + "\n";
  return built;
}

inline double mass_of(const Phantom& phantom) {
  return phantom.grid.voxel_volume_cm3() *
         std::accumulate(phantom.density_g_cm3.begin(), phantom.density_g_cm3.end(), 0.0);
}

inline std::size_t voxel_at(const Phantom& phantom, const Point& position_cm) {
  const Lattice lattice = lattice_of(phantom.grid);
  return VoxelFinder(lattice).voxel_at(position_cm).value_or(kMaxVoxels);
}

inline double density_at(const Phantom& phantom, const Point& position_cm) {
  return phantom.density_g_cm3.at(voxel_at(phantom, position_cm));
}

inline const Material& material_at(const Phantom& phantom, const Point& position_cm) {
  return phantom.materials.at(phantom.material.at(voxel_at(phantom, position_cm)));
}

inline void expect_near(const Point& found, const Point& expected, double tolerance) {
  for (std::size_t i = 0; i < 3; ++i) EXPECT_NEAR(found[i], expected[i], tolerance) << "along " << "xyz"[i];
}

inline void write_gzipped(const std::filesystem::path& path, std::string_view bytes) {
  gzFile file = gzopen(path.c_str(), "wb");
  gzwrite(file, bytes.data(), static_cast<unsigned>(bytes.size()));
  gzclose(file);
}

/// In this machine's byte order, which the tests take to be little-endian.
template <class Number>
std::string bytes_of(Number number) {
  const auto bytes = std::bit_cast<std::array<char, sizeof number>>(number);
  return {bytes.begin(), bytes.end()};
}

}  // namespace voxdose

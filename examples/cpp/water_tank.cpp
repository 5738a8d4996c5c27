// The dose at 10 cm depth in a water tank, for two field sizes of a 6 MV beam.
// Usage: water_tank [HISTORIES], such as 1e7

#include <voxdose/sim.h>

#include <algorithm>
#include <cstdint>
#include <exception>
#include <iostream>
#include <string>

namespace {

// At gantry angle 0 a beam travels along +y. The isocentre is on the surface, at y = 0, so the SSD is 100 cm.
voxdose::Source beam(double field_cm) {
  return voxdose::gantry_beam({.gantry_deg = 0}, {field_cm, field_cm},
                              {.spectrum = voxdose::linac_spectrum(6)});
}

voxdose::Phantom water_tank() {
  // One voxel is centred on the beam's axis at y = 10 cm.
  const voxdose::Grid grid{.shape = {15, 38, 15}, .voxel_cm = {2, 0.8, 2}, .corner_cm = {-15, 0, -15}};
  voxdose::Phantom phantom{grid, {voxdose::built_in_material("water")}, {}, {}};
  phantom.material.assign(grid.voxel_count(), 0);
  phantom.density_g_cm3.assign(grid.voxel_count(), 1);
  return phantom;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const auto histories =
        static_cast<std::uint64_t>(std::clamp(argc > 1 ? std::stod(argv[1]) : 1e6, 0., 1e18));
    voxdose::Simulation simulation({.phantom = water_tank(), .sources = {beam(10)}});
    for (const double field_cm : {5.0, 10.0}) {
      simulation.set_sources({beam(field_cm)});
      const voxdose::Result result = simulation.run({.histories = histories});
      const voxdose::DoseGrid doses = result.doses().dose;
      const auto [dose, uncertainty] = doses.at(doses.index_at({0, 10, 0}));
      std::cout << field_cm << " x " << field_cm << " cm: " << dose << " +- " << uncertainty
                << " Gy per photon at 10 cm depth\n";
    }
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}

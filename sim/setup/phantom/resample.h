#pragma once

#include <cstdint>
#include <vector>

#include "sim/core/lattice.h"
#include "sim/setup/phantom/blends.h"

namespace voxdose {

/// Materials and densities on an image's own voxels.
struct MatterImage {
  Lattice lattice;
  std::vector<std::uint8_t> material;
  std::vector<float> density_g_cm3;
};

double mass_g(const MatterImage& image);

/// Whether the grid's voxels are the lattice's own, in another order or only some of them.
bool shares_voxels(const Lattice& lattice, const Grid& grid);

/// Gives each voxel of the grid the mass that the image has in it. A voxel of several materials goes to the
/// blender or, without one, takes the material that brings the most mass. Beyond the image the density is 0.
/// The phantom's list of materials is left empty.
///
/// Overlaps are exact if the axes are aligned. If not, they are those of three shears in a row, each along
/// one axis: mass is still conserved and a uniform medium stays uniform, but an edge blurs by up to a voxel.
Phantom resample(const MatterImage& image, const Grid& grid, Blender* blender = nullptr);

}  // namespace voxdose

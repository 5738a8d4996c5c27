#pragma once

// Which voxels need electrons followed in fine detail. Thin matter shows what slow electrons do over tiny
// mass thicknesses, its own and those that its neighbours send, so each voxel is classed by the thinnest
// matter that its electrons can reach. A step reads the class with the density, and searches no neighbours.

#include <cmath>
#include <cstdint>
#include <vector>

#include "sim/problem/problem.h"

namespace voxdose {

/// Densities fall into grades, each a quarter of the one before: water has grade 0, lung 1 or 2, air 5 and
/// lead -2. Vacuum has the grade of air.
int density_grade(double density_g_cm3);
inline double typical_density_g_cm3(int grade) { return std::ldexp(1.0, -2 * grade); }

inline constexpr int kAirGrade = 5;

/// What the voxels of one medium have in common. Neighbours that are thinner than lung count as air, which
/// spares tables that would differ little.
struct MediumKey {
  int material = 0;
  int grade = 0;
  int touching_grade = 0;  ///< The highest of the voxel and the 26 that touch it.
  int nearby_grade = 0;  ///< The highest within a centimetre, if that is higher still and 2 or more. Else 0.
};

struct MediaMap {
  std::vector<MediumKey> keys;
  std::vector<std::uint16_t> of_voxel;  ///< Indices into `keys`.
};

MediaMap map_media(const Phantom& phantom);

/// What cut-offs and step limits need to know of all the voxels.
struct PhantomSurvey {
  explicit PhantomSurvey(const Phantom& phantom);

  std::vector<float> max_densities_g_cm3;  ///< Of each material; 0 if it has no voxels.
  bool has_thin_matter;                    ///< Matter of a higher grade than water.
};

}  // namespace voxdose

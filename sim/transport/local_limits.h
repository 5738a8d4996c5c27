#pragma once

#include <vector>

#include "sim/physics/photon/tables.h"
#include "sim/problem/problem.h"
#include "sim/transport/media_map.h"
#include "sim/transport/model_view.h"

namespace voxdose {

/// Where electron transport would change nothing that the voxels can show. See `deposits_locally`.
struct LocalLimits {
  std::vector<LocalLimit> limits;  ///< [material][photon interval]
  float below_mev = 0;             ///< No voxel of the phantom meets the limits at a higher photon energy.
};

LocalLimits make_local_limits(const Problem& problem, const PhantomSurvey& survey,
                              const PhotonTables& photons);

}  // namespace voxdose

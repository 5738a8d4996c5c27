#pragma once

#include <vector>

#include "sim/physics/photon/tables.h"
#include "sim/problem/problem.h"
#include "sim/transport/media_map.h"
#include "sim/transport/model_view.h"

namespace voxdose {

/// Where electrons may deposit locally, since following them would change no dose. See `deposits_locally`.
struct LocalLimits {
  std::vector<LocalLimit> limits;  ///< [material][photon interval]
  float below_mev = 0;             ///< No voxel of the phantom meets the limits at a higher photon energy.
};

LocalLimits make_local_limits(const Problem& problem, const PhantomSurvey& survey,
                              const PhotonTables& photons);

}  // namespace voxdose

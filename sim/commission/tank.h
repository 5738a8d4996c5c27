#pragma once

// A head's dose in a water tank, as a sum of tilted pencil beams. It has no noise from one head to the next,
// and takes milliseconds, which a fit needs.

#include <array>
#include <vector>

#include "sim/commission/kernels.h"
#include "sim/problem/linac.h"

namespace voxdose {

struct TankField {
  std::array<double, 4> jaws_cm{};  ///< x1, x2, y1 and y2, as `opening_in` takes them.
  double detector_radius_cm = 0;

  friend bool operator==(const TankField&, const TankField&) = default;
};

struct TankPoint {
  TankField field;
  double ssd_cm = 100;
  Point at_cm{};  ///< The head's x and y, and the depth.
};

/// The share of a source that a collimator leaves visible, against x or y at the isocentre.
struct Visibility {
  double step_cm = 0;
  std::vector<std::array<float, 2>> in_planes;  ///< For a point near to the head, and for one far from it.
};

/// What a field lets a tank see of a head.
struct TankView {
  /// The focal spot, the sources of scatter, and the electrons; each along x and y.
  std::array<std::array<Visibility, 2>, kScatterSources + 2> sources{};

  /// A source of scatter, in the middle of the field.
  struct Scatter {
    double gain = 1;  ///< The part of its share that arrives, over the product of its views.
    double energy_scale = 1;
  };
  std::array<Scatter, kScatterSources> scatter{};
};

class Tank {
 public:
  /// Later heads may differ from this one in all but the widths of their sources of scatter.
  Tank(const PencilKernels& kernels, std::vector<TankPoint> points, const Head& head);

  /// Returns the reading at each point, in Gy per MU.
  std::vector<double> doses(const Head& head);

 private:
  const PencilKernels* kernels_;
  std::vector<TankPoint> points_;
  Curve transmission_;
  std::vector<TankField> fields_;
  std::vector<TankView> views_;
  std::array<double, 6>
      view_inputs_{};  ///< What the views of the focal spot and the electrons were made for.
};

}  // namespace voxdose

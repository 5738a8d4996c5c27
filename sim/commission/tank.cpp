#include "sim/commission/tank.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "sim/core/parallel.h"
#include "sim/setup/sources/machine.h"
#include "sim/source/linac_tables.h"

namespace voxdose {
namespace {

constexpr std::array kPlanesInSads = {0.9, 1.3};
constexpr int kRaysPerRing = 24;
/// The factors on the energies at which kernels are made.
constexpr std::size_t kSoftenings = 5;
constexpr double kSofteningStep = 0.1;
constexpr double kRadialStepCm = 0.1;

struct Gaussian {
  double distance_cm, sigma_cm;
  const Curve* lobe = nullptr;  ///< If it scatters: ScatterLobe::energy_fluence.

  static constexpr int kReach = 32;  ///< It is summed over so many points on either side.
  [[nodiscard]] double place_cm(int point) const { return sigma_cm * point / 10; }
  static double weight(int point) { return std::exp(-point * point / 200.0); }

  [[nodiscard]] RayAxis ray(double from_cm, double to_cm, double plane_cm) const {
    const double slope = (to_cm - from_cm) / (plane_cm - distance_cm);
    return {float(from_cm - slope * distance_cm), float(slope)};
  }
  /// The angle between a ray and the target's ray to its start.
  [[nodiscard]] double turn_of(RayAxis along) const {
    return std::abs(std::atan(along.slope) - std::atan2(along.at(float(distance_cm)), distance_cm));
  }
};

/// A rectangle's transmission is the product of those along x and y, and so is a Gaussian source. The lobe of
/// its scatter nearly is.
Visibility visibility_of(const Head& head, const TankField& field, std::size_t axis, Gaussian source,
                         const Curve& transmission) {
  const double sad_cm = head.collimator.sad_cm;
  const StaticCollimator collimator(head.collimator, opening_in(head.collimator, field.jaws_cm, "a scan"));
  const bool is_spot = source.distance_cm == 0;
  Visibility view{is_spot ? 0.025 : 0.25, {}};
  // Off the field's middle, which may lie between two leaves.
  const double other_cm = std::midpoint(field.jaws_cm[2 - 2 * axis], field.jaws_cm[3 - 2 * axis]) + 0.1;
  const auto seen = [&](double at_cm, double plane_cm, double start_cm) {
    const auto ray = [&](double from_cm, double to_cm) {
      return source.ray(from_cm, to_cm * plane_cm / sad_cm, plane_cm);
    };
    const RayAxis along = ray(start_cm, at_cm);
    const RayAxis across = ray(other_cm * source.distance_cm / sad_cm, other_cm);
    const double g_cm2 = axis == 0 ? collimator.g_cm2(along, across) : collimator.g_cm2(across, along);
    return (g_cm2 == 0 ? 1 : value_at(transmission, g_cm2)) *
           (source.lobe != nullptr ? value_at(*source.lobe, source.turn_of(along)) : 1);
  };
  view.in_planes.resize(std::size_t(2 * kHeadReachCm * 1.25 / view.step_cm) + 1);
  for (std::size_t i = 0; i < view.in_planes.size(); ++i) {
    const double at_cm = double(i) * view.step_cm - 1.25 * kHeadReachCm;
    const double to_edge_cm =
        std::min(std::abs(at_cm - field.jaws_cm[2 * axis]), std::abs(at_cm - field.jaws_cm[2 * axis + 1]));
    const int reach = is_spot && to_edge_cm > 0.5 + 10 * source.sigma_cm ? 0 : Gaussian::kReach;
    for (std::size_t plane = 0; plane < 2; ++plane) {
      double sum = 0;
      double weights = 0;
      for (int point = -reach; point <= reach; ++point) {
        const double weight = Gaussian::weight(point);
        sum += weight * seen(at_cm, kPlanesInSads[plane] * sad_cm, source.place_cm(point));
        weights += weight;
      }
      view.in_planes[i][plane] = float(sum / weights);
    }
  }
  return view;
}

/// Sums over the whole plane of a source of scatter, as the middle of a field sees it.
TankView::Scatter scatter_in(const Head& head, const TankField& field, std::size_t index,
                             const ScatterLobe& lobe, const Curve& transmission) {
  const StaticCollimator collimator(head.collimator, opening_in(head.collimator, field.jaws_cm, "a scan"));
  const Gaussian source{head.beam.filter_distance_cm, head.beam.scatter[index].sigma_cm};
  const auto ray = [&](int point, std::size_t axis) {
    const double middle_cm = std::midpoint(field.jaws_cm[2 * axis], field.jaws_cm[2 * axis + 1]);
    return source.ray(source.place_cm(point), middle_cm, head.collimator.sad_cm);
  };
  double product = 0;
  double fluence = 0;
  double energy = 0;
  for (int i = -Gaussian::kReach; i <= Gaussian::kReach; i += 2) {
    for (int j = -Gaussian::kReach; j <= Gaussian::kReach; j += 2) {
      const double weight = Gaussian::weight(i) * Gaussian::weight(j) *
                            value_at(transmission, collimator.g_cm2(ray(i, 0), ray(j, 1)));
      const double x_turn = source.turn_of(ray(i, 0));
      const double y_turn = source.turn_of(ray(j, 1));
      const double turn = std::hypot(x_turn, y_turn);
      const double sent = weight * value_at(lobe.energy_fluence, turn);
      product += weight * value_at(lobe.energy_fluence, x_turn) * value_at(lobe.energy_fluence, y_turn);
      fluence += sent;
      energy += sent * value_at(lobe.mean_energy, turn);
    }
  }
  return {lobe.peaks[index] * fluence / product, energy / fluence};
}

/// A detector reads the mean over its round section.
Visibility as_detected(const Visibility& view, double radius_cm) {
  Visibility blurred = view;
  for (std::size_t plane = 0; plane < 2; ++plane) {
    const double radius = radius_cm / kPlanesInSads[plane] / view.step_cm;
    const auto reach = static_cast<std::size_t>(radius);
    for (std::size_t i = reach; reach > 0 && i + reach < view.in_planes.size(); ++i) {
      double sum = 0;
      double weights = 0;
      for (std::size_t j = i - reach; j <= i + reach; ++j) {
        const double weight = std::sqrt(radius * radius - std::pow(double(j) - double(i), 2));
        sum += weight * view.in_planes[j][plane];
        weights += weight;
      }
      blurred.in_planes[i][plane] = float(sum / weights);
    }
  }
  return blurred;
}

/// A place between two nodes of a table.
struct Between {
  std::size_t below;
  double beyond;

  Between(double place, std::size_t nodes) {
    const double inside = std::clamp(place, 0.0, double(nodes) - 1.000001);
    below = static_cast<std::size_t>(inside);
    beyond = inside - double(below);
  }
  template <class ValueAt>
  [[nodiscard]] double of(ValueAt value_at_node) const {
    const double low = value_at_node(below);
    return low + beyond * (value_at_node(below + 1) - low);
  }
};

/// `farness` is 0 in the first plane, and 1 in the second.
double visible(const std::array<Visibility, 2>& views, double x_cm, double y_cm, double farness) {
  const auto along = [&](const Visibility& view, double cm) {
    return Between((cm + 1.25 * kHeadReachCm) / view.step_cm, view.in_planes.size()).of([&](std::size_t i) {
      return view.in_planes[i][0] + farness * (view.in_planes[i][1] - view.in_planes[i][0]);
    });
  };
  return along(views[0], x_cm) * along(views[1], y_cm);
}

/// What all points share of a head.
class HeadInWater {
 public:
  HeadInWater(const Head& head, const PencilKernels& kernels)
      : beam_(&head.beam),
        sad_cm_(head.collimator.sad_cm),
        electrons_(kernels.of_electrons(head.beam.electron_spectrum())) {
    const Spectrum spectrum = linac_spectrum(beam_->spectrum);
    mean_mev_ = mean_energy_mev(spectrum);
    for (std::size_t i = 0; i < kSoftenings; ++i)
      photons_[i] = kernels.of_photons(spectrum, 1 - kSofteningStep * double(i));
    for (int i = 0; i * kRadialStepCm < 1.25 * kHeadReachCm; ++i) {
      radial_.push_back({beam_->primary_fluence(i * kRadialStepCm),
                         (1 - beam_->energy_scale(i * kRadialStepCm / sad_cm_)) / kSofteningStep});
    }
    for (std::size_t ring = 0; ring < PencilKernels::kRings; ++ring) {
      const double inner_cm = ring == 0 ? 0 : PencilKernels::outer_radius_cm(ring - 1);
      radii_cm_.push_back(std::midpoint(inner_cm, PencilKernels::outer_radius_cm(ring)));
      for (int i = 0; i < kRaysPerRing; ++i) {
        const double angle = 2 * std::numbers::pi * (i + std::numbers::phi * double(ring)) / kRaysPerRing;
        azimuths_.push_back({std::cos(angle), std::sin(angle)});
      }
    }
  }

  [[nodiscard]] double dose(const TankPoint& point, const TankView& view) const {
    using namespace points;
    const auto& views = view.sources;
    const Point place_cm{point.at_cm[0], point.at_cm[1], point.ssd_cm + point.at_cm[2]};
    const double distance_cm = length(place_cm);
    const Point central = unit(place_cm);
    const Point first = unit(cross({0, 1, 0}, central));
    const Point second = cross(central, first);
    const double farness =
        (sad_cm_ / place_cm[2] - 1 / kPlanesInSads[0]) / (1 / kPlanesInSads[1] - 1 / kPlanesInSads[0]);
    // The wide sources' inverse square, over the target's.
    const double nearness = std::pow(
        (1 - beam_->filter_distance_cm / sad_cm_) / (1 - beam_->filter_distance_cm / place_cm[2]), 2);

    double sum = 0;
    for (std::size_t ring = 0; ring < PencilKernels::kRings && radii_cm_[ring] < distance_cm / 2; ++ring) {
      const double sine = radii_cm_[ring] / distance_cm;
      const double cosine = std::sqrt(1 - sine * sine);
      for (const auto& [along, across] : std::span(azimuths_).subspan(ring * kRaysPerRing, kRaysPerRing)) {
        const Point ray =
            plus(scaled(central, cosine), plus(scaled(first, sine * along), scaled(second, sine * across)));
        const double secant = 1 / ray[2];
        const double x_cm = ray[0] * secant * sad_cm_;
        const double y_cm = ray[1] * secant * sad_cm_;
        if (std::max(std::abs(x_cm), std::abs(y_cm)) > 1.25 * kHeadReachCm) continue;
        const Between layer = layer_at(distance_cm * cosine - point.ssd_cm * secant);
        const auto kernel = [&](std::size_t softening) {
          return layer.of(
              [&](std::size_t i) { return photons_[softening][i * PencilKernels::kRings + ring]; });
        };
        const Between radius(std::sqrt(x_cm * x_cm + y_cm * y_cm) / kRadialStepCm, radial_.size());
        const double primary = radius.of([&](std::size_t i) { return radial_[i][0]; }) * secant * secant *
                               visible(views[0], x_cm, y_cm, farness);
        double scatter = 0;
        double scatter_loss = 0;
        for (std::size_t i = 0; i < kScatterSources; ++i) {
          const double seen =
              beam_->scatter[i].share * view.scatter[i].gain * visible(views[i + 1], x_cm, y_cm, farness);
          scatter += seen;
          scatter_loss += seen * (1 - view.scatter[i].energy_scale);
        }
        const Between softened(scatter > 0 ? scatter_loss / (scatter * kSofteningStep) : 0, kSoftenings);
        sum += (primary * Between(radial_[radius.below][1], kSoftenings).of(kernel) +
                nearness * scatter * softened.of(kernel)) /
               (cosine * kRaysPerRing);
      }
    }
    const double scale = sad_cm_ / place_cm[2];
    sum += nearness * beam_->electrons.share / mean_mev_ *
           visible(views.back(), scale * place_cm[0], scale * place_cm[1], farness) *
           layer_at(point.at_cm[2]).of([&](std::size_t i) { return electrons_[i]; });
    return sum * std::pow(sad_cm_ / distance_cm, 2) * beam_->mev_cm2_per_mu *
           beam_->monitor_factor(point.field.jaws_cm);
  }

 private:
  static Between layer_at(double depth_cm) {
    return {depth_cm / PencilKernels::kLayerCm - 0.5, PencilKernels::kLayers};
  }

  const BeamModel* beam_;
  double sad_cm_;
  double mean_mev_ = 0;
  std::array<std::vector<float>, kSoftenings> photons_;
  std::vector<float> electrons_;
  std::vector<std::array<double, 2>> radial_;  ///< The fluence, and the place among the softenings.
  std::vector<double> radii_cm_;
  std::vector<std::array<double, 2>> azimuths_;
};

}  // namespace

Tank::Tank(const PencilKernels& kernels, std::vector<TankPoint> points, const Head& head)
    : kernels_(&kernels),
      points_(std::move(points)),
      transmission_(tungsten_transmission(linac_spectrum(head.beam.spectrum))) {
  for (const TankPoint& point : points_) {
    if (std::ranges::count(fields_, point.field) == 0) fields_.push_back(point.field);
  }
  views_.resize(fields_.size());
  const ScatterLobe lobe(head);
  run_tasks(kScatterSources * fields_.size(), [&](std::size_t task) {
    const std::size_t field = task / kScatterSources;
    const std::size_t i = task % kScatterSources;
    const Gaussian source{head.beam.filter_distance_cm, head.beam.scatter[i].sigma_cm, &lobe.energy_fluence};
    for (std::size_t axis = 0; axis < 2; ++axis)
      views_[field].sources[i + 1][axis] = visibility_of(head, fields_[field], axis, source, transmission_);
    views_[field].scatter[i] = scatter_in(head, fields_[field], i, lobe, transmission_);
  });
  view_inputs_.fill(NAN);
}

std::vector<double> Tank::doses(const Head& head) {
  const Collimator& collimator = head.collimator;
  const std::array inputs = {head.beam.focal_spot_cm[0],       head.beam.focal_spot_cm[1],
                             collimator.jaws[0].retraction_cm, collimator.jaws[1].retraction_cm,
                             collimator.leaves.retraction_cm,  head.beam.electrons.sigma_cm};
  if (std::exchange(view_inputs_, inputs) != inputs) {
    run_tasks(2 * fields_.size(), [&](std::size_t task) {
      const TankField& field = fields_[task / 2];
      const Gaussian spot{0, head.beam.focal_spot_cm[task % 2] / kFwhmInSigmas};
      views_[task / 2].sources[0][task % 2] =
          as_detected(visibility_of(head, field, task % 2, spot, transmission_), field.detector_radius_cm);
      const Gaussian electrons{head.beam.filter_distance_cm, head.beam.electrons.sigma_cm};
      views_[task / 2].sources.back()[task % 2] =
          visibility_of(head, field, task % 2, electrons, {{0, 1e-6}, {1, 0}});
    });
  }
  const HeadInWater in_water(head, *kernels_);
  std::vector<double> found(points_.size());
  run_tasks(points_.size(), [&](std::size_t i) {
    found[i] =
        in_water.dose(points_[i], views_[std::ranges::find(fields_, points_[i].field) - fields_.begin()]);
  });
  return found;
}

}  // namespace voxdose

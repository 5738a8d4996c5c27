#include "sim/source/rays.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numbers>

#include "sim/core/parallel.h"
#include "sim/core/vector.h"
#include "sim/source/sources.h"

namespace voxdose {
namespace {

using namespace points;

Point widened(Vec3 a) { return {a.x, a.y, a.z}; }

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Returns the distance to matter, from the place where a ray enters the grid. See Clearance.
double path_to_matter_cm(const Ray& ray, const Phantom& phantom, double max_air_cm) {
  const Grid& grid = phantom.grid;
  std::array<int, 3> cell{};
  Point to_face_cm{};
  for (std::size_t i = 0; i < 3; ++i) {
    const double place = (ray.start_cm[i] - grid.corner_cm[i]) / grid.voxel_cm[i];
    cell[i] = std::clamp(static_cast<int>(place), 0, grid.shape[i] - 1);
    const int face = ray.direction[i] > 0 ? cell[i] + 1 : cell[i];
    to_face_cm[i] = ray.direction[i] == 0 ? kInfinity : (face - place) * grid.voxel_cm[i] / ray.direction[i];
  }
  for (double path_cm = 0, air_cm = 0;;) {
    const float density =
        phantom.density_g_cm3[(std::size_t(cell[2]) * grid.shape[1] + cell[1]) * grid.shape[0] + cell[0]];
    if (density >= kDensestAirGCm3) return path_cm;
    const auto axis = static_cast<std::size_t>(std::ranges::min_element(to_face_cm) - to_face_cm.begin());
    if (density > 0) air_cm += to_face_cm[axis] - path_cm;
    path_cm = to_face_cm[axis];
    if (air_cm > max_air_cm) return path_cm - (air_cm - max_air_cm);
    cell[axis] += ray.direction[axis] > 0 ? 1 : -1;
    if (cell[axis] < 0 || cell[axis] == grid.shape[axis]) return kInfinity;
    to_face_cm[axis] += grid.voxel_cm[axis] / std::abs(ray.direction[axis]);
  }
}

/// The share of all directions from a point that meet the grid: the solid angles of the faces that it sees.
double share_of_sky(const Point& from_cm, const Grid& grid) {
  const Point low = minus(grid.corner_cm, from_cm);
  Point high = low;
  for (std::size_t i = 0; i < 3; ++i) high[i] += grid.shape[i] * grid.voxel_cm[i];
  double steradians = 0;
  bool is_outside = false;
  double share_from_surface = 1;
  for (std::size_t i = 0; i < 3; ++i) {
    const double height = std::max(low[i], -high[i]);
    if (height == 0) share_from_surface /= 2;
    if (height <= 0) continue;
    is_outside = true;
    const std::size_t u = (i + 1) % 3;
    const std::size_t v = (i + 2) % 3;
    steradians += corner_solid_angle(high[u], high[v], height) - corner_solid_angle(low[u], high[v], height) -
                  corner_solid_angle(high[u], low[v], height) + corner_solid_angle(low[u], low[v], height);
  }
  return is_outside ? std::max(0.0, steradians) / (4 * std::numbers::pi) : share_from_surface;
}

/// Takes a ray straight to the end of its last device. Returns whether every aperture is open there.
bool pass_devices(const GeneralSourcesView& view, const EmissionCursor& cursor, Rng& rng, Emission& ray) {
  if (view.spots != nullptr)
    view.spots[cursor.entry].spread(view.drawn, view.drawn.entries[cursor.entry], rng, ray);
  for (uint32_t mark = view.layer_mark(cursor); !view.beamlines.layers[mark - 1].is_last; ++mark) {
    const BeamLayer& layer = view.beamlines.layers[mark - 1];
    ray.position = ray.position +
                   (dot(layer.origin - ray.position, layer.direction) / dot(ray.direction, layer.direction)) *
                       ray.direction;
    if (layer.edge_count != 0 && !view.beamlines.place(mark, ray.position).is_open()) return false;
  }
  return true;
}

/// The rays of the histories from `first` up to `end`, but no more than `most`.
std::vector<Ray> rays_of(const Source& source, const GeneralSourcesView& view, const Point& origin_cm,
                         std::uint64_t first, std::uint64_t end, std::size_t most) {
  std::vector<Ray> rays;
  rays.reserve(end - first);
  for (std::uint64_t history = first; history < end && rays.size() < most; ++history) {
    Rng rng{.history = history};
    Primary primary{};
    for (EmissionCursor cursor = view.begin(); rays.size() < most && view.next(cursor, rng, primary);) {
      if (primary.weight == 0) continue;
      if (!source.devices().empty() && !pass_devices(view, cursor, rng, primary.emission))
        primary.emission.direction = {};
      rays.push_back({plus(origin_cm, widened(primary.emission.position)),
                      widened(primary.emission.direction), primary.weight});
    }
  }
  return rays;
}

/// Returns the rays in parts. A ray that an aperture stops has no direction.
std::vector<std::vector<Ray>> emitted_rays(const Source& source, std::size_t count) {
  // Voxels of 1 cm about the source, so that floats lose nothing to its place in the world.
  const Point origin_cm =
      source.points().empty() ? source.placement.position_cm : source.points()[0].position_cm;
  const SourceTables sources({&source, 1},
                             {.shape = {1, 1, 1}, .voxel_cm = {1, 1, 1}, .corner_cm = origin_cm});
  TableMemory host;
  GeneralSourcesView view = sources.view(host);
  view.has_grid = false;
  std::vector<std::vector<Ray>> parts;
  std::size_t found = 0;
  const auto take_rays = [&](const PhaseSpaceWindow& window, auto /*starts*/, auto records) {
    constexpr std::size_t kHistoriesPerTask = 1024;
    if (source.phase_space() && records.empty()) return;
    view.window = &window;
    for (std::uint64_t done = 0; done < window.histories && found < count;) {
      // After a trial, each round takes as many histories as should give the rays that are lacking.
      const std::uint64_t start = window.first_history + done;
      const std::size_t lacking = count - found;
      const double wanted = start == 0 ? double(std::min(lacking, kHistoriesPerTask))
                                       : std::ceil(double(lacking) * double(start + 1) / double(found + 1));
      const auto histories = static_cast<std::size_t>(std::min(wanted, double(window.histories - done)));
      const auto sample = [&](std::size_t first, std::size_t end) {
        return rays_of(source, view, origin_cm, start + first, start + end, lacking);
      };
      for (std::vector<Ray>& part : map_blocks(histories, sample, kHistoriesPerTask)) {
        part.resize(std::min(part.size(), count - found));
        found += part.size();
        if (!part.empty()) parts.push_back(std::move(part));
      }
      done += histories;
    }
  };
  constexpr std::uint64_t kStep = 1 << 16;
  const std::uint64_t end = source.phase_space() ? source.phase_space()->summary().primaries
                                                 : std::numeric_limits<std::uint64_t>::max();
  // Where hardly any primary left a particle, a few must do.
  constexpr std::uint64_t kManyPrimaries = 1 << 24;
  constexpr std::size_t kFewRays = 100;
  for (std::uint64_t first = 0; first < end && found < count; first += kStep) {
    if (first >= kManyPrimaries && (found >= kFewRays || source.linac())) break;
    for_each_window(sources, first, std::min(kStep, end - first), take_rays);
  }
  return parts;
}

bool is_stopped(const Ray& ray) { return ray.direction == Point{}; }

/// A ray is turned last, so a source without its rotation gives the same rays in its own frame.
std::vector<Ray> unturned_rays(Source source, std::size_t count) {
  source.placement.rotation.reset();
  return sample_rays(source, count);
}

}  // namespace

std::vector<Ray> sample_rays(const Source& source, std::size_t count) {
  std::vector<Ray> rays;
  for (const std::vector<Ray>& part : emitted_rays(source, count))
    std::ranges::remove_copy_if(part, std::back_inserter(rays), is_stopped);
  return rays;
}

std::vector<Approach> sample_approaches(const Source& source, std::size_t count) {
  const std::vector<Ray> own_rays = unturned_rays(source, count);
  const Placement& placement = source.placement;
  const bool has_devices = !source.devices().empty();
  const bool is_cut = source.is<Beam>() && source.beam().is_cut_at_collimator;
  std::vector<Approach> ways;
  for (const Ray& ray : sample_rays(source, count)) {
    const Ray& own = own_rays[ways.size()];
    Approach& way = ways.emplace_back(Approach{ray});
    if (!has_devices && !is_cut) continue;
    const double cosine = dot(own.direction, placement.direction);
    const double come_cm = dot(minus(own.start_cm, placement.position_cm), placement.direction) / cosine;
    way.ray.start_cm = way.at_cm(-come_cm);
    way.shielded_cm = has_devices ? come_cm : source.beam().collimator_distance_cm / cosine;
  }
  return ways;
}

std::optional<Point> entry_point_cm(const Ray& ray, const Grid& grid) {
  double enter = 0;
  double leave = kInfinity;
  for (std::size_t i = 0; i < 3; ++i) {
    const double low = grid.corner_cm[i] - ray.start_cm[i];
    const double high = low + grid.shape[i] * grid.voxel_cm[i];
    if (ray.direction[i] == 0) {
      if (low > 0 || high < 0) return std::nullopt;
      continue;
    }
    enter = std::max(enter, std::min(low / ray.direction[i], high / ray.direction[i]));
    leave = std::min(leave, std::max(low / ray.direction[i], high / ray.direction[i]));
  }
  if (enter >= leave) return std::nullopt;
  return plus(ray.start_cm, scaled(ray.direction, enter));
}

double share_hitting_grid(const Source& source, const Grid& grid, std::size_t rays) {
  double hitting = 0;
  if (source.is<PointSource>() || source.sealed()) {
    for (const WeightedPoint& point : source.points())
      hitting += point.weight * share_of_sky(point.position_cm, grid);
    return source.points().empty() ? share_of_sky(source.placement.position_cm, grid) : hitting;
  }
  double all = 0;
  for (const std::vector<Ray>& part : emitted_rays(source, rays)) {
    for (const Ray& ray : part) {
      all += ray.weight;
      if (!is_stopped(ray) && entry_point_cm(ray, grid)) hitting += ray.weight;
    }
  }
  return all > 0 ? hitting / all : 0;
}

Clearance clearance_of(const Source& beam, const Phantom& phantom, double max_air_cm, std::size_t rays) {
  const std::vector<Ray> own_rays = unturned_rays(beam, rays);
  const std::vector<Ray> world_rays = sample_rays(beam, rays);
  Clearance clearance;
  for (std::size_t i = 0; i < world_rays.size(); ++i) {
    const Ray& ray = world_rays[i];
    const auto entry_cm = entry_point_cm(ray, phantom.grid);
    if (!entry_cm) continue;
    const double cosine = dot(own_rays[i].direction, beam.placement.direction);
    const double to_grid_cm = length(minus(*entry_cm, ray.start_cm));
    const double in_grid_cm = path_to_matter_cm({*entry_cm, ray.direction}, phantom, max_air_cm);
    clearance.to_grid_cm = std::min(clearance.to_grid_cm, cosine * to_grid_cm);
    clearance.to_matter_cm = std::min(clearance.to_matter_cm, cosine * (to_grid_cm + in_grid_cm));
  }
  return clearance;
}

}  // namespace voxdose

#pragma once

// Condensed-history transport with hinges. A charged particle goes straight between hinges, where it takes
// the multiple scattering of one hinge spacing at once. Hinges and hard events are placed by counting down
// along the path, in mass thickness, so voxel faces only divide a step's deposit and never change the path.

#include "sim/physics/electron/multiple_scattering.h"
#include "sim/source/particle.h"
#include "sim/transport/secondaries.h"

namespace voxdose {

/// A particle's range, stopping power and hinge spacing, with their changes per g/cm^2 of path.
struct SlowingDown {
  float range_g_cm2;
  float stopping_mev_cm2_g;
  float stopping_growth;  ///< Relative.
  float spacing_g_cm2;
  float spacing_shrinkage;
  float hard_bound_cm2_g;

  /// The mass thickness of `spacings` hinge spacings, by the midpoint rule.
  [[nodiscard]] HOST_DEVICE float thickness_of(float spacings) const {
    return spacing_g_cm2 * spacings / (1 + 0.5f * spacing_shrinkage * spacings);
  }
  /// The inverse of `thickness_of`.
  [[nodiscard]] HOST_DEVICE float spacings_in(float thickness_g_cm2) const {
    return thickness_g_cm2 / (spacing_g_cm2 - 0.5f * spacing_shrinkage * thickness_g_cm2);
  }
};

HOST_DEVICE SlowingDown slowing_down(const ElectronTablesView& tables, uint32_t medium, float energy_mev) {
  const GridPoint point = locate_charged(energy_mev);
  const ElectronNode low = read_only(tables.nodes(medium) + point.index);
  const ElectronNode high = read_only(tables.nodes(medium) + point.index + 1);
  const float stopping = interpolate(low.stopping_mev_cm2_g, high.stopping_mev_cm2_g, point.fraction);
  const float per_mev = ElectronGrid::inverse_width(point.index);
  SlowingDown here{
      .range_g_cm2 = interpolate(low.range_g_cm2, high.range_g_cm2, point.fraction),
      .stopping_mev_cm2_g = stopping,
      .stopping_growth = (low.stopping_mev_cm2_g - high.stopping_mev_cm2_g) * per_mev,
      .spacing_g_cm2 = interpolate(low.hinge_spacing_g_cm2, high.hinge_spacing_g_cm2, point.fraction),
      .spacing_shrinkage = (high.hinge_spacing_g_cm2 - low.hinge_spacing_g_cm2) * per_mev * stopping,
      .hard_bound_cm2_g = low.hard_bound_cm2_g};
  if (energy_mev < ElectronGrid::node(0)) [[unlikely]] {
    // Below the tables the stopping power goes as 1 / sqrt(T). In a gas that last keV spans voxels.
    const float root = sqrtf(energy_mev / ElectronGrid::node(0));
    here.range_g_cm2 *= root * root * root;
    here.stopping_mev_cm2_g /= root;
  }
  return here;
}

/// Returns the continuous energy loss over a thickness less than the range. A short step takes the stopping
/// power at its middle, since a difference of ranges would lose its digits.
HOST_DEVICE float continuous_loss_mev(const ElectronTablesView& tables, uint32_t medium,
                                      const SlowingDown& here, float energy_mev, float thickness_g_cm2) {
  const float loss_mev =
      thickness_g_cm2 < here.range_g_cm2 * (1.f / 16)
          ? thickness_g_cm2 * here.stopping_mev_cm2_g * (1 + 0.5f * here.stopping_growth * thickness_g_cm2)
          : energy_mev - tables.energy_at_range(medium, here.range_g_cm2 - thickness_g_cm2);
  return clamped(loss_mev, 0, energy_mev);
}

/// Deflects the particle. Returns the range that it loses at once by straggling (a "lump"), in g/cm^2.
HOST_DEVICE float take_hinge(const ElectronTablesView& tables, uint32_t medium, Particle& p, Rng& rng) {
  const RandomWords words = rng.words();
  const float one_minus_cos = sample_hinge(tables, medium, p.energy_mev, words.a, words.b);
  p.direction = deflected(p.direction, one_minus_cos, uniform_from(words.c));
  p.to_hinge = 1;
  p.action = Action::kSlowDown;
  return sample_lump_g_cm2(tables, medium, p.energy_mev, words.d);
}

/// Takes a charged particle to the end of its path through a voxel, and into the next.
template <class History>
HOST_DEVICE void cross_face(History& h, Cell from, const PathInBox& path) {
  const Vec3 end = path.end(path.length_cm());
  const Vec3 shift{floorf(end.x), floorf(end.y), floorf(end.z)};
  const Cell to{from.x + static_cast<int>(shift.x), from.y + static_cast<int>(shift.y),
                from.z + static_cast<int>(shift.z)};
  const float top = just_below(1);
  h.particle.position = {lesser(end.x - shift.x, top), lesser(end.y - shift.y, top),
                         lesser(end.z - shift.z, top)};
  h.particle.set_cell(to);
  if (!h.model.voxels.holds(to)) h.escape();
}

/// Moves a charged particle to the nearest of its voxel's face, its next hinge, its next possible hard event
/// and the end of its range, and deposits what it loses on the way.
template <class History>
HOST_DEVICE void slow_down(History& h) {
  const auto& model = h.model;
  Particle& p = h.particle;
  const Cell cell = p.cell();
  const float density = model.voxels.filling(cell).density_g_cm3();
  const uint32_t medium = medium_of(model.voxels.medium(cell), p.kind);
  SlowingDown here = slowing_down(model.electrons, medium, p.energy_mev);
  // A lump counts as a thickness crossed before the step, which spares a second look at the tables.
  const float lump = p.action == Action::kHinge ? take_hinge(model.electrons, medium, p, h.rng) : 0;
  const float range = here.range_g_cm2 - lump;
  here.spacing_g_cm2 = greater(here.spacing_g_cm2 - here.spacing_shrinkage * lump, 0.5f * here.spacing_g_cm2);
  const PathInBox path({{0, 0, 0}, {1, 1, 1}}, p.position, p.direction * model.voxels.voxels_per_cm);
  // The low bits of the distance to the hard event are random, and have no bearing on the size of the
  // deposit.
  const float rounding = uniform_from(bits_of(p.to_hard_event) * 0x9E3779B1);

  const float to_face = path.length_cm() * density;
  const float to_hard = p.to_hard_event / greater(here.hard_bound_cm2_g, 1e-20f);
  const float next_hinge = here.thickness_of(p.to_hinge);
  const bool will_hinge = next_hinge < range - read_only(model.electrons.limits + medium).cutoff_range_g_cm2;
  const float to_event = lesser(to_hard, will_hinge ? next_hinge : kFar);
  const bool crosses = to_face <= to_event;
  const float thickness = lesser(to_face, to_event);

  const bool stops =
      thickness >= range || is_confined(model.voxels, p, density, range, here.hard_bound_cm2_g);
  const float loss_mev =
      stops ? p.energy_mev
            : continuous_loss_mev(model.electrons, medium, here, p.energy_mev, lump + thickness);
  h.deposit(cell, h.weight() * loss_mev, rounding);
  p.energy_mev -= loss_mev;
  if (stops) {
    p.action = p.kind == Kind::kPositron ? Action::kAnnihilateAtRest : Action::kNone;
    if (p.kind == Kind::kPositron) p.position = path.at(lesser(range / density, path.length_cm()));
    return;
  }

  if (will_hinge) p.to_hinge = greater(0, p.to_hinge - here.spacings_in(thickness));
  p.to_hard_event = greater(0, p.to_hard_event - thickness * here.hard_bound_cm2_g);
  if (crosses) return cross_face(h, cell, path);
  p.position = path.at(thickness / density);
  p.action = to_event == to_hard ? Action::kHardEvent : Action::kHinge;
  if (to_event == to_hard) p.to_hard_event = here.hard_bound_cm2_g;
}

}  // namespace voxdose

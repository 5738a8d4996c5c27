#pragma once

// Where a proton takes its next step: in a voxel, or in a layer of its beamline. `step_in` asks either for
// the matter and the way ahead, and hands it the energy lost.

#include "sim/transport/outside.h"
#include "sim/transport/proton_history.h"

namespace voxdose {

/// Puts a proton, whose position is from the grid's corner, where its line enters the grid, if it does.
template <class History>
HOST_DEVICE void enter_grid_as_proton(History& h) {
  const VoxelsView& voxels = h.model.voxels;
  Proton& p = h.particle;
  const bool enters = enter_box(voxels.bounds(), p.position, p.direction * voxels.voxels_per_cm);
  const Cell cell = enters ? cell_at(p.position) : Cell{};
  p.position = p.position - cell.box().low;
  p.set_cell(cell);
  if (!enters) h.escape();
}

template <class History>
class ProtonInVoxel {
  using F = typename History::Float;

 public:
  static constexpr bool kFollowsKnockOns = History::Mode::kElectrons;
  static constexpr bool kIsInField = History::Mode::kMagnetic;
  static constexpr bool kHasLongSteps = false;

  HOST_DEVICE explicit ProtonInVoxel(History& h)
      : h_(h), cell_(h.particle.cell()), filling_(h.model.voxels.filling(cell_)) {}

  [[nodiscard]] HOST_DEVICE Like<F, uint32_t> material() const { return filling_.material(); }
  [[nodiscard]] HOST_DEVICE F density_g_cm3() const { return filling_.density_g_cm3(); }
  [[nodiscard]] HOST_DEVICE F knock_on_threshold_mev() const {
    return read_only(h_.model.knock_on_thresholds_mev, h_.model.voxels.matter(cell_).medium());
  }

  [[nodiscard]] HOST_DEVICE PathInBoxOf<F> path_ahead() const {
    return {
        {{0, 0, 0}, {1, 1, 1}}, h_.particle.position, h_.particle.direction * h_.model.voxels.voxels_per_cm};
  }

  /// Call it before the loss, which is for each nucleon, is taken from the proton. An electron carries a
  /// part of it away.
  HOST_DEVICE void absorb(F loss_mev, F carried_mev, F rounding) {
    const ProtonOf<F>& p = h_.particle;
    const F factor =
        proton_factor<typename History::Mode>(h_.model, material(), p.energy_mev, loss_mev / p.energy_mev);
    h_.deposit(cell_, factor * (loss_mev * p.nucleons() - carried_mev), rounding);
    if (!h_.scores_let() || every_lane(p.is_deuteron())) return;
    const ScoreOf<F> loss = h_.score_of(cell_, choose(p.is_deuteron(), 0, loss_mev), rounding);
    if (!any_lane(loss.quanta != 0)) return;
    const F stopping_mev_cm2_g = h_.model.protons.mean_water_stopping(p.energy_mev, loss_mev);
    h_.add_let(loss, ScoreMap::let_weighted(loss.quanta, stopping_mev_cm2_g, rounding));
  }

  /// Takes the protons of the mask to the end of their path, and into the next voxel.
  HOST_DEVICE void finish(const PathInBoxOf<F>& path, MaskOf<F> crosses) {
    const Vec3Of<F> end = path.end(path.length_cm());
    const Vec3Of<F> shift{floorf(end.x), floorf(end.y), floorf(end.z)};
    const CellOf<F> next{cell_.x + as<int>(shift.x), cell_.y + as<int>(shift.y), cell_.z + as<int>(shift.z)};
    const float top = just_below(1.f);
    const Vec3Of<F> within{lesser(end.x - shift.x, top), lesser(end.y - shift.y, top),
                           lesser(end.z - shift.z, top)};
    h_.particle.position = choose(crosses, within, h_.particle.position);
    h_.particle.set_cell(choose(crosses, next, cell_));
    h_.escape(crosses && !h_.model.voxels.holds(next));
  }

 private:
  History& h_;
  CellOf<F> cell_;
  FillingOf<F> filling_;
};

/// Nothing is scored here, so all that is lost counts as escaped.
template <class History>
class ProtonInLayer {
 public:
  static constexpr bool kFollowsKnockOns = false;
  static constexpr bool kIsInField = false;
  static constexpr bool kHasLongSteps = true;

  struct Path {
    Vec3 start, velocity;
    LayerWay way;

    [[nodiscard]] HOST_DEVICE float length_cm() const { return way.length_cm; }
    [[nodiscard]] HOST_DEVICE Vec3 at(float distance_cm) const { return start + distance_cm * velocity; }
  };

  HOST_DEVICE explicit ProtonInLayer(History& h)
      : h_(h), place_(h.model.sources.beamlines.place(h.particle.layer_mark(), h.particle.position)) {
    h.particle.set_outside(h.particle.layer_mark(), material());
  }

  [[nodiscard]] HOST_DEVICE uint32_t material() const {
    return h_.model.first_source_material + place_.matter().material;
  }
  [[nodiscard]] HOST_DEVICE float density_g_cm3() const { return place_.matter().density_g_cm3; }

  [[nodiscard]] HOST_DEVICE Path path_ahead() const {
    const VoxelsView& voxels = h_.model.voxels;
    const Proton& p = h_.particle;
    LayerWay way = place_.is_last() ? LayerWay{way_left_cm(voxels, p.position, p.direction), 1}
                                    : place_.way(p.direction);
    // No voxels keep the steps short here, and a step is straight. Beside a wall, it must be so short that
    // the proton can scatter out. In gas, one that heads far aside may lengthen its steps.
    constexpr float kLongestInGasCm = 20;
    constexpr float kLongestInSolidCm = 0.6f;
    constexpr float kShortestCm = 0.05f;
    const float longest_cm = density_g_cm3() < static_cast<float>(kDensestGasGCm3)
                                 ? greater(kLongestInGasCm, 0.25f * way.length_cm)
                                 : clamped(10 * place_.to_wall_cm(), kShortestCm, kLongestInSolidCm);
    if (way.length_cm > longest_cm) way = {longest_cm, 0};
    return {p.position, p.direction * voxels.voxels_per_cm, way};
  }

  HOST_DEVICE void absorb(float loss_mev, float /*carried_mev*/, float /*rounding*/) {
    h_.lose(loss_mev * h_.particle.nucleons());
  }

  HOST_DEVICE void finish(const Path& path, bool /*crosses*/) {
    Proton& p = h_.particle;
    if (place_.is_last() && path.way.layer_step != 0) return enter_grid_as_proton(h_);
    p.position = path.at(path.length_cm());
    p.set_outside(p.layer_mark() + path.way.layer_step, material());
  }

 private:
  History& h_;
  PlaceInLayer place_;
};

}  // namespace voxdose

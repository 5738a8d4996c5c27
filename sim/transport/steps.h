#pragma once

// The step functions, one for each Phase. They know nothing of threads: a back end chooses when to call
// which.
#include <type_traits>

#include "sim/transport/charged_event.h"
#include "sim/transport/charged_step.h"
#include "sim/transport/emitter.h"
#include "sim/transport/photon_collision.h"
#include "sim/transport/photon_flight.h"
#include "sim/transport/proton_steps.h"

namespace voxdose {

/// Makes the running particle one from a plain source, where it enters the grid.
template <class History>
HOST_DEVICE void emit_plain(History& h, const SourceParameters& source) {
  const auto enters = enter_grid(h, h.model.sources.drawn.emit(source, h.rng), History::Mode::kCopyWeight);
  h.count_emitted();
  h.escape(!enters);
}

/// Makes the running particle the history's emitter or, if the sources are plain, its particle where that
/// enters the grid.
template <class History>
HOST_DEVICE void emit_first(History& h) {
  if constexpr (History::Mode::kGeneralSources) {
    h.particle = new_emitter(h.model.sources.begin());
  } else {
    const SourcesView& sources = h.model.sources.drawn;
    emit_plain(h, read_only(sources.entries + sources.draw_entry(h.rng)));
  }
}

template <class Mode, class Tally>
HOST_DEVICE void begin_history(ShowerHistory<Mode, Tally>& h, uint64_t number) {
  h.rng.history = number;
  h.rng.position = 0;
  emit_first(h);
}

/// The step of Phase::kPhoton.
template <class History>
HOST_DEVICE void photon_step(History& h) {
  const Action& action = h.particle.action;
  if (action == Action::kFly) fly(h);
  if (phase_of(action) == Phase::kPhoton && action != Action::kFly) collide(h);
}

/// The step of Phase::kRare.
template <class History>
HOST_DEVICE void rare_step(History& h) {
  if (h.particle.action == Action::kPair) return produce_pair(h);
  if constexpr (History::Mode::kGeneralSources) {
    if (h.particle.action == Action::kOffGrid) return off_grid_step(h);
  }
  if constexpr (History::Mode::kElectrons) charged_event(h);
}

/// The history that a mode runs. `begin_history` takes either.
template <class Mode, class Tally>
using HistoryOf = std::conditional_t<Mode::kProtons, ProtonHistory<Mode, Tally>, ShowerHistory<Mode, Tally>>;

}  // namespace voxdose

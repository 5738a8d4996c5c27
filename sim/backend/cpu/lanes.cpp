// Compiled once for each VectorSet, which VOXDOSE_PART numbers: see sim/CMakeLists.txt.

#include <memory>

#include "sim/backend/cpu/proton_lanes.h"
#include "sim/backend/cpu/shower_lanes.h"

namespace voxdose {
namespace {

/// The function that serves each queue of a Flow, in one mode. It is null if the queue stays empty.
struct Servers {
  using Serve = void (*)(Flow&);

  bool (*start)(Flow&) = nullptr;  ///< Starts histories for about a vector, unless there are no more.
  std::array<Serve, kNoQueue> queues{};
  Serve protons = nullptr;
};

// Steps that several modes take alike are compiled for one of them. The code for general sources serves plain
// ones too.
using Analog = CoupledMode<Sampling::kAnalog, true>;

template <class Mode>
Servers shower_servers(const LanesWork& work) {
  const bool has_one_plain_source = !work.mode.general_sources && work.model.sources.drawn.count == 1;
  Servers servers{.start = has_one_plain_source ? start_together<Mode> : start_from_emitters<Mode>};
  auto& queues = servers.queues;
  using Flying = std::conditional_t<Mode::kScoresPoints, Mode, Analog>;
  queues[kHardEvents] = serve_together<std::conditional_t<Mode::kInStep, Mode, Analog>, kHardEvents>;
  queues[kFlights] = serve_together<Flying, kFlights>;
  queues[kCollisions] = serve_together<Mode, kCollisions>;
  queues[kRare] = serve_rare<Mode>;
  if constexpr (Mode::kInStep) {
    if (work.mode.magnetic) queues[kCollisions] = serve_together<InField<Mode>, kCollisions>;
  }
  return servers;
}

template <class Mode>
Servers proton_servers(const LanesWork& work) {
  return {.start = start_protons,
          .protons = work.mode.magnetic ? serve_protons<InField<Mode>> : serve_protons<Mode>};
}

Servers servers_of(const LanesWork& work) {
  using enum Sampling;
  const ModeFlags& mode = work.mode;
  const auto pick = [&] {
    if (mode.protons)
      return mode.electrons ? proton_servers<ProtonMode<true>> : proton_servers<ProtonMode<false>>;
    if (mode.sampling == kLockStep) return shower_servers<CoupledMode<kLockStep, true>>;
    if (mode.sampling == kPoints)
      return mode.electrons ? shower_servers<CoupledMode<kPoints, true>>
                            : shower_servers<KermaMode<kPoints, true>>;
    return mode.electrons ? shower_servers<CoupledMode<kAnalog, true>>
                          : shower_servers<KermaMode<kAnalog, true>>;
  };
  Servers servers = pick()(work);
  servers.queues[kSlowing] =
      mode.magnetic ? serve_together<InField<Analog>, kSlowing> : serve_together<Analog, kSlowing>;
  return servers;
}

/// Serves one queue, unless none of those for vectors has `least` particles and the others are empty.
/// Products go before what makes them, so the queues stay short however many particles a history has.
bool serve_one(const Servers& servers, Flow& flow, uint32_t least) {
  const auto serves = [&](const auto& queue, Servers::Serve serve, uint32_t enough) {
    if (queue.size() < enough) return false;
    serve(flow);
    return true;
  };
  for (uint32_t queue = 0; queue < kNoQueue; ++queue) {
    if (serves(flow.queues[queue], servers.queues[queue], queue == kRare ? 1 : least)) return true;
  }
  return serves(flow.colliding_protons, serve_colliding_proton, 1) ||
         serves(flow.protons, servers.protons, least);
}

VOXDOSE_FLAT void run_flow(const LanesWork& work) {
  const Servers servers = servers_of(work);
  const auto flow = std::make_unique<Flow>(work);
  do {
    while (serve_one(servers, *flow, kWidth)) continue;
    flow->close_ended();
  } while (servers.start(*flow));
  while (serve_one(servers, *flow, kWidth) || serve_one(servers, *flow, 1)) continue;
  flow->close_ended();
}

}  // namespace

template <VectorSet kSet>
void run_in_lanes(const LanesWork& work) {
  run_flow(work);
}

template void run_in_lanes<VectorSet{VOXDOSE_PART}>(const LanesWork&);

}  // namespace voxdose

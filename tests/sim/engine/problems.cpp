#include "tests/sim/engine/problems.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>

#include "sim/backend/backend.h"
#include "sim/physics/matter/library.h"
#include "sim/transport/model.h"

namespace voxdose {

Phantom make_phantom(std::array<int, 3> shape, Point voxel_cm, const std::vector<std::string>& names,
                     const std::function<int(int x, int y, int z)>& material_at) {
  Phantom phantom;
  phantom.grid = {shape, voxel_cm, {-shape[0] * voxel_cm[0] / 2, -shape[1] * voxel_cm[1] / 2, 0}};
  for (const std::string& name : names) {
    const std::optional<Material> material = find_built_in_material(name);
    if (!material) throw std::invalid_argument(name);
    phantom.materials.push_back(*material);
  }
  for (int z = 0; z < shape[2]; ++z) {
    for (int y = 0; y < shape[1]; ++y) {
      for (int x = 0; x < shape[0]; ++x) {
        const int material = material_at(x, y, z);
        phantom.material.push_back(static_cast<std::uint8_t>(material));
        phantom.density_g_cm3.push_back(static_cast<float>(phantom.materials[material].density_g_cm3));
      }
    }
  }
  return phantom;
}

Source beam(ParticleType particle, double energy_mev, double width_cm) {
  return {.kind = Beam{.field_cm = {width_cm, width_cm}},
          .radiations = {{particle, single_energy(energy_mev)}}};
}

Source divergent_beam(double energy_mev, std::array<double, 2> field_cm, double distance_cm) {
  Source source = beam(ParticleType::kPhoton, energy_mev, 0);
  source.beam().diverges = true;
  source.beam().field_cm = field_cm;
  source.placement.field_distance_cm = distance_cm;
  return source;
}

Problem layered_problem(ParticleType particle, double energy_mev, bool electron_transport, double voxel_cm) {
  Problem problem;
  problem.phantom =
      make_phantom({8, 8, 8}, {voxel_cm, voxel_cm, voxel_cm}, {"water", "air", "bone"},
                   [](int /*x*/, int /*y*/, int z) { return z == 0 || z > 5 ? 0 : (z + 2) / 3; });
  problem.sources = {beam(particle, energy_mev, 8 * voxel_cm)};
  problem.physics.electron_transport = electron_transport;
  return problem;
}

Problem decay_problem() {
  Problem problem = layered_problem(ParticleType::kPositron, 0.9, true, 0.5);
  Source& source = problem.sources[0];
  source.radiations.push_back({ParticleType::kPhoton, {.bins = {{0.3, 0.3, 1}}}, 2.5});
  source.radiations.push_back({ParticleType::kElectron, {.bins = {{0.1, 0.1, 1}}}, 0.25});
  source.kind = VolumeSource{std::make_shared<Volume>(Volume{
      .form = VolumeForm::kBall, .origin_cm = {0, 0, 2}, .step_cm = {{{2.5, 0, 0}, {0, 2, 0}, {0, 0, 2}}}})};
  return problem;
}

Problem scanner_problem(bool electron_transport) {
  Problem problem = layered_problem(ParticleType::kPhoton, 1, electron_transport, 2);
  Source& source = problem.sources[0] = divergent_beam(electron_transport ? 2 : 0.08, {16, 8}, 58);
  source.placement.position_cm = {0, -4, -50};
  source.beam().fluence_map = {{2, 1}, {1, 2}};
  source.beam().focal_spot_cm = {0.1, 0.2};
  source.beam().collimator_distance_cm = 20;
  source.beam().is_cut_at_collimator = true;
  source.beam().bowtie = {problem.phantom.materials[2], {{-0.2, 0, 0.2}, {1, 0, 1}}};
  source.placement.rotation = {
      .axis = {0, 1, 0}, .center_cm = {0, 0, 8}, .feed_cm_per_turn = 4, .output = {{0, 2}, {1, 2}}};
  problem.outside = problem.phantom.materials[1];
  return problem;
}

Problem shower_problem() {
  return {make_phantom({20, 20, 40}, {0.1, 0.1, 0.1}, {"lead"}, [](int, int, int) { return 0; }),
          {beam(ParticleType::kElectron, 50, 0)},
          {}};
}

Region region_where(std::string name, std::size_t voxels,
                    const std::function<bool(std::size_t voxel)>& holds) {
  Region region{std::move(name), {}};
  for (std::size_t voxel = 0; voxel < voxels; ++voxel) {
    if (holds(voxel)) region.mask.add(voxel, 1);
  }
  return region;
}

Sums simulate(const Problem& problem, const RunOptions& options) {
  LoneRun run(problem, options);
  run.loop.finish();
  return std::move(run.loop.sums());
}

std::vector<Sums> run_batches(const Problem& problem, RunOptions options, int batches, Between between) {
  const Model model(problem);
  std::vector<Sums> results;
  for (int batch = 0; batch < batches; ++batch) {
    const auto backend = make_backend(options.device);
    backend->start(model, options);
    backend->run(options.first_history, options.histories);
    Sums& sums = results.emplace_back(std::move(backend->fetch_sums()));
    sums.quantum_mev = model.quantum_mev();
    sums.histories = options.histories;
    options.first_history += between == Between::kRanges ? options.histories : 0;
    options.seed += between == Between::kSeeds ? 1 : 0;
  }
  return results;
}

Measured energy_in(std::span<const Sums> batches, const std::function<bool(std::size_t voxel)>& holds) {
  double sum = 0;
  double square = 0;
  for (const Sums& batch : batches) {
    double energy = 0;
    for (std::size_t voxel = 0; voxel < batch.low.size(); ++voxel)
      energy += holds(voxel) ? batch.mean_mev(voxel) : 0;
    sum += energy;
    square += energy * energy;
  }
  const auto count = static_cast<double>(batches.size());
  return {sum / count, std::sqrt(std::max(0.0, square - sum * sum / count) / (count * (count - 1)))};
}

void OnDevice::SetUp() {
  if (GetParam() == Device::kCpu) return;
  const GpuSearch search = find_gpu();
  if (!search.gpu) GTEST_SKIP() << "no GPU: " << search.why_none;
}

RunOptions OnDevice::options(double histories, bool analog, double gpu_factor) {
  const bool on_gpu = GetParam() == Device::kGpu;
  const auto count = static_cast<std::uint64_t>(histories * (on_gpu ? gpu_factor : 1));
  // A short run on the whole GPU would spend its time allocating stacks.
  return {.histories = count,
          .device = GetParam(),
          .threads = on_gpu && count < 1'000'000 ? 4096 : 0,
          .analog = analog};
}

std::string device_name(const testing::TestParamInfo<Device>& info) {
  return info.param == Device::kCpu ? "Cpu" : "Gpu";
}

}  // namespace voxdose

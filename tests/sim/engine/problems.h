#pragma once

#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sim/backend/backend.h"
#include "sim/problem/problem.h"
#include "sim/run/run.h"

namespace voxdose {

/// A grid centred on the z axis that starts at z = 0. `material_at` gives an index into the built-in `names`.
Phantom make_phantom(std::array<int, 3> shape, Point voxel_cm, const std::vector<std::string>& names,
                     const std::function<int(int x, int y, int z)>& material_at);

/// A square parallel beam along z.
Source beam(ParticleType particle, double energy_mev, double width_cm);

/// Photons from the origin along z.
Source divergent_beam(double energy_mev, std::array<double, 2> field_cm, double distance_cm);

/// Layers of water, air, bone and water, in voxels that one history often hits twice.
Problem layered_problem(ParticleType particle, double energy_mev, bool electron_transport, double voxel_cm);

/// The layers under a decay in a volume, or under a turning, filtered beam in air.
Problem decay_problem();
Problem scanner_problem(bool electron_transport);

/// A 50 MeV electron shower in lead.
Problem shower_problem();

/// A region of the voxels for which `holds` is true.
Region region_where(std::string name, std::size_t voxels,
                    const std::function<bool(std::size_t voxel)>& holds);

/// A batch loop of one process, with all that it borrows but the problem.
struct LoneRun {
  LoneRun(const Problem& problem, const RunOptions& options)
      : model(problem), backend(make_backend(options.device)), loop(model, *backend, options, alone) {}

  Model model;
  std::unique_ptr<Backend> backend;
  Ranks alone;
  Run loop;
};

/// The sums of the options' histories.
Sums simulate(const Problem& problem, const RunOptions& options);

/// The mean and its standard error, in MeV a history.
struct Measured {
  double mean = 0;
  double error = 0;
};

enum class Between : std::uint8_t { kRanges, kSeeds };

/// The sums of runs that cover one range of histories after another, or one seed after another.
std::vector<Sums> run_batches(const Problem& problem, RunOptions options, int batches,
                              Between between = Between::kRanges);

/// The energy in a set of voxels, with its error from the scatter between batches.
Measured energy_in(std::span<const Sums> batches, const std::function<bool(std::size_t voxel)>& holds);

/// Runs on each back end, and skips the GPU visibly where there is none.
class OnDevice : public testing::TestWithParam<Device> {
 protected:
  void SetUp() override;
  /// `histories` on the CPU and, as it is so much faster, `gpu_factor` times as many on the GPU.
  [[nodiscard]] static RunOptions options(double histories, bool analog, double gpu_factor = 1);
};

std::string device_name(const testing::TestParamInfo<Device>& info);

#define RUN_ON_BOTH_DEVICES(suite) \
  INSTANTIATE_TEST_SUITE_P(On, suite, testing::Values(Device::kCpu, Device::kGpu), device_name)

}  // namespace voxdose

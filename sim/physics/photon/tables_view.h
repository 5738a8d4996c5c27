#pragma once

#include <type_traits>

#include "hashing/portability.h"
#include "sim/core/float_grid.h"
#include "sim/physics/photon/quantile_table.h"

namespace voxdose {

/// A straight line in the photon's energy, valid on one interval of the energy grid.
struct alignas(8) Linear {
  float intercept, slope;

  [[nodiscard]] HOST_DEVICE float at(float energy_mev) const { return intercept + slope * energy_mev; }
};

/// One material's mass attenuation coefficients (cm^2/g) on one interval, as running sums over the channels.
struct alignas(16) PhotonChannels {
  Linear total;                ///< Pair and triplet production are the remainder.
  Linear compton;              ///< Compton scattering alone.
  Linear up_to_photoelectric;  ///< Compton + photoelectric.
  Linear up_to_rayleigh;  ///< Compton + photoelectric + Rayleigh; equals `total` below the pair threshold.
};

/// What a track-length estimator needs of one material on one interval.
struct alignas(8) PhotonKerma {
  /// The mean energy that the samplers give to anything but photons, per g/cm^2 of track (MeV cm^2/g).
  Linear mev_cm2_g;
};

/// The regular part of the energy grid (MeV). Absorption edges and pair thresholds split some of its cells.
using PhotonEnergyGrid = FloatGrid<-10, 6, 6>;

struct alignas(8) EnergyCell {
  uint32_t first_interval;
  float first_end_mev;  ///< Where that interval ends.
};

/// The shells that can fluoresce, for one material on one interval.
struct alignas(8) PhotoRow {
  float share;  ///< This shell's share of all photoelectric events.
  uint32_t first_shell;
};

struct alignas(8) PhotoShell {
  float cumulative_share;
  uint32_t vacancy;
};

/// A K or L shell of one element, whose decay can give a photon above 1 keV.
struct alignas(8) Vacancy {
  float binding_mev;
  uint32_t first_decay;
};

/// One way in which a vacancy is filled: a photon or 0, and the L vacancies that are left, or 0.
struct alignas(16) Decay {
  float cumulative_probability;
  float photon_mev;
  uint32_t first_vacancy, second_vacancy;
};

/// A column of the alias table over a material's shells, weighted by their electrons. The members have one
/// type because nvcc then reads them with one instruction.
struct alignas(16) ShellChoice {
  uint32_t threshold;  ///< A word below it keeps the column's own shell.
  uint32_t shells;     ///< The own shell's number in the upper half, the other's in the lower.
  uint32_t own_binding, other_binding;  ///< The bits of floats, in MeV.
};

/// The chance that |p_z| exceeds a value. Equal steps in each octave of it follow a profile's long tail.
using ProfileGrid = FloatGrid<-24, 0, 4>;

/// Borrowed from a PhotonTables, which must outlive it. Energies lie in [nodes_mev[0],
/// nodes_mev[interval_count]). The samplers must not be called for vacuum, whose coefficients are all zero.
struct PhotonTablesView {
  uint32_t interval_count = 0;
  uint32_t material_count = 0;
  const float* nodes_mev = nullptr;
  const EnergyCell* cells = nullptr;
  const PhotonChannels* channel_rows = nullptr;
  const PhotonKerma* kerma_rows = nullptr;
  const PhotoRow* photo_rows = nullptr;
  const PhotoShell* photo_shells = nullptr;

  QuantileTable rayleigh_angles;
  QuantileTable compton_angles;
  QuantileTable pair_shares;

  /// Shells are numbered over all the elements present. The first `radiant_shell_count` can fluoresce, and
  /// shell s of those leaves vacancy s + 1.
  uint32_t radiant_shell_count = 0;
  uint32_t shell_columns = 0;  ///< The columns of `shell_choices` for each material.
  const ShellChoice* shell_choices = nullptr;
  const QuantileStep* profiles = nullptr;  ///< Per shell, |p_z| / mc on the ProfileGrid.
  const Vacancy* vacancies = nullptr;
  const Decay* decays = nullptr;

  /// An energy that equals an edge belongs to the interval above it.
  [[nodiscard]] HOST_DEVICE uint32_t interval(float energy_mev) const {
    const EnergyCell cell = read_only(cells + PhotonEnergyGrid::locate(energy_mev).index);
    uint32_t found = cell.first_interval;
    float end_mev = cell.first_end_mev;
    while (energy_mev >= end_mev) end_mev = read_only(nodes_mev + (++found + 1));
    return found;
  }

  /// A photon keeps its energy while it crosses materials, so their entries lie side by side.
  [[nodiscard]] HOST_DEVICE uint32_t row(uint32_t material, uint32_t interval) const {
    return interval * material_count + material;
  }

  [[nodiscard]] HOST_DEVICE PhotonChannels channels(uint32_t material, uint32_t interval) const {
    return read_only(channel_rows + row(material, interval));
  }

  [[nodiscard]] HOST_DEVICE Linear total(uint32_t material, uint32_t interval) const {
    return read_only(&channel_rows[row(material, interval)].total);
  }

  [[nodiscard]] HOST_DEVICE PhotonKerma kerma(uint32_t material, uint32_t interval) const {
    return read_only(kerma_rows + row(material, interval));
  }
};
static_assert(std::is_trivially_copyable_v<PhotonTablesView>);

}  // namespace voxdose

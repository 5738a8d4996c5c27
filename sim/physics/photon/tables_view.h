#pragma once

#include <type_traits>

#include "hashing/portability.h"
#include "sim/core/float_grid.h"
#include "sim/physics/photon/quantile_table.h"

namespace voxdose {

/// A straight line in the photon's energy, valid on one interval of the energy grid.
template <class F>
struct alignas(2 * sizeof(F)) LinearOf {
  F intercept, slope;

  [[nodiscard]] HOST_DEVICE F at(F energy_mev) const { return intercept + slope * energy_mev; }
};
using Linear = LinearOf<float>;

/// One material's mass attenuation coefficients (cm^2/g) on one interval, as running sums over the channels.
template <class F>
struct alignas(4 * sizeof(F)) PhotonChannelsOf {
  LinearOf<F> total;                ///< Pair and triplet production are the remainder.
  LinearOf<F> compton;              ///< Compton scattering alone.
  LinearOf<F> up_to_photoelectric;  ///< Compton + photoelectric.
  LinearOf<F>
      up_to_rayleigh;  ///< Compton + photoelectric + Rayleigh; equals `total` below the pair threshold.
};
using PhotonChannels = PhotonChannelsOf<float>;

/// What a track-length estimator needs of one material on one interval.
template <class F>
struct alignas(2 * sizeof(F)) PhotonKermaOf {
  /// The mean energy that the samplers give to anything but photons, per g/cm^2 of track (MeV cm^2/g).
  LinearOf<F> mev_cm2_g;
};
using PhotonKerma = PhotonKermaOf<float>;

/// The regular part of the energy grid (MeV). Absorption edges and pair thresholds split some of its cells.
using PhotonEnergyGrid = FloatGrid<-10, 6, 6>;

template <class F>
struct alignas(2 * sizeof(F)) EnergyCellOf {
  Like<F, uint32_t> first_interval;
  F first_end_mev;  ///< Where that interval ends.
};
using EnergyCell = EnergyCellOf<float>;

/// The shells that can fluoresce, for one material on one interval.
template <class F>
struct alignas(2 * sizeof(F)) PhotoRowOf {
  F share;  ///< Their share of all photoelectric events.
  Like<F, uint32_t> first_shell;
};
using PhotoRow = PhotoRowOf<float>;

template <class F>
struct alignas(2 * sizeof(F)) PhotoShellOf {
  F cumulative_share;
  Like<F, uint32_t> vacancy;
};
using PhotoShell = PhotoShellOf<float>;

/// A K or L shell of one element, whose decay can give a photon above 1 keV.
template <class F>
struct alignas(2 * sizeof(F)) VacancyOf {
  F binding_mev;
  Like<F, uint32_t> first_decay;
};
using Vacancy = VacancyOf<float>;

/// One way in which a vacancy is filled: a photon or 0, and the L vacancies that are left, or 0.
template <class F>
struct alignas(4 * sizeof(F)) DecayOf {
  F cumulative_probability;
  F photon_mev;
  Like<F, uint32_t> first_vacancy, second_vacancy;
};
using Decay = DecayOf<float>;

/// A column of the alias table over a material's shells, weighted by their electrons. The members have one
/// type because nvcc then reads them with one instruction.
template <class F>
struct alignas(4 * sizeof(F)) ShellChoiceOf {
  using Word = Like<F, uint32_t>;

  Word threshold;                   ///< A word below it keeps the column's own shell.
  Word shells;                      ///< The own shell's number in the upper half, the other's in the lower.
  Word own_binding, other_binding;  ///< The bits of floats, in MeV.
};
using ShellChoice = ShellChoiceOf<float>;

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
  template <class F>
  [[nodiscard]] HOST_DEVICE Like<F, uint32_t> interval(F energy_mev) const {
    auto [found, end_mev] = read_only(cells, PhotonEnergyGrid::locate(energy_mev).index);
    while (any_lane(energy_mev >= end_mev)) {
      found = choose(energy_mev >= end_mev, found + 1, found);
      end_mev = read_only(nodes_mev, found + 1);
    }
    return found;
  }

  /// A photon keeps its energy while it crosses materials, so their entries lie side by side.
  template <class Word>
  [[nodiscard]] HOST_DEVICE Word row(Word material, Word interval) const {
    return interval * material_count + material;
  }

  template <class Word>
  [[nodiscard]] HOST_DEVICE auto channels(Like<Word, uint32_t> material, Word interval) const {
    return read_only(channel_rows, row(material, interval));
  }

  template <class Word>
  [[nodiscard]] HOST_DEVICE auto total(Like<Word, uint32_t> material, Word interval) const {
    return channels(material, interval).total;
  }

  template <class Word>
  [[nodiscard]] HOST_DEVICE auto kerma(Like<Word, uint32_t> material, Word interval) const {
    return read_only(kerma_rows, row(material, interval));
  }
};
static_assert(std::is_trivially_copyable_v<PhotonTablesView>);

}  // namespace voxdose

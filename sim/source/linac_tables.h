#pragma once

#include <array>
#include <span>
#include <vector>

#include "sim/core/table_memory.h"
#include "sim/problem/linac.h"
#include "sim/source/linac_view.h"

namespace voxdose {

/// A collimator at one opening, for tracing rays on the host.
class StaticCollimator {
 public:
  StaticCollimator(const Collimator& collimator, const Opening& opening);

  /// The tungsten on a ray.
  [[nodiscard]] double g_cm2(RayAxis x, RayAxis y) const {
    return shape_.g_cm2(bounds_.data(), {edges_.data(), edges_.data(), 0}, x, y);
  }

 private:
  CollimatorShape shape_;
  std::vector<float> bounds_;
  std::vector<float> edges_;
};

/// The share of a spectrum's dose in water that passes tungsten without a collision, against its g/cm^2.
Curve tungsten_transmission(const Spectrum& spectrum);

/// What a beam's filter scatters, against the angle in radians from the target's ray. It is scattered once,
/// as in Ahnesjo, Med. Phys. 21, 1227 (1994).
struct ScatterLobe {
  Curve energy_fluence;  ///< These two are 1 straight ahead.
  Curve mean_energy;     ///< Weighted by the energy fluence.
  /// Of each source of scatter: its energy fluence straight ahead over that towards the isocentre.
  std::array<double, kScatterSources> peaks{};

  explicit ScatterLobe(const Head& head);
};

/// The number of histories that deliver a beam's monitor units.
double histories_delivered(const Linac& linac);
/// The area at the isocentre that is open, on average over the histories.
double mean_opening_cm2(const Linac& linac);
/// A bound on a particle's weight times its energy, over the top of the spectrum.
double largest_weight(const Linac& linac);

/// Owns linacs in the form that transport samples.
class LinacTables {
 public:
  /// The bins of the photons' spectrum and then, if there are any, of the electrons'.
  struct Bins {
    uint32_t first, count;
  };

  /// Returns the linac's index in the view.
  uint32_t add(const Linac& linac, Vec3 isocenter_in_voxels, std::span<const Bins> spectra);
  [[nodiscard]] bool is_empty() const { return linacs_.empty(); }
  [[nodiscard]] LinacsView view(TableMemory& memory) const;

 private:
  uint32_t add_numbers(std::span<const float> values);
  uint32_t add_choices(std::span<const double> weights);
  void add_sources(const Head& head, std::span<const Bins> spectra);
  /// Returns each one's share of the histories.
  std::vector<double> add_segments(const Linac& linac);

  std::vector<LinacParameters> linacs_;
  std::vector<VirtualSource> sources_;
  std::vector<LinacSegment> segments_;
  std::vector<AliasColumn> choices_;
  std::vector<float> numbers_;
};

}  // namespace voxdose

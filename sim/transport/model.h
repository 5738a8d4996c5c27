#pragma once

#include <memory>
#include <span>
#include <vector>

#include "sim/core/table_memory.h"
#include "sim/physics/photon/tables.h"
#include "sim/physics/proton/tables.h"
#include "sim/problem/problem.h"
#include "sim/source/sources.h"
#include "sim/tally/columns.h"
#include "sim/tally/region_tables.h"
#include "sim/transport/conversion_tables.h"
#include "sim/transport/field_tables.h"
#include "sim/transport/local_limits.h"
#include "sim/transport/model_view.h"
#include "sim/transport/step_policy.h"

namespace voxdose {

/// Owns every table that transport reads. It depends on the problem alone, never on how that is run.
class Model {
 public:
  /// The problem must be valid, and must outlive the model.
  explicit Model(const Problem& problem);
  /// Shares the tables of `like`. `copy` is a copy of its problem, which may then change.
  Model(Model like, const Problem& copy) : Model(std::move(like)) { problem_ = &copy; }

  /// Call it after a change to the problem's sources. Cut-offs, zones and the quantum depend on them, so it
  /// rebuilds each table whose inputs have changed. The model is then the same as a new one would be.
  void update();
  /// The same after a change to the voxels' densities too. It keeps the tables that depend only on materials.
  void update_densities();

  [[nodiscard]] ModelView view(TableMemory& memory) const;
  [[nodiscard]] RegionsView regions(TableMemory& memory) const { return regions_->view(memory.of(regions_)); }
  /// Null unless the problem has an influence matrix.
  [[nodiscard]] const std::shared_ptr<const Columns>& columns() const { return columns_; }
  [[nodiscard]] const SourceTables& sources() const { return *sources_; }
  [[nodiscard]] const Problem& problem() const { return *problem_; }

  [[nodiscard]] ModeFlags mode(bool analog) const;
  /// A GPU's memory for the stack of one history or, in lock step, for the pools and records of one warp.
  [[nodiscard]] std::size_t stack_bytes(bool analog) const;
  /// The voxels that are scored.
  [[nodiscard]] std::size_t voxel_count() const { return problem_->scored().grid.voxel_count(); }
  [[nodiscard]] double quantum_mev() const {
    return 1 / static_cast<double>(settings_.scores.quanta_per_mev);
  }
  [[nodiscard]] const TransportLimits& limits() const { return *limits_.tables; }

 private:
  /// Cached tables, with the inputs from the sources that they were built from.
  template <class Tables>
  struct Kept {
    std::shared_ptr<const Tables> tables;
    std::vector<double> inputs;

    template <class Make>
    void update(std::vector<double> new_inputs, Make make);
  };
  struct VoxelTables;
  struct ZoneTables;
  struct ChargedTables;
  struct ScoringTables;

  void update_scoring();
  void update_voxels(std::span<const float> attenuation_cm2_g, std::span<const float> kerma,
                     bool needs_media);
  void update_photons(double max_mev);
  void update_electrons(const StepPolicy& policy, double max_mev);
  void update_protons(const StepPolicy& policy);
  void update_showers(const StepPolicy& policy);
  [[nodiscard]] StoppingRatios ratios_for(std::span<const ElectronMedium> media) const;
  /// Returns a bound on the factors of conversion.h.
  [[nodiscard]] double largest_factor() const;

  const Problem* problem_;
  PhantomSurvey survey_;
  Sampling sampling_ = Sampling::kAnalog;  ///< Unless a run is analog.
  float spread_of_copies_ = 0;
  ModelView settings_{};  ///< Holds the view's numbers; `view` adds the pointers.
  std::shared_ptr<const RegionTables> regions_;
  std::shared_ptr<const ScoringTables> scoring_;  ///< Null without a scoring grid.
  std::shared_ptr<const FieldTables> field_;      ///< Null without a magnetic field.
  std::shared_ptr<const SourceTables> sources_;
  std::shared_ptr<const Columns> columns_;
  Kept<TransportLimits> limits_;
  Kept<VoxelTables> voxels_;
  Kept<PhotonTables> photons_;
  Kept<ZoneTables> zones_;
  Kept<LocalLimits> local_limits_;
  Kept<ChargedTables> electrons_;
  Kept<std::vector<float>> kinks_;  ///< FieldView::kink_spacings_cm.
  Kept<ProtonTables> protons_;
  Kept<StoppingRatios> proton_ratios_;
};

}  // namespace voxdose

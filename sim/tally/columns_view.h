#pragma once

#include "hashing/shared_table.h"
#include "sim/source/general_view.h"
#include "sim/tally/threshold.h"

namespace voxdose {

/// The columns of one entry of the sources: one, or a beam's beamlets with the first axis fastest.
struct EntryColumns {
  ColumnRange columns;
  uint32_t across = 1;  ///< Beamlets along the field's first axis, and along its second.
  uint32_t up = 1;
  float first_scale = 0;  ///< Beamlets per cm if the beam is parallel, and else per unit of a ray's slope.
  float second_scale = 0;
};

/// Tells which column a history belongs to, by repeating its first draws. So a matrix changes nothing in
/// transport, and any particle or kernel will do. Borrowed from a Columns.
struct ColumnsView {
  static constexpr uint32_t kNone = UINT32_MAX;

  GeneralSourcesView sources;
  const EntryColumns* entries;
  uint64_t seed;

  /// Returns the history's column, or kNone if that is not in `wanted`.
  [[nodiscard]] HOST_DEVICE uint32_t column_of(uint64_t history, ColumnRange wanted) const {
    Rng rng{.seed = seed, .history = history};
    const uint32_t index = sources.drawn.draw_entry(rng);
    const EntryColumns& entry = entries[index];
    if (entry.columns.end <= wanted.first || entry.columns.first >= wanted.end) return kNone;
    if (entry.columns.count() == 1) return entry.columns.first;

    const SourceParameters beam = read_only(sources.drawn.entries + index);
    const Emission ray = sources.aim(index, beam, rng);
    const Vec3 place = is_parallel(beam.emitter) ? (ray.position - beam.position) * sources.voxel_cm
                                                 : (1 / dot(ray.direction, beam.direction)) * ray.direction;
    const uint32_t column =
        entry.columns.first +
        beamlet(dot(place, beam.second_axis) * entry.second_scale, entry.up) * entry.across +
        beamlet(dot(place, beam.first_axis) * entry.first_scale, entry.across);
    return wanted.holds(column) ? column : kNone;
  }

 private:
  HOST_DEVICE static uint32_t beamlet(float from_centre, uint32_t count) {
    const auto width = static_cast<float>(count);
    return static_cast<uint32_t>(clamped(from_centre + width / 2, 0, width - 1));
  }
};

/// The voxels that have a row in an influence matrix. Borrowed from a Columns.
struct RowsView {
  /// A bit mask for each block of 64 voxels in which any has a row. It has no slots if all voxels have rows.
  SharedTable<uint64_t> blocks;

  [[nodiscard]] HOST_DEVICE bool has(uint32_t voxel) const {
    if (blocks.slots == nullptr) return true;
    const uint64_t* bits = blocks.find(voxel / 64);
    return bits != nullptr && (*bits >> voxel % 64 & 1) != 0;
  }
};

}  // namespace voxdose

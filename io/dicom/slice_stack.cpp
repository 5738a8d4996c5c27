#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "io/base/voxel_data.h"
#include "io/dicom/slice.h"

namespace voxdose::dicom {
namespace {

using namespace points;

constexpr double kRoundingMm = 0.011;  // Positions are often written with two decimals.
constexpr double kEvenShare = 0.02;    // Of a step: how far a slice may lie from its place in an even stack.
constexpr double kAlikeShare = 0.25;   // Of a pixel: how far two slices may disagree about their last pixel.
constexpr double kWideGap = 1.5;
constexpr double kHole = 2.5;  // Times the gaps on either side.

class Stacker {
 public:
  Stacker(const std::vector<ImageInstance>& files, std::string where)
      : files_(&files), where_(std::move(where)) {
    for (std::size_t i = 0; i < files.size(); ++i) {
      for (const Slice& slice : files[i].slices) slices_.emplace_back(slice).file = i;
    }
  }

  SliceStack stack(Notes& notes) {
    keep_alike(notes);
    normal_ = slices_[0].normal();
    std::ranges::sort(slices_, {}, [&](const Slice& slice) {
      return std::tuple(height_mm(slice), slice.file, slice.frame);
    });
    drop_copies(notes);
    if (slices_.size() < 2) {
      throw InputError(where_, "the series has only one slice, {}. Name the folder that holds them all.",
                       name(slices_[0]));
    }
    Lattice lattice = place(notes);
    return {std::move(lattice), std::move(slices_)};
  }

 private:
  [[nodiscard]] const ImageInstance& file(const Slice& slice) const { return (*files_)[slice.file]; }
  [[nodiscard]] double height_mm(const Slice& slice) const { return dot(slice.position_mm, normal_); }
  [[nodiscard]] double gap_mm(std::size_t i) const {
    return height_mm(slices_[i + 1]) - height_mm(slices_[i]);
  }
  [[nodiscard]] std::string name(const Slice& slice) const {
    const std::string text = file(slice).path.filename().string();
    return file(slice).slices.size() > 1 ? fmt::format("frame {} of {}", slice.frame + 1, text) : text;
  }

  [[nodiscard]] bool are_alike(const Slice& a, const Slice& b) const {
    const auto agree = [](const Point& step, const Point& other, int count) {
      return count * length(minus(step, other)) <= kAlikeShare * length(step);
    };
    return file(a).columns == file(b).columns && file(a).rows == file(b).rows &&
           agree(a.column_step_mm, b.column_step_mm, file(a).columns) &&
           agree(a.row_step_mm, b.row_step_mm, file(a).rows);
  }

  /// Some scanners put one overview across the slices into the series, and do not mark it as a localizer.
  void keep_alike(Notes& notes) {
    const Slice typical = slices_.size() > 2 && !are_alike(slices_[0], slices_[1]) ? slices_[2] : slices_[0];
    const auto odd =
        std::ranges::partition(slices_, [&](const Slice& slice) { return are_alike(typical, slice); });
    if (odd.empty()) return;
    if (odd.size() > 1 || std::abs(dot(typical.normal(), odd[0].normal())) > 0.5) {
      throw InputError(where_,
                       "{} and {} differ in orientation, pixel spacing or size, so the series is not one "
                       "volume. Keep only the slices of one scan in the folder.",
                       name(typical), name(odd[0]));
    }
    notes.push_back(
        fmt::format("{}: {} lies across the other slices, and is left out.", where_, name(odd[0])));
    slices_.pop_back();
  }

  void drop_copies(Notes& notes) {
    const auto copies = std::ranges::unique(slices_, [&](const Slice& a, const Slice& b) {
      if (std::abs(height_mm(b) - height_mm(a)) > 1e-3 * length(a.column_step_mm)) return false;
      if (file(a).instance_uid == file(b).instance_uid && !file(a).instance_uid.empty() && a.frame == b.frame)
        return true;
      throw InputError(where_,
                       "{} and {} are different images at the same position, so the series is ambiguous: it "
                       "may hold several phases or acquisitions. Keep only one of them in the folder.",
                       name(a), name(b));
    });
    if (!copies.empty())
      notes.push_back(fmt::format("{}: left out {} second copies of slices.", where_, copies.size()));
    slices_.erase(copies.begin(), copies.end());
  }

  [[nodiscard]] double widest_gap_beside_mm(std::size_t i) const {
    return std::max(i > 0 ? gap_mm(i - 1) : 0, i + 2 < slices_.size() ? gap_mm(i + 1) : 0);
  }

  /// By how much the instance numbers differ across a gap. 0 if they are not known.
  [[nodiscard]] double number_step(std::size_t i) const {
    const auto& low = slices_[i].instance_number;
    const auto& high = slices_[i + 1].instance_number;
    return low && high ? std::abs(*high - *low) : 0;
  }

  /// A change of spacing lasts for several slices, or comes with thicker ones. A missing slice does neither,
  /// or skips a number.
  [[nodiscard]] bool seems_to_lack_slice(std::size_t i, std::size_t narrowest) const {
    const double gap = gap_mm(i);
    if (gap < kWideGap * gap_mm(narrowest)) return false;
    const bool is_whole_multiple = std::abs(gap / gap_mm(narrowest) - number_step(i)) < 0.1;
    if (number_step(narrowest) == 1 && is_whole_multiple) return true;

    const double thickness = (slices_[i].thickness_mm + slices_[i + 1].thickness_mm) / 2;
    const double thinnest = std::min(slices_[narrowest].thickness_mm, slices_[narrowest + 1].thickness_mm);
    const bool is_lone = gap >= kWideGap * widest_gap_beside_mm(i);
    if (thinnest <= 0) return is_lone;
    if (is_lone) return thickness <= thinnest || gap > (1 + kEvenShare) * thickness;
    return gap >= kWideGap * thickness && gap_mm(narrowest) < kWideGap * thinnest;
  }

  void check_gaps(Notes& notes) const {
    std::size_t narrowest = 0;
    for (std::size_t i = 0; i + 1 < slices_.size(); ++i) {
      if (gap_mm(i) < gap_mm(narrowest)) narrowest = i;
    }
    bool is_noted = false;
    for (std::size_t i = 0; i + 1 < slices_.size(); ++i) {
      if (!seems_to_lack_slice(i, narrowest)) continue;
      // Consecutive numbers show that the scan was made so, but cannot fill a hole of several slices.
      if (number_step(i) == 1 && gap_mm(i) < kHole * widest_gap_beside_mm(i)) {
        if (!std::exchange(is_noted, true)) {
          notes.push_back(fmt::format(
              "{}: {} and {} lie {:.4g} mm apart, and others {:.4g} mm. Their numbers are consecutive, so no "
              "slice is taken to be missing.",
              where_, name(slices_[i]), name(slices_[i + 1]), gap_mm(i), gap_mm(narrowest)));
        }
        continue;
      }
      throw InputError(
          where_,
          "a slice is missing between {} and {}: they lie {:.4g} mm apart, and others {:.4g} mm. "
          "Copy the whole series again.",
          name(slices_[i]), name(slices_[i + 1]), gap_mm(i), gap_mm(narrowest));
    }
  }

  [[nodiscard]] Lattice place(Notes& notes) const {
    const Slice& first = slices_.front();
    const std::array<std::int64_t, 3> sizes = {file(first).columns, file(first).rows, std::ssize(slices_)};
    // From the positions, since a tilted gantry steps along the couch and not along the normal.
    const Point step_mm =
        scaled(minus(slices_.back().position_mm, first.position_mm), 1 / static_cast<double>(sizes[2] - 1));
    Lattice lattice{.shape = checked_shape(sizes, where_),
                    .origin_cm = scaled(first.position_mm, kCmPerMm),
                    .step_cm = {scaled(first.column_step_mm, kCmPerMm), scaled(first.row_step_mm, kCmPerMm),
                                scaled(step_mm, kCmPerMm)}};

    const double rise_mm = dot(step_mm, normal_);
    const double tolerance = std::clamp(kRoundingMm / rise_mm, kEvenShare, 0.1);
    std::vector<double> centres;
    bool is_even = true;
    for (const Slice& slice : slices_) {
      const Point offset = minus(slice.position_mm, first.position_mm);
      const double centre = dot(offset, normal_) / rise_mm;
      const double aside_mm = length(minus(offset, scaled(step_mm, centre)));
      if (aside_mm > kAlikeShare * length(first.column_step_mm) + kRoundingMm) {
        throw InputError(where_,
                         "{} lies {:.3g} mm aside from the line between the first slice and the last, so the "
                         "series is not one volume. Keep only the slices of one scan in the folder.",
                         name(slice), aside_mm);
      }
      is_even = is_even && std::abs(centre - static_cast<double>(centres.size())) <= tolerance;
      centres.push_back(centre);
    }
    if (is_even) return lattice;

    check_gaps(notes);
    std::vector<double>& faces = lattice.faces[2];
    faces.push_back(1.5 * centres[0] - 0.5 * centres[1]);
    for (std::size_t i = 0; i + 1 < centres.size(); ++i) faces.push_back((centres[i] + centres[i + 1]) / 2);
    faces.push_back(2 * centres.back() - faces.back());
    return lattice;
  }

  const std::vector<ImageInstance>* files_;
  std::string where_;
  std::vector<Slice> slices_;
  Point normal_{};
};

}  // namespace

SliceStack stack_slices(const std::vector<ImageInstance>& files, const std::string& where, Notes& notes) {
  return Stacker(files, where).stack(notes);
}

}  // namespace voxdose::dicom

#include "sim/setup/solids/solid_union.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace voxdose {
namespace {

class SolidUnion final : public Solid {
 public:
  explicit SolidUnion(std::vector<SharedSolid> parts) : parts_(std::move(parts)) {
    for (const SharedSolid& part : parts_)
      bounds_ = enclosing(enclosing(bounds_, part->bounds().min_cm), part->bounds().max_cm);
  }

  [[nodiscard]] BoxShape bounds() const override { return bounds_; }

  /// Accurate to about 1%.
  [[nodiscard]] double volume_cm3() const override {
    constexpr int kLinesAcross = 200;
    const auto at = [&](std::size_t axis, int line) {
      return std::lerp(bounds_.min_cm[axis], bounds_.max_cm[axis], (line + 0.5) / kLinesAcross);
    };
    double length_cm = 0;
    for (int line = 0; line < kLinesAcross * kLinesAcross; ++line) {
      const Crossings crossings = crossings_at(at(1, line % kLinesAcross), at(2, line / kLinesAcross));
      for (std::size_t i = 1; i < crossings.size(); i += 2) length_cm += crossings[i] - crossings[i - 1];
    }
    const Point size_cm = points::minus(bounds_.max_cm, bounds_.min_cm);
    return length_cm * size_cm[1] * size_cm[2] / (kLinesAcross * kLinesAcross);
  }

  [[nodiscard]] bool holds(const Point& point_cm) const override {
    return std::ranges::any_of(parts_, [&](const SharedSolid& part) { return part->holds(point_cm); });
  }

  [[nodiscard]] Crossings crossings_at(double y_cm, double z_cm) const override {
    std::vector<std::pair<double, double>> stretches;
    for (const SharedSolid& part : parts_) {
      const Crossings own = part->crossings_at(y_cm, z_cm);
      for (std::size_t i = 1; i < own.size(); i += 2) stretches.emplace_back(own[i - 1], own[i]);
    }
    std::ranges::sort(stretches);
    Crossings crossings;
    for (const auto& [from_cm, to_cm] : stretches) {
      if (!crossings.empty() && from_cm <= crossings.back()) {
        crossings.back() = std::max(crossings.back(), to_cm);
      } else {
        crossings.insert(crossings.end(), {from_cm, to_cm});
      }
    }
    return crossings;
  }

  [[nodiscard]] Breaks breaks_along_z() const override {
    return joined(2, [](const Solid& part) { return part.breaks_along_z(); });
  }
  [[nodiscard]] Breaks breaks_along_y(double z_cm) const override {
    return joined(1, [&](const Solid& part) { return part.breaks_along_y(z_cm); });
  }

 private:
  template <class BreaksOf>
  [[nodiscard]] Breaks joined(std::size_t axis, BreaksOf breaks_of) const {
    Breaks all{{}, true};
    for (const SharedSolid& part : parts_) {
      const Breaks own = breaks_of(*part);
      all.at_cm.insert(all.at_cm.end(), own.at_cm.begin(), own.at_cm.end());
      all.at_cm.insert(all.at_cm.end(), {part->bounds().min_cm[axis], part->bounds().max_cm[axis]});
      all.are_only_changes = all.are_only_changes && own.are_only_changes;
    }
    return all;
  }

  std::vector<SharedSolid> parts_;
  BoxShape bounds_ = kNoBox;
};

}  // namespace

SharedSolid union_of(std::vector<SharedSolid> parts) {
  return parts.size() == 1 ? parts.front() : std::make_shared<const SolidUnion>(std::move(parts));
}

}  // namespace voxdose

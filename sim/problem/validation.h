#pragma once

// What the checks of a problem and those of its sources share.

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>

#include "sim/core/input_error.h"
#include "sim/core/text.h"
#include "sim/problem/problem.h"

namespace voxdose::validation {

inline constexpr double kRounding = 1e-5;  // Values may have passed through a float.

/// The name of the field that is being checked. Conditions are written so that a NaN fails them.
struct Field {
  std::string name;

  template <class Key>
  Field operator/(const Key& key) const {
    return {fmt::format("{}/{}", name, key)};
  }
  template <class... Args>
  void require(bool holds, fmt::format_string<Args...> format, Args&&... args) const {
    if (!holds) throw FieldError(name, format, std::forward<Args>(args)...);
  }
  void require_within(double value, double least, double most) const {
    require(value >= least && value <= most, kOutOfRange, value, least, most);
  }
};

inline bool is_amount(double value) { return std::isfinite(value) && value >= 0; }
inline bool is_place(const Point& cm) { return points::length(cm) <= 10 * kMaxLengthCm; }
inline bool is_unit(const Point& vector) { return std::abs(points::length(vector) - 1) < kRounding; }

template <class Items, class Weight = std::identity>
void check_weights(const Items& items, const Field& field, Weight weight = {}) {
  field.require(std::ranges::all_of(items, is_amount, weight) &&
                    std::ranges::any_of(
                        items, [](double value) { return value > 0; }, weight),
                "the weights must be finite and not negative, and at least one must be above 0.");
}

void check_material(const Material& material, const Field& field);
void check_source(const Source& source, const Problem& problem, const Field& field);

}  // namespace voxdose::validation

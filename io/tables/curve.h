#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/problem/source.h"

namespace voxdose {

/// The names that a table's two columns may have, as keys and in a file's header.
struct CurveColumns {
  std::vector<std::string_view> x;
  std::vector<std::string_view> y;
};

struct NamedCurve {
  std::string_view x_name;
  Curve curve;  ///< Two points or more. No y is negative.
};

inline constexpr double kMaxCurveValue = 1e12;

/// Takes x in either order. Throws InputError, naming `where_point` of the point's index.
Curve checked_curve(Curve curve, const std::function<std::string(std::size_t)>& where_point);

NamedCurve parse_curve(std::string_view text, const std::string& file_name, const CurveColumns& columns);

}  // namespace voxdose

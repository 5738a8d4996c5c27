#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace voxdose {

inline constexpr std::size_t kMaxMatrixSide = 2048;
inline constexpr std::size_t kMaxMatrixBytes = 64'000'000;

struct Matrix {
  std::size_t columns = 0;
  std::vector<double> values;  ///< Row by row; never empty.
};

/// A table of equal rows of numbers, with no labels. Throws InputError.
Matrix parse_matrix(std::string_view text, const std::string& file_name);

}  // namespace voxdose

#pragma once

// What every reader of a result starts with. Private to io/result.

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "io/result/chunked_grid.h"
#include "sim/result/run_record.h"

namespace voxdose::hdf5 {

/// Calls `read` with the root group. Throws InputError if the file is not a result, has a newer format, or is
/// damaged, which is what an H5::Exception from `read` is taken to mean.
void with_result(const std::filesystem::path& path, const std::function<void(const H5::Group&)>& read);

/// Reads the run's record, except for the part that /sums holds.
RunRecord read_record(const H5::Group& root);
Grid read_grid(const H5::Group& root);

template <class T>
std::vector<T> read_values(const H5::Group& root, const char* name, const Grid& grid) {
  const H5::DataSet dataset = root.openDataSet(name);
  require(has_shape(dataset, grid), "/" + std::string(name) + " has another shape than /dose");
  std::vector<T> values(grid.voxel_count());
  dataset.read(values.data(), type_of<T>());
  require(std::ranges::all_of(values, [](T value) { return std::isfinite(value) && value >= 0; }),
          "/" + std::string(name) + " has values that are negative or not finite");
  return values;
}

}  // namespace voxdose::hdf5

#include <gtest/gtest.h>
#include <matio.h>

#include <filesystem>

#include "io/exchange/export_formats.h"
#include "tests/io/fixtures.h"

namespace voxdose {
namespace {

/// SciPy checks the usual version, and cannot read this one.
TEST(MatFile, ALargeMatrixGoesInVersion73) {
  InfluenceMatrix matrix;
  matrix.grid = {{3, 2, 2}, {1, 1, 1}, {}};
  matrix.layout = {.source = {0, 0}, .part = {0, 1}};
  matrix.histories = {10, 20};
  matrix.voxels = {.rows = 12,
                   .starts = {0, 2, 3},
                   .indices = {1, 3, 11},
                   .dose = {1.5, 2.5, 3.5},
                   .uncertainty = {0, 0, 0}};
  const ScratchFolder folder;
  const std::filesystem::path path = folder.path() / "dij.mat";
  write_mat(path, matrix, 1, false, 10);

  mat_t* file = Mat_Open(path.c_str(), MAT_ACC_RDONLY);
  ASSERT_NE(file, nullptr);
  EXPECT_EQ(Mat_GetVersion(file), MAT_FT_MAT73);
  matvar_t* dij = Mat_VarRead(file, "dij");
  ASSERT_NE(dij, nullptr);
  const matvar_t* stored = Mat_VarGetCell(Mat_VarGetStructFieldByName(dij, "physicalDose", 0), 0);
  ASSERT_EQ(stored->class_type, MAT_C_SPARSE);
  EXPECT_EQ(std::vector(stored->dims, stored->dims + 2), (std::vector<std::size_t>{12, 2}));
  const auto* sparse = static_cast<const mat_sparse_t*>(stored->data);
  const auto* values = static_cast<const double*>(sparse->data);
  EXPECT_EQ(std::vector(sparse->jc, sparse->jc + sparse->njc), (std::vector<mat_uint32_t>{0, 2, 3}));
  EXPECT_EQ(std::vector(sparse->ir, sparse->ir + sparse->nir), (std::vector<mat_uint32_t>{1, 2, 11}));
  EXPECT_EQ(std::vector(values, values + sparse->ndata), (std::vector{2.5, 1.5, 3.5}));
  Mat_VarFree(dij);
  Mat_Close(file);
}

}  // namespace
}  // namespace voxdose

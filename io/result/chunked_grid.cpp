#include "io/result/chunked_grid.h"

#include <zlib.h>

#include <algorithm>
#include <cstring>

namespace voxdose::hdf5 {
namespace {

using Extent = std::array<hsize_t, 3>;  // z, y, x

constexpr hsize_t kMaxChunkEdge = 32;
constexpr std::size_t kChunksAtOnce = 64;
constexpr std::size_t kChecksumBytes = 4;
constexpr int kDeflateLevel = 1;
constexpr std::uint32_t kSkipDeflate = 1;  // A chunk's mask of the filters not applied to it.

/// Monte Carlo noise does not compress, and trying takes far longer than writing it. So a chunk is compressed
/// only if its values come in runs of this mean length.
constexpr std::size_t kMinMeanRun = 32;

hsize_t divide_up(hsize_t a, hsize_t b) { return (a + b - 1) / b; }

/// HDF5's checksum, which a chunk that is written directly must bring along: Fletcher's two sums modulo
/// 65535, of big-endian 16-bit words. The library verifies it on every read.
std::uint32_t fletcher32(std::span<const Bytef> bytes) {
  std::uint64_t first = 0;  // A chunk is too small to overflow these.
  std::uint64_t second = 0;
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
    first += static_cast<std::uint64_t>(bytes[i] << 8 | bytes[i + 1]);
    second += first;
  }
  if (bytes.size() % 2 != 0) {
    first += static_cast<std::uint64_t>(bytes.back() << 8);
    second += first;
  }
  const auto fold = [](std::uint64_t sum) { return sum == 0 ? 0 : (sum - 1) % 65535 + 1; };
  return static_cast<std::uint32_t>(fold(second) << 16 | fold(first));
}

class ChunkLayout {
 public:
  explicit ChunkLayout(const Grid& grid) {
    for (std::size_t i = 0; i < 3; ++i) {
      shape_[i] = static_cast<hsize_t>(grid.shape[2 - i]);
      counts_[i] = divide_up(shape_[i], kMaxChunkEdge);
      edges_[i] = divide_up(shape_[i], counts_[i]);  // Evenly, since a chunk that overhangs is stored whole.
    }
  }

  [[nodiscard]] const Extent& shape() const { return shape_; }
  [[nodiscard]] const Extent& edges() const { return edges_; }
  [[nodiscard]] std::size_t chunk_count() const { return counts_[0] * counts_[1] * counts_[2]; }
  [[nodiscard]] std::size_t chunk_size() const { return edges_[0] * edges_[1] * edges_[2]; }
  [[nodiscard]] Extent origin(std::size_t chunk) const {
    return {chunk / counts_[2] / counts_[1] * edges_[0], chunk / counts_[2] % counts_[1] * edges_[1],
            chunk % counts_[2] * edges_[2]};
  }

  /// Calls `visit` with the number of each row's first voxel, and with that row's part of `values`.
  template <class T>
  void for_each_row(const Extent& origin, std::span<T> values, const RowSource<T>& visit) const {
    for (hsize_t z = 0; z < std::min(edges_[0], shape_[0] - origin[0]); ++z) {
      for (hsize_t y = 0; y < std::min(edges_[1], shape_[1] - origin[1]); ++y) {
        visit(((origin[0] + z) * shape_[1] + origin[1] + y) * shape_[2] + origin[2],
              values.subspan((z * edges_[1] + y) * edges_[2], std::min(edges_[2], shape_[2] - origin[2])));
      }
    }
  }

 private:
  Extent shape_{};
  Extent edges_{};
  Extent counts_{};
};

template <class T>
class ChunkBuffer {
 public:
  explicit ChunkBuffer(std::size_t size) : values_(size), stored_(size * sizeof(T) + kChecksumBytes) {}

  /// Calls nothing of HDF5, which only one thread may use.
  void encode(const ChunkLayout& layout, std::size_t chunk, T fill, const RowSource<T>& source) {
    origin_ = layout.origin(chunk);
    std::ranges::fill(values_, fill);
    layout.for_each_row(origin_, std::span(values_), source);

    std::size_t changes = 0;
    for (std::size_t i = 1; i < values_.size(); ++i) changes += values_[i] != values_[i - 1] ? 1 : 0;
    is_empty_ = changes == 0 && values_[0] == fill;
    if (is_empty_) return;
    const std::size_t bytes = values_.size() * sizeof(T);
    stored_bytes_ = bytes / 2;
    is_packed_ = changes * kMinMeanRun < values_.size() &&
                 compress2(stored_.data(), &stored_bytes_, reinterpret_cast<const Bytef*>(values_.data()),
                           bytes, kDeflateLevel) == Z_OK;
    if (!is_packed_) {
      std::memcpy(stored_.data(), values_.data(), bytes);
      stored_bytes_ = bytes;
    }
    const std::uint32_t checksum = fletcher32(std::span(stored_).first(stored_bytes_));
    for (std::size_t i = 0; i < kChecksumBytes; ++i)
      stored_[stored_bytes_++] = static_cast<Bytef>(checksum >> 8 * i);
  }

  void write(const H5::DataSet& dataset) const {
    if (is_empty_) return;
    check(H5Dwrite_chunk(dataset.getId(), H5P_DEFAULT, is_packed_ ? 0 : kSkipDeflate, origin_.data(),
                         stored_bytes_, stored_.data()),
          "H5Dwrite_chunk");
  }

 private:
  std::vector<T> values_;
  std::vector<Bytef> stored_;  ///< The chunk as the file has it, then its checksum.
  uLongf stored_bytes_ = 0;
  Extent origin_{};
  bool is_empty_ = true;
  bool is_packed_ = false;
};

}  // namespace

template <class T>
H5::DataSet write_grid(const H5::Group& group, const char* name, const Grid& grid, T fill,
                       const RowSource<T>& source) {
  const ChunkLayout layout(grid);
  const H5::DSetCreatPropList properties;
  properties.setChunk(3, layout.edges().data());
  properties.setFillValue(type_of<T>(), &fill);
  properties.setDeflate(kDeflateLevel);
  properties.setFletcher32();
  H5::DataSet dataset =
      group.createDataSet(name, type_of<T>(), H5::DataSpace(3, layout.shape().data()), properties);

  std::vector buffers(std::min(kChunksAtOnce, layout.chunk_count()), ChunkBuffer<T>(layout.chunk_size()));
  for (std::size_t first = 0; first < layout.chunk_count(); first += buffers.size()) {
    const std::size_t count = std::min(buffers.size(), layout.chunk_count() - first);
#pragma omp parallel for schedule(dynamic) if (count > 1)
    for (std::size_t i = 0; i < count; ++i) buffers[i].encode(layout, first + i, fill, source);
    for (std::size_t i = 0; i < count; ++i) buffers[i].write(dataset);
  }
  return dataset;
}

std::array<hsize_t, 3> shape_of(const H5::DataSet& dataset) {
  const H5::DataSpace space = dataset.getSpace();
  check(space.getSimpleExtentNdims() == 3 ? 0 : -1, "reading a grid's shape");
  Extent shape{};
  space.getSimpleExtentDims(shape.data());
  return shape;
}

bool has_shape(const H5::DataSet& dataset, const Grid& grid) {
  return shape_of(dataset) == ChunkLayout(grid).shape();
}

void read_words(const H5::DataSet& dataset, const Grid& grid, const RowSource<std::uint64_t>& sink) {
  require(has_shape(dataset, grid), "a grid has another shape than /dose");
  const ChunkLayout layout(grid);
  const H5::DataSpace in_file = dataset.getSpace();
  const H5::DataSpace in_memory(3, layout.edges().data());
  std::vector<std::uint64_t> values(layout.chunk_size());
  for (std::size_t chunk = 0; chunk < layout.chunk_count(); ++chunk) {
    const Extent origin = layout.origin(chunk);
    Extent size{};
    for (std::size_t i = 0; i < 3; ++i) size[i] = std::min(layout.edges()[i], layout.shape()[i] - origin[i]);
    in_file.selectHyperslab(H5S_SELECT_SET, size.data(), origin.data());
    in_memory.selectHyperslab(H5S_SELECT_SET, size.data(), Extent{}.data());
    dataset.read(values.data(), type_of<std::uint64_t>(), in_memory, in_file);
    layout.for_each_row(origin, std::span(values), sink);
  }
}

template H5::DataSet write_grid(const H5::Group&, const char*, const Grid&, double, const RowSource<double>&);
template H5::DataSet write_grid(const H5::Group&, const char*, const Grid&, float, const RowSource<float>&);
template H5::DataSet write_grid(const H5::Group&, const char*, const Grid&, std::uint8_t,
                                const RowSource<std::uint8_t>&);
template H5::DataSet write_grid(const H5::Group&, const char*, const Grid&, std::uint64_t,
                                const RowSource<std::uint64_t>&);

}  // namespace voxdose::hdf5

#include "tests/hashing/shared_tables.h"

#include <future>

#include "hashing/device_table.cuh"

namespace voxdose {

static_assert(kManyKeys > DeviceTable<uint64_t>::kEntriesAtOnce, "a test must take entries in several parts");

std::string why_no_gpu() {
  cudaFuncAttributes attributes{};
  const cudaError_t status =
      cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(on_gpu::find_keys<uint64_t>));
  return status == cudaSuccess ? "" : cudaGetErrorString(status);
}

TableRun run_on_gpu(const HostTable<uint64_t>& start, std::span<const Total> amounts,
                    std::span<const uint64_t> queries, KeepOdd keep) {
  DeviceTable<uint64_t> table(start.slots(), start.shape(), start.size());
  table.add(DeviceArray<Total>(amounts).data(), amounts.size());
  TableRun run{.size = table.size(), .capacity = table.shape().capacity, .answers = {}, .sorted = {}};
  const DeviceArray<uint64_t> keys(queries);
  const DeviceArray<Lookup<uint64_t>> answers(queries.size());
  table.find(keys.data(), keys.size(), answers.data());
  run.answers.resize(queries.size());
  answers.download(run.answers);

  // The entries must outlast further use of the table, which may keep nothing but what it gets next.
  table.start_taking(run.sorted, keep);
  const std::vector<Total> later{{12, 34}};
  table.add(DeviceArray<Total>(later).data(), later.size());
  table.resize(table.shape().doubled());
  std::async(std::launch::async, [&] { table.finish_taking(run.sorted); }).get();
  std::vector<Total> rest;
  table.take_sorted(rest);
  run.size_after_taking = table.size() + rest.size() - std::ranges::count(rest, later[0]);
  return run;
}

}  // namespace voxdose

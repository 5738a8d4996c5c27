// Times the device-wide table beside sorting and reducing the same amounts, and prints a Markdown table.

#include <chrono>
#include <cstdio>
#include <cub/device/device_reduce.cuh>
#include <cuda/std/functional>
#include <exception>

#include "hashing/device_table.cuh"

namespace voxdose {
namespace {

using Total = TableEntry<uint64_t>;

constexpr uint64_t kSlots = uint64_t{1} << 27;  // 2 GB, which no cache holds.
constexpr uint64_t kRepeats = 4;                // Amounts for each key.

/// The keys are random, and each comes again after all the others.
__global__ void make_amounts(uint64_t first_key, uint64_t distinct, uint64_t count, Total* amounts,
                             uint64_t* keys, uint32_t* values) {
  const uint64_t index = on_gpu::item_index();
  if (index >= count) return;
  keys[index] = mix_key(first_key + index % distinct);
  values[index] = 1;
  amounts[index] = {keys[index], 1};
}

/// In billions a second.
template <class Work>
double rate(uint64_t count, Work work) {
  check_table_call(cudaDeviceSynchronize());
  const auto start = std::chrono::steady_clock::now();
  work();
  check_table_call(cudaDeviceSynchronize());
  return 1e-9 * static_cast<double>(count) /
         std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double sort_and_reduce_rate(const DeviceArray<uint64_t>& keys, const DeviceArray<uint32_t>& values) {
  const auto count = static_cast<uint32_t>(keys.size());
  SlotSorter sorter;
  const DeviceArray<uint64_t> distinct_keys(count);
  const DeviceArray<uint64_t> totals(count);
  const DeviceArray<uint32_t> distinct(1);
  DeviceArray<char> workspace;
  const auto once = [&] {
    check_table_call(cudaMemcpy(sorter.keys_for(count), keys.data(), keys.bytes(), cudaMemcpyDeviceToDevice));
    return rate(count, [&] {
      const uint32_t* sorted = sorter.sort(values.data(), count);
      std::size_t needed = 0;
      const auto reduce = [&](void* memory) {
        check_table_call(cub::DeviceReduce::ReduceByKey(memory, needed, sorter.sorted_keys(),
                                                        distinct_keys.data(), sorted, totals.data(),
                                                        distinct.data(), cuda::std::plus<uint64_t>{}, count));
      };
      reduce(nullptr);
      workspace.require(needed);
      reduce(workspace.data());
    });
  };
  once();  // It allocates.
  return once();
}

void print_row(double load, bool warming_up) {
  const auto distinct = static_cast<uint64_t>(load * kSlots);
  const uint64_t count = kRepeats * distinct;
  const DeviceArray<Total> amounts(count);
  const DeviceArray<uint64_t> keys(count);
  const DeviceArray<uint32_t> values(count);
  const DeviceArray<Lookup<uint64_t>> answers(distinct);
  on_gpu::launch(make_amounts, count, 0, distinct, count, amounts.data(), keys.data(), values.data());

  DeviceTable<uint64_t> table({kSlots, 0.95});
  const double inserting = rate(distinct, [&] { table.add(amounts.data(), distinct); });
  const double adding =
      rate(count - distinct, [&] { table.add(amounts.data() + distinct, count - distinct); });
  const double finding = rate(distinct, [&] { table.find(keys.data(), distinct, answers.data()); });
  if (table.size() != distinct || table.shape().capacity != kSlots || answers.front().value != kRepeats)
    throw std::logic_error("the table is not as it should be");
  const double sorting = sort_and_reduce_rate(keys, values);
  on_gpu::launch(make_amounts, count, distinct, distinct, count, amounts.data(), keys.data(), values.data());
  const double missing = rate(distinct, [&] { table.find(keys.data(), distinct, answers.data()); });
  if (!warming_up) {
    std::printf("| %.1f | %.2f | %.2f | %.2f | %.2f | %.2f |\n", load, inserting, adding, finding, missing,
                sorting);
  }
}

}  // namespace
}  // namespace voxdose

int main() try {
  voxdose::print_row(0.01, true);
  std::puts("| Load | Insert a new key | Add to a key | Find a key | Miss a key | Sort and reduce |");
  std::puts("|--:|--:|--:|--:|--:|--:|");
  for (const double load : {0.5, 0.9}) voxdose::print_row(load, false);
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}

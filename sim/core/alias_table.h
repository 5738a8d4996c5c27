#pragma once

#include <span>
#include <vector>

#include "sim/core/lanes.h"

namespace voxdose {

/// One column of Walker's alias table, which draws from any discrete law with one look-up.
template <class F>
struct alignas(2 * sizeof(F)) AliasColumnOf {
  Like<F, uint32_t> threshold;  ///< A word below it keeps the column's own index.
  Like<F, uint32_t> other;
};
using AliasColumn = AliasColumnOf<float>;

/// The weights are not negative, and not all zero.
std::vector<AliasColumn> make_alias_table(std::span<const double> weights);

/// Draws an index from one random word. The word's leading part picks the column, and what is left of it
/// picks within the column.
template <class Word>
HOST_DEVICE Word sample_alias(const AliasColumn* columns, uint32_t count, Word word) {
  const auto [within, index] = wide_product(word, count);
  const auto column = read_only(columns, index);
  return choose(within < column.threshold, index, column.other);
}

/// Draws an index from two random words, for a table of so many columns that one word would be too coarse.
HOST_DEVICE uint32_t sample_alias(const AliasColumn* columns, uint32_t count, uint32_t first,
                                  uint32_t second) {
  const uint64_t product = uint64_t{first} * count + (uint64_t{second << 16} * count >> 32);
  const auto index = static_cast<uint32_t>(product >> 32);
  const AliasColumn column = read_only(columns + index);
  return second < column.threshold ? index : column.other;
}

}  // namespace voxdose

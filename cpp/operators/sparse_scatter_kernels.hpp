// The products of sparse columns with a strip: a few columns that are held densely.
#pragma once

#include <cstdint>
#include <span>

#include "platform/isa.hpp"
#include "platform/sizes.hpp"

namespace hebbpca {

constexpr Index strip_width = 16;  // two cache lines. Strips of 32 and 64 were no faster.

// An entry in its column's list.
struct ListedEntry {
  double value;
  std::int32_t row;
  std::uint32_t position;  // among the rare entries of all the rows, if it is one
};

template <Isa isa>
struct ScatterKernels {
  // sums += EᵀS. Column j of E has the entries starts[j] to starts[j + 1]. The rows of the strip
  // S, and those of the sums, lie end to end.
  static void add_products(std::span<const Index> starts, const ListedEntry* entries,
                           const double* strip, double* sums);
};

}  // namespace hebbpca

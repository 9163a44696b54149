#include "operators/sparse_scatter_kernels.hpp"

#include "platform/simd.hpp"

namespace hebbpca {

template <Isa isa>
void ScatterKernels<isa>::add_products(std::span<const Index> starts, const ListedEntry* entries,
                                       const double* strip, double* sums) {
  constexpr Index L = lanes<double>, n_packs = strip_width / L;
  for (Index j = 0; j + 1 < std::ssize(starts); ++j) {
    const Index end = starts[j + 1];
    if (starts[j] == end) continue;
    Pack<double> totals[n_packs] = {};
    for (Index e = starts[j]; e < end; ++e) {
      const double* const row = strip + entries[e].row * strip_width;
#pragma GCC unroll 8
      for (Index v = 0; v < n_packs; ++v) totals[v] += entries[e].value * load(row + v * L);
    }
    double* const to = sums + j * strip_width;
#pragma GCC unroll 8
    for (Index v = 0; v < n_packs; ++v) store(to + v * L, load(to + v * L) + totals[v]);
  }
}

template struct ScatterKernels<this_isa>;

}  // namespace hebbpca

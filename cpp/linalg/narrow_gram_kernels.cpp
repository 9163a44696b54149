#include "linalg/narrow_gram_kernels.hpp"

#include "platform/simd.hpp"

namespace hebbpca {

// A block of the sum stays in registers down all of A's rows. A block that would pass the edge is
// moved back, and only its new entries are added.
template <Isa isa, class T>
bool NarrowGramKernels<isa, T>::add(In<T> A, View<double> sum) {
  constexpr Index L = lanes<T>, height = 2 * L, width = register_count / 4;
  const Index n = A.cols();
  if (n < std::max(height, width)) return false;
  for (Index top = 0; top < n; top += height)
    for (Index left = 0; left < std::min(top + height, n); left += width) {
      const Index i0 = std::min(top, n - height), j0 = std::min(left, n - width);
      Pack<T> sums[width][2]{};
      for (Index row = 0; row < A.rows(); ++row) {
        const T* const a = A.row(row);
        const Pack<T> upper = in_register(load(a + i0)), lower = in_register(load(a + i0 + L));
#pragma GCC unroll 8
        for (Index j = 0; j < width; ++j) {
          const Pack<T> factor = in_register(broadcast(a[j0 + j]));
          sums[j][0] += upper * factor;
          sums[j][1] += lower * factor;
        }
      }
      T block[width][height];
#pragma GCC unroll 8
      for (Index j = 0; j < width; ++j) {
        store(block[j], sums[j][0]);
        store(block[j] + L, sums[j][1]);
      }
      for (Index j = left; j < j0 + width; ++j)
        for (Index i = std::max(top, j); i < i0 + height; ++i)
          sum.col(j)[i] += block[j - j0][i - i0];
    }
  return true;
}

template struct NarrowGramKernels<this_isa, float>;
template struct NarrowGramKernels<this_isa, double>;

}  // namespace hebbpca

// Dense products for a batch. BLAS copies both operands and scales the result before it starts,
// which at a network's sizes costs as much as the arithmetic. Here A is read where it lies.
#include "network/kernels.hpp"
#include "network/packs.hpp"

namespace hebbpca::network {
namespace {

constexpr Index max_depth = 192;  // a panel of B this deep stays in the first-level cache
constexpr int max_packs = 3;

struct Product {
  template <class P>
  static P term(P a, P b) {
    return a * b;
  }
};

struct SquaredDifference {
  template <class P>
  static P term(P a, P b) {
    return (a - b) * (a - b);
  }
};

// C = start + Σ term(a, b) for a panel `packs` registers wide, `height` rows at a time.
template <class Term, int packs, int height, class T>
void sweep_rows(In<T> A, In<T> B, In<T> start, View<T> C, Index first = 0) {
  for (; first + height <= C.rows(); first += height) {
    Pack<T> sums[height][packs];
#pragma GCC unroll 8
    for (int i = 0; i < height; ++i)
#pragma GCC unroll 8
      for (int p = 0; p < packs; ++p)
        sums[i][p] = in_register(load(start.row(first + i) + p * lanes<T>));
    const T *a = A.row(first), *b = B.data();
    const Index depth = A.cols();
#pragma GCC unroll 2
    for (Index k = 0; k < depth; ++k) {
#pragma GCC unroll 8
      for (int i = 0; i < height; ++i)
#pragma GCC unroll 8
        for (int p = 0; p < packs; ++p)
          sums[i][p] += Term::term(broadcast(a[i * A.row_stride() + k * A.col_stride()]),
                                   load(b + k * B.row_stride() + p * lanes<T>));
    }
#pragma GCC unroll 8
    for (int i = 0; i < height; ++i)
#pragma GCC unroll 8
      for (int p = 0; p < packs; ++p)
        store(C.row(first + i) + p * lanes<T>, in_register(sums[i][p]));
  }
  if constexpr (height > 1) sweep_rows<Term, packs, height / 2>(A, B, start, C, first);
}

template <class Term, int packs, class T>
void multiply_panel(In<T> A, In<T> B, In<T> start, View<T> C) {
  constexpr Index width = packs * lanes<T>;
  constexpr int height = std::min(8, (register_count - 4) / packs);
  alignas(64) T panel[max_depth * width];
  if (B.col_stride() != 1) {
    if (B.cols() < width) std::fill_n(panel, B.rows() * width, T{0});
    for (Index j = 0; j < B.cols(); ++j)
      for (Index k = 0; k < B.rows(); ++k) panel[k * width + j] = B(k, j);
    B = View<const T>::row_major(panel, B.rows(), width);
  } else if (B.row_stride() > width && C.rows() > 2 * height) {
    for (Index k = 0; k < B.rows(); ++k)
      std::memcpy(panel + k * width, B.row(k), width * sizeof(T));
    B = View<const T>::row_major(panel, B.rows(), width);
  }
  sweep_rows<Term, packs, height>(A, B, start, C);
}

template <class Term, class T>
void multiply_panels(In<T> A, In<T> B, In<T> start, View<T> C) {
  const Index depth = ceil_div(A.cols(), ceil_div(A.cols(), max_depth));
  for (Index k = 0; k < A.cols(); k += depth, start = C) {
    const In<T> a = A.col_range(k, std::min(depth, A.cols() - k));
    for (Index j = 0, count = 0; j < C.cols(); j += count) {
      const Index left = ceil_div(C.cols() - j, lanes<T>);
      const Index packs = left == 4 ? 2 : std::min<Index>(left, max_packs);
      count = std::min(packs * lanes<T>, C.cols() - j);
      const auto panel = packs == 1   ? multiply_panel<Term, 1, T>
                         : packs == 2 ? multiply_panel<Term, 2, T>
                                      : multiply_panel<Term, 3, T>;
      panel(a, B.row_range(k, a.cols()).col_range(j, count), start.col_range(j, count),
            C.col_range(j, count));
    }
  }
}

// A start of C's shape, whose every panel is the same few zeros.
template <class T>
In<T> zeros_like(View<T> C) {
  static constexpr T zeros[max_packs * lanes<T>] = {};
  return {zeros, C.rows(), C.cols(), 0, 0};
}

}  // namespace

template <Isa isa, class T>
Index DenseLayerKernels<isa, T>::register_width() {
  return lanes<T>;
}

template <Isa isa, class T>
void DenseLayerKernels<isa, T>::product(In<T> A, In<T> B, View<T> C) {
  multiply_panels<Product>(A, B, zeros_like(C), C);
}

template <Isa isa, class T>
void DenseLayerKernels<isa, T>::affine(In<T> A, In<T> B, In<T> start, View<T> C) {
  multiply_panels<Product>(A, B, start, C);
}

// Expanding the square into products would cancel where a row is near a centre.
template <Isa isa, class T>
void DenseLayerKernels<isa, T>::distances(In<T> A, In<T> B, View<T> C) {
  multiply_panels<SquaredDifference>(A, B, zeros_like(C), C);
  for (Index i = 0; i < C.rows(); ++i)
    for (Index j = 0; j < C.cols(); j += lanes<T>) store(&C(i, j), square_root<T>(load(&C(i, j))));
}

template struct DenseLayerKernels<this_isa, float>;
template struct DenseLayerKernels<this_isa, double>;

}  // namespace hebbpca::network

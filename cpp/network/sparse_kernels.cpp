// Products of sparse rows with a padded matrix: each nonzero selects one row of weights.
#include "network/kernels.hpp"
#include "platform/simd.hpp"

namespace hebbpca::network {
namespace {

// Calls body<packs>(first column) on panels of 8, 4, 2 and 1 registers that cover the columns.
template <class T, int packs = 8, class Body>
void for_each_panel(Index n_cols, Body body, Index first = 0) {
  for (; first + (packs - 1) * lanes<T> < n_cols; first += packs * lanes<T>)
    body.template operator()<packs>(first);
  if constexpr (packs > 1) for_each_panel<T, packs / 2>(n_cols, body, first);
}

}  // namespace

template <Isa isa, class T>
void SparseLayerKernels<isa, T>::affine(std::span<const SparseRow<T>> A, In<T> B, const T* bias,
                                        View<T> C) {
  for_each_panel<T>(C.cols(), [=]<int packs>(Index j) {
    for (Index i = 0; i < C.rows(); ++i) {
      const SparseRow<T> row = A[i];
      Pack<T> sums[packs];
#pragma GCC unroll 8
      for (int p = 0; p < packs; ++p) sums[p] = load(bias + j + p * lanes<T>);
      for (Index k = 0; k < row.count; ++k) {
        const T* b = B.row(row.columns[k]) + j;
#pragma GCC unroll 8
        for (int p = 0; p < packs; ++p) sums[p] += row.values[k] * load(b + p * lanes<T>);
      }
#pragma GCC unroll 8
      for (int p = 0; p < packs; ++p) store(C.row(i) + j + p * lanes<T>, sums[p]);
    }
  });
}

template <Isa isa, class T>
void SparseLayerKernels<isa, T>::add_transposed(std::span<const SparseRow<T>> A, In<T> B,
                                                View<T> C) {
  for_each_panel<T>(C.cols(), [=]<int packs>(Index j) {
    const View<T> panel = C.col_range(j, packs * lanes<T>);
    for (Index i = 0; i < B.rows(); ++i) {
      const SparseRow<T> row = A[i];
      Pack<T> b[packs];
#pragma GCC unroll 8
      for (int p = 0; p < packs; ++p) b[p] = load(B.row(i) + j + p * lanes<T>);
      for (Index k = 0; k < row.count; ++k) {
        T* c = panel.row(row.columns[k]);
        const T value = row.values[k];
#pragma GCC unroll 8
        for (int p = 0; p < packs; ++p)
          store(c + p * lanes<T>, load(c + p * lanes<T>) + value * b[p]);
      }
    }
  });
}

template <Isa isa, class T>
void SparseLayerKernels<isa, T>::add_rows(In<T> B, T* sum) {
  for_each_panel<T>(B.cols(), [=]<int packs>(Index j) {
    Pack<T> sums[packs] = {};
    for (Index i = 0; i < B.rows(); ++i)
#pragma GCC unroll 8
      for (int p = 0; p < packs; ++p) sums[p] += load(B.row(i) + j + p * lanes<T>);
#pragma GCC unroll 8
    for (int p = 0; p < packs; ++p)
      store(sum + j + p * lanes<T>, load(sum + j + p * lanes<T>) + sums[p]);
  });
}

template struct SparseLayerKernels<this_isa, float>;
template struct SparseLayerKernels<this_isa, double>;

}  // namespace hebbpca::network

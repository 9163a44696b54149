#include "linalg/symmetric_kernels.hpp"

#include "platform/simd.hpp"

namespace hebbpca {
namespace {

template <int width>
void add_columns(In<double> A, Index first, const double* v, double* y) {
  constexpr Index L = lanes<double>;
  const Index below = first + width, whole = below + (A.rows() - below) / L * L;
  Pack<double> sums[width]{}, factors[width];
  for (int c = 0; c < width; ++c) factors[c] = broadcast(v[first + c]);
  for (Index i = below; i < whole; i += L) {
    Pack<double> total = load(y + i);
    for (int c = 0; c < width; ++c) {
      const Pack<double> a = in_register(load(A.col(first + c) + i));
      sums[c] += a * load(v + i);
      total += a * factors[c];
    }
    store(y + i, total);
  }
  for (Index j = first; j < below; ++j) {
    y[j] += sum_of_lanes<double, L>(sums[j - first]) + A(j, j) * v[j];
    for (const Range rest : {Range{j + 1, below - j - 1}, Range{whole, A.rows() - whole}})
      for (Index i = rest.first; i < rest.end(); ++i) {
        y[i] += A(i, j) * v[j];
        y[j] += A(i, j) * v[i];
      }
  }
}

}  // namespace

template <Isa isa>
void SymmetricKernels<isa>::add_product(In<double> A, Range columns, const double* v, double* y) {
  Index j = columns.first;
  for (; j + 4 <= columns.end(); j += 4) add_columns<4>(A, j, v, y);
  for (; j < columns.end(); ++j) add_columns<1>(A, j, v, y);
}

template struct SymmetricKernels<this_isa>;

}  // namespace hebbpca

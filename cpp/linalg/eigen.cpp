// A = QTQᵀ with T tridiagonal, by Householder reflections I − τvvᵀ taken a panel at a time
// (Dongarra, Hammarling and Sorensen 1989). T's eigenvectors, times Q, are A's.
#include "linalg/eigen.hpp"

#include <span>
#include <utility>

#include "linalg/small_eigen_kernels.hpp"
#include "linalg/symmetric_kernels.hpp"
#include "linalg/tall.hpp"
#include "linalg/tridiagonal.hpp"
#include "solvers/planning/tuning.hpp"

namespace hebbpca {
namespace {

// The reflections' vectors are left below A's diagonal.
struct Reduction {
  Vector diagonal, off_diagonal, taus;
};

View<double> corner(View<double> A, Index first) {
  return A.row_range(first, A.rows() - first).col_range(first, A.cols() - first);
}

// y = Av. `sums` has a column for each worker.
void symmetric_product(Workers& workers, In<double> A, const double* v, double* y,
                       View<double> sums) {
  const int n_parts = workers.threads_for(32.0 * A.rows() * A.rows(), sums.cols());
  workers.reduce_arrays(n_parts, A.rows(), [&](int part) {
    double* sum = part == 0 ? y : sums.col(part);
    std::fill_n(sum, A.rows(), 0.0);
    with_active_isa([&](auto isa) {
      SymmetricKernels<isa.value>::add_product(A, band_of(A.rows(), part, n_parts), v, sum);
    });
    return std::span(sum, A.rows());
  });
}

// Exchanges rows 2i and 2i + 1. With P = [v₁ w₁ v₂ w₂ …], P·paired(Pᵀ) = Σ vwᵀ + wvᵀ.
Matrix<double> paired(In<double> B) {
  auto result = Matrix<double>::uninitialized(B.rows(), B.cols());
  for (Index j = 0; j < B.cols(); ++j)
    for (Index i = 0; i < B.rows(); ++i) result(i, j) = B(i ^ 1, j);
  return result;
}

void subtract_pairs(Workers& workers, In<double> P, View<double> A) {
  constexpr Index strip = 192;
  const Matrix<double> partners = paired(P.t());
  const int n_parts = workers.parts_for(1.0 * A.rows() * A.rows() * P.cols(), A.rows());
  workers.run(n_parts, [&](int part) {
    const Range band = band_of(A.rows(), part, n_parts);
    for (Index j = band.first; j < band.end(); j += strip) {
      const Index width = std::min(strip, band.end() - j);
      subtract_product(P.row_range(j, A.rows() - j), partners.col_range(j, width),
                       corner(A, j).col_range(0, width));
    }
  });
}

// A reflection turns A into A − vwᵀ − wvᵀ. A panel's pairs (v, w) are subtracted together.
Reduction tridiagonalize(Workers& workers, View<double> A) {
  constexpr Index panel = 32;
  const Index n = A.rows();
  Reduction T{Vector(n), Vector(n - 1), Vector(n - 1)};
  Matrix<double> pairs(n, 2 * panel), sums(round_up(n, 8), workers.size());
  for (Index j = 0; j < n - 1; ++j) {
    const Index pending = 2 * (j % panel), m = n - j - 1;
    const View<double> P = pairs.row_range(j + 1, m).col_range(0, pending);
    const View<double> from_j = pairs.row_range(j, m + 1).col_range(0, pending);
    add_combinations(workers, from_j, paired(from_j.row_range(0, 1).t()),
                     corner(A, j).col_range(0, 1), -1);
    T.diagonal[j] = A(j, j);

    const View<double> v = A.row_range(j + 1, m).col_range(j, 1);
    const double tau = T.taus[j] = make_reflection(v.data(), m);
    T.off_diagonal[j] = std::exchange(v.data()[0], 1);

    // y = τAv, and w = y − (τ/2)(yᵀv)v
    const View<double> w = pairs.row_range(j + 1, m).col_range(pending + 1, 1);
    symmetric_product(workers, corner(A, j + 1), v.data(), w.data(), sums);
    add_combinations(workers, P, paired(inner_products(workers, P, v)), w, -1);
    const double along = tau / 2 * dot(w.data(), v.data(), m);
    for (Index i = 0; i < m; ++i) w.data()[i] = tau * (w.data()[i] - along * v.data()[i]);
    std::copy_n(v.data(), m, &pairs(j + 1, pending));

    if (pending + 2 == pairs.cols() || m == 1)
      subtract_pairs(workers, pairs.row_range(j + 1, m).col_range(0, pending + 2),
                     corner(A, j + 1));
  }
  T.diagonal[n - 1] = A(n - 1, n - 1);
  return T;
}

// Z ← QZ. The reflections of a block of vectors V multiply to I − VUVᵀ, with U upper triangular.
void reflect_back(Workers& workers, View<double> A, const Vector& taus, View<double> Z) {
  constexpr Index block = 96;
  for (Index first = (A.rows() - 2) / block * block; first >= 0; first -= block) {
    const Index m = A.rows() - first - 1, width = std::min(block, m);
    const View<double> V = A.row_range(first + 1, m).col_range(first, width);
    for (Index j = 0; j < width; ++j) std::fill_n(V.col(j), j, 0.0);
    const Matrix<double> G = inner_products(workers, V, V);
    Matrix<double> U(width, width);
    for (Index j = 0; j < width; ++j) {
      U(j, j) = taus[first + j];
      for (Index l = 0; l < j; ++l)
        for (Index i = 0; i <= l; ++i) U(i, j) -= U(j, j) * U(i, l) * G(l, j);
    }
    workers.split(Z.cols(), 4.0 * m * width * Z.cols(), [&](Range cols) {
      const View<double> part = Z.row_range(first + 1, m).col_range(cols.first, cols.count);
      Matrix<double> overlaps(width, cols.count), amounts(width, cols.count);
      multiply(V.t(), part, overlaps);
      multiply(U, overlaps, amounts);
      subtract_product(V, amounts, part);
    });
  }
}

}  // namespace

Eigenpairs leading_eigenpairs(Workers& workers, Matrix<double> A,
                              const std::function<Index(const Vector&)>& count) {
  if (A.rows() < tuning::smallest_side_for_divide_and_conquer)
    return with_active_isa(
        [&](auto isa) { return SmallEigenKernels<isa.value>::leading(workers, A, count); });
  const Reduction T = tridiagonalize(workers, A);
  Eigenpairs pairs = tridiagonal_eigenpairs(workers, T.diagonal, T.off_diagonal, count);
  reflect_back(workers, A, T.taus, pairs.vectors);
  return pairs;
}

}  // namespace hebbpca

#include "streaming/covariance.hpp"

#include "linalg/blas.hpp"

namespace hebbpca {
namespace {

constexpr double flops_an_element = 32;  // as long as it takes to read and write one
constexpr Index scouts = 4;  // random vectors, which find a component that is coming up from below

}  // namespace

Matrix<double> add_scatters(Workers& workers, In<double> S, Matrix<double> ZtZ) {
  workers.split(S.cols(), flops_an_element * ZtZ.size(), [&](Range columns) {
    for (Index j = columns.first; j < columns.end(); ++j) {
      checkpoint();
      std::transform(S.col(j), S.col(j) + S.rows(), ZtZ.col(j), ZtZ.col(j), std::plus());
    }
  });
  return ZtZ;
}

Matrix<double> rescale_scatter(Workers& workers, In<double> S, const Vector& factors) {
  auto result = Matrix<double>::uninitialized(S.rows(), S.cols());
  workers.split(S.cols(), flops_an_element * result.size(), [&](Range columns) {
    for (Index j = columns.first; j < columns.end(); ++j) {
      checkpoint();
      std::transform(factors.begin(), factors.end(), S.col(j), result.col(j),
                     [f_j = factors[j]](double f_i, double s) { return s * f_i * f_j; });
    }
  });
  return result;
}

Matrix<double> join_scatters(In<double> A, In<double> B, const Vector& z) {
  auto sum = Matrix<double>::uninitialized(A.rows(), A.cols());
  for (Index j = 0; j < A.cols(); ++j) {
    checkpoint();
    for (Index i = 0; i < A.rows(); ++i) sum(i, j) = A(i, j) + B(i, j) + z[i] * z[j];
  }
  return sum;
}

Matrix<double> follow_eigenvectors(Workers& workers,
                                   const std::function<Matrix<double>(In<double>)>& times_scatter,
                                   In<double> earlier, Index count, Random& random) {
  const Index n = earlier.rows(), known = std::min(earlier.cols(), count), p = count + scouts;
  Matrix<double> V(n, p);
  copy(earlier.col_range(0, known), V.col_range(0, known));
  randomize(V.col_range(known, p - known), random);

  const Matrix<double> SV = times_scatter(V);
  Matrix<double> Q = side_by_side(side_by_side(V, SV), times_scatter(SV));
  Q.keep_columns(n);
  normalize_columns(Q);
  orthonormalize(workers, Q, random);
  const Eigenpairs pairs = symmetric_eigenpairs(inner_products(workers, Q, times_scatter(Q)));
  return combinations(workers, Q, pairs.vectors.col_range(0, count));
}

}  // namespace hebbpca

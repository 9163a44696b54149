#include "analysis/observed.hpp"

#include "linalg/blas.hpp"
#include "platform/workers.hpp"

namespace hebbpca {
namespace {

// A share of a length, or of a degree of freedom, that is taken for rounding.
constexpr double negligible = 1e-10;

// x −= BBᵀx, for orthonormal columns B. The second round removes the first one's rounding.
void remove_span(In<double> B, double* x) {
  for (int round = 0; round < 2; ++round)
    for (Index l = 0; l < B.cols(); ++l) {
      const double *b = B.col(l), along = dot(b, x, B.rows());
      for (Index j = 0; j < B.rows(); ++j) x[j] -= along * b[j];
    }
}

// Gram-Schmidt on V with 0 in row i's gaps. Returns the rank: the columns of B that it fills.
Index observed_basis(In<double> Z, Index i, In<double> V, View<double> B) {
  const Index n = V.rows();
  Index rank = 0;
  for (Index l = 0; l < V.cols(); ++l) {
    double* b = B.col(rank);
    for (Index j = 0; j < n; ++j) b[j] = std::isnan(Z(i, j)) ? 0 : V(j, l);
    const double before = norm(b, n);
    remove_span(B.col_range(0, rank), b);
    const double length = norm(b, n);
    if (length <= negligible * before) continue;
    for (Index j = 0; j < n; ++j) b[j] /= length;
    ++rank;
  }
  return rank;
}

bool has_gaps_of_row_before(In<double> Z, Index i) {
  for (Index j = 0; j < Z.cols(); ++j)
    if (std::isnan(Z(i, j)) != std::isnan(Z(i - 1, j))) return false;
  return true;
}

}  // namespace

ObservedResiduals observed_residuals(In<double> Z, In<double> V) {
  const Index n = Z.cols();
  ObservedResiduals found{Matrix<double>(n, Z.rows()), Matrix<double>(n, Z.rows())};
  Matrix<double> B(n, V.cols());
  Index rank = 0;
  for (Index i = 0; i < Z.rows(); ++i) {
    checkpoint();
    double *residual = found.residuals.col(i), *freedom = found.freedom.col(i);
    if (i > 0 && has_gaps_of_row_before(Z, i)) {
      std::copy_n(found.freedom.col(i - 1), n, freedom);
    } else {
      rank = observed_basis(Z, i, V, B);
      for (Index j = 0; j < n; ++j) {
        double share = std::isnan(Z(i, j)) ? 0 : 1;
        for (Index l = 0; l < rank; ++l) share -= B(j, l) * B(j, l);
        freedom[j] = share > negligible ? share : 0;
      }
    }
    for (Index j = 0; j < n; ++j) residual[j] = std::isnan(Z(i, j)) ? 0 : Z(i, j);
    remove_span(B.col_range(0, rank), residual);
    for (Index j = 0; j < n; ++j) residual[j] *= freedom[j] > 0;
  }
  return found;
}

}  // namespace hebbpca

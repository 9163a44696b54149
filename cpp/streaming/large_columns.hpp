// A column of X in huge units, such as a time in milliseconds, makes the scatter graded. Rounding
// at its scale would erase every other variance in a factor F, so its row of F is kept apart.
#pragma once

#include "linalg/blas.hpp"

namespace hebbpca {

struct LargeColumns {
  std::vector<Index> columns;  // largest first
  Vector sizes;                // their entries of the diagonal
  double ordinary_size = 0;    // the largest of the others

  // Those that are far above the `width`-th largest entry of the scatter's diagonal.
  LargeColumns(const Vector& diagonal, Index width);

  Index count() const { return std::ssize(columns); }
};

// Applies Givens rotations to F's columns, which keep FFᵀ, until the i-th of the given rows is 0
// beyond column i.
void triangularize_rows(View<double> F, const std::vector<Index>& rows);

// The eigenpairs of a Gram matrix whose columns differ hugely in length, each value accurate
// relative to itself. Jacobi's method promises that (Demmel and Veselić 1992).
Eigenpairs graded_eigenpairs(Matrix<double> G);

}  // namespace hebbpca

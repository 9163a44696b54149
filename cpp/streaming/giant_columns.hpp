// Columns of X in huge units, such as a time in milliseconds. Rounding at their scale would erase
// every other variance in a factor F, so their rows of F are kept apart from the rest.
#pragma once

#include "linalg/blas.hpp"

namespace hebbpca {

struct GiantColumns {
  std::vector<Index> columns;  // largest first
  Vector sizes;                // their entries of the diagonal
  double ordinary_size = 0;    // the largest of the others

  // Those that dwarf the `width`-th largest entry of the scatter's diagonal.
  GiantColumns(const Vector& diagonal, Index width);

  Index count() const { return std::ssize(columns); }
};

// Mixes F's columns, keeping FFᵀ, so that the i-th giant lies in the first i + 1 of them alone.
void separate_giants(View<double> F, const std::vector<Index>& giants);

// The eigenpairs of a Gram matrix whose columns differ hugely in length, each value accurate
// relative to itself. Jacobi's method promises that (Demmel and Veselić 1992).
Eigenpairs graded_eigenpairs(Matrix<double> G);

}  // namespace hebbpca

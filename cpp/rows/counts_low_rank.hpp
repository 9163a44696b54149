// Rows E + LR. E is sparse. L has a few entries in each row, such as a cell's covariates, and the
// coefficients R have a column for each of E's. E must not repeat a column within a row. The
// starts of both must have been checked.
#pragma once

#include "rows/counts.hpp"

namespace hebbpca {

// EᵀL
Matrix<double> cross_products(const CsrMatrix& E, const CsrMatrix& L, Workers& workers);

struct Bounds {
  std::span<const double> lowest, highest;  // for each column
};

// Clips E + LR by changing E's `values`. Where E has no entry to change, the result has the one
// that it must gain.
template <class T>
std::vector<Lines> clip_sum(const CsrMatrix& E, T* values, const CsrMatrix& L, In<double> R,
                            Bounds bounds, Workers& workers);

}  // namespace hebbpca

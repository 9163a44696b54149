// Least squares of each row's observed entries on the components.
#pragma once

#include "linalg/matrix.hpp"

namespace hebbpca {

// A row z observes the columns o, and P projects off the span of those rows of the components V.
// Both matrices have a column for each row, with 0 in its gaps.
struct ObservedResiduals {
  Matrix<double> residuals;  // Pzₒ
  Matrix<double> freedom;    // diag(P): the share of each column's noise that stays in the residual
};

// Gaps in Z are NaN.
ObservedResiduals observed_residuals(In<double> Z, In<double> V);

}  // namespace hebbpca

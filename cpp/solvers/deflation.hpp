// Eigenvalues far below the largest, by deflation in stages. S = ZᵀZ, a "column" is one of Z, and
// V holds the locked eigenvectors.
//
// Rounding gives every eigenvalue an error of about ε·tr S. So a column in huge units, a huge mean
// or a steeply graded spectrum can hide the small ones. A stage locks the pairs that are resolved,
// projects them out, and solves for the rest at a lower rounding level. That level depends on
//
//   B = Σ_j S_jj·‖Pe_j‖², the size of the columns' parts outside the locked vectors, and
//   T = tr PSP, the sum of the remaining eigenvalues,  where P = I − VVᵀ.
//
// Each entry of S is accurate relative to its own two columns, so products with PSP err by ε·B.
// A huge column then no longer limits the accuracy. A product Zᵀ(ZW) errs by only ε·√(BT), which
// also serves huge means, and resolves singular values down to about ε times the largest.
#pragma once

#include "solvers/report.hpp"

namespace hebbpca {

// Improves the values of a converged report that rounding has left less accurate than tol. If the
// variance of some column stays hidden, the report names the column whose rounding hides it.
void resolve_small_values(Problem& problem, Report& report);

}  // namespace hebbpca

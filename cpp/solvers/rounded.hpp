// The exact solver, on a scatter of rows that were rounded at random.
#pragma once

#include "solvers/problem.hpp"

namespace hebbpca {

// The errors include the rounding's. Where that would miss tol, one float64 product mends the
// matrix along the vectors that are in doubt. `tol` is that of solving the matrix.
Solution solve_rounded(Problem& problem, double tol);

}  // namespace hebbpca

// Iterative refinement in mixed precision. Eigenpairs are first found in a low precision. Then,
// until they meet the tolerance:
//
//   1. A product H = SV in a higher precision recomputes the values and residuals of the
//      doubtful pairs V. Where only the worst case of rounding would fail, a sample stands for all.
//   2. If they fail, the matrix is corrected so that it agrees with H, and is solved again.
//
// Each round multiplies the error by about the low precision's relative error, down to what float64
// products can show. If the pairs that come back are unsolved, the caller moves to float64.
#pragma once

#include "solvers/problem.hpp"

namespace hebbpca {

// For pairs that Lanczos found in this precision. There is no matrix to correct, so only step 1
// runs.
void refine(Problem& problem, Solution& found, Precision precision);

// The eigenpairs of the problem, from its matrix as it was formed in this precision.
Solution refine(Problem& problem, FormedMatrix& matrix, Precision precision);

}  // namespace hebbpca

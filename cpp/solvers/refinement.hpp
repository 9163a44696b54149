// Iterative refinement in mixed precision. Eigenpairs are first found in a fast, rough arithmetic.
// Then, until they meet the tolerance:
//
//   1. A finer product H = SV measures the pairs V whose error bound is too large.
//   2. If they fail, the rough matrix is corrected so that it agrees with H, and is solved again.
//
// Each round multiplies the error by about the rough arithmetic's relative error, so any tolerance
// can be reached. If the pairs that come back are unsolved, the caller moves to float64.
#pragma once

#include "solvers/problem.hpp"

namespace hebbpca {

// For pairs that Lanczos found in this precision. There is no matrix to correct, so only step 1
// runs.
void refine(Problem& problem, Solution& found, Precision precision);

// The eigenpairs of the problem, from its matrix as it was formed in this precision.
Solution refine(Problem& problem, FormedMatrix& matrix, Precision precision);

}  // namespace hebbpca

#pragma once

#include "solvers/problem.hpp"

namespace hebbpca {

// A rule, or Lanczos from vectors that were given, can come to rest on eigenvectors that are not
// the leading ones. This runs Lanczos from a random start outside their span, and sets
// `found.leading` and `found.searched`. If it finds a larger eigenvalue than the last, it returns
// better vectors: that one's, and all the others but the last. Otherwise it returns none.
Matrix<double> search_outside(Problem& problem, Solution& found);

}  // namespace hebbpca

#pragma once

#include "solvers/problem.hpp"

namespace hebbpca {

// Steps along the direction of Hebb's, Oja's or Sanger's rule until the residuals are small.
Solution solve_by_rule(Problem& problem, Solver which);

}  // namespace hebbpca

// The way in to the solvers.
#pragma once

#include "solvers/problem.hpp"

namespace hebbpca {

struct Report {
  Solver solver;
  Matrix<double> vectors;  // each with its largest entry positive
  Vector values, residuals;
  bool converged;
  Index iterations, passes;
  History history;
};

Report solve(Operator& data, Solver solver, const Request& request, int n_threads);

// Flips the columns whose largest entry is negative, as scikit-learn does.
void fix_signs(View<double> V);

}  // namespace hebbpca

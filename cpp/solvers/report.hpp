// A solver's answer, as the estimators get it.
#pragma once

#include "solvers/problem.hpp"

namespace hebbpca {

struct Report {
  Solver solver;
  Matrix<double> vectors;  // each with its largest entry positive
  Vector values, residuals;
  double unexplained;  // the trace less the values, or 0 if that is only rounding
  bool converged;
  Index iterations, passes;
  History history;
  // A column so large that it drowns the smaller values, and that could not be taken out.
  std::optional<Index> blurring_column{};
};

Report report_of(Problem& problem, Solver solver, Solution found);

}  // namespace hebbpca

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
  // A column whose rounding error hides smaller values, and which deflation could not remove.
  std::optional<Index> limiting_column{};
  // True if tr S − Σλ has cancelled. The caller must then recompute `unexplained` from the rows.
  bool is_unexplained_rough = false;
};

Report report_of(Problem& problem, Solver solver, Solution found);

}  // namespace hebbpca

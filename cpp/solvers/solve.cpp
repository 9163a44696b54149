#include "solvers/solve.hpp"

#include <cmath>

#include "solvers/deflation.hpp"
#include "solvers/dispatch.hpp"
#include "solvers/exact.hpp"

namespace hebbpca {
namespace {

// Flips the columns whose largest entry is negative, as scikit-learn does.
void fix_signs(View<double> V) {
  for (Index j = 0; j < V.cols(); ++j) {
    double* v = V.col(j);
    const auto smaller = [](double a, double b) { return std::abs(a) < std::abs(b); };
    if (*std::max_element(v, v + V.rows(), smaller) < 0)
      for (Index i = 0; i < V.rows(); ++i) v[i] = -v[i];
  }
}

Report finished(Problem& problem, Solver solver, Solution found) {
  Report report = report_of(problem, solver, std::move(found));
  if (report.converged) resolve_small_values(problem, report);
  const View<double> V = report.vectors;
  problem.workers.split(V.cols(), 64.0 * V.rows() * V.cols(),
                        [&](Range cols) { fix_signs(V.col_range(cols.first, cols.count)); });
  if (!report.history.empty()) report.history.back().passes = report.passes;
  return report;
}

}  // namespace

Report solve(Operator& data, Solver solver, const Request& request, Workers& workers) {
  Problem problem(data, request, workers);
  Solution found = run_solver(problem, solver);
  return finished(problem, solver, std::move(found));
}

Report solve_scatter(In<double> S, const Request& request, Workers& workers) {
  StoredScatter stored(S, workers);
  Problem problem(stored, request, workers);
  return finished(problem, Solver::exact, solve_matrix(problem, stored, request.tol));
}

}  // namespace hebbpca

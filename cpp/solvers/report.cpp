#include "solvers/report.hpp"

#include <cmath>

namespace hebbpca {

Report report_of(Problem& problem, Solver solver, Solution found) {
  const bool converged = problem.is_solved(found);
  Vector residuals = problem.residuals(found.estimates);
  Vector& values = found.estimates.values;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double size = problem.request.is_definite ? values[i] : std::abs(values[i]);
    if (size <= problem.zero) values[i] = 0;
    if (converged && i > 0) values[i] = std::min(values[i], values[i - 1]);  // ties, to rounding
  }
  const Index k = std::ssize(values);
  const double unexplained = problem.request.trace - sum_of(values);
  const bool is_any_left = k < std::min(problem.n, problem.request.rank) &&
                           unexplained > (1 + std::sqrt(k)) * problem.zero;
  return {.solver = solver,
          .vectors = std::move(found.vectors),
          .values = std::move(values),
          .residuals = std::move(residuals),
          .unexplained = is_any_left ? unexplained : 0,
          .converged = converged,
          .iterations = problem.iterations,
          .passes = problem.passes,
          .history = std::move(problem.history)};
}

}  // namespace hebbpca

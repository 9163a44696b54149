#include "solvers/solve.hpp"

#include <cmath>

#include "operators/deflated.hpp"
#include "solvers/exact.hpp"
#include "solvers/float64_check.hpp"
#include "solvers/lanczos.hpp"
#include "solvers/rule_solver.hpp"

namespace hebbpca {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();

std::optional<Solution> by_lanczos(Problem& problem, double budget) {
  const View<const double> init = problem.request.init;
  const Shortcuts shortcuts{fastest_precision(problem), allowed_drift(problem)};
  const Index width = plan_lanczos(problem).width;
  problem.require_memory(8.0 * problem.n * basis_capacity(problem, problem.wanted({}), width));
  std::optional<Solution> found = block_lanczos(
      problem, init.cols() > 0 ? Start::from(init) : Start::random(width), shortcuts, budget);
  if (!found || (shortcuts.precision == Precision::float64 && shortcuts.drift == 0)) return found;

  check_in_float64(problem, *found, shortcuts.precision);
  if (problem.meets_tol(found->estimates) || problem.iterations_left() <= 0) return found;
  return block_lanczos(problem, Start::from(found->vectors), {}, budget);
}

Solution by_exact(Problem& problem, ExactPlan plan) {
  Solution found = solve_exactly(problem, plan);
  const bool was_float32 = plan.precision == Precision::float32;
  if (was_float32 && !plan.by_gram) check_in_float64(problem, found, plan.precision);
  if (was_float32 && !problem.is_solved(found)) {
    plan.precision = Precision::float64;
    found = solve_exactly(problem, plan);
  }
  if (!problem.is_solved(found)) {
    // The Gram matrix squares the condition of the smallest pairs. A few products mend them.
    Problem polish(problem.data, problem.request, problem.workers);
    polish.request.max_iter = 3;
    polish.request.fixed_iterations = false;
    found = block_lanczos(polish, Start::from(found.vectors), {}).value_or(std::move(found));
    problem.passes += polish.passes;
  }
  problem.iterations = 1;
  problem.history.clear();
  problem.record(found.estimates);
  return found;
}

Solution dispatch(Problem& problem, Solver& solver) {
  if (solver == Solver::exact) return by_exact(problem, plan_exact(problem));
  if (solver != Solver::automatic && solver != Solver::lanczos)
    return solve_by_rule(problem, solver);

  // Lanczos is at the mercy of the spectrum, so it may spend only what the exact solver would.
  const ExactPlan exact = plan_exact(problem);
  const bool has_choice = solver == Solver::automatic && exact.bytes < problem.request.memory / 4;
  const double budget = has_choice ? exact.cost : unlimited;
  if (tuning::lanczos_handicap * plan_lanczos(problem).cost < budget) {
    solver = Solver::lanczos;
    if (std::optional<Solution> found = by_lanczos(problem, budget)) return std::move(*found);
  }
  solver = Solver::exact;
  return by_exact(problem, exact);
}

// A start that the user chose can be eigenvectors, but not the leading ones. A short Lanczos run
// outside the span of the answer looks for a larger eigenvalue than the last.
bool passes_over_a_larger_value(Problem& problem, const Solution& found) {
  const Index width = std::min<Index>(4, problem.n - found.vectors.cols());
  if (width == 0) return false;
  Matrix<double> V = found.vectors.clone();
  orthonormalize(problem.workers, V, problem.random);
  Deflated outside(problem.data, V, problem.workers);
  const Request& request = problem.request;
  Problem search(
      outside,
      {.trace = request.trace, .tol = request.tol, .max_iter = 16, .seed = problem.random()},
      problem.workers);
  const std::optional<Solution> largest = block_lanczos(search, Start::random(width), {});
  problem.passes += search.passes;
  const double limit = found.estimates.values.back() * (1 + 10 * request.tol) + problem.zero;
  return largest && largest->estimates.values[0] > limit;
}

// With no variance at all, any basis is the answer.
Solution of_constant_data(Problem& problem) {
  const Index k = problem.wanted({});
  problem.require_memory(8.0 * problem.n * k);
  Solution found{Matrix<double>(problem.n, k), {Vector(k), Vector(k)}};
  for (Index i = 0; i < k; ++i) found.vectors(i, i) = 1;
  problem.iterations = 1;
  problem.record(found.estimates);
  return found;
}

}  // namespace

void fix_signs(View<double> V) {
  for (Index j = 0; j < V.cols(); ++j) {
    double* v = V.col(j);
    const auto smaller = [](double a, double b) { return std::abs(a) < std::abs(b); };
    if (*std::max_element(v, v + V.rows(), smaller) < 0)
      for (Index i = 0; i < V.rows(); ++i) v[i] = -v[i];
  }
}

Report solve(Operator& data, Solver solver, const Request& request, int n_threads) {
  Workers workers(n_threads);
  Problem problem(data, request, workers);
  if (request.trace == 0 && solver == Solver::automatic) solver = Solver::exact;
  Solution found = request.trace == 0 ? of_constant_data(problem) : dispatch(problem, solver);

  const bool trusts_init = request.init.cols() > 0 && solver != Solver::exact;
  if (trusts_init && problem.is_solved(found) && passes_over_a_larger_value(problem, found)) {
    found.leading = false;
    problem.request.init = {};
    if (problem.iterations_left() >= problem.wanted({})) found = dispatch(problem, solver);
  }

  fix_signs(found.vectors);
  const bool converged = problem.is_solved(found);
  Vector residuals = problem.residuals(found.estimates);
  Vector& values = found.estimates.values;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i] <= problem.zero) values[i] = 0;
    if (converged && i > 0) values[i] = std::min(values[i], values[i - 1]);  // ties, to rounding
  }
  return {solver,    std::move(found.vectors), std::move(values), std::move(residuals),
          converged, problem.iterations,       problem.passes,    std::move(problem.history)};
}

}  // namespace hebbpca

#include "solvers/dispatch.hpp"

#include "solvers/exact.hpp"
#include "solvers/lanczos.hpp"
#include "solvers/refinement.hpp"
#include "solvers/rule_solver.hpp"
#include "solvers/search.hpp"

namespace hebbpca {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();

// Lanczos in mixed precision. If the error of that is too large, a second run finishes in float64
// from the vectors of the first.
std::optional<Solution> by_lanczos(Problem& problem, double budget) {
  const View<const double> init = problem.request.init;
  const Approximations approximations{fastest_precision(problem), allowed_drift(problem)};
  const Index width = plan_lanczos(problem).width;
  problem.require_memory(8.0 * problem.n * basis_capacity(problem, problem.wanted({}), width));
  const Start start = init.cols() > 0 ? Start::from(init) : Start::random(width);
  std::optional<Solution> found = block_lanczos(problem, start, approximations, {budget});
  if (!found || (approximations.precision == Precision::float64 && approximations.drift == 0))
    return found;

  refine(problem, *found, approximations.precision);
  problem.history.pop_back();
  problem.record(found->estimates);
  if (problem.meets_tol(found->estimates) || problem.iterations_left() <= 0) return found;
  std::optional<Solution> finished =
      block_lanczos(problem, Start::from(found->vectors), {}, {budget});
  if (finished) finished->searched = found->searched;
  return finished;
}

Solution dispatch(Problem& problem, Solver& solver) {
  if (solver == Solver::exact) return solve_exactly(problem, plan_exact(problem));
  if (solver != Solver::automatic && solver != Solver::lanczos)
    return solve_by_rule(problem, solver);

  // The cost of Lanczos depends on the unknown spectrum, so it may spend only what the exact solver
  // would.
  const ExactPlan exact = plan_exact(problem);
  const bool has_choice = solver == Solver::automatic && exact.bytes < problem.request.memory / 4;
  const double budget = has_choice ? exact.cost : unlimited;
  if (tuning::lanczos_handicap * plan_lanczos(problem).cost < budget) {
    solver = Solver::lanczos;
    if (std::optional<Solution> found = by_lanczos(problem, budget)) return std::move(*found);
  }
  solver = Solver::exact;
  return solve_exactly(problem, exact);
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

Solution run_solver(Problem& problem, Solver& solver) {
  if (problem.request.trace == 0) {
    if (solver == Solver::automatic) solver = Solver::exact;
    return of_constant_data(problem);
  }
  Solution found = dispatch(problem, solver);
  while (problem.is_solved(found) && !found.searched) {
    const Matrix<double> better = search_outside(problem, found);
    if (better.cols() == 0 || problem.iterations_left() < better.cols()) break;

    // A larger eigenvalue was missed. A rule goes on from the better vectors, and Lanczos starts
    // again from random ones.
    const bool is_rule = solver != Solver::lanczos && solver != Solver::exact;
    const Vector before = found.estimates.values;
    problem.request.init = is_rule ? better.view() : View<const double>();
    found = dispatch(problem, solver);
    problem.request.init = {};
    // If no value rose, what the search found was only the error of far larger components.
    const auto is_no_gain = [&](double now, double then) {
      return now <= then * (1 + problem.request.tol) + problem.zero;
    };
    if (std::ranges::equal(found.estimates.values, before, is_no_gain)) break;
  }
  return found;
}

}  // namespace hebbpca

#include "solvers/dispatch.hpp"

#include "solvers/exact.hpp"
#include "solvers/refinement.hpp"
#include "solvers/lanczos.hpp"
#include "solvers/rule_solver.hpp"
#include "solvers/search.hpp"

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
  std::optional<Solution> finished =
      block_lanczos(problem, Start::from(found->vectors), {}, budget);
  if (finished) finished->searched = found->searched;
  return finished;
}

Solution by_exact(Problem& problem, ExactPlan plan) {
  Solution found = solve_exactly(problem, plan);
  const bool was_float32 = plan.precision == Precision::float32 && !plan.is_rounded;
  if (was_float32 && !plan.by_gram) check_in_float64(problem, found, plan.precision);
  if ((was_float32 || plan.is_rounded) && !problem.is_solved(found)) {
    plan.precision = Precision::float64;
    plan.is_rounded = false;
    found = solve_exactly(problem, plan);
  }
  if (!problem.is_solved(found)) {
    // The Gram matrix squares the condition of the smallest pairs. A few products mend them.
    Problem polish(problem.data, problem.request, problem.workers);
    polish.zero = problem.zero;
    polish.request.max_iter = 3;
    polish.request.fixed_iterations = false;
    found = block_lanczos(polish, Start::from(found.vectors), {}).value_or(std::move(found));
    problem.passes += polish.passes;
  }
  found.searched = true;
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

    // A rule goes on from the better vectors. Lanczos finds them all from a random start.
    const bool is_rule = solver != Solver::lanczos && solver != Solver::exact;
    const Vector before = found.estimates.values;
    problem.request.init = is_rule ? better.view() : View<const double>();
    found = dispatch(problem, solver);
    problem.request.init = {};
    // If nothing was gained, the search had seen only the errors of far larger components.
    const auto is_no_gain = [&](double now, double then) {
      return now <= then * (1 + problem.request.tol) + problem.zero;
    };
    if (std::ranges::equal(found.estimates.values, before, is_no_gain)) break;
  }
  return found;
}

}  // namespace hebbpca

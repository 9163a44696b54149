#include "solvers/rule_solver.hpp"

#include <cmath>
#include <optional>
#include <stdexcept>

#include "rule.hpp"

namespace hebbpca {
namespace {

std::unique_ptr<Rule<double>> make_rule(Solver which, In<double> W) {
  if (which == Solver::hebb) return std::make_unique<Hebb<double>>(W);
  if (which == Solver::oja) return std::make_unique<Oja<double>>(W);
  return std::make_unique<Sanger<double>>(W);
}

void take_step(Rule<double>& rule, In<double> H, const Request& request) {
  const View<double> W = rule.weights;
  const Matrix<double> G = rule.direction(H, W);
  if (request.step == Step::adaptive) adaptive_step(W, G, H, request.learning_rate);
  if (request.step == Step::normalized) normalized_step(W, G, request.learning_rate);
  if (request.step == Step::plain) plain_step(W, G, request.learning_rate);
  // Hebb's direction is linear in W, so this changes no angle, and keeps the length finite.
  if (!rule.limits_length() && request.step != Step::normalized) normalize_columns(W);

  for (const double length : column_norms(W))
    if (!(length < 1e50))
      throw std::domain_error(
          "The weights diverged. The plain step needs a learning_rate below 1/λ1: lower it, or "
          "use step='adaptive', which suits data of any scale.");
}

// Any eigenvector has a small residual. The leading ones are also orthogonal, and their values
// descend.
bool are_leading(Problem& problem, const Solution& found) {
  const double slack = std::min(10 * problem.request.tol + 1e-13, 0.1);
  const Matrix<double> cosines = inner_products(problem.workers, found.vectors, found.vectors);
  const Vector& values = found.estimates.values;
  for (Index j = 0; j < cosines.cols(); ++j) {
    if (j > 0 && values[j] > values[j - 1] * (1 + slack) + problem.zero) return false;
    for (Index i = 0; i <= j; ++i)
      if (std::abs(cosines(i, j) - (i == j ? 1 : 0)) > slack) return false;
  }
  return true;
}

Solution as_solution(Problem& problem, In<double> W, Estimates estimates) {
  Solution found{Matrix<double>(W), std::move(estimates)};
  normalize_columns(found.vectors);
  found.leading = are_leading(problem, found);
  return found;
}

// Neurons past the data's rank get no signal to learn from. Once the others explain the whole
// trace, their products span the data, and any orthonormal completion will do.
std::optional<Solution> complete_past_rank(Problem& problem, In<double> W, In<double> H,
                                           const Estimates& estimates) {
  const Vector residuals = problem.residuals(estimates);
  const double negligible = 4 * problem.zero;
  double unexplained = problem.request.trace;
  Index rank = 0;
  while (rank < W.cols() && unexplained > negligible && residuals[rank] <= problem.request.tol)
    unexplained -= estimates.values[rank++];
  if (rank == W.cols() || std::abs(unexplained) > negligible) return std::nullopt;

  Matrix<double> V = side_by_side(H.col_range(0, rank), problem.random_vectors(W.cols() - rank));
  orthonormalize(problem.workers, V, problem.random);
  return as_solution(problem, V, rayleigh_estimates(V, problem.hebbian(V)));
}

Solution iterate(Problem& problem, Rule<double>& rule) {
  const View<double> W = rule.weights;
  Matrix<double> H = problem.hebbian(W);
  for (;;) {
    take_step(rule, H, problem.request);
    ++problem.iterations;
    H = problem.hebbian(W);
    const Estimates estimates = rayleigh_estimates(W, H);
    problem.record(estimates);

    if (problem.iterations_left() <= 0) return as_solution(problem, W, estimates);
    if (problem.request.fixed_iterations) continue;
    std::optional<Solution> found;
    if (problem.meets_tol(estimates)) found = as_solution(problem, W, estimates);
    if (!(found && found->leading) && problem.iterations % 16 == 0)
      found = complete_past_rank(problem, W, H, estimates);
    if (found && problem.is_solved(*found)) return std::move(*found);
  }
}

}  // namespace

Solution solve_by_rule(Problem& problem, Solver which) {
  const Request& request = problem.request;
  Matrix<double> W =
      request.init.cols() > 0 ? Matrix<double>(request.init) : Matrix<double>(problem.n, 0);
  // For a share of the variance, add neurons until they reach it.
  for (Index k = request.share > 0 ? std::max<Index>(W.cols(), 1) : request.count;;
       k = std::min(k + 1 + k / 2, request.count)) {
    problem.require_memory(8.0 * (6 * problem.n + k) * k);
    Matrix<double> fresh = problem.random_vectors(k - W.cols());
    normalize_columns(fresh);
    Solution found = iterate(problem, *make_rule(which, side_by_side(W, fresh)));
    if (problem.is_solved(found)) found = sorted(std::move(found));

    const Index wanted = problem.wanted(found.estimates.values);
    if (wanted > k) found.leading = false;  // the share is not reached
    if (wanted <= k || problem.iterations_left() <= 0)
      return leading_part(std::move(found), wanted);
    W = std::move(found.vectors);
  }
}

}  // namespace hebbpca

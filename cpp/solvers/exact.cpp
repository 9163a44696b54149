#include "solvers/exact.hpp"

#include <cmath>

#include "solvers/lanczos.hpp"
#include "solvers/refinement.hpp"

namespace hebbpca {
namespace {

// Any operator's matrix is its product with the identity.
std::unique_ptr<FormedMatrix> form_by_products(Problem& problem) {
  const Index n = problem.n;
  Matrix<double> identity = zeros(problem.workers, n, n);
  for (Index j = 0; j < n; ++j) identity(j, j) = 1;
  Matrix<double> S = problem.data.hebbian(identity, Precision::float64);
  for (Index j = 0; j < n; ++j) {
    checkpoint();
    for (Index i = 0; i < j; ++i) S(i, j) = S(j, i) = (S(i, j) + S(j, i)) / 2;
  }
  return std::make_unique<StoredScatter>(std::move(S), problem.workers,
                                         floating_point_bound({}, Precision::float64));
}

Solution by_scatter(Problem& problem, Precision precision) {
  Formable* const formable = problem.capabilities.formable;
  problem.count_pass();
  std::unique_ptr<FormedMatrix> matrix =
      formable != nullptr ? formable->form(precision) : form_by_products(problem);
  if (precision != Precision::float64) return refine(problem, *matrix, precision);

  Solution found = solve_matrix(problem, *matrix, matrix_tol(problem, precision));
  auto& [values, errors] = found.estimates;
  for (double& error : errors)
    error += problem.capabilities.rounding_error(precision, std::abs(values[0]), 0).usual;
  problem.formed = std::move(matrix);
  return found;
}

// If ZZᵀu = σ²u, then v = Zᵀu/σ. Dividing by σ would magnify the part of each v that lies along the
// earlier ones, so the vectors Zᵀu are orthonormalized instead.
Solution by_gram(Problem& problem, Precision precision) {
  Factored& factor = *problem.capabilities.factor;
  problem.count_pass();
  StoredScatter gram(factor.gram(precision), problem.workers, {});
  Solution found = solve_matrix(problem, gram, matrix_tol(problem, precision));
  problem.count_pass();
  found.vectors = factor.combine(found.vectors);
  orthonormalize(problem.workers, found.vectors, problem.random);
  found.estimates = rayleigh_estimates(found.vectors, problem.hebbian(found.vectors));
  return found;
}

// The Gram matrix squares the condition number of the smallest pairs. A few steps of Lanczos from
// those pairs recover the digits that were lost.
Solution polished(Problem& problem, Solution found) {
  Problem polish(problem.data, problem.request, problem.workers);
  polish.zero = problem.zero;
  polish.request.max_iter = 3;
  polish.request.fixed_iterations = false;
  std::optional<Solution> better = block_lanczos(polish, Start::from(found.vectors));
  problem.passes += polish.passes;
  return better ? std::move(*better) : std::move(found);
}

}  // namespace

Solution solve_matrix(const Problem& outer, FormedMatrix& matrix, double tol, Index guards) {
  const Request& asked = outer.request;
  Problem problem(matrix,
                  {.count = asked.count,
                   .share = asked.share,
                   .tol = tol,
                   .trace = asked.trace,
                   .is_trace_known = asked.is_trace_known,
                   .is_definite = asked.is_definite,
                   .max_iter = 100'000,
                   .memory = asked.memory,
                   .seed = asked.seed},
                  outer.workers);
  problem.zero = outer.zero;
  problem.guards = guards;

  if (!problem.capabilities.device && few_of_many(problem.wanted({}), problem.n)) {
    const Start start = Start::random(plan_lanczos(problem).width);
    std::optional<Solution> found =
        block_lanczos(problem, start, {}, {eigenpairs_cost(problem.n) / 2});
    if (found && problem.is_solved(*found)) {
      found->estimates = rayleigh_estimates(found->vectors, problem.hebbian(found->vectors));
      return std::move(*found);
    }
  }
  problem.require_memory(32.0 * problem.n * problem.n);
  Spectrum found = matrix.leading([&](const Vector& values) { return problem.wanted(values); });
  return {std::move(found.vectors), std::move(found.estimates)};
}

Solution solve_exactly(Problem& problem, const ExactPlan& plan) {
  problem.require_memory(plan.bytes);
  const auto solve_in = plan.by_gram ? by_gram : by_scatter;
  Solution found = solve_in(problem, plan.precision);
  if (plan.precision != Precision::float64 && !problem.is_solved(found))
    found = solve_in(problem, Precision::float64);
  if (!problem.is_solved(found)) found = polished(problem, std::move(found));

  found.searched = true;
  problem.iterations = 1;
  problem.history.clear();
  problem.record(found.estimates);
  return found;
}

}  // namespace hebbpca

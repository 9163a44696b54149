#include "solvers/exact.hpp"

#include <cmath>

#include "linalg/eigen.hpp"
#include "operators/stored_scatter.hpp"
#include "solvers/lanczos.hpp"
#include "solvers/rounded.hpp"

namespace hebbpca {
namespace {

Solution solve_on_device(Problem& problem, Precision precision) {
  const Request& request = problem.request;
  Spectrum found =
      problem.data.spectrum(request.count, request.share * request.trace, request.tol, precision);
  problem.passes += found.passes - 1;  // the scatter's is counted
  return {std::move(found.vectors), {std::move(found.values), std::move(found.errors)}};
}

Solution solve_on_host(Problem& problem, Precision precision, double tol) {
  Matrix<double> S = problem.data.scatter(precision);
  Solution found = solve_matrix(problem, S, tol);
  if (precision == Precision::float64) problem.scatter = std::move(S);
  return found;
}

}  // namespace

Solution solve_matrix(const Problem& outer, In<double> S, double tol) {
  Workers& workers = outer.workers;
  StoredScatter stored(S, workers);
  const Request& asked = outer.request;
  Problem problem(stored,
                  {.count = asked.count,
                   .share = asked.share,
                   .trace = asked.trace,
                   .tol = tol,
                   .max_iter = 100'000,
                   .memory = asked.memory,
                   .seed = asked.seed},
                  workers);
  problem.zero = outer.zero;

  Matrix<double> V;
  if (few_of_many(problem.wanted({}), S.rows())) {
    const Start start = Start::random(plan_lanczos(problem).width);
    auto found = block_lanczos(problem, start, {}, eigenpairs_cost(S.rows()) / 2);
    if (found && problem.is_solved(*found)) V = std::move(found->vectors);
  }
  if (V.cols() == 0) {
    problem.require_memory(32.0 * S.rows() * S.rows());
    const auto wanted = [&](const Vector& values) { return problem.wanted(values); };
    V = leading_eigenpairs(workers, copy_of(workers, S), wanted).vectors;
  }
  Estimates estimates = rayleigh_estimates(V, problem.hebbian(V));
  return {std::move(V), std::move(estimates)};
}

Solution solve_exactly(Problem& problem, const ExactPlan& plan) {
  problem.require_memory(plan.bytes);
  // The matrix is solved about as accurately as it is known, whatever tol is.
  const double known = plan.is_rounded ? 1e-6 : plan.precision == Precision::float32 ? 1e-7 : 1e-12;
  const double tol = std::min(problem.request.tol / 100, known);
  ++problem.passes;
  if (plan.is_rounded) return solve_rounded(problem, tol);

  Solution found;
  if (plan.by_gram) {
    found = solve_matrix(problem, problem.data.gram(plan.precision), tol);
    // v = Zᵀu/σ. Dividing by σ would magnify each v's share of those before it; QR removes it.
    found.vectors = problem.data.combine(found.vectors);
    ++problem.passes;
    orthonormalize(problem.workers, found.vectors, problem.random);
    found.estimates = rayleigh_estimates(found.vectors, problem.hebbian(found.vectors));
  } else {
    found = problem.capabilities.device ? solve_on_device(problem, plan.precision)
                                        : solve_on_host(problem, plan.precision, tol);
    auto& [values, errors] = found.estimates;
    for (std::size_t i = 0; i < values.size(); ++i)
      errors[i] +=
          problem.capabilities.rounding_error(plan.precision, values[0], std::abs(values[i]));
  }
  return found;
}

}  // namespace hebbpca

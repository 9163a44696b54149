#include "solvers/exact.hpp"

#include <cmath>

#include "linalg/eigen.hpp"
#include "operators/local_operator.hpp"
#include "solvers/lanczos.hpp"
#include "solvers/planning/tuning.hpp"

namespace hebbpca {
namespace {

// A scatter matrix in memory, standing in for the rows that it came from.
class StoredScatter : public Source {
 public:
  StoredScatter(In<double> S, Workers& workers) : S_(S), workers_(workers) {}

  Index n_features() const override { return S_.rows(); }

  Cost cost() const override {
    const double elements = 1.0 * S_.rows() * S_.rows();
    return {.read = seconds_for_bytes(8 * elements, workers_.size()),
            .column = seconds_for_flops(2 * elements, workers_.size()),
            .float32_is_faster = false};
  }

  Matrix<double> hebbian(const Frame&, In<double> W, Precision) override {
    return inner_products(workers_, S_, W);
  }

  Matrix<double> scatter(const Frame&, Precision) override { return Matrix<double>(S_); }

 private:
  View<const double> S_;
  Workers& workers_;
};

}  // namespace

Solution solve_matrix(Workers& workers, In<double> S, Request request) {
  StoredScatter source(S, workers);
  const Frame unused;
  request.max_iter = 100'000;
  request.fixed_iterations = false;
  request.progress = nullptr;
  Problem problem(source, unused, std::move(request), workers);

  Matrix<double> V;
  if (few_of_many(problem.wanted({}), S.rows())) {
    const Matrix<double> start = problem.random_vectors(plan_lanczos(problem).width);
    auto found = block_lanczos(problem, start, {}, eigenpairs_cost(S.rows()) / 2);
    if (found && problem.is_solved(*found)) V = std::move(found->vectors);
  }
  if (V.cols() == 0) {
    problem.require_memory(32.0 * S.rows() * S.rows());
    const auto wanted = [&](const Vector& values) { return problem.wanted(values); };
    V = leading_eigenpairs(workers, Matrix<double>(S), wanted).vectors;
  }
  Estimates estimates = rayleigh_estimates(V, problem.hebbian(V));
  return {std::move(V), std::move(estimates)};
}

Solution solve_exactly(Problem& problem, const ExactPlan& plan) {
  problem.require_memory(plan.bytes);
  // The matrix is solved about as accurately as it is known, whatever tol is.
  Request inner = problem.request;
  inner.tol = std::min(inner.tol / 100, plan.precision == Precision::float32 ? 1e-7 : 1e-12);
  ++problem.passes;

  Solution found;
  if (plan.by_gram) {
    auto& rows = dynamic_cast<LocalSource&>(problem.source);
    found = solve_matrix(problem.workers, rows.gram(problem.frame, plan.precision), inner);
    // v = Zᵀu/σ. Dividing by σ would magnify each v's share of those before it; QR removes it.
    found.vectors = rows.combine(problem.frame, found.vectors);
    ++problem.passes;
    orthonormalize(problem.workers, found.vectors, problem.random);
    found.estimates = rayleigh_estimates(found.vectors, problem.hebbian(found.vectors));
  } else {
    const Matrix<double> S = problem.source.scatter(problem.frame, plan.precision);
    found = solve_matrix(problem.workers, S, inner);
    auto& [values, errors] = found.estimates;
    for (std::size_t i = 0; i < values.size(); ++i)
      errors[i] += rounding_error(plan.precision, values[0], std::abs(values[i]));
  }
  return found;
}

}  // namespace hebbpca

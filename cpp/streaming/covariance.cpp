#include "streaming/covariance.hpp"

#include "linalg/blas.hpp"
#include "linalg/eigen.hpp"
#include "operators/local_operator.hpp"
#include "solvers/solve.hpp"

namespace hebbpca {
namespace {

constexpr double scatter_tol = 1e-10;
// Random vectors, which can detect an eigenvector that has newly become a leading one
constexpr Index n_random = 4;

// Calls body(j) for each column of an n×n matrix.
template <class Body>
void for_each_column(const StreamContext& context, Body body) {
  constexpr double flops_an_element = 32;  // as long as it takes to read and write one
  const Index n = context.n_features();
  context.workers.split(n, flops_an_element * n * n, [&](Range columns) {
    for (Index j = columns.first; j < columns.end(); ++j) {
      checkpoint();
      body(j);
    }
  });
}

}  // namespace

Summary::Result Covariance::empty(const StreamContext& context) {
  const Index n = context.n_features();
  return std::make_unique<Covariance>(zeros(context.workers, n, n));
}

// diag(f) S diag(f)
Summary::Result Covariance::rescaled(const Vector& factors, double /*growth*/,
                                     const StreamContext& context) const {
  auto result = Matrix<double>::uninitialized(S.rows(), S.cols());
  for_each_column(context, [&](Index j) {
    std::transform(factors.begin(), factors.end(), S.col(j), result.col(j),
                   [f_j = factors[j]](double f_i, double s) { return s * f_i * f_j; });
  });
  return std::make_unique<Covariance>(std::move(result));
}

// S + ZᵀZ
Summary::Result Covariance::updated(Operator& batch, const Arrival& /*arrival*/,
                                    const StreamContext& context) const {
  Matrix<double> sum = dynamic_cast<LocalOperator&>(batch).scatter(Precision::float64);
  for_each_column(context, [&](Index j) {
    std::transform(S.col(j), S.col(j) + S.rows(), sum.col(j), sum.col(j), std::plus());
  });
  return std::make_unique<Covariance>(std::move(sum));
}

// S + the other's S + rowᵀrow
Summary::Result Covariance::joined(const Summary& other, const Vector& row,
                                   const StreamContext& context) const {
  const Matrix<double>& theirs = dynamic_cast<const Covariance&>(other).S;
  auto sum = Matrix<double>::uninitialized(S.rows(), S.cols());
  for_each_column(context, [&](Index j) {
    for (Index i = 0; i < S.rows(); ++i) sum(i, j) = S(i, j) + theirs(i, j) + row[i] * row[j];
  });
  return std::make_unique<Covariance>(std::move(sum));
}

Matrix<double> Covariance::follow(In<double> earlier, Index count,
                                  const StreamContext& context) const {
  const auto times_scatter = [&](In<double> W) { return inner_products(context.workers, S, W); };
  return follow_eigenvectors(times_scatter, earlier, count, context);
}

Findings Covariance::findings(const Request& request, const StreamContext& context) const {
  Request exactly = request;
  exactly.tol = scatter_tol;
  Report report = solve_scatter(S, exactly, context.workers);
  Findings found{.values = std::move(report.values),
                 .vectors = std::move(report.vectors),
                 .unexplained = report.unexplained,
                 .limiting_column = report.limiting_column};
  found.trim(request, 0);
  return found;
}

Matrix<double> follow_eigenvectors(const std::function<Matrix<double>(In<double>)>& times_scatter,
                                   In<double> earlier, Index count, const StreamContext& context) {
  Workers& workers = context.workers;
  Random random(context.seed);
  const Index n = earlier.rows(), known = std::min(earlier.cols(), count), p = count + n_random;
  Matrix<double> V(n, p);
  copy(earlier.col_range(0, known), V.col_range(0, known));
  randomize(V.col_range(known, p - known), random);

  const Matrix<double> SV = times_scatter(V);
  Matrix<double> Q = side_by_side(side_by_side(V, SV), times_scatter(SV));
  Q.keep_columns(n);
  normalize_columns(Q);
  orthonormalize(workers, Q, random);
  const Eigenpairs pairs = leading_eigenpairs(workers, inner_products(workers, Q, times_scatter(Q)),
                                              [&](const Vector&) { return count; });
  return combinations(workers, Q, pairs.vectors);
}

}  // namespace hebbpca

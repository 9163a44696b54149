#include "solvers/refinement.hpp"

#include <cmath>

#include "solvers/exact.hpp"

namespace hebbpca {
namespace {

constexpr double least_reduction = 10;  // a round that reduces the residual by less has stalled

// Pairs whose residual norms, `errors`, include the usual rounding error of the arithmetic that
// found them.
struct LowPrecisionPairs {
  Solution found;
  Vector worst_errors;  // the same, with the worst rounding error

  explicit LowPrecisionPairs(Solution solution)
      : found(std::move(solution)), worst_errors(found.estimates.errors) {}

  Index count() const { return found.vectors.cols(); }

  void add_error(Index i, RoundingError error) {
    found.estimates.errors[i] += error.usual;
    worst_errors[i] += error.worst;
  }
};

// Step 1. The pairs that it recomputes are the last ones, whose relative errors are largest.
class ResidualCheck {
 public:
  ResidualCheck(Problem& problem, LowPrecisionPairs& pairs, Precision precision)
      : problem_(problem), pairs_(pairs), precision_(precision), H_(problem.n, 0) {}

  // Replaces the doubtful estimates of the pairs.
  void run() {
    Estimates& estimates = pairs_.found.estimates;
    const Index first_failed = problem_.first_past_tol(estimates);
    const Index first_unsure = problem_.first_past_tol({estimates.values, pairs_.worst_errors});
    // Pairs that meet tol even in the worst case need no product, and report that case.
    std::copy_n(pairs_.worst_errors.begin(), first_unsure, estimates.errors.begin());
    pairs_.worst_errors = estimates.errors;

    // Of those that meet tol only in the usual case, the last few are a sample. If their errors
    // prove to be as estimated, the usual case is taken to hold for the others.
    const Index first_sampled = std::max(first_unsure, pairs_.count() - tuning::sampled_pairs);
    if (!measure_from(std::min(first_failed, first_sampled))) measure_from(first_unsure);
  }

  In<double> vectors() const { return pairs_.found.vectors.col_range(first_measured(), H_.cols()); }
  In<double> products() const { return H_; }

 private:
  Index first_measured() const { return pairs_.count() - H_.cols(); }

  // Replaces the estimates from `first` on. False if a residual exceeded its estimate.
  bool measure_from(Index first) {
    if (first >= first_measured()) return true;
    const View<double> V = pairs_.found.vectors.col_range(first, first_measured() - first);
    Matrix<double> H = problem_.hebbian(V, precision_);
    const Estimates measured = rayleigh_estimates(V, H);
    H_ = H_.cols() == 0 ? std::move(H) : side_by_side(H, H_);

    auto& [values, errors] = pairs_.found.estimates;
    bool estimates_held = true;
    for (Index i = first; i < first + V.cols(); ++i) {
      const double value = measured.values[i - first], error = measured.errors[i - first];
      estimates_held = estimates_held && std::hypot(error, value - values[i]) <= errors[i];
      values[i] = value;
      errors[i] = pairs_.worst_errors[i] = error;
      if (precision_ == Precision::float32)
        pairs_.add_error(i, problem_.capabilities.rounding_error(precision_, values[0], value));
    }
    return estimates_held;
  }

  Problem& problem_;
  LowPrecisionPairs& pairs_;
  Precision precision_;
  Matrix<double> H_;
};

// Step 2. The matrix is S + E. After a correction along V, its error is PEP, for P = I − VVᵀ. A new
// eigenvector w lies almost within V, so its error PEPw is that of Pw, whose norm is small.
class CorrectedMatrix {
 public:
  CorrectedMatrix(Problem& problem, FormedMatrix& matrix) : problem_(problem), matrix_(matrix) {}

  // The wanted pairs, followed by the guards: later ones that the error could place among them.
  LowPrecisionPairs solve(double tol) {
    for (;; guards_ *= 8) {
      LowPrecisionPairs pairs(solve_matrix(problem_, matrix_, tol, guards_));
      add_errors(pairs);
      const Index count = count_overlapping(pairs.found.estimates);
      const bool has_all = count < pairs.count() || count == problem_.n;
      if (!has_all && guards_ <= problem_.request.count) continue;
      pairs.found = leading_part(std::move(pairs.found), count);
      pairs.found.leading = has_all;
      pairs.worst_errors.resize(count);
      return pairs;
    }
  }

  // The matrix gains RVᵀ + VRᵀ − V(VᵀR)Vᵀ, where R = H − (S + E)V. Its product with V is then H.
  void correct(In<double> V, In<double> H, Precision precision) {
    Workers& workers = problem_.workers;
    Matrix<double> R = matrix_.hebbian(V, Precision::float64);
    for (Index j = 0; j < R.cols(); ++j)
      for (Index i = 0; i < R.rows(); ++i) R(i, j) = H(i, j) - R(i, j);
    add_combinations(workers, V, inner_products(workers, V, R), R, -0.5);
    matrix_.add_product(side_by_side(R, V), side_by_side(V, R));
    corrected_along_.emplace_back(V);
    lowest_precision_ = std::min(lowest_precision_, precision);
  }

 private:
  void add_errors(LowPrecisionPairs& pairs) {
    const Vector& values = pairs.found.estimates.values;
    Matrix<double> W = pairs.found.vectors.clone();
    Vector quadratic_forms = values;
    for (auto V = corrected_along_.rbegin(); V != corrected_along_.rend(); ++V)
      project_out(problem_.workers, *V, W);
    if (!corrected_along_.empty()) {
      const Matrix<double> SW = matrix_.hebbian(W, Precision::float64);
      for (Index i = 0; i < W.cols(); ++i) quadratic_forms[i] = dot(W.col(i), SW.col(i), W.rows());
    }
    const double largest = std::abs(values[0]);
    for (Index i = 0; i < W.cols(); ++i) {
      pairs.add_error(
          i, matrix_.error_along(W.col_range(i, 1), std::abs(quadratic_forms[i]), largest));
      pairs.add_error(i,
                      problem_.capabilities.rounding_error(lowest_precision_, largest, values[i]));
    }
  }

  // The wanted pairs, and any later one that may exceed the last of them by more than the 2·tol
  // that the two values' own errors allow.
  Index count_overlapping(const Estimates& estimates) const {
    const auto& [values, errors] = estimates;
    const Index k = std::min(problem_.wanted(values), std::ssize(values));
    const double kth_lower_bound = values[k - 1] * (1 + 2 * problem_.request.tol) - errors[k - 1];
    Index count = std::ssize(values);
    while (count > k && values[count - 1] + errors[count - 1] <= kth_lower_bound) --count;
    return count;
  }

  Problem& problem_;
  FormedMatrix& matrix_;
  Index guards_ = 1;
  std::vector<Matrix<double>> corrected_along_;
  Precision lowest_precision_ = Precision::float64;
};

double worst_residual(const Problem& problem, const LowPrecisionPairs& pairs) {
  return std::ranges::max(problem.residuals(pairs.found.estimates));
}

}  // namespace

void refine(Problem& problem, Solution& found, Precision precision) {
  // Recomputing cannot lower a residual by a factor of 1,000.
  if (std::ranges::max(problem.residuals(found.estimates)) > 1000 * problem.request.tol) return;
  LowPrecisionPairs pairs(std::move(found));
  const Vector& values = pairs.found.estimates.values;
  for (Index i = 0; i < pairs.count(); ++i) {
    const RoundingError error =
        problem.capabilities.rounding_error(precision, values[0], values[i]);
    pairs.worst_errors[i] += error.worst - error.usual;
  }
  ResidualCheck(problem, pairs, Precision::float64).run();
  found = std::move(pairs.found);
}

Solution refine(Problem& problem, FormedMatrix& matrix, Precision precision) {
  CorrectedMatrix corrected(problem, matrix);
  LowPrecisionPairs pairs = corrected.solve(matrix_tol(problem, precision));
  if (!is_worth_refining(problem, worst_residual(problem, pairs))) return std::move(pairs.found);

  for (double before = std::numeric_limits<double>::infinity(); pairs.found.leading;) {
    const Precision finer = measuring_precision(problem, pairs.found.estimates);
    ResidualCheck check(problem, pairs, finer);
    check.run();
    const double residual = worst_residual(problem, pairs);
    if (residual <= problem.request.tol) {
      if (finer == Precision::float64) break;
      continue;  // float32's own worst case is still to be checked
    }
    if (!(residual * least_reduction < before)) return std::move(pairs.found);
    before = residual;
    corrected.correct(check.vectors(), check.products(), finer);
    pairs = corrected.solve(std::min(matrix_tol(problem, precision), problem.request.tol / 10));
  }

  Solution found = sorted(std::move(pairs.found));
  const Index wanted = problem.wanted(found.estimates.values);
  if (wanted > found.vectors.cols()) found.leading = false;  // they fall short of the share
  return leading_part(std::move(found), wanted);
}

}  // namespace hebbpca

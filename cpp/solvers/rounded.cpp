// Rounding adds to Z a matrix D of independent errors of mean 0, and so adds to the scatter
//
//   E = DᵀZ + ZᵀD + DᵀD.
//
// An error in column j has a variance of at most m_j = step_j²/4. A sum of such errors, with the
// covariance Σ, is longer than √tr Σ + 5√‖Σ‖ with a chance of at most exp(−25/2) (Hsu, Kakade and
// Zhang 2012). That bounds the first two terms of Ew. The third is near N·diag(m)w, or less.
#include "solvers/rounded.hpp"

#include <cmath>

#include "solvers/exact.hpp"

namespace hebbpca {
namespace {

class RoundingBound {
 public:
  RoundingBound(const RoundedScatter& rounded, double trace, double largest_value)
      : rounded_(rounded) {
    const double total = norm(rounded.steps.data(), std::ssize(rounded.steps));
    // Before Z became integers it was rounded to float32, which is not random.
    errors_reach_ = (total + 5 * std::ranges::max(rounded.steps)) / 2 + 0x1p-23 * std::sqrt(trace);
    rows_reach_ = std::sqrt(trace) + 5 * std::sqrt(largest_value);
  }

  // ‖Ew‖, for a vector with ‖Zw‖² = `energy`
  double along(const double* w, double energy) const {
    double variance = 0, bias = 0;
    for (std::size_t j = 0; j < rounded_.steps.size(); ++j) {
      const double m = rounded_.steps[j] * rounded_.steps[j] / 4;
      variance += m * w[j] * w[j];
      bias += m * m * w[j] * w[j];
    }
    return std::sqrt(std::abs(energy)) * errors_reach_ + std::sqrt(variance) * rows_reach_ +
           std::sqrt(bias) * rounded_.n_rows;
  }

 private:
  const RoundedScatter& rounded_;
  double errors_reach_, rows_reach_;
};

// S += RVᵀ + VRᵀ − V(VᵀR)Vᵀ for R = H − SV, after which SV = H. Of E, that leaves PEP, where
// P = I − VVᵀ.
void agree_with_product(Workers& workers, View<double> S, In<double> V, Matrix<double> H) {
  Matrix<double> R = std::move(H);
  add_combinations(workers, S, V, R, -1);
  add_combinations(workers, V, inner_products(workers, V, R), R, -0.5);
  add_combinations(workers, side_by_side(R, V), side_by_side(V, R).t(), S, 1);
}

}  // namespace

Solution solve_rounded(Problem& problem, double tol) {
  Workers& workers = problem.workers;
  RoundedScatter rounded = problem.data.rounded_scatter();
  Solution found = solve_matrix(problem, rounded.S, tol);
  const Index k = found.vectors.cols();
  auto& [values, errors] = found.estimates;
  const RoundingBound bound(rounded, problem.request.trace, std::abs(values[0]));
  for (Index i = 0; i < k; ++i) errors[i] += bound.along(found.vectors.col(i), values[i]);

  const Index first = problem.first_past_tol(found.estimates);
  const bool is_hopeless = std::ranges::max(problem.residuals(found.estimates)) > 0.03;
  if (first == k || is_hopeless) return found;

  const Matrix<double> doubted(found.vectors.col_range(first, k - first));
  Matrix<double> H = problem.hebbian(doubted);
  const Estimates measured = rayleigh_estimates(doubted, H);
  if (problem.meets_tol(measured)) {
    std::ranges::copy(measured.values, values.begin() + first);
    std::ranges::copy(measured.errors, errors.begin() + first);
    return found;
  }

  agree_with_product(workers, rounded.S, doubted, std::move(H));
  Solution mended = solve_matrix(problem, rounded.S, tol);
  Matrix<double> outside = mended.vectors.clone();
  project_out(workers, doubted, outside);
  const Matrix<double> pulled = inner_products(workers, rounded.S, outside);
  for (Index i = 0; i < outside.cols(); ++i)
    mended.estimates.errors[i] +=
        bound.along(outside.col(i), dot(outside.col(i), pulled.col(i), problem.n));
  return mended;
}

}  // namespace hebbpca

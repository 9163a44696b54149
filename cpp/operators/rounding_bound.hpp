// Rounding at random adds to Z a matrix D of independent errors of mean 0, and so adds to S
//
//   E = DᵀZ + ZᵀD + DᵀD.
//
// An error in column j has a variance of at most m_j = step_j²/4. A sum of such errors, with the
// covariance Σ, is longer than √tr Σ + 5√‖Σ‖ with a chance of at most exp(−25/2) (Hsu, Kakade and
// Zhang 2012). That bounds the first two terms of Ew. The third is near N·diag(m)w, or less.
#pragma once

#include "operators/formed_matrix.hpp"

namespace hebbpca {

// For the scatter S of `n_rows` rows, whose column j was rounded to multiples of at most steps[j].
inline ErrorBound random_rounding_bound(In<double> S, Vector steps, Index n_rows) {
  double trace = 0;
  for (Index j = 0; j < S.rows(); ++j) trace += S(j, j);
  const double random_part = (norm(steps.data(), S.rows()) + 5 * std::ranges::max(steps)) / 2;
  // Before Z became integers it was rounded to float32, which is not random.
  const double errors_length = random_part + 0x1p-23 * std::sqrt(trace);

  return [=, steps = std::move(steps)](In<double> w, double energy, double largest_value) {
    double variance = 0, bias = 0;
    for (Index j = 0; j < w.rows(); ++j) {
      const double m = steps[j] * steps[j] / 4;
      variance += m * w(j, 0) * w(j, 0);
      bias += m * m * w(j, 0) * w(j, 0);
    }
    const double rows_length = std::sqrt(trace) + 5 * std::sqrt(largest_value);
    const double bound = std::sqrt(energy) * errors_length + std::sqrt(variance) * rows_length +
                         std::sqrt(bias) * n_rows;
    return RoundingError{bound, bound};
  };
}

}  // namespace hebbpca

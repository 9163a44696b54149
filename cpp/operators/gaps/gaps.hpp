// Probabilistic PCA of rows with gaps (Tipping and Bishop 1999; Ilin and Raiko 2010).
//
// The model has components V, variances λ along them, and noise σ² elsewhere. With
// U = V·diag(√(1 − σ²/λ)), a centred row z with observed columns o and gaps u has
//   A = diag(σ²/λ) + UₒᵀUₒ = I − UᵤᵀUᵤ     a k×k system, shared by rows with the same gaps
//   s = A⁻¹Uₒᵀzₒ                           its code: Uᵤs is the expected value of its gaps
//   e = zₒ − Uₒs                           its errors, which are 0 in the gaps
#pragma once

#include "operators/local_operator.hpp"

namespace hebbpca::gaps {

struct Model {
  In<double> U;
  Vector noise_shares;  // σ²/λ
  Vector mean;          // what is left to subtract from Z, whose own centre may be too coarse
};

// Weighted sums over the rows. They give the likelihood, and the product of V with the expected
// covariance, without the cancellation that forming that product would bring.
struct Expectations {
  Matrix<double> pull;           // (Σ esᵀ + σ²UᵤA⁻¹)ᵀ, less something in the span of U
  Matrix<double> code_products;  // Σ ssᵀ
  Matrix<double> inverses;       // Σ A⁻¹
  Vector codes, errors;          // Σ s and Σ e
  Vector error_squares;          // Σ e², for each column
  Vector fill_squares;           // Σ (Uᵤs)², over each column's gaps
  // Σ uᵀA⁻¹u over each column's gaps, for its row u of U, is doubts + uᵀ(mostly_missing)u.
  Vector doubts;
  Matrix<double> mostly_missing;  // Σ A⁻¹ over the rows whose A is summed over observed columns
  double squared_error = 0;       // Σ ‖e‖²
  double log_determinant = 0;     // Σ log |A|
};

// One read of Z, whose gaps are NaN. `weights` are those that Z was made with.
Expectations expectations(const LocalOperator& Z, RowWeights weights, const Model& model,
                          double noise, Precision precision, Workers& workers);

// One read of Z gives the product of W with Σ ẑẑᵀ + σ²UᵤA⁻¹Uᵤᵀ, where ẑ is the filled row. That is
// the expected scatter, but for the σ² that each gap adds to the diagonal.
Matrix<double> expected_product(const LocalOperator& Z, RowWeights weights, const Model& model,
                                double noise, In<double> W, Workers& workers);

// A column or an entry for each row of Z, which has no weights.
struct Inferred {
  Matrix<double> codes;
  Matrix<double> outputs;  // Wᵀẑ
  Vector squared_errors, log_determinants;
};

// W may have no columns.
Inferred infer(const LocalOperator& Z, const Model& model, In<double> W, Workers& workers);

}  // namespace hebbpca::gaps

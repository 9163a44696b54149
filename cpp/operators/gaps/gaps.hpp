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
  double squared_error = 0;      // Σ ‖e‖²
  double log_determinant = 0;    // Σ log |A|
};

// One read of Z, whose gaps are NaN. `weights` are those that Z was made with.
Expectations expectations(const LocalOperator& Z, RowWeights weights, const Model& model,
                          double noise, Precision precision, Workers& workers);

// A column or an entry for each row of Z, which has no weights.
struct Inferred {
  Matrix<double> codes;
  Vector squared_errors, log_determinants;
};

Inferred infer(const LocalOperator& Z, const Model& model, Workers& workers);

}  // namespace hebbpca::gaps

// Cholesky QR, repeated until it is harmless, and shifted where it breaks down (Fukaya, Kannan,
// Nakatsukasa, Yamamoto and Yanagisawa 2020). It is all matrix products, so it is parallel.
#include <cmath>
#include <stdexcept>

#include "linalg/blas.hpp"
#include "linalg/tall.hpp"

namespace hebbpca {
namespace {

// A column that is magnified this much was mostly rounding error.
constexpr double breakdown = 1e6;

double row_norm(In<double> A, Index i, const Vector& weights) {
  double sum = 0;
  for (Index j = 0; j <= i; ++j) sum += std::pow(A(i, j) * weights[j], 2);
  return std::sqrt(sum);
}

// L⁻¹, where LLᵀ = G + shift·diag(G), with a shift only if G needs one.
Matrix<double> inverse_factor(In<double> G, const Vector& lengths) {
  for (int attempt = 0; attempt < 8; ++attempt) {
    const double shift = attempt == 0 ? 0 : 1e-16 * G.rows() * std::pow(100, attempt);
    Matrix<double> L(G);
    for (Index j = 0; j < G.rows(); ++j) L(j, j) *= 1 + shift;
    bool usable = invert_cholesky_factor(L);
    for (Index j = 0; j < G.rows() && usable && shift == 0; ++j)
      usable = row_norm(L, j, lengths) < breakdown;
    if (usable) return L;
  }
  throw std::runtime_error("the basis vectors are not finite");
}

// One projection and one Cholesky QR. True if it magnified no rounding error to speak of.
bool improve(Workers& workers, View<double> W, Random& random, In<double> V, int round) {
  const Index p = W.cols();
  const Vector removed = V.cols() > 0 ? column_norms(project_out(workers, V, W)) : Vector(p);
  const Matrix<double> G = inner_products(workers, W, W);

  Vector after(p), before(p);
  bool replaced = false;
  for (Index j = 0; j < p; ++j) {
    after[j] = std::sqrt(G(j, j));
    before[j] = std::hypot(after[j], removed[j]);
    if (after[j] < 1e-140 || (round > 0 && after[j] * breakdown < before[j])) {
      randomize(W.col_range(j, 1), random);
      replaced = true;
    }
  }
  if (replaced) return false;

  // W ← W L⁻ᵀ
  const Matrix<double> L = inverse_factor(G, after);
  recombine(workers, W, L.t());

  bool harmless = true;
  for (Index j = 0; j < p; ++j) {
    harmless = harmless && row_norm(L, j, before) < 2;
    const bool still_dependent = round > 1 && L(j, j) * after[j] * 100 > breakdown;
    if (still_dependent) randomize(W.col_range(j, 1), random);
  }
  return harmless;
}

}  // namespace

void orthonormalize(Workers& workers, View<double> W, Random& random, In<double> V) {
  if (V.cols() + W.cols() > W.rows())
    throw std::logic_error("more orthonormal vectors than dimensions");
  // Projecting is the dear part: columns that are orthonormal already seldom need it twice.
  if (V.cols() > 4 * W.cols()) improve(workers, W, random, {}, 0);
  for (int round = 0; round < 40; ++round)
    if (improve(workers, W, random, V, round)) return;
  throw std::runtime_error("the basis vectors could not be made orthonormal");
}

}  // namespace hebbpca

// Operators that are made from another one, which must outlive them. They keep its float32
// products, whose rounding error stays relative to the whole of that operator.
#pragma once

#include "operators/interfaces.hpp"

namespace hebbpca {

// PSP, where P = I − VVᵀ projects out some orthonormal eigenvectors V of S. Its eigenvalues are
// the rest of the spectrum, and a 0 for each column of V.
//
// It offers no formed matrix: the entries of S have errors at the scale of V's eigenvalues, and the
// products with PW do not.
class Projected : public Operator {
 public:
  // V must outlive it too. `largest_value` is the largest of V's eigenvalues.
  Projected(Operator& whole, In<double> V, double largest_value, const Workers& workers)
      : whole_(whole), V_(V), largest_value_(largest_value), workers_(workers) {}

  Index n_features() const override { return whole_.n_features(); }
  Capabilities capabilities() override;
  Matrix<double> hebbian(In<double> W, Precision precision) override;

  // PW
  Matrix<double> projected(Matrix<double> W);

 private:
  Operator& whole_;
  View<const double> V_;
  double largest_value_;
  Workers workers_;
};

// S − LMLᵀ, for a few columns L and a symmetric M. It keeps every way to form S.
class LessLowRank : public Operator, private Formable {
 public:
  LessLowRank(Operator& whole, Matrix<double> L, In<double> M, const Workers& workers);

  Index n_features() const override { return whole_.n_features(); }
  Capabilities capabilities() override;
  Matrix<double> hebbian(In<double> W, Precision precision) override;

 private:
  std::unique_ptr<FormedMatrix> form(Precision precision) override;

  Operator& whole_;
  Workers workers_;
  Matrix<double> L_, R_;  // R = −LM, so that the operator is S + RLᵀ
  double term_size_ = 0;  // the Frobenius norm of LMLᵀ
};

}  // namespace hebbpca

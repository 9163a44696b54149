#include "operators/composed.hpp"

namespace hebbpca {

Capabilities Projected::capabilities() {
  const Capabilities whole = whole_.capabilities();
  Capabilities offered{.cost = whole.cost,
                       .float32 = whole.float32,
                       .is_factored = whole.is_factored,
                       .subtracted = whole.subtracted + largest_value_};
  offered.cost.column += seconds_for_flops(16.0 * V_.rows() * V_.cols(), workers_.size());
  return offered;
}

Matrix<double> Projected::hebbian(In<double> W, Precision precision) {
  return projected(whole_.hebbian(projected(Matrix<double>(W)), precision));
}

// One projection leaves a part along V of the size of rounding, which S would magnify by V's
// eigenvalues. The second projection removes that part.
Matrix<double> Projected::projected(Matrix<double> W) {
  project_out(workers_, V_, W);
  project_out(workers_, V_, W);
  return W;
}

LessLowRank::LessLowRank(Operator& whole, Matrix<double> L, In<double> M, const Workers& workers)
    : whole_(whole), workers_(workers), L_(std::move(L)), R_(L_.rows(), L_.cols()) {
  add_combinations(workers_, L_, M, R_, -1);
  // ‖RLᵀ‖² = tr(RᵀR·LᵀL)
  const Matrix<double> RtR = inner_products(workers_, R_, R_);
  const Matrix<double> LtL = inner_products(workers_, L_, L_);
  term_size_ = std::sqrt(std::abs(dot(RtR.data(), LtL.data(), RtR.size())));
}

Capabilities LessLowRank::capabilities() {
  const Capabilities whole = whole_.capabilities();
  Capabilities offered{.cost = whole.cost,
                       .float32 = whole.float32,
                       .rounding = whole.rounding,
                       .is_factored = false,
                       .subtracted = whole.subtracted + term_size_,
                       .formable = whole.formable != nullptr ? this : nullptr};
  const double term = seconds_for_flops(2.0 * L_.size(), workers_.size());
  offered.cost.column += 2 * term;
  offered.cost.scatter += L_.rows() * term;
  return offered;
}

Matrix<double> LessLowRank::hebbian(In<double> W, Precision precision) {
  Matrix<double> H = whole_.hebbian(W, precision);
  add_combinations(workers_, R_, inner_products(workers_, L_, W), H, 1);
  return H;
}

std::unique_ptr<FormedMatrix> LessLowRank::form(Precision precision) {
  std::unique_ptr<FormedMatrix> matrix = whole_.capabilities().formable->form(precision);
  matrix->add_product(R_, L_);
  // The error is that of forming S, so its bound needs the energy and the largest value of S.
  matrix->error_along = [this, of_whole = matrix->error_along](In<double> w, double energy,
                                                               double largest_value) {
    const Matrix<double> Ltw = inner_products(workers_, L_, w);
    const Matrix<double> Rtw = inner_products(workers_, R_, w);
    const double subtracted = -dot(Ltw.data(), Rtw.data(), Ltw.size());
    return of_whole(w, std::abs(energy + subtracted), largest_value + term_size_);
  };
  return matrix;
}

}  // namespace hebbpca

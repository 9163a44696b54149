#pragma once

#include "operators/operator.hpp"

namespace hebbpca {

// The rows with their parts along some orthonormal vectors V taken out: ZP, for P = I − VVᵀ.
// Its eigenvalues are the rest of the spectrum, and a 0 for each column of V.
class Deflated : public Operator {
 public:
  // `whole` and V must outlive it.
  Deflated(Operator& whole, In<double> V, Workers& workers)
      : whole_(whole), V_(V), workers_(workers) {}

  Index n_features() const override { return whole_.n_features(); }

  Capabilities capabilities() const override {
    Cost cost = whole_.capabilities().cost;
    const double projecting = seconds_for_flops(16.0 * V_.rows() * V_.cols(), workers_.size());
    cost.column += projecting;
    cost.scatter += projecting * V_.rows();
    return {cost};
  }

  Matrix<double> hebbian(In<double> W, Precision) override {
    return projected(whole_.hebbian(projected(Matrix<double>(W)), Precision::float64));
  }

  Matrix<double> scatter(Precision) override {
    return projected(Matrix<double>(projected(whole_.scatter(Precision::float64)).t()));
  }

  // PW. Twice, since V's eigenvalues may be far larger than the rest, and magnify what is left.
  Matrix<double> projected(Matrix<double> W) {
    project_out(workers_, V_, W);
    project_out(workers_, V_, W);
    return W;
  }

 private:
  Operator& whole_;
  View<const double> V_;
  Workers& workers_;
};

}  // namespace hebbpca

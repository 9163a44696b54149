#pragma once

#include "operators/operator.hpp"

namespace hebbpca {

// A scatter matrix in memory, standing in for the rows that it came from.
class StoredScatter : public Operator {
 public:
  StoredScatter(In<double> S, Workers& workers) : S_(S), workers_(workers) {}

  Index n_features() const override { return S_.rows(); }

  Capabilities capabilities() const override {
    const double elements = 1.0 * S_.rows() * S_.rows();
    return {{.read = seconds_for_bytes(8 * elements, workers_.size()),
             .column = seconds_for_flops(2 * elements, workers_.size())}};
  }

  Matrix<double> hebbian(In<double> W, Precision) override {
    return inner_products(workers_, S_, W);
  }
  Matrix<double> scatter(Precision) override { return copy_of(workers_, S_); }

 private:
  View<const double> S_;
  Workers& workers_;
};

}  // namespace hebbpca

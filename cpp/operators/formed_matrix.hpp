// A matrix S + E that was formed in some arithmetic, with a bound on that arithmetic's error E.
#pragma once

#include "linalg/rayleigh.hpp"
#include "linalg/tall.hpp"
#include "operators/operator.hpp"

namespace hebbpca {

// ‖Ew‖, given a column w, wᵀSw, and the largest eigenvalue of S.
using ErrorBound = std::function<RoundingError(In<double> w, double energy, double largest_value)>;

struct Spectrum {
  Matrix<double> vectors;
  Estimates estimates;
};

class FormedMatrix : public Operator {
 public:
  // The matrix += LRᵀ, which must be symmetric.
  virtual void add_product(In<double> L, In<double> R) = 0;

  // The leading eigenpairs, by a direct method. count(all the values) says how many.
  virtual Spectrum leading(const std::function<Index(const Vector&)>& count) = 0;

  ErrorBound error_along;
};

// The bound for a matrix that was formed in floating point.
ErrorBound floating_point_bound(const Capabilities& offered, Precision precision);

// A formed matrix in this process's memory.
class StoredScatter : public FormedMatrix {
 public:
  StoredScatter(Matrix<double> S, const Workers& workers, ErrorBound bound);

  // Refers to S, which must outlive it, and takes S to be exact.
  StoredScatter(In<double> S, const Workers& workers);

  Index n_features() const override { return S_.rows(); }
  Capabilities capabilities() override;
  Matrix<double> hebbian(In<double> W, Precision precision) override;
  void add_product(In<double> L, In<double> R) override;
  Spectrum leading(const std::function<Index(const Vector&)>& count) override;

 private:
  Matrix<double> owned_;
  View<const double> S_;
  Workers workers_;
};

}  // namespace hebbpca

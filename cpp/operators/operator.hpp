// All that a solver sees of the data: products with a matrix Z, which is never formed.
#pragma once

#include <stdexcept>

#include "operators/block_algebra.hpp"
#include "operators/capabilities.hpp"

namespace hebbpca {

// The leading eigenpairs (λ, v) of the scatter S.
struct Spectrum {
  Matrix<double> vectors;
  Vector values, errors;  // λ, and ‖Sv − λv‖ as the products in the precision asked for give it
  Index passes = 0;
};

// The scatter of rows whose values were rounded at random to multiples of a step.
struct RoundedScatter {
  Matrix<double> S;
  Vector steps;  // each column's largest
  Index n_rows = 0;
};

class Operator {
 public:
  virtual ~Operator() = default;

  virtual Index n_features() const = 0;
  virtual Capabilities capabilities() const = 0;

  // H = Zᵀ(ZW), in one read of the data.
  virtual Matrix<double> hebbian(In<double> W, Precision precision) = 0;

  // S = ZᵀZ, in one read of the data.
  virtual Matrix<double> scatter(Precision precision) = 0;

  // The same, faster and rougher. It is asked only of an operator that declares it.
  virtual RoundedScatter rounded_scatter() { throw std::logic_error("no rounding is offered"); }

  // ZZᵀ and ZᵀO. They are asked only of an operator that declares a Gram matrix.
  virtual Matrix<double> gram(Precision) { throw std::logic_error("no Gram matrix is offered"); }
  virtual Matrix<double> combine(In<double>) {
    throw std::logic_error("no Gram matrix is offered");
  }

  // The exact solver's work: at most `count` pairs, and no more than take Σλ past `enough`, unless
  // that is 0. It is asked only of an operator that declares a device, where S then stays.
  virtual Spectrum spectrum(Index /*count*/, double /*enough*/, double /*tol*/, Precision) {
    throw std::logic_error("no device is offered");
  }

  // Where Lanczos keeps its basis: by default, in this process's memory.
  virtual std::unique_ptr<BlockAlgebra> block_algebra(Workers& workers);
};

}  // namespace hebbpca

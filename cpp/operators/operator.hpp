// All that a solver sees of the data: products with a matrix Z, which is never formed.
#pragma once

#include <stdexcept>

#include "operators/block_algebra.hpp"
#include "operators/capabilities.hpp"

namespace hebbpca {

class Operator {
 public:
  virtual ~Operator() = default;

  virtual Index n_features() const = 0;
  virtual Capabilities capabilities() const = 0;

  // H = Zᵀ(ZW), in one read of the data.
  virtual Matrix<double> hebbian(In<double> W, Precision precision) = 0;

  // S = ZᵀZ, in one read of the data.
  virtual Matrix<double> scatter(Precision precision) = 0;

  // ZZᵀ and ZᵀO. They are asked only of an operator that declares a Gram matrix.
  virtual Matrix<double> gram(Precision) { throw std::logic_error("no Gram matrix is offered"); }
  virtual Matrix<double> combine(In<double>) {
    throw std::logic_error("no Gram matrix is offered");
  }

  // Where Lanczos keeps its basis: by default, in this process's memory.
  virtual std::unique_ptr<BlockAlgebra> block_algebra(Workers& workers);
};

}  // namespace hebbpca

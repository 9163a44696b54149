// The optional interfaces of an operator. Its `Capabilities` point to those that it has.
#pragma once

#include "operators/block_algebra.hpp"
#include "operators/formed_matrix.hpp"

namespace hebbpca {

// An operator that can form S as a matrix in one read, for less than n products would cost.
class Formable {
 public:
  virtual ~Formable() = default;
  virtual std::unique_ptr<FormedMatrix> form(Precision precision) = 0;
};

// The factor Z of S = ZᵀZ.
class Factored {
 public:
  virtual ~Factored() = default;

  // ZZᵀ, which has the same nonzero eigenvalues as S
  virtual Matrix<double> gram(Precision precision) = 0;

  // ZᵀO
  virtual Matrix<double> combine(In<double> O) = 0;
};

// A place beside the data, such as a GPU, where Lanczos can keep its basis.
class Device {
 public:
  virtual ~Device() = default;
  virtual std::unique_ptr<BlockAlgebra> block_algebra(Workers& workers) = 0;
};

// The algebra of vectors in this process's memory, for an operator that has no device.
std::unique_ptr<BlockAlgebra> host_algebra(Operator& data, Workers& workers);

}  // namespace hebbpca

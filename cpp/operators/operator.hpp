// All that a solver needs: a symmetric map S, with its size, its product and its cost. For a PCA,
// S is the scatter ZᵀZ of the standardized rows. What else an operator can do is optional, and
// `capabilities` lists it.
#pragma once

#include "linalg/matrix.hpp"
#include "operators/capabilities.hpp"

namespace hebbpca {

class Operator {
 public:
  virtual ~Operator() = default;

  virtual Index n_features() const = 0;

  // The pointers in the result are valid for as long as the operator lives.
  virtual Capabilities capabilities() = 0;

  // H = SW, in one read of the data. For S = ZᵀZ this is Hebb's rule, Zᵀ(ZW).
  virtual Matrix<double> hebbian(In<double> W, Precision precision) = 0;
};

}  // namespace hebbpca

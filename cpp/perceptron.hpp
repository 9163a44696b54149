#pragma once

#include "linalg/matrix.hpp"

namespace hebbpca {

// k linear neurons with n inputs each. Column i of W holds neuron i's weights.
template <class T>
class Perceptron {
 public:
  explicit Perceptron(In<T> initial) : weights(initial) {}
  virtual ~Perceptron() = default;

  // The outputs, N×k, for N samples in the rows of X.
  Matrix<T> forward(In<T> X) const;

  Matrix<T> weights;  // W
};

}  // namespace hebbpca

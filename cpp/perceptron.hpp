#pragma once

#include "linalg/matrix.hpp"

namespace hebbpca {

// O = XW, for N samples in the rows of X
template <class T>
void forward_pass(In<T> X, In<T> W, View<T> O);

// k linear neurons with n inputs each. Column i of W holds neuron i's weights.
template <class T>
class Perceptron {
 public:
  explicit Perceptron(In<T> initial) : weights(initial) {}
  virtual ~Perceptron() = default;

  // The outputs, N×k.
  Matrix<T> forward(In<T> X) const;

  Matrix<T> weights;  // W
};

}  // namespace hebbpca

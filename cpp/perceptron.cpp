// The forward pass of a linear perceptron: O = XW.
#include "perceptron.hpp"

#include "linalg/blas.hpp"

namespace hebbpca {

template <class T>
Matrix<T> Perceptron<T>::forward(In<T> X) const {
  Matrix<T> O(X.rows(), weights.cols());
  multiply(X, weights, O);
  return O;
}

template class Perceptron<float>;
template class Perceptron<double>;

}  // namespace hebbpca

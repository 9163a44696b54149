// The forward pass of a linear perceptron: each output is a weighted sum of the inputs.
//
//   O = XW
#include "perceptron.hpp"

#include "linalg/blas.hpp"

namespace hebbpca {

template <class T>
void forward_pass(In<T> X, In<T> W, View<T> O) {
  multiply(X, W, O);  // O = XW
}

template <class T>
Matrix<T> Perceptron<T>::forward(In<T> X) const {
  Matrix<T> O(X.rows(), weights.cols());
  forward_pass<T>(X, weights, O);
  return O;
}

template void forward_pass(In<float>, In<float>, View<float>);
template void forward_pass(In<double>, In<double>, View<double>);
template class Perceptron<float>;
template class Perceptron<double>;

}  // namespace hebbpca

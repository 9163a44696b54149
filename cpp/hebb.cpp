// Hebb's rule (1949): a weight grows with the product of its input and its output.
//
//   G = XᵀO
//
// Every column of W turns to the first principal component, and grows without bound.
#include "linalg/blas.hpp"
#include "rule.hpp"

namespace hebbpca {

template <class T>
void add_hebbian_product(In<T> X, In<T> O, View<T> H) {
  add_product(X.t(), O, H);  // H += XᵀO
}

template <class T>
Matrix<T> Hebb<T>::gradient(In<T> X) const {
  Matrix<T> G(X.cols(), this->weights.cols());

  const Matrix<T> O = this->forward(X);  // O = XW
  add_hebbian_product<T>(X, O, G);       // G = XᵀO
  return G;
}

template <class T>
Matrix<T> Hebb<T>::direction(In<T> H, In<T> /*W*/) const {
  return Matrix<T>(H);  // G = H
}

template void add_hebbian_product(In<float>, In<float>, View<float>);
template void add_hebbian_product(In<double>, In<double>, View<double>);
template struct Hebb<float>;
template struct Hebb<double>;

}  // namespace hebbpca

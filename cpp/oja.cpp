// Oja's rule (1982): Hebb's rule, with a decay as strong as the neuron's own output.
//
//   G = XᵀO − W diag(OᵀO)
//
// Every column of W goes to the first principal component, at unit length.
#include "linalg/blas.hpp"
#include "rule.hpp"

namespace hebbpca {

template <class T>
Matrix<T> Oja<T>::gradient(In<T> X) const {
  const Matrix<T>& W = this->weights;
  Matrix<T> G(W.rows(), W.cols()), decay(W.cols(), W.cols());

  const Matrix<T> O = this->forward(X);  // O = XW
  multiply(X.t(), O, G);                 // G = XᵀO
  multiply(O.t(), O, decay);             // OᵀO
  keep_diagonal(decay);                  // diag(OᵀO)
  subtract_product(W, decay, G);         // G −= W diag(OᵀO)
  return G;
}

template <class T>
Matrix<T> Oja<T>::direction(In<T> H, In<T> W) const {
  Matrix<T> decay(W.cols(), W.cols());

  Matrix<T> G(H);                 // G = XᵀO
  multiply(W.t(), H, decay);      // OᵀO = WᵀH
  keep_diagonal(decay);           // diag(OᵀO)
  subtract_product(W, decay, G);  // G −= W diag(OᵀO)
  return G;
}

template struct Oja<float>;
template struct Oja<double>;

}  // namespace hebbpca

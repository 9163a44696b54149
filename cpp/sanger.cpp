// Sanger's rule (1989): Oja's rule, each neuron learning what those before it leave unexplained.
//
//   G = XᵀO − W triu(OᵀO)
//
// Column i of W goes to the i-th principal component, at unit length.
#include "linalg/blas.hpp"
#include "rule.hpp"

namespace hebbpca {

template <class T>
Matrix<T> Sanger<T>::gradient(In<T> X) const {
  const Matrix<T>& W = this->weights;
  Matrix<T> G(W.rows(), W.cols()), decay(W.cols(), W.cols());

  const Matrix<T> O = this->forward(X);  // O = XW
  multiply(X.t(), O, G);                 // G = XᵀO
  multiply(O.t(), O, decay);             // OᵀO
  keep_upper_triangle(decay);            // triu(OᵀO)
  subtract_product(W, decay, G);         // G −= W triu(OᵀO)
  return G;
}

template <class T>
Matrix<T> Sanger<T>::direction(In<T> H, In<T> W) const {
  Matrix<T> decay(W.cols(), W.cols());

  Matrix<T> G(H);                 // G = XᵀO
  multiply(W.t(), H, decay);      // OᵀO = WᵀH
  keep_upper_triangle(decay);     // triu(OᵀO)
  subtract_product(W, decay, G);  // G −= W triu(OᵀO)
  return G;
}

template struct Sanger<float>;
template struct Sanger<double>;

}  // namespace hebbpca

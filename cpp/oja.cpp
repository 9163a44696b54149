// Oja's rule (1982): Hebb's rule, with a decay as strong as the neuron's own output.
//
//   G = XᵀO − W diag(OᵀO)
//
// Every column of W goes to the first principal component, at unit length.
#include "linalg/blas.hpp"
#include "rule.hpp"

namespace hebbpca {

template <class T>
Matrix<T> Oja<T>::direction(In<T> H, In<T> W) const {
  // diag(OᵀO) = diag(WᵀH)
  Matrix<T> decay(W.cols(), W.cols());
  for (Index i = 0; i < W.cols(); ++i) decay(i, i) = dot(W.col(i), H.col(i), W.rows());

  // G = H − W diag(OᵀO)
  Matrix<T> G(H);
  subtract_product(W, decay, G);
  return G;
}

template struct Oja<float>;
template struct Oja<double>;

}  // namespace hebbpca

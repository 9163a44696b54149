// Sanger's rule (1989): Oja's rule, each neuron learning what those before it leave unexplained.
//
//   G = XᵀO − W triu(OᵀO)
//
// Column i of W goes to the i-th principal component, at unit length.
#include "linalg/blas.hpp"
#include "rule.hpp"

namespace hebbpca {

template <class T>
Matrix<T> Sanger<T>::direction(In<T> H, In<T> W) const {
  // OᵀO = WᵀH
  Matrix<T> decay(W.cols(), W.cols());
  multiply(W.t(), H, decay);

  // triu keeps the diagonal and what lies above it
  for (Index j = 0; j < W.cols(); ++j)
    for (Index i = j + 1; i < W.cols(); ++i) decay(i, j) = 0;

  // G = H − W triu(OᵀO)
  Matrix<T> G(H);
  subtract_product(W, decay, G);
  return G;
}

template struct Sanger<float>;
template struct Sanger<double>;

}  // namespace hebbpca

// Hebb's rule (1949): a weight grows with the product of its input and its output.
//
//   G = XᵀO
//
// Every column of W turns to the first principal component, and grows without bound.
#include "rule.hpp"

namespace hebbpca {

template <class T>
Matrix<T> Hebb<T>::direction(In<T> H, In<T> /*W*/) const {
  // G = XᵀO = H
  return Matrix<T>(H);
}

template struct Hebb<float>;
template struct Hebb<double>;

}  // namespace hebbpca

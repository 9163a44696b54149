#include "rule.hpp"

#include "linalg/blas.hpp"

namespace hebbpca {

template <class T>
Matrix<T> Rule<T>::hebbian(In<T> X) const {
  const Matrix<T> O = this->forward(X);
  // H = XᵀO
  Matrix<T> H(X.cols(), O.cols());
  multiply(X.t(), O, H);
  return H;
}

template <class T>
Matrix<T> Rule<T>::gradient(In<T> X) const {
  return direction(hebbian(X), this->weights);
}

template class Rule<float>;
template class Rule<double>;

}  // namespace hebbpca

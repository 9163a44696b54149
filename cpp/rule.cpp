// What the three rules share, and the normalized update of the classroom:
//
//   w_i += η g_i / ‖g_i‖
#include "rule.hpp"

#include "steps.hpp"

namespace hebbpca {

template <class T>
Matrix<T> Rule<T>::hebbian(In<T> X) const {
  const Matrix<T> O = this->forward(X);
  Matrix<T> H(X.cols(), O.cols());
  add_hebbian_product<T>(X, O, H);
  return H;
}

template <class T>
void Rule<T>::update(In<T> X, double rate) {
  const Matrix<T> G = gradient(X);
  require_finite<T>(G);
  normalized_step<T>(this->weights, G, rate);
}

template class Rule<float>;
template class Rule<double>;

}  // namespace hebbpca

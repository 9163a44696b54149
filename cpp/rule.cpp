// What the three rules share, and the two steps that a course teaches:
//
//   plain        W += η G / (the number of rows)
//   normalized   w_i += η g_i / ‖g_i‖
#include "rule.hpp"

namespace hebbpca {

template <class T>
Matrix<T> Rule<T>::hebbian(In<T> X) const {
  const Matrix<T> O = this->forward(X);
  Matrix<T> H(X.cols(), O.cols());
  add_hebbian_product<T>(X, O, H);
  return H;
}

template <class T>
void Rule<T>::update(In<T> X, double rate, Step step) {
  move(gradient(X), X.rows(), rate, step);
}

template <class T>
void Rule<T>::move(In<T> G, Index n_rows, double rate, Step step) {
  require_finite<T>(G);
  Matrix<T> W = this->weights.clone();
  if (step == Step::plain)
    plain_step<T>(W, G, rate / n_rows);
  else
    normalized_step<T>(W, G, rate);
  require_finite<T>(W);
  copy(W, this->weights);
}

template class Rule<float>;
template class Rule<double>;

}  // namespace hebbpca

#include "network/loss.hpp"

#include <cmath>
#include <stdexcept>

namespace hebbpca::network {
namespace {

// log(1 + eᶻ) − yz, with slope σ(z) − y. A row is missed if any of its labels is.
template <class T>
Tally logistic(In<T> Z, In<T> Y, const T* weights, View<T> D) {
  Tally tally;
  for (Index i = 0; i < Z.rows(); ++i) {
    bool missed = false;
    for (Index j = 0; j < Z.cols(); ++j) {
      const T z = Z(i, j), y = Y(i, j), e = std::exp(-std::abs(z));
      tally.loss += weights[i] * (std::max(z, T{0}) - y * z + std::log(1.0 + e));
      D(i, j) = weights[i] * ((z < 0 ? e : 1) / (1 + e) - y);
      missed |= (z > 0) != (y > 0);
    }
    tally.error += weights[i] * missed;
  }
  return tally;
}

// log Σ exp(z) − z_y, with slope softmax(z) − onehot(y)
template <class T>
Tally softmax(In<T> Z, In<T> Y, const T* weights, View<T> D) {
  Tally tally;
  for (Index i = 0; i < Z.rows(); ++i) {
    if (!(Y(i, 0) >= 0 && Y(i, 0) < Z.cols())) throw std::out_of_range("a class has no output");
    const auto label = static_cast<Index>(Y(i, 0));
    const T *z = Z.row(i), *top = std::max_element(z, z + Z.cols());
    T* delta = D.row(i);
    double sum = 0;
    for (Index j = 0; j < Z.cols(); ++j) sum += delta[j] = std::exp(z[j] - *top);
    const T scale = weights[i] / sum;
    for (Index j = 0; j < Z.cols(); ++j) delta[j] *= scale;
    delta[label] -= weights[i];
    tally.loss += weights[i] * (std::log(sum) + (*top - z[label]));
    tally.error += weights[i] * (top != z + label);
  }
  return tally;
}

}  // namespace

template <class T>
Tally measure(const Loss& loss, const Kernels<T>& kernels, In<T> Z, In<T> Y, const T* weights,
              View<T> D) {
  if (loss.kind == LossKind::squared) return kernels.loss.squared(Z, Y, weights, D);
  if (loss.kind == LossKind::quantile)
    return kernels.loss.quantile(Z, Y, weights, D, loss.quantile);
  return (loss.kind == LossKind::logistic ? logistic<T> : softmax<T>)(Z, Y, weights, D);
}

template Tally measure(const Loss&, const Kernels<float>&, In<float>, In<float>, const float*,
                       View<float>);
template Tally measure(const Loss&, const Kernels<double>&, In<double>, In<double>, const double*,
                       View<double>);

}  // namespace hebbpca::network

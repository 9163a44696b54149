#include "network/loss.hpp"

#include <cmath>
#include <stdexcept>

namespace hebbpca::network {
namespace {

// log(1 + eᶻ) − yz, with slope σ(z) − y. A row is missed if any of its labels is.
template <class T>
Misfit logistic(In<T> Z, In<T> Y, const T* weights, View<T> D) {
  Misfit misfit;
  for (Index i = 0; i < Z.rows(); ++i) {
    bool missed = false;
    for (Index j = 0; j < Z.cols(); ++j) {
      const T z = Z(i, j), y = Y(i, j), e = std::exp(-std::abs(z));
      misfit.loss += weights[i] * (std::max(z, T{0}) - y * z + std::log(1.0 + e));
      D(i, j) = weights[i] * ((z < 0 ? e : 1) / (1 + e) - y);
      missed |= (z > 0) != (y > 0);
    }
    misfit.error += weights[i] * missed;
  }
  return misfit;
}

// log Σ exp(z) − z_y, with slope softmax(z) − onehot(y)
template <class T>
Misfit softmax(In<T> Z, In<T> Y, const T* weights, View<T> D) {
  Misfit misfit;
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
    misfit.loss += weights[i] * (std::log(sum) + (*top - z[label]));
    misfit.error += weights[i] * (top != z + label);
  }
  return misfit;
}

}  // namespace

template <class T>
Misfit measure(const Loss& loss, In<T> Z, In<T> Y, const T* weights, View<T> D) {
  if (loss.kind == LossKind::logistic) return logistic(Z, Y, weights, D);
  if (loss.kind == LossKind::softmax) return softmax(Z, Y, weights, D);
  return with_active_isa([&](auto isa) {
    using Kernels = LossKernels<isa.value, T>;
    return loss.kind == LossKind::squared ? Kernels::squared(Z, Y, weights, D)
                                          : Kernels::quantile(Z, Y, weights, D, loss.quantile);
  });
}

template Misfit measure(const Loss&, In<float>, In<float>, const float*, View<float>);
template Misfit measure(const Loss&, In<double>, In<double>, const double*, View<double>);

}  // namespace hebbpca::network
